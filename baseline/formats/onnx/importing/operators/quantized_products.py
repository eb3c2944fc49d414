"""Converters for matrix products and convolutions of quantized tensors.

WebNN multiplies only floats. An integer sum is therefore split into chunks that are exact in float32.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from ..converters import MICROSOFT, converts
from ..emitter import Emitter
from ..values import Value, constant_data, refuse_unless
from .convolution import conv
from .matrix import matmul
from .quantization import dynamic_quantize, expand_parameter, quantize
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


def _scaled(emit: Emitter, total: Value, *scales: Value) -> Value:
    """Multiply a sum of integer products by the scales of its two factors, in float32."""
    return emit("mul", emit.cast(total, np.float32), emit("mul", *map(emit.widened, scales)))


def _requantized(emit: Emitter, total: Value, scales: Sequence[Value], y_scale: Value, y_zero: Value) -> Value:
    """Multiply an int32 sum by the scales of its two factors, and quantize it for the output."""
    return quantize(emit, _scaled(emit, total, *scales), emit.widened(y_scale), y_zero)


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


@converts("QGemm", domain=MICROSOFT)
def quantized_gemm(
    emit: Emitter,
    a: Value,
    a_scale: Value,
    a_zero: Value,
    b: Value,
    b_scale: Value,
    b_zero: Value,
    c: Value | None = None,
    y_scale: Value | None = None,
    y_zero: Value | None = None,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    """Convert QGemm as MatMulInteger, an int32 bias and the scales. Without `y_scale`, the result stays float32."""
    a, b = emit.transpose(a, [1, 0] if transA else [0, 1]), emit.transpose(b, [1, 0] if transB else [0, 1])
    total = matmul_integer(emit, a, b, a_zero, b_zero)
    real = _scaled(emit, emit("add", total, c) if c else total, emit("mul", a_scale, alpha), b_scale)
    return quantize(emit, real, y_scale, y_zero) if y_scale else real


@converts("MatMulIntegerToFloat", domain=MICROSOFT)
def scaled_integer_product(
    emit: Emitter,
    a: Value,
    b: Value,
    a_scale: Value,
    b_scale: Value,
    a_zero: Value | None = None,
    b_zero: Value | None = None,
    bias: Value | None = None,
) -> Value:
    """Convert MatMulIntegerToFloat as MatMulInteger, the two scales and a bias."""
    real = _scaled(emit, matmul_integer(emit, a, b, a_zero, b_zero), a_scale, b_scale)
    return emit.cast(emit("add", real, emit.widened(bias)) if bias else real, a_scale.dtype)


@converts("DynamicQuantizeMatMul", domain=MICROSOFT)
def dynamic_quantize_matmul(
    emit: Emitter, a: Value, b: Value, b_scale: Value, b_zero: Value | None = None, bias: Value | None = None
) -> Value:
    """Convert DynamicQuantizeMatMul as DynamicQuantizeLinear and a product.

    An engine may round an element of `a` the other way. The sum stays a float, since an inexact integer has no bound.
    """
    quantized, a_scale, a_zero = dynamic_quantize(emit, a)
    total = matmul(emit, _centred(emit, quantized, a_zero, -2), _centred(emit, b, b_zero, -1))
    real = _scaled(emit, total, a_scale, b_scale)
    return emit("add", real, bias) if bias else real
