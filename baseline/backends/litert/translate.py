"""Translating a WebNN graph to a LiteRT model."""

from ...formats.lowering import lower_graph
from ...graph.model import Graph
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
from .integer import integer_layers
from .model import Lowering, Model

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


def translate(graph: Graph) -> Model:
    """Return the LiteRT model for a graph. Raise Unsupported if the graph is invalid or LiteRT cannot express it."""
    model = Model()
    outputs = lower_graph(
        graph, model, LOWERINGS, "LiteRT has no builtin that means the same as", integer_layers(graph)
    )
    model.outputs = {name: value.index for name, value in outputs.items()}
    model.drop_unread_data()
    return model
