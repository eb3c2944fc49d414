"""`baseline model` on attention layers of real sizes: wrong masks, heads and positions fail, and nothing else."""

from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("onnxruntime")

from onnx import helper, numpy_helper
from onnx_search import outcome_of
from real_models.small import model_of, noise

HEADS, KEY_HEADS, SIZE = 9, 3, 64  # as in SmolLM2-135M
ANGLES = np.arange(2100)[:, None] * 100_000.0 ** (-np.arange(SIZE // 2) / (SIZE // 2))
f16, f32 = np.float16, np.float32


def grouped_attention(dtype, cached, tokens, window=-1, spare=0):
    """Return a model of one GroupQueryAttention and its inputs. Scores reach about 20, as a real model's do."""
    past = 2 * noise(2, 1, KEY_HEADS, cached + spare, SIZE, dtype=dtype)
    inputs = {"x": 2 * noise(1, tokens, (HEADS + 2 * KEY_HEADS) * SIZE, dtype=dtype), "k": past[0], "v": past[1]}
    inputs["last"] = np.int32([cached + tokens - 1])
    constants = {"total": np.int32(cached + tokens), "cos": dtype(np.cos(ANGLES)), "sin": dtype(np.sin(ANGLES))}
    attributes = f"num_heads={HEADS}, kv_num_heads={KEY_HEADS}, do_rotary=1, local_window_size={window}"
    body = f'y, keys, values = com.microsoft.GroupQueryAttention<{attributes}>(x, "", "", k, v, last, total, cos, sin)'
    return model_of(body, inputs, constants, outputs=("y", "keys", "values")), inputs


def rotated(x, positions, dtype):
    cos, sin = (dtype(function(ANGLES[positions])).astype(x.dtype) for function in (np.cos, np.sin))
    first, second = np.split(x, 2, -1)
    return np.concatenate([first * cos - second * sin, second * cos + first * sin], -1)


def plain_softmax(query, key, value, visible):
    scores = np.where(visible, query @ key.mT / 8, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True) @ value


def online_softmax(query, key, value, visible):
    """Attend to one key at a time, as FlashAttention does to blocks. Every step has the type of the inputs."""
    scores = sum((query[..., i, None] / 8) * key[:, None, :, i] for i in range(SIZE))
    peak, total, result = np.full_like(query[..., :1], -60_000), np.zeros_like(query[..., :1]), np.zeros_like(query)
    for j in range(key.shape[1]):
        score = np.where(visible[:, j, None], scores[..., j, None], -np.inf)
        higher = np.maximum(peak, score)
        kept, weight = np.exp(peak - higher), np.exp(score - higher)
        peak, total, result = higher, total * kept + weight, result * kept + weight * value[:, None, j]
    return result / total


def numpy_engine(fault=None, window=-1, attend=plain_softmax, computes_in=f32):
    """Return a backend that runs `grouped_attention` in NumPy, and leaves NaN in the unused rows of its caches."""

    def run(feeds):
        dtype, tokens, total = feeds["x"].dtype.type, feeds["x"].shape[1], int(feeds["last"][0]) + 1
        heads = feeds["x"][0].reshape(tokens, -1, SIZE).transpose(1, 0, 2).astype(computes_in)
        query, key, value = np.split(heads, [HEADS, HEADS + KEY_HEADS])
        positions = np.arange(total - tokens, total)
        query = rotated(query, positions + (fault in ("query position", "both positions")), dtype)
        key = rotated(key, positions + (fault == "both positions"), dtype)
        caches = []
        for name, new in (("k", key), ("v", value)):
            past = feeds.get(name, np.empty((1, KEY_HEADS, 0, SIZE)))[0]
            cache = np.full((KEY_HEADS, max(total, past.shape[1]), SIZE), np.nan, dtype)
            cache[:, :total] = np.concatenate([past[:, : total - tokens], new], 1)
            caches.append(cache)
        age = positions[:, None] - np.arange(total)
        visible = (age >= -(fault == "sees next key")) & ((window < 0) | (age < window + (fault == "wide window")))
        if fault in ("own key hidden", "first key hidden"):
            visible &= (age != (0 if fault == "own key hidden" else positions[:, None])) | (positions[:, None] == 0)
        shared = np.arange(HEADS) % KEY_HEADS if fault == "head grouping" else np.arange(HEADS) // (HEADS // KEY_HEADS)
        with np.errstate(over="ignore"):
            result = attend(query, *(cache[shared, :total].astype(computes_in) for cache in caches), visible)
        y = result.transpose(1, 0, 2).reshape(1, tokens, -1).astype(dtype)
        return {"y": y, "keys": caches[0][None], "values": caches[1][None]}

    return SimpleNamespace(build_onnx=lambda model: run)


def has_wrong_values(outcome):
    return outcome.status == "fail" and "elements wrong" in outcome.message


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.whole_suite)


FAULTS = ["own key hidden", "first key hidden", "wide window", "head grouping", "query position", "both positions"]


@pytest.mark.parametrize(
    ("dtype", "lengths"), [(f16, (300, 1)), slow(f16, (0, 40)), slow(f16, (2047, 1)), slow(f32, (2047, 1))]
)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_mask_head_or_position_fails(dtype, fault, lengths):
    window = sum(lengths) * 3 // 4 if fault == "wide window" else -1
    outcome = outcome_of(*grouped_attention(dtype, *lengths, window), backend=numpy_engine(fault, window))
    assert has_wrong_values(outcome)


def test_a_query_that_sees_the_next_key_fails_after_a_long_cache():
    assert has_wrong_values(outcome_of(*grouped_attention(f16, 300, 2), backend=numpy_engine("sees next key")))


@pytest.mark.parametrize("lengths", [(0, 16), slow((150, 1))], ids=str)
@pytest.mark.parametrize(("dtype", "computes_in"), [(f32, f32), (f16, f32), (f16, f16)])
def test_an_online_softmax_passes_in_any_permitted_precision(dtype, computes_in, lengths):
    engine = numpy_engine(attend=online_softmax, computes_in=computes_in)
    assert outcome_of(*grouped_attention(dtype, *lengths), backend=engine).status == "pass"


@pytest.mark.parametrize(("fault", "status"), [(None, "pass"), ("own key hidden", "fail")])
def test_only_the_unused_rows_of_a_cache_may_hold_anything(fault, status):
    assert outcome_of(*grouped_attention(f32, 20, 1, spare=8), backend=numpy_engine(fault)).status == status


def padded_attention(operator, tokens=64):
    """Return a float16 model of one attention layer of MiniLM's size whose last 30 keys are padding, and its inputs."""
    q, k, v = noise(3, 1, tokens, 384, dtype=f16)
    inputs, constants = {"q": q, "k": k, "v": v}, {"mask": np.int32([np.arange(tokens) < tokens - 30])}
    if operator == "standard":
        body = "y = Attention<q_num_heads=12, kv_num_heads=12>(q, k, v, mask)"
        constants["mask"] = np.tile(constants["mask"] > 0, (tokens, 1))
    elif operator == "MultiHeadAttention":
        body = "y = com.microsoft.MultiHeadAttention<num_heads=12>(q, k, v, bias, mask)"
    else:
        body, inputs = "y = com.microsoft.Attention<num_heads=12>(q, weights, bias, mask)", {"q": q}
    constants |= {"weights": noise(384, 3 * 384, dtype=f16) / 16, "bias": noise(3 * 384, dtype=f16)}
    return model_of(body, inputs, constants, opset=23), inputs


@pytest.mark.whole_suite
@pytest.mark.parametrize("operator", ["Attention", "MultiHeadAttention", "standard"])
@pytest.mark.parametrize("flipped", [None, -31, -30])
def test_a_padding_mask_that_is_off_by_one_key_fails_in_float16(operator, flipped):
    def edit(model):
        (tensor,) = [tensor for tensor in model.graph.initializer if tensor.name == "mask"]
        mask = numpy_helper.to_array(tensor).copy()
        mask[:, flipped] = mask[:, flipped] == 0
        tensor.CopyFrom(numpy_helper.from_array(mask, "mask"))

    outcome = outcome_of(*padded_attention(operator), edit if flipped else None)
    assert has_wrong_values(outcome) if flipped else outcome.status == "pass"


@pytest.mark.parametrize("dtype", [f32, f16])
def test_a_rotary_embedding_at_the_next_position_fails(dtype):
    def edit(model):
        model.graph.node.insert(0, helper.make_node("Add", ["first", "one"], ["shifted"]))
        model.graph.node[1].input[1] = "shifted"
        model.graph.initializer.append(numpy_helper.from_array(np.int64(1), "one"))

    inputs = {"x": noise(1, 2, HEADS * SIZE, dtype=dtype), "first": np.int64([2000])}
    tables = {"cos": dtype(np.cos(ANGLES)), "sin": dtype(np.sin(ANGLES))}
    model = model_of("y = com.microsoft.RotaryEmbedding(x, first, cos, sin)", inputs, tables)
    assert outcome_of(model, inputs).status == "pass"
    assert has_wrong_values(outcome_of(model, inputs, edit))


@pytest.mark.parametrize(("summed", "status"), [(576, "pass"), (575, "fail")])
def test_a_float16_normalization_that_loses_a_term_after_its_skip_connection_fails(summed, status):
    def run(feeds):
        total = feeds["x"].astype(f32) + feeds["skip"]
        return {"y": f16(total / np.sqrt(np.square(total[..., :summed]).sum(-1, keepdims=True) / 576 + 1e-5))}

    inputs = dict(zip(("x", "skip"), noise(2, 1, 16, 576, dtype=f16)))
    body = "y = com.microsoft.SkipSimplifiedLayerNormalization<epsilon=1e-5>(x, skip, scale)"
    model = model_of(body, inputs, {"scale": np.ones(576, f16)})
    assert outcome_of(model, inputs, backend=SimpleNamespace(build_onnx=lambda model: run)).status == status
