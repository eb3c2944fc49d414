"""Lowerings of normalizations and softmax to ONNX.

ONNX's normalizations need their axes in fixed positions, so the input is transposed, and the result transposed back.
"""

from collections.abc import Sequence

import numpy as np

from .model import Call, Lowering, Model


def _scale_and_bias(model: Model, call: Call, shape: Sequence[int]) -> list[str]:
    """Return the node's scale and bias, with ones and zeros for those that are absent."""
    defaults = {"scale": np.ones(shape), "bias": np.zeros(shape)}
    return [call[name] or model.constant(default, call.output.data_type) for name, default in defaults.items()]


def _batch_normalization(model: Model, call: Call) -> str:
    axis, axes = call["axis"], list(range(call.output.rank))
    parameters = [*_scale_and_bias(model, call, [call.output.shape[axis]]), call["mean"], call["variance"]]

    def normalize(value: str) -> str:
        return model.add("BatchNormalization", value, *parameters, epsilon=call.number("epsilon"))

    if len(axes) == 1:
        return model.squeeze(normalize(model.unsqueeze(call["input"], 0)), 0)
    order = [other for other in axes if other != axis]
    order.insert(1, axis)
    return model.rearrange(normalize(model.rearrange(call["input"], axes, order)), order, axes)


def _instance_normalization(model: Model, call: Call) -> str:
    layout = call["layout"]
    parameters = _scale_and_bias(model, call, [call.output.shape[layout.index("c")]])
    input = model.rearrange(call["input"], layout, "nchw")
    normalized = model.add("InstanceNormalization", input, *parameters, epsilon=call.number("epsilon"))
    return model.rearrange(normalized, "nchw", layout)


def _layer_normalization(model: Model, call: Call) -> str:
    rank, axes = call.output.rank, list(range(call.output.rank))
    reduced = list(call.resolved("axes"))
    parameters = _scale_and_bias(model, call, [call.output.shape[axis] for axis in reduced])

    def normalize(value: str, first_axis: int) -> str:
        return model.add("LayerNormalization", value, *parameters, axis=first_axis, epsilon=call.number("epsilon"))

    if not reduced:  # each element is normalized by itself, on a new axis of size 1
        parameters = [model.unsqueeze(parameter, 0) for parameter in parameters]
        return model.squeeze(normalize(model.unsqueeze(call["input"], rank), rank), rank)
    order = [axis for axis in axes if axis not in reduced] + reduced
    return model.rearrange(normalize(model.rearrange(call["input"], axes, order), rank - len(reduced)), order, axes)


LOWERINGS: dict[str, Lowering] = {
    "batchNormalization": _batch_normalization,
    "instanceNormalization": _instance_normalization,
    "layerNormalization": _layer_normalization,
    "softmax": lambda model, call: model.add("Softmax", call["input"], axis=call["axis"]),
}
