"""Activation functions. Each formula avoids overflow and cancellation, and gives its limit at infinity."""

import math
from functools import partial

import numpy as np

from ..core.data_types import Values
from ..core.definition import Elementwise
from ..core.functions import clip, complementary_error_function, logistic, rectify, scale_negatives
from ..core.rules import require
from ..core.tensor import Tensor
from ..support.errors import brief
from .checks import broadcast_shapes
from .elementwise import cast_option, unary, without_overflow
from .registry import operator


@operator
def clamp(input: Tensor, *, min_value: float | None = None, max_value: float | None = None) -> Elementwise:
    """Limit each element to a range.

        output[i] = min(max(input[i], min_value), max_value)

    A bound has no effect if it is not given, or if it is NaN and the input holds floats.

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.clamp([-1.0, 3.0, 9.0], min_value=0, max_value=6).tolist()
    [0.0, 3.0, 6.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-clamp
    """
    lowest = cast_option(input, -math.inf if min_value is None else min_value)
    highest = cast_option(input, math.inf if max_value is None else max_value)
    message = f"minValue {brief(min_value)} is greater than maxValue {brief(max_value)}"
    require(not lowest > highest, "bounds-in-order", message)
    lowest = -math.inf if np.isnan(lowest) else lowest
    highest = math.inf if np.isnan(highest) else highest
    return unary(input, partial(clip, lowest=lowest, highest=highest))


@operator
def relu(input: Tensor) -> Elementwise:
    """Apply the rectified linear unit, which replaces negative elements by zero.

        output[i] = max(input[i], 0)

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.relu([-1.0, 2.0]).tolist()
    [0.0, 2.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-relu-method
    """
    return unary(input, rectify)


@operator
def leaky_relu(input: Tensor, *, alpha: float = 0.01) -> Elementwise:
    """Apply the leaky rectified linear unit, which multiplies negative elements by `alpha`.

        output[i] = alpha * input[i] if input[i] < 0 else input[i]

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.leaky_relu([-2.0, 3.0], alpha=0.25).tolist()
    [-0.5, 3.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-leakyrelu
    """
    return unary(input, partial(scale_negatives, slope=cast_option(input, alpha)))


@operator
def prelu(input: Tensor, slope: Tensor) -> Elementwise:
    """Apply the parametric rectified linear unit, which multiplies negative elements by a tensor of slopes.

        output[i] = slope[i] * input[i] if input[i] < 0 else input[i]

    Shapes: `input` and `slope` are broadcast together, which gives the output's shape.

    >>> baseline.prelu([-2.0, -2.0, 3.0], [0.5, 2.0, 2.0]).tolist()
    [-1.0, -4.0, 3.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-prelu
    """
    shape = broadcast_shapes(input=input.shape, slope=slope.shape)
    return Elementwise(input.data_type, shape, scale_negatives, [input, slope])


@operator
def elu(input: Tensor, *, alpha: float = 1) -> Elementwise:
    """Apply the exponential linear unit.

        output[i] = alpha * (exp(input[i]) - 1) if input[i] < 0 else input[i]

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.elu([-1.0, 2.0]).round(4).tolist()
    [-0.6321, 2.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-elu
    """
    scale = cast_option(input, alpha)
    return unary(input, lambda x: np.where(x < 0, scale * np.expm1(x), x))


@operator
def gelu(input: Tensor) -> Elementwise:
    """Apply the Gaussian error linear unit, in its exact form and not the tanh approximation.

        output[i] = input[i] * (1 + erf(input[i] / sqrt(2))) / 2

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.gelu([-1.0, 0.0, 1.0]).round(4).tolist()
    [-0.1587, 0.0, 0.8413]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-gelu-method
    """

    def function(x: Values) -> Values:
        gate = complementary_error_function(-x / math.sqrt(2)) / 2
        return np.maximum(x, -100.0) * gate  # the gate is 0 below -100, and -infinity times 0 would be NaN

    return unary(input, function)


@operator
def hard_swish(input: Tensor) -> Elementwise:
    """Apply the hard swish function, a piecewise approximation of x * sigmoid(x).

        output[i] = input[i] * max(0, min(6, input[i] + 3)) / 6

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.hard_swish([-1.5, 0.0, 4.0]).tolist()
    [-0.375, 0.0, 4.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-hard-swish
    """

    def function(x: Values) -> Values:
        within = x.clip(-3, 3)
        return np.where(x > 3, x, within * (within + 3) / 6)

    return unary(input, function)


@operator
def hard_sigmoid(input: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Elementwise:
    """Apply the hard sigmoid function, a piecewise linear approximation of the sigmoid.

        output[i] = max(0, min(1, alpha * input[i] + beta))

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.hard_sigmoid([-4.0, 1.0, 4.0], alpha=0.25).tolist()
    [0.0, 0.75, 1.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-hard-sigmoid
    """
    slope, offset = cast_option(input, alpha), cast_option(input, beta)
    return unary(input, lambda x: rectify(np.minimum(slope * x + offset, 1.0)))


@operator
def linear(input: Tensor, *, alpha: float = 1, beta: float = 0) -> Elementwise:
    """Multiply each element by `alpha` and add `beta`.

        output[i] = alpha * input[i] + beta

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.linear([1.0, 2.0], alpha=10, beta=1).tolist()
    [11.0, 21.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-linear
    """
    slope, offset = cast_option(input, alpha), cast_option(input, beta)
    return unary(input, lambda x: without_overflow(input.data_type, lambda x, a, b: a * x + b, x, slope, offset))


@operator
def sigmoid(input: Tensor) -> Elementwise:
    """Apply the logistic sigmoid function.

        output[i] = 1 / (1 + exp(-input[i]))

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.sigmoid([0.0, 1.0]).round(4).tolist()
    [0.5, 0.7311]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-sigmoid-method
    """
    return unary(input, logistic)


@operator
def softplus(input: Tensor) -> Elementwise:
    """Apply the softplus function, a smooth approximation of relu.

        output[i] = log(1 + exp(input[i]))

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.softplus([0.0, 1000.0]).round(4).tolist()
    [0.6931, 1000.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-softplus-method
    """
    return unary(input, lambda x: rectify(x) + np.log1p(np.exp(-np.abs(x))))


@operator
def softsign(input: Tensor) -> Elementwise:
    """Apply the softsign function.

        output[i] = input[i] / (1 + abs(input[i]))

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.softsign([-1.0, 3.0]).tolist()
    [-0.5, 0.75]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-softsign-method
    """
    return unary(input, lambda x: (finite := x.clip(-1e30, 1e30)) / (1 + np.abs(finite)))


@operator
def tanh(input: Tensor) -> Elementwise:
    """Compute the hyperbolic tangent of each element.

        output[i] = (exp(2 * input[i]) - 1) / (exp(2 * input[i]) + 1)

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.tanh([0.0, 1.0]).round(4).tolist()
    [0.0, 0.7616]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-tanh-method
    """
    return unary(input, np.tanh)
