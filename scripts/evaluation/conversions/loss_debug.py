"""The layers that ONNX Runtime's `qdq_loss_debug` puts first, for comparison."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import ModelProto

from baseline.core.data_types import Array

from .converting import reader_of


def worst_tensors(original: ModelProto, qdq: ModelProto, inputs: Mapping[str, Array]) -> dict[str, str]:
    """Return the tensor with the lowest signal-to-noise ratio in each of the tool's three lists."""
    from onnxruntime.quantization import qdq_loss_debug as debug

    with tempfile.TemporaryDirectory() as folder:
        paths, activations = [str(Path(folder, name)) for name in ("original.onnx", "qdq.onnx")], []
        for model, path in zip((original, qdq), paths):
            onnx.save(model, path)
            debug.modify_model_output_intermediate_tensors(path, f"{path}.exposed")
            activations.append(debug.collect_activations(f"{path}.exposed", reader_of(inputs)))
        pairs = debug.create_weight_matching(*paths)
    # The tool raises an error on a scalar constant unless that is made an array.
    pairs = {name: {key: np.atleast_1d(x) for key, x in pair.items()} for name, pair in pairs.items()}
    ratios = {"weights": debug.compute_weight_error(pairs)}
    errors = debug.compute_activation_error(debug.create_activation_matching(activations[1], activations[0]))
    ratios |= {key: {name: x[key] for name, x in errors.items() if key in x} for key in ("qdq_err", "xmodel_err")}
    return {key: min(values, key=values.__getitem__) for key, values in ratios.items()}


def belongs_to(tensor: str, node: onnx.NodeProto) -> bool:
    """Return whether a tensor that the tool names is a node's output or one of its weights."""
    return tensor in node.output or f"{tensor}_DequantizeLinear_Output" in node.input[1:]
