"""Lowering a whole WebNN graph to ONNX."""

from ....graph.model import Graph
from ...lowering import lower_graph
from . import elementwise, indexing, movement, normalization, pooling, quantization, recurrent, reduction, spatial
from .model import DEFAULT_OPSET, Lowering, Model

_FAMILIES = (elementwise, indexing, movement, normalization, pooling, quantization, recurrent, reduction, spatial)
LOWERINGS: dict[str, Lowering] = {name: lower for family in _FAMILIES for name, lower in family.LOWERINGS.items()}


def translate(graph: Graph, opset: int = DEFAULT_OPSET) -> Model:
    """Return the ONNX form of a graph. Raises Unsupported if the graph is invalid or the opset cannot express it."""
    model = Model(opset)
    model.outputs = lower_graph(graph, model, LOWERINGS, "ONNX has no operator for")
    return model
