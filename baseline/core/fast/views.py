"""Strided views of tensors, and their conversion to the float64 matrices that BLAS takes."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..data_types import Array, Shape, Values, is_float_array
from . import float16, narrow_floats
from .settings import settings

_USER_DEFINED = 2  # a value of `dtype.isbuiltin`


def strided(data: Array, origin: Sequence[int], shape: Sequence[int], strides: Sequence[int]) -> Array:
    """Return a view of `data` that starts at the location `origin`. The strides are in bytes, and are not checked."""
    if data.dtype.isbuiltin == _USER_DEFINED:  # NumPy cannot make such a view of every type of ml_dtypes
        return strided(data.view(f"u{data.itemsize}"), origin, shape, strides).view(data.dtype)
    if data.flags.c_contiguous:
        return np.ndarray(shape, data.dtype, data, sum(map(int.__mul__, origin, data.strides)), strides)
    return as_strided(block_of(data, [slice(i, None) for i in origin]), shape, strides)


def block_of(data: Array, block: Sequence[slice]) -> Array:
    """Return `data[block]` as a view, even at rank 0, where NumPy would give a scalar."""
    index: Values = (*block, ...)
    return np.asarray(data[index])


def as_chunk(values: Values, extent: Shape, tile_rank: int) -> Array:
    """Return values with a chunk's axes: those of `extent` at full size, then the tile's, which may have size 1."""
    array = np.asarray(values)
    array = array.reshape((1,) * (len(extent) + tile_rank - array.ndim) + array.shape)
    full = extent + array.shape[len(extent) :]
    return array if array.shape == full else np.broadcast_to(array, full)


def footprint(view: Array) -> Array:
    """Return the flat range of memory under a view if it is no larger, as under overlapping windows, or else the view.

    The range holds every value of the view, and may hold others.
    """
    if view.size < settings().small_array or view.flags.c_contiguous:
        return view
    length = 1 + sum((size - 1) * abs(stride) for size, stride in zip(view.shape, view.strides)) // view.itemsize
    if length > view.size or any(stride % view.itemsize for stride in view.strides):
        return view
    forward = block_of(view, [slice(None, None, -1 if stride < 0 else 1) for stride in view.strides])
    return strided(forward, [0] * view.ndim, (length,), (view.itemsize,))


def sample(view: Array) -> Array:
    """Return about 61 elements, spread evenly over an array."""
    return np.asarray(view.flat[:: view.size // 61 | 1])


def max_magnitude(view: Array) -> float:
    """Return an upper bound on the elements' magnitudes. It is infinite or NaN if any element is."""
    values = footprint(view)
    if values.size < settings().small_array:
        return float(np.abs(values).max())
    if values.itemsize == 2 and is_float_array(values):
        return float(np.uint16(float16.max_magnitude_bits(values)).view(values.dtype))
    return float(np.maximum(values.max(), -values.min()))


def map_shared(function: Callable[[Array], Array], view: Array) -> Array:
    """Apply an element-wise function to a view, computing it only once for an element that several windows share."""
    if (memory := footprint(view)) is view:
        return function(view)
    result = function(memory)
    steps = [stride // view.itemsize for stride in view.strides]
    start = sum((1 - size) * step for size, step in zip(view.shape, steps) if step < 0)
    return strided(result, [start], view.shape, [step * result.itemsize for step in steps])


def at_least_float32(view: Array) -> Array:
    """Convert narrower floats to float32, in which NumPy is far quicker. Return any other array as it is."""
    return map_shared(narrow_floats.to_float32, view) if narrow_floats.is_narrow(view) else view


def as_float64(view: Array) -> Array:
    """Convert an array to float64, unless it is that already."""
    return view if view.dtype == np.float64 else map_shared(lambda x: at_least_float32(x).astype(np.float64), view)


def floats_as_float64(view: Array) -> Array:
    """Convert floats to float64, and return integers as they are."""
    return as_float64(view) if is_float_array(view) else view


def as_matrices(view: Array, stacked: list[int], rows: list[int], columns: list[int]) -> Array:
    """Return a view as a stack of float64 matrices, merging each of the three groups of axes into one axis."""
    if view.size >= settings().small_array and _copying_cost(view, rows) < _copying_cost(view, columns):
        return _merge_axes(view, stacked, columns, rows).transpose(0, 2, 1)
    return _merge_axes(view, stacked, rows, columns)


def _merge_axes(view: Array, *groups: list[int]) -> Array:
    """Return a float64 array that has one axis for each group, and is contiguous along the last."""
    sizes = [math.prod([view.shape[axis] for axis in group]) for group in groups]
    arranged = at_least_float32(view.transpose([axis for group in groups for axis in group]))
    if arranged.dtype == np.float64 and (merged := arranged.reshape(sizes)).strides[-1] == 8:
        return merged
    return arranged.astype(np.float64, order="C", copy=False).reshape(sizes)


def _copying_cost(view: Array, innermost: list[int]) -> float:
    """Estimate the nanoseconds per element to copy with these axes innermost. Short runs and long strides are slow."""
    moving = [(view.shape[axis], view.strides[axis]) for axis in reversed(innermost) if view.shape[axis] > 1]
    if not moving:
        return math.inf
    run, stride = moving[0]
    for size, outer_stride in moving[1:]:
        if outer_stride != run * stride:
            break
        run *= size
    return float(8 / run + min(1, (abs(stride) / view.itemsize - 1) / 8))
