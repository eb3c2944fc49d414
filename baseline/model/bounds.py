"""The expected outputs of some layers of a model, with error bounds that every correct backend stays within."""

from collections.abc import Collection
from dataclasses import dataclass, fields

import numpy as np

from ..accuracy.allowance import Expected, Tolerance
from ..accuracy.bounds import Tracker
from ..accuracy.expected import expected_output
from ..accuracy.profile import PERMITTED, PRECISIONS, Arithmetic, Profile
from ..core.data_types import Array, Values
from ..formats.onnx.importing import Layer
from ..formats.onnx.importing.converters import converter_of
from ..graph.program import Node, needed_nodes
from .node_allowance import accuracy_level, activation_radius, has_coarse_activations, output_radius
from .subgraph import Subgraph

# Their WebNN nodes multiply integers in float32, in parts small enough to be exact.
_REQUANTIZED_PRODUCTS = ("QGemm", "QLinearConv", "QLinearMatMul")
_INTEGER_PRODUCTS = ("ConvInteger", "MatMulInteger", "MatMulIntegerToFloat", "QAttention", *_REQUANTIZED_PRODUCTS)


class _AllInFloat16(Profile):
    """The importer widens some float16 nodes to float32, which an engine that reads the node itself need not do."""

    @classmethod
    def of(cls, profile: Profile) -> Profile:
        """Return a profile that computes every float as `profile` computes float16."""
        return cls(*(getattr(profile, field.name) for field in fields(profile)))

    def arithmetic(self, data_type: str) -> Arithmetic:
        return super().arithmetic("float16")


@dataclass(frozen=True, slots=True)
class Bounds:
    """The expected outputs by name, with their bounds, and the tolerance that applies beside those."""

    expected: dict[str, Expected]
    tolerance: Tolerance


def bounds_of(
    subgraph: Subgraph, as_onnx: bool, rounding_activations: Collection[Layer] = (), *, profile: Profile = PERMITTED
) -> Bounds:
    """Run the reference on the layers and bound each output. `as_onnx` says that the engine reads the ONNX nodes.

    The products among `rounding_activations` may round their left operand to 8 bits.
    """
    graph, expected = subgraph.graph, {}
    tracker = Tracker(chained=len(graph.nodes) > 1 or any(map(profile.narrows, profile.stored)), profile=profile)
    derived = _function_body_constants(subgraph) if as_onnx else set()
    for name, array in graph.inputs.items():
        tracker.add_source(name, array, _folding_radius(array) if name in derived else None)
    current, exact = None, set[str]()
    for layer, node, finished in subgraph.steps():
        if layer is not current:
            current, exact = layer, _exact_operands(layer, tracker, as_onnx)
            tracker.profile = _AllInFloat16.of(profile) if as_onnx and _is_float16(subgraph, layer) else profile
            extra = _extra_radius(subgraph, layer, tracker) if as_onnx else 0.0
        if node.outputs[0] in exact:
            for name, array in zip(node.outputs, tracker.compute(node)[0]):
                tracker.add_source(name, array)
        elif (as_onnx and has_coarse_activations(layer, node)) or (
            layer in rounding_activations and node.operator.traits.factors
        ):
            _add_coarse_product(layer, node, tracker)
        else:
            tracker.add_node(node)
        for name in node.outputs:
            if name == layer.outputs[0] and np.any(extra):
                tracker.radii[name] = np.broadcast_to(extra, tracker.values[name].shape) + _radius(tracker, name)
            if layer.op_type in _REQUANTIZED_PRODUCTS and node.operator.traits.quantizes:
                # As between dequantizeLinear and quantizeLinear, a fixed-point multiplier may round either way.
                tracker.radii[name] = np.maximum(_radius(tracker, name), np.ones(tracker.values[name].shape))
            if name in subgraph.outputs:
                expected[name] = expected_output(graph, name, tracker, advisory=False)
        for name in finished:
            tracker.forget(name)
    return Bounds(expected, tracker.tolerance)


def _function_body_constants(subgraph: Subgraph) -> set[str]:
    """Return the constants that were folded inside ONNX function bodies. An engine computes them its own way."""
    layers = [layer for layer in subgraph.layers if converter_of(layer.proto) is None]
    read = {name for layer in layers for node in layer.nodes for _, name in node.operands()}
    return (read & subgraph.graph.constants) - subgraph.model.values.keys()


def _folding_radius(array: Array) -> Array | None:
    """Return the error of a few float steps that may cancel, as a grid's coordinates do. Integers have none."""
    if array.dtype.kind != "f" or not (fractions := np.abs(array[np.isfinite(array) & (array != np.rint(array))])).size:
        return None
    return np.where(np.isfinite(array), 4 * PRECISIONS[array.dtype.name].epsilon * float(fractions.max()), 0.0)


def _radius(tracker: Tracker, name: str) -> Values:
    radius = tracker.radii.get(name)
    return 0.0 if radius is None else radius


def _extra_radius(subgraph: Subgraph, layer: Layer, tracker: Tracker) -> Values:
    """Return the radius that ONNX adds to the layer's output, beyond that of its WebNN nodes."""
    name = layer.inputs[0]
    x = tracker.values.get(name, subgraph.model.values[name].data)
    with np.errstate(all="ignore"):
        return 0.0 if x is None else output_radius(subgraph.model, layer, x, _radius(tracker, name))


def _add_coarse_product(layer: Layer, node: Node, tracker: Tracker) -> None:
    """Track a matmul whose left operand an engine may round first. Other readers of that operand are unaffected."""
    name = node["a"]
    original, radius = tracker.radii[name], _radius(tracker, name)
    tracker.radii[name] = radius + activation_radius(accuracy_level(layer), tracker.values[name], radius)
    tracker.add_node(node)
    tracker.radii[name] = original


def _exact_operands(layer: Layer, tracker: Tracker, as_onnx: bool) -> set[str]:
    """Return the steps of a layer's integer product if its inputs are exact. A backend must get them exactly."""
    if layer.op_type not in _INTEGER_PRODUCTS:
        return set()
    if not as_onnx and any("filter" in node.operator.traits.factors for node in layer.nodes):  # perhaps by a transform
        return set()
    sums = [node.outputs[0] for node in layer.nodes if node.name == "cast" and node["dataType"] == "int32"]
    steps = needed_nodes(layer.nodes, sums)
    if any(tracker.radii.get(name) is not None for node in steps for _, name in node.operands()):
        return set()
    return {name for node in steps for name in node.outputs}


def _is_float16(subgraph: Subgraph, layer: Layer) -> bool:
    """Return whether all the floats that the layer reads and writes are float16."""
    types = {subgraph.model.values[name].data_type for name in (*layer.inputs, *layer.outputs)}
    return "float16" in types and "float32" not in types
