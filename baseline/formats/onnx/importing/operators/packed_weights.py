"""Converters for ONNX Runtime's operators whose weights are quantized in blocks, and packed several to a byte."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from .....core.data_types import Array, convert
from .....support.integers import ceil_div
from ..converters import MICROSOFT, converts
from ..emitter import Emitter
from ..values import Value, axis_of, constant_data, refuse_unless
from .indexing import gather
from .matrix import matmul
from .quantization import dequantize

# The values of the 16 codes of bitsandbytes' types FP4 and NF4, which are quant_type 0 and 1.
_FP4_MAGNITUDES = np.array([0, 1 / 16, 8, 12, 4, 6, 2, 3]) / 12
_NF4 = (
    *(-1.0, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036, 0.0),
    *(0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1.0),
)
_BNB4_CODES = np.array([[*_FP4_MAGNITUDES, *-_FP4_MAGNITUDES], _NF4], np.float32)


def _fields(bits: int) -> Array:
    """Return a table with a row for each byte, of the integers of this width that it packs, lowest bits first."""
    refuse_unless(bits in (2, 4, 8), f"bits is {bits}")
    return np.asarray((np.arange(256)[:, None] >> np.arange(0, 8, bits)) & ((1 << bits) - 1), np.uint8)


def _unpacked_rows(packed: Array, bits: int, rows: int) -> Array:
    """Unpack [bytes, columns] into [rows, columns] of uint8, a type that every browser has."""
    per_byte = _fields(bits).shape[1]
    result = np.empty((len(packed), per_byte, packed.shape[1]), np.uint8)
    for i in range(per_byte):
        np.bitwise_and(np.right_shift(packed, i * bits, out=result[:, i]), (1 << bits) - 1, out=result[:, i])
    return result.reshape(-1, packed.shape[1])[:rows]


@converts("MatMulNBits", domain=MICROSOFT)
def matmul_n_bits(
    emit: Emitter,
    a: Value,
    b: Value,
    scales: Value,
    zero_points: Value | None = None,
    group_index: Value | None = None,
    bias: Value | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,  # lets an engine be less exact, but does not change the exact result
    weight_prepacked: int = 0,
) -> Value:
    """Convert MatMulNBits to dequantizeLinear of the unpacked weights, then matmul."""
    refuse_unless(not weight_prepacked, "weights that are packed for one kind of GPU are not translated")
    refuse_unless(group_index is None, "WebNN cannot express g_idx")
    refuse_unless(zero_points is None or not zero_points.is_float, "WebNN has no zero points that are floats")
    blocks = ceil_div(K, block_size)
    packed = constant_data(b).reshape(N, blocks, -1)
    refuse_unless(packed.shape[2] * _fields(bits).shape[1] == block_size, "B does not fit K, N and block_size")
    packed_zeros = constant_data(zero_points).reshape(N, ceil_div(blocks * bits, 8)) if zero_points else None
    scales = emit.reshape(scales, [N, blocks])
    signed = np.ones((N, blocks), bool) if scales.data is None else scales.data  # run-time scales count as positive

    def per_block(dtype: DTypeLike, compute: Callable[[], Array]) -> Value:
        # With a partial block, `dequantize` needs the data now, to repeat it for each row.
        return emit.constant(compute()) if K % block_size else emit.defer([blocks, N], dtype, compute)

    if scales.data is None:
        scales = emit.transpose(scales, [1, 0])
    else:
        scales = per_block(scales.dtype, lambda: np.where(signed == 0, 1, np.abs(signed)).T.copy())
    weights = emit.defer([K, N], np.uint8, partial(_weights, packed, signed, bits, K))
    zeros = per_block(np.uint8, partial(_zero_points, packed_zeros, signed, bits))
    product = matmul(emit, a, dequantize(emit, weights, scales, zeros, axis=0, block_size=block_size))
    return emit("add", product, bias) if bias else product


def _weights(packed: Array, scales: Array, bits: int, rows: int) -> Array:
    """Unpack weights from [columns, blocks, bytes] into [rows, columns]. `scales` is [columns, blocks]."""
    by_block = _for_positive_scales(packed.transpose(1, 2, 0).copy(), scales, 255)
    return _unpacked_rows(by_block.reshape(-1, len(packed)), bits, rows)


def _zero_points(packed: Array | None, scales: Array, bits: int) -> Array:
    """Unpack zero points from [columns, bytes] into [blocks, columns]. Without any, they are the middle value."""
    shape = scales.T.shape
    zeros = np.full(shape, 1 << (bits - 1), np.uint8) if packed is None else _unpacked_rows(packed.T, bits, shape[0])
    return _for_positive_scales(zeros[:, None], scales, (1 << bits) - 1)[:, 0]


def _for_positive_scales(integers: Array, scales: Array, all_bits: int) -> Array:
    """Change weights or zero points, [blocks, any, columns], in place to suit positive scales, and return them.

    WebNN defines only positive scales, and symmetric quantization makes half of them negative. Inverting the bits of a
    weight and of its zero point negates their difference. For a scale of zero, both become zero.
    """
    integers ^= ((scales < 0) * np.uint8(all_bits)).T.copy()[:, None]
    if not scales.all():
        integers.transpose(2, 0, 1)[scales == 0] = 0
    return integers


@converts("MatMulBnb4", domain=MICROSOFT)
def matmul_bnb4(
    emit: Emitter,
    a: Value,
    b: Value,
    scales: Value,
    *,
    K: int,
    N: int,
    block_size: int,
    quant_type: int,
    transB: int = 1,
    training_mode: int = 0,  # only tells an engine to keep fewer intermediate results
) -> Value:
    """Convert MatMulBnb4 to matmul. WebNN has neither of its 4-bit types, so the weights are dequantized here."""
    refuse_unless(quant_type in (0, 1), f"quant_type is {quant_type}")
    refuse_unless((b.size, scales.size) == (ceil_div(N * K, 2), ceil_div(N * K, block_size)), "B does not fit K and N")
    pairs = _BNB4_CODES[quant_type][_fields(4)[:, ::-1]]  # the first code is in the high bits
    codes, factors = constant_data(b), constant_data(scales).ravel()
    refuse_unless(a.has_webnn_type, f"WebNN has no {a.dtype}")

    def dequantized() -> Array:
        weights = pairs.take(codes, axis=0).ravel()[: N * K]
        weights *= factors.repeat(min(block_size, N * K))[: N * K]
        return np.ascontiguousarray(convert(weights.reshape(N, K).T if transB else weights.reshape(N, K), a.data_type))

    return matmul(emit, a, emit.defer([K, N] if transB else [N, K], a.dtype, dequantized))


@converts("GatherBlockQuantized", domain=MICROSOFT)
def gather_block_quantized(
    emit: Emitter,
    table: Value,
    indices: Value,
    scales: Value,
    zero_points: Value | None = None,
    *,
    bits: int = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> Value:
    """Convert GatherBlockQuantized. Only the gathered rows are unpacked and dequantized. A bad index gives zeros."""
    refuse_unless(table.dtype.name in ("uint8", "int4", "uint4"), f"WebNN has no {table.dtype}")
    axis, blocked, is_packed = (
        axis_of(gather_axis, table.rank),
        axis_of(quantize_axis, table.rank),
        table.dtype == np.uint8,
    )
    per_byte = _fields(bits).shape[1] if is_packed else 1
    refuse_unless(per_byte == 1 or axis < blocked == table.rank - 1, "packed blocks must lie along the last axis")
    rows, block_of = table.shape[axis], np.arange(table.shape[blocked] * per_byte) // block_size
    refuse_unless(scales.shape[blocked] == block_of[-1] + 1, "the scales do not fit block_size")

    def integers(x: Value, at: Value) -> Value:
        """Gather quantized values, and return them unpacked as floats."""
        if not is_packed:  # WebNN gathers no 4-bit values
            emit.budget.reserve(x.shape, 1)
            x = emit.constant(constant_data(x), np.int8)
        picked = gather(emit, x, at, axis=axis)
        if per_byte == 1:
            return emit.cast(picked, scales.dtype)
        fields = emit("gather", emit.constant(_fields(bits), scales.dtype), emit.cast(picked, np.int32))
        return emit.reshape(fields, [*picked.shape[:-1], picked.shape[-1] * per_byte])

    def per_element(x: Value) -> Value:
        """Repeat gathered scales or zero points for each element of their blocks."""
        return x if axis == blocked else emit.take(x, block_of, blocked + (indices.rank - 1 if axis < blocked else 0))

    at = gather(emit, emit.constant(block_of, np.int32), indices, axis=0) if axis == blocked else indices
    zero = per_element(integers(zero_points, at)) if zero_points else 1 << (bits - 1) if is_packed else 0
    result = emit("mul", emit("sub", integers(table, indices), zero), per_element(gather(emit, scales, at, axis=axis)))
    aligned = emit.reshape(indices, [*indices.shape, *[1] * (table.rank - 1 - axis)])
    is_valid = emit("logicalAnd", emit("greaterOrEqual", aligned, -rows), emit("lesser", aligned, rows))
    return emit("where", is_valid, result, 0)
