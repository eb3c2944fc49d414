"""The error of holding a float tensor in a backend that has fewer bits than its type, or no infinities and NaN."""

import numpy as np

from ...core.data_types import Array, Values, data_type_of
from ..parts import finite_magnitude
from ..profile import Profile
from .rules import UNSPECIFIED, unspecified_where


def as_stored(profile: Profile, values: Array, radius: Array | None) -> Array | None:
    """Return the radius of a float tensor once a backend with this profile has stored it, or None if it is exact."""
    widened: Values = 0.0 if radius is None else radius
    with np.errstate(all="ignore"):
        if profile.narrows(data_type_of(values)):
            widened = _narrowed(profile, values, widened)
        if profile.is_shader:  # a masked attention score keeps its mark, since any huge negative number will do
            widened = np.where(np.isfinite(values) | (widened == np.inf), widened, UNSPECIFIED)
    return np.array(np.broadcast_to(widened, values.shape), np.float64) if np.count_nonzero(widened) else None


def _narrowed(profile: Profile, values: Array, radius: Values) -> Values:
    """Add the error of rounding to the stored precision. An exact value that it can hold stays exact."""
    arithmetic = profile.arithmetic(data_type_of(values))
    stored, size = arithmetic.stored, finite_magnitude(values)
    steps = np.frexp(size)[0] * (2 / stored.epsilon)
    rounds = (steps != np.floor(steps)) | (radius != 0)
    underflows = (size - radius < stored.smallest_normal) & (size + radius > 0)
    error = np.where(rounds, (size + radius) * stored.epsilon * arithmetic.rounding, 0.0)
    error = np.where(underflows, np.maximum(error, arithmetic.underflow), error)
    return unspecified_where((size + radius > stored.largest) & (radius != np.inf), radius + error)
