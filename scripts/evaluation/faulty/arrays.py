"""Small helpers for arrays and numbers."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

Array: TypeAlias = Any  # NumPy gives arrays or scalars depending on rank, and its stubs cannot follow data types


def widen(array: Array) -> Array:
    return array.astype(np.float32) if array.dtype == np.float16 else array


def cast_number(value: float, dtype: np.dtype[Any]) -> Array:
    """An option's value in an operand's data type. Fractions are truncated, as in WPT."""
    if dtype.kind == "f":
        return widen(dtype.type(value))
    limits = ml_dtypes.iinfo(dtype)
    return dtype.type(0 if math.isnan(value) else int(min(max(value, limits.min), limits.max)))


def extremes(dtype: np.dtype[Any]) -> tuple[Array, Array]:
    return cast_number(-math.inf, dtype), cast_number(math.inf, dtype)


def relayout(array: Array, source: str, target: str) -> Array:
    return array.transpose([source.index(letter) for letter in target])


def along(array: Array, axes: Sequence[int], rank: int) -> Array:
    """An array whose dimensions stand for `axes` of a tensor, shaped to broadcast against that tensor."""
    ordered = array.transpose(sorted(range(len(axes)), key=axes.__getitem__))
    return np.expand_dims(ordered, tuple(axis for axis in range(rank) if axis not in axes))


def rows(array: Array, axes: Sequence[int]) -> Array:
    """The array with `axes` merged into one last axis."""
    kept = [axis for axis in range(array.ndim) if axis not in axes]
    return array.transpose(kept + sorted(axes)).reshape([array.shape[axis] for axis in kept] + [-1])
