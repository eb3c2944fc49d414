"""Converters for gather and scatter, and for other operators that select elements by index."""

from collections.abc import Sequence

import numpy as np

from ..converters import converts
from ..emitter import Emitter
from ..values import Value, axis_of, constant_data, number, refuse_unless, vector_shape, with_sizes


@converts("Gather")
def gather(emit: Emitter, x: Value, indices: Value, *, axis: int) -> Value:
    """Convert Gather to gather."""
    axis = axis_of(axis, x.rank)
    return emit("gather", x, _normalized_indices(emit, indices, x.shape[axis]), axis=axis)


def _normalized_indices(emit: Emitter, indices: Value, sizes: int | Sequence[int]) -> Value:
    """Return constant indices as non-negative int32, which every engine handles, and run-time ones as they are."""
    if indices.data is None:
        return indices
    limits = np.asarray(sizes)
    refuse_unless(((-limits <= indices.data) & (indices.data < limits)).all(), "an index is out of range")
    return emit.constant(indices.data % limits, np.int32)


@converts("GatherElements")
def gather_elements(emit: Emitter, x: Value, indices: Value, *, axis: int) -> Value:
    """Convert GatherElements to gatherElements, after slicing the input to the indices' shape on the other axes."""
    axis = axis_of(axis, x.rank)
    for other in set(range(x.rank)) - {axis}:  # in ONNX, the indices may be smaller than the input
        x = emit.slice(x, other, 0, indices.shape[other])
    return emit("gatherElements", x, _normalized_indices(emit, indices, x.shape[axis]), axis=axis)


@converts("GatherND")
def gather_nd(emit: Emitter, x: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    """Convert GatherND to gatherND. WebNN has no `batch_dims`, so batch coordinates are added to the indices."""
    batches = [_coordinate(emit, indices, indices.shape[:-1], axis) for axis in range(batch_dims)]
    rows = emit("concat", [*batches, indices], indices.rank - 1) if batches else indices
    return emit("gatherND", x, _normalized_indices(emit, rows, x.shape[: rows.shape[-1]]))


def _coordinate(emit: Emitter, like: Value, shape: Sequence[int], axis: int) -> Value:
    """Return each element's coordinate on `axis`, with shape [*shape, 1], as one column of N-dimensional indices."""
    steps = np.arange(shape[axis]).reshape(vector_shape(axis, len(shape) + 1))
    return emit.expand(emit.constant(steps, like.dtype), [*shape, 1])


@converts("Scatter", "ScatterElements")
def scatter_elements(emit: Emitter, x: Value, indices: Value, updates: Value, *, axis: int) -> Value:
    """Convert ScatterElements to scatterElements, or to scatterND if the indices are smaller than the input."""
    axis = axis_of(axis, x.rank)
    indices = _normalized_indices(emit, indices, x.shape[axis])
    if with_sizes(indices.shape, [axis], [x.shape[axis]]) == list(x.shape):
        return emit("scatterElements", x, indices, updates, axis=axis)
    column = emit.reshape(indices, [*indices.shape, 1])
    columns = [column if i == axis else _coordinate(emit, indices, indices.shape, i) for i in range(x.rank)]
    return emit("scatterND", x, emit("concat", columns, x.rank), updates)


@converts("ScatterND")
def scatter_nd(emit: Emitter, x: Value, indices: Value, updates: Value) -> Value:
    """Convert ScatterND to scatterND."""
    return emit("scatterND", x, _normalized_indices(emit, indices, x.shape[: indices.shape[-1]]), updates)


@converts("Compress")
def compress(emit: Emitter, x: Value, condition: Value, *, axis: int | None = None) -> Value:
    """Convert Compress to gather. Its condition must be a constant."""
    x = emit.reshape(x, [x.size]) if axis is None else x
    return gather(emit, x, emit.constant(np.flatnonzero(constant_data(condition))), axis=axis or 0)


@converts("OneHot")
def one_hot(emit: Emitter, indices: Value, depth: Value, values: Value, *, axis: int, version: int) -> Value:
    """Convert OneHot by comparing each index with every position. From opset 11, indices may be negative."""
    axis, count = axis_of(axis, indices.rank + 1), int(number(depth))
    index = emit.reshape(emit.cast(indices, np.int64), [*indices.shape[:axis], 1, *indices.shape[axis:]])
    emit.budget.reserve([count], 8)
    positions = np.arange(count, dtype=np.int64).reshape(vector_shape(axis, index.rank))
    is_hot = emit("equal", index, positions)
    if version >= 11:
        is_hot = emit("logicalOr", is_hot, emit("equal", index, positions - count))
    return emit("where", is_hot, emit.slice(values, 0, 1, 1), emit.slice(values, 0, 0, 1))


@converts("ReverseSequence")
def reverse_sequence(emit: Emitter, x: Value, lengths: Value, *, batch_axis: int, time_axis: int) -> Value:
    """Convert ReverseSequence to gatherElements, with indices computed from the lengths."""
    times = np.arange(x.shape[time_axis], dtype=np.int32).reshape(vector_shape(time_axis, x.rank))
    ends = emit.reshape(emit.cast(lengths, np.int32), vector_shape(batch_axis, x.rank, lengths.size))
    mirrored = emit("sub", ends, times + 1)
    sources = emit("where", emit("lesser", mirrored, 0), times, mirrored)
    return emit("gatherElements", x, emit.expand(sources, x.shape), axis=time_axis)
