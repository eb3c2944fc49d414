"""The expected outputs of some layers of a model, with error bounds that every correct backend stays within."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..accuracy.allowance import Expected, Tolerance
from ..accuracy.bounds import Tracker
from ..accuracy.expected import expected_output
from ..accuracy.profile import PERMITTED, PRECISIONS, Arithmetic, Profile
from ..core.data_types import Array, Values
from ..formats.onnx.importing import Layer
from ..formats.onnx.importing.converters import converter_of
from ..graph.program import Node
from .node_allowance import accuracy_level, activation_radius, has_coarse_activations, output_radius
from .subgraph import Subgraph

# Their WebNN nodes multiply integers in float32, in parts small enough to be exact.
_INTEGER_PRODUCTS = ("MatMulInteger", "ConvInteger")


class _AllInFloat16(Profile):
    """The importer widens some float16 nodes to float32, which an engine that reads the node itself need not do."""

    def arithmetic(self, data_type: str) -> Arithmetic:
        return super().arithmetic("float16")


@dataclass(frozen=True, slots=True)
class Bounds:
    """The expected outputs by name, with their bounds, and the tolerance that applies beside those."""

    expected: dict[str, Expected]
    tolerance: Tolerance


def bounds_of(subgraph: Subgraph, as_onnx: bool, rounding_activations: Collection[Layer] = ()) -> Bounds:
    """Run the reference on the layers and bound each output. `as_onnx` says that the engine reads the ONNX nodes.

    The products among `rounding_activations` may round their left operand to 8 bits.
    """
    graph, expected = subgraph.graph, {}
    tracker = Tracker(chained=len(graph.nodes) > 1)
    derived = _function_body_constants(subgraph) if as_onnx else set()
    for name, array in graph.inputs.items():
        tracker.add_source(name, array, _folding_radius(array) if name in derived else None)
    current, is_exact = None, False
    for layer, node, finished in subgraph.steps():
        if layer is not current:
            current, is_exact = layer, _is_exact(layer, tracker, as_onnx)
            tracker.profile = _AllInFloat16() if as_onnx and _is_float16(subgraph, layer) else PERMITTED
            extra = _extra_radius(subgraph, layer, tracker) if as_onnx else 0.0
        if is_exact:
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


def _is_exact(layer: Layer, tracker: Tracker, as_onnx: bool) -> bool:
    """Return whether the layer is an integer product of exact inputs, which a backend must then compute exactly."""
    if layer.op_type not in _INTEGER_PRODUCTS or any(tracker.radii.get(name) is not None for name in layer.inputs):
        return False
    convolves = any("filter" in node.operator.traits.factors for node in layer.nodes)  # perhaps through a transform
    return as_onnx or not convolves


def _is_float16(subgraph: Subgraph, layer: Layer) -> bool:
    """Return whether all the floats that the layer reads and writes are float16."""
    types = {subgraph.model.values[name].data_type for name in (*layer.inputs, *layer.outputs)}
    return "float16" in types and "float32" not in types
