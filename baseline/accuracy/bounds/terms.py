"""How many of a sum's terms round. Adding zero is exact, so a long sum of sparse data has a short sum's error."""

import math

import numpy as np

from ...core.data_types import Array
from .call import Call

LONG_SUM = 32  # terms; up to here WPT's budget stands, whatever the data
_SPARSE = 0.25  # the share of non-zero terms below which they are worth counting


def is_sparse(call: Call, *factors: str) -> bool:
    if call.terms <= LONG_SUM:
        return False
    return math.prod(int(np.count_nonzero(call.raw(name) != 0)) / call.raw(name).size for name in factors) <= _SPARSE


def nonzero(call: Call, parameter: str) -> Array:
    """Ones and zeros, to count with."""
    return np.asarray(call.raw(parameter) != 0, np.float64)
