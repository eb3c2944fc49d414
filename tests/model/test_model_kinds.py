"""A small model of each kind that people ship gets a verdict on ONNX Runtime, with its layers really checked."""

from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("onnxruntime")

import onnx
from model_onnx_backend import InProcessOnnx
from real_models.small import model_of, noise, symbolic

from baseline.backends.onnx_runtime import OnnxRuntime
from baseline.model.search import Search
from baseline.model.store import Store
from baseline.model.tracing import trace_model

pytestmark = pytest.mark.whole_suite
WIDTH = 32


def decoder(new, past):
    """One block as onnxruntime-genai's builder writes it, with a cache of `past` tokens."""
    product = "com.microsoft.MatMulNBits<K = 32, N = {}, bits = 4, block_size = 32>"
    body = f"""sum = ReduceSum(attention_mask, one) last = Sub(sum, one) lengths = Cast<to = 6>(last)
        shape = Shape(attention_mask) size = Gather(shape, index) total = Cast<to = 6>(size)
        e = Gather(table, input_ids) n = SimplifiedLayerNormalization(e, gain) qkv = {product.format(64)}(n, w1, s1)
        a, keys, values = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1, do_rotary = 1>(
            qkv, "", "", past_keys, past_values, lengths, total, cos, sin)
        h = com.microsoft.SkipSimplifiedLayerNormalization(a, e, gain) y = {product.format(16)}(h, w2, s2)"""
    inputs = {"input_ids": np.arange(new)[None], "attention_mask": np.ones((1, new + past), np.int64)}
    inputs |= {"past_keys": noise(1, 1, past, 16), "past_values": -noise(1, 1, past, 16)}
    constants = {"one": [1], "index": 1, "table": noise(9, WIDTH), "gain": noise(WIDTH)}
    constants |= {"cos": np.cos(noise(16, 8)), "sin": np.sin(noise(16, 8))}
    for i, columns in ((1, 64), (2, 16)):
        constants |= {f"w{i}": noise(columns, 1, 16, dtype=np.uint8), f"s{i}": noise(columns) / 32}
    model = model_of(body, inputs, constants, outputs=["y", "keys", "values"])
    cache = "batch", "", "past"
    shapes = {"input_ids": ("batch", "new"), "attention_mask": ("batch", "total")}
    return symbolic(model, past_keys=cache, past_values=cache, **shapes), inputs


def fused_encoder():
    """One block as ONNX Runtime's optimizer leaves it, with a product in bnb4."""
    body = """e, lengths = com.microsoft.EmbedLayerNormalization(ids, kinds, words, places, segments, gain, bias, mask)
        a = com.microsoft.Attention<num_heads = 2>(e, w, b, lengths)
        h = com.microsoft.SkipLayerNormalization(a, e, gain, bias)
        m = com.microsoft.MatMulBnb4<K = 32, N = 32, block_size = 16, quant_type = 1>(h, packed, scales)
        y = com.microsoft.BiasGelu(m, bias)"""
    inputs = {"ids": np.int32([[3, 1, 4, 1, 5, 0]]), "kinds": np.int32([[0, 0, 1, 1, 1, 0]])}
    inputs["mask"] = np.int32([[1, 1, 1, 1, 1, 0]])
    constants = {"words": noise(6, WIDTH), "places": noise(8, WIDTH), "segments": noise(2, WIDTH)}
    constants |= {"gain": noise(WIDTH), "bias": -noise(WIDTH), "w": noise(WIDTH, 96) / 8, "b": noise(96)}
    constants |= {"packed": noise(512, dtype=np.uint8), "scales": np.abs(noise(64))}
    return symbolic(model_of(body, inputs, constants), **dict.fromkeys(inputs, ("batch", "tokens"))), inputs


def quantized_detector():
    """A few of YOLO's layers in QOperator form, from ONNX Runtime's own quantizer."""
    from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

    body = """[a] c = Conv(x, w) [b] s = Sigmoid(c) [c] m = Mul(c, s) [d] r = Add(m, x)
        [e] j = Concat<axis = 1>(r, m) [f] y = Softmax<axis = 1>(j)"""
    inputs = {"x": noise(1, 4, 6, 6)}
    onnx.save(onnx.shape_inference.infer_shapes(model_of(body, inputs, {"w": noise(4, 4, 1, 1)})), "float.onnx")
    batches, types = iter([inputs]), dict.fromkeys(["activation_type", "weight_type"], QuantType.QUInt8)
    reader = SimpleNamespace(get_next=lambda: next(batches, None))
    quantize_static("float.onnx", "quantized.onnx", reader, QuantFormat.QOperator, **types)
    return onnx.load("quantized.onnx"), inputs


def vocoder():
    """Durations that decide a length, and then the phase of a spectrum, as in Kokoro."""
    body = """e = Exp(x) d = Ceil(e) sum = ReduceSum<keepdims = 0>(d) count = Cast<to = 7>(sum)
        steps = Range(zero, count, one) t = Cast<to = 1>(steps) wave = Sin(t) signal = Reshape(wave, shape)
        spectrum = STFT(signal, hop, window) re, im = Split<axis = 3, num_outputs = 2>(spectrum)
        ratio = Div(im, re) phase = Atan(ratio) positive = Greater(re, half) at = NonZero(positive)
        places = Transpose(at) y = GatherND(phase, places)"""
    constants = {"zero": 0, "one": 1, "shape": [1, -1, 1], "hop": 4, "window": noise(8), "half": np.float32(0.5)}
    inputs = {"x": noise(1, 24)}
    return symbolic(model_of(body, inputs, constants), x=("", "tokens")), inputs


KINDS = {
    "a decoder's prompt": (lambda: decoder(6, 0), "GroupQueryAttention"),
    "a decoder's next token": (lambda: decoder(1, 6), "GroupQueryAttention"),
    "a fused encoder": (fused_encoder, "MatMulBnb4"),
    "a quantized detector": (quantized_detector, "QLinearSoftmax"),
    "a vocoder": (vocoder, "STFT"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_layer_passes(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build, operator = KINDS[kind]
    model, inputs = build()
    with Store() as store:
        diagnosis = Search(*trace_model(model, arrays=inputs), InProcessOnnx(OnnxRuntime()), store).run()
    assert operator in [layer.op_type for layer in diagnosis.layers]
    assert {
        x.name: diagnosis.outcome(x).message for x in diagnosis.layers if diagnosis.outcome(x).status != "pass"
    } == {}
    assert all(outcome.second_opinion or outcome.judged > 0.5 for outcome in diagnosis.alone.values())
    assert diagnosis.whole.status == "pass"
