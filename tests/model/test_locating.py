"""The search blames the guilty layers, and no others."""

import numpy as np
import pytest

pytest.importorskip("onnx")

from faulty import TRANSFORMS, Float32Backend
from model_backends import TanhIsSigmoid, feeds
from model_search import blames, search
from real_models.small import model_of, noise

from baseline.backends import Node, Unsupported
from baseline.model.outcome import Probe


def perceptron(activations, dtype=np.float32, width=16):
    """Layers m0, a0, m1, a1, ..."""
    steps = [f"m{i} = MatMul({f'a{i - 1}' if i else 'x'}, w{i}) a{i} = {op}(m{i})" for i, op in enumerate(activations)]
    weights = np.asarray(noise(len(activations), width, width) / np.sqrt(width), dtype)
    constants = {f"w{i}": array for i, array in enumerate(weights)}
    return model_of(" ".join(steps), {"x": noise(8, width, dtype=dtype)}, constants, outputs=[f"a{len(steps) - 1}"])


def convolution(dtype=np.float16):
    weights = np.asarray(noise(32, 64, 3, 3) / 24, dtype)
    body = "c = Conv<pads = [1, 1, 1, 1]>(x, w) y = Relu(c)"
    return model_of(body, {"x": noise(1, 64, 14, 14, dtype=dtype)}, {"w": weights})


def test_an_error_is_not_passed_on_as_blame():
    diagnosis = search(perceptron(["Relu", "Tanh", "Relu", "Relu"]), TanhIsSigmoid().run)
    assert blames(diagnosis) == {"a1": "fail"}
    assert diagnosis.whole.status == "differs"
    assert diagnosis.summary["pass"] == 7


def test_nor_is_a_nan():
    def spoils(graph):
        factor = np.float32(np.nan if "tanh" in graph.operator_names else 1)
        return {name: array * factor for name, array in graph.reference_outputs().items()}

    diagnosis = search(perceptron(["Tanh", "Relu"]), spoils)
    assert blames(diagnosis) == {"a0": "fail"}
    assert all(outcome.judged == 1 for outcome in diagnosis.alone.values())


def test_a_fault_of_fusion_is_found_beside_a_fault_of_one_layer():
    def fuses(graph):
        fused = feeds(graph, "matmul", "elu")
        nodes = [
            Node("relu", {"input": x.primary_input}, x.outputs) if x.primary_input in fused else x for x in graph.nodes
        ]
        return TanhIsSigmoid().run(graph.changed(nodes=nodes))

    diagnosis = search(perceptron(["Tanh", *["Relu"] * 20, "Elu", "Relu"]), fuses)
    assert blames(diagnosis) == {"a0": "fail", "m21 a21": "fail"}


def test_a_fault_that_needs_distant_layers_is_narrowed_from_the_whole_model():
    def confuses(graph):
        return (TanhIsSigmoid().run if "erf" in graph.operator_names else type(graph).reference_outputs)(graph)

    assert blames(search(perceptron(["Erf", *["Relu"] * 18, "Tanh"]), confuses)) == {"a0 a19": "fail"}


@pytest.mark.parametrize(("error", "status"), [(RuntimeError, "fail"), (Unsupported, "missing")])
def test_a_model_that_does_not_build_is_narrowed(error, status):
    def refuses(graph):
        if feeds(graph, "tanh", "matmul"):
            raise error("cannot fuse")
        return graph.reference_outputs()

    diagnosis = search(perceptron(["Relu", "Tanh", "Relu"]), refuses)
    assert blames(diagnosis) == {"a1 m2": status}
    assert "cannot fuse" in diagnosis.whole.message


def test_a_layer_too_large_to_send_is_not_the_backends_fault(monkeypatch):
    monkeypatch.setattr("baseline.model.engine.MAX_TENSOR_ELEMENTS", 200)
    diagnosis = search(perceptron(["Tanh"]), lambda graph: graph.reference_outputs())
    assert (blames(diagnosis), diagnosis.failing_statuses(strict=True)) == ({"m0": "unsupported"}, set())


@pytest.mark.parametrize("spoil", [lambda x: x[:1], lambda x: x.astype(np.float16)])
def test_a_wrong_shape_or_type_fails(spoil):
    def run(graph):
        return {name: spoil(x) if name == "m0" else x for name, x in graph.reference_outputs().items()}

    assert blames(search(perceptron(["Relu"]), run)) == {"m0": "fail"}


@pytest.mark.parametrize("only_fused", [False, True])
def test_one_dropped_term_of_576_is_proven_in_float16(only_fused):
    def drops(graph):
        if "w" not in graph.inputs or (only_fused and not feeds(graph, "conv2d", "relu")):
            return graph.reference_outputs()
        weights = graph.inputs["w"].copy()
        weights[:, -1, -1, -1] = 0
        return graph.changed(inputs={**graph.inputs, "w": weights}).reference_outputs()

    diagnosis = search(convolution(), drops)
    assert blames(diagnosis) == {"c y" if only_fused else "c": "fail"}
    assert diagnosis.blames[0].outcome.probe is Probe.SPARSE_INTEGERS


def test_a_term_that_the_data_leaves_at_zero_is_judged_on_other_data():
    def drops(graph):
        if "w" in graph.inputs:
            graph = graph.changed(inputs={**graph.inputs, "w": graph.inputs["w"] * live[:, None]})
        return graph.reference_outputs()

    live = np.float32([1] * 63 + [0])
    model = model_of("m = Mul(x, live) y = MatMul(m, w)", {"x": noise(4, 64)}, {"live": live, "w": noise(64, 32)})
    diagnosis = search(model, drops)
    assert (blames(diagnosis), diagnosis.whole.status) == ({"y": "fail"}, "pass")


@pytest.mark.parametrize("convolution_method", TRANSFORMS)
def test_a_transform_in_float16_never_fails(convolution_method):
    backend = Float32Backend(convolution=convolution_method, accumulator="own", fuse="on")
    assert set(blames(search(convolution(), backend)).values()) <= {"differs"}


def summing(accumulator, operand=lambda x: x):
    """Products one after another, which is the least accurate usual order."""

    def run(graph):
        values = dict(graph.inputs)
        for node in graph.nodes:
            if node.name == "matmul":
                a, b = (operand(values[node[name]]).astype(accumulator) for name in "ab")
                total = np.cumsum(a[:, :, None] * b, 1, dtype=accumulator)[:, -1]
                values[node.outputs[0]] = total.astype(values[node["a"]].dtype)
            else:
                values |= graph.changed(inputs=values, nodes=[node], outputs=node.outputs).pruned().reference_outputs()
        return {name: values[name] for name in graph.outputs}

    return run


def long_product(dtype):
    weights = np.asarray(noise(4096, 16) / 64, dtype)
    return model_of("m = MatMul(x, w) y = Tanh(m)", {"x": noise(4, 4096, dtype=dtype)}, {"w": weights})


def tf32(x):
    return ((x.view(np.int32) + 0x1000) & ~0x1FFF).view(np.float32)


@pytest.mark.parametrize(
    ("dtype", "backend", "expected"),
    [
        (np.float32, summing(np.float32), {}),
        (np.float16, summing(np.float32), {}),
        (np.float16, summing(np.float16), {"m": "differs"}),
        (np.float32, summing(np.float32, tf32), {"m": "differs"}),
    ],
)
def test_permitted_arithmetic_never_fails(dtype, backend, expected):
    diagnosis = search(long_product(dtype), backend)
    assert blames(diagnosis) == expected
    assert [outcome.judged for outcome in diagnosis.alone.values()] == [1, 1]


def in_float16(graph):
    values = {name: array.astype(np.float16) for name, array in graph.inputs.items()}
    return {name: x.astype(np.float32) for name, x in graph.changed(inputs=values).reference_outputs().items()}


@pytest.mark.parametrize(
    ("arithmetic", "backend", "expected"),
    [
        ("", in_float16, {"m0": "fail", "a0": "fail"}),
        ("float16", in_float16, {"m0": "differs", "a0": "differs"}),
        ("float16", TanhIsSigmoid().run, {"a0": "fail"}),
    ],
)
def test_a_named_arithmetic_excuses_only_its_own_error(arithmetic, backend, expected):
    diagnosis = search(perceptron(["Tanh"]), backend, arithmetic=arithmetic)
    assert blames(diagnosis) == expected
    if "fail" not in expected.values():
        assert diagnosis.whole.status == "pass"
        assert all("computing in float16 explains this" in blame.outcome.message for blame in diagnosis.blames)
