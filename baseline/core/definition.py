"""The forms in which an operator states its output."""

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
    """The output at a location is `element(location)`: a value, or a fold."""

    data_type: str
    shape: Shape
    element: Callable[[Location], Values | Reduction]
    terms: int = 1  # how many values are folded into one element
    max_present: int | None = None  # of those terms, if the others fall outside an operand and cost nothing
    extends: bool = False  # `element` also takes a location past the ends of an axis that it divides by a stride


@dataclass(slots=True)
class Elementwise:
    """The output at a location is a function of the operands there, which are broadcast."""

    data_type: str
    shape: Shape
    function: Callable[..., Values]
    operands: Sequence[Tensor]
    rounds_once: bool = False  # in one of + - * / and sqrt at most, which float32 then rounds as float64 would
    terms: int = 1

    def element(self, at: Location) -> Values:
        return self.function(*[wide(operand.broadcast(at)) for operand in self.operands])


@dataclass(slots=True)
class Placement:
    """Each source's element goes to `destination(its location)`. A later element replaces an earlier one."""

    data_type: str
    shape: Shape
    moves: Sequence[tuple[Tensor, Callable[[Location], Location]]]
    terms: int = 1


@dataclass(slots=True)
class Scan:
    """The output at a location is the sum of `term` from one end of `axis` up to and including that location."""

    data_type: str
    shape: Shape
    term: Term
    axis: int
    from_end: bool
    terms: int = 1


class Lane(Protocol):
    """The locations that differ only along a staged output's axes."""

    def stage(self, value: Term) -> Term:
        """`value`, which an evaluator may remember."""

    def largest(self, value: Term) -> Values:
        """The largest value in the lane."""

    def sum(self, value: Term) -> Values:
        """The exact sum over the lane, rounded to float64."""


@dataclass(slots=True)
class Staged:
    """`stages(lane)` takes float64 statistics of a lane, and returns the formula for each location in it."""

    data_type: str
    shape: Shape
    axes: Sequence[int]
    stages: Callable[[Lane], Term]
    terms: int = 1


@dataclass(slots=True)
class Part:
    """One of the outputs that a recurrence computes together."""

    data_type: str
    shape: Shape
    whole: Recurrence
    index: int
    terms: int = 1


Output: TypeAlias = Definition | Elementwise | Placement | Scan | Staged | Part
