"""Converters for linear quantization and dequantization."""

import math
from typing import Any

import numpy as np
from onnx.helper import tensor_dtype_to_np_dtype

from .....core.data_types import EIGHT_BIT_FLOATS, name_of_dtype
from ..converters import MICROSOFT, converts
from ..emitter import Emitter
from ..values import Value, axis_of, refuse_unless, vector_shape


def check_saturates(dtype: np.dtype[Any], saturate: int) -> None:
    """Refuse a conversion to an 8-bit float whose attribute `saturate` is off."""
    refuse_unless(saturate or name_of_dtype(dtype) not in EIGHT_BIT_FLOATS, "in WebNN, such a conversion saturates")


def expand_parameter(emit: Emitter, parameter: Value, x: Value, axis: int, block_size: int = 0) -> Value:
    """Return a scale or zero point in WebNN's form: the rank of `x`, and sizes that divide those of `x`."""
    if parameter.size == 1:
        return emit.reshape(parameter, [1] * x.rank)
    axis = axis_of(axis, x.rank)
    if not block_size:
        return emit.reshape(parameter, vector_shape(axis, x.rank, x.shape[axis]))
    if x.shape[axis] == block_size * parameter.shape[axis]:
        return parameter
    blocks = np.arange(0, x.shape[axis], math.gcd(x.shape[axis], block_size)) // block_size  # the last block is short
    if parameter.data is not None:  # WebNN gathers no 4-bit values
        return emit.constant(parameter.data.take(blocks, axis))
    return emit.take(parameter, blocks, axis)


def _parameters(
    emit: Emitter, x: Value, scale: Value, zero_point: Value | None, dtype: np.dtype[Any], axis: int, block_size: int
) -> tuple[Value, Value]:
    """Return the scale and zero point in WebNN's form. A missing zero point is zeros of type `dtype`."""
    scale = expand_parameter(emit, scale, x, axis, block_size)
    if zero_point is None:
        return scale, emit.full(scale.shape, 0, dtype)
    return scale, expand_parameter(emit, zero_point, x, axis, block_size)


@converts("QuantizeLinear")
@converts("QuantizeLinear", domain=MICROSOFT)
def quantize(
    emit: Emitter,
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    saturate: int = 1,
) -> Value:
    """Convert QuantizeLinear, with a scale for the tensor, for each index of an axis, or for each block."""
    dtype = tensor_dtype_to_np_dtype(output_dtype) if output_dtype else np.dtype(np.uint8)
    scale, zero_point = _parameters(emit, x, scale, zero_point, dtype, axis, block_size)
    check_saturates(zero_point.dtype, saturate)
    x = emit.cast(x, scale.dtype)
    if scale.data is None and not block_size:
        # A scale computed from the data's range puts values near ties, so round the quotient first, as ONNX does.
        x, scale = emit("div", x, scale), emit.full(scale.shape, 1, scale.dtype)
    return emit("quantizeLinear", x, scale, zero_point)


@converts("DequantizeLinear")
@converts("DequantizeLinear", domain=MICROSOFT)
def dequantize(
    emit: Emitter,
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    """Convert DequantizeLinear, with a scale for the tensor, for each index of an axis, or for each block."""
    dtype = tensor_dtype_to_np_dtype(output_dtype) if output_dtype else scale.dtype
    scale = scale if dtype == scale.dtype else emit.widened(scale)
    scale, zero_point = _parameters(emit, x, scale, zero_point, x.dtype, axis, block_size)
    return emit.cast(emit("dequantizeLinear", x, scale, zero_point), dtype)


@converts("DynamicQuantizeLinear")
def dynamic_quantize(emit: Emitter, x: Value) -> list[Value]:
    """Convert DynamicQuantizeLinear, which takes its scale and zero point from the input's range, extended to 0."""
    low, high = emit("min", emit("reduceMin", x), 0), emit("max", emit("reduceMax", x), 0)
    width = emit("sub", high, low)
    scale = emit("div", emit("where", emit("equal", width, 0), 255, width), 255)
    zero_point = quantize(emit, emit("neg", low), scale)
    return [quantize(emit, x, scale, zero_point), scale, zero_point]
