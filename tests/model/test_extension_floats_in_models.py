"""Models in bfloat16, and with float8 weights, are imported and their wrong layers are found."""

import numpy as np
import pytest

pytest.importorskip("onnx")

from real_models.small import model_of, noise

import baseline
from baseline.support.errors import InputError

BLOCK = """h = MatMul(x, w) b = Add(h, bias) t = Tanh(b) n = LayerNormalization(t, scale) c = Clip(n)
    s = Softmax(c) y = Mul(s, b)"""
QUANTIZED = """q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z) v = DequantizeLinear(w, s) h = MatMul(d, v)
    y = Tanh(h)"""


def bfloat16(*shape, scale=1):
    return (noise(*shape) * scale).astype("bfloat16")


def block():
    constants = {"w": bfloat16(512, 48, scale=0.04), "bias": bfloat16(48), "scale": bfloat16(1, 48)[0]}
    return model_of(BLOCK, {"x": bfloat16(64, 512)}, constants, opset=22)


def quantized():
    constants = {"s": np.float32(0.1), "z": np.zeros((), "float8e4m3"), "w": noise(24, 8).astype("float8e4m3")}
    return model_of(QUANTIZED, {"x": noise(16, 24)}, constants)


@pytest.mark.parametrize("model", [block, quantized])
def test_a_correct_engine_passes(command, model):
    done = command(model(), "--strict", backend="extension_backends:Correct")
    assert (done.returncode, done.blamed) == (0, {})
    assert len(done.report["layers"]) >= 4


@pytest.mark.parametrize(
    ("model", "backend", "layer"),
    [(block, "LosesATerm", "h"), (block, "ShortSoftmax", "s"), (quantized, "TruncatesWhenQuantizing", "q")],
)
def test_the_wrong_layer_is_named(command, model, backend, layer):
    assert command(model(), backend=f"extension_backends:{backend}").blamed == {layer: "fail"}


@pytest.mark.parametrize("model", [block, quantized])
def test_a_model_survives_import_and_export(model):
    graph = baseline.load_onnx(model())
    x = noise(*graph.sources["x"].shape).astype(graph.sources["x"].data_type)
    again = baseline.load_onnx(baseline.to_onnx(graph))
    assert again.compute({"x": x})["y"].tobytes() == graph.compute({"x": x})["y"].tobytes()


def test_a_cast_that_does_not_saturate_is_refused():
    with pytest.raises(InputError, match="saturates"):
        baseline.load_onnx(model_of("y = Cast <to = 17, saturate = 0> (x)", {"x": noise(3)}))
