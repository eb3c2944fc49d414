"""The pairs that reach a position, solved for and not searched for: a stride or a short input leaves few of them."""

import math

from ..data_types import Values
from ..functions import select
from ..pairs import Pairs, pairs_reaching
from ..substitution import plain_form

_LONGEST_STEP = 1 << 30  # so that the product of two fits int64
_WORTH_SWAPPING = 16  # times fewer pairs; BLAS is that much quicker on those counted along the first range


def solved_pairs(position: Values, first: range, second: range) -> Pairs:
    if max(first.step, second.step) > _LONGEST_STEP:
        return plain_form(pairs_reaching)(position, first, second)
    usual, swapped = _count(first, second), _count(second, first)
    if usual == 1 or (swapped > 1 and swapped * _WORTH_SWAPPING > usual):
        return _along(first, second, position)
    pairs = _along(second, first, position)
    return Pairs(pairs.length, lambda k: pairs.at(k)[::-1])


def _count(counted: range, other: range) -> int:
    return -(-len(counted) // (other.step // math.gcd(counted.step, other.step)))


def _along(counted: range, other: range, position: Values) -> Pairs:
    """The solutions of a * i + b * j = total have every b-th i, and every a-th j."""
    common = math.gcd(counted.step, other.step)
    a, b = counted.step // common, other.step // common
    total, remainder = divmod(position - (counted.start + other.start), common)
    turns, phase = divmod(total, b)
    inverse = pow(a, -1, b)
    carry, least_i = divmod(phase * inverse, b)
    its_j = select(remainder == 0, turns + phase * ((1 - a * inverse) // b) + carry * a, -1)
    return Pairs(_count(counted, other), lambda k: (least_i + k * b, its_j - k * a))
