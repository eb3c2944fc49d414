"""From a case's graph to an ONNX graph."""

from ....core.errors import Unsupported
from ....graph.model import CaseGraph
from ....graph.program import needed_nodes
from ...lowering import descriptors_or_decline
from . import elementwise, indexing, movement, normalization, pooling, quantization, recurrent, reduction, spatial
from .model import Call, Lowering, Model

_FAMILIES = (elementwise, indexing, movement, normalization, pooling, quantization, recurrent, reduction, spatial)
LOWERINGS: dict[str, Lowering] = {name: lower for family in _FAMILIES for name, lower in family.LOWERINGS.items()}


def translate(graph: CaseGraph) -> Model:
    tensors = descriptors_or_decline(graph)
    model, values = Model(), dict[str, str]()
    for node in needed_nodes(graph.nodes, graph.outputs):
        if node.name not in LOWERINGS:
            raise Unsupported(f"ONNX has no operator for {node.name}")
        for _, name in node.operands():
            if name not in values:
                array = graph.inputs[name]
                is_constant = name in graph.constants
                values[name] = model.constant(array, tensors[name].data_type) if is_constant else model.feed(array)
        result = LOWERINGS[node.name](model, Call(node, graph, values))
        for name, value in zip(node.outputs, [result] if isinstance(result, str) else result):
            # A lowering may have had nothing to do, but each output needs a value of its own.
            values[name] = model.add("Identity", value) if value in values.values() else value
    model.outputs = {name: values[name] for name in graph.outputs}
    return model
