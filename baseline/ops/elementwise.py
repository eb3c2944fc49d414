"""The shape shared by all element-wise formulas."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction

import numpy as np

from ..core.data_types import Values, cast_number, is_float
from ..core.definition import Elementwise
from ..core.rational import rounded
from ..core.tensor import Tensor
from .checks import broadcast_shapes


def unary(
    input: Tensor, function: Callable[[Values], Values], data_type: str | None = None, *, rounds_once: bool = False
) -> Elementwise:
    return Elementwise(data_type or input.data_type, input.shape, function, [input], rounds_once)


def binary(
    a: Tensor,
    b: Tensor,
    function: Callable[[Values, Values], Values],
    data_type: str | None = None,
    *,
    rounds_once: bool = True,
) -> Elementwise:
    return Elementwise(data_type or a.data_type, broadcast_shapes(a=a.shape, b=b.shape), function, [a, b], rounds_once)


def option_for(input: Tensor, number: float) -> Values:
    """A numeric option, which the spec casts to the input's data type before any use."""
    option = cast_number(number, input.data_type)
    return float(option) if is_float(input.data_type) else option


def without_overflow(data_type: str, formula: Callable[..., Values], *values: Values) -> Values:
    """A formula of + - * and /. Only float64 operands can overflow on the way, and then fractions take over."""
    result = formula(*values)
    if data_type != "float64" or np.isfinite(result).all():
        return result
    result, *operands = np.broadcast_arrays(result, *values)
    result = result.copy()
    for at in map(tuple, np.argwhere(~np.isfinite(result) & np.isfinite(operands).all(0))):
        with suppress(ZeroDivisionError):
            result[at] = rounded(formula(*[Fraction(operand[at]) for operand in operands]), data_type)
    return result
