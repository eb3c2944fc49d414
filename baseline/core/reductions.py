"""The reductions that a formula can return, such as a sum or a maximum of many terms.

A reduction describes a value and is not a number. The evaluator computes it and rounds it once. So a formula cannot do
arithmetic on one, and whatever may follow a sum, such as a bias or a divisor, is a field of the reduction.

The terms are numbered by a location `k`, which runs over all locations of the shape `extent`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn, TypeAlias

from .data_types import Values
from .location import Location
from .tensor import Tensor

Term: TypeAlias = Callable[[Location], Values]


class Reduction:
    """The base class of reductions. Using one as a number or an array raises `TypeError`."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(f"{type(self).__name__} is not a number: a formula can only return it")

    __array__ = __bool__ = __eq__ = __ne__ = _refuse


@dataclass(eq=False)
class TermReduction(Reduction):
    """A reduction of the values `term(k)`, for every location `k` of the shape `extent`."""

    extent: Sequence[int]
    term: Term


@dataclass(eq=False)
class Sum(TermReduction):
    """The sum of the terms, divided by `divisor`. An integer sum wraps around."""

    divisor: Values = 1


class Norm(TermReduction):
    """The square root of the sum of the terms' squares."""


class LogSum(TermReduction):
    """The logarithm of the sum of the terms."""


class LogSumExp(TermReduction):
    """The logarithm of the sum of the terms' exponentials."""


class Product(TermReduction):
    """The product of the terms. An integer product wraps around."""


class Largest(TermReduction):
    """The largest term, or NaN if any term is NaN. +0 counts as larger than -0."""


class Smallest(TermReduction):
    """The smallest term, or NaN if any term is NaN. -0 counts as smaller than +0."""


class IndexOfLargest(TermReduction):
    """The index of the first NaN term, or else of the first term that equals the largest. The extent has one axis."""


class IndexOfSmallest(TermReduction):
    """The index of the first NaN term, or else of the first term that equals the smallest. The extent has one axis."""


@dataclass(eq=False)
class Dot(Reduction):
    """A dot product: (scale * sum(left(k) * right(k)) + plus_scale * plus) / divisor.

    An integer result is rounded to nearest, ties to even, and wraps around.
    """

    extent: Sequence[int]
    left: Term
    right: Term
    plus: Values = 0.0
    scale: float = 1.0
    plus_scale: float = 1.0
    divisor: int = 1


class Pairs(NamedTuple):
    """The set of index pairs (i, j) for which first[i] + second[j] == position.

    In a transposed convolution, these are the input pixels and filter taps that reach one output coordinate.
    """

    position: Values
    first: range
    second: range


@dataclass(eq=False)
class PairedDot(Reduction):
    """The sum in a transposed convolution: plus + sum(left[left_at(c, *i)] * right[right_at(c, *j)]).

    `c` runs over range(channels). For each spatial axis n, (i[n], j[n]) runs over `pairs[n]`.
    """

    channels: int
    pairs: Sequence[Pairs]
    left: Tensor
    left_at: Callable[..., Location]
    right: Tensor
    right_at: Callable[..., Location]
    plus: Values = 0.0


@dataclass(eq=False)
class WeightedSum(Reduction):
    """The sum of values[i] * prod(weights[i]), where the weights are `Fraction`s.

    A value whose weight is zero is left out, even if it is infinite or NaN.
    """

    weights: Sequence[Sequence[Values]]
    values: Sequence[Values]


@dataclass(eq=False)
class Interpolation(Reduction):
    """Linear interpolation of `tensor` along `axes`, at the location `at` on the other axes.

    For each of `axes`, `neighbours` has two pairs of a coordinate and an integer weight. The weighted sum over all
    corners is divided by `divisor`. A corner whose weight is zero is left out, even if it is infinite or NaN. An
    integer result is rounded to nearest, ties to even.
    """

    tensor: Tensor
    at: Location
    axes: Sequence[int]
    neighbours: Sequence[Sequence[tuple[Values, Values]]]
    divisor: int


@dataclass(eq=False)
class Conditional(Reduction):
    """The value of `reduction` where `condition` holds, and `otherwise` elsewhere."""

    condition: Values
    reduction: Reduction
    otherwise: Values
