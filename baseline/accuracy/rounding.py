"""Rounding bounds up, so that they are short to write, few in kind, and blind to the CPU's last bits."""

import math
from functools import cache

import numpy as np

from ..core.data_types import Array

_STEPS = 16  # in each octave
_OFFSET = 1.0137  # a whole step and an odd bit more, so that round numbers do not lie on the edge of a step
_LARGEST = 1e300


def round_up(bounds: Array) -> Array:
    """To a step of its octave, and on to two decimal digits. Whole numbers below 100 stay as they are."""
    fraction, octave = np.frexp(np.minimum(bounds, _LARGEST))
    step = (fraction * (2 * _STEPS) + _OFFSET).astype(np.int64)
    keys = np.ravel(octave * _STEPS + step - _STEPS)
    lowest = int(keys.min())
    table = np.bincount(keys - lowest).astype(np.float64)
    present = np.flatnonzero(table)
    table[present] = [_two_digits(key) for key in (present + lowest).tolist()]
    is_short = (bounds < 100) & (bounds == np.floor(bounds))
    return np.where(is_short, bounds, table[keys - lowest].reshape(np.shape(bounds)))


@cache
def _two_digits(key: int) -> float:
    octave, step = divmod(key, _STEPS)
    value = math.ldexp((_STEPS + step) / (2 * _STEPS), octave)
    digits, exponent = f"{value:.1e}".split("e")
    nearest = float(f"{digits}e{exponent}")
    return nearest if nearest >= value else float(f"{float(digits) + 0.1:.1f}e{exponent}")
