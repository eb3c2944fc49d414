"""Reductions, scans and normalizations."""

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Array, along, rows
from ..call import Call, kernel
from ..sums import fold, prefix_sums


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
    "reduceProduct": lambda op, x: fold(op.accumulated(x), op.order, np.multiply),
    "reduceSum": lambda op, x: op.total(x),
    "reduceSumSquare": lambda op, x: op.total(x * x),
}


@kernel(" ".join(_REDUCTIONS))
def reduce(op: Call) -> Array:
    result = _REDUCTIONS[op.name](op, rows(op.input, op.axes))
    return np.expand_dims(result, tuple(op.axes)) if op.keepDimensions else result


@kernel("argMin argMax")
def arg_extreme(op: Call) -> Array:
    return (np.argmin if op.name == "argMin" else np.argmax)(op.input, op.axis, keepdims=bool(op.keepDimensions))


@kernel("cumulativeSum")
def cumulative_sum(op: Call) -> Array:
    direction = -1 if op.reversed else 1
    sums = prefix_sums(op.accumulated(op.input).swapaxes(op.axis, -1)[..., ::direction], op.order)
    if op.exclusive:
        sums = np.concatenate([np.zeros_like(sums[..., :1]), sums[..., :-1]], -1)
    return sums[..., ::direction].swapaxes(op.axis, -1)


def total_over(op: Call, x: Array, axes: Sequence[int]) -> Array:
    return np.expand_dims(op.total(rows(x, axes)), tuple(axes))


def mean_over(op: Call, x: Array, axes: Sequence[int]) -> Array:
    totals = total_over(op, x, axes)
    return totals / (x.size // totals.size)


@kernel("softmax")
def softmax(op: Call) -> Array:
    weights = np.exp(op.input - op.input.max(op.axis, keepdims=True))
    return weights / total_over(op, weights, [op.axis])


def normalization_axes(op: Call) -> tuple[Sequence[int], Sequence[int]]:
    """The axes that statistics are taken over, and those that the scale and bias run along."""
    if op.name == "batchNormalization":
        return [], [op.axis]
    if op.name == "layerNormalization":
        return op.axes, op.axes
    return [op.layout.index("h"), op.layout.index("w")], [op.layout.index("c")]


def statistics(op: Call) -> tuple[Array, Array]:
    """The mean and the variance, shaped to broadcast against the input."""
    over, features = normalization_axes(op)
    if op.name == "batchNormalization":
        return along(op.mean, features, op.input.ndim), along(op.variance, features, op.input.ndim)
    mean = mean_over(op, op.input, over)
    return mean, mean_over(op, np.square(op.input - mean), over)


def scale_and_shift(op: Call, x: Array) -> Array:
    _, features = normalization_axes(op)
    if op.scale is not None:
        x = x * along(op.scale, features, x.ndim)
    return x if op.bias is None else x + along(op.bias, features, x.ndim)


@kernel("batchNormalization instanceNormalization layerNormalization")
def normalize(op: Call) -> Array:
    mean, variance = statistics(op)
    return scale_and_shift(op, (op.input - mean) / np.sqrt(variance + op.number("epsilon")))
