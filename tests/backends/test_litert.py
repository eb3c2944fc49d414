"""The LiteRT backend: lowering, declining, WPT's cases and reproducers."""

import os
import subprocess
import sys
from collections import Counter
from math import inf, log, nan
from pathlib import Path

import numpy as np
import pytest
from helpers import f16, f32, graph_of, u8

pytest.importorskip("ai_edge_litert")

from baseline.accuracy.allowance import Expected
from baseline.backends.interface import Unavailable
from baseline.backends.litert import LiteRT
from baseline.backends.litert.engine import load
from baseline.backends.litert.translate import translate
from baseline.backends.protocol import call
from baseline.failures.verdict import judge
from baseline.fixtures.case import Case
from baseline.fixtures.reading import find_files, read_entries
from baseline.graph.model import CaseGraph
from baseline.graph.program import Node
from baseline.support.errors import Unsupported

ROW = f32([[[[-1, -2, -3, -4]]]])
# fmt: off
LOWERED = {
    "indices are clamped and wrapped": (
        "gather", {"input": f32([1, 2, 3]), "indices": np.array([-9, -2, 2**40])}, f32([1, 2, 3])),
    "each coordinate has its own range": (
        "gatherND", {"input": f32([[1, 2, 3], [4, 5, 6]]), "indices": np.array([[7, 7], [-7, -2]])}, f32([6, 2])),
    "scatter replaces": (
        "scatterND", {"input": f32([inf, 2, 3]), "indices": np.array([[-1], [0]]), "updates": f32([8, 9])},
        f32([9, 2, 8])),
    "no axes still squares": ("reduceSumSquare", {"input": f32([2, -3]), "axes": []}, f32([4, 9])),
    "no square overflows": ("reduceL2", {"input": f32([3e30, -4e30])}, f32(5e30)),
    "no exponential overflows": ("reduceLogSumExp", {"input": f32([100, 100])}, f32(100 + log(2))),
    "any non-zero value is true": ("logicalXor", {"a": u8([2, 2, 0]), "b": u8([1, 0, 0])}, u8([0, 1, 0])),
    "all": ("reduceAll", {"input": u8([[2, 4], [255, 0]]), "axes": [1]}, u8([1, 0])),
    "8-bit values compare as integers": ("greater", {"a": u8([255, 1, 0]), "b": u8([254, 1, 1])}, u8([1, 0, 0])),
    "a cast to 8 bits truncates": ("cast", {"input": f32([1.9, 200.5]), "dataType": "uint8"}, u8([1, 200])),
    "absent and NaN bounds do not limit": ("clamp", {"input": f32([-inf, inf]), "minValue": nan}, f32([-inf, inf])),
    "prelu broadcasts its input": ("prelu", {"input": f32([-2]), "slope": f32([1, 3])}, f32([-2, -6])),
    "float16 steps do not overflow": ("linear", {"input": f16([40000]), "alpha": 2, "beta": -40000}, f16([40000])),
    "a float16 option is rounded first": ("linear", {"input": f16([1]), "alpha": 1.0001, "beta": -1}, f16([0])),
    "softsign at infinity": ("softsign", {"input": f32([-inf, 3])}, f32([-1, 0.75])),
    "a masked infinity is 0": ("triangular", {"input": f32([[1, 2], [inf, 4]])}, f32([[1, 2], [0, 4]])),
    "explicit padding is not averaged": (
        "averagePool2d", {"input": ROW, "windowDimensions": [1, 2], "padding": [0, 0, 2, 0]},
        f32([[[[0, -1, -1.5, -2.5, -3.5]]]])),
    "explicit padding is not the maximum": (
        "maxPool2d", {"input": ROW, "windowDimensions": [1, 2], "padding": [0, 0, 1, 2]},
        f32([[[[-1, -1, -2, -3, -4, 0]]]])),
    "the L2 norm is not a mean": (
        "l2Pool2d", {"input": ROW, "windowDimensions": [1, 2], "padding": [0, 0, 0, 1]},
        f32([[[[5**0.5, 13**0.5, 5, 4]]]])),
    "transposed padding crops": (
        "convTranspose2d",
        {"input": f32([[[[1, 10]]]]), "filter": f32([[[[1, 2]]]]), "strides": [1, 2], "padding": [0, 0, 1, 0],
         "outputPadding": [0, 1], "bias": f32([100])},
        f32([[[[102, 110, 120, 100]]]])),
    "nearest ties go down": ("resample2d", {"input": ROW, "sizes": [2, 1], "axes": [3, 0]}, f32([[[[-1, -3]]]])),
    "quantization ties go to even": (
        "quantizeLinear", {"input": f32([1, 3, 5, 1e30]), "scale": f32([2]), "zeroPoint": u8([1])}, u8([1, 3, 3, 255])),
    "dequantization": (
        "dequantizeLinear", {"input": u8([0, 255]), "scale": f32([0.5]), "zeroPoint": u8([3])}, f32([-1.5, 126])),
    # Each gate is relu(1 + 2 * peephole). The new cell is 2 * 2 + 3 * 1, which the output gate must not see.
    "every peephole sees the old cell": (
        "lstmCell",
        {"input": f32([[1]]), "weight": f32([[1]] * 4), "recurrentWeight": f32([[0]] * 4), "hiddenState": f32([[0]]),
         "cellState": f32([[2]]), "hiddenSize": 1, "peepholeWeight": f32([1, 2, 0.5]), "activations": ["relu"] * 3},
        f32([[5 * 7]])),
}
# fmt: on


@pytest.mark.parametrize("xnnpack", ["on", "off"])
@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize("title", LOWERED)
def test_lowered_graphs_give_the_expected_values(title, constant, xnnpack):
    operator, arguments, expected = LOWERED[title]
    got = LiteRT(xnnpack).run(graph_of(operator, constant, **arguments))["y"]
    np.testing.assert_allclose(got, expected, rtol=1e-6, strict=True)


def test_a_broadcast_select_of_high_rank_reaches_the_engine_as_it_is():
    model = translate(graph_of("where", condition=u8([1, 0]), trueValue=np.ones([2] * 6, "float32"), falseValue=f32(0)))
    assert [each.builtin for each in model.operations] == ["CAST", "SELECT_V2"]


@pytest.mark.parametrize(
    ("graph", "builtins"),
    [
        (graph_of("split", input=f32([1, 2]), splits=2), ["SPLIT"]),
        (graph_of("split", input=f32([1, 2]), splits=[1, 1]), ["SPLIT_V"]),
        (graph_of("gemm", a=f16([[1]]), b=f16([[1]]), bTranspose=True), ["FULLY_CONNECTED"]),
        (graph_of("gemm", constant=True, a=f32([[1]]), b=f32([[1, 2]])), ["FULLY_CONNECTED"]),
        (graph_of("conv2d", constant=True, input=ROW, filter=ROW.reshape(1, 4, 1, 1), inputLayout="nhwc"), ["CONV_2D"]),
    ],
)
def test_an_operator_with_a_builtin_is_lowered_to_that_builtin(graph, builtins):
    assert [each.builtin for each in translate(graph).operations] == builtins


@pytest.mark.parametrize(
    ("rank", "error", "message"), [(5, RuntimeError, r"^XNNPACK .*\nfailed to delegate"), (7, Unsupported, "<= 5")]
)
def test_a_refusal_by_xnnpack_is_a_fault_only_if_a_builtin_kernel_could_have_run(monkeypatch, rank, error, message):
    def refusing(tensors, operators, feeds, outputs, xnnpack, threads):
        if xnnpack:
            raise RuntimeError("failed to delegate BATCH_MATMUL node #0")
        return load(tensors, operators, feeds, outputs, xnnpack, threads)

    monkeypatch.setattr("baseline.backends.litert.backend.load", refusing)
    with pytest.raises(error, match=message):
        LiteRT().run(graph_of("matmul", a=np.ones([1] * rank, "float32"), b=f32([[1]])))


def test_odd_names_array_views_and_outputs_that_feed_other_nodes_work():
    nodes = [
        Node("transpose", {"input": ""}, ("t0",)),
        Node("add", {"a": "t0", "b": "x\0\n"}, ("é",)),
        Node("split", {"input": "é", "splits": 2}, ("half",)),
    ]
    inputs = {"": f32(2), "x\0\n": np.broadcast_to(f32(3), [2])}
    outputs = LiteRT().run(CaseGraph(inputs, frozenset([""]), nodes, ["half", "t0", "é"]))
    assert {name: array.tolist() for name, array in outputs.items()} == {"half": [5], "t0": 2, "é": [5, 5]}


@pytest.mark.parametrize(
    ("graph", "reason"),
    [
        (graph_of("add", a=f32([1, 2]), b=f32([1, 2, 3])), "invalid graph"),
        (graph_of("erf", input=f32([1])), "no builtin"),
        (graph_of("maxPool2d", input=ROW, windowDimensions=[1, 2], dilations=[1, 2]), "no dilations"),
        (graph_of("pow", a=np.array([1]), b=np.array([1])), "Unsupported data type"),
        (graph_of("reduceSum", input=np.array([1], "uint64")), "SUM has no uint64 kernel"),
    ],
)
def test_declined_graphs_come_with_a_reason(graph, reason):
    with pytest.raises(Unsupported, match=reason):
        LiteRT().run(graph)


def test_settings_are_reported_and_bad_values_refused():
    assert LiteRT().describe()["settings"] == {"xnnpack": "on"}
    assert LiteRT("off").describe()["settings"] == {"xnnpack": "off"}
    with pytest.raises(Unavailable, match="on, off"):
        LiteRT("maybe")


def is_explained(case, verdict, xnnpack):
    other_types = {tensor.data_type for tensor in case.graph.tensors.values()} - {"float32"}
    if verdict.status in ("missing", "unsupported"):  # float32 is declined only for want of a builtin
        return bool(other_types) or "no builtin" in verdict.message or "dilations" in verdict.message
    # XNNPACK computes a float16 exp in float16, a few ULP off. Its sqrt starts from the CPU's own estimate.
    return xnnpack == "on" and case.name.startswith(("exp float16", "sqrt")) and verdict.cause == "imprecise"


@pytest.mark.skipif("BASELINE_WPT_DIR" not in os.environ, reason="BASELINE_WPT_DIR is not set")
@pytest.mark.parametrize("xnnpack", ["on", "off"])
@pytest.mark.whole_suite
def test_wpt_cases_fail_only_for_known_reasons(xnnpack):
    backend, statuses, unexplained = LiteRT(xnnpack), Counter(), {}
    for file in find_files([Path(os.environ["BASELINE_WPT_DIR"])]):
        for case in (entry.decode() for entry in read_entries(file)):
            if all(array.size < 10**6 for array in case.graph.inputs.values()):
                verdict = judge(case, call(backend.run, case.graph))
                statuses[verdict.status] += 1
                if verdict.status != "pass" and not is_explained(case, verdict, xnnpack):
                    unexplained[case.name] = verdict.message
    assert not unexplained
    # On CPUs with AVX512-FP16, XNNPACK has further kernels, so more cases may run.
    assert statuses.total() == 2008 and statuses["pass"] + statuses["fail"] >= {"on": 1859, "off": 1629}[xnnpack]


@pytest.mark.parametrize(("xnnpack", "last", "status"), [("on", 3, 0), ("off", 4, 1)])
def test_a_reproducer_exits_with_1_only_if_the_output_is_wrong(tmp_path, xnnpack, last, status):
    name = "\"\"\"'''\nraise SystemExit(7) # é {0}"
    node = Node("gather", {"input": name, "indices": "i"}, (name + "y",))
    inputs = {name: f32([nan, -inf, 3]), "i": np.array([0, 1, 1, 9], "uint32")}
    expected = Expected(f32([nan, -inf, 5, last]), bounds=np.array([0, 0, inf, 0.5]))
    case = Case(name, CaseGraph(inputs, frozenset("i"), [node], node.outputs), {name + "y": expected})
    script = LiteRT(xnnpack).reproducer([case]).text
    assert "baseline" not in script
    (tmp_path / "case.py").write_text(script, "ascii")
    result = subprocess.run([sys.executable, "-X", "utf8", tmp_path / "case.py"], capture_output=True, encoding="utf-8")
    assert result.returncode == status
    assert "Traceback" not in result.stderr
    assert ("XNNPACK" in result.stderr) == (xnnpack == "on")
    assert ("wrong at flat index 3: expected 4.0, got 3.0" in result.stdout) == bool(status)
