"""`--against` ranks a conversion's layers by the output error that they cause, as `model` does an engine's faults."""

import math

import numpy as np
import pytest

pytest.importorskip("onnxruntime")

import onnx
from conversions.breaking import BREAKAGES
from conversions.converting import KINDS, convert
from ml_dtypes import bfloat16
from model_search import search, spoiling
from real_models.agreement import runtime_outputs
from real_models.small import model_of, noise

from baseline.graph.program import run
from baseline.model.precision.effects import largest_effects
from baseline.model.precision.losses import compare_conversion
from baseline.model.precision.output_error import ErrorMeasure, OutputError
from baseline.model.terminal import describe_whole
from baseline.model.tracing import trace_model

X = {"x": noise(16, 32)}
WEIGHTS = {f"w{i}": np.random.default_rng(i).standard_normal((32, 32), np.float32) / 5 for i in range(3)}


def network():
    body = """
        [first] a = MatMul(x, w0) [relu] b = Relu(a) [second] c = MatMul(b, w1) [sigmoid] d = Sigmoid(c)
        [residual] e = Add(d, b) [third] y = MatMul(e, w2)
    """
    return onnx.shape_inference.infer_shapes(model_of(body, X, WEIGHTS))


def compare(converted, original, inputs=X):
    return compare_conversion(trace_model(converted, arrays=inputs), trace_model(original, arrays=inputs))


def broken(kind, breakage="weights in the wrong layout"):
    model = convert(network(), kind, X)
    node = next(x for x in model.graph.node if x.name.startswith("second") and x.op_type not in ("Cast", "Mul"))
    assert BREAKAGES[breakage](model, node)
    return model, node


@pytest.mark.parametrize(
    ("kind", "breakage"),
    [
        *((kind, "weights in the wrong layout") for kind in KINDS),
        *((kind, "output scale 6 times too small") for kind in ("qdq", "qoperator")),
        ("float16", "float16 overflows"),
    ],
)
def test_the_broken_layer_is_ranked_first(kind, breakage):
    model, node = broken(kind, breakage)
    comparison = compare(model, network())
    first = comparison.losses[0]
    assert (first.layer.name, [layer.name for layer in first.original]) == (node.name, ["second"])
    assert first.share > 0.5
    assert "second" in [layer.name for layer in comparison.keep]
    assert comparison.error_if_kept.size < comparison.error.size / 2
    if kind != "float16":  # ONNX Runtime would keep float32
        right, got = (runtime_outputs(x, X)["y"] for x in (network(), model))
        assert comparison.error.size == pytest.approx(np.linalg.norm(got - right) / np.linalg.norm(right), rel=0.02)


@pytest.mark.parametrize("renaming", ["unrelated", "shifted"])
@pytest.mark.parametrize("kind", ["float16", "qdq"])
def test_tensors_are_matched_without_their_names(kind, renaming):
    model, node = broken(kind)
    original = network()
    names = dict(zip("abcde", "bcdea" if renaming == "shifted" else "ABCDE"))
    for each in original.graph.node:
        each.name = each.name.upper()
        each.input[:], each.output[:] = ([names.get(x, x) for x in side] for side in (each.input, each.output))
    first = compare(model, original).losses[0]
    assert (first.layer.name, [layer.name for layer in first.original]) == (node.name, ["SECOND"])


def test_layers_are_ranked_by_their_effect_and_not_by_their_own_error():
    body = "[loud] a = Mul(x, p) [quiet] b = Mul(x, q) damped = Mul(a, tenth) y = Add(damped, b)"
    constants = {"p": np.float32(1), "q": np.float32(1), "tenth": np.float32(0.1)}
    converted = model_of(body, X, constants | {"p": np.float32(1.1), "q": np.float32(1.03)})
    losses = compare(converted, model_of(body, X, constants)).losses
    assert [loss.layer.name for loss in losses] == ["quiet", "loud"]
    assert [loss.local_error for loss in losses] == pytest.approx([0.03, 0.1], rel=1e-3)
    assert [loss.effect.size for loss in losses] == pytest.approx([0.03 / 1.1, 0.01 / 1.1], rel=1e-3)
    assert [loss.share for loss in losses] == pytest.approx([0.9, 0.1], rel=1e-3)


def test_following_the_advice_restores_a_detectors_scores():
    body = """
        [boxes] b = MatMul(x, large) [logits] l = MatMul(x, w) [scores] s = Sigmoid(l)
        [join] y = Concat<axis = 1>(b, s)
    """
    weights = {"large": WEIGHTS["w0"][:, :4] * 300, "w": WEIGHTS["w1"][:, :8]}
    original = onnx.shape_inference.infer_shapes(model_of(body, X, weights))
    comparison = compare(convert(original, "qdq", X), original)
    assert comparison.error == OutputError(1, "y", "indices 4 to 11 of axis 1", zeroed=1)
    assert (comparison.losses[0].layer.name, comparison.losses[0].local_error < 0.01) == ("join", True)
    mended = convert(original, "qdq", X, [layer.name for layer in comparison.keep])
    right, got = (runtime_outputs(model, X)["y"][:, 4:] for model in (original, mended))
    assert np.linalg.norm(got - right) / np.linalg.norm(right) < 0.02
    assert comparison.error_if_kept.size < 0.02


def test_the_readers_of_an_overflowing_tensor_are_kept_too():
    body = "[square] s = Mul(x, x) [sum] m = ReduceSum(s, axes) [root] r = Sqrt(m) [divide] y = Div(x, r)"
    inputs = {"x": X["x"] * 200}
    original = onnx.shape_inference.infer_shapes(model_of(body, inputs, {"axes": [-1]}))
    comparison = compare(convert(original, "float16", inputs), original, inputs)
    assert (comparison.losses[0].layer.name, comparison.error.zeroed) == ("square", 1)
    assert [layer.name for layer in comparison.keep] == ["square", "sum", "root"]
    assert comparison.error_if_kept.size < 1e-3


@pytest.mark.parametrize("last", ["y = ArgMax<axis = 1>(c)", "y, i = TopK(c, k)", "t = Atan(c) y = Neg(t)"])
def test_the_error_is_measured_before_a_layer_that_only_selects_or_is_not_translated(last):
    def model(factor):
        constants = {"w": WEIGHTS["w0"], "v": WEIGHTS["w1"] * np.float32(factor), "k": [2]}
        return model_of(f"a = MatMul(x, w) [second] c = MatMul(a, v) {last}", X, constants)

    comparison = compare(model(1.5), model(1))
    assert [(loss.layer.name, loss.effect.size) for loss in comparison.losses] == [("second", pytest.approx(0.5))]


def test_a_mask_that_the_conversion_made_smaller_is_no_loss():
    def model(lowest):
        inputs = X | {"m": np.tri(16, 32, dtype=np.float32)}
        return model_of("p = Mul(m, low) a = Add(x, p) y = Softmax(a)", inputs, {"low": np.float32(lowest)}), inputs

    comparison = compare(model(-1e4)[0], *model(-3e38))
    assert (comparison.error.size, comparison.losses, comparison.keep) == (0, [], [])


def test_a_conversion_to_bfloat16_is_compared_too():
    body = "h = Cast<to = 16>(x) [first] a = MatMul(h, w0) [second] c = MatMul(a, w1) y = Cast<to = 1>(c)"
    weights = {"w0": WEIGHTS["w0"].astype(bfloat16), "w1": (WEIGHTS["w1"] * 1.5).astype(bfloat16)}
    original = model_of("[first] a = MatMul(x, w0) [second] y = MatMul(a, w1)", X, WEIGHTS)
    first = compare(model_of(body, X, weights), original).losses[0]
    assert (first.layer.name, first.effect.size) == ("second", pytest.approx(0.5, rel=0.01))


def test_an_original_whose_input_is_float16_is_compared():
    half = {"x": X["x"].astype(np.float16)}
    original = model_of("h = Cast<to = 1>(x) [first] y = MatMul(h, w0)", half, WEIGHTS)
    comparison = compare(model_of("[first] y = MatMul(x, w0)", X, WEIGHTS), original)
    assert 0 < comparison.error.size < 1e-3


def test_a_few_dead_channels_are_not_measured_apart():
    want = noise(8, 100) * np.float32([1e-5] * 3 + [1] * 97)
    assert ErrorMeasure({"y": want})({"y": want * (np.arange(100) >= 3)}).size < 1e-4


def test_small_probabilities_are_not_measured_apart():
    want = np.float32([[0.99, *[1e-3] * 10]])
    assert ErrorMeasure({"y": want})({"y": np.where(want > 0.5, want, 0)}).size < 0.01
    assert ErrorMeasure({"y": want})({"y": want * np.float32("nan")}).size == math.inf


@pytest.mark.parametrize("count", [100, 10_000])
def test_the_number_of_runs_does_not_grow_with_the_layers(count):
    effects, runs = np.full(count, 0.01 / math.sqrt(count)), []
    effects[[count // 3, count - 1]] = 0.2, 0.5

    def effect_of(group):
        runs.append(group)
        return OutputError(float(np.linalg.norm(effects[list(group)])))

    found = largest_effects(dict.fromkeys(range(count), 0.01), effect_of, 64)
    assert found.leading()[:2] == [count - 1, count // 3]
    assert found.share(count - 1) == pytest.approx(0.25 / 0.2901, rel=1e-3)
    assert len(runs) <= 64


def test_an_engines_wrong_layers_are_ordered_by_their_effect():
    def doubles_tanh(graph):
        values = dict(graph.inputs)
        for node in graph.nodes:
            values |= {k: x * (2 if node.name == "tanh" else 1) for k, x in run([node], values, node.outputs).items()}
        return {name: values[name] for name in graph.outputs}

    body = "[damped] a = Tanh(x) small = Mul(a, tenth) [direct] b = Tanh(x) y = Add(small, b)"
    diagnosis = search(model_of(body, X, {"tenth": np.float32(0.1)}), doubles_tanh)
    assert [blame.layers[0].name for blame in diagnosis.ranked()] == ["direct", "damped"]
    effects = {x["name"]: x["effect"] for x in diagnosis.report({})["layers"] if "effect" in x}
    assert effects == pytest.approx({"damped": 0.1 / 1.1, "direct": 1 / 1.1}, rel=1e-3)


def test_an_engine_that_loses_the_scores_is_not_called_slightly_off():
    x = {"x": np.abs(noise(1, 6, 20)) * np.float32([100] * 4 + [0.5] * 2)[:, None]}
    loses_scores = spoiling(lambda y: y * (np.arange(6) < 4)[:, None])
    diagnosis = search(model_of("y = Neg(x)", x), loses_scores, x)
    assert diagnosis.whole.error < 0.01
    assert describe_whole(diagnosis.whole).startswith("y is 100% off at indices 4 to 5 of axis 1 (all zero); overall")


def test_against_on_the_command_line(command):
    onnx.save(network(), "original.onnx")
    done = command(broken("qdq")[0], "--against", "original.onnx")
    assert (done.returncode, done.report["against"], done.report["losses"][0]["name"]) == (0, "original.onnx", "second")
    shares = [loss["share"] for loss in done.report["losses"]]
    assert shares == sorted(shares, reverse=True)
    assert "Keep these layers of the original unconverted: second" in done.stdout


def test_a_bad_original_is_refused(command):
    other_input = model_of("y = Relu(z)", {"z": X["x"]})
    other_output = model_of("z = Transpose(x)", X, outputs="z")
    for original, message in [(other_input, "there is no input 'x'"), (other_output, "has a counterpart")]:
        onnx.save(original, "original.onnx")
        done = command(network(), "--against", "original.onnx")
        assert (done.returncode, "original.onnx" in done.stderr, message in done.stderr) == (2, True, True), done.text
    assert "already an input" in command(network(), "--against", "original.onnx", "--html", "original.onnx").stderr
