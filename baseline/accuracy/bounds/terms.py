"""Counting the terms of a sum that can cause a rounding error.

Adding zero is exact, so a long sum of sparse data has the error bound of a short sum.
"""

import math

import numpy as np

from ...core.data_types import Array, Values
from ..profile import FLOAT32, Arithmetic
from .call import Call

LONG_SUM = 32  # a sum of up to this many terms keeps WPT's budget, whatever its data
_MAX_SPARSE_SHARE = 0.25  # data is sparse if at most this share of the terms is non-zero
# Roundings for each term of an online softmax, whose rescaling at a new maximum takes an exp, a product and a sum.
ONLINE_SOFTMAX_ROUNDINGS = 7


def is_sparse(call: Call, *factors: str) -> bool:
    """Return whether the call's sums are long, and few products of the named operands are likely to be non-zero."""
    if call.terms <= LONG_SUM and not call.is_coarse:  # a coarse type has no budget to keep
        return False
    densities = [int(np.count_nonzero(call.raw(name) != 0)) / call.raw(name).size for name in factors]
    return math.prod(densities) <= _MAX_SPARSE_SHARE


def propagation_factor(sparse: bool) -> int:
    """Return the factor for the error that a sum inherits from its terms.

    A sparse sum counts no rounding for a zero term. If that term is inexact, adding it can double its error.
    """
    return 2 if sparse else 1


def sparse_count_or_all(terms: Values, count: int) -> Values:
    """Return `terms` where they are a small share of a long sum of `count` terms, and `count` elsewhere."""
    return np.where(terms <= _MAX_SPARSE_SHARE * count, terms, count) if count > LONG_SUM else count


def is_long_narrow_sum(arithmetic: Arithmetic, count: int) -> bool:
    """Return whether a sum of `count` terms is long and may be accumulated in less than float32."""
    return count > LONG_SUM and arithmetic.accumulator.epsilon > FLOAT32.epsilon


def effective_terms(arithmetic: Arithmetic, shares: Array, axes: tuple[int, ...], each: int = 1) -> Values:
    """Return the number of roundings that bounds the error of each sum over `axes`, if a few terms dominate it.

    `shares` is each term's fraction of its sum, and a term causes `each` roundings. Small terms add up to at most 1 + n
    ε / 2 times their sum in any order (Jeannerod and Rump, 2013), and the error of adding that to the large terms is at
    most its own size. Every term also counts a float32 rounding, for a running mean or maximum.
    """
    count, epsilon = math.prod(shares.shape[axis] for axis in axes), arithmetic.accumulator.epsilon
    unit_roundoff = epsilon * arithmetic.rounding
    costs = np.minimum(shares * ((1 + 2 * count * unit_roundoff) / unit_roundoff), 1)
    return sparse_count_or_all(each * (costs.sum(axes, keepdims=True) + count * FLOAT32.epsilon / epsilon), count)


def nonzero(call: Call, parameter: str) -> Array:
    """Return 1.0 for each non-zero element of an operand and 0.0 for the others. Summing this counts terms."""
    return np.asarray(call.raw(parameter) != 0, np.float64)
