"""A model whose own types overflow or underflow is named as the cause, and no engine is accused."""

import numpy as np
import pytest

pytest.importorskip("onnx")

from model_search import blames, search
from real_models.small import model_of, noise

from baseline.graph.program import run
from baseline.model.precision.describing import describe_consequence, describe_out_of_range

HALF = np.float16
NORMALIZE = """
    [{0}square] {0}s = Mul({1}, {1})
    [{0}mean] {0}m = ReduceMean({0}s, axes)
    [{0}root] {0}r = Sqrt({0}m)
    [{0}divide] {2} = Div({1}, {0}r)
"""


def normalized(x):
    """RMS normalization, as T5 spells it, and two more layers."""
    body = NORMALIZE.format("", "x", "n") + "[project] p = MatMul(n, w) [last] y = Tanh(p)"
    return model_of(body, {"x": x}, {"axes": [-1], "w": noise(8, 8, dtype=HALF) / 4}), {"x": x}


def with_outlier(value):
    x = noise(4, 8, dtype=HALF)
    x[1, 2] = value
    return x


def follows_types(graph):
    return graph.reference_outputs()


def keeps_float32(graph):
    inputs = {name: x.astype(np.float32) if x.dtype == HALF else x for name, x in graph.inputs.items()}
    with np.errstate(over="ignore"):
        outputs = run(graph.nodes, inputs, graph.outputs)
        return {name: x.astype(graph.tensors[name].data_type) for name, x in outputs.items()}


def diagnose(model_and_inputs, backend=follows_types):
    diagnosis = search(model_and_inputs[0], backend, model_and_inputs[1])
    return diagnosis, diagnosis.report({})


@pytest.mark.parametrize(("backend", "escapes"), [(keeps_float32, True), (follows_types, False)])
def test_neither_kind_of_engine_is_accused_of_an_overflow(backend, escapes):
    diagnosis, report = diagnose(normalized(with_outlier(1000)), backend)
    assert (report["overflow"], report["underflow"], blames(diagnosis)) == (["square"], [], {})
    assert (report["whole"]["status"], diagnosis.failing_statuses(strict=True)) == ("pass", set())
    details = report["outOfRange"]
    assert (details["engineEscapes"], details["keep"]) == (escapes, ["square", "mean", "root"])
    assert details["layers"][0]["message"] == (
        "1 of its 32 values overflow: they reach 1,000,000 from inputs of up to 1,000, and float16 ends at 65,504"
    )
    x = with_outlier(1000).astype(np.float64)
    right = np.tanh(x / np.sqrt((x * x).mean(-1, keepdims=True)) @ (noise(8, 8, dtype=HALF) / 4))
    assert details["error"] == pytest.approx(np.linalg.norm(right[1]) / np.linalg.norm(right), rel=0.01)
    assert ("This engine escapes" in describe_consequence(diagnosis.ranges)[1]) == escapes


def test_an_engine_that_saturates_between_layers_is_not_accused():
    def saturates(graph):
        values = dict(graph.inputs)
        for node in graph.nodes:
            outputs = run([node], values, node.outputs)
            values |= {name: x if name in graph.outputs else np.clip(x, -65504, 65504) for name, x in outputs.items()}
        return {name: values[name] for name in graph.outputs}

    diagnosis, report = diagnose(normalized(with_outlier(1000)), saturates)
    assert (blames(diagnosis), report["whole"]["status"]) == ({}, "unchecked")
    assert report["outOfRange"]["engineEscapes"] is False


def test_a_sum_that_overflows_in_float16_differs_only_where_the_model_has_not_overflowed():
    def sums_in_float16(graph):
        outputs = follows_types(graph)
        if list(graph.operator_names) != ["reduceMean"]:
            return outputs
        (x,) = graph.inputs.values()
        with np.errstate(over="ignore"):
            return dict.fromkeys(outputs, x.sum(-1, keepdims=True) / HALF(x.shape[-1]))

    x = noise(4, 8, dtype=HALF)
    x[0] = 100  # the squares and their mean fit, but their sum does not
    diagnosis = diagnose(normalized(x), sums_in_float16)[0]
    assert blames(diagnosis) == {"mean": "differs"}
    assert "overflow of a partial result" in diagnosis.blames[0].outcome.message
    x[1, 2] = 1000
    assert blames(diagnose(normalized(x), sums_in_float16)[0]) == {}


def test_an_overflow_hides_no_fault_of_a_later_layer():
    def wrong_in_second_row(graph):
        outputs = keeps_float32(graph)
        if graph.nodes[-1].name == "tanh":
            outputs["y"][1] *= 2  # zero, had the overflow been fed on
        return outputs

    assert blames(diagnose(normalized(with_outlier(1000)), wrong_in_second_row)[0]) == {"last": "fail"}


def test_each_independent_overflow_is_named_but_no_layer_that_inherits_one():
    body = NORMALIZE.format("a", "x", "n") + "big = Mul(n, gain)" + NORMALIZE.format("b", "big", "y")
    x = np.abs(noise(4, 8, dtype=HALF)) + HALF(300)
    model = model_of(body, {"x": x}, {"axes": [-1], "gain": HALF(500)})
    assert diagnose((model, {"x": x}))[1]["overflow"] == ["asquare", "bsquare"]


def test_an_underflow_on_the_second_run_alone_blames_no_layer():
    x, gain = np.zeros((4, 8), HALF), np.ones(8, HALF)
    x[:, 2], gain[3] = 0.5, 2e-4  # the second run's inputs are shifted by one place
    body = "g = Mul(x, gain)" + NORMALIZE.format("", "g", "y")
    model = model_of(body, {"x": x}, {"axes": [-1], "gain": gain}, outputs="r")
    diagnosis, report = diagnose((model, {"x": x}), keeps_float32)
    assert (blames(diagnosis), report["underflow"], report["whole"]["status"]) == ({}, [], "unchecked")
    assert "layer 'square' leaves the range of float16" in report["whole"]["message"]


@pytest.mark.parametrize(("backend", "escapes"), [(keeps_float32, True), (follows_types, False)])
def test_squares_that_underflow_to_nothing_are_named(backend, escapes):
    x = noise(4, 8, dtype=HALF)
    x[2] = 1e-4
    diagnosis, report = diagnose(normalized(x), backend)
    assert (report["overflow"], report["underflow"], blames(diagnosis)) == ([], ["square"], {})
    assert (report["whole"]["status"], report["outOfRange"]["engineEscapes"]) == ("pass", escapes)
    assert "8 of its 32 values underflow to zero: they reach 1e-08" in describe_out_of_range(diagnosis.ranges.found[0])


def test_a_model_within_range_has_only_magnitudes():
    report = diagnose(normalized(with_outlier(200)))[1]
    assert (report["overflow"], report["underflow"], "outOfRange" in report) == ([], [], False)
    assert [layer["magnitude"] for layer in report["layers"][:2]] == [40_000, 5000]


def test_an_overflow_that_changes_nothing_is_called_harmless():
    x = with_outlier(30)
    model = model_of("[exp] e = Exp(x) s = Add(e, one) y = Div(one, s)", {"x": x}, {"one": HALF(1)})
    diagnosis, report = diagnose((model, {"x": x}), keeps_float32)
    assert (report["overflow"], report["outOfRange"]["keep"], blames(diagnosis)) == (["exp"], [], {})
    assert "no harm" in describe_consequence(diagnosis.ranges)[0]


def test_a_mask_that_becomes_infinite_counts_only_if_it_spoils_the_output():
    def masked(mask):
        x = noise(4, 8, dtype=HALF) - HALF(40)
        return model_of("[mask] a = Add(x, m) y = Softmax(a)", {"x": x}, {"m": mask * HALF(-65504)}), {"x": x}

    assert diagnose(masked(np.tri(4, 8, dtype=HALF)))[1]["overflow"] == []
    assert diagnose(masked(np.tri(4, 8, 5, dtype=HALF)))[1]["overflow"] == ["mask"]  # whole rows give NaN


def test_a_mask_constant_that_became_infinite_is_named_where_it_gives_nan():
    x = np.tri(4, 8, dtype=HALF)
    model = model_of("[mask] m = Mul(x, lowest) y = Softmax(m)", {"x": x}, {"lowest": HALF("-inf")})
    diagnosis, report = diagnose((model, {"x": x}))
    assert report["overflow"] == ["mask"]
    assert describe_out_of_range(diagnosis.ranges.found[0]).startswith("22 of its 32 values are NaN or infinite")


def test_float32_overflows_too_but_a_pole_is_no_overflow():
    x = np.float32([[100, 0, 1, 2]])
    model = model_of("[exp] y = Exp(x) [log] z = Log(x)", {"x": x}, outputs="yz")
    assert diagnose((model, {"x": x}))[1]["overflow"] == ["exp"]


def test_scores_that_are_quantized_to_zero_beside_coordinates_are_named():
    x = np.abs(noise(1, 6, 20)) * np.float32([100] * 4 + [0.1] * 2)[:, None]
    body = "[quantize] q = QuantizeLinear(x, s) y = DequantizeLinear(q, s)"
    diagnosis, report = diagnose((model_of(body, {"x": x}, {"s": np.float32(1.5)}), {"x": x}))
    assert report["underflow"] == ["quantize"]
    assert "at indices 4 to 5 of axis 1" in describe_out_of_range(diagnosis.ranges.found[0])


def test_the_terminal_names_the_overflow_first(command):
    pytest.importorskip("onnxruntime")
    model, inputs = normalized(with_outlier(1000))
    np.savez("inputs.npz", **inputs)
    done = command(model, "--inputs", "inputs.npz", "--strict", backend="onnxruntime")
    assert (done.returncode, done.blamed) == (0, {})
    assert done.stdout.startswith("OVERFLOW square (Mul, layer 1)")
    assert "The model is at fault, not the engine" in done.stdout
    assert "--inputs inputs.npz --against ORIGINAL.onnx --backend onnxruntime" in done.stdout
