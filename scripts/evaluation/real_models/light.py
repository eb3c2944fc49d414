"""The onnx package's "light" models, nine image classifiers that it ships without weights, given random weights."""

import math
from pathlib import Path

import numpy as np
import onnx
from onnx import ModelProto, NodeProto, numpy_helper

from baseline.core.data_types import Array

NAMES = (
    *("bvlc_alexnet", "densenet121", "inception_v1", "inception_v2", "resnet50"),
    *("shufflenet", "squeezenet", "vgg19", "zfnet512"),
)
_FOLDER = Path(onnx.__file__).parent / "backend/test/data/light"
_SHAPE_OPERATORS = ("Unsqueeze", "Reshape")


def light_model(name: str, seed: int = 0, *, logits: bool = True) -> ModelProto:
    """Load a light model and give it reproducible random weights.

    With `logits`, a final Softmax is removed, because it would hide most of an error.
    """
    model, random = onnx.load(_FOLDER / f"light_{name}.onnx"), np.random.default_rng(seed)
    graph = model.graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = [node for node in graph.node if node.op_type != "ConstantOfShape"]
    readers = {name: node for node in nodes for name in node.input}
    shapes = {
        node.output[0]: stored[node.input[0]].tolist() for node in graph.node if node.op_type == "ConstantOfShape"
    }
    shapes |= {name: list(array.shape) for name, array in stored.items() if array.dtype == np.float32}
    weights = {name: array for name, array in stored.items() if name in readers}
    weights |= {name: _draw(random, shape, name, readers) for name, shape in shapes.items() if name in readers}
    if logits and nodes[-1].op_type == "Softmax":
        graph.output[0].name = nodes.pop().input[0]
    inputs = [info for info in graph.input if info.name not in stored]
    tensors = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    filled = onnx.helper.make_graph(nodes, name, inputs, graph.output, tensors)
    return onnx.helper.make_model(filled, opset_imports=model.opset_import, ir_version=4)


def _draw(random: np.random.Generator, shape: list[int], name: str, readers: dict[str, NodeProto]) -> Array:
    """Return random weights, scaled for the operator that reads them so that activations stay near 1."""
    while readers[name].op_type in _SHAPE_OPERATORS:
        name = readers[name].output[0]
    reader = readers[name]
    values = random.standard_normal(shape, np.float32)
    match reader.op_type, list(reader.input).index(name):
        case "Conv", 1:
            return values * math.sqrt(2 / math.prod(shape[1:]))
        case "Gemm", 1:
            return values * math.sqrt(2 / shape[-1])
        case "BatchNormalization", 1:
            ends_branch = readers[reader.output[0]].op_type == "Sum"  # unscaled, a residual block doubles the variance
            return np.asarray((1 + values / 10) * (0.5 if ends_branch else 1))
        case ("BatchNormalization", 4) | ("Mul", _):
            return np.asarray(np.exp(values / 10))
    return values / 10


def in_float16(model: ModelProto) -> ModelProto:
    """Convert a float32 model to float16 in place, and return it. The model must have no Cast node."""
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), tensor.name))
    for info in (*model.graph.input, *model.graph.output):
        info.type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    return model
