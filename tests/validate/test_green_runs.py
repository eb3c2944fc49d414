"""A run must not pass if its cases were declined, skipped or never run."""

import json
from xml.etree import ElementTree

import pytest
from helpers import case, invoke, scripted, tensor, validate, write_cases
from hypothesis import given
from hypothesis import strategies as st

from baseline.validate.declined import Declined
from baseline.validate.name_sets import NameSet


def optional(name, first, **more):
    return case(name, [first, 1], [-first, -1], level="optional", **more)


@pytest.fixture
def known(tmp_path):
    return tmp_path / "known.json"


@pytest.mark.parametrize(("before", "version"), [("", 1), ("2", 2)])
def test_losing_support_is_a_new_failure(tmp_path, known, before, version):
    arguments = write_cases(tmp_path, *(optional(f"c{i}", i) for i in (1, 2, 3))), "--expect", known
    validate(tmp_path, *arguments, *scripted(f"decline={before}"), "--update-expect")
    assert json.loads(known.read_text())["formatVersion"] == version
    assert validate(tmp_path, *arguments, *scripted(f"decline={before}")).returncode == 0
    lost = validate(tmp_path, *arguments, *scripted(f"decline={before},3"))
    assert lost.returncode == 1
    assert [(result["name"], "rerun" in result) for result in lost.report["cases"] if "finding" in result] == [
        ("c3", True)
    ]
    assert validate(tmp_path, *arguments, *scripted()).returncode == 0


def test_declines_are_new_failures_only_for_operators_that_were_recorded(tmp_path, known):
    path = write_cases(tmp_path, optional("a", 1), optional("b", 2), optional("c", 3, operator="abs"))
    known.write_text('{"formatVersion": 1, "expectations": []}')
    assert validate(tmp_path, path, "--expect", known, *scripted("decline=2,3")).returncode == 0
    validate(tmp_path, path, "--expect", known, *scripted("decline=3"), "--op", "neg", "--update-expect")
    assert validate(tmp_path, path, "--expect", known, *scripted("decline=3")).returncode == 0
    assert validate(tmp_path, path, "--expect", known, *scripted("decline=2,3")).returncode == 1


NAMES = [
    f"{operator} {data_type} rank-{rank}{choice}"
    for operator in ("add", "pad")
    for data_type in ("int8", "uint8", "[*]")
    for rank in (1, 10)
    for choice in ("", " axis=1", " axis=10")
]


@given(
    st.lists(
        st.tuples(st.sampled_from(["", "add", "int8", "-1 ", "axis=1"]), st.sets(st.sampled_from(NAMES)), st.booleans())
    )
)
def test_the_record_is_exact_after_any_series_of_partial_updates(updates):
    record, truth = Declined(NameSet.of()), dict.fromkeys(NAMES, False)
    for selected, odd_ones, usual in updates:
        seen = {name: usual != (name in odd_ones) for name in NAMES if selected in name}
        record.update(seen, lambda: NAMES)
        record, truth = Declined.decode(record.encode()), truth | seen
        assert {name: name in record.cases for name in NAMES} == truth


def test_the_record_is_short():
    record = Declined(NameSet.of())
    record.update({name: " uint8 " in name or name.startswith("pad") for name in NAMES}, list)
    assert record.encode() == {"patterns": ["add uint8 *", "pad *"]}


def test_entries_that_match_no_case_are_named(tmp_path, known):
    entry = {"names": ["unselected", "renamed"], "patterns": ["un*", "old *"]}
    known.write_text(json.dumps({"formatVersion": 1, "expectations": [entry]}))
    path = write_cases(tmp_path, case(), case("unselected"))
    done = validate(tmp_path, path, *scripted(), "--expect", known, "--case", "negate")
    assert done.stdout.endswith("match no case:\n  'renamed'\n  'old *'\n")


def junit_errors(path):
    return [error.get("message").removeprefix("incomplete: ") for error in ElementTree.parse(path).iter("error")]


def test_a_run_in_which_every_case_was_declined_exits_2(tmp_path):
    path = write_cases(tmp_path, optional("a", 1))
    done = validate(tmp_path, path, *scripted("decline=all"), "--junit", tmp_path / "r.xml")
    assert (done.returncode, done.statuses) == (2, ["unsupported"])
    assert junit_errors(tmp_path / "r.xml") == [done.stderr.removeprefix("error: ").strip()]


@pytest.mark.parametrize("backend", [("--command", "no-such-program"), ("--backend", "no-such-engine")])
def test_junit_shows_a_backend_that_did_not_start(tmp_path, backend):
    assert invoke("validate", write_cases(tmp_path, case()), *backend, "--junit", tmp_path / "r.xml").returncode == 2
    assert backend[1] in junit_errors(tmp_path / "r.xml")[0]
    assert ElementTree.parse(tmp_path / "r.xml").getroot().get("errors") == "1"


def test_a_mistyped_case_is_refused_under_a_shard(tmp_path):
    path = write_cases(tmp_path, case())
    done = invoke("validate", path, *scripted(), "--shard", "1/2", "--case", "negate", "--case", "negat")
    assert (done.returncode, "did you mean 'negate'" in done.stderr) == (2, True)


def test_subfolders_are_read_but_not_the_reports_in_them(tmp_path):
    (tmp_path / "deep/er").mkdir(parents=True)
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    write_cases(tmp_path, case())
    write_cases(tmp_path / "deep/er", case("hidden", expected=[0, 0]))
    outputs = "--json", tmp_path / "deep/r.json", "--expect", tmp_path / "deep/known.json", "--update-expect"
    assert invoke("validate", tmp_path, *scripted(), *outputs).returncode == 0
    assert validate(tmp_path, tmp_path, *scripted()).statuses == ["pass", "fail"]
    assert "2 cases in 2 files: 1 right, 1 wrong" in invoke("check", tmp_path).stdout


def test_a_partial_merge_shows_an_error_and_can_be_completed(tmp_path):
    path = write_cases(tmp_path, *(case(f"c{i}") for i in range(3)))
    one, two, three, part, whole, xml = (tmp_path / name for name in "123pwx")
    for shard in (one, two, three):
        invoke("validate", path, *scripted(), "--shard", f"{shard.name}/3", "--json", shard)
    invoke("report", one, three, "--json", part, "--junit", xml)
    assert junit_errors(xml) == ["no report was given for shard 2/3"] == [json.loads(part.read_text())["stopped"]]
    invoke("report", part, two, "--json", whole, "--junit", xml)
    merged = json.loads(whole.read_text())
    assert (junit_errors(xml), merged["stopped"], merged["summary"]["pass"]) == ([], "", 3)
    before = one.read_text()
    assert (invoke("report", "--json", one, two, three).returncode, one.read_text()) == (2, before)


def test_shards_of_different_selections_do_not_merge(tmp_path):
    path = write_cases(tmp_path, case("a"), case("b"), case("c", operator="abs"))
    invoke("validate", path, *scripted(), "--shard", "1/2", "--op", "neg", "--json", tmp_path / "1")
    invoke("validate", path, *scripted(), "--shard", "2/2", "--json", tmp_path / "2")
    assert invoke("report", tmp_path / "1", tmp_path / "2").stdout.count("is incomplete") == 2
    assert invoke("report", tmp_path / "1", tmp_path / "2", "--json", tmp_path / "all").returncode == 2


def expecting(output, **more):
    changed = case(**more)
    changed["graph"]["expectedOutputs"]["y"] = output
    return changed


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (case(tolerence={"metricType": "ULP", "value": 1}), "did you mean 'tolerance'"),
        (case(tolerance={"metricType": "ULP", "value": 0, "signedzero": True}), "did you mean 'signedZero'"),
        (case(signedZero=True), "does not belong here"),
        (expecting(tensor([-1, -2], errorbound=1)), "did you mean 'errorBound'"),
        (expecting(tensor([500, -2], errorBound=1000)), "y[0]: stored 500, right value -1"),
        (case(laterRuns=[]), 'needs "formatVersion": 2'),
    ],
)
def test_check_refuses_misspelled_members_and_bounds_that_hide_wrong_values(tmp_path, raw, message):
    done = invoke("check", write_cases(tmp_path, raw))
    assert (done.returncode, message in done.stdout) == (1, True)


def test_check_allows_notes_and_honest_rounding_but_no_name_in_two_files(tmp_path):
    rounded = expecting(tensor([2.7182822, 7.389056], errorBound=1e-5), operator="exp", url="somewhere", comment="why")
    write_cases(tmp_path, rounded, name="a.json")
    assert invoke("check", tmp_path).returncode == 0
    write_cases(tmp_path, case(), name="b.json")
    assert "a.json has the same name" in invoke("check", tmp_path).stdout


def test_the_share_of_elements_judged_is_in_each_result_and_the_summary(tmp_path):
    loose = expecting(tensor([-1, -2], errorBound=[0, 50]), name="loose")
    done = validate(tmp_path, write_cases(tmp_path, case(), loose), *scripted(), "--html", tmp_path / "r.html")
    assert [result["judged"] for result in done.report["cases"]] + [done.report["judged"]] == [1, 0.5, 0.75]
    for text in (done.stdout, (tmp_path / "r.html").read_text(), invoke("report", tmp_path / "report.out").stdout):
        assert "Output elements compared: 4 (for 1 of them, the allowed error is too large to" in text
