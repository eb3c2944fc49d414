"""Sizes and reproducible random inputs for real models."""

import numpy as np
from onnx import ModelProto

from baseline.core.data_types import Array
from baseline.graph.model import Graph

_VOCABULARY_SIZE = 30_000  # token IDs below this are valid in every model used


def usual_dims(model: ModelProto, length: int = 32) -> dict[str, int]:
    """Return a size for each symbolic input dimension: 1 for the batch, and `length` for all others."""
    shapes = [info.type.tensor_type.shape.dim for info in model.graph.input]
    return {
        size.dim_param: length if axis else 1 for shape in shapes for axis, size in enumerate(shape) if size.dim_param
    }


def seeded_inputs(graph: Graph, seed: int = 0) -> dict[str, Array]:
    """Return random inputs for the graph. Token IDs and attention masks are recognized by name and get valid values."""
    random, inputs = np.random.default_rng(seed), {}
    for name in graph.needed_inputs:
        tensor = graph.sources[name]
        values: Array
        if name == "attention_mask":
            values = np.broadcast_to(np.arange(tensor.shape[-1]) < tensor.shape[-1] * 7 // 8, tensor.shape)
        elif name.endswith("_ids"):
            values = random.integers(_VOCABULARY_SIZE if name == "input_ids" else 2, size=tensor.shape)
        else:
            values = random.standard_normal(tensor.shape)
        inputs[name] = values.astype(tensor.data_type)
    return inputs
