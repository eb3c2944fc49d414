"""Data movement that optimizers replace by one operator, or remove."""

from functools import partial

import numpy as np

from ...expressions import Value, concat
from .registry import formulas, like, vector

_IMAGE = (1, 4, 4, 4)


def _space_to_depth(x: Value, *, phases: tuple[tuple[int, int], ...]) -> Value:
    n, c, h, w = x.shape
    parts = [x.call("slice", starts=[0, 0, i, j], sizes=[n, c, h - i, w - j], strides=[1, 1, 2, 2]) for i, j in phases]
    return concat(parts, 1)


def _each_column_twice(x: Value) -> Value:
    return concat([part for part in x.split(4, 3) for _ in range(2)], 3)


def _unbound(x: Value) -> list[Value]:
    """Take each index of an axis with a `gather`, and scale it, which an optimizer turns into one `split`."""
    y = x.call("neg")
    return [y.call("gather", indices=np.array(i, np.int64), axis=1) * (i + 2) for i in range(x.shape[1])]


def _sliced_up(x: Value) -> Value:
    y = x.call("neg")
    return y.part(2, 0, 2) * y.part(2, 2, 2)


def _parts_changed(x: Value) -> Value:
    first, second = x.split(2, 1)
    return concat([first.call("relu"), second.call("neg")], 1)


def _resplit(x: Value, *, sizes: list[int]) -> Value:
    first, second = concat([x, like(x)], 1).split(sizes, 1)
    return first.reduce("Max", 1) - second


def _joined_to_its_slice(x: Value) -> Value:
    joined = concat([x, like(x)], 1)
    return concat([joined, joined.part(1, 0, 3)], 1)


def _rotary(x: Value) -> Value:
    first, second = x.part(3, 0, 2), x.part(3, 2, 2)
    return x * x.builder.weights(4, 4) + concat([second.call("neg"), first], 3) * x.builder.weights(4, 4)


def _rotary_interleaved(x: Value) -> Value:
    pairs = [part.reshape(1, 4, 4, 2, 1) for part in (x.part(3, 1, 3, 2).call("neg"), x.part(3, 0, 4, 2))]
    return x * vector(x) + concat(pairs, 4).reshape(*x.shape) * vector(x)


def _overwritten(x: Value, *, rows: list[int]) -> Value:
    updates = x.builder.input(len(rows), *x.shape[1:])
    return x.call("neg").call("scatterND", indices=np.array(rows, np.int64)[:, None], updates=updates) + x


def _stacked(x: Value) -> Value:
    return concat([part.reshape(4, 4, 1) for part in x.split(4, 1)], 2)


formulas(
    "concat",
    _IMAGE,
    space_to_depth=partial(_space_to_depth, phases=((0, 0), (0, 1), (1, 0), (1, 1))),
    space_to_depth_by_columns=partial(_space_to_depth, phases=((0, 0), (1, 0), (0, 1), (1, 1))),
    upsampling_by_splits=_each_column_twice,
    rotary_embedding=_rotary,
    rotary_embedding_interleaved=_rotary_interleaved,
)
formulas(
    "concat",
    repeated=lambda x: concat([x, x, x], 1),
    repeated_unit_axis=lambda x: concat([x.reduce("Max", 1)] * 4, 1) + x,
    nested=lambda x: concat([concat([x, like(x)], 1), concat([like(x), x], 1)], 1),
    transposed_parts=lambda x: concat([x.transpose(0, 2, 1), like(x).transpose(0, 2, 1)], 1).transpose(0, 2, 1),
    slices_rejoined=lambda x: concat([x.part(1, 0, 2), x.part(1, 2, 2)], 1),
    joined_to_its_slice=_joined_to_its_slice,
)
formulas(
    "split",
    rejoined=lambda x: concat(x.split([1, 3], 1), 1),
    partly_rejoined=lambda x: concat(x.split(4, 1)[1:3], 1),
    parts_changed=_parts_changed,
    concat_undone=partial(_resplit, sizes=[4, 4]),
    concat_split_elsewhere=partial(_resplit, sizes=[3, 5]),
    stacked=_stacked,
)
formulas("slice", split_by_slices=_sliced_up)
formulas(
    "gather",
    split_by_gathers=_unbound,
    unit_axis_gathered=lambda x: x.reshape(4, 1, 4, 4).call("gather", indices=np.array(0, np.int32), axis=1) + x,
)
formulas(
    "reshape",
    _IMAGE,
    depth_to_space=lambda x: x.reshape(1, 2, 2, 1, 4, 4).transpose(0, 3, 4, 1, 5, 2).reshape(1, 1, 8, 8),
    channel_shuffle=lambda x: x.reshape(1, 2, 2, 4, 4).transpose(0, 2, 1, 3, 4).reshape(*x.shape),
    patches=lambda x: x.reshape(1, 4, 2, 2, 2, 2).transpose(0, 3, 5, 1, 2, 4).reshape(1, 16, 2, 2),
    upsampling=lambda x: (x.reshape(1, 4, 1, 4, 1, 4) * np.ones((2, 1, 2, 1), x.tensor.data_type)).reshape(1, 8, 8, 4),
    between_reshapes=lambda x: (x.reshape(4, 16) + x.builder.weights(16)).reshape(*x.shape),
)
formulas(
    "reshape",
    (1, 8, 2, 2),
    pixel_shuffle=lambda x: x.reshape(1, 2, 2, 2, 2, 2).transpose(0, 1, 4, 2, 5, 3).reshape(1, 2, 4, 4),
)
formulas(
    "expand",
    broadcast_operand=lambda x: x.builder.input(4, 1).call("expand", newShape=[4, 4, 4]) * x,
    broadcast_beyond=lambda x: (x.builder.input(4, 1).call("expand", newShape=[4, 4, 4]) * vector(x)).reduce("Sum", 0),
    broadcast_factor=lambda x: x @ x.builder.input(1, 4, 4).call("expand", newShape=[4, 4, 4]),
)
formulas(
    "scatterND",
    all_overwritten=partial(_overwritten, rows=[0, 1, 2, 3]),
    all_overwritten_out_of_order=partial(_overwritten, rows=[0, 2, 1, 3]),
    most_overwritten=partial(_overwritten, rows=[0, 1, 2]),
)
