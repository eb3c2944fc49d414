"""Which elements a case really judges: those whose allowance is small enough to mean something."""

import numpy as np

from ..core.data_types import Array, Values, type_of
from ..core.location import blocks
from .allowance import EXACT, Expected, Tolerance

_SHARE = 0.1  # of an element's own magnitude, or of its tensor's mean magnitude if that is larger
_BLOCK = 1 << 16


def count_judged(expected: Expected, tolerance: Tolerance) -> int:
    """How many of an output's elements are judged, counting both the bounds and the case's tolerance."""
    values, bounds = expected.values, expected.bounds
    if bounds is None and not tolerance.value:
        return values.size
    typical = _typical_size(values)
    return sum(
        int(np.count_nonzero(_is_sharp(values[block], 0.0 if bounds is None else bounds[block], tolerance, typical)))
        for block in blocks(values.shape, _BLOCK)
    )


def is_judged(values: Array, radius: Array, tolerance: Tolerance = EXACT) -> Values:
    """For each element. An unspecified one, whose radius is NaN or infinite, is not judged."""
    return _is_sharp(values, radius, tolerance, _typical_size(values))


def finite_size(values: Array) -> Array:
    """Magnitudes, with 0 for an infinity: it either decides a result or takes no part in it."""
    size = np.array(values, np.float64)
    np.abs(size, out=size)
    size[size == np.inf] = 0
    return size


def _typical_size(values: Array) -> float:
    """A tensor of zeros has no scale of its own, and is measured against 1."""
    total = sum(float(np.fmax(finite_size(values[block]), 0).sum()) for block in blocks(values.shape, _BLOCK))
    return total / values.size if total else 1.0


def _is_sharp(values: Array, radius: Values, tolerance: Tolerance, typical: float) -> Values:
    size = np.fmax(finite_size(values), 0)
    width: Values = tolerance.value
    if tolerance.metric == "ULP" and type_of(values).is_float:
        facts = np.finfo(values.dtype)
        width = tolerance.value * float(facts.eps) * np.maximum(size, float(facts.tiny))
    return np.maximum(radius, width) <= _SHARE * np.maximum(size, typical)
