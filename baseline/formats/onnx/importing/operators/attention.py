"""Converters for ONNX Runtime's attention operators. They differ in layouts, caches and masks, and share `attend`."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from ..converters import MICROSOFT, converts
from ..emitter import Emitter
from ..values import Refusal, Value, number, refuse_unless
from .matrix import matmul
from .quantized_products import scaled_integer_product
from .rotary import consecutive_positions, merge_heads, rotate, split_heads

_MASK_FILTER_VALUE = -10_000.0


def attend(
    emit: Emitter,
    query: Value,
    key: Value,
    value: Value,
    *,
    scale: float,
    softcap: float = 0.0,
    biases: Sequence[Value | None] = (),
    visible: Value | None = None,
    sink: Value | None = None,
) -> Value:
    """Return softmax(scale * query @ key.T + biases) @ value as [batch, queries, heads * size], computed in float32.

    The three tensors are [batch, heads, tokens, size]. With fewer key heads, consecutive query heads share one. A
    `scale` of 0 means 1 / sqrt(size). `biases` and the mask `visible` broadcast to [batch, heads, queries, keys].
    `sink` holds one more score for each head, which takes its share of the weight and adds nothing to the output.
    """
    (batch, heads, queries, size), (_, key_heads, keys, _) = query.shape, key.shape
    refuse_unless(heads % key_heads == 0, f"{heads} query heads cannot share {key_heads} key heads")
    grouped = [batch, key_heads, heads // key_heads * queries]
    scaled = emit.reshape(emit("mul", emit.widened(query), scale or 1 / math.sqrt(size)), [*grouped, size])
    scores = emit("matmul", scaled, emit.transpose(emit.widened(key), [0, 1, 3, 2]))
    scores = emit.reshape(scores, [batch, heads, queries, keys])
    if softcap:
        scores = emit("mul", emit("tanh", emit("div", scores, softcap)), softcap)
    for bias in filter(None, biases):
        scores = emit("add", scores, emit.widened(bias))
    if visible:
        scores = emit("where", visible, scores, -math.inf)
    if sink:
        column = emit.expand(emit.reshape(emit.widened(sink), [1, sink.size, 1, 1]), [batch, heads, queries, 1])
        scores = emit("concat", [scores, column], 3)
    weights = emit.reshape(emit.slice(emit("softmax", scores, 3), 3, 0, keys), [*grouped, keys])
    result = emit.reshape(emit("matmul", weights, emit.widened(value)), [batch, heads, queries, value.shape[3]])
    return merge_heads(emit, emit.cast(result, query.dtype))


def _indices(count: int) -> np.ndarray[tuple[int], np.dtype[np.int32]]:
    return np.arange(count, dtype=np.int32)


def _split(emit: Emitter, packed: Value, sizes: Sequence[int]) -> list[Value]:
    """Return the query, key and value that lie side by side on the last axis."""
    refuse_unless(sum(sizes) == packed.shape[-1], f"{packed.shape[-1]} features cannot be split into {list(sizes)}")
    return [emit.slice(packed, packed.rank - 1, end - size, size) for size, end in zip(sizes, accumulate(sizes))]


def _appended(emit: Emitter, past: Value | None, new: Value) -> Value:
    """Return a cache [batch, heads, tokens, size] with new tokens at its end."""
    return emit("concat", [past, new], 2) if past and past.size else new


@converts("GroupQueryAttention", domain=MICROSOFT)
def group_query_attention(
    emit: Emitter,
    query: Value,
    key: Value | None,
    value: Value | None,
    past_key: Value | None,
    past_value: Value | None,
    last_positions: Value,
    total_length: Value,
    cos: Value | None = None,
    sin: Value | None = None,
    position_ids: Value | None = None,
    bias: Value | None = None,
    head_sink: Value | None = None,
    *others: Value | None,
    num_heads: int,
    kv_num_heads: int,
    scale: float = 0.0,
    softcap: float = 0.0,
    causal: int = 1,
    local_window_size: int = -1,
    do_rotary: int = 0,
    rotary_interleaved: int = 0,
    smooth_softmax: int = 0,
    qk_output: int = 0,  # the output that it selects is refused if it is read
    qk_norm_epsilon: float = 0.0,  # applies only with inputs that are refused
    sliding_window_cache: int = 0,
    k_quant_type: str = "NONE",
    v_quant_type: str = "NONE",
) -> list[Value]:
    """Convert GroupQueryAttention. `last_positions`, its seqlens_k, is each sequence's length less 1.

    If the new tokens make up `total_length`, they are a prompt, which may be padded on the right. Otherwise they are
    the last of each sequence, and the cache may have unused rows after its earlier tokens.
    """
    refuse_unless(k_quant_type == v_quant_type == "NONE", "a quantized cache is not translated")
    refuse_unless(not sliding_window_cache, "sliding_window_cache is not translated")
    refuse_unless(not any(others), "its inputs after head_sink are not translated")
    refuse_unless(local_window_size == -1 or (causal and local_window_size > 0), "local_window_size is invalid")
    if key is None or value is None:
        size = query.shape[-1] // (num_heads + 2 * kv_num_heads)
        query, key, value = _split(emit, query, [num_heads * size, kv_num_heads * size, kv_num_heads * size])
    query = split_heads(emit, query, num_heads)
    key, value = split_heads(emit, key, kv_num_heads), split_heads(emit, value, kv_num_heads)
    (batch, _, tokens, _), total, cached = query.shape, number(total_length), past_key.shape[2] if past_key else 0
    refuse_unless(key.shape[2] == tokens, "keys of another length than the queries are not translated")
    refuse_unless(tokens <= total <= cached + tokens, f"{cached} cached and {tokens} new tokens cannot make {total}")
    last, is_prompt, capacity = emit.reshape(last_positions, [batch, 1, 1, 1]), tokens == total, max(cached, total)
    first = emit.constant(0, np.int32) if is_prompt else emit("sub", last, tokens - 1)
    positions = consecutive_positions(emit, first, tokens)
    if do_rotary:
        if cos is None or sin is None:
            raise Refusal("do_rotary needs cos_cache and sin_cache")
        angles = position_ids or positions
        if position_ids and is_prompt:  # only the first token's position counts
            start = emit.take(emit.reshape(position_ids, [position_ids.size]), 0, 0)
            angles = consecutive_positions(emit, start, tokens)
        query, key = (rotate(emit, x, angles, cos, sin, rotary_interleaved) for x in (query, key))
    key, value = (_written(emit, *pair, first, capacity) for pair in ((past_key, key), (past_value, value)))

    if not causal:
        visible = emit("lesserOrEqual", _indices(total), last)
    else:
        # A padding token sees what the last real one does, so that its softmax is never empty.
        own = emit("min", emit.reshape(positions, [positions.shape[0], 1, tokens, 1]), last)
        age = emit("sub", own, _indices(total))
        visible = emit("greaterOrEqual", age, 0)
        if local_window_size > 0:
            visible = emit("logicalAnd", visible, emit("lesser", age, min(local_window_size, total)))
    sink = head_sink or (emit.constant(0, np.float32) if smooth_softmax == 1 else None)
    used = (emit.slice(cache, 2, 0, total) for cache in (key, value))
    biases = [bias and emit.slice(bias, 3, 0, total)]
    output = attend(emit, query, *used, scale=scale, softcap=softcap, biases=biases, visible=visible, sink=sink)
    return [output, emit("identity", key), emit("identity", value)]  # only the copies' unused rows are unspecified


def _written(emit: Emitter, past: Value | None, new: Value, first: Value, capacity: int) -> Value:
    """Return a cache of `capacity` rows: those of `past` before each sequence's row `first`, then `new`, then zeros."""
    batch, heads, tokens, size = new.shape
    if tokens == capacity:
        return new
    rows = _appended(emit, past, new)
    length = rows.shape[2]
    offset = emit("sub", _indices(capacity), emit.reshape(first, [first.size, 1, 1]))
    of_new = emit("min", emit("add", offset, length - tokens), length)  # row `length` will hold zeros
    source = emit("where", emit("lesser", offset, 0), _indices(capacity), of_new)
    starts = (_indices(batch * heads) * (length + 1)).reshape(batch, heads, 1)
    table = emit.reshape(emit("pad", rows, [0, 0, 0, 0], [0, 0, 1, 0]), [batch * heads * (length + 1), size])
    return emit("gather", table, emit("add", source, starts))


def _padding_bias(emit: Emitter, mask: Value, batch: int, queries: int, keys: int, filter_value: float) -> Value:
    """Return what a padding mask adds to the scores. It holds flags, or lengths, or ends and then starts."""
    if mask.shape in ((batch, keys), (batch, queries, keys)):
        is_kept = emit("greater", emit.reshape(mask, [batch, 1, mask.size // (batch * keys), keys]), 0)
    else:
        refuse_unless(mask.shape in ((batch,), (2 * batch,)), f"a mask of shape {list(mask.shape)} is not translated")
        limits = emit.reshape(mask, [mask.size, 1, 1, 1])
        is_kept = emit("lesser", _indices(keys), emit.slice(limits, 0, 0, batch))
        if mask.size > batch:
            starts = emit.slice(limits, 0, batch, batch)
            is_kept = emit("logicalAnd", is_kept, emit("greaterOrEqual", _indices(keys), starts))
    return emit("where", is_kept, emit.constant(0, np.float32), filter_value)


def _attend_with_padding(
    emit: Emitter,
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None,
    bias: Value | None,
    *,
    scale: float = 0.0,
    mask_filter_value: float = _MASK_FILTER_VALUE,
    unidirectional: int = 0,
) -> Value:
    """Return `attend` under the masks that Attention and MultiHeadAttention have. The keys include the cached ones."""
    (batch, _, queries, _), keys = query.shape, key.shape[2]
    padding = mask and _padding_bias(emit, mask, batch, queries, keys, mask_filter_value)
    visible = None
    if unidirectional and queries > 1:
        visible = emit("lesserOrEqual", emit.constant(_indices(keys)), _indices(queries)[:, None] + (keys - queries))
    return attend(emit, query, key, value, scale=scale, biases=[bias, padding], visible=visible)


@converts("MultiHeadAttention", domain=MICROSOFT, passes_to=_attend_with_padding)
def multi_head_attention(
    emit: Emitter,
    query: Value,
    key: Value | None = None,
    value: Value | None = None,
    projection_bias: Value | None = None,
    mask: Value | None = None,
    bias: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    *others: Value | None,
    num_heads: int,
    **options: Any,
) -> list[Value]:
    """Convert MultiHeadAttention. A key and a value of rank 4 are already split into heads, and have their bias."""
    refuse_unless(not any(others), "a cache that shares its buffer with the output is not translated")
    if key is None or value is None:
        raise Refusal("packed keys and values are not translated")
    inputs = [query, key, value]
    if projection_bias:
        value_size = projection_bias.size - 2 * query.shape[2]
        addends = _split(emit, projection_bias, [query.shape[2], query.shape[2], value_size])
        inputs = [x if x.rank == 4 else emit("add", x, addend) for x, addend in zip(inputs, addends)]
    query, key, value = (x if x.rank == 4 else split_heads(emit, x, num_heads) for x in inputs)
    is_aligned = query.shape[2] == key.shape[2] or not options.get("unidirectional")
    refuse_unless(is_aligned, "its schema does not say which keys precede a query if their numbers differ")
    key, value = _appended(emit, past_key, key), _appended(emit, past_value, value)
    return [_attend_with_padding(emit, query, key, value, mask, bias, **options), key, value]


def _self_attention(
    emit: Emitter,
    projected: Value,
    mask: Value | None,
    past: Value | None,
    bias: Value | None,
    wanted: list[bool],
    *,
    num_heads: int,
    qkv_hidden_sizes: Sequence[int] = (),
    scale: float = 0.0,
    mask_filter_value: float = _MASK_FILTER_VALUE,
    unidirectional: int = 0,
    do_rotary: int = 0,
    past_present_share_buffer: int = 0,
) -> list[Value]:
    """Return the outputs of Attention from its projected input. Its cache is the keys and the values, stacked."""
    refuse_unless(not do_rotary, "its schema does not give the angles of do_rotary")
    refuse_unless(not past_present_share_buffer, "a cache that shares its buffer with the output is not translated")
    parts = _split(emit, projected, qkv_hidden_sizes or [projected.shape[-1] // 3] * 3)
    query, *caches = (split_heads(emit, part, num_heads) for part in parts)
    if past and past.size:
        earlier = (emit.reshape(emit.slice(past, 0, i, 1), past.shape[1:]) for i in range(2))
        caches = [_appended(emit, *pair) for pair in zip(earlier, caches)]
    key, value = caches
    output = _attend_with_padding(
        emit,
        query,
        key,
        value,
        mask,
        bias,
        scale=scale,
        mask_filter_value=mask_filter_value,
        unidirectional=unidirectional,
    )
    if not any(wanted[1:]):
        return [output]
    return [output, emit("concat", [emit.reshape(cache, [1, *cache.shape]) for cache in caches], 0)]


@converts("Attention", domain=MICROSOFT, passes_to=_self_attention)
def attention(
    emit: Emitter,
    x: Value,
    weights: Value,
    projection_bias: Value | None = None,
    mask: Value | None = None,
    past: Value | None = None,
    bias: Value | None = None,
    past_length: Value | None = None,  # applies only to a shared buffer, which is refused
    *,
    wanted: list[bool],
    **options: Any,
) -> list[Value]:
    """Convert Attention, which also projects its input to the queries, keys and values."""
    projected = matmul(emit, x, weights)
    projected = emit("add", projected, projection_bias) if projection_bias else projected
    return _self_attention(emit, projected, mask, past, bias, wanted, **options)


@converts("QAttention", domain=MICROSOFT, passes_to=_self_attention)
def quantized_attention(
    emit: Emitter,
    x: Value,
    weights: Value,
    projection_bias: Value,
    x_scale: Value,
    weight_scale: Value,
    mask: Value | None = None,
    x_zero: Value | None = None,
    weight_zero: Value | None = None,
    past: Value | None = None,
    *,
    wanted: list[bool],
    **options: Any,
) -> list[Value]:
    """Convert QAttention, which is Attention with an integer projection."""
    projected = scaled_integer_product(emit, x, weights, x_scale, weight_scale, x_zero, weight_zero, projection_bias)
    return _self_attention(emit, projected, mask, past, None, wanted, **options)
