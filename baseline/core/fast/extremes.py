"""The largest or smallest term at each output element of a tile, and its index."""

from collections.abc import Iterable

import numpy as np

from ..data_types import Array, Values, is_float_array
from .quick_functions import maximum, minimum, select
from .rounding import points_of
from .settings import settings
from .terms import terms_at
from .views import at_least_float32, footprint

_SHORT_AXIS = 32  # NumPy's own reduction is slow on a strided axis of at most this size


def extreme(chunks: Iterable[Array], reduced: int, largest: bool) -> Values:
    """Return the largest or smallest value over the first `reduced` axes of all chunks. Narrow floats widen."""
    result = None
    for chunk in map(at_least_float32, chunks):
        found = _reduce(np.maximum if largest else np.minimum, chunk, reduced)
        if is_float_array(chunk) and not found.all():
            found = _with_signed_zeros(found, chunk, reduced, largest)
        result = found if result is None else (maximum if largest else minimum)(result, found)
    return result


def _reduce(choose: np.ufunc, chunk: Array, reduced: int) -> Array:
    """Reduce a chunk with `np.maximum` or `np.minimum`. A short axis, as of a pooling window, goes slice by slice."""
    while (
        reduced
        and not chunk.flags.c_contiguous
        and len(chunk) <= _SHORT_AXIS
        and chunk[0].size * 4 >= settings().small_array
    ):
        first, *others = chunk
        chunk, reduced = choose(first, others[0], order="C") if others else first, reduced - 1
        for other in others[1:]:
            choose(chunk, other, out=chunk)
    return np.asarray(choose.reduce(chunk, tuple(range(reduced)))) if reduced else chunk


def _with_signed_zeros(found: Array, chunk: Array, reduced: int, largest: bool) -> Values:
    """Return a chunk's extremes with the right sign on their zeros, which NumPy leaves to the CPU.

    Read as signed integers, +0 is above all negative floats and -0 is below all floats. So the integer extreme has it.
    """
    bits = chunk.view(f"i{chunk.itemsize}")
    sign_bit = np.iinfo(bits.dtype).min
    if footprint(bits).min() != sign_bit:  # there is no -0
        return found
    choose, is_zero = np.maximum if largest else np.minimum, found == 0
    if np.count_nonzero(is_zero) * 8 > is_zero.size or not found.flags.owndata:
        return select(is_zero, (_reduce(choose, bits, reduced) & sign_bit).view(found.dtype), found)
    points = points_of(is_zero)
    found[points] = (choose.reduce(terms_at(bits, reduced, points)) & sign_bit).view(found.dtype)
    return found


def index_of_extreme(chunks: Iterable[Array], largest: bool) -> Values:
    """Return the index of the first NaN, or else of the first largest or smallest value, on the chunks' first axis."""
    best: Values = None
    index: Values = None
    start, previous = 0, None
    for chunk in map(at_least_float32, chunks):
        first = chunk.argmax(0) if largest else chunk.argmin(0)
        if previous is None:
            index = first
        else:
            best = _value_at(previous, index) if best is None else best
            value = _value_at(chunk, first)
            wins = ((value > best) if largest else (value < best)) | ((value != value) & (best == best))
            best, index = np.where(wins, value, best), np.where(wins, first + start, index)
        start, previous = start + len(chunk), chunk
    return index


def _value_at(chunk: Array, index: Values) -> Values:
    return np.take_along_axis(chunk, np.asarray(index)[None], 0)[0]
