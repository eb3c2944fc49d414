"""Lowerings of gather and scatter to ONNX.

An index out of range is an error in ONNX, so the model clamps indices first, as a browser does.
"""

from functools import partial

import numpy as np

from ....core.data_types import Array
from .model import Call, Lowering, Model


def _indices(model: Model, call: Call, sizes: Array, data_type: str) -> str:
    """Return the indices as `data_type`, clamped to [-sizes, sizes). ONNX also counts negative ones from the end."""
    indices: str = call["indices"]
    if call.tensor("indices").data_type != data_type:
        indices = model.cast(indices, data_type)
    known = call.constant_data("indices")
    if known is not None and np.all((known >= -sizes) & (known < sizes)):
        return indices  # not clamped, so that the optimizer sees the graph of a real model
    at_least = model.add("Max", indices, model.constant(-sizes, data_type))
    return model.add("Min", at_least, model.constant(sizes - 1, data_type))


def _updates(call: Call) -> list[str]:
    return [call["updates"]] if "updates" in call.node.arguments else []


def _along_axis(operator: str, model: Model, call: Call) -> str:
    data_type = "int32" if call.tensor("indices").data_type == "int32" else "int64"
    indices = _indices(model, call, np.array(call.tensor().shape[call["axis"]]), data_type)
    return model.add(operator, call["input"], indices, *_updates(call), axis=call["axis"])


def _by_coordinates(operator: str, model: Model, call: Call) -> str:
    sizes = np.array(call.tensor().shape[: call.tensor("indices").shape[-1]])
    return model.add(operator, call["input"], _indices(model, call, sizes, "int64"), *_updates(call))


LOWERINGS: dict[str, Lowering] = {
    "gather": partial(_along_axis, "Gather"),
    "gatherElements": partial(_along_axis, "GatherElements"),
    "gatherND": partial(_by_coordinates, "GatherND"),
    "scatterElements": partial(_along_axis, "ScatterElements"),
    "scatterND": partial(_by_coordinates, "ScatterND"),
}
