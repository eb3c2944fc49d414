"""Activations. Each is written in a form that neither overflows nor cancels, and gives its limit at infinity."""

import math

import numpy as np

from ..core.data_types import Values
from ..core.definition import Elementwise
from ..core.functions import complementary_error_function, exponential, logistic, maximum, minimum, rectify, select
from ..core.rules import require
from ..core.tensor import Tensor
from ..support.errors import brief
from .checks import broadcast_shapes
from .elementwise import option_for, unary, without_overflow
from .registry import operator


@operator
def clamp(input: Tensor, *, min_value: float | None = None, max_value: float | None = None) -> Elementwise:
    """min(max(x, min_value), max_value). A bound that is absent, or NaN on float input, does not limit."""
    lowest = option_for(input, -math.inf if min_value is None else min_value)
    highest = option_for(input, math.inf if max_value is None else max_value)
    message = f"minValue {brief(min_value)} is greater than maxValue {brief(max_value)}"
    require(not lowest > highest, "bounds-in-order", message)
    lowest = -math.inf if np.isnan(lowest) else lowest
    highest = math.inf if np.isnan(highest) else highest
    return unary(input, lambda x: minimum(maximum(x, lowest), highest), rounds_once=True)


@operator
def relu(input: Tensor) -> Elementwise:
    """max(0, x)."""
    return unary(input, rectify, rounds_once=True)


@operator
def leaky_relu(input: Tensor, *, alpha: float = 0.01) -> Elementwise:
    """alpha * x where x is negative, and x elsewhere."""
    slope = option_for(input, alpha)
    return unary(input, lambda x: select(x < 0, slope * x, x), rounds_once=True)


@operator
def prelu(input: Tensor, slope: Tensor) -> Elementwise:
    """slope * x where x is negative, and x elsewhere, broadcast."""
    shape = broadcast_shapes(input=input.shape, slope=slope.shape)
    return Elementwise(input.data_type, shape, lambda x, s: select(x < 0, s * x, x), [input, slope], rounds_once=True)


@operator
def elu(input: Tensor, *, alpha: float = 1) -> Elementwise:
    """alpha * (exp(x) - 1) where x is negative, and x elsewhere."""
    scale = option_for(input, alpha)
    return unary(input, lambda x: select(x < 0, scale * np.expm1(x), x))


@operator
def gelu(input: Tensor) -> Elementwise:
    """x * (1 + erf(x / sqrt(2))) / 2."""

    def function(x: Values) -> Values:
        gate = complementary_error_function(-x / math.sqrt(2)) / 2
        return maximum(x, -100.0) * gate  # the gate has closed by then, and would make NaN of -infinity

    return unary(input, function)


@operator
def hard_swish(input: Tensor) -> Elementwise:
    """x * max(0, min(6, x + 3)) / 6."""

    def function(x: Values) -> Values:
        within = x.clip(-3, 3)
        return select(x > 3, x, within * (within + 3) / 6)

    return unary(input, function)


@operator
def hard_sigmoid(input: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Elementwise:
    """max(0, min(1, alpha * x + beta))."""
    slope, offset = option_for(input, alpha), option_for(input, beta)
    return unary(input, lambda x: maximum(minimum(slope * x + offset, 1.0), 0.0))


@operator
def linear(input: Tensor, *, alpha: float = 1, beta: float = 0) -> Elementwise:
    """alpha * x + beta."""
    slope, offset = option_for(input, alpha), option_for(input, beta)
    return unary(input, lambda x: without_overflow(input.data_type, lambda x, a, b: a * x + b, x, slope, offset))


@operator
def sigmoid(input: Tensor) -> Elementwise:
    """1 / (1 + exp(-x))."""
    return unary(input, logistic)


@operator
def softplus(input: Tensor) -> Elementwise:
    """log(1 + exp(x))."""
    return unary(input, lambda x: maximum(x, 0.0) + np.log1p(exponential(-np.abs(x))))


@operator
def softsign(input: Tensor) -> Elementwise:
    """x / (1 + |x|)."""
    return unary(input, lambda x: (finite := x.clip(-1e30, 1e30)) / (1 + np.abs(finite)))


@operator
def tanh(input: Tensor) -> Elementwise:
    """The hyperbolic tangent of x."""
    return unary(input, np.tanh)
