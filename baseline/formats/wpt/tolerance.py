"""Replacing a case's per-element error bounds by the single tolerance that a WPT test has."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...accuracy.allowance import Expected, Tolerance
from ...accuracy.compare import ulp_distance
from ...accuracy.parts import magnitude_or_zero
from ...accuracy.tightness import is_judged
from ...core.data_types import Array, Values, type_of
from ...fixtures.case import Case


def with_one_tolerance(case: Case) -> Iterator[Case]:
    """Yield copies of a case that have one ULP or absolute tolerance in place of error bounds, the tightest first.

    Each accepts every value that the case accepts, and is tight enough to check every element that the case checks.
    """
    outputs = list((case.expected or {}).values())
    bounds = [output.bounds for output in outputs if output.bounds is not None]
    if not any(bound.any() for bound in bounds) or any(np.isinf(bound).any() for bound in bounds):
        return
    allowances = [allowance_of(output, case.tolerance) for output in outputs]
    absolute = Tolerance("ATOL", max(float(allowance.max()) for allowance in allowances))
    relative = Tolerance("ULP", max(map(_ulps_to_reach, outputs, allowances)))
    bare = {name: replace(output, bounds=None) for name, output in (case.expected or {}).items()}
    pairs = list(zip(outputs, bare.values()))

    def total_width(tolerance: Tolerance) -> float:
        return sum(float(allowance_of(output, tolerance).sum()) for output in bare.values())

    for tolerance in sorted((relative, absolute), key=total_width):
        if all(np.all(_judged(new, tolerance) >= _judged(old, case.tolerance)) for old, new in pairs):
            yield replace(case, expected=bare, tolerance=tolerance)


def _judged(output: Expected, tolerance: Tolerance) -> Values:
    """Return, for each element, whether its allowed error is at most a tenth of its own or its tensor's magnitude."""
    return is_judged(output.values, np.zeros(()) if output.bounds is None else output.bounds, tolerance)


def allowance_of(output: Expected, tolerance: Tolerance) -> Array:
    """Return the largest absolute error that is accepted for each element of an output."""
    size = magnitude_or_zero(output.values)
    width: Values = tolerance.value
    if tolerance.metric == "ULP" and type_of(output.values).is_float:
        bits = f"u{output.values.itemsize}"
        highest = np.array(type_of(output.values).highest, output.values.dtype).view(bits)
        above = np.minimum(size.astype(output.values.dtype).view(bits) + np.floor(width), highest)
        width = np.asarray(above).astype(bits).view(output.values.dtype) - size
    return np.asarray(np.maximum(width, 0.0 if output.bounds is None else output.bounds) + np.zeros(size.shape))


def _ulps_to_reach(output: Expected, allowance: Array) -> int:
    """Return the smallest ULP tolerance that covers the absolute error `allowance` at every element."""
    if not type_of(output.values).is_float:
        return int(allowance.max())
    size = magnitude_or_zero(output.values)
    # Floats lie closer together toward zero, so that side takes more steps.
    ends = (size, np.maximum(size - allowance, type_of(output.values).lowest))
    return int(ulp_distance(*(np.ravel(end).astype(output.values.dtype) for end in ends)).max())
