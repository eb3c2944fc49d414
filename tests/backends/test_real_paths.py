"""Adapters reach the kernels that real models use, such as 4-bit, integer, SAME-padded and threaded ones."""

import os

import numpy as np
import pytest
from helpers import f32, graph_of

from baseline.backends import CaseGraph, Node
from baseline.backends.catalog import launch_backend
from baseline.backends.protocol import ReplyKind, call
from baseline.backends.worker import Worker
from baseline.failures.verdict import judge
from baseline.fixtures.making import make_case
from baseline.support.errors import InputError


@pytest.fixture(scope="module", params=["onnxruntime", "litert", "browser", "tfjs-wasm"])
def worker(request):
    if request.param == "browser" and not os.environ.get("BASELINE_BROWSER"):
        pytest.skip("BASELINE_BROWSER is not set")
    try:
        launch = launch_backend(request.param)
    except InputError as error:
        pytest.skip(str(error))
    with Worker(launch) as started:
        yield started


def four_bit_graphs(data_type):
    lowest = -8 if data_type == "int4" else 0
    codes = (np.arange(15).reshape(3, 5) + lowest + 1).astype(data_type)
    for shape in ([1, 1], [3, 1], [1, 5]):
        scale = f32(np.arange(1, np.prod(shape) + 1)).reshape(shape) / 4
        parameters = {"scale": scale, "zeroPoint": np.resize(codes[1], shape)}
        yield graph_of("dequantizeLinear", input=codes, **parameters)
        yield graph_of("quantizeLinear", input=f32(np.arange(-7, 8).reshape(3, 5) * 1.3), **parameters)
    blocks = {"scale": f32([[1, 2, 4]] * 3), "zeroPoint": codes[:, :3]}
    yield graph_of("dequantizeLinear", input=np.resize(codes, (3, 9)), **blocks)
    yield graph_of("reshape", input=codes, newShape=[5, 3])


@pytest.mark.parametrize("data_type", ["int4", "uint4"])
def test_odd_counts_of_four_bit_elements_are_right_or_declined(worker, data_type):
    passed = 0
    for graph in four_bit_graphs(data_type):
        for constants in ((), ("scale", "zeroPoint"), graph.inputs):
            case = make_case("case", graph.changed(constants=frozenset(constants)), fed(graph, constants))
            verdict = judge(case, worker.run(case.graph))
            assert verdict.status in ("pass", "unsupported"), (graph.nodes, constants, verdict.message)
            passed += verdict.status == "pass"
    least = {"onnxruntime": 21, "litert": 24, "browser": 15 if data_type == "int4" else 0, "tfjs-wasm": 0}
    assert passed >= least[worker.launch.title]


def fed(graph, constants):
    return {name: array for name, array in graph.inputs.items() if name not in constants}


def test_a_built_graph_runs_again_on_tensors_of_any_length(worker):
    for size in (3, 70_000):
        first, second, weights = (f32(np.arange(size) % period) for period in (7, 11, 13))
        graph = graph_of("sub", a=first, b=weights).changed(constants=frozenset("b"))
        replies = worker.run_all(graph, [{"a": second}, {"a": first}])
        for reply, given in zip(replies, (first, second, first), strict=True):
            np.testing.assert_array_equal(reply.outputs["y"], given - weights, strict=True)


def test_same_padding_shows_the_depthwise_fault_of_tfjs_wasm(worker):
    image, filter = f32(np.arange(72).reshape(1, 6, 6, 2)), f32([1, 2, 3, 4, 5, 6]).reshape(3, 1, 1, 2)
    options = {"groups": 2, "strides": [2, 2], "padding": [0, 1, 0, 0], "inputLayout": "nhwc", "filterLayout": "hwio"}
    graph = graph_of("conv2d", input=image, filter=filter, **options)
    reply = worker.run(graph)
    assert reply.kind is ReplyKind.OUTPUTS
    is_right = np.array_equal(reply.outputs["y"], graph.reference_outputs()["y"])
    assert is_right == (worker.launch.title != "tfjs-wasm")


def quantized(operator, activations, weights, per_channel, **options):
    """Return a quantized layer of 4 output channels, with an int32 bias and a relu."""
    random, inputs, nodes = np.random.default_rng(1), {}, []

    def convert(direction, source, name, rank, scale, zero_point, axis=0):
        shape = [np.size(scale) if other == axis else 1 for other in range(rank)]
        inputs[f"{name} scale"] = f32(scale).reshape(shape)
        inputs[f"{name} zero"] = np.full(shape, zero_point)
        nodes.append(Node(direction, {"input": source, "scale": f"{name} scale", "zeroPoint": f"{name} zero"}, (name,)))

    shapes = {"conv2d": ([1, 3, 5, 5], [4, 3, 3, 3]), "gemm": ([12, 9], [4, 9])}[operator]
    middle, scales = {"int8": 0, "uint8": 128}, f32([0.011, 0.023, 0.007, 0.017] if per_channel else 0.013)
    for name, shape, data_type in zip("xw", shapes, (activations, weights)):
        inputs[name] = (random.integers(-127, 128, shape) + middle[data_type]).astype(data_type)
    inputs["b"] = random.integers(-999, 999, 4).astype("int32")
    rank = len(shapes[0])
    convert("dequantizeLinear", "x", "X", rank, 0.03, np.array(middle[activations] + 5, activations))
    convert("dequantizeLinear", "w", "W", rank, scales, np.array(middle[weights], weights))
    convert("dequantizeLinear", "b", "B", 1, scales * f32(0.03), np.int32(0))
    operands = zip({"conv2d": ["input", "filter", "bias"], "gemm": "abc"}[operator], "XWB")
    nodes += [Node(operator, dict(operands) | options, ("sum",)), Node("relu", {"input": "sum"}, ("positive",))]
    convert("quantizeLinear", "positive", "y", rank, 0.21, np.array(middle[activations] - 128, activations))
    return CaseGraph(inputs, frozenset(inputs) - {"x"}, nodes, ["y"])


LAYERS = [
    (operator, quantized(operator, *scheme, **options))
    for operator, options in (("conv2d", {"padding": [2, 0, 1, 1]}), ("gemm", {"bTranspose": True}))
    for scheme in (("int8", "int8", True), ("uint8", "int8", True), ("uint8", "int8", False), ("uint8", "uint8", False))
]


@pytest.mark.parametrize("xnnpack", ["on", "off"])
@pytest.mark.parametrize(("operator", "graph"), LAYERS)
def test_litert_computes_a_quantized_layer_with_no_float(operator, graph, xnnpack):
    pytest.importorskip("ai_edge_litert")
    from baseline.backends.litert import LiteRT
    from baseline.backends.litert.translate import translate

    assert not [tensor for tensor in translate(graph).tensors if tensor["type"] == "float32"]
    got, expected = call(LiteRT(xnnpack), graph).outputs["y"], graph.reference_outputs()["y"]
    assert len(np.unique(expected)) > 3
    np.testing.assert_allclose(got.astype(int), expected.astype(int), atol=1, strict=True)


@pytest.mark.parametrize(("operator", "graph"), [layer for layer in LAYERS if layer[1].inputs["x"].dtype == "uint8"])
def test_onnx_runtime_fuses_a_quantized_layer(tmp_path, operator, graph):
    engine = pytest.importorskip("baseline.backends.onnx_runtime.engine")
    import onnx

    from baseline.formats.onnx.lowering.translate import translate

    model = translate(graph)
    assert [len(each.inputs) for each in model.operations if each.operator == "QuantizeLinear"] == [2]
    options = engine.onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "fused.onnx"), 4
    engine.onnxruntime.InferenceSession(model.to_proto().SerializeToString(), options, ["CPUExecutionProvider"])
    kernels = {node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node}
    assert {"conv2d": "QLinearConv", "gemm": "QGemm"}[operator] in kernels


def test_onnx_runtime_chooses_its_thread_count_only_for_a_large_graph():
    backend = pytest.importorskip("baseline.backends.onnx_runtime").OnnxRuntime()
    for side, threads in ((4, 1), (128, 0)):
        matrix = np.ones((side, side), "float32")
        case = make_case("case", graph_of("matmul", constant=True, a=matrix, b=matrix))
        assert f"'ORT_ENABLE_ALL', {threads}, {{}})" in backend.reproducer([case]).text
