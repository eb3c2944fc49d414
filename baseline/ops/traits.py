"""Properties of operators, so that code elsewhere can treat an operator by what it does and not by its name."""

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ..core.data_types import DATA_TYPES, TYPES

# An option's default: a value, or a function of the call's other arguments, in which operands are `Tensor`s.
Default: TypeAlias = tuple[Any, ...] | Callable[[Mapping[str, Any]], tuple[Any, ...]]

FOUR_BIT = tuple(name for name in DATA_TYPES if TYPES[name].is_packed)


class Kind(enum.Enum):
    """How an operator's output elements arise from its input elements."""

    ARITHMETIC = enum.auto()  # output elements are computed from input elements
    MOVEMENT = enum.auto()  # each output element is a copy of an input element, or a constant
    POSITION = enum.auto()  # each output element is an index along `axis`


@dataclass(frozen=True, slots=True)
class Traits:
    """The properties of one operator that the spec's table lacks. Parameters are named as in the spec."""

    kind: Kind = Kind.ARITHMETIC
    primary_input: str = ""  # the operand that sets the call's data type and rank, if it is not the first
    defaults: Mapping[str, Default] = field(default_factory=dict)  # defaults from the spec's steps, not its IDL
    factors: tuple[str, ...] = ()  # for a dot product: the two operands that are multiplied, then any addend
    states: tuple[str, ...] = ()  # the operands that hold a recurrence's initial states
    sequential_steps: str = ""  # the argument that gives the number of time steps
    reduces_axis: bool = False  # an output element may depend on all input elements along `axis`
    divides: bool = False  # on integers it may divide by zero, which a backend may answer with an error
    converts: bool = False  # it changes only the data type, keeping each value that the new type can hold
    quantizes: bool = False  # it maps floats to integers by a scale and a zero point
    dequantizes: bool = False  # it maps integers to floats by a scale and a zero point
    per_axis: tuple[str, ...] = ()  # the list arguments that have an item for each axis of the input
    indexes_leading_axes: bool = False  # a row of `indices` holds several coordinates
    may_be_empty: tuple[str, ...] = ()  # operands, or "output", that may have no elements in a direct call
    floats_only: bool = False  # the spec's table allows integers, but its steps refuse them
    extension_types: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # further types, by operand


def all_axes(call: Mapping[str, Any]) -> tuple[int, ...]:
    """Return every axis of a call's input, which is the default of several options."""
    return tuple(range(call["input"].rank))
