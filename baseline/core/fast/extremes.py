"""The largest and smallest terms over a tile, and where they are. The first `summed` axes of a box are folded."""

from collections.abc import Iterable

import numpy as np

from ..data_types import Array, Values
from ..functions import maximum, minimum, select
from .rounding import points_of
from .terms import picked
from .views import footprint, singles

_FEW_TERMS, _MANY_POINTS = 32, 1024


def extreme(boxes: Iterable[Array], summed: int, largest: bool) -> Values:
    result = None
    for box in map(singles, boxes):
        part = _reduced(np.maximum if largest else np.minimum, box, summed)
        if box.dtype.kind == "f" and not part.all():
            part = _with_signed_zeros(part, box, summed, largest)
        result = part if result is None else (maximum if largest else minimum)(result, part)
    return result


def _reduced(choose: np.ufunc, box: Array, summed: int) -> Array:
    for _ in range(summed):
        if box.flags.c_contiguous or len(box) > _FEW_TERMS or box[0].size < _MANY_POINTS:
            break
        summed -= 1
        box = _reduced_by_shifts(choose, box)
    return np.asarray(choose.reduce(box, tuple(range(summed)))) if summed else box


def _reduced_by_shifts(choose: np.ufunc, box: Array) -> Array:
    """NumPy is slow to reduce a short axis."""
    if len(box) == 1:
        return np.asarray(box[0])
    result: Array = choose(box[0], box[1], order="C")
    for part in box[2:]:
        choose(result, part, out=result)
    return result


def _with_signed_zeros(part: Array, box: Array, summed: int, largest: bool) -> Values:
    """NumPy picks between +0 and -0 by CPU. As integers, +0 is above all negative floats and -0 is below all."""
    bits = box.view(f"i{box.itemsize}")
    sign = np.iinfo(bits.dtype).min
    if footprint(bits).min() != sign:
        return part
    choose, is_zero = np.maximum if largest else np.minimum, part == 0
    if np.count_nonzero(is_zero) * 8 > is_zero.size or not part.flags.owndata:
        return select(is_zero, (_reduced(choose, bits, summed) & sign).view(part.dtype), part)
    points = points_of(is_zero)
    part[points] = (choose.reduce(picked(bits, summed, points)) & sign).view(part.dtype)
    return part


def index_of_extreme(boxes: Iterable[Array], largest: bool) -> Values:
    best: Values = None
    index: Values = None
    start, previous = 0, None
    for box in map(singles, boxes):
        first = box.argmax(0) if largest else box.argmin(0)
        if previous is None:
            index = first
        else:
            best = _at(previous, index) if best is None else best
            value = _at(box, first)
            wins = ((value > best) if largest else (value < best)) | ((value != value) & (best == best))
            best, index = np.where(wins, value, best), np.where(wins, first + start, index)
        start, previous = start + len(box), box
    return index


def _at(box: Array, index: Values) -> Values:
    return np.take_along_axis(box, np.asarray(index)[None], 0)[0]
