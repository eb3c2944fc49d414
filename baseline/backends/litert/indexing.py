"""Lowerings to LiteRT for the gather and scatter operators."""

import math
from collections.abc import Sequence

import numpy as np

from .model import Call, Lowering, Model, Value


def _coordinates(model: Model, indices: Value, sizes: Sequence[int]) -> Value:
    """Return the indices clamped and wrapped into [0, size), as WebNN defines and LiteRT requires.

    With several `sizes`, each applies to one position of the indices' last axis.
    """
    data_type = "int32" if indices.data_type == "int32" else "int64"
    if indices.data is not None and np.all((indices.data >= 0) & (indices.data < np.array(sizes))):
        return model.cast(indices, data_type)
    # Work at rank 2, so that the rank limits of these builtins are not mistaken for limits of the gather or scatter.
    table = model.cast(model.reshape(indices, [math.prod(indices.shape) // len(sizes), len(sizes)]), data_type)
    table = model.add("MAXIMUM", table, model.constant([-size for size in sizes], data_type))
    table = model.add("MINIMUM", table, model.constant([size - 1 for size in sizes], data_type))
    return model.reshape(model.add("FLOOR_MOD", table, model.constant(sizes, data_type)), indices.shape)


def _flat(model: Model, value: Value) -> Value:
    return model.reshape(value, [math.prod(value.shape)])


def _gather(model: Model, call: Call) -> Value:
    input, axis = call["input"], call["axis"]
    return model.gather(input, _coordinates(model, call["indices"], [input.shape[axis]]), axis)


def _rows(model: Model, call: Call) -> tuple[Value, Sequence[int]]:
    """Return the coordinates for gatherND or scatterND, and the sizes of the input axes that they index."""
    sizes = call["input"].shape[: call["indices"].shape[-1]]
    return _coordinates(model, call["indices"], sizes), sizes


def _gather_nd(model: Model, call: Call) -> Value:
    return model.add("GATHER_ND", call["input"], _rows(model, call)[0], shape=call.output.shape)


def _element_positions(model: Model, call: Call) -> Value:
    """Return the position in the flattened input of each index of gatherElements or scatterElements."""
    shape, axis, indices = call["input"].shape, call["axis"], call["indices"]
    coordinates = model.cast(_coordinates(model, indices, [shape[axis]]), "int32")
    origins = np.arange(math.prod(shape)).reshape(shape).take([0] * indices.shape[axis], axis)
    offsets = model.add("MUL", _flat(model, coordinates), model.constant(math.prod(shape[axis + 1 :])))
    return model.add("ADD", offsets, model.constant(origins.ravel()))


def _gather_elements(model: Model, call: Call) -> Value:
    picked = model.gather(_flat(model, call["input"]), _element_positions(model, call), 0)
    return model.reshape(picked, call.output.shape)


def _scatter_rows(model: Model, call: Call, positions: Value, row_count: int) -> Value:
    """Return the input, seen as `row_count` rows, with the rows at `positions` replaced by the updates.

    LiteRT's SCATTER_ND adds into zeros and cannot replace, so each row is gathered from the input or the updates.
    """
    (update_count,), width = positions.shape, math.prod(call.output.shape) // row_count
    rows = [model.reshape(call["input"], [row_count, width]), model.reshape(call["updates"], [update_count, width])]
    candidates = model.add("CONCATENATION", *rows, shape=[row_count + update_count, width], axis=0)
    numbers = model.constant(row_count + np.arange(update_count))
    writers = model.add("UNSORTED_SEGMENT_MAX", numbers, positions, model.constant(row_count), shape=[row_count])
    sources = model.add("MAXIMUM", writers, model.constant(np.arange(row_count)))
    return model.reshape(model.gather(candidates, sources, 0), call.output.shape)


def _scatter_elements(model: Model, call: Call) -> Value:
    return _scatter_rows(model, call, _element_positions(model, call), math.prod(call.output.shape))


def _scatter_nd(model: Model, call: Call) -> Value:
    rows, sizes = _rows(model, call)
    table = model.reshape(model.cast(rows, "int32"), [math.prod(rows.shape[:-1]), len(sizes)])
    strides = model.constant([math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))])
    positions = model.reduce("SUM", model.add("MUL", table, strides), [1], keep=False)
    return _scatter_rows(model, call, positions, math.prod(sizes))


LOWERINGS: dict[str, Lowering] = {
    "gather": _gather,
    "gatherElements": _gather_elements,
    "gatherND": _gather_nd,
    "scatterElements": _scatter_elements,
    "scatterND": _scatter_nd,
}
