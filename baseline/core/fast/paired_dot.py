"""Turns the `PairedDot` of a transposed convolution into an ordinary dot product.

The pairs of a tap and an input pixel that reach an output position are solved for, not searched for. So that every
output element has equally many, some lie outside the operands, and are read as zeros.
"""

import math
from collections.abc import Callable

import numpy as np

from ...support.integers import ceil_div
from ..data_types import Array, Values
from ..location import Location
from ..reductions import Dot, PairedDot, Pairs, Term
from ..tensor import Tensor
from .settings import settings
from .views import at_least_float32, map_shared

Solutions = tuple[int, Callable[[Values], tuple[Values, Values]]]  # a count, and the function that gives the k-th pair
Locate = Callable[[Location], Location]

_MAX_STEP = 1 << 30  # so that the product of two steps fits int64


def zero_padded_dot(reduction: PairedDot) -> Dot:
    """Return the equivalent dot product. It may give a false NaN if an operand holds an infinity or NaN."""
    extent, left_at, right_at = _solve_locations(reduction)
    return Dot(extent, _reader(reduction.left, left_at), _reader(reduction.right, right_at), reduction.plus)


def non_finite_dot(reduction: PairedDot, approximate_dot: Callable[[Dot], Array]) -> Dot:
    """Return the equivalent dot product for operands that hold infinities or NaN, which must not meet the padding.

    It sums the finite products, and adds what the others give. That is an infinity if all of them are infinities of
    one sign, and NaN otherwise; two further dot products count them and add up their signs.
    """
    extent, left_at, right_at = _solve_locations(reduction)
    left, right = (reduction.left, left_at), (reduction.right, right_at)
    count: Values = 0.0
    signs: Values = 0.0
    for (tensor, at), (other, other_at) in ((left, right), (right, left)):
        if not tensor.all_finite:
            ones = Tensor.of(np.broadcast_to(np.float32(1), other.shape))
            count += approximate_dot(Dot(extent, _reader(tensor, at, _is_non_finite), _reader(ones, other_at)))
            signs += approximate_dot(Dot(extent, _reader(tensor, at, _infinity_sign), _reader(other, other_at, _sign)))
    non_finite = np.where(count == 0, 0.0, np.where(np.abs(signs) == count, np.copysign(np.inf, signs), np.nan))
    return Dot(extent, _reader(*left, _finite_or_zero), _reader(*right, _finite_or_zero), non_finite + reduction.plus)


def _solve_locations(reduction: PairedDot) -> tuple[tuple[int, ...], Locate, Locate]:
    """Return the extent of the dot product, and the functions that map a term to its location in each operand."""
    counts, nth_pairs = zip(*map(solve_pairs, reduction.pairs))

    def locator(operand_at: Callable[..., Location], side: int) -> Locate:
        return lambda k: operand_at(k[0], *[nth_pair(n)[side] for nth_pair, n in zip(nth_pairs, k[1:])])

    return (reduction.channels, *counts), locator(reduction.left_at, 0), locator(reduction.right_at, 1)


def solve_pairs(pairs: Pairs) -> Solutions:
    """List each of the pairs once. Entries with an index outside its range may also be listed, and are no pairs."""
    position, first, second = pairs
    if max(first.step, second.step) > _MAX_STEP:

        def try_index(i: Values) -> tuple[Values, Values]:
            j, remainder = divmod(position - (first.start + i * first.step) - second.start, second.step)
            return i, np.where(remainder == 0, j, -1)

        return len(first), try_index
    count, nth_pair = _solve_along(first, second, position)
    swapped_count = ceil_div(len(second), first.step // math.gcd(first.step, second.step))
    if count == 1 or (swapped_count > 1 and swapped_count * settings().min_swap_gain > count):
        return count, nth_pair
    count, nth_swapped_pair = _solve_along(second, first, position)
    return count, lambda k: nth_swapped_pair(k)[::-1]


def _solve_along(counted: range, other: range, position: Values) -> Solutions:
    """Solve the linear Diophantine equation a * i + b * j = total. Its solutions take every b-th i of `counted`."""
    common = math.gcd(counted.step, other.step)
    a, b = counted.step // common, other.step // common
    total, remainder = divmod(position - (counted.start + other.start), common)
    periods, phase = divmod(total, b)
    inverse = pow(a, -1, b)
    carry, first_i = divmod(phase * inverse, b)
    first_j = periods + phase * ((1 - a * inverse) // b) + carry * a
    if np.any(remainder):  # there is no solution at those positions
        first_j = np.where(remainder == 0, first_j, -1)
    return ceil_div(len(counted), b), lambda k: (first_i + k * b, first_j - k * a)


def _reader(tensor: Tensor, at: Locate, function: Callable[[Array], Array] | None = None) -> Term:
    """Return the term that reads `tensor` at `at(k)`, with zeros outside it, and applies any element-wise function."""
    if function is None:
        return lambda k: tensor.padded(at(k), 0)
    return lambda k: map_shared(function, at_least_float32(np.asarray(tensor.padded(at(k), 0))))


def _is_non_finite(values: Array) -> Array:
    return np.asarray(~np.isfinite(values), np.float32)


def _sign(values: Array) -> Array:
    return np.asarray(np.subtract(values > 0, values < 0, dtype=np.float32))


def _infinity_sign(values: Array) -> Array:
    return np.asarray(_sign(values) * np.isinf(values))


def _finite_or_zero(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0)
