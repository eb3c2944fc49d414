"""What a rule may know about the call that it bounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.data_types import Array, DataType, Values
from ...core.evaluate import evaluate_roughly
from ...core.location import Block
from ...core.tensor import Tensor
from ...graph.program import Node
from ...ops import OPERATORS
from ...ops.traits import Kind
from ..parts import finite_size, is_whole, part_of
from ..profile import Arithmetic


@dataclass(frozen=True, slots=True)
class Origin:
    """What an operand's history lets a backend do when it fuses operators."""

    dequantized: bool = False  # it comes, by any route, from a dequantizeLinear
    open_terms: int = 0  # it is a sum of that many terms, which may start from whatever is added to it
    is_mask_sum: bool = False  # a sum of zeros and ones: exact, unless it is reordered with a further sum
    has_masked: bool = False  # an infinite radius marks an element that is hugely negative, and perhaps -infinity


@dataclass(frozen=True)
class Call:
    node: Node
    values: Mapping[str, Array]  # this and the next two by operand name
    radii: Mapping[str, Array | None]
    origins: Mapping[str, Origin]
    outputs: Sequence[Array]
    output_type: DataType
    terms: int
    arithmetic: Arithmetic
    chained: bool  # part of a longer graph, which a backend may fuse and reorder
    tight: bool  # an advisory case: no allowance for the tails of functions, ties, or other readings of the spec

    @property
    def output(self) -> Array:
        return self.outputs[0]

    @property
    def exact_inputs(self) -> bool:
        return all(radius is None for radius in self.radii.values())

    @property
    def flushes_inputs(self) -> bool:
        """Whether a subnormal input may be read as zero.

        Data movement is left out: its copy of a subnormal is allowed for where it is read, or becomes an output.
        """
        return self.arithmetic.flushing and not self.tight and self.node.operator.traits.kind is not Kind.MOVEMENT

    @property
    def epsilon(self) -> float:
        return self.arithmetic.stored.epsilon

    @property
    def largest(self) -> float:
        return self.arithmetic.stored.largest

    @property
    def smallest_normal(self) -> float:
        return self.arithmetic.stored.smallest_normal

    @property
    def function_error(self) -> float:
        return self.arithmetic.stored.function_error

    @property
    def floor(self) -> float:
        """The absolute error allowed in the tail of a function."""
        return 0.0 if self.tight else self.function_error

    @cached_property
    def resolved(self) -> dict[str, Any]:
        return self.node.resolved({name: Tensor.of(array) for name, array in self.values.items()})

    def part(self, part: Block) -> "Call":
        """An element-wise call, cut down to a part of its output."""
        if is_whole(part):
            return self
        values = {name: part_of(array, part) for name, array in self.values.items()}
        radii = {name: part_of(radius, part) for name, radius in self.radii.items()}
        return replace(self, values=values, radii=radii, outputs=[part_of(self.output, part)])

    def elements(self, mask: Array) -> "Call":
        """Return an element-wise call restricted to the output elements in `mask`, with all arrays flattened."""

        def selected(array: Values) -> Values:
            return None if array is None else np.broadcast_to(array, mask.shape)[mask]

        values = {name: selected(array) for name, array in self.values.items()}
        radii = {name: selected(radius) for name, radius in self.radii.items()}
        return replace(self, values=values, radii=radii, outputs=[selected(self.output)])

    def given(self, parameter: str) -> bool:
        return parameter in self.node.arguments

    def raw(self, parameter: str) -> Array:
        return self.values[self.node[parameter]]

    def value(self, parameter: str) -> Array:
        return self.raw(parameter).astype(np.float64)

    def size(self, parameter: str) -> Array:
        return finite_size(self.raw(parameter))

    def reach(self, parameter: str) -> Array:
        """The largest magnitude that a correct backend may hold."""
        size = self.size(parameter)
        if not self.is_exact(parameter):
            size += self.radius(parameter)
        return size

    def may_be_below(self, parameter: str, limit: float) -> Array:
        """Return a mask of the elements that a correct backend may hold as non-zero and smaller than `limit`."""
        size, radius = np.abs(self.value(parameter)), self.radius(parameter)
        return np.asarray((size - radius < limit) & (size + radius > 0))

    def option_underflow(self, option: str) -> float:
        """Return the error of a float option that is subnormal in the operands' type, or 0 for any other value."""
        size = abs(self.node[option])
        # Rounding to a subnormal can double the number before it is flushed.
        return float(min(2 * size, self.arithmetic.underflow)) if size < self.smallest_normal else 0.0

    def origin(self, parameter: str) -> Origin:
        return self.origins[self.node[parameter]]

    def is_exact(self, parameter: str) -> bool:
        return self.radii[self.node[parameter]] is None

    def radius(self, parameter: str) -> Values:
        radius = self.radii[self.node[parameter]]
        return 0.0 if radius is None else radius

    def full_radius(self, parameter: str) -> Array:
        return self.radius_of(self.node[parameter])

    def radius_of(self, name: str) -> Array:
        radius = self.radii[name]
        return np.broadcast_to(0.0, self.values[name].shape) if radius is None else radius

    def ends(self, parameter: str) -> tuple[Array, Array]:
        value, radius = self.value(parameter), self.radius(parameter)
        return value - radius, value + radius

    def apply(self, operator: str = "", /, **replaced: Any) -> Array:
        """This call, or that of a sibling operator, with some arguments replaced. None removes one."""
        return self.apply_all(operator, **replaced)[0]

    def apply_all(self, operator: str = "", /, **replaced: Any) -> list[Array]:
        arguments = self.node.with_operands(self.values.__getitem__) | replaced
        arguments = {name: value for name, value in arguments.items() if value is not None}
        called = OPERATORS[operator] if operator else self.node.operator
        for name in called.operands:
            if isinstance(value := arguments.get(name), list):
                arguments[name] = [Tensor.of(array) for array in value]
            elif value is not None:
                arguments[name] = Tensor.of(np.asarray(value))
        return [evaluate_roughly(output) for output in called.define(arguments, "clamp")]

    def distance(self, *candidates: Values) -> Values:
        """How far the farthest candidate is from the reference's output."""
        output = self.output.astype(np.float64)
        farthest: Values = 0.0
        for candidate in candidates:
            farthest = np.maximum(farthest, np.where(candidate == output, 0.0, np.abs(candidate - output)))
        return farthest
