"""Correct engines, and errors that cannot matter, are not accused by `baseline model`."""

import os
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("onnx")

from model_backends import InProcess
from model_search import blames, has, search, spoiling
from real_models.small import model_of, noise

from baseline.formats.onnx.importing import import_model
from baseline.model.inputs import drawn_inputs
from baseline.model.search import Search
from baseline.model.store import Store
from baseline.model.terminal import describe_negligible, describe_whole

X = noise(4, 16)


def off_by(ulps):
    return lambda x: (x.view(np.int32) + ulps).view(np.float32)


def test_a_few_ulp_get_one_line_and_exit_status_0(command):
    model = model_of("a = Abs(x) r = Sqrt(a) y = Sqrt(r)", {"x": X})
    done = command(model, "--strict", backend="model_backends:RoughSqrt")
    assert (done.returncode, done.blamed) == (0, {})
    assert [line for line in done.stdout.splitlines() if "Sqrt" in line and "layers" not in line] == [
        "less accurate than expected, but by too little to matter: 2 Sqrt"
    ]
    assert [layer.get("negligible") for layer in done.report["layers"]] == [None, True, True]


@pytest.mark.parametrize(("node", "operator", "ulps"), [("Sqrt", "sqrt", 9), ("Neg", "neg", 1)])
def test_more_ulp_or_any_error_in_an_exact_operator_fail(node, operator, ulps):
    model = model_of(f"a = Abs(x) y = {node}(a)", {"x": X})
    assert blames(search(model, spoiling(off_by(ulps), has(operator)))) == {"y": "fail"}


def sigmoid_off_by_9e_8(graph):
    values = dict(graph.inputs)
    for node in graph.nodes:
        values |= graph.changed(inputs=values, nodes=[node], outputs=node.outputs).pruned().reference_outputs()
        values[node.outputs[0]] += np.float32(9e-8 if node.name == "sigmoid" else 0)
    return {name: values[name] for name in graph.outputs}


@pytest.mark.parametrize(
    ("last", "blamed"), [("Identity(s)", {}), ("Add(s, x)", {}), ("Log(s)", {"s": "differs"})], ids=str
)
def test_a_tiny_error_in_a_sigmoids_tail_is_blamed_only_if_it_is_amplified(last, blamed):
    model = model_of(f"low = Sub(x, k) s = Sigmoid(low) y = {last}", {"x": X}, {"k": np.float32(15)})
    diagnosis = search(model, sigmoid_off_by_9e_8)
    assert blames(diagnosis) == blamed
    assert (diagnosis.whole.status, "1 Sigmoid" in describe_negligible(diagnosis)) == (
        ("differs", False) if blamed else ("pass", True)
    )


@pytest.mark.parametrize("scale", [0, 1e-44])
def test_an_error_against_a_reference_of_zero_is_given_in_absolute_terms(scale):
    model = model_of("y = Mul(x, k)", {"x": X}, {"k": np.float32(scale)})
    diagnosis = search(model, spoiling(lambda x: x + 0.01))
    assert diagnosis.blames[0].outcome.error_text == "off by up to 0.01"
    assert describe_whole(diagnosis.whole) == "off by up to 0.01, over a billion times rounding noise"


def test_not_supported_error_is_a_refusal():
    class NotSupportedError(Exception):
        pass

    def refuses(graph):
        if "tanh" in graph.operator_names:
            raise NotSupportedError("no kernel")
        return graph.reference_outputs()

    diagnosis = search(model_of("a = Relu(x) y = Tanh(a)", {"x": X}), refuses)
    assert (blames(diagnosis), diagnosis.failing_statuses(strict=True)) == ({"y": "unsupported"}, set())


@pytest.mark.parametrize("change", [lambda x: x + 1, lambda x: x[0]])
def test_a_node_that_onnx_leaves_open_only_differs(change):
    model = import_model(model_of("y = Tanh(x)", {"x": X}))
    model = replace(model, layers=[replace(model.layers[0], ambiguity="ONNX does not say.")])
    with Store() as store:
        diagnosis = Search(model, drawn_inputs(model, 0), InProcess(spoiling(change)), store).run()
    assert (blames(diagnosis), diagnosis.failing_statuses(strict=False)) == ({"y": "differs"}, set())
    assert diagnosis.blames[0].outcome.message.endswith("ONNX does not say.")


@pytest.mark.skipif(not os.environ.get("BASELINE_BROWSER"), reason="BASELINE_BROWSER is not set")
def test_chromium_may_round_sqrt_flush_subnormals_and_refuse_a_layer(command):
    body = """a = Abs(x) r = Sqrt(a) small = Mul(a, tiny) z = Sqrt(small)
        y = MaxPool<kernel_shape = [2, 2], dilations = [2, 2]>(r)"""
    model = model_of(body, {"x": noise(1, 8, 64, 64)}, {"tiny": np.float32(1e-40)}, outputs="yz")
    np.savez("inputs.npz", x=noise(1, 8, 64, 64))
    done = command(model, "--inputs", "inputs.npz", "--partial", backend="browser")
    assert (done.returncode, done.blamed["y"], "fail" in done.blamed.values()) == (0, "unsupported", False), done.text


def test_float32_sample_positions_in_a_webnn_resize_are_rounding_noise():
    model = model_of(
        'y = Resize<mode = "linear">(x, , , sizes)', {"x": noise(1, 1, 4, 900)}, {"sizes": [1, 1, 4, 1301]}
    )

    def resizes(graph):
        x, positions = graph.inputs["x"], (np.arange(1301, dtype=np.float32) + 0.5) * np.float32(900 / 1301) - 0.5
        return {"y": np.float32([[[np.interp(positions, np.arange(900), row) for row in x[0, 0]]]])}

    diagnosis = search(model, resizes)
    assert (blames(diagnosis), diagnosis.whole.status, diagnosis.whole.error > 1e-5) == ({}, "pass", True)


@pytest.mark.parametrize(("scale", "status"), [(1, "differs"), (1.2, "fail")])
def test_a_fusion_with_quantized_weights_may_round_its_activations(scale, status):
    constants = {"w": noise(128, 32, dtype=np.int8), "s": np.float32(0.01)}
    model = model_of("d = DequantizeLinear(w, s) y = MatMul(x, d)", {"x": noise(8, 128)}, constants)

    def rounds(graph):
        if has("dequantizeLinear", "matmul")(graph):
            step = np.abs(x := graph.inputs["x"]).max(-1, keepdims=True, initial=1e-9) / 127
            graph = graph.with_inputs({"x": np.float32(np.rint(x / step) * step * scale)})
        return graph.reference_outputs()

    assert blames(search(model, rounds)) == {"d y": status}
