"""Strided views, and the float64 matrices that BLAS needs of them."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..data_types import Array, Shape, Values
from . import halves

_WORTH_ARRANGING = 4096  # elements


def strided(data: Array, origin: Sequence[int], shape: Sequence[int], strides: Sequence[int]) -> Array:
    if data.dtype.kind not in "fiub":  # NumPy cannot describe another library's type
        return strided(data.view(np.uint8), origin, shape, strides).view(data.dtype)
    if data.flags.c_contiguous:
        return np.ndarray(shape, data.dtype, data, sum(map(int.__mul__, origin, data.strides)), strides)
    return as_strided(part(data, [slice(i, None) for i in origin]), shape, strides)


def part(data: Array, block: Sequence[slice]) -> Array:
    """An array even where there are no axes."""
    index: Values = (*block, ...)
    return np.asarray(data[index])


def spread(values: Values, extent: Shape, rank: int) -> Array:
    """With the axes of `extent` in full, and then `rank` more, of size 1 where the values do not vary."""
    array = np.asarray(values)
    array = array.reshape((1,) * (len(extent) + rank - array.ndim) + array.shape)
    full = extent + array.shape[len(extent) :]
    return array if array.shape == full else np.broadcast_to(array, full)


def footprint(view: Array) -> Array:
    """The memory under overlapping windows, which may hold other values too. Any other array is its own."""
    if view.size < _WORTH_ARRANGING or view.flags.c_contiguous:
        return view
    memory = span(view)
    return view if memory is None or memory.size > view.size else memory


def span(view: Array) -> Array | None:
    """All the memory from a view's lowest element to its highest, if it moves in whole elements."""
    if any(stride % view.itemsize for stride in view.strides):
        return None
    length = 1 + sum((size - 1) * abs(stride) for size, stride in zip(view.shape, view.strides)) // view.itemsize
    forward = part(view, [slice(None, None, -1 if stride < 0 else 1) for stride in view.strides])
    return as_strided(forward, (length,), (view.itemsize,))


def start_in_span(view: Array) -> int:
    """Where in its span a view's first element is."""
    return sum((1 - size) * stride for size, stride in zip(view.shape, view.strides) if stride < 0) // view.itemsize


def sample(view: Array) -> Array:
    """A few of the elements, from all over."""
    return np.asarray(view.flat[:: view.size // 61 | 1])


def peak(view: Array) -> float:
    """No element is larger in size. It is not finite if some element is not."""
    under = footprint(view)
    if under.size < _WORTH_ARRANGING:
        return float(np.abs(under).max())
    if under.dtype == np.float16:
        return float(np.uint16(halves.largest_bits(under)).view(np.float16))
    return float(np.maximum(under.max(), -under.min()))


def mapped(function: Callable[[Array], Array], view: Array) -> Array:
    """An element-wise function of a view, applied once to each element that several windows share."""
    if (under := footprint(view)) is view:
        return function(view)
    result = function(under)
    strides = [stride // view.itemsize * result.itemsize for stride in view.strides]
    return strided(result, [start_in_span(view)], view.shape, strides)


def singles(view: Array) -> Array:
    """float16 as float32, in which NumPy is far quicker. Any other type stays."""
    return mapped(halves.widen, view) if view.dtype == np.float16 else view


def doubles(view: Array) -> Array:
    if view.dtype == np.float16 and view.flags.c_contiguous:
        return halves.widen_to_doubles(view)
    return view if view.dtype == np.float64 else mapped(lambda x: singles(x).astype(np.float64), view)


def as_matrices(view: Array, stacked: list[int], rows: list[int], columns: list[int]) -> Array:
    """As float64, with each of the three groups of axes merged into one."""
    if view.size >= _WORTH_ARRANGING and _copying_cost(view, rows) < _copying_cost(view, columns):
        return _merged(view, stacked, columns, rows).transpose(0, 2, 1)
    return _merged(view, stacked, rows, columns)


def _merged(view: Array, *groups: list[int]) -> Array:
    sizes = [math.prod([view.shape[axis] for axis in group]) for group in groups]
    arranged = view.transpose([axis for group in groups for axis in group])
    arranged = doubles(arranged) if arranged.flags.c_contiguous else singles(arranged)
    if arranged.dtype == np.float64 and (merged := arranged.reshape(sizes)).strides[-1] == 8:
        return merged
    return arranged.astype(np.float64, order="C", copy=False).reshape(sizes)


def _copying_cost(view: Array, innermost: list[int]) -> float:
    """Roughly, in nanoseconds for each element: short runs and long strides are slow."""
    moving = [(view.shape[axis], view.strides[axis]) for axis in reversed(innermost) if view.shape[axis] > 1]
    if not moving:
        return math.inf
    run, stride = moving[0]
    for size, outer_stride in moving[1:]:
        if outer_stride != run * stride:
            break
        run *= size
    return float(8 / run + min(1, (abs(stride) / view.itemsize - 1) / 8))
