"""How many of a sum's terms round. Adding zero is exact, so a long sum of sparse data has a short sum's error."""

import math

import numpy as np

from ...core.data_types import Array, Values
from ..profile import FLOAT32, Arithmetic
from .call import Call

LONG_SUM = 32  # terms; up to here WPT's budget stands, whatever the data
_SPARSE = 0.25  # the share of non-zero terms below which they are worth counting
RESCALING = (
    7  # roundings' worth for each term of a running sum of exponentials: a new maximum's `exp`, a product, a sum
)


def is_sparse(call: Call, *factors: str) -> bool:
    if call.terms <= LONG_SUM:
        return False
    return math.prod(int(np.count_nonzero(call.raw(name) != 0)) / call.raw(name).size for name in factors) <= _SPARSE


def if_few(terms: Values, count: int) -> Values:
    """Those that round among `count` terms, or all of them where that is not worth telling apart."""
    return np.where(terms <= _SPARSE * count, terms, count) if count > LONG_SUM else count


def has_narrow_long_sum(arithmetic: Arithmetic, count: int) -> bool:
    return count > LONG_SUM and arithmetic.accumulator.epsilon > FLOAT32.epsilon


def weighty_terms(arithmetic: Arithmetic, shares: Array, axes: tuple[int, ...], each: int = 1) -> Values:
    """How many roundings a lane's sum is worth, given each term's share of it. A term has `each` of them.

    Small terms add up to at most 1 + n ε / 2 times their sum in any order (Jeannerod and Rump, 2013), and adding that
    to the others costs at most itself. Every term keeps its float32 roundings, for a running mean or maximum.
    """
    count, epsilon = math.prod(shares.shape[axis] for axis in axes), arithmetic.accumulator.epsilon
    costs = np.minimum(shares * ((1 + count * epsilon) / (epsilon / 2)), 1)
    return if_few(each * (costs.sum(axes, keepdims=True) + count * FLOAT32.epsilon / epsilon), count)


def nonzero(call: Call, parameter: str) -> Array:
    """Ones and zeros, to count with."""
    return np.asarray(call.raw(parameter) != 0, np.float64)
