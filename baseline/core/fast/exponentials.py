"""Sums of exp(x) for float32 values x below 1, with more bits than float64 has.

Each argument is reduced to a table entry and a small remainder r, and exp(r) comes from its Taylor series.
"""

from decimal import Context
from functools import cache

import numpy as np

from ..data_types import Array
from .exact import DoubleDoubleSum, high_part, split
from .rounding import EPSILON
from .terms import TermChunk

_STEPS = 1024  # the table has exp(n / 1024) for each integer n in its range
_MIN_ARGUMENT, MAX_ARGUMENT = -128, 1  # exp(-128) is below the range of float32
MAX_DROPPED_TERM = 2.0**-184  # a bound on the exponential of an argument below the table, which counts as zero
_SPLITTING_CONSTANT = 4.0  # multiples of its last bit add up exactly while their sum is below 8


def _reduce_argument(x: Array) -> tuple[Array, Array]:
    """Return the index of the nearest table entry, and the exact remainder of x."""
    nearest, remainder = split(x.clip(_MIN_ARGUMENT, MAX_ARGUMENT), np.float32(3 * 2**22 / _STEPS))
    nearest -= _MIN_ARGUMENT
    nearest *= _STEPS
    return nearest.astype(np.intp), remainder.astype(np.float64)


def sum_near_one(x: Array) -> tuple[Array, Array, float]:
    """Sum exp(x) over the first axis. Return an exact high part, a low part, and an error bound of about 2^-60.

    The bound holds only for sums of at most 2.
    """
    index, r = _reduce_argument(np.ascontiguousarray(x.T))
    coarse, fine = (column.take(index, mode="wrap") for column in _fixed_point_table())
    low = r * (1 / 24)
    for coefficient in (1 / 6, 1 / 2, 1):
        low += coefficient
        low *= r
    low *= np.add(coarse, fine, out=r)
    low += fine
    low, depth = low.T, 0
    while len(low) > 1:  # pairwise summation, so that a term goes through few roundings
        half, depth = len(low) // 2, depth + 1
        low[:half] += low[-half:]
        low = low[: len(low) - half]
    magnitude = 1 / _STEPS + len(x) * _SPLITTING_CONSTANT * EPSILON  # bounds the sum of the low parts' magnitudes
    return coarse @ np.ones(len(x)), low[0], magnitude * (depth + 8) * EPSILON / 2 + 2.0**-60


def add_exponentials(x: Array, total: DoubleDoubleSum) -> None:
    """Add the sum of exp(x) over the first axis to `total`, to about 70 bits.

    It uses exp(x) = (head + tail) * exp(r). `head` has 26 bits and r has 24, so their product is exact.
    """
    index, r = _reduce_argument(x := x.T)
    head, tail = (column.take(index, mode="wrap") for column in _table())
    small = r * (1 / 120)
    for coefficient in (1 / 24, 1 / 6, 1 / 2):
        small += coefficient
        small *= r
    small *= r
    small *= head + tail
    TermChunk((head * r).T, 1).add_to_double_double(total)
    r += 1
    # Heads of exactly 1 are added separately, or the error bound of their sum would swamp tiny terms.
    ones = index == -_MIN_ARGUMENT * _STEPS
    total.add(ones.sum(1, np.float64))
    head -= ones
    tail *= r
    small += tail
    TermChunk(head.T, 1).add_to_double_double(total)
    low = TermChunk(small.T, 1)
    total.add_estimate(estimate := low.estimate(), estimate * ((low.depth + 16) * EPSILON))  # no term is negative


@cache
def _table() -> tuple[Array, Array]:
    """Return the table of exponentials as heads of 26 bits and tails. Its first entry is zero."""
    context, bits = Context(prec=90, Emin=-999, Emax=999, traps=[]), 400

    def fixed_point_exp(numerator: int, denominator: int) -> int:
        top, bottom = context.exp(context.divide(numerator, denominator)).as_integer_ratio()
        return (top << bits) // bottom

    heads, tails, value, step = [0.0], [0.0], fixed_point_exp(_MIN_ARGUMENT, 1), fixed_point_exp(1, _STEPS)
    for i in range(_MIN_ARGUMENT * _STEPS + 1, MAX_ARGUMENT * _STEPS + 1):
        value = value * step >> bits if i else 1 << bits
        tail = value & ((1 << (value.bit_length() - 26)) - 1)
        heads.append(float(value - tail))
        tails.append(float(tail))
    return np.ldexp(heads, -bits), np.ldexp(tails, -bits)


@cache
def _fixed_point_table() -> tuple[Array, Array]:
    """Return the table of exponentials as multiples of 2^-50, which add up exactly, and remainders."""
    heads, tails = _table()
    coarse = high_part(heads + tails, _SPLITTING_CONSTANT)
    return coarse, (heads - coarse) + tails
