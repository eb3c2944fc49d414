"""Finding the output elements that a case checks tightly. Reports call them "judged".

An element is judged if its allowed error is at most a tenth of its magnitude, or of its tensor's mean magnitude.
"""

import numpy as np

from ..core.data_types import Array, Values, type_of
from .allowance import EXACT, Expected, Tolerance
from .parts import magnitude_or_zero, part_of, parts
from .profile import PRECISIONS

_MAX_RELATIVE_ALLOWANCE = 0.1


def count_judged(expected: Expected, tolerance: Tolerance) -> int:
    """Return how many elements of an output have a small allowed error, from both their bounds and the tolerance."""
    values, bounds = expected.values, expected.bounds
    if bounds is None and not tolerance.value:
        return values.size
    mean, judged = _mean_magnitude(values), 0
    for part in parts(values.shape):
        radius = 0.0 if bounds is None else part_of(bounds, part)
        judged += int(np.count_nonzero(_is_tight(values[part], radius, tolerance, mean)))
    return judged


def is_judged(values: Array, radius: Array, tolerance: Tolerance = EXACT) -> Values:
    """Return a mask of the elements whose allowed error is small. An unspecified element is never one of them."""
    return _is_tight(values, radius, tolerance, _mean_magnitude(values))


def _mean_magnitude(values: Array) -> float:
    """Return the mean absolute value, or 1 for a tensor of zeros, which has no scale of its own."""
    total = sum(float(magnitude_or_zero(values[part]).sum()) for part in parts(values.shape))
    return total / values.size if total else 1.0


def _is_tight(values: Array, radius: Values, tolerance: Tolerance, mean: float) -> Values:
    size, record = magnitude_or_zero(values), type_of(values)
    width: Values = tolerance.value
    if tolerance.metric == "ULP" and record.is_float:
        precision = PRECISIONS[record.name]
        width = tolerance.value * precision.epsilon * np.maximum(size, precision.smallest_normal)
    return np.maximum(radius, width) <= _MAX_RELATIVE_ALLOWANCE * np.maximum(size, mean)
