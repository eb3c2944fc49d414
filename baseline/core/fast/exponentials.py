"""Sums of the exponentials of float32 values below 1, to more bits than float64 has, by way of a table."""

from decimal import Context
from functools import cache

import numpy as np

from ..data_types import Array
from .exact import CloseSum, cut, rounded_to
from .rounding import EPSILON
from .terms import SHORT_RUN, Terms

_STEPS, HIGHEST, _LOWEST = 1024, 1, -128  # the table's steps in a unit, and its ends; exp(-128) is below float32
DROPPED = 2.0**-184  # the most that a term below the table is worth
_ANCHOR = 4.0  # multiples of its last bit add up exactly, while their sum is below 8


def _steps(x: Array) -> tuple[Array, Array]:
    """The nearest place in the table, and exactly what is left."""
    nearest, rest = cut(x.clip(_LOWEST, HIGHEST), np.float32(3 * 2**22 / _STEPS))
    nearest -= _LOWEST
    nearest *= _STEPS
    return nearest.astype(np.intp), rest.astype(np.float64)


def sum_near_one(x: Array) -> tuple[Array, Array, float]:
    """Over the first axis: an exact part, the rest, and an error of some 2^-60. It holds for sums up to 2."""
    index, r = _steps(np.ascontiguousarray(x.T))
    coarse, fine = (column.take(index, mode="wrap") for column in _anchored_table())
    rest = r * (1 / 24)
    for coefficient in (1 / 6, 1 / 2, 1):
        rest += coefficient
        rest *= r
    rest *= np.add(coarse, fine, out=r)
    rest += fine
    rest, depth = rest.T, 0
    while len(rest) > 1:  # in halves, so that a term passes through few additions
        half, depth = len(rest) // 2, depth + 1
        rest[:half] += rest[-half:]
        rest = rest[: len(rest) - half]
    reach = 1 / _STEPS + len(x) * _ANCHOR * EPSILON  # of the rest's sum
    return coarse @ np.ones(len(x)), rest[0], reach * (depth + 8) * EPSILON / 2 + 2.0**-60


def add_exponentials(x: Array, total: CloseSum) -> None:
    """exp(x) = (head + tail) * exp(r), from a table. `head` has 26 bits and r has 24, so their product is exact."""
    index, r = _steps(x := x.T)
    head, tail = (column.take(index, mode="wrap") for column in _table())
    small = r * (1 / 120)
    for coefficient in (1 / 24, 1 / 6, 1 / 2):
        small += coefficient
        small *= r
    small *= r
    small *= head + tail
    if x.max() <= -1 / 8:  # then 1 + r has 27 bits, and its product with `head` is exact too
        r += 1
        head *= r
    else:
        Terms((head * r).T, 1).add_closely(total)
        r += 1
        ones = index == -_LOWEST * _STEPS  # apart, lest they set the scale for terms far smaller
        total.add(ones.sum(1, np.float64))
        head -= ones
    tail *= r
    small += tail
    Terms(head.T, 1).add_closely(total)
    rest = Terms(small.T, 1, run=SHORT_RUN)
    total.add_estimate(estimate := rest.estimate(), estimate * ((rest.depth + 16) * EPSILON))  # none is negative


@cache
def _table() -> tuple[Array, Array]:
    """The exponential of each step, in two parts. The lowest counts as zero."""
    context, bits = Context(prec=90, Emin=-999, Emax=999, traps=[]), 400

    def fixed(numerator: int, denominator: int) -> int:
        top, bottom = context.exp(context.divide(numerator, denominator)).as_integer_ratio()
        return (top << bits) // bottom

    heads, tails, value, step = [0.0], [0.0], fixed(_LOWEST, 1), fixed(1, _STEPS)
    for i in range(_LOWEST * _STEPS + 1, HIGHEST * _STEPS + 1):
        value = value * step >> bits if i else 1 << bits
        tail = value & ((1 << (value.bit_length() - 26)) - 1)
        heads.append(float(value - tail))
        tails.append(float(tail))
    return np.ldexp(heads, -bits), np.ldexp(tails, -bits)


@cache
def _anchored_table() -> tuple[Array, Array]:
    heads, tails = _table()
    coarse = rounded_to(heads + tails, _ANCHOR)
    return coarse, (heads - coarse) + tails
