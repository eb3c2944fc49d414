"""The largest model that can be judged in reasonable time and memory. The importer has limits of its own."""

import math

from ..fixtures.limits import MAX_TENSOR_ELEMENTS
from ..formats.onnx.importing import ImportedModel
from ..graph.model import Graph
from ..support.errors import InputError, brief

MAX_INPUT_BYTES = 1 << 32
MAX_TERMS = 1 << 40


def check_size(model: ImportedModel) -> None:
    """Raise InputError if a model has no layers, or is past the limits on tensor size or total work."""
    if not model.layers:
        raise InputError("no layer is left to run: the outputs are constants, or copies of the inputs")
    check_graph(model.graph)


def check_graph(graph: Graph) -> None:
    """Raise InputError if a graph is past the limits on tensor size or total work."""
    if not graph.nodes:
        return
    for name, tensor in graph.tensors.items():
        if name not in graph.constants and (count := math.prod(tensor.shape)) > MAX_TENSOR_ELEMENTS:
            raise InputError(f"{brief(name)} has {count:,} elements, above the limit of {MAX_TENSOR_ELEMENTS:,}")
    if graph.terms > MAX_TERMS:
        raise InputError(f"the layers sum {graph.terms:,} terms, above the limit of {MAX_TERMS:,}")
