"""The expected outputs of some layers of a model, with error bounds that every correct backend stays within."""

from collections.abc import Collection
from dataclasses import dataclass, fields

import numpy as np

from ..accuracy.allowance import EXACT, Expected, Tolerance
from ..accuracy.bounds import Tracker
from ..accuracy.expected import expected_output
from ..accuracy.profile import PERMITTED, PRECISIONS, Arithmetic, Profile
from ..core.data_types import Array, Values, data_type_of, is_float_array
from ..formats.onnx.importing import Layer
from ..formats.onnx.importing.converters import MICROSOFT, converter_of
from ..graph.program import Node, needed_nodes
from .node_allowance import (
    ATTENTION,
    HIDDEN_SCORE,
    accuracy_level,
    activation_radius,
    has_coarse_activations,
    output_radius,
    unspecified_elements,
)
from .subgraph import Subgraph

# Their WebNN nodes multiply integers in float32, in parts small enough to be exact.
_REQUANTIZED_PRODUCTS = ("QGemm", "QLinearConv", "QLinearMatMul")
_INTEGER_PRODUCTS = ("ConvInteger", "MatMulInteger", "MatMulIntegerToFloat", "QAttention", *_REQUANTIZED_PRODUCTS)


@dataclass(frozen=True)
class _AllInOneType(Profile):
    """The importer widens some 16-bit nodes to float32, which an engine that reads the node itself need not do."""

    data_type: str = ""

    @classmethod
    def of(cls, profile: Profile, data_type: str) -> Profile:
        """Return a profile that computes every float as `profile` computes this type."""
        return cls(**{field.name: getattr(profile, field.name) for field in fields(profile)}, data_type=data_type)

    def arithmetic(self, data_type: str) -> Arithmetic:
        return super().arithmetic(self.data_type)


@dataclass(frozen=True, slots=True)
class Bounds:
    """The expected outputs by name, with their bounds, and the tolerance that applies beside those."""

    expected: dict[str, Expected]
    tolerance: Tolerance


def bounds_of(
    subgraph: Subgraph, as_onnx: bool, rounding_activations: Collection[Layer] = (), *, profile: Profile = PERMITTED
) -> Bounds:
    """Run the reference on the layers and bound each output. `as_onnx` says that the engine reads the ONNX nodes.

    The products among `rounding_activations` may round their left operand to 8 bits. `profile` is the backend's
    arithmetic.
    """
    graph, expected = subgraph.graph, {}
    tracker = Tracker(chained=len(graph.nodes) > 1, profile=profile)
    derived = _function_body_constants(subgraph) if as_onnx else set()
    for name, array in graph.inputs.items():
        tracker.add_source(name, array, _folding_radius(array) if name in derived else None)
    current = None
    for layer, node, finished in subgraph.steps():
        if current is None or layer is not current.layer:
            narrow = _narrow_type(subgraph, layer) if as_onnx else None
            tracker.profile = _AllInOneType.of(profile, narrow) if narrow else profile
            current = _LayerTracker(subgraph, layer, tracker, as_onnx, layer in rounding_activations)
        current.add_node(node)
        for name in node.outputs:
            if name in subgraph.outputs:
                expected[name] = expected_output(graph, name, tracker, advisory=False)
        for name in finished:
            tracker.forget(name)
    return Bounds({name: expected[name] for name in subgraph.outputs}, tracker.tolerance)


class _LayerTracker:
    """Adds the nodes of one layer to a tracker, with the errors of the whole layer where they are not its nodes'."""

    def __init__(
        self, subgraph: Subgraph, layer: Layer, tracker: Tracker, as_onnx: bool, rounds_activations: bool
    ) -> None:
        self.layer, self._tracker, self._as_onnx, self._rounds_activations = layer, tracker, as_onnx, rounds_activations
        self._exact = _exact_operands(layer, tracker, as_onnx)
        self._extra = _extra_radii(subgraph, layer, tracker) if as_onnx else {}
        self._block_errors: dict[str, Array] = {}  # of dequantized weights that are recorded as exact

    def add_node(self, node: Node) -> None:
        """Compute a node's outputs and their radii, and record them."""
        layer, tracker, name = self.layer, self._tracker, node.outputs[0]
        if layer.op_type == "MatMulNBits" and node.operator.traits.dequantizes and _has_exact_inputs(node, tracker):
            self._block_errors[name] = _block_error(node, tracker)
        if name in self._exact or name in self._block_errors:
            tracker.add_source(name, tracker.compute(node)[0][0])
        elif self._as_onnx and layer.op_type in ATTENTION and node.name in ("matmul", "softmax"):
            self._add_attention_step(node)
        elif node.name in ("matmul", "gemm"):
            self._add_product(node)
        else:
            tracker.add_node(node)
        if layer.op_type in _REQUANTIZED_PRODUCTS and node.operator.traits.quantizes:
            # As between dequantizeLinear and quantizeLinear, a fixed-point multiplier may round either way.
            tracker.radii[name] = np.maximum(_radius(tracker, name), np.ones(tracker.values[name].shape))
        _widen(tracker, name, self._extra.get(name, 0.0))

    def _add_attention_step(self, node: Node) -> None:
        """Track a sum inside an attention kernel by its derived bound alone.

        WPT's budgets are for separate WebNN operators. In float16 they would allow most of the result.
        """
        tracker = self._tracker
        tracker.chained = False
        tracker.add_node(node)
        tracker.chained, tracker.tolerance = True, EXACT
        # For a query that may see no key, ONNX Runtime's kernels give zeros, NaN or some mean. ONNX defines its own.
        if node.name == "softmax" and self.layer.proto.domain == MICROSOFT:
            is_blind = tracker.values[node["input"]].max(-1, keepdims=True) <= HIDDEN_SCORE
            _widen(tracker, node.outputs[0], np.where(is_blind, np.nan, 0.0))

    def _add_product(self, node: Node) -> None:
        """Track a product whose operands an engine may round first. Other readers of those are unaffected."""
        tracker, left = self._tracker, node["a"]
        a, original, radius = tracker.values[left], tracker.radii[left], _radius(tracker, left)
        is_coarse = self._rounds_activations or (self._as_onnx and has_coarse_activations(self.layer, node))
        rounding = activation_radius(accuracy_level(self.layer), a, radius) if is_coarse else 0.0
        if (block_error := self._block_errors.pop(node["b"], None)) is not None:
            tracker.add_node(node)
            _widen(tracker, node.outputs[0], _packed_product_error(node, tracker, rounding, block_error))
            return
        tracker.radii[left] = radius + rounding if is_coarse else original
        tracker.add_node(node)
        tracker.radii[left] = original


def _packed_product_error(node: Node, tracker: Tracker, rounding: Values, block_error: Array) -> Array:
    """Return what a matmul loses by the errors of its dequantized weights, and by `rounding` in its left operand.

    This needs no radius for each weight, which would take most of the time of a large model.
    """
    a, weights = tracker.values[node["a"]], tracker.values[node["b"]]
    size = np.abs(a.astype(np.float64)) + _radius(tracker, node["a"]) + rounding
    with np.errstate(invalid="ignore"):
        error = (rounding + size * _weight_error(tracker, a)) @ np.abs(weights, dtype=np.float64)
        error += size.reshape(*a.shape[:-1], len(block_error), -1).sum(-1) @ block_error
    terms = np.count_nonzero(size, axis=-1, keepdims=True)  # adding up these errors rounds too
    error *= 1 + tracker.profile.arithmetic(data_type_of(a)).dot_gamma(terms)
    return np.where(np.isfinite(error), error, np.nan)


def _weight_error(tracker: Tracker, floats: Array) -> float:
    """Return e for which a dequantized weight w is off by at most e (|w| + zeroPoint scale).

    That covers four roundings, and a kernel that multiplies by the scale before it subtracts the zero point.
    """
    arithmetic = tracker.profile.arithmetic(data_type_of(floats))
    return 4 * arithmetic.rounding * arithmetic.stored.epsilon


def _block_error(node: Node, tracker: Tracker) -> Array:
    """Return, for each block of a dequantizeLinear, the part of a weight's error that is not relative to the weight."""
    integers, scale, zero = (tracker.values[node[name]] for name in ("input", "scale", "zeroPoint"))
    may_be_flushed = scale < tracker.profile.arithmetic(data_type_of(scale)).stored.smallest_normal
    steps = _weight_error(tracker, scale) * zero + may_be_flushed * float(max(integers.max(), zero.max()))
    return np.where(scale > 0, steps * scale, np.nan)


def _function_body_constants(subgraph: Subgraph) -> set[str]:
    """Return the constants that were folded inside ONNX function bodies. An engine computes them its own way."""
    layers = [layer for layer in subgraph.layers if converter_of(layer.proto) is None]
    read = {name for layer in layers for node in layer.nodes for _, name in node.operands()}
    return (read & subgraph.graph.constants) - subgraph.model.values.keys()


def _folding_radius(array: Array) -> Array | None:
    """Return the error of a few float steps that may cancel, as a grid's coordinates do. Integers have none."""
    if (
        not is_float_array(array)
        or not (fractions := np.abs(array[np.isfinite(array) & (array != np.rint(array))])).size
    ):
        return None
    return np.where(np.isfinite(array), 4 * PRECISIONS[data_type_of(array)].epsilon * float(fractions.max()), 0.0)


def _radius(tracker: Tracker, name: str) -> Values:
    radius = tracker.radii.get(name)
    return 0.0 if radius is None else radius


def _widen(tracker: Tracker, name: str, extra: Values) -> None:
    if np.any(extra):
        tracker.radii[name] = np.broadcast_to(extra, tracker.values[name].shape) + _radius(tracker, name)


def _has_exact_inputs(node: Node, tracker: Tracker) -> bool:
    return all(tracker.radii.get(name) is None for _, name in node.operands())


def _extra_radii(subgraph: Subgraph, layer: Layer, tracker: Tracker) -> dict[str, Values]:
    """Return the radius that ONNX adds to the layer's outputs, beyond that of its WebNN nodes, by output name."""
    if unspecified := unspecified_elements(subgraph.model, layer, tracker.values):
        return unspecified
    name = layer.inputs[0]
    if (x := tracker.values.get(name, subgraph.model.values[name].data)) is None:
        return {}
    with np.errstate(all="ignore"):
        return {layer.outputs[0]: output_radius(subgraph.model, layer, x, _radius(tracker, name))}


def _exact_operands(layer: Layer, tracker: Tracker, as_onnx: bool) -> set[str]:
    """Return the steps of a layer's integer product if its inputs are exact. A backend must get them exactly."""
    if layer.op_type not in _INTEGER_PRODUCTS:
        return set()
    if not as_onnx and any("filter" in node.operator.traits.factors for node in layer.nodes):  # perhaps by a transform
        return set()
    sums = [node.outputs[0] for node in layer.nodes if node.name == "cast" and node["dataType"] == "int32"]
    steps = needed_nodes(layer.nodes, sums)
    if not all(_has_exact_inputs(node, tracker) for node in steps):
        return set()
    return {name for node in steps for name in node.outputs}


def _narrow_type(subgraph: Subgraph, layer: Layer) -> str | None:
    """Return the layer's 16-bit float type, if it reads and writes no other float type that operators compute in."""
    values = [subgraph.model.values[name] for name in (*layer.inputs, *layer.outputs)]
    types = {value.data_type for value in values if value.is_narrow or value.data_type == "float32"}
    return types.pop() if len(types) == 1 and "float32" not in types else None
