"""Sums and products that round after every step, in a chosen order."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from .arrays import Array

ORDERS = ("forward", "backward", "pairwise")
_MAX_TERMS_AT_ONCE = 1 << 22
_MIN_ROWS_TO_VECTORIZE = 256  # with this many sums, advancing all of them together beats doing each in turn


def reduce_in_order(terms: Array, order: str, combine: np.ufunc = np.add) -> Array:
    """Reduce along the last axis in the given order, rounding after each step.

    It uses `ufunc.accumulate`, which is sequential, because `ufunc.reduce` chooses its own order.
    """
    if order != "pairwise":
        ordered = terms if order == "forward" else terms[..., ::-1]
        if terms.size >= _MIN_ROWS_TO_VECTORIZE * terms.shape[-1]:
            return reduce(combine, np.moveaxis(ordered, -1, 0))
        return combine.accumulate(ordered, axis=-1, dtype=terms.dtype)[..., -1].copy()
    while (count := terms.shape[-1]) > 1:
        pairs = combine(terms[..., : count - 1 : 2], terms[..., 1::2])
        terms = np.concatenate([pairs, terms[..., -1:]], axis=-1) if count % 2 else pairs
    return terms[..., 0]


def prefix_sums(terms: Array, order: str) -> Array:
    """Return the inclusive cumulative sums along the last axis, added in the given order."""
    if order == "forward":
        return np.add.accumulate(terms, axis=-1, dtype=terms.dtype)
    sums, count = terms.copy(), terms.shape[-1]
    if order == "backward":
        for distance in range(1, count):
            sums[..., distance:] += terms[..., :-distance]
    else:
        for level in range((count - 1).bit_length()):
            sums[..., 2**level :] = sums[..., 2**level :] + sums[..., : -(2**level)]
    return sums


def dot(total: Callable[[Array], Array], a: Array, b: Array, present: Array = None) -> Array:
    """Multiply `a` by `b`, and sum along the last axis with `total`. Terms where `present` is false count as zero."""
    given = np.broadcast_arrays(*(_terms_outermost(x) for x in (a, b, present) if x is not None))
    return _dot_in_chunks(total, *given)


def _terms_outermost(array: Array) -> Array:
    """Return a copy whose last axis is outermost in memory, so that each step of a sum reads contiguous data."""
    return np.moveaxis(np.moveaxis(array, -1, 0).copy(), 0, -1)


def _dot_in_chunks(total: Callable[[Array], Array], *operands: Array) -> Array:
    """Compute `dot`, splitting the operands in half until the array of products is small enough to hold."""
    a, b, *present = operands
    axis = next((axis for axis, size in enumerate(a.shape[:-1]) if size > 1), None)
    if a.size > _MAX_TERMS_AT_ONCE and axis is not None:
        halves = zip(*(np.array_split(operand, 2, axis) for operand in operands))
        return np.concatenate([_dot_in_chunks(total, *half) for half in halves], axis)
    terms = np.moveaxis(np.zeros((a.shape[-1], *a.shape[:-1]), np.result_type(a, b)), 0, -1)
    return total(np.multiply(a, b, out=terms, where=present[0] if present else True))
