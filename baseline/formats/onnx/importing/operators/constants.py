"""Converters for operators whose results depend only on shapes and constants, and so are computed during the import."""

import math
from collections.abc import Sequence

import numpy as np
from onnx.helper import tensor_dtype_to_np_dtype

from .....core.data_types import Array
from ..converters import converts
from ..emitter import Emitter
from ..values import Value, integers, number


@converts("Constant")
def constant(
    emit: Emitter,
    *,
    value: Array | None = None,
    value_float: float | None = None,
    value_floats: Sequence[float] | None = None,
    value_int: int | None = None,
    value_ints: Sequence[int] | None = None,
) -> Value:
    """Convert Constant, whose data is in exactly one of its attributes."""
    forms = [(value, None), (value_float, "f4"), (value_floats, "f4"), (value_int, "i8"), (value_ints, "i8")]
    (result,) = [emit.constant(data, dtype) for data, dtype in forms if data is not None]
    return result


@converts("ConstantOfShape")
def constant_of_shape(emit: Emitter, shape: Value, *, value: Array | None = None) -> Value:
    """Convert ConstantOfShape to a filled constant."""
    fill = np.zeros((), np.float32) if value is None else value.reshape(())
    return emit.full(integers(shape), fill, fill.dtype)


@converts("Shape")
def shape(emit: Emitter, x: Value, *, start: int = 0, end: int | None = None) -> Value:
    """Convert Shape to a constant, since all shapes are fixed."""
    return emit.constant(x.shape[start:end], np.int64)


@converts("Size")
def size(emit: Emitter, x: Value) -> Value:
    """Convert Size to a constant, since all shapes are fixed."""
    return emit.constant(x.size, np.int64)


@converts("Range")
def range_(emit: Emitter, start: Value, limit: Value, delta: Value) -> Value:
    """Convert Range to a constant. Its three inputs must be constants."""
    first, step = number(start), number(delta)
    count = max(math.ceil((number(limit) - first) / step), 0)
    emit.budget.reserve([count], start.dtype.itemsize)
    return emit.constant(first + np.arange(count) * step, start.dtype)


@converts("EyeLike")
def eye_like(emit: Emitter, x: Value, *, k: int, dtype: int | None = None) -> Value:
    """Convert EyeLike to a constant matrix."""
    rows, columns = x.shape
    result_type = tensor_dtype_to_np_dtype(dtype) if dtype else x.dtype
    emit.budget.reserve(x.shape, result_type.itemsize)
    return emit.constant(np.eye(rows, columns, k, result_type))
