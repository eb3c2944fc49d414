"""Importing whole models, and turning their layers back into ONNX models and WebNN graphs."""

import re

import numpy as np
import pytest

pytest.importorskip("onnxruntime")

import onnx
from helpers import ROOT
from real_models.agreement import MAX_FLOAT32_ERROR, relative_error, runtime_outputs
from real_models.inputs import seeded_inputs
from real_models.light import light_model
from real_models.small import model_of, noise

from baseline.formats.onnx.importing import import_model, load_onnx

X = noise(2, 3)


@pytest.mark.parametrize("name", ["squeezenet", "shufflenet"])
def test_a_real_model_agrees_with_onnx_runtime(name):
    model = light_model(name)
    graph = load_onnx(model)
    inputs = seeded_inputs(graph)
    outputs = graph.compute(inputs)
    assert all(0.1 < output.std() < 100 for output in outputs.values())
    assert relative_error(outputs, runtime_outputs(model, inputs)) < MAX_FLOAT32_ERROR


@pytest.fixture
def imported():
    body = """[weights] w = DequantizeLinear(q, s)
        t = Transpose(v) a = MatMul(x, t) [product] b = Gemm(a, w)
        n = Neg(b) shape = Shape(n) c = Reshape(b, shape) m = Less(c, s) y = Where(m, c, s)"""
    constants = {"q": noise(4, 5, dtype=np.int8), "s": np.float32(0.5), "v": noise(4, 3)}
    return import_model(model_of(body, {"x": X}, constants))


def test_layers_are_the_nodes_that_are_not_folded(imported):
    assert [layer.name for layer in imported.layers] == ["weights", "a", "product", "c", "m", "y"]
    assert [node for layer in imported.layers for node in layer.nodes] == imported.graph.nodes
    assert imported.graph.weights["t"].tolist() == imported.values["t"].data.tolist() == noise(4, 3).T.tolist()
    assert all(np.shares_memory(imported.graph.weights[name], imported.values[name].data) for name in "qt")
    assert imported.graph.weights["q"].dtype == np.int8


def test_each_layer_runs_alone_as_the_users_node_and_as_a_graph(imported):
    values = {"x": X}
    for layer in imported.layers:
        inputs = {name: values[name] for name in imported.inputs_of([layer])}
        model = imported.onnx_of([layer], layer.outputs)
        onnx.checker.check_model(model, full_check=True)
        assert list(model.graph.node) == [layer.proto]
        assert onnx.load_model_from_string(b"".join(imported.serialized([layer], layer.outputs))) == model
        values |= runtime_outputs(model, inputs)
        for name, array in imported.graph_of([layer], layer.outputs).compute(inputs).items():
            np.testing.assert_allclose(array, values[name], rtol=1e-5)


def test_outputs_may_be_inputs_constants_or_copies():
    model = model_of("y = Sum(x) s = Shape(x) z = Add(x, w)", {"x": X}, {"w": X}, outputs="xyswz")
    outputs = {name: array.tolist() for name, array in load_onnx(model).compute({"x": X}).items()}
    assert outputs == {"x": X.tolist(), "y": X.tolist(), "s": [2, 3], "w": X.tolist(), "z": (X + X).tolist()}


def test_a_subgraph_can_pass_an_input_through():
    imported = import_model(model_of("y = Neg(x)", {"x": X, "z": X}, outputs="yz"))
    outputs = runtime_outputs(imported.onnx_of(imported.layers, "yz"), {"x": X, "z": 2 * X})
    np.testing.assert_array_equal(outputs["z"], 2 * X)


def test_a_folded_output_of_a_layer_is_defined_once():
    imported = import_model(model_of("d, mask = Dropout(x) y = Where(mask, d, x)", {"x": X}))
    for layers in imported.layers, imported.layers[1:]:
        onnx.checker.check_model(imported.onnx_of(layers, "y"), full_check=True)


def test_generated_names_avoid_the_models_own():
    model = model_of('y = Mean(x, x) "y:1" = Neg(y) "y:2" = Add("y:1", x)', {"x": X}, outputs=["y:2"])
    assert not load_onnx(model).compute({"x": X})["y:2"].any()


def test_local_functions_are_inlined():
    model = model_of("y = local.Twice(x)", {"x": X})
    model.opset_import.add(domain="local", version=1)
    text = '<domain: "local", opset_import: ["": 21]> Twice (a) => (c) { b = Neg(a) c = Sub(a, b) }'
    model.functions.append(onnx.parser.parse_function(text))
    imported = import_model(model)
    assert [layer.op_type for layer in imported.layers] == ["Neg", "Sub"]
    np.testing.assert_array_equal(imported.graph.compute({"x": X})["y"], 2 * X)


def test_the_example_in_the_docs_runs(tmp_path, monkeypatch):
    model = model_of("logits = Neg(image)", {"image": noise(1, 3, 224, 224)}, outputs=["logits"])
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    onnx.save(model, tmp_path / "model.onnx")
    monkeypatch.chdir(tmp_path)
    (source,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/onnx-import.md").read_text(), re.S)
    exec(source, names := {})
    np.testing.assert_array_equal(names["logits"], -names["image"])
