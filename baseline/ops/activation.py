"""Activations. Each is written in a form that neither overflows nor cancels, and gives its limit at infinity."""

import math

import numpy as np

from ..core.data_types import Values, wide
from ..core.definition import Definition
from ..core.errors import brief
from ..core.fold import maximum, minimum
from ..core.location import Location
from ..core.rules import require
from ..core.tensor import Tensor
from .checks import broadcast_shapes
from .elementwise import option_for, unary
from .registry import operator

_complementary_error_function = np.vectorize(math.erfc, otypes=[np.float64])


def logistic(x: Values) -> Values:
    return 1 / (1 + np.exp(-x))


def rectify(x: Values) -> Values:
    return maximum(x, 0)


@operator
def clamp(input: Tensor, *, min_value: float | None = None, max_value: float | None = None) -> Definition:
    """min(max(x, min_value), max_value). A bound that is absent, or NaN on float input, does not limit."""
    lowest = option_for(input, -math.inf if min_value is None else min_value)
    highest = option_for(input, math.inf if max_value is None else max_value)
    message = f"minValue {brief(min_value)} is greater than maxValue {brief(max_value)}"
    require(not lowest > highest, "bounds-in-order", message)
    lowest = -math.inf if np.isnan(lowest) else lowest
    highest = math.inf if np.isnan(highest) else highest
    return unary(input, lambda x: minimum(maximum(x, lowest), highest))


@operator
def relu(input: Tensor) -> Definition:
    """max(0, x)."""
    return unary(input, rectify)


@operator
def leaky_relu(input: Tensor, *, alpha: float = 0.01) -> Definition:
    """alpha * x where x is negative, and x elsewhere."""
    slope = option_for(input, alpha)
    return unary(input, lambda x: np.where(x < 0, slope * x, x))


@operator
def prelu(input: Tensor, slope: Tensor) -> Definition:
    """slope * x where x is negative, and x elsewhere, broadcast."""

    def element(at: Location) -> Values:
        x = wide(input.broadcast(at))
        return np.where(x < 0, wide(slope.broadcast(at)) * x, x)

    return Definition(input.data_type, broadcast_shapes(input=input.shape, slope=slope.shape), element)


@operator
def elu(input: Tensor, *, alpha: float = 1) -> Definition:
    """alpha * (exp(x) - 1) where x is negative, and x elsewhere."""
    scale = option_for(input, alpha)
    return unary(input, lambda x: np.where(x < 0, scale * np.expm1(x), x))


@operator
def gelu(input: Tensor) -> Definition:
    """x * (1 + erf(x / sqrt(2))) / 2."""
    return unary(input, lambda x: _gated(x, _complementary_error_function(-x / math.sqrt(2)) / 2))


@operator
def hard_swish(input: Tensor) -> Definition:
    """x * max(0, min(6, x + 3)) / 6."""
    return unary(input, lambda x: np.where(x >= 3, x, _gated(x, np.maximum(0, x + 3)) / 6))


def _gated(x: Values, gate: Values) -> Values:
    return np.where(gate == 0, -0.0, x * gate)  # a closed gate also stops -infinity


@operator
def hard_sigmoid(input: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Definition:
    """max(0, min(1, alpha * x + beta))."""
    slope, offset = option_for(input, alpha), option_for(input, beta)
    return unary(input, lambda x: maximum(minimum(slope * x + offset, 1.0), 0.0))


@operator
def linear(input: Tensor, *, alpha: float = 1, beta: float = 0) -> Definition:
    """alpha * x + beta."""
    slope, offset = option_for(input, alpha), option_for(input, beta)
    return unary(input, lambda x: slope * x + offset)


@operator
def sigmoid(input: Tensor) -> Definition:
    """1 / (1 + exp(-x))."""
    return unary(input, logistic)


@operator
def softplus(input: Tensor) -> Definition:
    """log(1 + exp(x))."""
    return unary(input, lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))))


@operator
def softsign(input: Tensor) -> Definition:
    """x / (1 + |x|)."""
    return unary(input, lambda x: np.where(np.isinf(x), np.sign(x), x / (1 + np.abs(x))))


@operator
def tanh(input: Tensor) -> Definition:
    """The hyperbolic tangent of x."""
    return unary(input, np.tanh)
