"""An engine with only some operators, and the filters --partial, --skip-tag and --failed-in."""

import json
import shlex

import pytest
from helpers import case, invoke, scripted, validate, write_cases

from baseline.backends import Backend
from baseline.backends.serve import _engine_line
from baseline.fixtures.reading import core_suite, read_entries, scan_entries
from baseline.validate.selection import Selection


@pytest.fixture
def cases(tmp_path):
    invalid = case("invalid", expectedError="TypeError", tags=["invalid"])
    del invalid["graph"]["expectedOutputs"]
    both = case("both", [1, 2], [1, 2])
    both["graph"]["operators"][0]["outputs"] = "t"
    both["graph"]["operators"].append({"name": "abs", "arguments": [{"input": "t"}], "outputs": "y"})
    others = case("fine", tags=["mine"]), case("declined", [7], [-7]), case("wrong", [8], [-8])
    return write_cases(tmp_path, case("abs", [1], [1], "abs"), both, invalid, *others)


def statuses(done):
    return {result["name"]: result["status"] for result in done.report["cases"]}


@pytest.mark.parametrize(
    ("rules", "options", "sent"),
    [
        (["operators=neg"], [], {"neg"}),
        ([], ["--only", "neg,reduce_sum"], {"neg"}),
        (["operators=neg,relu"], ["--only", "neg", "--only", "abs"], {"neg"}),
        (["operators=neg", "late=1"], [], {"abs", "neg"}),  # only a reply can show this engine's list
    ],
)
def test_only_valid_graphs_of_the_listed_operators_run(tmp_path, cases, rules, options, sent):
    seen = tmp_path / "seen"
    done = validate(tmp_path, cases, *scripted("decline=7", "wrong=8", f"seen={seen}", *rules), *options)
    assert statuses(done) == {"fine": "pass", "declined": "unsupported", "wrong": "fail"}
    assert (set(seen.read_text().split()), done.report["partial"]) == (sent, True)
    assert statuses(validate(tmp_path, *shlex.split(done.report["cases"][2]["rerun"])[2:])) == {"wrong": "fail"}


def test_a_python_backend_lists_its_operators_in_the_engine_line():
    assert "operators" not in _engine_line(Backend())
    assert _engine_line(type("Mine", (Backend,), {"operators": {"neg": None}})())["operators"] == ["neg"]


def test_an_engine_without_a_list_is_sent_each_case_once_and_nothing_else(tmp_path, cases):
    validate(tmp_path, cases, *scripted(f"seen={tmp_path / 'seen'}"), "--case", "fine")
    assert (tmp_path / "seen").read_text() == "neg\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((*scripted(), "--only", "negg"), "--only: unknown operator 'negg'; did you mean 'neg'?"),
        (scripted("operators=neg,Rellu"), "list an unknown operator 'Rellu'; did you mean 'relu'?"),
        (scripted("operators=relu"), "no cases that use only the engine's operators (relu)"),
        ((*scripted(), "--partial", "--case", "invalid"), "selected cases must have a valid graph"),
    ],
)
def test_mistakes_are_named(cases, arguments, words):
    done = invoke("validate", cases, *arguments)
    assert (done.returncode, words in done.stderr) == (2, True), done.text


def test_partial_and_skip_tag_leave_cases_out(tmp_path, cases):
    done = validate(tmp_path, cases, *scripted(), "--partial", "--skip-tag", "mine", "--op", "neg")
    assert list(statuses(done)) == ["both", "declined", "wrong"]


def test_shards_divide_what_the_engine_has_and_merge(tmp_path, cases):
    reports = [tmp_path / "1.json", tmp_path / "2.json"]
    for i, report in enumerate(reports, 1):
        invoke("validate", cases, *scripted("operators=neg"), "--shard", f"{i}/2", "--json", report)
    invoke("report", *reports, "--json", tmp_path / "all.json")
    merged = json.loads((tmp_path / "all.json").read_text())
    assert ([result["name"] for result in merged["cases"]], merged["stopped"]) == (["fine", "wrong", "declined"], "")


@pytest.mark.parametrize("narrow", [scripted("operators=neg"), (*scripted(), "--only", "neg")])
def test_expectations_for_cases_that_are_left_out_are_kept_and_not_called_stale(tmp_path, cases, narrow):
    known, entries = tmp_path / "known.json", [{"names": ["abs", "invalid"]}, {"patterns": ["bo*"]}]
    known.write_text(json.dumps({"formatVersion": 1, "expectations": entries}))
    done = invoke("validate", cases, *narrow, "--expect", known, "--update-expect")
    assert (done.returncode, "match no case" in done.text) == (0, False)
    assert json.loads(known.read_text())["expectations"] == entries


def test_failed_in_runs_the_failures_and_the_cases_that_they_need(tmp_path):
    path, report = write_cases(tmp_path, *(case(f"c{n}", [n], [-n]) for n in range(1, 6))), tmp_path / "report.out"
    backend = scripted("poison=1", "victim=3", "wrong=5")
    validate(tmp_path, path, *backend)
    done = invoke("validate", write_cases(tmp_path, case("c5"), name="other.json"), *backend, "--failed-in", report)
    assert (done.returncode, "'c1' failed in" in done.stderr) == (2, True)
    again = validate(tmp_path, path, *backend, "--failed-in", report)  # it may write the report that it reads
    assert statuses(again) == {"c1": "pass", "c3": "fail", "c5": "fail"}
    assert validate(tmp_path, path, *scripted(), "--failed-in", report).returncode == 0
    done = invoke("validate", path, *backend, "--failed-in", report)
    assert (done.returncode, "nothing failed in" in done.stderr) == (2, True)


def test_shrink_takes_the_same_filters_and_stays_within_the_operators(tmp_path, cases):
    seen, out = tmp_path / "seen", tmp_path / "out"
    backend = scripted("operators=neg,abs", f"seen={seen}")
    done = invoke("shrink", cases, *backend, "--out", out, "--match", "*b*", "--skip-tag", "mine", "--only", "abs")
    assert "1 of 1 cases fail" in done.stdout
    assert set(seen.read_text().split()) == {"abs"}


def test_fuzz_sends_only_the_listed_operators(tmp_path):
    seen = tmp_path / "seen"
    backend = scripted("operators=neg,relu,exp", "decline=all", f"seen={seen}")
    invoke("fuzz", *backend, "--only", "neg,relu,abs", "--cases", 5, "--out", tmp_path)
    assert set(seen.read_text().split()) == {"neg", "relu"}
    assert "names none of the engine's" in invoke("fuzz", *backend, "--op", "add", "--out", tmp_path).stderr


def test_a_generated_suite_is_narrowed_like_the_stored_one():
    stored, made = (Selection.of((), suites=["core"], seed=seed).for_engine(frozenset(["sqrt"])) for seed in (0, 1))
    assert [entry.name for entry in made.entries()] == [entry.name for entry in stored.entries()]
    assert all(entry.decode().expected for entry in stored.entries())


@pytest.mark.parametrize("operator", ["add", "lstm", "softmax"])
def test_scanning_the_core_suite_gives_what_parsing_it_gives(operator):
    def facts(read):
        header = {}
        entries = read(core_suite() / f"{operator}.json", header)
        return header, [(e.name, e.operator_names, e.expects_error, e.labels.get("tags"), e.raw) for e in entries]

    assert facts(scan_entries) == facts(read_entries)


def test_every_stored_case_is_named_after_its_file():
    """--case relies on this to read only one file."""
    assert all(entry.name.startswith(f"{entry.path.stem} ") for entry in Selection.of(()).entries())
