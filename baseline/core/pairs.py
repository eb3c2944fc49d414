"""The ways to reach a position by a step from each of two ranges, as a transposed convolution needs them."""

from collections.abc import Callable
from typing import NamedTuple

from .data_types import Values
from .functions import select
from .substitution import substitutable


class Pairs(NamedTuple):
    """`at(k)`, for k below `length`, is an index into each range. A pair with an index outside its range is none."""

    length: int
    at: Callable[[Values], tuple[Values, Values]]


@substitutable
def pairs_reaching(position: Values, first: range, second: range) -> Pairs:
    """Each (i, j) with first[i] + second[j] == position."""

    def at(i: Values) -> tuple[Values, Values]:
        j, remainder = divmod(position - (first.start + i * first.step) - second.start, second.step)
        return i, select(remainder == 0, j, -1)

    return Pairs(len(first), at)
