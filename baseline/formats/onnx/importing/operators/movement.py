"""Converters for operators that rearrange elements without changing their values."""

import math
from collections.abc import Sequence

import numpy as np

from .....support.integers import ceil_div
from ...names import PAD_MODES, by_onnx_name
from ..converters import converts
from ..emitter import Emitter
from ..values import BOOL, Integers, Value, axes_of, axis_of, integers, number, refuse_unless, with_sizes


@converts("Reshape")
def reshape(emit: Emitter, x: Value, shape: Value, *, allowzero: int = 0) -> Value:
    """Convert Reshape. A size of -1 is inferred, and a size of 0 copies the input's unless `allowzero` is set."""
    sizes = [x.shape[i] if size == 0 and not allowzero else size for i, size in enumerate(integers(shape))]
    return emit("reshape", x, [x.size // -math.prod(sizes) if size == -1 else size for size in sizes])


@converts("Flatten")
def flatten(emit: Emitter, x: Value, *, axis: int) -> Value:
    """Convert Flatten to a reshape into a matrix."""
    return emit.reshape(x, [math.prod(x.shape[:axis]), math.prod(x.shape[axis:])])


@converts("Squeeze")
def squeeze(emit: Emitter, x: Value, axes: Integers | None = None) -> Value:
    """Convert Squeeze to reshape. Without `axes`, every axis of size 1 is removed."""
    dropped = [i for i, size in enumerate(x.shape) if size == 1] if axes is None else axes_of(axes, x.rank)
    if not dropped and 1 in x.shape:
        emit.ambiguity = "ONNX does not say whether Squeeze with empty axes removes no axis, or every axis of size 1"
    return emit("reshape", x, [size for i, size in enumerate(x.shape) if i not in dropped])


@converts("Unsqueeze")
def unsqueeze(emit: Emitter, x: Value, axes: Integers) -> Value:
    """Convert Unsqueeze to reshape. `axes` are positions in the output."""
    rank, sizes = x.rank + len(integers(axes)), iter(x.shape)
    added = axes_of(axes, rank)
    refuse_unless(len(set(added)) == len(added), "an axis is given twice")
    return emit("reshape", x, [1 if i in added else next(sizes) for i in range(rank)])


@converts("Transpose")
def transpose(emit: Emitter, x: Value, *, perm: Sequence[int] | None = None) -> Value:
    """Convert Transpose, which reverses the axes by default."""
    return emit("transpose", x, permutation=range(x.rank)[::-1] if perm is None else perm)


@converts("Expand")
def expand(emit: Emitter, x: Value, shape: Value) -> Value:
    """Convert Expand, which broadcasts the input and the given shape against each other."""
    return emit.expand(x, np.broadcast_shapes(x.shape, tuple(integers(shape))))


@converts("Tile")
def tile(emit: Emitter, x: Value, repeats: Value) -> Value:
    """Convert Tile to tile."""
    return emit("tile", x, integers(repeats))


@converts("Concat")
def concat(emit: Emitter, *inputs: Value, axis: int) -> Value:
    """Convert Concat to concat, leaving out empty inputs, which WebNN lacks."""
    filled = [x for x in inputs if x.size]
    return emit("concat", filled, axis_of(axis, inputs[0].rank))


@converts("Split")
def split(
    emit: Emitter, x: Value, split: Integers | None = None, *, axis: int, num_outputs: int = 0, wanted: list[bool]
) -> list[Value]:
    """Convert Split to split. Empty parts, which WebNN lacks, become constants."""
    axis = axis_of(axis, x.rank)
    length, count = x.shape[axis], num_outputs or len(wanted)
    part = ceil_div(length, count)
    sizes = integers(split) or [max(min(part, length - i * part), 0) for i in range(count)]
    parts = iter(emit.many("split", x, [size for size in sizes if size], axis=axis))
    return [next(parts) if size else emit.full(with_sizes(x.shape, [axis], [0]), 0, x.dtype) for size in sizes]


@converts("Slice")
def slice_(
    emit: Emitter, x: Value, starts: Integers, ends: Integers, axes: Integers | None = None, steps: Value | None = None
) -> Value:
    """Convert Slice to slice, followed by reverse for the axes that have a negative step."""
    firsts = integers(starts)
    picks = [range(size) for size in x.shape]
    chosen = axes_of(range(len(firsts)) if axes is None else axes, x.rank)
    for axis, start, end, step in zip(
        chosen, firsts, integers(ends), integers(steps) or [1] * len(firsts), strict=True
    ):
        picks[axis] = picks[axis][max(start, -x.shape[axis]) : end : step]  # ONNX clamps a backward start to 0, not -1
    if not all(picks):
        return emit.full([len(pick) for pick in picks], 0, x.dtype)
    if x.data is not None:  # NumPy slices any type, and onnx.reference would clamp a backward start wrongly
        emit.budget.reserve([len(pick) for pick in picks], x.dtype.itemsize)
        return emit.constant(x.data[np.ix_(*picks)])
    backward = [axis for axis, pick in enumerate(picks) if pick.step < 0 and len(pick) > 1]
    lows, spans = [min(pick[0], pick[-1]) for pick in picks], [abs(pick[-1] - pick[0]) + 1 for pick in picks]
    strides = [abs(pick.step) if len(pick) > 1 else 1 for pick in picks]
    if tuple(map(len, picks)) != x.shape:
        x = emit("slice", x, lows, spans, strides=strides)
    return emit("reverse", x, axes=backward) if backward else x


@converts("Pad")
def pad(
    emit: Emitter,
    x: Value,
    pads: Integers,
    constant_value: Value | None = None,
    axes: Value | None = None,
    *,
    mode: str,
    value: float = 0,
) -> Value:
    """Convert Pad to pad. Wrapping, and reflection wider than the input, become gather."""
    chosen, amounts = axes_of(range(x.rank) if axes is None else axes, x.rank), integers(pads)
    before = with_sizes([0] * x.rank, chosen, amounts[: len(chosen)])
    after = with_sizes([0] * x.rank, chosen, amounts[len(chosen) :])
    for axis, (first, last) in enumerate(zip(before, after)):  # negative amounts crop
        x = emit.slice(x, axis, max(-first, 0), x.shape[axis] + min(first, 0) + min(last, 0))
    before, after = [max(amount, 0) for amount in before], [max(amount, 0) for amount in after]
    if mode == "constant":
        fill = number(constant_value) if constant_value and constant_value.size else value
        return emit("pad", x, before, after, value=int(fill) if x.dtype == BOOL else fill)
    if mode == "edge" or (mode == "reflect" and all(max(sides) < size for size, *sides in zip(x.shape, before, after))):
        return emit("pad", x, before, after, mode=by_onnx_name(PAD_MODES)[mode])
    refuse_unless(mode in ("reflect", "wrap"), f"mode={mode!r} is unknown")
    for axis, sides in enumerate(zip(before, after)):
        if any(sides):
            emit.budget.reserve([x.shape[axis] + sum(sides)], 4)
            x = emit.take(x, np.pad(np.arange(x.shape[axis]), sides, "wrap" if mode == "wrap" else "reflect"), axis)
    return x


@converts("Trilu")
def triangular(emit: Emitter, x: Value, k: Value | None = None, *, upper: int) -> Value:
    """Convert Trilu to triangular."""
    limit = max(x.shape)
    return emit("triangular", x, upper=bool(upper), diagonal=min(max(number(k or 0), -limit), limit))


@converts("DepthToSpace")
def depth_to_space(emit: Emitter, x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    """Convert DepthToSpace to a transpose between two reshapes."""
    n, channels, h, w = x.shape
    c, b = channels // blocksize**2, blocksize
    shape = {"DCR": [n, b, b, c, h, w], "CRD": [n, c, b, b, h, w]}[mode]
    order = {"DCR": [0, 3, 4, 1, 5, 2], "CRD": [0, 1, 4, 2, 5, 3]}[mode]
    return emit.reshape(emit.transpose(emit.reshape(x, shape), order), [n, c, h * b, w * b])


@converts("SpaceToDepth")
def space_to_depth(emit: Emitter, x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    """Convert SpaceToDepth to a transpose between two reshapes."""
    n, c, height, width = x.shape
    h, w, b = height // blocksize, width // blocksize, blocksize
    order = {"DCR": [0, 3, 5, 1, 2, 4], "CRD": [0, 1, 3, 5, 2, 4]}[mode]
    return emit.reshape(emit.transpose(emit.reshape(x, [n, c, h, b, w, b]), order), [n, c * b * b, h, w])
