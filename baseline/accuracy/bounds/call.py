"""The information about one node that a rule uses to bound its error."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.data_types import Array, DataType, Values
from ...core.evaluate import evaluate_approximately
from ...core.location import Block
from ...core.tensor import Tensor
from ...graph.program import Node
from ...ops import OPERATORS
from ...ops.traits import Kind
from ..parts import finite_magnitude, is_whole, part_of
from ..profile import FLOAT16, Arithmetic


@dataclass(frozen=True, slots=True)
class Origin:
    """Facts about how an operand was computed, which decide the errors that fusing operators can add."""

    dequantized: bool = False  # it depends on the output of a dequantizeLinear
    sum_terms: int = 0  # it is a sum of that many terms, and a kernel may start that sum from a later addend
    is_mask_sum: bool = False  # it is a sum of zeros and ones, which is exact unless reordered with a later sum
    has_masked: bool = False  # it has masked attention scores: an infinite radius marks a huge negative value


@dataclass(frozen=True)
class Call:
    """One node of a graph, with the values and radii of its inputs and the reference's outputs.

    Methods take the spec's name of a parameter, such as "input" or "filter".
    """

    node: Node
    values: Mapping[str, Array]  # values, radii and origins are keyed by operand name
    radii: Mapping[str, Array | None]
    origins: Mapping[str, Origin]
    outputs: Sequence[Array]
    output_type: DataType
    terms: int  # how many values are summed or compared for each output element
    arithmetic: Arithmetic
    chained: bool  # whether the graph has other nodes, which a backend may fuse with this one
    tight: bool  # for advisory cases: allow nothing for `tail_error`, ties, flushing or other readings of the spec

    @property
    def output(self) -> Array:
        """The reference's first output."""
        return self.outputs[0]

    @property
    def exact_inputs(self) -> bool:
        """Whether no input has a radius."""
        return all(radius is None for radius in self.radii.values())

    @property
    def is_movement(self) -> bool:
        """Whether the operator only copies elements."""
        return self.node.operator.traits.kind is Kind.MOVEMENT

    @property
    def flushes_inputs(self) -> bool:
        """Whether a subnormal input may be read as zero.

        Data movement is left out: its copy of a subnormal is allowed for where it is read, or becomes an output.
        """
        return self.arithmetic.flushing and not self.tight and not self.is_movement

    @property
    def epsilon(self) -> float:
        """One ULP at 1, in the call's float type."""
        return self.arithmetic.stored.epsilon

    @property
    def is_coarse(self) -> bool:
        """Whether the call's float type has fewer bits of precision than float16, so that WPT has no budgets for it."""
        return self.epsilon > FLOAT16.epsilon

    @property
    def largest(self) -> float:
        """The largest finite number of the call's float type."""
        return self.arithmetic.stored.largest

    @property
    def smallest_normal(self) -> float:
        """The smallest normal number of the call's float type."""
        return self.arithmetic.stored.smallest_normal

    @property
    def function_error(self) -> float:
        """The absolute error allowed to exp, erf, tanh and log where their result is near 1."""
        return self.arithmetic.stored.function_error

    @property
    def tail_error(self) -> float:
        """The absolute error allowed where the result of a function such as tanh is near zero."""
        return 0.0 if self.tight else self.function_error

    @cached_property
    def resolved(self) -> dict[str, Any]:
        """All arguments and options, with defaults filled in."""
        return self.node.resolved({name: Tensor.of(array) for name, array in self.values.items()})

    def map_arrays(self, function: Callable[[Array], Array]) -> "Call":
        """Return an element-wise call with `function`, such as a slice, applied to all its values and radii."""
        values = {name: function(array) for name, array in self.values.items()}
        radii = {name: None if radius is None else function(radius) for name, radius in self.radii.items()}
        return replace(self, values=values, radii=radii, outputs=[function(self.output)])

    def part(self, part: Block) -> "Call":
        """Return an element-wise call restricted to a block of its output."""
        return self if is_whole(part) else self.map_arrays(lambda array: part_of(array, part))

    def given(self, parameter: str) -> bool:
        """Return whether an optional operand or option was passed."""
        return parameter in self.node.arguments

    def raw(self, parameter: str) -> Array:
        """Return an operand's values in their own data type."""
        return self.values[self.node[parameter]]

    def value(self, parameter: str) -> Array:
        """Return a float64 copy of an operand's values."""
        return self.raw(parameter).astype(np.float64)

    def magnitude(self, parameter: str) -> Array:
        """Return an operand's absolute values in float64, with 0 for each infinity."""
        return finite_magnitude(self.raw(parameter))

    def max_abs(self, parameter: str) -> Array:
        """Return the largest absolute value that a correct backend may hold in each element of an operand."""
        size = self.magnitude(parameter)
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
        """Return what is known about how an operand was computed."""
        return self.origins[self.node[parameter]]

    def is_exact(self, parameter: str) -> bool:
        """Return whether an operand has no radius."""
        return self.radii[self.node[parameter]] is None

    def radius(self, parameter: str) -> Values:
        """Return an operand's radius, which is the scalar 0 if the operand is exact."""
        radius = self.radii[self.node[parameter]]
        return 0.0 if radius is None else radius

    def full_radius(self, parameter: str) -> Array:
        """Return an operand's radius as a read-only array of the operand's shape."""
        return np.broadcast_to(self.radius(parameter), self.raw(parameter).shape)

    def interval(self, parameter: str) -> tuple[Array, Array]:
        """Return the lowest and highest values that a correct backend may hold in each element of an operand."""
        value, radius = self.value(parameter), self.radius(parameter)
        return value - radius, value + radius

    def apply(self, operator: str = "", /, **replaced: Any) -> Array:
        """Return the first output of `apply_all`."""
        return self.apply_all(operator, **replaced)[0]

    def apply_all(self, operator: str = "", /, **replaced: Any) -> list[Array]:
        """Evaluate this node again in plain float64, with some arguments replaced, and return its outputs.

        An argument of None is removed. `operator` names another operator to run on the same arguments.
        """
        arguments = self.node.with_operands(self.values.__getitem__) | replaced
        arguments = {name: value for name, value in arguments.items() if value is not None}
        called = OPERATORS[operator] if operator else self.node.operator
        for name in called.operands:
            if isinstance(value := arguments.get(name), list):
                arguments[name] = [Tensor.of(array) for array in value]
            elif value is not None:
                arguments[name] = Tensor.of(np.asarray(value))
        return [evaluate_approximately(output) for output in called.define(arguments, "clamp")]

    def monotonic_error(self, **options: Any) -> Values:
        """Return how far the output of a monotonic operator moves as its "input" ranges over its interval."""
        if self.exact_inputs:
            return 0.0
        return self.distance(*(self.apply(input=end, **options) for end in self.interval("input")))

    def distance(self, *candidates: Values) -> Values:
        """Return, for each element, the largest distance from the reference's output to one of the candidates."""
        output = self.output.astype(np.float64)
        farthest: Values = 0.0
        for candidate in candidates:
            farthest = np.maximum(farthest, np.where(candidate == output, 0.0, np.abs(candidate - output)))
        return farthest
