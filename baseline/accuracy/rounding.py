"""Rounding error bounds up to a coarse grid.

Rounded bounds are short to write and compress well, and do not depend on the last bits of a CPU's results.
"""

import math
from functools import cache

import numpy as np

from ..core.data_types import Array

_STEPS_PER_BINADE = 16  # a binade is the range from one power of two to the next
_OFFSET = 1.0137  # slightly more than one step, so that no round number lies on the boundary between two steps
_MAX_BOUND = 1e300


def round_up(bounds: Array) -> Array:
    """Round each bound up by at most 17%, to a number of two decimal digits. Integers below 100 are unchanged."""
    fraction, exponent_of_two = np.frexp(np.minimum(bounds, _MAX_BOUND))
    step = (fraction * (2 * _STEPS_PER_BINADE) + _OFFSET).astype(np.int64)
    keys = np.ravel(exponent_of_two * _STEPS_PER_BINADE + step - _STEPS_PER_BINADE)
    lowest = int(keys.min())
    table = np.bincount(keys - lowest).astype(np.float64)
    present = np.flatnonzero(table)
    table[present] = [_two_digits(key) for key in (present + lowest).tolist()]
    is_short = (bounds < 100) & (bounds == np.floor(bounds))
    return np.where(is_short, bounds, table[keys - lowest].reshape(np.shape(bounds)))


@cache
def _two_digits(key: int) -> float:
    """Return the grid point with index `key`, rounded up to two decimal digits."""
    exponent_of_two, step = divmod(key, _STEPS_PER_BINADE)
    value = math.ldexp((_STEPS_PER_BINADE + step) / (2 * _STEPS_PER_BINADE), exponent_of_two)
    digits, exponent = f"{value:.1e}".split("e")
    nearest = float(f"{digits}e{exponent}")
    return nearest if nearest >= value else float(f"{float(digits) + 0.1:.1f}e{exponent}")
