"""Small helpers for arrays and numbers."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

Array: TypeAlias = Any  # NumPy gives arrays or scalars depending on rank, and its stubs cannot follow data types


def is_float(dtype: np.dtype[Any]) -> bool:
    """Return whether a data type is one of the float types of NumPy or of ml_dtypes."""
    return "float" in dtype.type.__name__


def is_narrow(dtype: np.dtype[Any]) -> bool:
    """Return whether a data type is a float of fewer than 32 bits."""
    return dtype.itemsize < 4 and is_float(dtype)


def widen(array: Array) -> Array:
    """Return an array of narrower floats as float32, and any other array unchanged."""
    return array.astype(np.float32) if is_narrow(array.dtype) else array


def cast_number(value: float, dtype: np.dtype[Any]) -> Array:
    """Convert an option's value to an operand's data type. For integer types it truncates, as WPT expects."""
    if is_float(dtype):
        return widen(dtype.type(value))
    limits = ml_dtypes.iinfo(dtype)
    return dtype.type(0 if math.isnan(value) else int(min(max(value, limits.min), limits.max)))


def extremes(dtype: np.dtype[Any]) -> tuple[Array, Array]:
    """Return the lowest and highest values of a data type. For floats these are the infinities."""
    return cast_number(-math.inf, dtype), cast_number(math.inf, dtype)


def relayout(array: Array, source: str, target: str) -> Array:
    """Transpose an array from one layout to another, such as from "nhwc" to "nchw"."""
    return array.transpose([source.index(letter) for letter in target])


def along(array: Array, axes: Sequence[int], rank: int) -> Array:
    """Return the array rearranged to broadcast against a tensor of `rank`, with its dimensions placed at `axes`."""
    ordered = array.transpose(sorted(range(len(axes)), key=axes.__getitem__))
    return np.expand_dims(ordered, tuple(axis for axis in range(rank) if axis not in axes))


def rows(array: Array, axes: Sequence[int]) -> Array:
    """Return the array with `axes` moved to the end and merged into one axis."""
    kept = [axis for axis in range(array.ndim) if axis not in axes]
    return array.transpose(kept + sorted(axes)).reshape([array.shape[axis] for axis in kept] + [-1])


def zeroed(x: Array, axis: int, start: int) -> Array:
    """Return a copy that is zero from position `start` of `axis` on, as if that part were never written."""
    x = np.array(x)
    np.moveaxis(x, axis, 0)[start:] = 0
    return x
