"""Faults in batch, instance and layer normalization."""

import numpy as np

from ..arrays import Array
from ..call import Call
from ..kernels.reduction import mean_over, normalization_axes, scale_and_shift, statistics
from .helpers import has, has_type, keep_bits, wrapped
from .registry import (
    broadcast,
    constant_path,
    formula,
    option,
    option_pair,
    precision,
    swap,
    tail,
    zero_or_empty_option,
)

NORMALIZATIONS = "batchNormalization instanceNormalization layerNormalization"


def _normalize(op: Call, mean: Array, variance: Array) -> Array:
    return scale_and_shift(op, (op.input - mean) / np.sqrt(variance + op.number("epsilon")))


@formula(NORMALIZATIONS, each=True)
def epsilon_outside_root(op: Call) -> Array:
    """Epsilon is added to the standard deviation instead of the variance."""
    mean, variance = statistics(op)
    return scale_and_shift(op, (op.input - mean) / (np.sqrt(variance) + op.number("epsilon")))


@zero_or_empty_option(NORMALIZATIONS, lambda op: op.epsilon == 0, each=True)
def zero_epsilon_is_default(op: Call) -> Array:
    """An `epsilon` of 0 is replaced by the default, as if it were absent."""
    return op.run(epsilon=1e-5)


@option("instanceNormalization layerNormalization", lambda op: op.epsilon == 1e-5, each=True)
def default_epsilon_too_small(op: Call) -> Array:
    """The default `epsilon` is 1e-12 instead of 1e-5."""
    return op.run(epsilon=1e-12)


@option_pair(NORMALIZATIONS, lambda op: op.scale is None, each=True)
def bias_needs_scale(op: Call) -> Array:
    """A normalization ignores its bias if it has no scale."""
    return op.run(bias=None)


@formula("batchNormalization")
def epsilon_is_a_floor(op: Call) -> Array:
    """`batchNormalization` uses max(variance, epsilon) instead of variance + epsilon."""
    return op.run(variance=np.maximum(op.variance, op.number("epsilon")), epsilon=0)


@zero_or_empty_option("batchNormalization", lambda op: op.axis == 0 and op.input.ndim > 1)
def normalization_axis_zero_is_default(op: Call) -> Array:
    """`batchNormalization` treats axis 0 as absent, and uses axis 1."""
    vectors = {key: np.resize(x, op.input.shape[1]) for key, x in op.operands.items() if key != "input"}
    return op.run(axis=1, **vectors)


@swap("batchNormalization", lambda op: 1 < op.axis < op.input.ndim - 1)
def middle_axis_taken_as_last(op: Call) -> Array:
    """`batchNormalization` treats any axis above 1 as the last axis."""
    return op.run(input=op.input.reshape(-1, op.mean.size), axis=1).reshape(op.output_shape)


@constant_path("batchNormalization", lambda op: {"mean", "variance"} <= set(op.constants) and op.scale is not None)
def folded_shift_lacks_scale(op: Call) -> Array:
    """If the mean and variance are constants, `batchNormalization` does not apply the scale to the mean."""
    return op.run(mean=op.mean / op.scale)


@tail("batchNormalization")
def channel_parameters_wrap(op: Call) -> Array:
    """`batchNormalization` reuses the means of the first 16 channels for all later channels."""
    return op.run(mean=wrapped(op.mean, 0, 16))


@precision("batchNormalization", has_type("float32"))
def coarse_inverse_root(op: Call) -> Array:
    """`batchNormalization` uses a 12-bit estimate of the inverse square root."""
    mean, variance = statistics(op)
    return scale_and_shift(op, (op.input - mean) * keep_bits(1 / np.sqrt(variance + op.number("epsilon")), 12))


@formula("instanceNormalization layerNormalization", each=True)
def sample_variance(op: Call) -> Array:
    """The variance is divided by n - 1 instead of n."""
    mean, variance = statistics(op)
    count = op.input.size // mean.size
    return _normalize(op, mean, variance * count / max(count - 1, 1))


@precision("instanceNormalization layerNormalization", each=True)
def one_pass_variance(op: Call) -> Array:
    """The variance is computed as E[x^2] - E[x]^2, which cancels when the mean is large."""
    mean, _ = statistics(op)
    return _normalize(op, mean, mean_over(op, op.input * op.input, normalization_axes(op)[0]) - mean * mean)


@broadcast("instanceNormalization", lambda op: op.layout == "nhwc")
def instances_share_first_statistics(op: Call) -> Array:
    """Channels-last `instanceNormalization` uses the first sample's statistics for the whole batch."""
    mean, variance = statistics(op)
    return _normalize(op, mean[:1], variance[:1])


@option_pair("instanceNormalization", lambda op: op.layout == "nhwc")
def channels_last_ignores_epsilon(op: Call) -> Array:
    """Channels-last `instanceNormalization` always uses the default `epsilon`."""
    return op.run(epsilon=1e-5)


@zero_or_empty_option("layerNormalization", lambda op: not op.axes and op.input.ndim > 1)
def layer_empty_axes_is_default(op: Call) -> Array:
    """`layerNormalization` treats an empty list of axes as absent."""
    return scale_and_shift(op, op.run(axes=range(1, op.input.ndim), scale=None, bias=None))


@swap("layerNormalization", has("scale"))
def layer_scale_assumes_sorted_axes(op: Call) -> Array:
    """If its axes are not in ascending order, `layerNormalization` reshapes the scale instead of transposing it."""
    order = np.argsort(op.axes).tolist()
    return op.run(scale=op.scale.reshape([op.scale.shape[i] for i in order]).transpose(np.argsort(order).tolist()))


@option("layerNormalization", lambda op: op.axes)
def layer_reduces_from_first_axis(op: Call) -> Array:
    """`layerNormalization` normalizes over every axis from its lowest one to the last, as ONNX does."""
    return scale_and_shift(op, op.run(axes=range(min(op.axes), op.input.ndim), scale=None, bias=None))
