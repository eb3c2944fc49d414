"""The forms in which an operator's formula describes an output. An evaluator turns the description into an array.

Every form has the output's `data_type` and `shape`, and `terms`, the number of values that one element combines.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from .data_types import Shape, Values, wide
from .location import Location
from .recurrence import Recurrence
from .reductions import Reduction, Term
from .tensor import Tensor


@dataclass(slots=True)
class Definition:
    """An output whose element at a location is `element(location)`, which returns a value or a `Reduction`."""

    data_type: str
    shape: Shape
    element: Callable[[Location], Values | Reduction]
    terms: int = 1
    max_present: int | None = None  # the most terms that one element really has, if fewer than `terms`


@dataclass(slots=True)
class Elementwise:
    """An output whose element at a location is `function` of the broadcast operands' elements there."""

    data_type: str
    shape: Shape
    function: Callable[..., Values]
    operands: Sequence[Tensor]
    terms: int = 1

    def element(self, at: Location) -> Values:
        """Return the element at a location, before it is rounded to the output's type."""
        return self.function(*[wide(operand.broadcast(at)) for operand in self.operands])


@dataclass(slots=True)
class Placement:
    """An output that is filled by copying. Each of `moves` is a source, and a map from its locations to the output's.

    If several elements go to one location, the last one stays.
    """

    data_type: str
    shape: Shape
    moves: Sequence[tuple[Tensor, Callable[[Location], Location]]]
    terms: int = 1


@dataclass(slots=True)
class Scan:
    """An output whose element at a location is the sum of `term` from one end of `axis` up to that location."""

    data_type: str
    shape: Shape
    term: Term
    axis: int
    from_end: bool
    terms: int = 1


class Lane(Protocol):
    """A set of locations that differ only on the axes of a `Staged` output, such as one row of a softmax."""

    def cached(self, value: Term) -> Term:
        """Return a function equal to `value`, whose results the evaluator may reuse."""

    def largest(self, value: Term) -> Values:
        """Return the largest `value(location)` in the lane."""

    def sum(self, value: Term) -> Values:
        """Return the exact sum of `value(location)` over the lane, rounded to float64."""


@dataclass(slots=True)
class Staged:
    """An output that is computed in two stages, as a normalization is.

    `stages(lane)` first takes float64 statistics of a `Lane`. It then returns the function that gives the element at
    each location of that lane.
    """

    data_type: str
    shape: Shape
    axes: Sequence[int]
    stages: Callable[[Lane], Term]
    terms: int = 1


@dataclass(slots=True)
class RecurrenceOutput:
    """Output number `index` of a GRU or LSTM, all of whose outputs are computed together."""

    data_type: str
    shape: Shape
    recurrence: Recurrence
    index: int
    terms: int = 1


Output: TypeAlias = Definition | Elementwise | Placement | Scan | Staged | RecurrenceOutput
