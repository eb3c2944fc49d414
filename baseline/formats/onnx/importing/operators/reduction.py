"""Converters for reductions, ArgMax, ArgMin and CumSum."""

import numpy as np

from ...names import REDUCTIONS, by_onnx_name
from ..converters import converts, converts_each
from ..emitter import Emitter
from ..values import Integers, Value, axes_of, axis_of, number


def _reduce(
    operator: str,
    emit: Emitter,
    x: Value,
    axes: Integers | None = None,
    *,
    keepdims: int,
    noop_with_empty_axes: int = 0,
) -> Value:
    """Convert a reduction. Without axes it reduces all of them, or none with `noop_with_empty_axes`."""
    chosen = axes_of(axes, x.rank) or ([] if noop_with_empty_axes else range(x.rank))
    return emit(operator, x, axes=sorted(set(chosen)), keepDimensions=bool(keepdims))


def _arg_min_max(name: str, emit: Emitter, x: Value, *, axis: int, keepdims: int, select_last_index: int = 0) -> Value:
    """Convert ArgMax or ArgMin. To select the last of tied indices, it searches the reversed axis."""
    axis = axis_of(axis, x.rank)
    searched = emit("reverse", x, axes=[axis]) if select_last_index else x
    index = emit(name, searched, axis, keepDimensions=bool(keepdims))  # int32, which every browser has
    return emit.cast(emit("sub", x.shape[axis] - 1, index) if select_last_index else index, np.int64)


converts_each(by_onnx_name(REDUCTIONS), _reduce)
converts_each({"ArgMax": "argMax", "ArgMin": "argMin"}, _arg_min_max)


@converts("CumSum")
def cumulative_sum(emit: Emitter, x: Value, axis: Value, *, exclusive: int, reverse: int) -> Value:
    """Convert CumSum to cumulativeSum. Its axis must be a constant."""
    return emit("cumulativeSum", x, axis_of(number(axis), x.rank), exclusive=bool(exclusive), reversed=bool(reverse))
