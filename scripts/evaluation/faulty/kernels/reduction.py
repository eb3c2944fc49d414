"""Kernels for reductions, cumulative sums, softmax and normalizations."""

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Array, along, rows
from ..call import Call, kernel
from ..sums import prefix_sums, reduce_in_order


def _log_sum_exp(op: Call, x: Array) -> Array:
    peak = x.max(-1)
    peak = np.where(np.isfinite(peak), peak, 0)
    return peak + np.log(op.total(np.exp(x - peak[..., None])))


_REDUCTIONS: dict[str, Callable[[Call, Array], Array]] = {
    "reduceAll": lambda op, x: x.all(-1),
    "reduceAny": lambda op, x: x.any(-1),
    "reduceL1": lambda op, x: op.total(abs(x)),
    "reduceL2": lambda op, x: np.sqrt(op.total(x * x)),
    "reduceLogSum": lambda op, x: np.log(op.total(x)),
    "reduceLogSumExp": _log_sum_exp,
    "reduceMax": lambda op, x: x.max(-1),
    "reduceMean": lambda op, x: op.total(x) / x.shape[-1],
    "reduceMin": lambda op, x: x.min(-1),
    "reduceProduct": lambda op, x: reduce_in_order(op.in_accumulator_type(x), op.order, np.multiply),
    "reduceSum": lambda op, x: op.total(x),
    "reduceSumSquare": lambda op, x: op.total(x * x),
}


@kernel(" ".join(_REDUCTIONS))
def reduce(op: Call) -> Array:
    """Apply one of the `reduce*` operators over its axes."""
    result = _REDUCTIONS[op.name](op, rows(op.input, op.axes))
    return np.expand_dims(result, tuple(op.axes)) if op.keepDimensions else result


@kernel("argMin argMax")
def arg_extreme(op: Call) -> Array:
    """Return the index of the first minimum or maximum along an axis."""
    return (np.argmin if op.name == "argMin" else np.argmax)(op.input, op.axis, keepdims=bool(op.keepDimensions))


@kernel("cumulativeSum")
def cumulative_sum(op: Call) -> Array:
    """Return the cumulative sums along an axis, optionally exclusive or reversed."""
    direction = -1 if op.reversed else 1
    sums = prefix_sums(op.in_accumulator_type(op.input).swapaxes(op.axis, -1)[..., ::direction], op.order)
    if op.exclusive:
        sums = np.concatenate([np.zeros_like(sums[..., :1]), sums[..., :-1]], -1)
    return sums[..., ::direction].swapaxes(op.axis, -1)


def total_over(op: Call, x: Array, axes: Sequence[int]) -> Array:
    """Return the sums of `x` over `axes`, keeping those axes with size 1."""
    return np.expand_dims(op.total(rows(x, axes)), tuple(axes))


def mean_over(op: Call, x: Array, axes: Sequence[int]) -> Array:
    """Return the means of `x` over `axes`, keeping those axes with size 1."""
    totals = total_over(op, x, axes)
    return totals / (x.size // totals.size)


@kernel("softmax")
def softmax(op: Call) -> Array:
    """Return the softmax along an axis. The maximum is subtracted first, so that exp cannot overflow."""
    weights = np.exp(op.input - op.input.max(op.axis, keepdims=True))
    return weights / total_over(op, weights, [op.axis])


def normalization_axes(op: Call) -> tuple[Sequence[int], Sequence[int]]:
    """Return the axes that a normalization's statistics are taken over, and the axes of its scale and bias."""
    if op.name == "batchNormalization":
        return [], [op.axis]
    if op.name == "layerNormalization":
        return op.axes, op.axes
    return [op.layout.index("h"), op.layout.index("w")], [op.layout.index("c")]


def statistics(op: Call) -> tuple[Array, Array]:
    """Return a normalization's mean and variance, shaped to broadcast against the input."""
    over, features = normalization_axes(op)
    if op.name == "batchNormalization":
        return along(op.mean, features, op.input.ndim), along(op.variance, features, op.input.ndim)
    mean = mean_over(op, op.input, over)
    return mean, mean_over(op, np.square(op.input - mean), over)


def scale_and_shift(op: Call, x: Array) -> Array:
    """Apply a normalization's optional scale and bias to `x`."""
    _, features = normalization_axes(op)
    if op.scale is not None:
        x = x * along(op.scale, features, x.ndim)
    return x if op.bias is None else x + along(op.bias, features, x.ndim)


@kernel("batchNormalization instanceNormalization layerNormalization")
def normalize(op: Call) -> Array:
    """Return (x - mean) / sqrt(variance + epsilon) * scale + bias."""
    mean, variance = statistics(op)
    return scale_and_shift(op, (op.input - mean) / np.sqrt(variance + op.number("epsilon")))
