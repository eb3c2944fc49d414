"""One call of a kernel."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .arrays import Array, cast_number, widen
from .sums import fold

Kernel = Callable[["Call"], Array]  # an operator with several outputs gives a list
KERNELS: dict[str, Kernel] = {}


@dataclass
class Call:
    """Arguments and options read as attributes, under the spec's names. float16 operands arrive as float32."""

    name: str
    arguments: Mapping[str, Any]
    constants: Collection[str]  # the parameters whose operands are constants
    dtype: np.dtype[Any]  # of the first operand, as the graph declares it
    output_dtype: np.dtype[Any]
    output_shape: tuple[int, ...]
    order: str
    narrow_sums: bool = False  # float16 terms are added in float16
    convolution: str = "direct"
    output_peephole: str = "old"  # the cell state that it reads
    summation: Callable[[Array], Array] | None = None  # replaces the ordered sum

    def __getattr__(self, parameter: str) -> Any:
        try:
            return self.arguments[parameter]
        except KeyError:
            raise AttributeError(f"{self.name} has no parameter {parameter}") from None

    @property
    def operands(self) -> dict[str, Array]:
        return {key: value for key, value in self.arguments.items() if isinstance(value, np.ndarray)}

    @property
    def first(self) -> Array:
        value = next(iter(self.arguments.values()))
        return value[0] if isinstance(value, list) else value

    def number(self, option: str) -> Array:
        return cast_number(self.arguments[option], self.dtype)

    def total(self, terms: Array) -> Array:
        if self.summation:
            return self.summation(terms)
        return widen(fold(self.accumulated(terms), self.order))

    def accumulated(self, terms: Array) -> Array:
        """In the accumulator's type."""
        return terms.astype(np.float16) if self.narrow_sums and self.dtype == np.float16 else terms

    def but(self, **changes: Any) -> "Call":
        """This call with other fields."""
        return replace(self, **changes)

    def run(self, **changes: Any) -> Array:
        """The correct kernel's result, with some arguments changed."""
        return KERNELS[self.name](self.but(arguments={**self.arguments, **changes}) if changes else self)


def kernel(names: str) -> Callable[[Kernel], Kernel]:
    def register(function: Kernel) -> Kernel:
        KERNELS.update(dict.fromkeys(names.split(), function))
        return function

    return register
