"""Reductions over axes, and the running sum."""

import numpy as np

from ..converters import converts, converts_each
from ..emitter import Emitter
from ..values import Integers, Value, axes_of, axis_of, number

_REDUCTIONS = {
    f"Reduce{name}": f"reduce{name}"
    for name in ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Sum", "SumSquare")
} | {"ReduceProd": "reduceProduct"}


def _reduce(
    operator: str,
    emit: Emitter,
    x: Value,
    axes: Integers | None = None,
    *,
    keepdims: int,
    noop_with_empty_axes: int = 0,
) -> Value:
    chosen = axes_of(axes, x.rank) or ([] if noop_with_empty_axes else range(x.rank))
    return emit(operator, x, axes=sorted(set(chosen)), keepDimensions=bool(keepdims))


def _position(operator: str, emit: Emitter, x: Value, *, axis: int, keepdims: int, select_last_index: int = 0) -> Value:
    axis = axis_of(axis, x.rank)
    searched = emit("reverse", x, axes=[axis]) if select_last_index else x
    index = emit(operator, searched, axis, keepDimensions=bool(keepdims))  # int32, which every browser has
    return emit.cast(emit("sub", x.shape[axis] - 1, index) if select_last_index else index, np.int64)


converts_each(_REDUCTIONS, _reduce)
converts_each({"ArgMax": "argMax", "ArgMin": "argMin"}, _position)


@converts("CumSum")
def cumulative_sum(emit: Emitter, x: Value, axis: Value, *, exclusive: int, reverse: int) -> Value:
    return emit("cumulativeSum", x, axis_of(number(axis), x.rank), exclusive=bool(exclusive), reversed=bool(reverse))
