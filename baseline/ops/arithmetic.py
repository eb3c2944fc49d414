"""Element-wise arithmetic. Integers wrap around."""

import numpy as np

from ..core.data_types import Values, is_float, saturate
from ..core.definition import Elementwise
from ..core.functions import error_function, exponential, maximum, minimum, power
from ..core.tensor import Tensor
from .elementwise import binary, unary
from .registry import operator, operator_with
from .traits import Traits


@operator
def add(a: Tensor, b: Tensor) -> Elementwise:
    """a + b, broadcast."""
    return binary(a, b, np.add)


@operator
def sub(a: Tensor, b: Tensor) -> Elementwise:
    """a - b, broadcast."""
    return binary(a, b, np.subtract)


@operator
def mul(a: Tensor, b: Tensor) -> Elementwise:
    """a * b, broadcast."""
    return binary(a, b, np.multiply)


@operator_with(Traits(divides=True))
def div(a: Tensor, b: Tensor) -> Elementwise:
    """a / b, broadcast. Integer quotients are truncated toward zero; an integer divided by zero is 0."""

    def truncated_quotient(x: Values, y: Values) -> Values:
        return np.floor_divide(np.subtract(x, np.fmod(x, y)), y)

    return binary(a, b, np.divide if is_float(a.data_type) else truncated_quotient)


@operator_with(Traits(divides=True))
def pow_(a: Tensor, b: Tensor) -> Elementwise:
    """a to the power b, broadcast. A negative integer power is truncated toward zero."""

    def integer_power(x: Values, y: Values) -> Values:
        reciprocal_power = np.where(np.abs(x) == 1, np.power(x, y & 1), 0)
        return np.where(y < 0, reciprocal_power, np.power(x, np.maximum(y, 0)))

    return binary(a, b, power if is_float(a.data_type) else integer_power, rounds_once=False)


@operator
def max_(a: Tensor, b: Tensor) -> Elementwise:
    """The larger of a and b, broadcast. NaN wins."""
    return binary(a, b, maximum)


@operator
def min_(a: Tensor, b: Tensor) -> Elementwise:
    """The smaller of a and b, broadcast. NaN wins."""
    return binary(a, b, minimum)


@operator
def sign(input: Tensor) -> Elementwise:
    """1 where x > 0, -1 where x < 0, and 0 otherwise, also for NaN."""
    return unary(input, lambda x: np.subtract(x > 0, x < 0, dtype=x.dtype), rounds_once=True)


@operator
def reciprocal(input: Tensor) -> Elementwise:
    """1 / x."""
    return unary(input, lambda x: 1 / x, rounds_once=True)


@operator_with(Traits(converts=True))
def cast(input: Tensor, data_type: str) -> Elementwise:
    """Convert to another data type. Floats become integers by truncation, saturating; integers wrap around."""
    if is_float(input.data_type) and not is_float(data_type):
        return unary(input, lambda x: saturate(np.trunc(x), data_type), data_type, rounds_once=True)
    return unary(input, lambda x: x, data_type, rounds_once=True)


@operator
def abs_(input: Tensor) -> Elementwise:
    """|x|."""
    return unary(input, np.abs, rounds_once=True)


@operator
def neg(input: Tensor) -> Elementwise:
    """-x."""
    return unary(input, np.negative, rounds_once=True)


@operator
def ceil(input: Tensor) -> Elementwise:
    """The smallest integer that is at least x."""
    return unary(input, np.ceil, rounds_once=True)


@operator
def floor(input: Tensor) -> Elementwise:
    """The largest integer that is at most x."""
    return unary(input, np.floor, rounds_once=True)


@operator
def round_even(input: Tensor) -> Elementwise:
    """The nearest integer, ties to even."""
    return unary(input, np.rint, rounds_once=True)


@operator
def sqrt(input: Tensor) -> Elementwise:
    """The square root of x."""
    return unary(input, np.sqrt, rounds_once=True)


@operator
def exp(input: Tensor) -> Elementwise:
    """e to the power x."""
    return unary(input, exponential)


@operator
def log(input: Tensor) -> Elementwise:
    """The natural logarithm of x."""
    return unary(input, np.log)


@operator
def sin(input: Tensor) -> Elementwise:
    """The sine of x radians."""
    return unary(input, np.sin)


@operator
def cos(input: Tensor) -> Elementwise:
    """The cosine of x radians."""
    return unary(input, np.cos)


@operator
def tan(input: Tensor) -> Elementwise:
    """The tangent of x radians."""
    return unary(input, np.tan)


@operator
def erf(input: Tensor) -> Elementwise:
    """The error function."""
    return unary(input, error_function)
