"""The registry against the spec's table, and the files that derive from it."""

import inspect
import json
import os
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import pytest
import write_derived

import baseline
from baseline.ops import OPERATORS
from baseline.ops.signature import read_table

SPEC, EXTENSIONS = read_table("operators.json"), read_table("extensions.json")
INDEXED = {"gather", "gatherElements", "gatherND", "scatterElements", "scatterND"}


def python_name(name):
    return re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", name.replace("NaN", "Nan")).lower()


def test_the_registry_holds_the_spec_and_three_marked_extensions():
    assert (len(SPEC), set(EXTENSIONS)) == (95, {"cropAndResize", "reduceAll", "reduceAny"})
    assert set(OPERATORS) == {*SPEC, *EXTENSIONS}
    assert {name for name in OPERATORS if "extension" in getattr(baseline, python_name(name)).__doc__} == {*EXTENSIONS}


@pytest.mark.skipif("BASELINE_WPT_DIR" not in os.environ, reason="BASELINE_WPT_DIR is not set")
def test_the_shipped_table_is_the_specs():
    table = json.loads((Path(os.environ["BASELINE_WPT_DIR"]).parent / "spec/operators.json").read_bytes())
    assert table.get("operators", table) == SPEC


@pytest.mark.parametrize("name", sorted(SPEC | EXTENSIONS))
@pytest.mark.parametrize("owner", [baseline, baseline.GraphBuilder()], ids=["function", "method"])
def test_signature_and_defaults(owner, name):
    entry = (SPEC | EXTENSIONS)[name]
    parameters = inspect.signature(getattr(owner, python_name(name))).parameters.values()
    required = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD and p.default is p.empty]
    assert required == [python_name(argument["name"]) for argument in entry["arguments"]]
    wanted = {python_name(key): option.get("default") for key, option in entry["options"].items()}
    if name in INDEXED and owner is baseline:
        wanted["out_of_bounds"] = "raise"
    assert {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY} == wanted
    assert len(parameters) == len(required) + len(wanted)


def test_help_shows_the_real_signature():
    assert "axis: int = 0" in pydoc.render_doc(baseline.gather, renderer=pydoc.plaintext)


def test_op_support_limits():
    limits = baseline.op_support_limits()
    assert set(limits) == {*SPEC, "preferredInputLayout", "maxTensorByteLength", "input", "constant", "output"}
    assert limits["conv2d"]["bias"] == {"dataTypes": ["float32", "float16"], "rankRange": {"min": 1, "max": 1}}
    assert list(limits["prelu"]) == ["input", "slope", "output"]
    assert list(limits["lstm"])[-3:] == ["output0", "output1", "output2"]
    for name, entry in SPEC.items():
        for operand, row in entry["limits"].items():
            if operand in limits[name]:
                assert set(row["requiredDataTypes"]) <= set(limits[name][operand]["dataTypes"])
                assert limits[name][operand]["rankRange"]["max"] >= row["requiredRanks"]["max"]
    assert json.loads(json.dumps(limits)) == limits


def test_derived_files_are_current():
    for path, text in write_derived.derived_files().items():
        assert path.read_text(encoding="utf-8") == text, f"{path.name} is stale: run scripts/write_derived.py"


USER_PROGRAM = """\
import baseline

builder = baseline.GraphBuilder()
x = builder.input("x", "float32", [2])
shape: tuple[int, ...] = builder.split(builder.relu(x), 2, axis=0)[0].shape
size: int = baseline.gather([1.0], [0], axis=0, out_of_bounds="clamp").size
baseline.gather([1.0], [0], axes=0)  # wrong
baseline.pad([1.0], [0], [0], mode="wrap")  # wrong
builder.gather(x, x, axis="0")  # wrong
builder.relu([1.0])  # wrong
baseline.softmin([1.0])  # wrong
"""


@pytest.mark.whole_suite
def test_a_type_checker_flags_wrong_calls(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "user.py").write_text(USER_PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "user.py"]
    environment = os.environ | {"MYPYPATH": str(write_derived.ROOT)}
    report = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    wrong = {str(i) for i, line in enumerate(USER_PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    assert set(re.findall(r"user\.py:(\d+): error", report)) == wrong, report
