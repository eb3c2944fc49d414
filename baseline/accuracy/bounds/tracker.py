"""Evaluating a graph node by node, while tracking the error radius of every operand."""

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
from .exactness import is_exact_in_graph
from .finalizing import allow_borderline_overflow, finalize, finalize_pointwise
from .rules import INTEGER_RULES, RULES, UNSPECIFIED
from .shaders import in_shader
from .storage import as_stored
from .subnormals import widen_for_flushing, with_flushed_inputs

_ADDS = ("add", "sub")


class Tracker:
    """The reference's value and the error radius of each operand of a graph, by name.

    With `chained`, for a graph of several nodes, the radii include WPT's budgets. Otherwise the single operator's
    budget is left in `tolerance`. `tight` is for advisory cases; see `Call.tight`.
    """

    def __init__(self, *, chained: bool, tight: bool = False, profile: Profile = PERMITTED) -> None:
        # A budget counts ULP of the tensor's own type. For a narrower one it must become part of the radius.
        self.chained = chained or any(map(profile.narrows, profile.stored))
        self.tight, self.profile = tight, profile
        self.values: dict[str, Array] = {}
        self.tensors: dict[str, Tensor] = {}
        self.radii: dict[str, Array | None] = {}  # an element is unspecified unless its radius is finite
        self.tolerance = EXACT
        self._origins: dict[str, Origin] = {}

    def add_source(self, name: str, array: Array, radius: Array | None = None) -> None:
        """Record an operand whose values are known. It is exact unless `radius` is given."""
        if self.profile.stored and type_of(array).is_float:
            radius = as_stored(self.profile, array, radius)
        self.values[name], self.tensors[name], self.radii[name] = array, Tensor.of(array), radius
        self._origins[name] = Origin()

    def adopt(self, other: "Tracker", names: Iterable[str]) -> None:
        """Copy the named operands from another tracker, so that they need not be computed again."""
        for name in names:
            self.add_source(name, other.values[name], other.radii[name])
            self._origins[name] = other._origins[name]

    def forget(self, name: str) -> None:
        """Free an operand that no later node reads."""
        for table in (self.values, self.tensors, self.radii, self._origins):
            del table[name]

    def radius_with_flushing(self, name: str) -> Array | None:
        """Return an operand's radius, widened so that its subnormal elements may be zero if the profile allows it."""
        radius = self.radii[name]
        return widen_for_flushing(self.values[name], radius) if self.profile.flushing and not self.tight else radius

    def has_unspecified(self) -> bool:
        """Return whether any element of any operand is unspecified."""
        return any(radius is not None and not everywhere(radius, np.isfinite) for radius in self.radii.values())

    def add_node(self, node: Node) -> None:
        """Compute a node's outputs and their radii, and record them."""
        self.add_outputs(node, *self.compute(node))

    def compute(self, node: Node, max_elements: float = math.inf) -> tuple[list[Array], int]:
        """Return a node's outputs and the number of terms in each element, without recording them.

        Raises OverflowError if the outputs would have more than `max_elements` elements.
        """
        defined = node.define(self.tensors, "clamp")
        if sum(math.prod(output.shape) for output in defined) > max_elements:
            raise OverflowError
        reduces_axis = node.operator.traits.reduces_axis
        terms = self.tensors[node.primary_input].shape[node["axis"]] if reduces_axis else defined[0].terms
        return [evaluate(output) for output in defined], terms

    def add_outputs(self, node: Node, outputs: list[Array], terms: int) -> None:
        """Record the outputs that `compute` returned for a node, and compute their radii."""
        call = self._call(node, outputs, terms)
        with np.errstate(all="ignore"):
            radii, sum_terms = self._radii(call)
        for name, output, radius in zip(node.outputs, outputs, radii):
            self.add_source(name, output, radius)
            self._origins[name] = _origin_of(call, radius, sum_terms)

    def _call(self, node: Node, outputs: list[Array], terms: int) -> Call:
        names, output_type = [name for _, name in node.operands()], type_of(outputs[0])
        records = output_type, type_of(self.values[node.primary_input])
        floats = [record.name for record in records if record.is_arithmetic_float]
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
        """Return the radius of an operand as this node reads it.

        An inexact integer is unspecified, except to dequantizeLinear. A masked attention score is unspecified, except
        to data movement and to softmax, which gives any huge negative number the weight 0.
        """
        radius = self.radii[name]
        if radius is None:
            return None
        if not type_of(self.values[name]).is_float and not node.operator.traits.dequantizes:
            return np.where(radius != 0, UNSPECIFIED, 0.0)
        if self._origins[name].has_masked and node.name != "softmax" and node.operator.traits.kind is not Kind.MOVEMENT:
            return np.where(radius == np.inf, UNSPECIFIED, radius)
        return radius

    def _radii(self, call: Call) -> tuple[list[Array | None], int]:
        """Return the radius of each output, and the number of terms that round if the call is a sum."""
        if self.chained and is_exact_in_graph(call):
            return [None], 0
        on_integers = not type_of(call.values[call.node.primary_input]).is_float
        rule = (on_integers and INTEGER_RULES.get(call.node.name)) or RULES[call.node.name]
        budget, sum_terms = wpt_budget(call), 0
        if rule.pointwise:
            radii = [finalize_pointwise(call, rule, budget)]
        else:
            call = with_flushed_inputs(call) if call.flushes_inputs else call
            each, sum_bound = rule.evaluate(call)
            budget, sum_terms = EXACT if sum_bound.replaces_budget else budget, sum_bound.terms
            radii = [finalize(call, output, radius, budget) for output, radius in zip(call.outputs, each)]
        if budget and not self.chained:
            self.tolerance = budget
            radii = allow_borderline_overflow(call, rule, budget, radii)
        if self.profile.is_shader:
            radii = [in_shader(call, output, radius) for output, radius in zip(call.outputs, radii)]
        return radii, sum_terms


def _origin_of(call: Call, radius: Array | None, sum_terms: int) -> Origin:
    """Return the `Origin` of a call's output, from those of its inputs."""
    node, sources = call.node, call.origins.values()
    if not call.output_type.is_float:
        return Origin()
    origin = Origin(node.operator.traits.dequantizes or any(source.dequantized for source in sources), sum_terms)
    if node.name in _ADDS or call.is_movement:
        return replace(
            origin,
            sum_terms=max(source.sum_terms for source in sources),
            is_mask_sum=radius is None and (node.name in _ADDS or any(source.is_mask_sum for source in sources)),
            has_masked=radius is not None and np.fmax.reduce(radius, None) == np.inf,
        )
    return origin
