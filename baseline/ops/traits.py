"""What the rest of the project may know of an operator, so that it need not ask for its name."""

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ..core.data_types import DATA_TYPES, TYPES

# A value, or a function of the call's other arguments, in which operands are `Tensor`s.
Default: TypeAlias = tuple[Any, ...] | Callable[[Mapping[str, Any]], tuple[Any, ...]]

FOUR_BIT = tuple(name for name in DATA_TYPES if TYPES[name].is_packed)


class Kind(enum.Enum):
    ARITHMETIC = enum.auto()
    MOVEMENT = enum.auto()  # each output element is a copy of an input element, or a constant
    POSITION = enum.auto()  # each output element is an index along `axis`


@dataclass(frozen=True, slots=True)
class Traits:
    """Parameters go by the spec's names."""

    kind: Kind = Kind.ARITHMETIC
    primary_input: str = ""  # the operand that carries the call's data type and rank, if not the first
    defaults: Mapping[str, Default] = field(default_factory=dict)  # those that the spec's steps give, not its IDL
    factors: tuple[str, ...] = ()  # of a dot product: the two operands multiplied, then any that is added
    states: tuple[str, ...] = ()  # the operands that a recurrence starts from
    sequential_steps: str = ""  # the argument that counts steps which cannot run at once
    reduces_axis: bool = False  # an element depends on its whole lane along `axis`
    divides: bool = False  # on integers it may divide by zero, which a backend may answer with an error
    converts: bool = False  # each value stays what it is, as far as the output's type can hold it
    quantizes: bool = False  # from floats to steps of a scale
    dequantizes: bool = False  # and back
    per_axis: tuple[str, ...] = ()  # lists with an item for each axis of the input
    indexes_leading_axes: bool = False  # a row of `indices` holds several coordinates
    may_be_empty: tuple[str, ...] = ()  # operands, or "output", that may have no elements in a direct call
    floats_only: bool = False  # the spec's table allows integers, but its steps refuse them
    extension_types: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by operand


def all_axes(call: Mapping[str, Any]) -> tuple[int, ...]:
    return tuple(range(call["input"].rank))
