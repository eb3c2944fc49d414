"""Normalizations and softmax. Their statistics are kept in float64, and only the result is rounded to its type."""

import math
from collections.abc import Sequence

import numpy as np

from ..core.data_types import Values
from ..core.definition import Definition, Lane, Staged
from ..core.location import Location
from ..core.reductions import Term
from ..core.tensor import Tensor
from .checks import check_axes, check_axis, check_shape
from .elementwise import cast_option, without_overflow
from .registry import operator, operator_with
from .traits import Traits, all_axes


def _scale_and_shift(standardized: Values, scale: Values, bias: Values) -> Values:
    return standardized * scale + bias


def _scale_and_bias(scale: Tensor | None, bias: Tensor | None, feature: Location) -> tuple[Values, Values]:
    """Return the scale and the bias at a location. If absent they are 1 and -0, which change no value."""
    return 1.0 if scale is None else scale.wide(feature), -0.0 if bias is None else bias.wide(feature)


def _standardize(
    input: Tensor,
    axes: Sequence[int],
    epsilon: float,
    scale: Tensor | None,
    bias: Tensor | None,
    parameter_axes: Sequence[int],
) -> Staged:
    """Return the output that normalizes over `axes`. Scale and bias are indexed by the input's `parameter_axes`."""
    check_shape("scale", scale, [input.shape[axis] for axis in parameter_axes])
    check_shape("bias", bias, [input.shape[axis] for axis in parameter_axes])
    epsilon = cast_option(input, epsilon)

    def stages(lane: Lane) -> Term:
        count = math.prod(input.shape[axis] for axis in axes)
        x, scaled_epsilon = _rescaled(lane, input, epsilon)
        mean = lane.sum(x) / count
        deviation = lane.cached(lambda at: x(at) - mean)
        variance = lane.sum(lambda at: np.square(deviation(at))) / count
        standard_deviation = np.sqrt(variance + scaled_epsilon)

        def element(at: Location) -> Values:
            parameters = _scale_and_bias(scale, bias, tuple(at[axis] for axis in parameter_axes))
            return without_overflow(input.data_type, _scale_and_shift, deviation(at) / standard_deviation, *parameters)

        return element

    return Staged(input.data_type, input.shape, axes, stages)


def _rescaled(lane: Lane, input: Tensor, epsilon: float) -> tuple[Term, Values]:
    """Return the input and epsilon, scaled so that squaring a float64 input neither overflows nor underflows."""
    if input.data_type != "float64":
        return lane.cached(lambda at: input.wide(at)), epsilon
    exponent = np.frexp(np.maximum(lane.largest(lambda at: np.abs(input[at])), math.sqrt(abs(epsilon))))[1]
    shift = np.clip(exponent, -200, 200) - exponent
    smallest = math.ulp(0) if epsilon > 0 else -math.inf  # epsilon must not underflow, or equal values give 0 / 0
    return lane.cached(lambda at: np.ldexp(input[at], shift)), np.maximum(np.ldexp(epsilon, 2 * shift), smallest)


@operator
def batch_normalization(
    input: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    axis: int = 1,
    epsilon: float = 1e-5,
) -> Definition:
    """Normalize the input with a given mean and variance for each channel.

        output[*i] = (input[*i] - mean[c]) / sqrt(variance[c] + epsilon) * scale[c] + bias[c], where c = i[axis]

    Shapes: `mean`, `variance`, and the optional `scale` and `bias` are [C], where C is the input's size on `axis`.
    The output has the input's shape.

    >>> mean, variance = [1.0, 2.0], [4.0, 9.0]
    >>> baseline.batch_normalization([[5.0, 5.0]], mean, variance, bias=[10.0, 20.0], epsilon=0).tolist()
    [[12.0, 21.0]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-batchnorm
    """
    check_axis(axis, input)
    for name, parameter in (("mean", mean), ("variance", variance), ("scale", scale), ("bias", bias)):
        check_shape(name, parameter, [input.shape[axis]])

    def normalized(x: Values, centre: Values, standard_deviation: Values, gain: Values, shift: Values) -> Values:
        return (x - centre) / standard_deviation * gain + shift

    def element(at: Location) -> Values:
        feature = (at[axis],)
        standard_deviation = np.sqrt(variance.wide(feature) + cast_option(input, epsilon))
        operands = input.wide(at), mean.wide(feature), standard_deviation, *_scale_and_bias(scale, bias, feature)
        return without_overflow(input.data_type, normalized, *operands)

    return Definition(input.data_type, input.shape, element)


@operator
def instance_normalization(
    input: Tensor,
    *,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-5,
    layout: str = "nchw",
) -> Staged:
    """Normalize each channel of each image with its own mean and variance.

        output[n, c, y, x] = (input[n, c, y, x] - mean) / sqrt(variance + epsilon) * scale[c] + bias[c]
        mean, variance = those of input[n, c, :, :]; the variance is divided by H * W

    Shapes: `input` and the output are [N, C, H, W], or [N, H, W, C] with layout "nhwc". The optional `scale` and
    `bias` are [C].

    >>> baseline.instance_normalization([[[[1.0, 5.0]]]], scale=[10.0], epsilon=0).tolist()
    [[[[-10.0, 10.0]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-instancenorm
    """
    return _standardize(input, [layout.index("h"), layout.index("w")], epsilon, scale, bias, [layout.index("c")])


@operator_with(Traits(defaults={"axes": lambda call: all_axes(call)[1:]}))
def layer_normalization(
    input: Tensor,
    *,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    axes: Sequence[int],
    epsilon: float = 1e-5,
) -> Staged:
    """Normalize the input with its mean and variance over `axes`, which by default are all but the first.

        output[*i] = (input[*i] - mean) / sqrt(variance + epsilon) * scale[*j] + bias[*j]
        j = the coordinates of i on `axes`, in the order of `axes`
        mean, variance = those of the N elements that differ from i only on `axes`; the variance is divided by N

    Shapes: the optional `scale` and `bias` have the input's sizes on `axes`, in that order. The output has the
    input's shape.

    >>> baseline.layer_normalization([[1.0, 5.0], [8.0, 2.0]], bias=[0.0, 10.0], epsilon=0).tolist()
    [[-1.0, 11.0], [1.0, 9.0]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-layernorm
    """
    check_axes(axes, input)
    return _standardize(input, axes, epsilon, scale, bias, axes)


@operator_with(Traits(reduces_axis=True))
def softmax(input: Tensor, axis: int) -> Staged:
    """Turn the values along one axis into probabilities that add up to 1.

        output[*before, j, *after] = exp(input[*before, j, *after]) / sum over k of exp(input[*before, k, *after])

    Shapes: `input` has any shape that includes `axis`, and the output has the same.

    >>> baseline.softmax([[7.0, 7.0], [0.0, -np.inf]], 1).tolist()
    [[0.5, 0.5], [1.0, 0.0]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-softmax-method
    """
    check_axis(axis, input)

    def stages(lane: Lane) -> Term:
        largest = lane.largest(lambda at: input[at])
        weight = lane.cached(lambda at: np.exp(input.wide(at) - largest))
        total = lane.sum(weight)
        return lambda at: weight(at) / total

    return Staged(input.data_type, input.shape, [axis], stages)
