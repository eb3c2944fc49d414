"""Measuring how far a backend's outputs are from the reference's."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..accuracy.compare import past_largest
from ..accuracy.parts import parts
from ..accuracy.profile import PRECISIONS
from ..core.data_types import Array, type_of

Arrays = Mapping[str, Array]

MISROUNDED_SHARE = 1 / 256  # of quantized values that a correct integer kernel is assumed to round the other way


@dataclass(frozen=True, slots=True)
class Norms:
    """The size of a tensor or of an error. The RMS shows an error that is everywhere, and the peak a local one.

    Each is a pair: for the ordinary elements, and for those where the reference is huge or infinite. The two groups are
    measured apart, or an attention mask of -3e38 would hide every error in the scores beside it.
    """

    rms: Array
    peak: Array

    @property
    def largest(self) -> float:
        """The largest magnitude of any element."""
        return float(self.peak.max())

    def ratio_to(self, other: "Norms") -> float:
        """Return the largest ratio of corresponding norms. Those of `other` must be positive."""
        return float(max((self.rms / other.rms).max(), (self.peak / other.peak).max()))

    def at_least(self, other: "Norms") -> "Norms":
        """Return the larger of each pair of corresponding norms."""
        return Norms(np.maximum(self.rms, other.rms), np.maximum(self.peak, other.peak))


def huge_threshold(array: Array) -> float:
    """Return the magnitude from which an element of this data type may be a mask, or close to overflow."""
    record = type_of(array)
    return record.highest / 4 if record.is_arithmetic_float else math.inf


def absolute_errors(want: Array, got: Array) -> Array:
    """Return |got - want| in float64: infinite for a wrong NaN or infinity, and 0 where the reference is NaN.

    Where the reference is huge, an infinity counts as the next number after the largest finite one.
    """
    wanted, given = want.astype(np.float64), got.astype(np.float64)
    with np.errstate(invalid="ignore"):
        errors = np.asarray(np.abs(wanted - given))
    if errors.max() < math.inf:
        return errors
    limit = past_largest(want)
    clipped = np.abs(np.clip(wanted, -limit, limit) - np.clip(given, -limit, limit))
    errors = np.where(np.abs(wanted) >= huge_threshold(want), clipped, errors)
    return np.where(np.isnan(wanted), 0.0, np.where(np.isnan(errors), math.inf, errors))


def distance(want: Array, got: Array | None = None) -> Norms:
    """Return the norms of `got - want`, or of `want` itself if `got` is None."""
    energy, peak, threshold = np.zeros(2), np.zeros(2), huge_threshold(want)
    for part in parts(want.shape):
        wanted = np.ravel(want[part]).astype(np.float64)
        sizes = np.abs(wanted)
        errors = sizes if got is None else np.abs(_difference(wanted, got[part]))
        groups = [errors]
        if not (sizes.max() < threshold and errors.max() < math.inf):
            own = np.ravel(want[part])
            errors = absolute_errors(own, np.zeros_like(own) if got is None else np.ravel(got[part]))
            groups = [errors[~(sizes >= threshold)], errors[sizes >= threshold]]
        for i, group in enumerate(groups):
            energy[i] += group @ group
            peak[i] = group.max(initial=peak[i])
    return Norms(np.sqrt(energy / want.size), peak)


def _difference(wanted: Array, got: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.asarray(wanted - np.ravel(got).astype(np.float64))


def error_sizes(want: Arrays, got: Arrays) -> tuple[float, float]:
    """Return the worst output's relative L2 error, and the largest absolute error of any element.

    Both are infinite for a wrong NaN or infinity. The relative error is also infinite if the reference is zero.
    """
    relative = largest = 0.0
    for name, array in want.items():
        if (error := distance(array, got[name])).largest:
            pairs = zip(error.rms.tolist(), distance(array).rms.tolist())
            relative = max(relative, *(rms / size if size else math.inf for rms, size in pairs if rms))
            largest = max(largest, error.largest)
    return relative, largest


def one_rounding(want: Array) -> Norms:
    """Return the error of rounding each element once. For integers, that is one step in a few of them."""
    record = type_of(want)
    if not record.is_float:
        return Norms(np.full(2, math.sqrt(MISROUNDED_SHARE)), np.ones(2))
    precision, size = PRECISIONS[record.name], distance(want)
    return Norms(*(precision.epsilon / 2 * np.maximum(x, precision.smallest_normal) for x in (size.rms, size.peak)))


def error_in_roundings(want: Arrays, got: Arrays) -> float:
    """Return the worst output's error as a multiple of one rounding: a cheap upper limit on `noise.noise_ratio`."""
    errors = ((array, distance(array, got[name])) for name, array in want.items())
    return max(error.ratio_to(one_rounding(array)) if error.largest else 0.0 for array, error in errors)


def has_gross_error(want: Array, got: Array) -> bool:
    """Return whether `got` has a NaN or an infinity that the reference lacks, or has lost a mask or an infinity."""
    threshold = huge_threshold(want)
    is_lost = ((want <= -threshold) & (got > -threshold / 2)) | ((want == math.inf) & (got < threshold / 2))
    return bool(is_lost.any()) or distance(want, got).largest == math.inf
