"""Evaluating a graph node by node, with a radius beside each value."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...core.data_types import Array, type_of
from ...core.evaluate import evaluate
from ...core.tensor import Tensor
from ...graph.program import Node
from ...ops.traits import Kind
from ..allowance import EXACT
from ..parts import everywhere
from ..profile import PERMITTED, Profile
from .budgets import wpt_budget
from .call import Call, Origin
from .completion import complete, complete_pointwise, with_doubtful_overflow
from .exactness import is_exact_in_graph
from .rules import INTEGER_RULES, RULES, UNSPECIFIED, Summed
from .subnormals import widen_for_flushing, with_flushed_inputs

_ADDS = ("add", "sub")
_READS_MASKED = "softmax"  # the one to which all hugely negative numbers are alike


class Tracker:
    """In a chained graph, radii include WPT's budgets. For a lone operator, the budget is the case's tolerance."""

    def __init__(self, *, chained: bool, tight: bool = False, profile: Profile = PERMITTED) -> None:
        self.chained, self.tight, self.profile = chained, tight, profile
        self.values: dict[str, Array] = {}
        self.tensors: dict[str, Tensor] = {}
        self.radii: dict[str, Array | None] = {}  # an element is unspecified unless its radius is finite
        self.tolerance = EXACT
        self._origins: dict[str, Origin] = {}

    def add_source(self, name: str, array: Array, radius: Array | None = None) -> None:
        self.values[name], self.tensors[name], self.radii[name] = array, Tensor.of(array), radius
        self._origins[name] = Origin()

    def adopt(self, other: "Tracker", names: Iterable[str]) -> None:
        for name in names:
            self.add_source(name, other.values[name], other.radii[name])
            self._origins[name] = other._origins[name]

    def forget(self, name: str) -> None:
        """Frees an operand that nothing more will read."""
        for table in (self.values, self.tensors, self.radii, self._origins):
            del table[name]

    def radius_with_flushing(self, name: str) -> Array | None:
        """Return an operand's radius, widened so that its subnormal elements may be zero if the profile allows it."""
        radius = self.radii[name]
        return widen_for_flushing(self.values[name], radius) if self.profile.flushing and not self.tight else radius

    def has_unspecified(self) -> bool:
        return any(radius is not None and not everywhere(radius, np.isfinite) for radius in self.radii.values())

    def add_node(self, node: Node) -> None:
        self.add_outputs(node, *self.compute(node))

    def compute(self, node: Node, max_elements: float = math.inf) -> tuple[list[Array], int]:
        """A node's outputs, and the terms in each element. Raises OverflowError if they would be too large."""
        defined = node.define(self.tensors, "clamp")
        if sum(math.prod(output.shape) for output in defined) > max_elements:
            raise OverflowError
        reduces_axis = node.operator.traits.reduces_axis
        terms = self.tensors[node.primary_input].shape[node["axis"]] if reduces_axis else defined[0].terms
        return [evaluate(output) for output in defined], terms

    def add_outputs(self, node: Node, outputs: list[Array], terms: int) -> None:
        call = self._call(node, outputs, terms)
        with np.errstate(all="ignore"):
            radii, summed_terms = self._radii(call)
        for name, output, radius in zip(node.outputs, outputs, radii):
            self.add_source(name, output, radius)
            self._origins[name] = _origin_of(call, radius, summed_terms)

    def _call(self, node: Node, outputs: list[Array], terms: int) -> Call:
        names, output_type = [name for _, name in node.operands()], type_of(outputs[0])
        floats = [record.name for record in (output_type, type_of(self.values[node.primary_input])) if record.is_float]
        return Call(
            node,
            values={name: self.values[name] for name in names},
            radii={name: self._radius_for(node, name) for name in names},
            origins={name: self._origins[name] for name in names},
            outputs=outputs,
            output_type=output_type,
            terms=terms,
            arithmetic=self.profile.arithmetic(floats[0] if floats else "float32"),
            chained=self.chained,
            tight=self.tight,
        )

    def _radius_for(self, node: Node, name: str) -> Array | None:
        """Steps of an integer, and masked elements, are unspecified to the operators that cannot use them."""
        radius = self.radii[name]
        if radius is None:
            return None
        if not type_of(self.values[name]).is_float and not node.operator.traits.dequantizes:
            return np.where(radius != 0, UNSPECIFIED, 0.0)
        if self._origins[name].has_masked and not (node.name == _READS_MASKED or _moves(node)):
            return np.where(radius == np.inf, UNSPECIFIED, radius)
        return radius

    def _radii(self, call: Call) -> tuple[list[Array | None], int]:
        """The radius of each output, and how many of its terms round if it is a sum."""
        if self.chained and is_exact_in_graph(call):
            return [None], 0
        on_integers = not type_of(call.values[call.node.primary_input]).is_float
        rule = (on_integers and INTEGER_RULES.get(call.node.name)) or RULES[call.node.name]
        budget, summed_terms = wpt_budget(call), 0
        if rule.pointwise:
            radii = [complete_pointwise(call, rule, budget)]
        else:
            call = with_flushed_inputs(call) if call.flushes_inputs else call
            found = rule.radius(call)
            if isinstance(found, Summed):
                budget, summed_terms, found = EXACT if found.replaces_budget else budget, found.terms, found.radius
            each = found if isinstance(found, list) else [found] * len(call.outputs)
            radii = [complete(call, output, radius, budget) for output, radius in zip(call.outputs, each)]
        if budget and not self.chained:
            self.tolerance = budget
            radii = with_doubtful_overflow(call, rule, budget, radii)
        return radii, summed_terms


def _moves(node: Node) -> bool:
    return node.operator.traits.kind is Kind.MOVEMENT


def _origin_of(call: Call, radius: Array | None, summed_terms: int) -> Origin:
    node, sources = call.node, call.origins.values()
    if not call.output_type.is_float:
        return Origin()
    origin = Origin(node.operator.traits.dequantizes or any(source.dequantized for source in sources), summed_terms)
    if node.name in _ADDS or _moves(node):
        return replace(
            origin,
            open_terms=max(source.open_terms for source in sources),
            is_mask_sum=radius is None and (node.name in _ADDS or any(source.is_mask_sum for source in sources)),
            has_masked=radius is not None and np.fmax.reduce(radius, None) == np.inf,
        )
    return origin
