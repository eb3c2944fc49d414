"""The ONNX Runtime backend: lowering, providers, old releases, telemetry and reproducers."""

import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from math import inf, nan, tanh
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, f32, graph_of, u8

pytest.importorskip("onnx")
pytest.importorskip("baseline.backends.onnx_runtime")

from baseline.accuracy.allowance import Expected, Tolerance
from baseline.backends.catalog import launch_backend
from baseline.backends.interface import Unavailable
from baseline.backends.onnx_runtime import OnnxRuntime
from baseline.backends.protocol import ReplyKind, call
from baseline.backends.python_script import array_source, matches
from baseline.backends.worker import BackendDown, Worker
from baseline.failures.verdict import judge
from baseline.fixtures.case import Case
from baseline.fixtures.making import make_case, with_later_runs
from baseline.fixtures.reading import find_files, read_entries
from baseline.formats.onnx.lowering.translate import LOWERINGS, translate
from baseline.graph.model import CaseGraph
from baseline.graph.program import Node
from baseline.ops import OPERATORS
from baseline.support.errors import Unsupported

ROW = f32([[[[-1, -2, -3, -4]]]])
# fmt: off
LOWERED = {
    "indices are clamped": ("gather", {"input": f32([1, 2, 3]), "indices": np.array([-9, -1, 2**40])}, f32([1, 3, 3])),
    "a large uint32 index is not negative": (
        "gather", {"input": f32([1, 2, 3]), "indices": np.array([2**32 - 3], "uint32")}, f32([3])),
    "each coordinate has its own range": (
        "gatherND", {"input": f32([[1, 2, 3], [4, 5, 6]]), "indices": np.array([[7, 7], [-7, -2]])}, f32([6, 2])),
    "no axes still squares": ("reduceSumSquare", {"input": f32([2, -3]), "axes": []}, f32([4, 9])),
    "rank 0": ("reduceL1", {"input": f32(-3), "keepDimensions": True}, f32(3)),
    "any non-zero value is true": ("logicalXor", {"a": u8([2, 2, 0]), "b": u8([1, 0, 0])}, u8([0, 1, 0])),
    "all": ("reduceAll", {"input": u8([[2, 4], [255, 0]]), "axes": [1]}, u8([1, 0])),
    "absent and NaN bounds do not limit": ("clamp", {"input": f32([-inf, inf]), "minValue": nan}, f32([-inf, inf])),
    "a bound is cast": ("clamp", {"input": u8([0, 255]), "minValue": 3.5, "maxValue": 999}, u8([4, 255])),
    "prelu broadcasts its input": ("prelu", {"input": f32([-2]), "slope": f32([1, 3])}, f32([-2, -6])),
    "padding as wide as the window is not averaged": (
        "averagePool2d", {"input": ROW, "windowDimensions": [1, 2], "padding": [0, 0, 2, 0]},
        f32([[[[0, -1, -1.5, -2.5, -3.5]]]])),
    "a last window that starts in padding is kept": (
        "maxPool2d",
        {"input": ROW, "windowDimensions": [1, 2], "strides": [1, 2], "padding": [0, 0, 0, 1],
         "outputShapeRounding": "ceil"},
        f32([[[[-1, -3, 0]]]])),
    "nearest ties go down": ("resample2d", {"input": ROW, "sizes": [2, 1], "axes": [3, 0]}, f32([[[[-1, -3]]]])),
    "the scale follows the sizes": (
        "resample2d", {"input": ROW, "scales": [1, 0.7], "mode": "linear"}, f32([[[[-1.5, -3.5]]]])),
    "blocks on two axes": (
        "dequantizeLinear",
        {"input": np.full((4, 4), 3, "uint8"), "scale": f32([[1, 2], [3, 4]]), "zeroPoint": u8([[0, 1], [2, 4]])},
        f32([[3, 3, 4, 4], [3, 3, 4, 4], [3, 3, -4, -4], [3, 3, -4, -4]])),
    "an int32 zero point": (
        "dequantizeLinear",
        {"input": np.array([2**30], "int32"), "scale": f32([2]), "zeroPoint": np.array([-(2**30)], "int32")},
        f32([2**32])),
    "scale follows the order of the axes": (
        "layerNormalization",
        {"input": f32([[1, -1], [1, -1]]), "scale": f32([[1, 2], [3, 4]]), "axes": [1, 0], "epsilon": 0},
        f32([[1, -3], [2, -4]])),
    # Each gate is relu(1 + 2 * peephole). The new cell is 2 * 2 + 3 * 1, which the output gate must not see.
    "every peephole sees the old cell": (
        "lstmCell",
        {"input": f32([[1]]), "weight": f32([[1]] * 4), "recurrentWeight": f32([[0]] * 4), "hiddenState": f32([[0]]),
         "cellState": f32([[2]]), "hiddenSize": 1, "peepholeWeight": f32([1, 2, 0.5]), "activations": ["relu"] * 3},
        f32([[5 * 7]])),
    "gates in another order": (
        "gruCell",
        {"input": f32([[1]]), "weight": f32([[9], [0.25], [1]]), "recurrentWeight": f32([[0]] * 3),
         "hiddenState": f32([[4]]), "hiddenSize": 1, "layout": "rzn", "activations": ["relu", "tanh"]},
        f32([[0.25 * 4 + 0.75 * tanh(1)]])),
}
# fmt: on


@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize("title", LOWERED)
def test_lowered_graphs_give_the_expected_values(title, constant):
    operator, arguments, expected = LOWERED[title]
    got = OnnxRuntime().run(graph_of(operator, constant, **arguments))["y"]
    np.testing.assert_allclose(got, expected, rtol=1e-6, strict=True)


def test_every_operator_but_crop_and_resize_is_translated():
    assert OPERATORS.keys() - LOWERINGS.keys() == {"cropAndResize"}


@pytest.mark.parametrize(
    ("graph", "operators"),
    [
        (graph_of("reduceSum", input=np.array([2**53, 1])), ["ReduceSum"]),
        (graph_of("where", condition=u8(1), trueValue=f32(-0.0), falseValue=f32(1)), ["Cast", "Where"]),
        (graph_of("averagePool2d", input=ROW, windowDimensions=[1, 3], padding=[0, 0, 1, 1]), ["AveragePool"]),
    ],
)
def test_an_operator_that_onnx_has_is_lowered_to_that_operator(graph, operators):
    assert [operation.operator for operation in translate(graph).operations] == operators


def test_default_dilations_are_left_out():
    assert "dilations" not in translate(graph_of("averagePool2d", input=ROW)).operations[0].attributes


def test_odd_names_array_views_and_outputs_that_feed_other_nodes_work():
    nodes = [
        Node("transpose", {"input": ""}, ("input_0",)),
        Node("add", {"a": "input_0", "b": "x\0\n"}, ("é",)),
        Node("split", {"input": "é", "splits": 2}, ("half",)),
    ]
    inputs = {"": f32(2), "x\0\n": np.broadcast_to(f32(3), [2])}
    outputs = OnnxRuntime().run(CaseGraph(inputs, frozenset([""]), nodes, ["half", "input_0", "é"]))
    assert {name: array.tolist() for name, array in outputs.items()} == {"half": [5], "input_0": 2, "é": [5, 5]}


@pytest.mark.parametrize(
    ("graph", "reason"),
    [
        (graph_of("add", a=f32([1, 2]), b=f32([1, 2, 3])), "invalid graph"),
        (graph_of("cumulativeSum", input=np.array([1], "uint64"), axis=0), "NOT_IMPLEMENTED"),
        (graph_of("maxPool2d", input=ROW.astype("int64")), "Type Error"),
    ],
)
def test_declined_graphs_come_with_a_reason(graph, reason):
    with pytest.raises(Unsupported, match=reason):
        OnnxRuntime().run(graph)


def test_settings_are_reported_and_bad_values_refused():
    backend = OnnxRuntime(optimization="basic")
    assert backend.describe()["settings"] == {
        "provider": "CPUExecutionProvider",
        "optimization": "basic",
        "opset": "21",
    }
    with pytest.raises(Unavailable, match="none, basic, extended, all"):
        OnnxRuntime(optimization="most")
    with pytest.raises(Unavailable, match="CPUExecutionProvider"):
        OnnxRuntime(provider="Abacus")


def explanation(case, verdict):
    """Return the known reason why a WPT case does not pass on ONNX Runtime, or None if there is none."""
    if verdict.status in ("missing", "unsupported") and "NOT_IMPLEMENTED" in verdict.message:
        return "no kernel"
    if case.graph.operator_names[0] == "batchNormalization" and verdict.cause == "imprecise":
        return "mean and variance are folded into x * a + b, which cancels"
    if case.name == "batchNormalization default + sigmoid":
        return "Sigmoid is accurate only in absolute terms"
    if case.name == "quantized conv2d" and "does not match y_zero_point type" in verdict.message:
        unoptimized = judge(case, call(OnnxRuntime(optimization="none").run, case.graph))
        return "the optimizer breaks the model" if unoptimized.status == "pass" else None
    return None


@pytest.mark.skipif("BASELINE_WPT_DIR" not in os.environ, reason="BASELINE_WPT_DIR is not set")
@pytest.mark.whole_suite
def test_wpt_cases_fail_only_for_known_reasons():
    backend, statuses, unexplained = OnnxRuntime(), Counter(), {}
    for file in find_files([Path(os.environ["BASELINE_WPT_DIR"])]):
        for case in (entry.decode() for entry in read_entries(file)):
            if all(array.size < 10**6 for array in case.graph.inputs.values()):
                verdict = judge(case, call(backend.run, case.graph))
                statuses[verdict.status] += 1
                if verdict.status != "pass" and not explanation(case, verdict):
                    unexplained[case.name] = verdict.message
    assert not unexplained
    assert (statuses["pass"] + statuses["fail"], statuses.total()) == (2006, 2008)  # the CPU decides a few failures


@pytest.mark.parametrize(("last", "status"), [(3, 0), (4, 1)])
def test_a_reproducer_exits_with_1_only_if_the_output_is_wrong(tmp_path, last, status):
    name = "\"\"\"'''\nraise SystemExit(7) # é {0}"
    node = Node("gather", {"input": name, "indices": "i"}, (name + "y",))
    inputs = {name: f32([nan, -inf, 3]), "i": np.array([0, 1, 1, 9], "uint32")}
    expected = Expected(f32([nan, -inf, 5, last]), bounds=np.array([0, 0, inf, 0.5]))
    case = Case(name, CaseGraph(inputs, frozenset("i"), [node], node.outputs), {name + "y": expected})
    script = OnnxRuntime(optimization="none").reproducer([case]).text
    assert "ORT_DISABLE_ALL" in script
    assert "baseline" not in script
    (tmp_path / "case.py").write_text(script, "ascii")
    result = subprocess.run([sys.executable, "-X", "utf8", tmp_path / "case.py"], capture_output=True, encoding="utf-8")
    assert (result.returncode, result.stderr) == (status, "")
    assert ("wrong at flat index 3: expected 4.0, got 3.0" in result.stdout) == bool(status)


@pytest.mark.parametrize(
    "array",
    [
        np.array([0x15AE43FD, 0x80000000, 1, 0x7F800000], "uint32").view("float32"),
        np.array([[2**64 - 1], [2**53 + 1]], "uint64"),
        np.array(-0.0, "float16"),
        f32([0.0] * 50 + [-0.0]),
        np.broadcast_to(f32(0.1), [30, 30]),
    ],
)
def test_a_script_holds_arrays_exactly(array):
    rebuilt = eval(array_source(array), {"np": np, "inf": inf, "nan": nan})
    assert (rebuilt.dtype, rebuilt.shape, rebuilt.tobytes()) == (array.dtype, array.shape, array.tobytes())


@pytest.mark.parametrize(
    ("got", "want", "tolerance", "extra", "right"),
    [
        (f32([1 + 2**-22]), f32([1]), Tolerance("ULP", 2), {}, True),
        (f32([1 + 2**-22]), f32([1]), Tolerance("ULP", 1), {}, False),
        (f32([1.5]), f32([1]), Tolerance("ATOL", 0.5), {}, True),
        (f32([0.0]), f32([-0.0]), Tolerance(), {}, True),
        (f32([0.0]), f32([-0.0]), Tolerance(signed_zero=True), {}, False),
        (f32([nan]), f32([inf]), Tolerance("ULP", 2**30), {}, False),
        (f32([np.finfo("float32").max]), f32([inf]), Tolerance("ULP", 9), {}, False),
        (f32([inf]), f32([np.finfo("float32").max]), Tolerance("ULP", 1), {}, False),
        (f32([inf]), f32([np.finfo("float32").max]), Tolerance("ULP", 2), {}, True),
        (f32([3.4e38]), f32([inf]), Tolerance(), {"bounds": np.array([1e36])}, True),
        (f32([1]), f32(1), Tolerance(), {}, False),
        (np.array([2**53]), np.array([2**53 + 1]), Tolerance(), {}, False),
        (np.array([2]), np.array([0]), Tolerance(), {"alternatives": [(0, 2)]}, True),
    ],
)
def test_a_script_judges_by_the_tolerance(got, want, tolerance, extra, right):
    assert matches("y", got, want, tolerance.metric, tolerance.value, tolerance.signed_zero, **extra) is right


def test_a_graph_that_would_fall_back_to_the_cpu_is_declined(tmp_path):
    backend = OnnxRuntime(provider="AzureExecutionProvider")  # every build has it, and it has no kernels
    for constant in (False, True):
        with pytest.raises(Unsupported, match="AzureExecutionProvider"):
            backend.run(graph_of("relu", constant, input=ROW))
    graph = graph_of("abs", input=ROW)
    (tmp_path / "case.py").write_text(backend.reproducer([Case("", graph, {"y": Expected(-ROW)})]).text)
    done = subprocess.run([sys.executable, tmp_path / "case.py"], capture_output=True, text=True)
    assert done.returncode and "fallback to CPU EP has been explicitly disabled" in done.stderr


def test_a_reproducer_runs_earlier_cases_later_runs_and_four_bit_types_without_telemetry(tmp_path):
    parameters = {"scale": f32([2]), "zeroPoint": np.array([-1], "int4")}
    graph = graph_of("quantizeLinear", input=f32([2, -90, 7]), **parameters)
    first, second = (make_case("case", graph, parameters | {"input": f32([x, -90, 7])}) for x in (2, 4))
    wrong = replace(second, expected=first.expected)
    earlier = [
        make_case("earlier", graph_of("relu", True, input=ROW)),
        Case("invalid", graph_of("relu", input=u8(1)), None),
    ]
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    (home := tmp_path / "home").mkdir()
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    for later, status in ((second, 0), (wrong, 1)):
        script = OnnxRuntime().reproducer([*earlier, with_later_runs(first, later)]).text
        assert script.index('os.environ["ORT_DISABLE_TELEMETRY"] = "1"') < script.index("import onnxruntime")
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
        assert (done.returncode, done.stderr, done.stdout.count("first: earlier")) == (status, "", 1)
    assert not list(home.iterdir())  # where telemetry keeps its identifier


def test_telemetry_is_off_before_the_engine_is_imported(tmp_path, monkeypatch):
    (tmp_path / "onnxruntime.py").write_text("import os; raise SystemExit(os.environ['ORT_DISABLE_TELEMETRY'] != '1')")
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    program = "import baseline.backends.onnx_runtime; raise SystemExit(2)"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [tmp_path, ROOT]))}
    assert subprocess.run([sys.executable, "-c", program], env=environment).returncode == 0


def release(version):
    folder = Path(os.environ.get("BASELINE_RELEASES_DIR", "absent"), f"onnxruntime-{version}")
    if not folder.is_dir():
        pytest.skip(f"BASELINE_RELEASES_DIR does not hold ONNX Runtime {version}")
    return str(folder)


@pytest.mark.parametrize(
    ("provider", "kind"),
    [("CPUExecutionProvider", ReplyKind.OUTPUTS), ("AzureExecutionProvider", ReplyKind.UNSUPPORTED)],
)
def test_the_oldest_release_works_and_does_not_fall_back(monkeypatch, provider, kind):
    monkeypatch.setenv("PYTHONPATH", release("1.22.0"))
    with Worker(launch_backend("onnxruntime", {"provider": provider})) as worker:
        assert worker.run(graph_of("relu", input=ROW)).kind is kind
        assert worker.engine["version"] == "1.22.0"


def test_an_opset_that_the_release_lacks_stops_the_run(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", release("1.22.0"))
    with Worker(launch_backend("onnxruntime", {"opset": "24"})) as worker, pytest.raises(BackendDown, match="opset 24"):
        worker.start()


def test_the_opset_decides_whether_an_old_optimizers_fault_shows(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", release("1.24.4"))
    nodes = [
        Node("transpose", {"input": "a", "permutation": [0, 1]}, ("same",)),
        Node("gemm", {"a": "same", "b": "b"}, ("y",)),
    ]
    graph = CaseGraph({"a": f32([[1, 2], [3, 4]]), "b": f32([[1, 0], [0, 1]])}, frozenset(), nodes, ["y"])
    for opset, got in (("17", [[1, 3], [2, 4]]), ("21", [[1, 2], [3, 4]])):
        with Worker(launch_backend("onnxruntime", {"opset": opset})) as worker:
            assert worker.run(graph).outputs["y"].tolist() == got
