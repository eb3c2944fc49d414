"""Choosing cases, --partial, and how a run ends."""

import shutil
import subprocess

import pytest
from helpers import case, invoke, scripted, tensor, validate, write_cases

from baseline.validate.criteria import Criteria
from baseline.validate.selection import Selection


@pytest.fixture
def mixed(tmp_path):
    half = case("neg half [2]", level="optional", tags=["mine"])
    half["graph"]["inputs"]["x"] = tensor([1, 2], "float16")
    half["graph"]["expectedOutputs"]["y"] = tensor([-1, -2], "float16")
    gather = case("gather", tags=["mine", "other"])
    gather["graph"]["inputs"]["i"] = tensor([1, 0], "int32")
    gather["graph"]["operators"] = [{"name": "gather", "arguments": [{"input": "x"}, {"i": "i"}], "outputs": "y"}]
    return write_cases(tmp_path, case("neg single"), half, gather, case("tiny", level="advisory", tags=["subnormal"]))


@pytest.mark.parametrize(
    ("criteria", "names"),
    [
        ({"patterns": ["neg *"]}, ["neg single", "neg half [2]"]),
        ({"patterns": ["*[2]", "tin?"]}, ["neg half [2]", "tiny"]),
        ({"data_types": ["float16", "int32"]}, ["neg half [2]"]),  # indices are not a case's data
        ({"levels": ["required"]}, ["neg single", "gather"]),  # neither states its level
        ({"tags": ["subnormal", "other"]}, ["gather", "tiny"]),
        ({"tags": ["mine"], "data_types": ["float32"]}, ["gather"]),
    ],
)
def test_criteria_choose_cases(mixed, criteria, names):
    selection = Selection.of([mixed], criteria=Criteria.of(**criteria))
    assert [entry.name for entry in selection.entries()] == names
    assert selection.count() == len(names)
    assert not selection.is_whole


def test_the_options_reach_the_selection_and_mistakes_are_named(tmp_path, mixed):
    options = "--match", "neg*", "--data-type", "float16", "--level", "optional", "--tag", "mine"
    assert validate(tmp_path, mixed, *scripted(), *options).statuses == ["pass"]
    for option, value, words in [
        ("--data-type", "float61", "float16"),
        ("--level", "must", "required, optional, advisory"),
        ("--tag", "none", "have tag 'none'"),
        ("--match", "half", "put * around"),
    ]:
        done = invoke("validate", mixed, *scripted(), option, value)
        assert (done.returncode, words in done.stderr) == (2, True), done.text


def test_criteria_do_not_hide_an_unusable_case(tmp_path):
    path = write_cases(tmp_path, case("broken", level="vital"), 7)
    assert Selection.of([path], criteria=Criteria.of(levels=["required"])).count() == 2


def test_an_operator_selects_the_same_cases_stored_or_made_on_demand():
    stored = {entry.name for entry in Selection.of((), ["sqrt"]).entries()}
    assert not all(name.startswith("sqrt ") for name in stored)
    assert {entry.name for entry in Selection.of((), ["sqrt"], suites=["core"], seed=1).entries()} == stored


def test_partial_excuses_declining_and_nothing_else(tmp_path):
    path = write_cases(tmp_path, case("fine"), case("declined", [7], [-7]), case("other", [8], [-8]))
    strict = validate(tmp_path, path, *scripted("decline=7"))
    assert (strict.returncode, strict.statuses[1], "--partial" in strict.stdout) == (1, "missing", True)
    partial = validate(tmp_path, path, *scripted("decline=7"), "--partial")
    assert (partial.returncode, partial.statuses[1], partial.report["partial"]) == (0, "unsupported", True)
    wrong = validate(tmp_path, path, *scripted("decline=7", "wrong=8"), "--partial")
    assert (wrong.returncode, wrong.report["cases"][2]["rerun"].endswith("--partial")) == (1, True)
    assert validate(tmp_path, path, *scripted("decline=all"), "--partial").returncode == 2


def test_a_run_ends_with_its_causes_and_keeps_the_table_for_verbose(tmp_path):
    cases = [case(f"wrong {i}", [8], [-8]) for i in range(2)] + [case("declined", [7], [-7]), case("fine")]
    arguments = "validate", write_cases(tmp_path, *cases), *scripted("decline=7", "wrong=8")
    plain = " ".join(invoke(*arguments).stdout.split())
    assert plain.startswith("Found 2 likely causes in 3 failing cases. FAIL neg (2 cases): wrong values")
    assert "MISSING neg (1 case): no" in plain
    assert "operator pass fail" not in plain
    assert "operator pass fail" in " ".join(invoke(*arguments, "--verbose").stdout.split())


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_a_printed_rerun_line_survives_the_shell(tmp_path):
    name = "tab\t no-break\xa0 back\\tslash 'quote' $HOME \0"
    path = write_cases(tmp_path, case(name, expected=[0, 0]), case("other"), name="odd\t'name\xa0.json")
    line = invoke("validate", path, *scripted()).stdout.partition("rerun: baseline validate ")[2].splitlines()[0]
    words = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {line}"], text=True).split("\0")[:-1]
    assert [result["name"] for result in validate(tmp_path, *words).report["cases"]] == [name]


@pytest.mark.parametrize(("causes", "is_shrunk"), [(2, True), (7, False)])
def test_a_crash_is_shrunk_only_in_a_run_with_few_causes(tmp_path, causes, is_shrunk):
    others = [case(name, [7], [7], name) for name in ("abs", "ceil", "floor", "relu", "roundEven", "identity")]
    path = write_cases(tmp_path, case("crash", [3, 4], [-3, -4]), *others[: causes - 1])
    done = validate(tmp_path, path, *scripted("abort=3"))
    assert f"Found {causes} likely causes" in done.stdout
    assert ("shrunk" in done.report["cases"][0]) == is_shrunk
