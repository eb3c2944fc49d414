"""The HTML report, used in a browser as a person would."""

import json
import os
import re
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from helpers import HOSTILE, graph_of, invoke

from baseline.accuracy.allowance import Expected
from baseline.backends.protocol import Reply, ReplyKind
from baseline.core.data_types import DATA_TYPES
from baseline.failures.result import result_of
from baseline.failures.trial import Trial
from baseline.fixtures.case import Case
from baseline.report.html import write_html
from baseline.report.json_report import read_reports
from baseline.report.open_points import OPEN_POINTS

REFUSAL = "Failed to execute 'concat' on 'MLGraphBuilder': rank 7 of input 'x{}'"
RERUN = "baseline validate --backend mine --case 'neg edge'"


@pytest.fixture(scope="module")  # no longer: while Playwright runs, it holds this thread's event loop
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not os.environ.get("BASELINE_BROWSER"):
        pytest.skip("BASELINE_BROWSER is not set")
    with playwright.sync_playwright() as driver:
        # Scroll bars take up room, as they do on most desktops.
        yield driver.chromium.launch(
            executable_path=os.environ["BASELINE_BROWSER"], ignore_default_args=["--hide-scrollbars"]
        )


@pytest.fixture(scope="module")
def _tab(browser):
    page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
    page.surprises = []
    page.on("pageerror", lambda error: page.surprises.append(error))
    page.on("dialog", lambda dialog: page.surprises.append(dialog))
    page.on("request", lambda request: ".html" in request.url or page.surprises.append(request))
    return page


@pytest.fixture
def page(_tab):
    _tab.goto("about:blank")
    _tab.set_viewport_size({"width": 1280, "height": 720})
    _tab.surprises.clear()
    yield _tab
    assert not _tab.surprises


def entry(name, status="pass", data_type="float32", rank=2, operators=None, **more):
    cause = {} if status == "pass" else {"cause": "wrong values", "message": f"about {name}"}
    labels = {"dataType": data_type, "rank": rank, "operators": operators or [name.split()[0]]}
    return {"name": name, "status": status, **labels, **cause, **more}


def judged(name, reply):
    x = np.arange(1, 1 + 3 * 20 * 40, dtype="float32").reshape(1, 3, 20, 40)
    case = Case(name, graph_of("neg", input=x), {"y": Expected(-x)})
    return result_of(Trial.of(case, [reply(-x)])) | {"rerun": RERUN.replace("neg edge", name)}


def spoil_the_edge(y):
    y[..., 1:, :, 24:] = 0
    return Reply(ReplyKind.OUTPUTS, outputs={"y": y})


def write_page(path, *reports):
    """Write the page of JSON reports, each given as its name and its members."""
    for name, members in reports:
        path.with_name(name).write_text(json.dumps({"summary": {}, **members}))
    with ExitStack() as stack:
        write_html(read_reports([path.with_name(name) for name, _ in reports], stack), path)


def limited_engine():
    """Return the results of an engine that fails for uint64 and from rank 7, with one message."""
    error = {"cause": "no layouts", "headline": "no layouts", "symptom": "error"}
    error["message"] = "no layouts\n\u2514 Failed to allocate tensors"
    results = [
        entry(f"{operator} {data_type} rank-{rank}", "fail", data_type, rank, **error)
        if data_type == "uint64" or rank >= 7
        else entry(f"{operator} {data_type} rank-{rank}", "pass", data_type, rank)
        for operator, ranks in (("concat", (1, 2, 7)), ("reduceSum", (1, 2, 7, 8)), ("reduceMax", (1, 7, 8)))
        for data_type in ("float32", "int32", "uint64")
        for rank in ranks
    ]
    x = np.array([[8070450532247928828, 1, 2]])
    graph, near = graph_of("abs", input=x), Reply(ReplyKind.OUTPUTS, outputs={"y": x + np.array([4, 0, 0])})
    cases = [
        (Case("abs right", graph, {"y": Expected(x)}), Reply(ReplyKind.OUTPUTS, outputs={"y": x})),
        (Case("abs huge", graph, {"y": Expected(x)}), near),
        (Case("abs open", graph, {"y": Expected(x)}, level="advisory", advisory="integer-overflow"), near),
        (Case("abs invalid", graph, None), Reply(ReplyKind.ERROR, "no", error_type="TypeError")),
    ]
    return [
        *results,
        entry("concat uint64 alone", "fail", "uint64", 3, **error),
        entry("concat uint64 no-op", "pass", "uint64", 2),
        *(entry(f"tile {data_type}", "fail", data_type, 1, **error) for data_type in ("float32", "int32")),
        *(entry(f"instanceNormalization {x}", "pass", x, i % 9) for i, x in enumerate(DATA_TYPES * 100)),
        *(result_of(Trial.of(case, [reply], measure=True)) for case, reply in cases),
    ]


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    cause = "Failed to execute '_' on '_': rank N of input '_'"
    first = [
        *(entry(f"add wrong {i}", "fail") for i in range(11)),
        entry("add dies", "crash", cause="it died"),
        entry("add right", data_type="float16"),
        entry("add old", "fail", "int32", 3, known="bug 7"),
        *(entry(f"add graph {i}", "fail", operators=["add", "neg"]) for i in range(2)),
        *(
            entry(f"concat {i}", "missing", data_type, 7, cause=cause, message=REFUSAL.format(i))
            for i, data_type in enumerate(["float32", "float16", "uint64", "int8"] * 15)
        ),
        entry("concat high", rank=8),
        entry("concat low", rank=6),
        judged("neg edge", spoil_the_edge),
        judged("neg error", lambda y: Reply(ReplyKind.ERROR, "no memory")),
        judged("neg short", lambda y: Reply(ReplyKind.OUTPUTS, outputs={"y": y.ravel()[:2]})),
    ]
    second = [entry("add wrong 0"), entry("add wrong 1", "fail"), entry("add wrong 2", "unsupported")]
    a, b = ("a.json", {"shards": ["2/4"], "cases": first}), ("b.json", {"cases": second})
    selection = {"stopReason": "", "selectedBy": "--match '*a*'", "available": 17349, "cases": limited_engine()}
    write_page(folder / "one.html", a)
    write_page(folder / "two.html", a, b)
    write_page(folder / "limited.html", ("c.json", selection))
    return folder


@pytest.fixture
def one(page, reports):
    page.goto((reports / "one.html").as_uri())
    return page


@pytest.fixture
def two(page, reports):
    page.goto((reports / "two.html").as_uri())
    return page


@pytest.fixture
def limited(page, reports):
    page.goto((reports / "limited.html").as_uri())
    return page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def focused(page):
    return page.evaluate("document.activeElement.dataset.cell ?? document.activeElement.textContent")


def title(page):
    return page.inner_text("#groups-title")


def cell(page, name):
    return page.locator(f'[data-cell="{name}"]')


def open_case(page, name):
    page.fill("[name=text]", f'"{name}"')
    page.locator(".case > summary").get_by_text(name, exact=True).click()
    page.wait_for_selector(".case[open] pre")


def test_the_matrix_is_one_tab_stop_with_arrow_keys(one):
    one.focus("#clear")
    press(one, "Tab")
    assert focused(one) == "(graphs)"
    press(one, "ArrowUp", "ArrowLeft", "ArrowDown", "ArrowRight")
    assert focused(one) == "add, float32"
    press(one, "Enter")
    assert title(one) == "12 cases in 2 groups: 11 fail, 1 crash"
    press(one, "Tab")
    assert focused(one).startswith("Only add, float32")
    press(one, "Shift+Tab")
    assert focused(one) == "add, float32"
    press(one, "PageDown", "Home", "Space")
    assert (focused(one), title(one)) == ("neg", "3 cases in 3 groups: 3 fail")
    press(one, "Shift+Tab")
    assert focused(one) == "Clear"


def test_the_keyboard_opens_a_case_and_copies_its_command(one):
    one.focus("[name=text]")
    one.keyboard.type("neg edge")
    one.focus(".case > summary")
    press(one, "Enter")
    one.wait_for_selector(".rerun")
    press(one, "Tab", "Enter")
    one.wait_for_selector("text=Copied")
    assert one.evaluate("navigator.clipboard.readText()") == RERUN
    one.go_back()
    one.go_back()  # the typing was one step
    assert (one.input_value("[name=text]"), title(one)[:8]) == ("", "78 cases")


def test_the_address_holds_the_view(one):
    one.select_option("[name=operator]", "concat")
    cell(one, "concat").click()
    one.click("text=Show more")
    one.click("text=concat 57")
    address = one.url
    one.goto("about:blank")
    one.goto(address)
    assert one.input_value("[name=operator]") == "concat"
    assert one.get_attribute("[aria-selected]", "data-cell") == "concat"
    assert REFUSAL.format(57) in one.inner_text(".case[open]")
    assert 0 <= one.locator(".case[open]").bounding_box()["y"] + 1 < 720
    one.select_option("[name=dataType]", "int8")
    assert title(one).startswith("15 cases")
    one.go_back()
    assert (one.input_value("[name=dataType]"), title(one)[:8]) == ("", "60 cases")


@pytest.mark.parametrize("status", ["", "all", "crash"])
def test_every_cell_opens_the_cases_that_it_counts(two, status):
    two.select_option("[name=status]", status)
    pairs = two.evaluate(
        """[...document.querySelectorAll("#matrix td")].filter((cell) => Number(cell.textContent)).map((cell) =>
            (cell.click(), [cell.textContent, document.getElementById("groups-title").textContent.split(" ")[0]]))"""
    )
    assert len(pairs) >= 2
    assert [shown for shown, _ in pairs] == [opened for _, opened in pairs]


def test_the_header_and_the_legend_use_the_words_of_the_list(one):
    header = " ".join(one.inner_text("#runs").split())
    assert "3 pass 17 fail 60 missing 1 crash Not a whole run: only shard 2/4 77 new failures, 1 known" in header
    assert title(one).startswith("78 cases") and title(one).endswith("17 fail, 60 missing, 1 crash")
    assert (cell(one, "add, float32").inner_text(), cell(one, "(graphs), float32").inner_text()) == ("12", "2")
    legend = set(re.findall(r"\w+", " ".join(one.locator(".legend > :not(.elsewhere)").all_inner_texts())))
    assert legend == set(one.locator("[name=status] option").all_inner_texts()[2:])
    one.select_option("[name=novelty]", "known")
    assert "bug 7" in one.inner_text("#groups") and title(one) == "1 case in 1 group: 1 fail"


def test_titles_and_hints_are_true_under_any_filter(one):
    one.select_option("[name=operator]", "concat")
    for data_type in ("", "float16"):
        one.select_option("[name=dataType]", data_type)
        shown = one.inner_text("#groups summary").removesuffix(" \xb7 60 without the filters")
        assert shown.endswith("execute 'concat' on 'MLGraphBuilder': rank 7 of input ... new \xb7 all have: rank 7")
    assert one.locator("#matrix tbody th").all_inner_texts() == ["concat"]
    assert one.locator("#matrix thead tr:last-child th").all_inner_texts() == ["", "f16", "7", "err"]


def test_search_finds_what_the_page_shows(one):
    for text, count in [("have: rank 7", 60), ("'X41' input", 1), ("y = neg(input)", 3), ("bug 7", 1), ("-2400", 1)]:
        one.fill("[name=text]", text)
        assert title(one).split()[0] == str(count), text


def test_two_engines_are_told_apart_and_compared(two):
    cell(two, "B: add, float32").click()
    assert title(two) == "1 case in 1 group: 1 fail"
    assert two.locator("#groups-title").bounding_box()["y"] < 400
    two.select_option("[name=disagree]", "status")
    assert title(two).startswith("2 cases")
    two.select_option("[name=disagree]", "wrong")
    assert two.locator(".case > summary").all_inner_texts() == ["add wrong 0"]
    two.click(".case > summary")
    assert two.inner_text(".others").split() == ["pass", "B:", "b"]
    two.click(".others a")
    two.wait_for_selector(".case[open] .others .fail")
    assert "about add wrong 0" in two.inner_text(".case[open] .others")


def test_a_click_in_a_narrow_window_brings_the_cases_into_view(two):
    two.set_viewport_size({"width": 420, "height": 600})
    cell(two, "A: add, float32").click()
    assert 0 <= two.locator("#groups-title").bounding_box()["y"] < 50
    assert two.evaluate("document.documentElement.scrollWidth") <= 420
    press(two, "Shift+Tab")
    assert focused(two) == "A: add, float32"


def test_wrong_elements_come_first_and_are_pictured(one):
    open_case(one, "neg edge")
    assert one.locator(".values td").first.inner_text() == "[0, 1, 0, 24]"
    one.click(".values button")
    marks = one.eval_on_selector_all(".values tr:has(td)", "rows => rows.map(row => row.className)")
    assert marks[:641] == ["wrong"] * 640 + [""]
    assert one.locator("figcaption").all_inner_texts() == [
        "axis 1 down, axis 3 across; stronger colour is more wrong",
        "axis 1, of 3: wrong only at 1 to 2",
        "axis 2, of 20: wrong all along",
        "axis 3, of 40: wrong only at 24 to 39",
    ]
    pixels = one.eval_on_selector("canvas", "c => [...c.getContext('2d').getImageData(0, 0, 40, 3).data]")
    assert np.array_equal(np.reshape(pixels, (3, 40, 4))[..., 3] > 0, np.outer([0, 1, 1], np.arange(40) >= 24))


def test_a_column_without_values_is_explained(one):
    open_case(one, "neg error")
    assert "The backend gave no values" in one.inner_text(".case[open]")
    assert one.locator(".values th").all_inner_texts() == ["location", "expected"]
    open_case(one, "neg short")
    assert "past the end of what came back" in one.inner_text(".case[open]")
    assert one.locator(".values td").all_inner_texts()[3:9] == [
        "[0, 0, 0, 1]",
        "-2",
        "-2",
        "[0, 0, 0, 2]",
        "-3",
        "none",
    ]


def test_the_page_shows_a_failure_with_its_wrong_elements_and_keeps_text_as_text(tmp_path, hostile_run, page):
    page.goto((tmp_path / "r.html").as_uri())
    assert page.inner_text("#groups-title") == "3 cases in 3 groups: 2 fail, 1 invalid"
    page.fill("input[name=text]", "onerror=alert(1)> ]]> [bold]&\"' {{")
    page.select_option("select[name=status]", "fail")
    page.click("#groups details details > summary")
    assert page.locator("tr.wrong td").first.inner_text() == "[1]"
    assert page.locator("tr.wrong td").all_inner_texts() == ["[1]", "7", "-2"]
    shown = page.inner_text("#groups")
    for text in (HOSTILE[:60], "y = neg(x)", "1, 2, 3", "baseline validate"):
        assert text in shown
    assert page.locator("img").count() == 0


@pytest.mark.whole_suite
def test_two_large_runs_stand_side_by_side_in_a_small_page(tmp_path, page):
    for name, cap in (("capped", 5), ("sound", 9)):
        cases = [
            {"name": f"c{i}", "operators": ["abs"], "status": "fail" if i % 8 > cap else "pass", "message": "m"}
            | {"dataType": "float32", "rank": i % 8}
            | ({"cause": "wrong values"} if i % 8 > cap else {})
            for i in range(20_000)
        ]
        (tmp_path / f"{name}.json").write_text(json.dumps({"summary": {}, "cases": cases}))
    done = invoke("report", tmp_path / "capped.json", tmp_path / "sound.json", "--html", tmp_path / "r.html")
    assert "15000 pass, 5000 fail 20000 pass" in " ".join(done.stdout.split())
    page.goto((tmp_path / "r.html").as_uri())
    assert page.locator("#matrix td.fail").all_inner_texts() == ["2500", "2500"]
    assert page.locator("#matrix td.elsewhere").all_inner_texts() == ["5000"]
    assert "rank 6 or more" in page.inner_text("#groups")
    page.locator("#matrix td.fail").last.click()
    assert page.inner_text("#groups-title") == "2500 cases in 1 group: 2500 fail"
    page.wait_for_selector("#groups button")
    assert page.locator("*").count() < 500


def test_a_passing_case_shows_what_it_ran(limited):
    limited.select_option("[name=status]", "pass")
    open_case(limited, "abs right")
    outcome, ran = limited.locator(".case[open] pre").all_inner_texts()
    assert outcome.startswith("pass: 3 output elements compared")
    assert ran.splitlines() == ["input: int64 [1, 3]", "y = abs(input)", "y: int64 [1, 3]"]
    open_case(limited, "abs invalid")
    outcome, ran = limited.locator(".case[open] pre").all_inner_texts()
    assert outcome == "pass: the graph is invalid, and the backend refused it" and "y = abs(input)" in ran


def test_a_line_that_many_cases_ran_is_stored_once(tmp_path):
    cases = [entry(f"abs {i}", ran=["y = abs(x)", f"y: float32 [{i}]"]) for i in range(3)]
    write_page(tmp_path / "r.html", ("r.json", {"cases": cases}))
    assert (tmp_path / "r.html").read_text().count("y = abs(x)") == 1


def test_a_limit_colours_only_its_own_column_and_hides_no_case(limited):
    def looks(*names):
        return [(cell(limited, name).get_attribute("class"), cell(limited, name).inner_text()) for name in names]

    assert looks("concat, uint64", "concat, rank 7") == [("fail", "4"), ("fail", "3")]
    assert looks("concat, rank 2", "concat, int32") == [("pass elsewhere", "1")] * 2
    assert looks("concat, rank 3") == [("elsewhere", "1")]  # only uint64 was tried at this rank
    assert looks("tile, int32", "tile, rank 1") == [
        ("fail", "1"),
        ("fail", "2"),
    ]  # nothing works, so nothing is a limit
    cell(limited, "concat, rank 1").click()
    assert limited.locator(".case > summary").all_inner_texts() == ["concat uint64 rank-1"]
    assert limited.inner_text("#breakdown p").endswith("a data type that fails at every rank: uint64.")
    colours = "rows => rows.map(row => [...row.cells].slice(1).map(cell => cell.className))"
    assert limited.eval_on_selector_all("#breakdown tr:has(td)", colours) == [
        ["pass", "pass", "", "fail"],
        ["pass", "pass", "", "fail"],
        ["fail", "fail", "fail", "fail"],
    ]


def test_wrong_values_come_first_and_a_title_has_the_commonest_operators_and_the_useful_line(limited):
    titles = limited.locator(".group > summary").all_inner_texts()
    assert titles[0].startswith("1 fail abs")
    assert "fail reduceSum, " in titles[1] and "no layouts: Failed to allocate tensors" in titles[1]


def test_the_shrunk_case_comes_first_in_its_group(tmp_path, page):
    detail = {"graph": ["y = abs(x)"], "inputs": [{"name": "x", "type": "int8 [1]", "size": 1, "values": [-1]}]}
    shrunk = {"operators": ["abs"], "message": "expected 1, got -1", "detail": detail | {"outputs": []}}
    cases = [entry("abs a", "fail"), entry("abs b", "fail", shrunk=shrunk)]
    write_page(tmp_path / "r.html", ("r.json", {"cases": cases}))
    page.goto((tmp_path / "r.html").as_uri())
    page.click(".case > summary")
    assert page.inner_text(".case[open] h4 + pre") == "x: int8 [1] = -1\ny = abs(x)\nexpected 1, got -1"


def test_a_selection_does_not_look_like_a_whole_run(limited, reports):
    assert limited.inner_text(".scope") == "Not a whole run: 1,238 of 17,349 cases selected by --match '*a*'"
    limited.goto((reports / "two.html").as_uri())
    assert [run.locator(".scope").count() for run in limited.locator("#runs > div").all()] == [1, 0]


def test_a_difference_does_not_look_like_a_failure_and_says_why(limited):
    reason = "Not a failure: the spec leaves open the result of integer overflow."
    assert reason in limited.locator(".group > summary").last.inner_text()
    colours = []
    for name in ("abs huge", "abs open"):
        open_case(limited, name)
        colours.append(limited.locator(".values td").nth(2).evaluate("td => getComputedStyle(td).backgroundColor"))
    assert colours[0] != colours[1]
    assert reason in limited.inner_text(".case[open]") and "1 of 3 elements different" in limited.inner_text(".case")
    assert limited.locator("#groups .wrong").count() == 0


def test_every_advisory_tag_of_the_spec_notes_has_a_reason():
    notes = (Path(__file__).parents[2] / "spec_notes.md").read_text(encoding="utf-8")
    assert set(re.findall(r"\| `([a-z0-9-]+)` \|$", notes, re.MULTILINE)) == set(OPEN_POINTS)


def test_a_search_takes_words_in_any_order(limited):
    counts = {"concat rank-7": 3, "RANK-7  concat": 3, "concat rank 7": 3, '"concat rank-7"': 0, "reduceSum int32": 2}
    for text, count in counts.items():
        limited.fill("[name=text]", text)
        assert title(limited).split()[0] == str(count), text
    limited.fill("[name=text]", "no such thing")
    assert limited.inner_text("#groups") == "No case matches the search and the filters."
    limited.fill("[name=text]", "concat float32 rank-1")
    limited.click("text=List them")
    assert title(limited) == "1 case in 1 group: 1 pass"


def test_show_more_moves_the_focus_to_the_first_item_that_it_adds(one):
    cell(one, "concat").click()
    one.focus("text=Show more")
    press(one, "Enter")
    assert focused(one) == "concat 50"
    press(one, "Tab")
    assert focused(one) == "concat 51"
    open_case(one, "neg edge")
    one.focus(".values button")
    press(one, "Enter")
    assert one.evaluate("document.activeElement.rowIndex") == 513


def test_back_undoes_one_step_each_time(one):
    def shown():
        return title(one), one.locator("#groups details[open] > summary").all_inner_texts()

    steps = [
        lambda: one.click(".group > summary:has-text('60 missing')"),
        lambda: (one.click("text=Show more"), one.click("text=concat 57")),
        lambda: one.click("text=concat 58"),
        lambda: one.click("text=concat 57"),
        lambda: cell(one, "add, int32").click(),
        lambda: one.click(".group > summary"),
        lambda: one.fill("[name=text]", "dies"),
        lambda: one.fill("[name=text]", ""),
    ]
    states = []
    for step in steps:
        states.append(shown())
        step()
        assert shown() != states[-1]
    for state in reversed(states):
        one.go_back()
        assert shown() == state


def test_choosing_a_status_keeps_the_chosen_cell(one):
    cell(one, "add, float32").click()
    for status, count in (("crash", 1), ("missing", 0), ("", 12)):
        one.select_option("[name=status]", status)
        assert one.inner_text("#cell").startswith("Only add, float32") and title(one).split()[0] == str(count)
    assert one.get_attribute("[aria-selected]", "data-cell") == "add, float32"


def test_the_whole_matrix_fits_in_1280_pixels(limited):
    limited.select_option("[name=status]", "all")  # the cells then hold their widest numbers
    assert limited.locator("#matrix thead tr:last-child th").count() == 1 + len(DATA_TYPES) + 9 + 1
    assert limited.eval_on_selector(".scroll", "box => box.scrollWidth - box.clientWidth") == 0
    assert limited.locator("#results").bounding_box()["width"] > 400


def test_names_and_differing_digits_stay_in_view_at_375_pixels(limited):
    limited.set_viewport_size({"width": 375, "height": 700})
    limited.eval_on_selector(".scroll", "box => box.scrollTo(1000, 0)")
    assert 0 < cell(limited, "concat").bounding_box()["x"] < 20
    open_case(limited, "abs huge")
    assert limited.locator(".values mark").all_inner_texts() == ["28", "32"]
    for selector in (".values", "html"):
        assert limited.eval_on_selector(selector, "box => box.scrollWidth - box.clientWidth") == 0


def test_the_page_has_the_measurements(tmp_path, measured_run, page):
    page.goto((tmp_path / "r.html").as_uri())
    page.click("#runs summary")
    page.wait_for_selector(".measured")
    assert page.locator(".measured td").all_inner_texts()[1:] == [
        "arithmetic 1 of 2",
        "activation",
        "neg",
        "3, allowed 4 (float32)",
    ]
