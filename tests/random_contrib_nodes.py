"""Recipes for seeded random nodes of ONNX Runtime's own operators. Importing this module adds them to `RECIPES`."""

import math
from functools import partial

import ml_dtypes
import numpy as np
from random_onnx_nodes import Fixed, convolution_shapes, quantized, recipe

contrib = partial(recipe, domain="com.microsoft")


def _rotary_tables(d, pairs):
    angles = np.arange(40)[:, None] * 1000.0 ** (-np.arange(pairs) / pairs)
    return [np.cos(angles).astype(d.dtype), np.sin(angles).astype(d.dtype)]


@contrib("RotaryEmbedding")
def _rotary_embedding(d):
    (batch, heads, tokens, pairs), rest = d.ints(4, 1, 4), d.pick(0, 0, 2, 4)
    size = 2 * pairs + rest
    x = d.floats(d.pick([batch, heads, tokens, size], [batch, tokens, heads * size]))
    attributes = {"num_heads": heads, "rotary_embedding_dim": 2 * pairs} if rest or d.int(0, 1) else {}
    positions = d.integers(d.pick([1], [batch, tokens]), np.int64, 0, 30)
    return [x, positions, *_rotary_tables(d, pairs)], attributes | {"interleaved": d.int(0, 1)}


@contrib("GroupQueryAttention")
def _group_query_attention(d):
    (key_heads, group), size, d.outputs = d.ints(2, 1, 3), d.pick(16, 32), 3
    heads, phase = key_heads * group, d.pick("prompt", "padded prompt", "next token", "ragged token", "next chunk")
    batch, tokens = 1 if phase == "next chunk" else d.int(1, 3), 1 if "token" in phase else d.int(2, 7)
    total = tokens + (0 if "prompt" in phase else d.int(1, 9))
    lengths = d.integers(batch, np.int32, 1 if phase in ("padded prompt", "ragged token") else total, total)
    lengths[d.int(0, batch - 1)] = total
    cached = d.pick(total - tokens, total - tokens, total + d.int(0, 3))  # or a buffer with room to spare
    past = [d.floats([batch, key_heads, cached, size], 1) for _ in range(2)]
    new = [d.floats([batch, tokens, count * size], 1) for count in (heads, key_heads, key_heads)]
    operands = [*d.pick(new, [np.concatenate(new, 2), None, None]), *(past if cached else d.pick(past, [None, None]))]
    rotates, is_causal = d.int(0, 1), d.pick(1, 1, 1, 0)
    operands += [lengths - 1, Fixed(total, np.int32)]
    operands += _rotary_tables(d, d.pick(8, size // 2)) if rotates else [None, None]
    operands.append(d.pick(None, None, d.integers([batch, tokens], np.int64, 0, 30)) if rotates else None)
    operands.append(d.pick(None, None, d.floats([d.pick(1, batch), d.pick(1, heads), tokens, total], 1)))
    operands.append(d.pick(None, None, d.floats(heads, 1)))
    return operands, {
        "num_heads": heads,
        "kv_num_heads": key_heads,
        "causal": is_causal,
        "do_rotary": rotates,
        "rotary_interleaved": d.int(0, 1),
        "scale": d.pick(None, 0.0, 0.3),
        "softcap": d.pick(None, 0.0, 2.0),
        "local_window_size": d.pick(None, -1, d.int(1, 5)) if is_causal else None,
        "smooth_softmax": d.pick(None, None, 0, 1),
    }


def _padding_mask(d, batch, queries, keys, forms):
    """Return None, or a mask of one of these forms that hides no query's own key or else not the first."""
    flags = d.integers([batch, queries, keys], np.int32, 0, 1) | (np.arange(keys) == 0)
    ends = d.integers(batch, np.int32, 1, keys)
    masks = {"keys": flags[:, 0], "pairs": flags, "ends": ends, "ranges": np.concatenate([ends, ends // 2])}
    return d.pick(None, *(masks[form] for form in forms.split()))


def _attention_options(d, heads):
    return {"num_heads": heads, "scale": d.pick(None, 0.3), "mask_filter_value": d.pick(None, -3.4e38, -2.0)}


@contrib("MultiHeadAttention")
def _multi_head_attention(d):
    (batch, heads, queries), size, is_causal = d.ints(3, 1, 4), d.pick(4, 8), d.int(0, 1)
    keys, cached, d.outputs = queries if is_causal else d.int(1, 6), d.pick(None, None, 0, 5), d.pick(1, 3)
    value_size, past = d.pick(size, 12) if cached is None else size, [None, None]
    inputs = [d.floats([batch, n, heads * each], 1) for n, each in ((queries, size), (keys, size), (keys, value_size))]
    bias, total = d.pick(None, d.floats(heads * (2 * size + value_size), 1)), keys + (cached or 0)
    if cached is not None:
        past, d.outputs = [d.floats([batch, heads, cached, size], 1) for _ in range(2)], 3
    elif value_size == size and d.int(0, 1):  # the keys and values of cross-attention, cached
        inputs[1:], d.outputs = [d.floats([batch, heads, keys, size], 1) for _ in range(2)], 1
    mask = _padding_mask(d, batch, queries, total, "keys pairs ends")
    added = d.pick(None, d.floats([d.pick(1, batch), d.pick(1, heads), queries, total], 1))
    return [*inputs, bias, mask, added, *past], _attention_options(d, heads) | {"unidirectional": is_causal}


@contrib("Attention QAttention")
def _attention(d):
    (batch, heads, tokens), size, width, cached = d.ints(3, 1, 4), d.pick(4, 8), d.int(3, 20), d.pick(None, None, 0, 5)
    sizes, total = [heads * size] * 3, tokens + (cached or 0)
    attributes = _attention_options(d, heads) | {"unidirectional": d.int(0, 1)}
    if d.op_type == "QAttention":
        d.dtype = np.float32
    elif cached is None and d.int(0, 1):
        attributes["qkv_hidden_sizes"] = sizes = [*sizes[:2], heads * 12]
    past = None if cached is None else d.floats([2, batch, heads, cached, size], 1)
    d.outputs, bias = 1 if past is None else 2, d.floats(sum(sizes), 1)
    mask = _padding_mask(
        d, batch, tokens, total, "keys pairs ends" + ("" if attributes["unidirectional"] else " ranges")
    )
    if d.op_type == "QAttention":
        x, x_scale, x_zero = quantized(d, [batch, tokens, width], np.uint8)
        weights, scale, zero = quantized(d, [width, sum(sizes)], d.pick(np.int8, np.uint8))
        scale = d.pick(scale, d.positive(sum(sizes), 0.01)) / 4
        return [x, weights, bias, x_scale, scale, mask, x_zero, zero, past], attributes
    added = d.pick(None, d.floats([d.pick(1, batch), d.pick(1, heads), tokens, total], 1)) if past is None else None
    return [
        d.floats([batch, tokens, width], 1),
        d.floats([width, sum(sizes)], 0.3),
        bias,
        mask,
        past,
        added,
    ], attributes


@recipe("SimplifiedLayerNormalization")
def _rms_normalization(d):
    shape = [*d.shape(1, 3), d.int(2, 40)]
    axis = d.pick(-1, d.axis(shape))
    return [d.floats(shape), d.floats(shape[axis:])], {"axis": axis, "epsilon": d.pick(None, 1e-6, 0.1)}


@contrib("SkipLayerNormalization SkipSimplifiedLayerNormalization")
def _skip_normalization(d):
    shape, (d.outputs, d.skipped) = [*d.shape(2, 2), d.int(2, 70)], d.pick((1, ()), (4, (1, 2)))
    optional = [d.pick(None, d.floats(shape[2])) for _ in range(1 if "Simplified" in d.op_type else 2)]
    skip = d.floats(d.pick(shape, shape, [1, *shape[1:]], shape[1:]))
    return [d.floats(shape), skip, d.floats(shape[2]), *optional], {"epsilon": d.pick(None, 1e-5, 0.1)}


@contrib("EmbedLayerNormalization")
def _embed_layer_normalization(d):
    (batch, tokens), width, d.outputs = d.shape(2, 2), d.int(2, 40), d.pick(2, 3)
    words, segments = (d.integers([batch, tokens], np.int32, 0, rows - 1) for rows in (20, 2))
    segments, segment_table = d.pick((segments, d.floats([2, width], 1)), (None, None))
    mask = d.pick(None, np.int32(np.arange(tokens) < d.integers([batch, 1], np.int32, 1, tokens)))
    positions = d.pick(None, d.integers([d.pick(1, batch), tokens], np.int32, 0, 7))
    tables = [d.floats([20, width], 1), d.floats([8, width], 1), segment_table]
    return [words, segments, *tables, d.floats(width), d.floats(width), mask, positions], {"epsilon": d.pick(None, 0.1)}


@contrib("BiasGelu FastGelu Gelu QuickGelu")
def _gelu(d):
    bias = {"BiasGelu": d.floats(40), "FastGelu": d.pick(None, d.floats(40))}.get(d.op_type)
    return [d.floats([2, 3, 40]), bias], {"alpha": d.pick(None, 1.0, 0.3) if d.op_type == "QuickGelu" else None}


@contrib("FusedMatMul")
def _fused_matmul(d):
    batch, (rows, inner, columns), attributes, operands = d.shape(0, 2), d.ints(3, 1, 6), {}, []
    for name, matrix in (("A", [rows, inner]), ("B", [inner, columns])):
        transposes, moves = d.int(0, 1), d.int(0, 1) if batch else 0
        first, last = matrix[::-1] if transposes else matrix
        operands.append(d.floats([first, *batch, last] if moves else [*batch, first, last]))
        attributes |= {f"trans{name}": transposes, f"transBatch{name}": moves}
    return operands, attributes | {"alpha": d.pick(None, 0.3)}


_ACTIVATIONS = ("Relu", []), ("Sigmoid", []), ("Tanh", []), ("LeakyRelu", [0.3]), ("HardSigmoid", [0.3, 0.4])


@contrib("FusedGemm")
def _fused_gemm(d):
    d.dtype, (rows, inner, columns), (name, parameters) = np.float32, d.ints(3, 1, 6), d.pick(*_ACTIVATIONS)
    attributes = {"transA": d.int(0, 1), "transB": d.int(0, 1), "alpha": d.pick(None, 0.3), "beta": d.pick(None, 2.0)}
    a, b = d.floats([rows, inner], 1), d.floats([inner, columns], 1)
    operands = [a.T if attributes["transA"] else a, b.T if attributes["transB"] else b, d.pick(None, d.floats(columns))]
    return operands, attributes | {"activation": name} | dict(zip(("activation_alpha", "activation_beta"), parameters))


@contrib("FusedConv")
def _fused_conv(d):
    d.dtype, (name, parameters) = np.float32, d.pick(*_ACTIVATIONS, ("Clip", [-0.5, 1.0]))
    x, w, attributes = convolution_shapes(d)
    attributes |= {"activation": name, "activation_params": parameters or None, "dilations": None}
    keeps_size = attributes.get("auto_pad", "").startswith("SAME")
    sizes = [math.ceil(size / stride) for size, stride in zip(x[2:], attributes["strides"])]
    addend = d.floats([x[0], w[0], *sizes], 1) if keeps_size else None
    return [d.floats(x, 1), d.floats(w, 1), d.pick(None, d.floats(w[0])), addend], attributes


@contrib("MatMulBnb4")
def _matmul_bnb4(d):
    block, k, n, transposes = d.pick(16, 32, 64), d.int(1, 70), d.int(1, 20), d.pick(1, 1, 0)
    weights = Fixed(d.integers(math.ceil(n * k / 2), np.uint8), np.uint8)
    scales = Fixed(d.positive(math.ceil(n * k / block)), d.dtype)
    attributes = {"K": k, "N": n, "block_size": block, "quant_type": d.int(0, 1), "transB": transposes}
    return [d.floats([*d.shape(1, 2), k if transposes else n]), weights, scales], attributes


@contrib("GatherBlockQuantized")
def _gather_block_quantized(d):
    dtype, block, shape = d.pick(np.uint8, np.uint8, ml_dtypes.int4, ml_dtypes.uint4), d.pick(16, 32), d.shape(2, 3)
    is_packed = dtype == np.uint8
    bits, axis, blocked = (
        (d.pick(2, 4, 8), 0, d.pick(-1, len(shape) - 1)) if is_packed else (4, d.axis(shape), d.axis(shape))
    )
    shape[blocked] = d.pick(16, 40, 64, 96)
    blocks = list(shape)
    blocks[blocked] = math.ceil(shape[blocked] / block)

    def values(sizes):
        if is_packed:
            return Fixed(d.integers([*sizes[:-1], math.ceil(sizes[-1] * bits / 8)], dtype), dtype)
        return Fixed(d.integers(sizes, np.int8, ml_dtypes.iinfo(dtype).min, ml_dtypes.iinfo(dtype).max), dtype)

    indices = d.integers(d.shape(1, 2), d.pick(np.int32, np.int64), -shape[axis], shape[axis] - 1)
    operands = [values(shape), indices, Fixed(d.floats(blocks), d.dtype), d.pick(None, values(blocks))]
    return operands, {"bits": bits, "block_size": block, "gather_axis": axis, "quantize_axis": blocked}


def _tensor(d, shape, dtype):
    """Return a quantized tensor of any values, its scale and its zero point."""
    return [d.integers(shape, dtype), *_parameters(d, dtype)]


def _parameters(d, dtype, scale=0.02):
    return [np.float32(d.positive((), scale)), d.integers((), dtype)]


@contrib("QLinearAdd QLinearLeakyRelu QLinearMul QLinearSigmoid QLinearWhere")
def _quantized_elementwise(d):
    dtype, shape = d.pick(np.int8, np.uint8), [*d.shape(0, 2), 40]
    operands = _tensor(d, shape, dtype)
    if d.op_type in ("QLinearAdd", "QLinearMul", "QLinearWhere"):
        operands += _tensor(d, d.broadcastable(shape), dtype)
    operands += _parameters(d, dtype, 0.004 if d.op_type == "QLinearSigmoid" else 0.04)
    if d.op_type == "QLinearWhere":
        # The engine crashes on some mixtures of constant and run-time zero points.
        return [d.bools(shape), *(x if i in (0, 3) else Fixed(x, x.dtype) for i, x in enumerate(operands))], {}
    if d.op_type in ("QLinearLeakyRelu", "QLinearSigmoid"):  # the engine cannot load a node without the other ones
        operands[2] = d.pick(operands[2], None)
    return operands, {"alpha": d.pick(None, 0.3) if d.op_type == "QLinearLeakyRelu" else None}


@contrib("QLinearConcat")
def _quantized_concat(d):
    dtype, axis = d.pick(np.int8, np.uint8), d.axis(shape := d.shape())
    parts = [_tensor(d, shape, dtype) for _ in range(d.int(2, 3))]
    return [*d.pick(parts[0][1:], _parameters(d, dtype)), *(x for part in parts for x in part)], {"axis": axis}


@contrib("QLinearSoftmax")
def _quantized_softmax(d):
    dtype, shape = d.pick(np.int8, np.uint8), d.ints(d.int(1, 3), 2, 9)
    output = [np.float32(d.pick(1 / 256, 1 / 255, 0.005)), dtype(np.iinfo(dtype).min)]
    return [*_tensor(d, shape, dtype), *output], {"axis": d.pick(None, d.axis(shape)), "opset": d.pick(11, 13)}


@contrib("QLinearAveragePool QLinearGlobalAveragePool")
def _quantized_pool(d):
    dtype, rank, attributes = d.pick(np.int8, np.uint8), d.int(1, 3), {"channels_last": d.int(0, 1)}
    if d.op_type == "QLinearAveragePool":
        kernel = d.ints(rank, 1, 3)
        attributes |= {"kernel_shape": kernel, "pads": [d.int(0, size - 1) for size in kernel * 2]}
        attributes |= {"strides": d.ints(rank, 1, 3), "ceil_mode": d.int(0, 1), "count_include_pad": d.int(0, 1)}
    return [*_tensor(d, [2, *d.ints(rank + 1, 3, 6)], dtype), *_parameters(d, dtype)], attributes


@contrib("DynamicQuantizeMatMul MatMulIntegerToFloat QGemm")
def _quantized_product(d):
    d.dtype, (rows, inner, columns) = np.float32, (d.int(1, 6), d.pick(5, 40, 300), d.int(1, 6))
    a, a_scale, a_zero = quantized(d, [rows, inner], np.uint8)
    b, b_scale, b_zero = quantized(d, [inner, columns], d.pick(np.int8, np.uint8))
    if d.int(0, 1):
        b_scale, b_zero = d.positive(columns, 0.01), d.integers(columns, b.dtype, 0, 63)
    if d.op_type == "DynamicQuantizeMatMul":
        return [d.floats([2, rows, inner]), b // 2, b_scale, d.pick(None, b_zero), d.pick(None, d.floats(columns))], {}
    if d.op_type == "MatMulIntegerToFloat":
        return [a, b, a_scale, b_scale, *d.pick([a_zero, b_zero], [None, None]), d.pick(None, d.floats(columns))], {}
    attributes = {"transA": d.int(0, 1), "transB": d.int(0, 1), "alpha": d.pick(None, 0.3)}
    operands = [
        a.T if attributes["transA"] else a,
        a_scale,
        a_zero,
        b.T if attributes["transB"] else b,
        b_scale,
        b_zero,
    ]
    bias = d.pick(None, d.integers(columns, np.int32, -5000, 5000))
    return [*operands, bias, *d.pick([], _parameters(d, np.uint8, inner / 1000))], attributes
