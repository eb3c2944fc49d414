"""Exporting graphs and cases to ONNX, checked with ONNX's own checker and reference evaluator."""

import json
import subprocess
import sys
from pathlib import PurePath

import numpy as np
import pytest
from helpers import ROOT, f32, graph_of

pytest.importorskip("onnx")

import onnx
from onnx.reference import ReferenceEvaluator

from baseline import make_case
from baseline.backends import CaseGraph, Node, Unsupported
from baseline.fixtures.reading import read_cases
from baseline.formats.onnx.data_sets import case_files, sequence_files
from baseline.formats.onnx.exporting import to_onnx


def evaluate(model, graph):
    onnx.checker.check_model(model, full_check=True)
    feeds = {given.name: graph.inputs[given.name] for given in model.graph.input}
    return dict(zip([output.name for output in model.graph.output], ReferenceEvaluator(model).run(None, feeds)))


def test_the_lowering_imports_no_engine():
    program = "import sys, baseline.formats.onnx.exporting; sys.exit('onnxruntime' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0


def test_the_graphs_names_are_kept_even_if_they_match_generated_ones():
    nodes = [
        Node("add", {"a": "value_0", "b": "w"}, ("sum",)),
        Node("mul", {"a": "sum", "b": "input_0"}, ("constant_0",)),
        Node("reshape", {"input": "constant_0", "newShape": [2, 1]}, ("é y",)),
    ]
    inputs = {"input_0": f32([2, 3]), "value_0": f32([1, 1]), "w": f32([4, 5]), "value_0_": f32(0)}
    graph = CaseGraph(inputs, frozenset("w"), nodes, ["é y", "constant_0"])
    model = to_onnx(graph)
    assert [given.name for given in model.graph.input] == ["input_0", "value_0", "value_0_"]
    assert {name: y.tolist() for name, y in evaluate(model, graph).items()} == {
        "é y": [[10], [18]],
        "constant_0": [10, 18],
    }


X = f32([[-1.5, 0.25, 3], [2, -4, 1e10]])


@pytest.mark.parametrize("opset", [13, 17, 21])
@pytest.mark.parametrize(
    "graph",
    [
        graph_of("quantizeLinear", input=X, scale=f32([[0.5]]), zeroPoint=np.array([[-7]], "int32")),
        graph_of("reduceMean", input=X, axes=[0], keepDimensions=True),
        graph_of("reduceL1", input=X, axes=[]),
        graph_of("reduceAll", input=np.array([[2, 4], [9, 0]], "uint8"), axes=[1]),
        graph_of("gelu", input=X),
        graph_of("hardSwish", input=X),
        graph_of("conv2d", input=X[None, None], filter=f32([[[[1, 2]]]]), padding=[0, 0, 0, 1]),
    ],
    ids=lambda graph: graph.nodes[0].name,
)
def test_lowerings_that_depend_on_the_opset_agree_with_the_reference(graph, opset):
    model = to_onnx(graph, opset)
    assert model.opset_import[0].version == opset
    got, expected = evaluate(model, graph)["y"], graph.reference_outputs()["y"]
    np.testing.assert_allclose(got, expected, rtol=1e-6, atol=1e-6, strict=True)


@pytest.mark.parametrize(
    ("graph", "opset", "reason"),
    [
        (graph_of("layerNormalization", input=X), 16, "opset 16 has no LayerNormalization"),
        (graph_of("maxPool2d", input=np.ones((1, 1, 2, 2), "int64")), 21, "unsupported type"),
        (graph_of("add", a=X, b=f32([1, 2])), 21, "invalid graph"),
    ],
)
def test_a_graph_that_the_opset_cannot_express_is_declined(graph, opset, reason):
    with pytest.raises(Unsupported, match=reason):
        to_onnx(graph, opset)


def test_an_opset_out_of_range_is_named():
    with pytest.raises(ValueError, match="opset must be from 13"):
        to_onnx(graph_of("relu", input=X), 9)


def test_float32_cases_of_the_suite_are_not_declined():
    cases = list(read_cases([ROOT / "testdata/core/conv2d.json", ROOT / "testdata/core/quantizeLinear.json"]))[::3]
    # ONNX's Concat lacks 4-bit types.
    chosen = [case for case in cases if case.expected and " float32 " in case.name and "int4" not in case.name]
    assert {"conv2d", "quantizeLinear"} <= {name for case in chosen for name in case.graph.operator_names}
    for case in chosen:
        assert {output.name for output in to_onnx(case.graph).graph.output} == case.expected.keys()


def exp_test_files():
    case = make_case("exp", graph_of("exp", input=f32([1, 2])))
    return case_files(case, to_onnx(case.graph))


def test_onnx_test_runner_finds_the_tolerance_in_config_txt():
    files = exp_test_files()
    config = dict(line.split(":") for line in files["config.txt"].decode().splitlines())
    data = json.loads(files["data.json"])
    assert data["rtol"] + data["atol"] > 0
    assert {key: float(value) for key, value in config.items()} == {
        "per_sample_tolerance": data["atol"],
        "relative_per_sample_tolerance": data["rtol"],
    }


@pytest.mark.parametrize(("count", "tests"), [(1, ["."]), (3, ["run_first_0", "run_first_1", "run_last"])])
def test_every_folder_beside_a_model_is_a_data_set(count, tests):
    paths = list(map(PurePath, sequence_files([exp_test_files()] * count)))
    assert [str(path.parent) for path in paths if path.name == "model.onnx"] == tests
    assert {path.parent for path in paths} == {
        PurePath(test, name) for test in tests for name in ("", "test_data_set_0")
    }
