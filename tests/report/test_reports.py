import json
import os
from xml.etree import ElementTree

import pytest
from helpers import case, invoke, python_command, scripted, validate, write_cases

HOSTILE = "</script><img src=x onerror=alert(1)> ]]> [bold]&\"' {{script}} \x1b[2J\x00\ud800"


@pytest.fixture
def hostile_run(tmp_path):
    cases = case("fine"), case(HOSTILE, [1, 2, 3], [-1, 7, -3]), case("raises", [13, 1]), case("bad", operator=HOSTILE)
    backend = python_command("tests/misbehaving.py", "raises")
    reports = "--junit", tmp_path / "r.xml", "--html", tmp_path / "r.html"
    return validate(tmp_path, write_cases(tmp_path, *cases), "--command", backend, *reports)


def test_names_stay_text_on_the_terminal_and_in_json(hostile_run):
    assert "[bold]&" in hostile_run.stdout
    assert not {"\x1b", "\x00"} & set(hostile_run.text)
    assert hostile_run.report["cases"][1]["name"] == HOSTILE


def test_junit_is_well_formed_and_counts_right(tmp_path, hostile_run):
    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["4", "2", "1", "0"]
    failing = suite.findall("testcase")[1]
    assert failing.get("name").startswith(HOSTILE[:50])
    assert "y[1]: expected 7, got -2" in failing.find("failure").get("message")


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    if not os.environ.get("BASELINE_BROWSER"):
        pytest.skip("BASELINE_BROWSER is not set")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=os.environ["BASELINE_BROWSER"]).new_page()
        surprises = []
        page.on("pageerror", lambda error: surprises.append(error))
        page.on("dialog", lambda dialog: surprises.append(dialog))
        page.on("request", lambda request: request.url.endswith(".html") or surprises.append(request))
        yield page
        assert not surprises


def test_the_page_shows_a_failure_with_its_wrong_elements_and_keeps_text_as_text(tmp_path, hostile_run, page):
    page.goto((tmp_path / "r.html").as_uri())
    assert page.inner_text("#groups-title") == "3 failures in 3 groups"
    page.fill("input[name=text]", "onerror=alert(1)> ]]> [bold]&\"' {{")
    page.select_option("select[name=status]", "fail")
    page.click("#groups > details > summary")
    page.click("#groups details details > summary")
    assert page.locator("tr.wrong td").first.inner_text() == "[1]"
    assert page.locator("tr.wrong td").all_inner_texts() == ["[1]", "7", "-2"]
    shown = page.inner_text("#groups")
    for text in (HOSTILE[:60], "y = neg(x)", "1, 2, 3", "baseline validate"):
        assert text in shown
    assert page.locator("img").count() == 0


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
    assert page.locator("#matrix td.fail").all_inner_texts() == ["5000", "2500", "2500"]
    assert "from rank 6" in page.inner_text("#groups")
    page.locator("#matrix td.fail").last.click()
    assert page.inner_text("#groups-title") == "2500 failures in 1 group"
    page.click("#groups summary")
    page.wait_for_selector("#groups button")
    assert page.locator("*").count() < 500


@pytest.fixture
def measured_run(tmp_path):
    def probe(operator, reason, expected):
        return case(f"{operator} {reason}", expected=expected, operator=operator, level="advisory", tags=[reason])

    cases = [
        probe("neg", "subnormal", [-1, 0]),
        probe("abs", "subnormal", [-1, -2]),
        probe("relu", "subnormal", [-1, -2]),
    ]
    for name, ulps, allowed in (("close", 3, 4), ("larger", 5, 50)):
        cases.append(case(name, expected=[-1 - ulps * 2**-23, -2], tolerance={"metricType": "ULP", "value": allowed}))
    return validate(tmp_path, write_cases(tmp_path, *cases), *scripted(), "-v", "--html", tmp_path / "r.html")


def test_reports_say_what_the_engine_was_measured_to_do(tmp_path, measured_run):
    assert measured_run.report["measured"] == {
        "behaviour": {"subnormal": {"activation": {"cases": 1, "differ": 0}, "arithmetic": {"cases": 2, "differ": 1}}},
        "worstErrors": {"neg": {"error": 3, "allowed": 4, "dataType": "float32", "case": "close"}},
    }
    assert "3 of 4 (float32)" in measured_run.stdout
    for text in (measured_run.stdout, invoke("report", tmp_path / "report.out").stdout):
        assert "subnormals are flushed arithmetic 1/2 activation" in " ".join(text.split())


def test_the_page_has_the_measurements(tmp_path, measured_run, page):
    page.goto((tmp_path / "r.html").as_uri())
    page.click("#runs summary")
    page.wait_for_selector(".measured")
    assert page.locator(".measured td").all_inner_texts()[1:] == [
        "arithmetic 1/2",
        "activation",
        "neg",
        "3 of 4 (float32)",
    ]
