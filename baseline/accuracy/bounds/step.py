"""What a rule may know about the call that it bounds."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.data_types import Array, Values, data_type_of
from ...core.evaluate import evaluate_roughly
from ...core.tensor import Tensor
from ...graph.program import Node

UNSPECIFIED = math.nan


@dataclass(frozen=True, slots=True)
class Precision:
    epsilon: float  # one ULP at 1: twice the error of one rounding
    tiny: float  # the smallest normal number; anything below may be flushed to zero
    largest: float
    function_error: float  # the absolute error allowed to exp, erf, tanh and log where their result is near 1

    def gamma(self, terms: int) -> float:
        """The relative error of a sum of that many products, in any order, with a few roundings to spare."""
        return math.expm1(min((terms + 4) * self.epsilon / 2, 100))


PRECISIONS = {
    "float32": Precision(2.0**-23, 2.0**-126, float(np.finfo(np.float32).max), 16 * 2.0**-23),
    "float16": Precision(2.0**-10, 2.0**-14, 65504.0, 2 * 2.0**-10),
}


class Step:
    def __init__(
        self,
        node: Node,
        values: Mapping[str, Array],
        radii: Mapping[str, Array | None],
        outputs: Sequence[Array],
        terms: int,
        *,
        chained: bool,
        sharp: bool,
    ) -> None:
        self.node, self.values, self.radii, self.outputs, self.terms = node, values, radii, outputs, terms
        self.chained = chained  # part of a longer graph, which a backend may fuse and reorder
        self.sharp = sharp  # an advisory case about accuracy: no absolute allowance in the tails
        self.output = outputs[0]
        self.exact_inputs = all(radii[name] is None for _, name in node.operands())
        self.first = node.operator.operands[0]
        floats = self.output if self.output.dtype.kind == "f" else values[next(node.operands())[1]]
        self.precision = PRECISIONS.get(data_type_of(floats), PRECISIONS["float32"])
        self.epsilon = self.precision.epsilon
        self.floor = 0.0 if sharp else self.precision.function_error

    def given(self, parameter: str) -> bool:
        return parameter in self.node.arguments

    def raw(self, parameter: str) -> Array:
        return self.values[self.node[parameter]]

    def value(self, parameter: str) -> Array:
        return self.raw(parameter).astype(np.float64)

    def size(self, parameter: str) -> Array:
        return finite_size(self.raw(parameter))

    def is_exact(self, parameter: str) -> bool:
        return self.radii[self.node[parameter]] is None

    def radius(self, parameter: str) -> Values:
        radius = self.radii[self.node[parameter]]
        return 0.0 if radius is None else radius

    def full_radius(self, parameter: str) -> Array:
        return self.radius_of(self.node[parameter])

    def radius_of(self, name: str) -> Array:
        radius = self.radii[name]
        return np.zeros(self.values[name].shape) if radius is None else radius

    def ends(self, parameter: str) -> tuple[Array, Array]:
        value, radius = self.value(parameter), self.radius(parameter)
        return value - radius, value + radius

    def apply(self, operator: str = "", /, **replaced: Any) -> Array:
        """This call, or that of a sibling operator, with some arguments replaced. None removes one."""
        return self.apply_all(operator, **replaced)[0]

    def apply_all(self, operator: str = "", /, **replaced: Any) -> list[Array]:
        arguments = self.node.with_operands(self.values.__getitem__) | replaced
        arguments = {name: value for name, value in arguments.items() if value is not None}
        called = Node(operator, {}, ()).operator if operator else self.node.operator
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


def finite_size(values: Array) -> Array:
    """Magnitudes, with 0 for an infinity: it either decides a result or takes no part in it."""
    size = np.abs(values.astype(np.float64))
    return np.where(size == np.inf, 0.0, size)


def unspecified_where(condition: Values, radius: Values = 0.0) -> Values:
    return np.where(condition, UNSPECIFIED, radius)


Rule = Callable[[Step], Values]  # the radius of the output, a list of them for several outputs, or None if exact
RULES: dict[str, Rule] = {}
INTEGER_RULES: dict[str, Rule] = {}  # take precedence when the first operand holds integers


def rule(*operators: str, table: dict[str, Rule] = RULES) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        table.update(dict.fromkeys(operators, function))
        return function

    return register
