"""The arguments that a kernel is called with, and the registry of correct kernels."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .arrays import Array, cast_number, is_narrow, widen
from .sums import reduce_in_order

Kernel = Callable[["Call"], Array]  # returns a list of arrays if the operator has several outputs
KERNELS: dict[str, Kernel] = {}


@dataclass
class Call:
    """The arguments of one kernel call.

    Operands and options are read as attributes under their WebNN names, such as `op.input` or `op.axis`. Narrow
    floats are passed as float32.
    """

    name: str
    arguments: Mapping[str, Any]
    constants: Collection[str]  # the parameters whose operands are constants
    dtype: np.dtype[Any]  # the first operand's data type, as the graph declares it
    output_dtype: np.dtype[Any]
    output_shape: tuple[int, ...]
    order: str  # the order of summation, one of sums.ORDERS
    narrow_sums: bool = False  # whether 16-bit terms are added in their own type instead of float32
    convolution: str = "direct"  # or one of transforms.TRANSFORMS
    output_peephole: str = "old"  # whether the LSTM output gate's peephole reads the "old" or "new" cell state
    summation: Callable[[Array], Array] | None = None  # a faulty sum, used in place of the correct one

    def __getattr__(self, parameter: str) -> Any:
        try:
            return self.arguments[parameter]
        except KeyError:
            raise AttributeError(f"{self.name} has no parameter {parameter}") from None

    @property
    def operands(self) -> dict[str, Array]:
        """The operands that are present, by parameter name. A list of operands is left out."""
        return {key: value for key, value in self.arguments.items() if isinstance(value, np.ndarray)}

    @property
    def first(self) -> Array:
        """The first operand's data."""
        value = next(iter(self.arguments.values()))
        return value[0] if isinstance(value, list) else value

    def number(self, option: str) -> Array:
        """Return a numeric option, converted to the first operand's data type."""
        return cast_number(self.arguments[option], self.dtype)

    def total(self, terms: Array) -> Array:
        """Sum the terms along their last axis, in the backend's order and accumulator type."""
        if self.summation:
            return self.summation(terms)
        return widen(reduce_in_order(self.in_accumulator_type(terms), self.order))

    def in_accumulator_type(self, terms: Array) -> Array:
        """Return the terms in the data type that the backend accumulates in."""
        return terms.astype(self.dtype) if self.narrow_sums and is_narrow(self.dtype) else terms

    def with_fields(self, **changes: Any) -> "Call":
        """Return a copy of this call with some of its fields replaced."""
        return replace(self, **changes)

    def run(self, **changes: Any) -> Array:
        """Run the correct kernel and return its result. Keyword arguments replace operands or options."""
        return KERNELS[self.name](self.with_fields(arguments={**self.arguments, **changes}) if changes else self)


def kernel(names: str) -> Callable[[Kernel], Kernel]:
    """Return a decorator that registers a function as the correct kernel of the space-separated operators."""

    def register(function: Kernel) -> Kernel:
        KERNELS.update(dict.fromkeys(names.split(), function))
        return function

    return register
