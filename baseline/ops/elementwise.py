"""Helpers for the formulas of element-wise operators."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction

import numpy as np

from ..core.data_types import Values, cast_number, is_float
from ..core.definition import Elementwise
from ..core.rational import rounded
from ..core.tensor import Tensor
from .checks import broadcast_shapes


def unary(input: Tensor, function: Callable[[Values], Values], data_type: str | None = None) -> Elementwise:
    """Return the output that applies `function` to each element. Its type is `data_type`, or else the input's."""
    return Elementwise(data_type or input.data_type, input.shape, function, [input])


def binary(
    a: Tensor, b: Tensor, function: Callable[[Values, Values], Values], data_type: str | None = None
) -> Elementwise:
    """Return the output that applies `function` to a and b, broadcast. Its type is `data_type`, or else theirs."""
    return Elementwise(data_type or a.data_type, broadcast_shapes(a=a.shape, b=b.shape), function, [a, b])


def cast_option(input: Tensor, number: float) -> Values:
    """Return a numeric option cast to the input's data type, as the spec requires before it is used."""
    option = cast_number(number, input.data_type)
    return float(option) if is_float(input.data_type) else option


def without_overflow(data_type: str, formula: Callable[..., Values], *values: Values) -> Values:
    """Return `formula(*values)`, which may use only + - * and /, with no overflow on the way to a result that fits.

    Only float64 operands can overflow in float64. The elements where they do are computed again in fractions.
    """
    result = formula(*values)
    if data_type != "float64" or np.isfinite(result).all():
        return result
    result, *operands = np.broadcast_arrays(result, *values)
    result = result.copy()
    for at in map(tuple, np.argwhere(~np.isfinite(result) & np.isfinite(operands).all(0))):
        with suppress(ZeroDivisionError):
            result[at] = rounded(formula(*[Fraction(operand[at]) for operand in operands]), data_type)
    return result
