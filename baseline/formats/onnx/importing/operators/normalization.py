"""Converters for normalizations, Softmax, LogSoftmax and Hardmax."""

import math
from collections.abc import Callable

import numpy as np

from ..converters import converts
from ..emitter import Emitter
from ..values import Value, axis_of, refuse_unless, vector_shape


@converts("BatchNormalization")
def batch_normalization(
    emit: Emitter, x: Value, scale: Value, bias: Value, mean: Value, variance: Value, *, epsilon: float, momentum: float
) -> Value:
    """Convert BatchNormalization at inference. If its inputs have mixed types, it runs in float32."""
    operands = [emit.reshape(x, [x.size, 1]) if x.rank == 1 else x, mean, variance, scale, bias]
    if len({operand.dtype for operand in operands}) > 1:
        operands = [emit.widened(operand) for operand in operands]
    result = emit("batchNormalization", *operands[:3], scale=operands[3], bias=operands[4], epsilon=epsilon)
    return emit.cast(emit.reshape(result, x.shape), x.dtype)


@converts("InstanceNormalization")
def instance_normalization(emit: Emitter, x: Value, scale: Value, bias: Value, *, epsilon: float) -> Value:
    """Convert InstanceNormalization. An input of another rank than 4 is reshaped to an image."""
    image = x if x.rank == 4 else emit.reshape(x, [*x.shape[:2], 1, math.prod(x.shape[2:])])
    return emit.reshape(emit("instanceNormalization", image, scale=scale, bias=bias, epsilon=epsilon), x.shape)


@converts("LayerNormalization")
def layer_normalization(
    emit: Emitter, x: Value, scale: Value, bias: Value | None = None, *, axis: int, epsilon: float, wanted: list[bool]
) -> list[Value]:
    """Convert LayerNormalization. Its mean and inverse standard deviation are computed only if they are read."""
    axes = range(axis_of(axis, x.rank), x.rank)
    extent = x.shape[axes[0] :]
    if all(parameter.rank <= len(axes) for parameter in (scale, bias) if parameter):
        scale, bias = emit.expand(scale, extent), bias and emit.expand(bias, extent)
        result = emit("layerNormalization", x, scale=scale, bias=bias, axes=axes, epsilon=epsilon)
    else:
        result = emit("mul", emit("layerNormalization", x, axes=axes, epsilon=epsilon), scale)
        result = emit("add", result, bias) if bias else result
    if not any(wanted[1:]):
        return [result]
    mean = emit("reduceMean", emit.widened(x), axes=axes, keepDimensions=True)
    centred = emit("sub", emit.widened(x), mean)
    variance = emit("reduceMean", emit("mul", centred, centred), axes=axes, keepDimensions=True)
    return [result, mean, emit("reciprocal", emit("sqrt", emit("add", variance, epsilon)))]


@converts("GroupNormalization", in_float32=True)
def group_normalization(
    emit: Emitter, x: Value, scale: Value, bias: Value, *, epsilon: float, num_groups: int
) -> Value:
    """Convert GroupNormalization to a layerNormalization of each group, then a scale and a bias."""
    batches = x.shape[0]
    groups = emit.reshape(x, [batches, num_groups, x.size // (batches * num_groups)])
    standard = emit("layerNormalization", groups, axes=[2], epsilon=epsilon)
    # Opset 18 has a scale for each group, and later ones for each channel.
    standard = emit.reshape(standard, [batches, scale.size, x.size // (batches * scale.size)])
    scaled = emit("mul", standard, emit.reshape(scale, [scale.size, 1]))
    return emit.reshape(emit("add", scaled, emit.reshape(bias, [scale.size, 1])), x.shape)


@converts("LpNormalization", in_float32=True)
def lp_normalization(emit: Emitter, x: Value, *, axis: int, p: int) -> Value:
    """Convert LpNormalization to a division by the norm. A vector whose norm is 0 is left as it is."""
    refuse_unless(p in (1, 2), f"p is {p}")
    norm = emit(f"reduceL{p}", x, axes=[axis_of(axis, x.rank)], keepDimensions=True)
    return emit("div", x, emit("where", emit("equal", norm, 0), 1, norm))


@converts("LRN", in_float32=True)
def local_response_normalization(
    emit: Emitter, x: Value, *, alpha: float, beta: float, bias: float, size: int
) -> Value:
    """Convert LRN, using averagePool2d for the mean of the squares over neighbouring channels."""
    squares = emit.reshape(emit("mul", x, x), [x.shape[0], 1, x.shape[1], math.prod(x.shape[2:])])
    padded = emit("pad", squares, [0, 0, (size - 1) // 2, 0], [0, 0, size // 2, 0])
    means = emit.reshape(emit("averagePool2d", padded, windowDimensions=[size, 1]), x.shape)
    return emit("div", x, emit("pow", emit("linear", means, alpha=alpha, beta=bias), beta))


def _over_axis(function: Callable[[Emitter, Value, int], Value]) -> Callable[..., Value]:
    """Return a converter that applies `function` along the node's axis.

    Before opset 13, these operators treated that axis and all later ones as a single axis.
    """

    def convert(emit: Emitter, x: Value, *, axis: int, version: int) -> Value:
        axis = axis_of(axis, x.rank)
        if version >= 13 or axis == x.rank - 1:
            return function(emit, x, axis)
        rows = emit.reshape(x, [math.prod(x.shape[:axis]), math.prod(x.shape[axis:])])  # with all later axes
        return emit.reshape(function(emit, rows, 1), x.shape)

    return convert


@converts("Softmax")
@_over_axis
def softmax(emit: Emitter, x: Value, axis: int) -> Value:
    """Convert Softmax to softmax."""
    return emit("softmax", x, axis)


@converts("LogSoftmax", in_float32=True)
@_over_axis
def log_softmax(emit: Emitter, x: Value, axis: int) -> Value:
    """Convert LogSoftmax as x - logSumExp(x), after subtracting the maximum to keep small results accurate."""
    shifted = emit("sub", x, emit("reduceMax", x, axes=[axis], keepDimensions=True))
    return emit("sub", shifted, emit("reduceLogSumExp", shifted, axes=[axis], keepDimensions=True))


@converts("Hardmax")
@_over_axis
def hardmax(emit: Emitter, x: Value, axis: int) -> Value:
    """Convert Hardmax to a one-hot encoding of argMax."""
    positions = np.arange(x.shape[axis], dtype=np.int32).reshape(vector_shape(axis, x.rank))
    return emit.cast(emit("equal", emit("argMax", x, axis, keepDimensions=True), positions), x.dtype)
