"""What a formula returns where its value combines many terms: `term(k)` for every `k` in a box of shape `extent`.

A fold is a description and not a number. Only an evaluator gives it a value, rounded once, so a formula cannot go on
computing with one: what may follow a sum is a field here.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

from .data_types import Values
from .location import Location
from .tensor import Tensor

Term: TypeAlias = Callable[[Location], Values]


class Reduction:
    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(f"{type(self).__name__} is not a number: a formula can only return it")

    __array__ = __bool__ = __eq__ = __ne__ = _refuse


@dataclass(eq=False)
class Over(Reduction):
    extent: Sequence[int]
    term: Term


@dataclass(eq=False)
class Sum(Over):
    """The sum of the terms, over `divisor`. Integers wrap around."""

    divisor: Values = 1


@dataclass(eq=False)
class Dot(Reduction):
    """(scale * the sum of left(k) * right(k) + plus_scale * plus) / divisor. Integers round to even and wrap around."""

    extent: Sequence[int]
    left: Term
    right: Term
    plus: Values = 0.0
    scale: float = 1.0
    plus_scale: float = 1.0
    divisor: int = 1


@dataclass(eq=False)
class Overlap(Reduction):
    """plus + the sum of left[left_at(k)] * right[right_at(k)], over each k that gives a location inside both."""

    extent: Sequence[int]
    left: Tensor
    left_at: Callable[[Location], Location]
    right: Tensor
    right_at: Callable[[Location], Location]
    plus: Values = 0.0


class Norm(Over):
    """The square root of the sum of the terms' squares."""


class LogSum(Over):
    """The logarithm of the sum of the terms."""


class LogSumExp(Over):
    """The logarithm of the sum of the terms' exponentials."""


class Product(Over):
    """The product of the terms. Integers wrap around."""


class Largest(Over):
    """The largest term. NaN wins, and +0 is larger than -0."""


class Smallest(Over):
    """The smallest term. NaN wins, and -0 is smaller than +0."""


class IndexOfLargest(Over):
    """Along one axis, the index of the first NaN, or else of the first term that equals the largest."""


class IndexOfSmallest(Over):
    """Along one axis, the index of the first NaN, or else of the first term that equals the smallest."""


@dataclass(eq=False)
class WeightedSum(Reduction):
    """The sum of each value times its weights, which are `Fraction`s. A value of weight zero is ignored."""

    weights: Sequence[Sequence[Values]]
    values: Sequence[Values]


@dataclass(eq=False)
class Blend(Reduction):
    """The weighted mean of the tensor around `at`. On each of `axes` it has two neighbours, each a coordinate and a
    whole weight; `divisor` is what their products add up to. A value of weight zero is ignored. Integers round to even.
    """

    tensor: Tensor
    at: Location
    axes: Sequence[int]
    neighbours: Sequence[Sequence[tuple[Values, Values]]]
    divisor: int


@dataclass(eq=False)
class Either(Reduction):
    """The value of `fold` where `condition` holds, and `otherwise` elsewhere."""

    condition: Values
    fold: Reduction
    otherwise: Values
