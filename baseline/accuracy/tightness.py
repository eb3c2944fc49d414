"""Which elements a case really judges: those whose allowance is small enough to mean something."""

import numpy as np

from ..core.data_types import Array, Values, type_of
from .allowance import EXACT, Expected, Tolerance
from .parts import finite_size, part_of, parts
from .profile import PRECISIONS

_SHARE = 0.1  # of an element's own magnitude, or of its tensor's mean magnitude if that is larger


def count_judged(expected: Expected, tolerance: Tolerance) -> int:
    """How many of an output's elements are judged, counting both the bounds and the case's tolerance."""
    values, bounds = expected.values, expected.bounds
    if bounds is None and not tolerance.value:
        return values.size
    typical, judged = _typical_size(values), 0
    for part in parts(values.shape):
        radius = 0.0 if bounds is None else part_of(bounds, part)
        judged += int(np.count_nonzero(_is_sharp(values[part], radius, tolerance, typical)))
    return judged


def is_judged(values: Array, radius: Array, tolerance: Tolerance = EXACT) -> Values:
    """For each element. An unspecified one, whose radius is NaN or infinite, is not judged."""
    return _is_sharp(values, radius, tolerance, _typical_size(values))


def _size(values: Array) -> Array:
    size = finite_size(values)
    size[np.isnan(size)] = 0
    return size


def _typical_size(values: Array) -> float:
    """A tensor of zeros has no scale of its own, and is measured against 1."""
    total = sum(float(_size(values[part]).sum()) for part in parts(values.shape))
    return total / values.size if total else 1.0


def _is_sharp(values: Array, radius: Values, tolerance: Tolerance, typical: float) -> Values:
    size, record = _size(values), type_of(values)
    width: Values = tolerance.value
    if tolerance.metric == "ULP" and record.is_float:
        precision = PRECISIONS[record.name]
        width = tolerance.value * precision.epsilon * np.maximum(size, precision.smallest_normal)
    return np.maximum(radius, width) <= _SHARE * np.maximum(size, typical)
