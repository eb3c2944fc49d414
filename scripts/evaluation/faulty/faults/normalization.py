"""Faults in batch, instance and layer normalization."""

import numpy as np

from ..arrays import Array
from ..call import Call
from ..kernels.reduction import mean_over, normalization_axes, scale_and_shift, statistics
from .model import broadcast, constant_path, explicit_default, formula, option, option_pair, precision, swap, tail
from .tools import has, keep_bits, typed, wrapped

NORMALIZATIONS = "batchNormalization instanceNormalization layerNormalization"


def _normalize(op: Call, mean: Array, variance: Array) -> Array:
    return scale_and_shift(op, (op.input - mean) / np.sqrt(variance + op.number("epsilon")))


@formula(NORMALIZATIONS, each=True)
def epsilon_outside_root(op: Call) -> Array:
    """Epsilon is added to the standard deviation."""
    mean, variance = statistics(op)
    return scale_and_shift(op, (op.input - mean) / (np.sqrt(variance) + op.number("epsilon")))


@explicit_default(NORMALIZATIONS, lambda op: op.epsilon == 0, each=True)
def zero_epsilon_is_default(op: Call) -> Array:
    """An epsilon of 0 is taken as not given."""
    return op.run(epsilon=1e-5)


@option("instanceNormalization layerNormalization", lambda op: op.epsilon == 1e-5, each=True)
def default_epsilon_too_small(op: Call) -> Array:
    """The default epsilon is 1e-12."""
    return op.run(epsilon=1e-12)


@option_pair(NORMALIZATIONS, lambda op: op.scale is None, each=True)
def bias_needs_scale(op: Call) -> Array:
    """The bias is applied only if there is a scale."""
    return op.run(bias=None)


@formula("batchNormalization")
def epsilon_is_a_floor(op: Call) -> Array:
    """max(variance, epsilon) stands in for their sum."""
    return op.run(variance=np.maximum(op.variance, op.number("epsilon")), epsilon=0)


@explicit_default("batchNormalization", lambda op: op.axis == 0 and op.input.ndim > 1)
def normalization_axis_zero_is_default(op: Call) -> Array:
    """Axis 0 is taken as not given."""
    vectors = {key: np.resize(x, op.input.shape[1]) for key, x in op.operands.items() if key != "input"}
    return op.run(axis=1, **vectors)


@swap("batchNormalization", lambda op: 1 < op.axis < op.input.ndim - 1)
def middle_axis_taken_as_last(op: Call) -> Array:
    """Any axis past 1 takes the channels-last path."""
    return op.run(input=op.input.reshape(-1, op.mean.size), axis=1).reshape(op.output_shape)


@constant_path("batchNormalization", lambda op: {"mean", "variance"} <= set(op.constants) and op.scale is not None)
def folded_shift_lacks_scale(op: Call) -> Array:
    """With constant statistics, the precomputed shift leaves the scale out."""
    return op.run(mean=op.mean / op.scale)


@tail("batchNormalization")
def channel_parameters_wrap(op: Call) -> Array:
    """Means are cached for 16 channels and reused for the rest."""
    return op.run(mean=wrapped(op.mean, 0, 16))


@precision("batchNormalization", typed("float32"))
def coarse_inverse_root(op: Call) -> Array:
    """The inverse square root is a 12-bit estimate."""
    mean, variance = statistics(op)
    return scale_and_shift(op, (op.input - mean) * keep_bits(1 / np.sqrt(variance + op.number("epsilon")), 12))


@formula("instanceNormalization layerNormalization", each=True)
def sample_variance(op: Call) -> Array:
    """The variance divides by n - 1."""
    mean, variance = statistics(op)
    count = op.input.size // mean.size
    return _normalize(op, mean, variance * count / max(count - 1, 1))


@precision("instanceNormalization layerNormalization", each=True)
def one_pass_variance(op: Call) -> Array:
    """E[x^2] - E[x]^2 cancels when the mean is large."""
    mean, _ = statistics(op)
    return _normalize(op, mean, mean_over(op, op.input * op.input, normalization_axes(op)[0]) - mean * mean)


@broadcast("instanceNormalization", lambda op: op.layout == "nhwc")
def instances_share_first_statistics(op: Call) -> Array:
    """Channels-last, every sample uses the first one's statistics."""
    mean, variance = statistics(op)
    return _normalize(op, mean[:1], variance[:1])


@option_pair("instanceNormalization", lambda op: op.layout == "nhwc")
def channels_last_ignores_epsilon(op: Call) -> Array:
    """Channels-last, the default epsilon is always used."""
    return op.run(epsilon=1e-5)


@explicit_default("layerNormalization", lambda op: not op.axes and op.input.ndim > 1)
def layer_empty_axes_is_default(op: Call) -> Array:
    """An empty list of axes is taken as not given."""
    return scale_and_shift(op, op.run(axes=range(1, op.input.ndim), scale=None, bias=None))


@swap("layerNormalization", has("scale"))
def layer_scale_assumes_sorted_axes(op: Call) -> Array:
    """The scale is reshaped, not transposed, when the axes are out of order."""
    order = np.argsort(op.axes).tolist()
    return op.run(scale=op.scale.reshape([op.scale.shape[i] for i in order]).transpose(np.argsort(order).tolist()))


@option("layerNormalization", lambda op: op.axes)
def layer_reduces_from_first_axis(op: Call) -> Array:
    """Statistics run from the lowest axis to the end, as in ONNX."""
    return scale_and_shift(op, op.run(axes=range(min(op.axes), op.input.ndim), scale=None, bias=None))
