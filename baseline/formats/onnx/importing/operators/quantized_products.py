"""Converters for matrix products and convolutions of quantized tensors.

WebNN multiplies only floats. An integer sum is therefore split into chunks that are exact in float32.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from .....core.data_types import Array
from .....support.integers import ceil_div
from ..converters import MICROSOFT, converts
from ..emitter import Emitter
from ..values import Value, constant_data, refuse_unless
from .convolution import conv
from .matrix import matmul
from .quantization import dequantize, expand_parameter, quantize
from .windows import slides_of

_EXACT_IN_FLOAT32 = 1 << 24
_LARGEST_FACTOR = 255  # an 8-bit value less its zero point


def _centred(emit: Emitter, x: Value, zero_point: Value | None, axis: int) -> Value:
    """Return x - zero_point as float32."""
    zero = _aligned(emit, zero_point or emit.constant(0, x.dtype), x, axis)
    return emit("dequantizeLinear", x, np.ones(zero.shape, np.float32), zero)


def _aligned(emit: Emitter, parameter: Value, x: Value, axis: int) -> Value:
    """Return a scale or zero point in a shape that broadcasts against `x`."""
    return parameter if parameter.rank == x.rank > 1 else expand_parameter(emit, parameter, x, axis)


def _sums_are_exact(weight: Value, zero_point: Value | None, summed: tuple[int, ...]) -> bool:
    """Return whether the weights are constants so small that every partial sum is exact in float32, for any input."""
    if weight.data is None or (zero_point and (zero_point.data is None or np.ptp(zero_point.data.astype(int)))):
        return False
    zero = constant_data(zero_point).flat[0] if zero_point else 0
    magnitudes = np.abs(np.subtract(weight.data, zero, dtype=np.int16))
    return bool(magnitudes.sum(summed, np.int64).max() * _LARGEST_FACTOR <= _EXACT_IN_FLOAT32)


def _sum_in_chunks(emit: Emitter, length: int, chunk_size: int, product: Callable[[int, int], Value]) -> Value:
    """Return the int32 sum of `product(start, size)` over consecutive chunks of a summed axis of this length."""
    sums = (product(start, min(chunk_size, length - start)) for start in range(0, length, chunk_size))
    return reduce(partial(emit, "add"), [emit.cast(total, np.int32) for total in sums])


@converts("MatMulInteger")
def matmul_integer(
    emit: Emitter, a: Value, b: Value, a_zero: Value | None = None, b_zero: Value | None = None
) -> Value:
    """Convert MatMulInteger to float32 matmuls over chunks of the inner axis, added as int32."""
    left, right = _centred(emit, a, a_zero, -2), _centred(emit, b, b_zero, -1)
    inner, axis = a.shape[-1], max(b.rank - 2, 0)
    refuse_unless(inner == b.shape[axis], f"a has {inner} columns, but b has {b.shape[axis]} rows")
    chunk_size = inner if _sums_are_exact(b, b_zero, (axis,)) else _EXACT_IN_FLOAT32 // _LARGEST_FACTOR**2

    def product(start: int, size: int) -> Value:
        return matmul(emit, emit.slice(left, a.rank - 1, start, size), emit.slice(right, axis, start, size))

    return _sum_in_chunks(emit, inner, chunk_size, product)


@converts("ConvInteger", passes_to=slides_of)
def conv_integer(
    emit: Emitter,
    x: Value,
    w: Value,
    x_zero: Value | None = None,
    w_zero: Value | None = None,
    *,
    group: int,
    **window: Any,
) -> Value:
    """Convert ConvInteger to float32 convolutions over chunks of the channels, added as int32."""
    image, filter = _centred(emit, x, x_zero, 1), _centred(emit, w, w_zero, 0)
    channels, taps = w.shape[1], math.prod(w.shape[2:])
    refuse_unless(x.shape[1] == channels * group, "the filter's channels do not fit the input's")
    is_exact = _sums_are_exact(w, w_zero, tuple(range(1, w.rank)))
    chunk_size = channels if is_exact else _EXACT_IN_FLOAT32 // (_LARGEST_FACTOR**2 * taps)
    refuse_unless(chunk_size, "its window is too large to be summed exactly in float32")

    def product(start: int, size: int) -> Value:
        picked = (np.arange(group)[:, None] * channels + np.arange(start, start + size)).ravel()
        part = (
            emit.take(image, picked, 1) if group > 1 and size < channels else emit.slice(image, 1, start, picked.size)
        )
        return conv(emit, part, emit.slice(filter, 1, start, size), group=group, **window)

    return _sum_in_chunks(emit, channels, chunk_size, product)


def _requantized(emit: Emitter, total: Value, scales: Sequence[Value], y_scale: Value, y_zero: Value) -> Value:
    """Multiply an int32 sum by the scales of its two factors, and quantize it for the output."""
    real = emit("mul", emit.cast(total, np.float32), emit("mul", *map(emit.widened, scales)))
    return quantize(emit, real, emit.widened(y_scale), y_zero)


@converts("QLinearMatMul")
def quantized_matmul(emit: Emitter, *inputs: Value) -> Value:
    """Convert QLinearMatMul as MatMulInteger followed by requantization."""
    a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero = inputs
    total = matmul_integer(emit, a, b, a_zero, b_zero)
    refuse_unless(y_scale.size == 1, "its output has more than one scale")
    return _requantized(emit, total, [_aligned(emit, a_scale, total, -2), b_scale], y_scale, y_zero)


@converts("QLinearConv", passes_to=slides_of)
def quantized_conv(emit: Emitter, *inputs: Value, group: int, **window: Any) -> Value:
    """Convert QLinearConv as ConvInteger, an int32 bias and requantization."""
    x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, *bias = inputs
    total = conv_integer(emit, x, w, x_zero, w_zero, group=group, **window)
    if any(bias):
        total = emit("add", total, expand_parameter(emit, bias[0], total, 1))
    return _requantized(emit, total, [x_scale, expand_parameter(emit, w_scale, total, 1)], y_scale, y_zero)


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
) -> Value:
    """Convert MatMulNBits to dequantizeLinear of the unpacked weights, then matmul."""
    refuse_unless(bits in (2, 4, 8), f"bits is {bits}")
    refuse_unless(group_index is None, "WebNN cannot express g_idx")
    refuse_unless(zero_points is None or not zero_points.is_float, "WebNN has no zero points that are floats")
    blocks = ceil_div(K, block_size)
    weights = emit.constant(_unpacked(constant_data(b), bits, N, K))
    if zero_points is None:
        zeros = emit.full([blocks, N], 1 << (bits - 1), weights.dtype)
    else:
        zeros = emit.constant(_unpacked(constant_data(zero_points), bits, N, blocks))
    scales = emit.transpose(emit.reshape(scales, [N, blocks]), [1, 0])
    product = matmul(emit, a, dequantize(emit, weights, scales, zeros, axis=0, block_size=block_size))
    return emit("add", product, bias) if bias else product


def _unpacked(packed: Array, bits: int, columns: int, rows: int) -> Array:
    """Unpack weights or zero points into a [rows, columns] array of uint8, a type that every browser has.

    Each column is packed in bytes of its own, lowest bits first.
    """
    fields = (packed.reshape(columns, -1, 1) >> np.arange(0, 8, bits, dtype=np.uint8)) & np.uint8((1 << bits) - 1)
    return fields.reshape(columns, -1)[:, :rows].T
