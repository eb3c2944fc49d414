"""Element-wise arithmetic and `cast`. Integer results wrap around."""

import numpy as np

from ..core.data_types import Values, is_float, saturate
from ..core.definition import Elementwise
from ..core.functions import error_function, maximum, minimum, power, unchanged
from ..core.tensor import Tensor
from .elementwise import binary, unary
from .registry import operator, operator_with
from .traits import Traits


@operator
def add(a: Tensor, b: Tensor) -> Elementwise:
    """Add two tensors element by element.

        output[i] = a[i] + b[i]

    Integer results wrap around.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.add([[10], [20]], [1, 2]).tolist()
    [[11, 12], [21, 22]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-binary
    """
    return binary(a, b, np.add)


@operator
def sub(a: Tensor, b: Tensor) -> Elementwise:
    """Subtract `b` from `a` element by element.

        output[i] = a[i] - b[i]

    Integer results wrap around.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.sub([5, 7], [1]).tolist()
    [4, 6]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-binary
    """
    return binary(a, b, np.subtract)


@operator
def mul(a: Tensor, b: Tensor) -> Elementwise:
    """Multiply two tensors element by element.

        output[i] = a[i] * b[i]

    Integer results wrap around.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.mul([2, 3], [10]).tolist()
    [20, 30]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-binary
    """
    return binary(a, b, np.multiply)


@operator_with(Traits(divides=True))
def div(a: Tensor, b: Tensor) -> Elementwise:
    """Divide `a` by `b` element by element.

        output[i] = a[i] / b[i]

    An integer quotient is truncated toward zero, and an integer divided by zero gives 0.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.div([7, -7], [2]).tolist()
    [3, -3]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-binary
    """

    def truncated_quotient(x: Values, y: Values) -> Values:
        return np.floor_divide(np.subtract(x, np.fmod(x, y)), y)

    return binary(a, b, np.divide if is_float(a.data_type) else truncated_quotient)


@operator_with(Traits(divides=True))
def pow_(a: Tensor, b: Tensor) -> Elementwise:
    """Raise `a` to the power `b` element by element.

        output[i] = a[i] ** b[i]

    Integer results wrap around. With a negative exponent they are truncated toward zero.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.pow([2.0, 9.0], [3.0, 0.5]).tolist()
    [8.0, 3.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-binary
    """

    def integer_power(x: Values, y: Values) -> Values:
        reciprocal_power = np.where(np.abs(x) == 1, np.power(x, y & 1), 0)
        return np.where(y < 0, reciprocal_power, np.power(x, np.maximum(y, 0)))

    return binary(a, b, power if is_float(a.data_type) else integer_power)


@operator
def max_(a: Tensor, b: Tensor) -> Elementwise:
    """Take the larger of two tensors element by element.

        output[i] = max(a[i], b[i])

    The result is NaN if either element is NaN, and +0 counts as larger than -0.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.max([1, 5], [3]).tolist()
    [3, 5]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-binary
    """
    return binary(a, b, maximum)


@operator
def min_(a: Tensor, b: Tensor) -> Elementwise:
    """Take the smaller of two tensors element by element.

        output[i] = min(a[i], b[i])

    The result is NaN if either element is NaN, and -0 counts as smaller than +0.

    Shapes: `a` and `b` are broadcast together, which gives the output's shape.

    >>> baseline.min([1, 5], [3]).tolist()
    [1, 3]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-binary
    """
    return binary(a, b, minimum)


@operator
def sign(input: Tensor) -> Elementwise:
    """Give the sign of each element as 1, -1 or 0. NaN gives 0.

        output[i] = 1 if input[i] > 0 else -1 if input[i] < 0 else 0

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.sign([-5, 0, 3]).tolist()
    [-1, 0, 1]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """
    return unary(input, lambda x: np.subtract(x > 0, x < 0, dtype=x.dtype))


@operator
def reciprocal(input: Tensor) -> Elementwise:
    """Compute the reciprocal of each element.

        output[i] = 1 / input[i]

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.reciprocal([4.0, 0.0]).tolist()
    [0.25, inf]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """
    return unary(input, np.reciprocal)


@operator_with(Traits(converts=True))
def cast(input: Tensor, data_type: str) -> Elementwise:
    """Convert each element to another data type.

        output[i] = data_type(input[i])

    Conversion to a float rounds to nearest, ties to even, and saturates if that is float8e4m3. From a float to an
    integer it truncates toward zero and saturates, and NaN gives 0. Between integer types it wraps around.

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.cast([1.9, -1.9, 300.0], "int8").tolist()
    [1, -1, 127]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-cast
    """
    if is_float(input.data_type) and not is_float(data_type):
        return unary(input, lambda x: saturate(np.trunc(x), data_type), data_type)
    return unary(input, unchanged, data_type)


@operator
def abs_(input: Tensor) -> Elementwise:
    """Compute the absolute value of each element.

        output[i] = abs(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.abs([-2, 3]).tolist()
    [2, 3]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """
    return unary(input, np.abs)


@operator
def neg(input: Tensor) -> Elementwise:
    """Negate each element.

        output[i] = -input[i]

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.neg([-2, 3]).tolist()
    [2, -3]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """
    return unary(input, np.negative)


@operator
def ceil(input: Tensor) -> Elementwise:
    """Round each element up to an integer, keeping its float type.

        output[i] = ceil(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.ceil([-1.5, 1.2]).tolist()
    [-1.0, 2.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """
    return unary(input, np.ceil)


@operator
def floor(input: Tensor) -> Elementwise:
    """Round each element down to an integer, keeping its float type.

        output[i] = floor(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.floor([-1.5, 1.8]).tolist()
    [-2.0, 1.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """
    return unary(input, np.floor)


@operator
def round_even(input: Tensor) -> Elementwise:
    """Round each element to the nearest integer, ties to even, keeping its float type.

        output[i] = round(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.round_even([0.5, 1.5, 2.5, 2.6]).tolist()
    [0.0, 2.0, 2.0, 3.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """
    return unary(input, np.rint)


@operator
def sqrt(input: Tensor) -> Elementwise:
    """Compute the square root of each element.

        output[i] = sqrt(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.sqrt([9.0, -1.0]).tolist()
    [3.0, nan]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """
    return unary(input, np.sqrt)


@operator
def exp(input: Tensor) -> Elementwise:
    """Compute e to the power of each element.

        output[i] = exp(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.exp([0.0, 1.0]).round(4).tolist()
    [1.0, 2.7183]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """
    return unary(input, np.exp)


@operator
def log(input: Tensor) -> Elementwise:
    """Compute the natural logarithm of each element.

        output[i] = log(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.log([0.0, 1.0, 2.0]).round(4).tolist()
    [-inf, 0.0, 0.6931]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """
    return unary(input, np.log)


@operator
def sin(input: Tensor) -> Elementwise:
    """Compute the sine of each element, in radians.

        output[i] = sin(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.sin([0.0, np.pi / 6]).round(4).tolist()
    [0.0, 0.5]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """
    return unary(input, np.sin)


@operator
def cos(input: Tensor) -> Elementwise:
    """Compute the cosine of each element, in radians.

        output[i] = cos(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.cos([0.0, np.pi / 3]).round(4).tolist()
    [1.0, 0.5]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """
    return unary(input, np.cos)


@operator
def tan(input: Tensor) -> Elementwise:
    """Compute the tangent of each element, in radians.

        output[i] = sin(input[i]) / cos(input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.tan([0.0, np.pi / 4]).round(4).tolist()
    [0.0, 1.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """
    return unary(input, np.tan)


@operator
def erf(input: Tensor) -> Elementwise:
    """Compute the Gauss error function of each element.

        output[i] = 2 / sqrt(pi) * (the integral of exp(-t * t) from 0 to input[i])

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.erf([0.0, 1.0]).round(4).tolist()
    [0.0, 0.8427]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """
    return unary(input, error_function)
