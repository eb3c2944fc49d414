"""Normalizations and softmax. Statistics are kept in float64, and the result is rounded once."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..core.data_types import Values, wide
from ..core.definition import Composition, Definition
from ..core.evaluate import evaluate
from ..core.fold import max_over, sum_over
from ..core.location import Coordinates, Location, replace_each
from ..core.tensor import Tensor
from .checks import check_axes, check_axis, check_shape
from .elementwise import option_for
from .reduction import Fold, mean_over
from .registry import operator, operator_with
from .traits import Traits, all_axes


def _statistic(input: Tensor, axes: Sequence[int], fold: Fold, value: Callable[[Coordinates], Values]) -> Tensor:
    """`value` folded over some axes of the input, which keep size 1."""
    extent = [input.shape[axis] for axis in axes]
    shape = replace_each(input.shape, axes, [1] * len(axes))

    def element(at: Location) -> Values:
        return fold(at, extent, lambda k: value(replace_each(at, axes, k)))

    return Tensor.of(evaluate(Definition("float64", shape, element, math.prod(extent), is_reduction=True)))


def _scale_and_shift(x: Values, scale: Tensor | None, bias: Tensor | None, at: Coordinates) -> Values:
    scaled = x if scale is None else x * wide(scale[at])
    return scaled if bias is None else scaled + wide(bias[at])


def _standardize(
    input: Tensor,
    axes: Sequence[int],
    epsilon: float,
    scale: Tensor | None,
    bias: Tensor | None,
    parameter_axes: Sequence[int],
) -> Composition:
    check_shape("scale", scale, [input.shape[axis] for axis in parameter_axes])
    check_shape("bias", bias, [input.shape[axis] for axis in parameter_axes])

    def steps() -> Callable[[Location], Values]:
        mean = _statistic(input, axes, mean_over, lambda at: input[at])
        variance = _statistic(input, axes, mean_over, lambda at: np.square(wide(input[at]) - mean.broadcast(at)))

        def element(at: Location) -> Values:
            spread = np.sqrt(variance.broadcast(at) + option_for(input, epsilon))
            standard = (wide(input[at]) - mean.broadcast(at)) / spread
            return _scale_and_shift(standard, scale, bias, tuple(at[axis] for axis in parameter_axes))

        return element

    return Composition(input.data_type, input.shape, steps)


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

    def element(at: Location) -> Values:
        feature = (at[axis],)
        spread = np.sqrt(wide(variance[feature]) + option_for(input, epsilon))
        return _scale_and_shift((wide(input[at]) - wide(mean[feature])) / spread, scale, bias, feature)

    return Definition(input.data_type, input.shape, element)


@operator
def instance_normalization(
    input: Tensor,
    *,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-5,
    layout: str = "nchw",
) -> Composition:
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
) -> Composition:
    """Standardize over `axes`, by default all but the first. Scale and bias follow the order of `axes`."""
    check_axes(axes, input)
    return _standardize(input, axes, epsilon, scale, bias, axes)


@operator_with(Traits(folds_axis=True))
def softmax(input: Tensor, axis: int) -> Composition:
    """exp(x) divided by the sum of exp(x) along an axis."""
    check_axis(axis, input)

    def steps() -> Callable[[Location], Values]:
        peak = _statistic(input, [axis], max_over, lambda at: input[at])

        def weight(at: Coordinates) -> Values:
            return np.exp(wide(input[at]) - peak.broadcast(at))

        total = _statistic(input, [axis], sum_over, weight)
        return lambda at: weight(at) / total.broadcast(at)

    return Composition(input.data_type, input.shape, steps)
