"""Running layers on the reference, with a second opinion in place of those that it cannot express."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, TypeAlias

from ..core.data_types import Array
from ..core.evaluate import evaluate
from ..core.tensor import Tensor
from ..formats.onnx.importing import ImportedModel, Layer
from ..formats.onnx.importing.imported_model import NodeEvaluator
from ..graph.program import Node
from .second_opinion import NoOpinion, first_opinion, in_onnx_type, in_webnn_type, is_random

if TYPE_CHECKING:  # `subgraph` imports `tracing`, which imports this module
    from .subgraph import Subgraph

# Returns the evaluator for a layer's nodes, given the layer and the run-time values that are known so far.
EvaluatorOfLayer: TypeAlias = Callable[[Layer, Mapping[str, Array]], NodeEvaluator]


def node_evaluator(out_of_bounds: str) -> NodeEvaluator:
    """Return the function that computes a WebNN node. An index that is out of range must "raise" or "clamp"."""

    def evaluate_node(node: Node, operands: Mapping[str, Tensor]) -> list[Array]:
        return [evaluate(output) for output in node.define(operands, out_of_bounds)]

    return evaluate_node


def reference_outputs(subgraph: "Subgraph", out_of_bounds: str = "clamp") -> dict[str, Array]:
    """Return the reference's outputs. With `out_of_bounds="raise"`, a bad index raises IndexError naming the layer."""
    evaluator = node_evaluator(out_of_bounds)
    return run_layers(subgraph, lambda layer, live: evaluator)


def run_layers(subgraph: "Subgraph", evaluator_of: EvaluatorOfLayer) -> dict[str, Array]:
    """Compute the layers in order, and return the subgraph's outputs. Each value is freed after its last use."""
    model, live = subgraph.model, dict(subgraph.inputs)
    last_use = {name: layer for layer in subgraph.layers for name in (*layer.inputs, *layer.outputs)}

    def operand(name: str) -> Array:
        return live[name] if name in live else model.graph.weights[name]

    for layer in subgraph.layers:
        if layer.refusal:
            live |= _untranslated_outputs(model, layer, live)
        else:
            live |= layer.compute(operand, evaluator_of(layer, live))
        for name in (*layer.inputs, *layer.outputs):
            if last_use[name] is layer and name not in subgraph.outputs:
                live.pop(name, None)
    return {name: live[name] for name in subgraph.outputs}


def onnx_inputs(model: ImportedModel, layer: Layer, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Return all that a layer reads, in ONNX's types. `arrays` holds at least its run-time inputs."""
    values = (model.values[name] for name in layer.inputs)
    return {x.name: in_onnx_type(x, arrays[x.name]) if x.data is None else x.data for x in values}


def _untranslated_outputs(model: ImportedModel, layer: Layer, live: Mapping[str, Array]) -> dict[str, Array]:
    """Return a second opinion on a layer. If there is none with the shapes that later layers need, use the trace's."""
    traced = {name: model.traced[name] for name in layer.outputs}
    if not traced or is_random(layer.proto):
        return traced
    try:
        outputs = first_opinion(layer.proto, model.model, onnx_inputs(model, layer, live))
    except NoOpinion:
        return traced
    if any(outputs[name].shape != array.shape for name, array in traced.items()):
        return traced
    return {name: in_webnn_type(outputs[name]) for name in traced}
