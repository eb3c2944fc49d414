"""Normalizations and softmax. Statistics are kept in float64, and the result is rounded once."""

import math
from collections.abc import Sequence

import numpy as np

from ..core.data_types import Values, wide
from ..core.definition import Definition, Lane, Staged
from ..core.functions import exponential
from ..core.location import Location
from ..core.reductions import Term
from ..core.tensor import Tensor
from .checks import check_axes, check_axis, check_shape
from .elementwise import option_for, without_overflow
from .registry import operator, operator_with
from .traits import Traits, all_axes


def _scale_and_shift(standard: Values, scale: Values, bias: Values) -> Values:
    return standard * scale + bias


def _parameters(scale: Tensor | None, bias: Tensor | None, feature: Location) -> tuple[Values, Values]:
    return 1.0 if scale is None else wide(scale[feature]), -0.0 if bias is None else wide(bias[feature])


def _standardize(
    input: Tensor,
    axes: Sequence[int],
    epsilon: float,
    scale: Tensor | None,
    bias: Tensor | None,
    parameter_axes: Sequence[int],
) -> Staged:
    check_shape("scale", scale, [input.shape[axis] for axis in parameter_axes])
    check_shape("bias", bias, [input.shape[axis] for axis in parameter_axes])
    epsilon = option_for(input, epsilon)

    def stages(lane: Lane) -> Term:
        count = math.prod(input.shape[axis] for axis in axes)
        x, floor = _within_range(lane, input, epsilon)
        mean = lane.sum(x) / count
        deviation = lane.stage(lambda at: x(at) - mean)
        variance = lane.sum(lambda at: np.square(deviation(at))) / count
        spread = np.sqrt(variance + floor)

        def element(at: Location) -> Values:
            parameters = _parameters(scale, bias, tuple(at[axis] for axis in parameter_axes))
            return without_overflow(input.data_type, _scale_and_shift, deviation(at) / spread, *parameters)

        return element

    return Staged(input.data_type, input.shape, axes, stages)


def _within_range(lane: Lane, input: Tensor, epsilon: float) -> tuple[Term, Values]:
    """The input and epsilon, in a unit in which a float64 lane's squares neither overflow nor underflow."""
    if input.data_type != "float64":
        return lane.stage(lambda at: wide(input[at])), epsilon
    exponent = np.frexp(np.maximum(lane.largest(lambda at: np.abs(input[at])), math.sqrt(abs(epsilon))))[1]
    shift = np.clip(exponent, -200, 200) - exponent
    floor = np.ldexp(epsilon, 2 * shift)
    least = math.ulp(0) if epsilon > 0 else -math.inf  # so that equal values still give 0 / something
    return lane.stage(lambda at: np.ldexp(input[at], shift)), np.maximum(floor, least)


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
    """(x - mean) / sqrt(variance + epsilon) * scale + bias, with given statistics for each index on an axis."""
    check_axis(axis, input)
    for name, parameter in (("mean", mean), ("variance", variance), ("scale", scale), ("bias", bias)):
        check_shape(name, parameter, [input.shape[axis]])

    def normalized(x: Values, centre: Values, spread: Values, gain: Values, shift: Values) -> Values:
        return (x - centre) / spread * gain + shift

    def element(at: Location) -> Values:
        feature = (at[axis],)
        spread = np.sqrt(wide(variance[feature]) + option_for(input, epsilon))
        operands = wide(input[at]), wide(mean[feature]), spread, *_parameters(scale, bias, feature)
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
    """Standardize each channel of each sample over its height and width, then scale and shift by channel."""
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
    """Standardize over `axes`, by default all but the first. Scale and bias follow the order of `axes`."""
    check_axes(axes, input)
    return _standardize(input, axes, epsilon, scale, bias, axes)


@operator_with(Traits(reduces_axis=True))
def softmax(input: Tensor, axis: int) -> Staged:
    """exp(x) divided by the sum of exp(x) along an axis."""
    check_axis(axis, input)

    def stages(lane: Lane) -> Term:
        peak = lane.largest(lambda at: input[at])
        weight = lane.stage(lambda at: exponential(wide(input[at]) - peak))
        total = lane.sum(weight)
        return lambda at: weight(at) / total

    return Staged(input.data_type, input.shape, [axis], stages)
