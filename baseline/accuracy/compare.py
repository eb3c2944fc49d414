"""Comparing one output of a backend with its expected data type, shape and values. See docs/comparing.md."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core.data_types import Array, Values, data_type_of, type_of
from ..core.json_numbers import encode_data
from .allowance import Expected, Tolerance
from .parts import parts
from .tightness import count_judged

_MAX_LISTED = 512
_LABELS = ("expected", "got")


@dataclass(frozen=True, slots=True)
class Mismatch:
    """A description of how an output differs from the expected one."""

    cause: str  # a short label, such as "imprecise", by which reports group failures
    message: str
    wrong: tuple[int, ...] = ()  # flat indices: the worst element, then the first few others


@dataclass(frozen=True, slots=True)
class Worst:
    """The error and the allowed error of the finite element whose ratio of the two is highest.

    Both are in ULP. For integers, one ULP is 1.
    """

    error: float
    allowed: float


@dataclass(frozen=True, slots=True)
class Assessment:
    """The result of comparing an output, with figures for reports."""

    mismatch: Mismatch | None
    judged: int  # the number of elements whose allowed error is small; see tightness.py
    worst: Worst | None  # None if every finite element that is compared is exact


def compare(
    name: str, expected: Expected, got: Array, tolerance: Tolerance, labels: tuple[str, str] = _LABELS
) -> Mismatch | None:
    """Return how the output `name` differs from what is expected, or None if it is right.

    `labels` are the words that the message puts before the expected value and the value given.
    """
    return _examine(name, expected, got, tolerance, labels)[0]


def assess(name: str, expected: Expected, got: Array, tolerance: Tolerance) -> Assessment:
    """Compare an output with its expected values, count the tightly checked elements, and find the worst error."""
    mismatch, closest = _examine(name, expected, got, tolerance, _LABELS)
    worst = None if closest is None else _in_ulps(expected, got, closest, tolerance)
    return Assessment(mismatch, count_judged(expected, tolerance), worst)


def wrong_elements(expected: Expected, got: Array, tolerance: Tolerance) -> Array:
    """Return a mask of the wrong elements of an output that has the right data type and shape."""
    wrong = np.zeros(got.size, bool)
    for start, right, _ in _compared_parts(expected, got, tolerance):
        wrong[start : start + right.size] = ~right
    return wrong.reshape(got.shape)


def _compared_parts(expected: Expected, got: Array, tolerance: Tolerance) -> Iterator[tuple[int, Array, Array]]:
    """Compare an output block by block, and skip the blocks that have the expected bytes.

    For each other block, yield the flat index at which it starts, and the two arrays of `_compare_elements`.
    """
    matched = np.array([index for index, value in expected.alternatives if got.flat[index] == value], np.int64)
    end = 0
    for part in parts(got.shape):
        wanted, given = np.ravel(expected.values[part]), np.ravel(got[part])
        start, end = end, end + wanted.size
        if wanted.tobytes() != given.tobytes():
            bounds = None if expected.bounds is None else np.ravel(expected.bounds[part])
            right, share = _compare_elements(wanted, given, bounds, tolerance)
            alternatives = matched[(start <= matched) & (matched < end)] - start
            right[alternatives], share[alternatives] = True, 0
            yield start, right, share


def _examine(
    name: str, expected: Expected, got: Array, tolerance: Tolerance, labels: tuple[str, str]
) -> tuple[Mismatch | None, int | None]:
    """Return the mismatch, and the flat index of the finite element that uses most of its allowed error."""
    want = expected.values
    if got.dtype != want.dtype:
        message = f"{name}: {labels[0]} data type {data_type_of(want)}, {labels[1]} {data_type_of(got)}"
        return Mismatch("wrong data type", message), None
    if got.shape != want.shape:
        message = f"{name}: {labels[0]} shape {list(want.shape)}, {labels[1]} {list(got.shape)}"
        return Mismatch("wrong shape", message), None

    count, worst, closest = 0, _RunningArgmax(), _RunningArgmax()
    first: list[int] = []
    for start, right, share in _compared_parts(expected, got, tolerance):
        closest.update(start, share if share.max() < np.inf else np.where(share < np.inf, share, 0))
        if not right.all():
            wrong = np.flatnonzero(~right)
            worst.update(start, np.where(right, 0, np.maximum(share, 1)))
            first += (wrong[: _MAX_LISTED - len(first)] + start).tolist()
            count += wrong.size
    if worst.index is None:
        return None, closest.index
    cause, detail = _describe(expected, got, worst.index, tolerance, labels)
    location = [int(i) for i in np.unravel_index(worst.index, want.shape)]
    message = f"{name}{location}: {detail}; {count} of {want.size} elements wrong"
    return Mismatch(cause, message, (worst.index, *(index for index in first if index != worst.index))), closest.index


@dataclass(slots=True)
class _RunningArgmax:
    """The flat index of the highest positive score seen so far. The first one wins a tie."""

    index: int | None = None
    score: float = 0

    def update(self, start: int, scores: Array) -> None:
        """Take in the scores of consecutive elements, the first of which has the flat index `start`."""
        at = int(scores.argmax())
        if scores[at] > self.score:
            self.index, self.score = start + at, float(scores[at])


def ulp_distance(a: Array, b: Array) -> Array:
    """Return the number of representable values from each element of `a` to that of `b`, as WPT counts ULP."""
    a, b = _ordinal(a), _ordinal(b)
    distance: Array = np.maximum(a, b).astype(np.uint64) - np.minimum(a, b).astype(np.uint64)
    return distance


def _ordinal(values: Array) -> Array:
    """Map values to integers such that neighbouring representable values differ by 1, and both zeros are 0."""
    record = type_of(values)
    if not record.is_float:
        return values.astype(np.int8) if record.is_packed else values
    bits = np.asarray(values).view(f"int{record.bits}")
    sign = bits >> (record.bits - 1)  # all ones for a negative number
    return np.asarray(((bits & np.iinfo(bits.dtype).max) ^ sign) - sign)


def past_largest(values: Array) -> float:
    """Return the power of two above the data type's largest number. Comparisons count an infinity as this."""
    return math.ldexp(1, math.frexp(type_of(values).highest)[1])


def _absolute_error(want: Array, got: Array) -> Values:
    if not type_of(want).is_float:
        return ulp_distance(want, got).astype(np.float64)
    with np.errstate(invalid="ignore"):
        return np.abs(want.astype(np.float64) - got.astype(np.float64))


def _compare_elements(want: Array, got: Array, bounds: Array | None, tolerance: Tolerance) -> tuple[Array, Array]:
    """Return a mask of the right elements, and the ratio of each element's error to its allowed error.

    The ratio is infinite for a wrong NaN or infinity.
    """
    with np.errstate(all="ignore"):
        error = _absolute_error(want, got)
        measured = ulp_distance(want, got).astype(np.float64) if tolerance.metric == "ULP" else error
        right, share = measured <= tolerance.value, measured / (tolerance.value or 1e-30)
        if bounds is not None:
            right |= error <= bounds
            share = np.fmin(share, error / bounds)
        if not error.max() < np.inf:
            at = np.flatnonzero(~np.isfinite(error))
            right[at] = _compare_non_finite(want[at], got[at], 0.0 if bounds is None else bounds[at], tolerance)
            share[at] = np.where(right[at], 0, np.inf)
        if tolerance.signed_zero and type_of(want).is_float:
            flipped = (want == 0) & (got == 0) & (np.signbit(want) != np.signbit(got))
            right &= ~flipped if bounds is None else ~flipped | np.isinf(bounds)
        return right, share


def _compare_non_finite(want: Array, got: Array, bounds: Values, tolerance: Tolerance) -> Values:
    """Return a mask of the right elements, among pairs that hold a NaN or an infinity.

    An infinity matches a finite number only if the allowed error reaches beyond the data type's range.
    """
    limit = past_largest(want)
    error = np.abs(np.clip(want.astype(np.float64), -limit, limit) - np.clip(got.astype(np.float64), -limit, limit))
    measured = ulp_distance(want, got) if tolerance.metric == "ULP" else error
    may_overflow = np.isfinite(want) & np.isinf(got) & (measured < tolerance.value)
    return (want == got) | (np.isnan(want) & np.isnan(got)) | (error < bounds) | may_overflow | np.isinf(bounds)


def _in_ulps(expected: Expected, got: Array, index: int, tolerance: Tolerance) -> Worst:
    """Return the error and the allowed error of the element at a flat index, both converted to ULP."""
    want, given = expected.values.flat[index : index + 1], got.flat[index : index + 1]
    distance = float(ulp_distance(want, given)[0])
    absolute = 0.0 if expected.bounds is None else float(expected.bounds.flat[index])
    if tolerance.metric == "ATOL":
        absolute = max(absolute, tolerance.value)
    allowed = absolute * distance / float(_absolute_error(want, given)[0])
    return Worst(distance, max(allowed, tolerance.value) if tolerance.metric == "ULP" else allowed)


def _describe(
    expected: Expected, got_values: Array, index: int, tolerance: Tolerance, labels: tuple[str, str]
) -> tuple[str, str]:
    """Return the short cause and the full description of the wrong element at a flat index."""
    want, got = expected.values.flat[index : index + 1], got_values.flat[index : index + 1]
    error, distance = float(_absolute_error(want, got)[0]), int(ulp_distance(want, got)[0])
    text = f"{labels[0]} {encode_data(want)[0]}, {labels[1]} {encode_data(got)[0]}"
    allowance = f"{tolerance.value:g} ULP" if tolerance.metric == "ULP" else f"{tolerance.value:g}"
    if expected.bounds is not None and expected.bounds.flat[index]:
        allowance += f" or {expected.bounds.flat[index]:g}"
    if not type_of(want).is_float:
        lost_bits = 2**24 < abs(int(want[0])) > distance * 2**20
        return "low bits lost" if lost_bits else "wrong values", f"{text}, off by {distance}, allowed {allowance}"
    if math.isnan(got[0]) or math.isnan(want[0]):
        return "unexpected NaN" if math.isnan(got[0]) else "NaN lost", f"{text}, and NaN matches only NaN"
    if math.isinf(want[0]) and not math.isinf(got[0]):
        return "infinity lost", f"{text}, and the tolerance does not apply to an infinity"
    if want[0] == got[0]:
        return "sign of zero", f"{text}, and this case checks the sign of zero"
    close = error <= abs(float(want[0])) / 100 < math.inf
    cause = "unexpected infinity" if math.isinf(got[0]) else "imprecise" if close else "wrong values"
    return cause, f"{text}, off by {error:.3g} ({distance} ULP), allowed {allowance}"
