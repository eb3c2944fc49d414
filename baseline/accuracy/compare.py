"""Judging one output by the stored fixture alone: type, then shape, then values."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.data_types import Array, Values
from ..core.location import blocks
from ..core.spelling import encode_data
from .allowance import Expected, Tolerance

_BLOCK = 1 << 18


@dataclass(frozen=True, slots=True)
class Mismatch:
    cause: str  # a few words that similar mismatches share
    message: str
    wrong: tuple[int, ...] = ()  # flat indices: the worst element, then the first few others


def compare(
    name: str, expected: Expected, got: Array, tolerance: Tolerance, words: tuple[str, str] = ("expected", "got")
) -> Mismatch | None:
    want = expected.values
    if got.dtype != want.dtype:
        return Mismatch("wrong data type", f"{name}: {words[0]} data type {want.dtype}, {words[1]} {got.dtype}")
    if got.shape != want.shape:
        return Mismatch("wrong shape", f"{name}: {words[0]} shape {list(want.shape)}, {words[1]} {list(got.shape)}")
    if want.size <= _BLOCK and want.tobytes() == got.tobytes():
        return None

    count, start, worst, worst_excess = 0, 0, 0, -1.0
    first: list[int] = []
    for block in blocks(want.shape, _BLOCK):
        bounds = None if expected.bounds is None else np.ravel(expected.bounds[block])
        excess = _excess(np.ravel(want[block]), np.ravel(got[block]), bounds, tolerance)
        for index, value in expected.alternatives:
            if start <= index < start + excess.size and got.flat[index] == value:
                excess[index - start] = 0
        wrong = np.flatnonzero(excess)
        if wrong.size and excess.max() > worst_excess:
            worst, worst_excess = start + int(excess.argmax()), float(excess.max())
        first += (wrong[: 512 - len(first)] + start).tolist()
        count, start = count + wrong.size, start + excess.size
    if not count:
        return None
    cause, detail = _describe(expected, got, worst, tolerance, words)
    location = [int(i) for i in np.unravel_index(worst, want.shape)]
    message = f"{name}{location}: {detail}; {count} of {want.size} elements wrong"
    return Mismatch(cause, message, (worst, *(index for index in first if index != worst)))


def ulp_distance(a: Array, b: Array) -> Array:
    """WPT's distance: between sign times the bits of |x| for floats, and between the values for integers."""
    if a.dtype.kind == "f":
        a, b = (np.abs(x).view(f"i{x.itemsize}").astype(np.int64) * np.where(np.signbit(x), -1, 1) for x in (a, b))
    distance: Array = np.maximum(a, b).astype(np.uint64) - np.minimum(a, b).astype(np.uint64)
    return distance


def _absolute_error(want: Array, got: Array) -> Values:
    if want.dtype.kind != "f":
        return ulp_distance(want, got).astype(np.float64)
    with np.errstate(invalid="ignore"):
        return np.abs(want.astype(np.float64) - got.astype(np.float64))


def _excess(want: Array, got: Array, bounds: Array | None, tolerance: Tolerance) -> Array:
    """0 where an element is right. Elsewhere, how many times its allowance the error is."""
    with np.errstate(all="ignore"):
        error = _absolute_error(want, got)
        measured = ulp_distance(want, got).astype(np.float64) if tolerance.metric == "ULP" else error
        right = (want == got) | (measured <= tolerance.value)
        excess = measured / (tolerance.value or 1e-30)
        if bounds is not None:
            right |= error <= bounds
            excess = np.fmin(excess, error / bounds)
        if want.dtype.kind == "f":
            undefined = np.isnan(want) | np.isnan(got)
            right = np.where(undefined, np.isnan(want) & np.isnan(got), right)
            excess = np.where(undefined, np.inf, excess)
            if tolerance.signed_zero:
                right &= (want != 0) | (got != 0) | (np.signbit(want) == np.signbit(got))
        if bounds is not None:
            right |= np.isinf(bounds)
        return np.where(right, 0.0, np.fmax(excess, 1.0))


def _describe(
    expected: Expected, got_values: Array, index: int, tolerance: Tolerance, words: tuple[str, str]
) -> tuple[str, str]:
    want, got = expected.values.flat[index : index + 1], got_values.flat[index : index + 1]
    error, distance = float(_absolute_error(want, got)[0]), int(ulp_distance(want, got)[0])
    text = f"{words[0]} {encode_data(want)[0]}, {words[1]} {encode_data(got)[0]}"
    allowance = f"{tolerance.value:g} ULP" if tolerance.metric == "ULP" else f"{tolerance.value:g}"
    if expected.bounds is not None and expected.bounds.flat[index]:
        allowance += f" or {expected.bounds.flat[index]:g}"
    if want.dtype.kind != "f":
        lost_bits = 2**24 < abs(int(want[0])) > distance * 2**20
        return "low bits lost" if lost_bits else "wrong values", f"{text}, off by {distance}, allowed {allowance}"
    if math.isnan(got[0]) or math.isnan(want[0]):
        return "unexpected NaN" if math.isnan(got[0]) else "NaN lost", f"{text}, and NaN matches only NaN"
    if want[0] == got[0]:
        return "sign of zero", f"{text}, and this case checks the sign of zero"
    close = error <= abs(float(want[0])) / 100 < math.inf
    cause = "unexpected infinity" if math.isinf(got[0]) else "imprecise" if close else "wrong values"
    return cause, f"{text}, off by {error:.3g} ({distance} ULP), allowed {allowance}"
