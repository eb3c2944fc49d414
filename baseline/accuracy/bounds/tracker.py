"""Evaluating a graph node by node, with a radius beside each value."""

import math

import numpy as np

from ...core.data_types import Array, Values, data_type_of
from ...core.evaluate import evaluate
from ...core.tensor import Tensor
from ...graph.program import Node
from ..allowance import Tolerance
from .budgets import terms_of, wpt_budget
from .movement import MOVES
from .step import INTEGER_RULES, PRECISIONS, RULES, UNSPECIFIED, Step, finite_size, unspecified_where


class Tracker:
    """In a chained graph, radii include WPT's budgets. For a lone operator, the budget is the case's tolerance."""

    def __init__(self, *, chained: bool, sharp: bool = False) -> None:
        self.chained, self.sharp = chained, sharp
        self.values: dict[str, Array] = {}
        self.tensors: dict[str, Tensor] = {}
        self.radii: dict[str, Array | None] = {}
        self.tolerance = Tolerance()
        self._dequantized: set[str] = set()  # float operands that come, by any route, from a dequantizeLinear

    def add_source(self, name: str, array: Array, radius: Array | None = None) -> None:
        self.values[name], self.tensors[name], self.radii[name] = array, Tensor.of(array), radius
        self._dequantized.discard(name)

    def has_unspecified(self) -> bool:
        return any(radius is not None and np.isnan(radius).any() for radius in self.radii.values())

    def add_node(self, node: Node) -> None:
        self.add_outputs(node, *self.compute(node))

    def compute(self, node: Node, most_elements: float = math.inf) -> tuple[list[Array], int]:
        """A node's outputs, and the terms in each element. Raises OverflowError if they would be too large."""
        defined = node.define(self.tensors, "clamp")
        if sum(math.prod(output.shape) for output in defined) > most_elements:
            raise OverflowError
        return [evaluate(output) for output in defined], terms_of(node, self.tensors, defined[0].terms)

    def add_outputs(self, node: Node, outputs: list[Array], terms: int) -> None:
        operands = {name: self._radius_for(node, name) for _, name in node.operands()}
        dequantized = node.name == "dequantizeLinear" or not self._dequantized.isdisjoint(operands)
        step = Step(node, self.values, operands, outputs, terms, chained=self.chained, sharp=self.sharp)
        budget = wpt_budget(node, data_type_of(step.output), terms)
        on_integers = self.values[next(node.operands())[1]].dtype.kind != "f"
        with np.errstate(all="ignore"):
            found = ((on_integers and INTEGER_RULES.get(node.name)) or RULES[node.name])(step)
            if node.name == "quantizeLinear" and dequantized:  # it may become an integer kernel, and WPT allows a step
                found = found + 1
            radii = found if isinstance(found, list) else [found] * len(outputs)
            for name, output, radius in zip(node.outputs, outputs, radii):
                self.add_source(name, output, self._complete(node, output, radius, budget))
        if dequantized and step.output.dtype.kind == "f":
            self._dequantized.update(node.outputs)
        if budget and not self.chained:
            self.tolerance = budget

    def _radius_for(self, node: Node, name: str) -> Array | None:
        """An integer that may be off by a step is unspecified to all but dequantizeLinear."""
        radius = self.radii[name]
        if radius is None or self.values[name].dtype.kind == "f" or node.name == "dequantizeLinear":
            return radius
        return np.asarray(unspecified_where(radius != 0))

    def _complete(self, node: Node, output: Array, radius: Values, budget: Tolerance | None) -> Array | None:
        """What holds for every operator: budgets, underflow, overflow and NaN."""
        if budget is not None:
            radius = self._with_rounding(output, 0.0 if radius is None else radius, budget)
        elif output.dtype.kind == "f" and node.name not in MOVES and (undefined := np.isnan(output)).any():
            radius = unspecified_where(undefined, 0.0 if radius is None else radius)
        if radius is None or not np.any(radius):
            return None
        full: Array = np.where(radius == np.inf, UNSPECIFIED, radius) + np.zeros(output.shape)
        return np.asarray(full)

    def _with_rounding(self, output: Array, radius: Values, budget: Tolerance) -> Values:
        precision, size = PRECISIONS[data_type_of(output)], finite_size(output)
        if self.chained:
            # One ULP more than the budget: a backend may also skip this rounding.
            ulps = 1 + (budget.value if budget.metric == "ULP" else 0)
            radius = radius + (size + radius) * math.expm1(min(ulps * precision.epsilon, 100))
            radius = radius + (budget.value if budget.metric == "ATOL" else 0)
            radius = unspecified_where(~np.isfinite(output) | (size + radius > precision.largest), radius)
        else:
            radius = unspecified_where(np.isnan(output) | np.isnan(radius), np.where(np.isinf(output), 0.0, radius))
        may_flush = (size < precision.tiny + radius) & (self.chained | (size + radius > 0))
        return radius if self.sharp else radius + precision.tiny * may_flush
