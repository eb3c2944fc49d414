import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, case, f32, graph_of, invoke, write_cases
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("onnx")

import onnx
from onnx.backend.test.loader import load_model_tests

from baseline import make_case
from baseline import write_cases as store
from baseline.accuracy.allowance import Expected, Tolerance
from baseline.accuracy.compare import compare
from baseline.fixtures.case import Case
from baseline.fixtures.making import with_later_runs
from baseline.formats.onnx.data_sets import allclose_tolerance


def export(*arguments):
    return invoke("export-onnx", *arguments)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_onnx_runtime_alone_runs_an_export(tmp_path):
    pytest.importorskip("baseline.backends.onnx_runtime")
    done = export("--op", "softsign", "--op", "cropAndResize", "--out", tmp_path)
    assert done.returncode == 0
    for reason in "no operator for cropAndResize", "an invalid graph", "advisory":
        assert reason in done.stdout
    wrong = write_cases(tmp_path, case("wrong", expected=(-1, -2.000001)))
    assert export(wrong, "--out", tmp_path).returncode == 0
    count = len(list(tmp_path.glob("test_*")))
    ran = subprocess.run([sys.executable, ROOT / "examples/onnx_runner.py", tmp_path], capture_output=True, text=True)
    assert count > 30 and ran.stdout.endswith(f"{count - 1} pass, 1 fail, 0 not run\n") and "FAIL 'wrong'" in ran.stdout


def test_onnx_reads_the_tolerance_and_every_run_is_written(tmp_path):
    graph = graph_of("exp", input=f32([1, 2]))
    runs = [make_case("twice", graph, {"input": f32(x)}) for x in ([1, 2], [3, 4])]
    store(tmp_path / "cases.json", [with_later_runs(*runs)])
    assert export(tmp_path / "cases.json", "--out", tmp_path / "simple", "--opset", 17).returncode == 0
    (test,) = load_model_tests(str(tmp_path), "simple")
    assert 1e-7 < test.rtol + test.atol / np.e < 1e-5
    folder = tmp_path / "simple" / test.name
    assert onnx.load(folder / "model.onnx").opset_import[0].version == 17
    later = onnx.numpy_helper.to_array(onnx.load_tensor(folder / "test_data_set_1/output_0.pb"))
    np.testing.assert_allclose(later, np.exp([3, 4]), 1e-7)


@given(
    st.lists(st.tuples(st.floats(-1e4, 1e4, width=16), st.sampled_from([0, 1e-9, 1e-3, 0.5])), min_size=1, max_size=6),
    st.sampled_from(["float16", "float32"]),
    st.integers(0, 40),
    st.integers(-45, 45),
)
def test_rtol_and_atol_admit_all_that_the_case_does(pairs, data_type, ulps, steps):
    values, bounds = np.array(pairs).T
    expected, tolerance = Expected(values.astype(data_type), bounds), Tolerance("ULP", ulps)
    rtol, atol = allclose_tolerance(Case("case", graph_of("neg", input=expected.values), {"y": expected}, tolerance))
    stepped = expected.values
    for _ in range(abs(steps)):
        stepped = np.nextafter(stepped, np.array(steps * np.inf, data_type))
    for got in stepped, (values + bounds).astype(data_type):
        if compare("y", expected, got, tolerance) is None:
            np.testing.assert_allclose(got, expected.values, rtol, atol)


def test_names_stay_text(tmp_path):
    names = ["../../up", "a b", "a_b", "A B", "CON", "\0\n\x1b[2J", "名前", "\ud800", "x" * 999]
    done = export(write_cases(tmp_path, *map(case, names), case("a b")), "--out", tmp_path / "out")
    assert "an earlier case has the same name" in done.stdout
    folders = list((tmp_path / "out").iterdir())
    assert all(folder.name.isidentifier() and folder.name.isascii() for folder in folders)
    assert len({folder.name.lower() for folder in folders}) == len(names)
    assert {json.loads((folder / "data.json").read_text())["name"] for folder in folders} == set(names)


@pytest.mark.parametrize("edit", ["model.onnx", "data.json", "test_data_set_0/notes.txt"])
def test_only_its_own_unedited_test_is_replaced_and_only_on_request(tmp_path, edit):
    out, first = tmp_path / "out", write_cases(tmp_path, case())
    second = write_cases(tmp_path, case(given=[3], expected=[-3]), name="second.json")
    assert [export(first, "--out", out).returncode for _ in range(2)] == [0, 0]
    before = contents(out)
    assert "--replace" in export(second, "--out", out).stderr and contents(out) == before
    assert export(second, "--out", out, "--replace").returncode == 0 and contents(out) != before
    (folder,) = out.iterdir()
    (folder / edit).write_text('{"rtol": 1}')
    before = contents(out)
    done = export(first, "--out", out, "--replace")
    assert (done.returncode, "edited" in done.stderr, contents(out)) == (2, True, before)


def test_what_a_runner_could_not_judge_is_left_out(tmp_path):
    whole = make_case("whole", graph_of("neg", input=f32([1, 2])))
    open_ended = replace(whole, name="open", expected={"y": Expected(f32([-1, -2]), np.array([0, np.inf]))})
    store(tmp_path / "cases.json", [open_ended, make_case("tie", graph_of("argMax", input=f32([1, 1]), axis=0))])
    done = export(tmp_path / "cases.json", "--out", tmp_path / "out")
    assert (done.returncode, done.stdout.count("Left out"), (tmp_path / "out").exists()) == (2, 2, False)


def test_a_bad_opset_is_refused(tmp_path):
    assert "give one from 13" in export("--out", tmp_path, "--opset", 7).stderr
