"""From a case's graph to a LiteRT graph."""

from ...core.errors import Unsupported
from ...formats.lowering import descriptors_or_decline
from ...graph.model import CaseGraph
from ...graph.program import needed_nodes
from . import (
    activation,
    convolution,
    elementwise,
    indexing,
    movement,
    normalization,
    pooling,
    quantization,
    recurrent,
    reduction,
    resampling,
)
from .model import Call, Lowering, Model, Value

LOWERINGS: dict[str, Lowering] = {
    **activation.LOWERINGS,
    **convolution.LOWERINGS,
    **elementwise.LOWERINGS,
    **indexing.LOWERINGS,
    **movement.LOWERINGS,
    **normalization.LOWERINGS,
    **pooling.LOWERINGS,
    **quantization.LOWERINGS,
    **recurrent.LOWERINGS,
    **reduction.LOWERINGS,
    **resampling.LOWERINGS,
}


def translate(graph: CaseGraph) -> Model:
    tensors = descriptors_or_decline(graph)
    model, values = Model(), dict[str, Value]()
    for node in needed_nodes(graph.nodes, graph.outputs):
        if node.name not in LOWERINGS:
            raise Unsupported(f"LiteRT has no builtin that means the same as {node.name}")
        for _, name in node.operands():
            if name not in values:
                array = graph.inputs[name]
                is_constant = name in graph.constants
                values[name] = model.constant(array, tensors[name].data_type) if is_constant else model.feed(array)
        first_new_index = len(model.tensors)
        result = LOWERINGS[node.name](model, Call(node, graph, values))
        for name, value in zip(node.outputs, [result] if isinstance(result, Value) else result):
            # A lowering may have had nothing to do, but each output needs a tensor of its own.
            values[name] = model.copy(value) if value.index < first_new_index else value
    model.outputs = {name: values[name].index for name in graph.outputs}
    return model
