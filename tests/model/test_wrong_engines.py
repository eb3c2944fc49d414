"""Wrong engines do not pass `baseline model`, whatever values the model happens to hold."""

import numpy as np
import pytest

pytest.importorskip("onnx")

from model_backends import feeds
from model_search import blames, has, search, spoiling
from real_models.small import model_of, noise

from baseline.backends import Backend
from baseline.model.terminal import describe_whole


def reference(graph):
    return graph.reference_outputs()


def test_nan_from_a_fusion_near_the_top_of_float16_fails():
    constants = {"k": np.float16(100), "b": np.float16(20000)}
    model = model_of("m = Mul(x, k) y = Add(m, b)", {"x": noise(4, 8, dtype=np.float16)}, constants)
    diagnosis = search(model, spoiling(lambda x: x * np.nan, has("mul", "add")))
    assert (blames(diagnosis), diagnosis.whole.status) == ({"m y": "fail"}, "fail")


@pytest.mark.parametrize(("dtype", "hidden"), [(np.float32, -np.inf), (np.float16, -np.inf), (np.float32, -3e38)])
def test_a_fusion_that_loses_a_mask_fails(dtype, hidden):
    constants = {"k": dtype(0.125), "mask": np.triu(np.full((8, 8), hidden, dtype), 1)}
    model = model_of("m = Mul(x, k) y = Add(m, mask)", {"x": noise(8, 8, dtype=dtype)}, constants)
    diagnosis = search(model, spoiling(lambda x: np.where(x < -1000, 0, x), has("mul", "add")))
    assert (blames(diagnosis), diagnosis.whole.status) == ({"m y": "fail"}, "fail")
    largest = search(model, spoiling(lambda x: np.maximum(x, np.finfo(dtype).min), has("mul", "add")))
    assert (blames(largest), largest.whole.status) == ({}, "pass")


@pytest.mark.parametrize("place", range(3))
def test_a_fusion_that_loses_one_float16_infinity_is_blamed(place):
    constants = {"k": np.float16(0.125), "top": np.float16(np.where(np.arange(8) == place, np.inf, 0))}
    model = model_of("m = Mul(x, k) y = Add(m, top)", {"x": noise(8, dtype=np.float16)}, constants)
    assert "m y" in blames(search(model, spoiling(lambda x: np.where(np.isinf(x), 0, x), has("mul", "add"))))


def test_a_mask_hides_no_error_beside_it():
    constants = {"k": np.float32(0.125), "mask": np.triu(np.full((8, 8), -3e38, np.float32), 1)}
    model = model_of("m = Mul(x, k) y = Add(m, mask)", {"x": noise(8, 8)}, constants)
    assert blames(search(model, spoiling(lambda x: x + 0.01, has("mul", "add")))) == {"m y": "fail"}


def deep(start="m0 = Identity(x)", dtype=np.float32):
    """Five products, which are too many for an error bound to mean anything."""
    body = f"{start} " + " ".join(f"m{i + 1} = MatMul(m{i}, w)" for i in range(5))
    constants = {"w": np.asarray(noise(8, 8) / 3, dtype), "big": dtype(60000)}
    return model_of(body, {"x": noise(4, 8, dtype=dtype)}, constants, outputs=["m5"])


def has_five_products(graph):
    return sum(node.name == "matmul" for node in graph.nodes) == 5


def test_an_output_of_nan_fails_where_nothing_overflows():
    diagnosis = search(deep(), spoiling(lambda x: x * np.nan, has_five_products))
    assert (blames(diagnosis), diagnosis.whole.status) == ({"m1 m2 m3 m4 m5": "fail"}, "fail")


def test_an_output_of_nan_only_differs_where_a_layer_overflows():
    model = deep("huge = Mul(x, big) m0 = Tanh(huge)", np.float16)
    diagnosis = search(model, spoiling(lambda x: x * np.nan, lambda x: has("mul")(x) and has_five_products(x)))
    assert diagnosis.failing_statuses(strict=False) == set()
    assert "layer 'huge' may overflow" in describe_whole(diagnosis.whole)


DEGENERATE = {
    "nan": "a = Log(x)",
    "zeros": "s = Abs(x) n = Neg(s) a = Relu(n)",
    "infinities": "z = Sub(x, x) a = Reciprocal(z)",
}


@pytest.mark.parametrize("before", DEGENERATE.values(), ids=DEGENERATE)
@pytest.mark.parametrize("fused", [False, True])
def test_a_product_is_judged_though_its_own_input_shows_nothing(before, fused):
    constants = {"w": noise(16, 8), "b": noise(8)}
    model = model_of(f"{before} m = MatMul(a, w) y = Add(m, b)", {"x": noise(4, 16)}, constants)

    def scales_the_weights(graph):
        if "w" in graph.inputs and (not fused or feeds(graph, "matmul", "add")):
            graph = graph.changed(inputs={**graph.inputs, "w": graph.inputs["w"] * np.float32(1.5)})
        return graph.reference_outputs()

    diagnosis = search(model, scales_the_weights)
    assert blames(diagnosis) == {"m y" if fused else "m": "fail"}
    assert diagnosis.blames[0].outcome.message.startswith("on random inputs")
    assert blames(search(model, reference)) == {}


def test_a_relu_that_sees_only_negative_values_is_judged_on_positive_ones():
    model = model_of("s = Abs(x) n = Neg(s) y = Relu(n)", {"x": noise(4, 16)})
    assert blames(search(model, spoiling(lambda x: 2 * x, has("relu")))) == {"y": "fail"}


def test_a_reference_of_nan_is_not_called_exact():
    diagnosis = search(model_of("s = Abs(x) n = Neg(s) y = Log(n)", {"x": noise(4, 16)}), reference)
    assert describe_whole(diagnosis.whole).startswith("100% of the reference's output is NaN, and was not compared")


def test_a_fault_of_fusion_is_found_in_a_column_that_a_mask_erases():
    constants = {"mask": np.float32([0] * 7 + [-1e9])}
    body = "t = Transpose(k) s = MatMul(q, t) a = Add(s, mask) y = Softmax(a)"
    model = model_of(body, {"q": noise(8, 4), "k": noise(8, 4)}, constants)

    def loses_the_last_key(graph):
        if has("transpose", "matmul")(graph):
            graph = graph.changed(inputs={**graph.inputs, "k": graph.inputs["k"][[*range(7), 6]]})
        return graph.reference_outputs()

    assert blames(search(model, loses_the_last_key)) == {"t s": "fail"}


@pytest.mark.parametrize("index", [0, 277, 999])
@pytest.mark.parametrize(
    ("node", "shape", "absent"),
    [
        ("Softmax(x)", (8, 1000), -np.inf),
        ("LayerNormalization(x, scale)", (8, 1000), 0),
        ("InstanceNormalization(x, pair, pair)", (4, 2, 1000), 0),
    ],
)
def test_a_term_dropped_from_a_long_float16_softmax_or_normalization_fails(node, shape, absent, index):
    constants = {"scale": np.ones(1000, np.float16), "pair": np.ones(2, np.float16)}
    model = model_of(f"y = {node}", {"x": noise(*shape, dtype=np.float16)}, constants)

    def drops(graph):
        right, without = graph.reference_outputs()["y"], graph.inputs["x"].copy()
        without[..., index] = absent
        wrong = graph.with_inputs({"x": without}).reference_outputs()["y"]
        wrong[..., index] = right[..., index]
        return {"y": wrong}

    assert blames(search(model, drops)) == {"y": "fail"}
    if not index:
        (outcome,) = search(model, reference).alone.values()
        assert (outcome.status, outcome.judged > 0.99) == ("pass", True)


class RepeatsItsFirstRun(Backend):
    def build(self, graph):
        outputs = graph.reference_outputs()
        return lambda inputs: outputs


class KeepsOneInput(Backend):
    def build(self, graph):
        kept = {name: array for name, array in graph.inputs.items() if name == "state"}
        return lambda inputs: graph.with_inputs({**inputs, **kept}).reference_outputs()


@pytest.mark.parametrize(
    ("backend", "message"), [(RepeatsItsFirstRun, "y is the first run's output again"), (KeepsOneInput, "built anew")]
)
def test_a_second_run_that_depends_on_the_first_fails(backend, message):
    inputs = {"x": noise(2, 8), "state": np.zeros((2, 8), np.float32)}
    whole = search(model_of("a = Add(x, state) y = Tanh(a)", inputs), backend(), inputs).whole
    assert (whole.status, "on a second run" in whole.message, message in whole.message) == ("fail", True, True)


@pytest.mark.parametrize("output", ["x", "unread", "c"])
def test_an_output_that_is_an_input_or_a_constant_is_compared(output):
    inputs, constants = {"x": noise(4), "unread": noise(5)}, {"c": noise(6)}
    model = model_of("y = Tanh(x)", inputs, constants, outputs=["y", "x", "unread", "c"])

    def zeroes_a_copy(graph):
        wrong = [node.outputs[0] for node in graph.nodes if (node.name, node.primary_input) == ("identity", output)]
        return {name: array * (name not in wrong) for name, array in graph.reference_outputs().items()}

    whole = search(model, zeroes_a_copy).whole
    assert (whole.status, f": {output}[" in whole.message) == ("fail", True)
    assert search(model, reference).whole.status == "pass"
