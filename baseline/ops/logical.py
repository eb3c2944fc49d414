"""Comparisons, logic and selection. Any non-zero value is true; results are 0 or 1."""

import numpy as np

from ..core.data_types import Values
from ..core.definition import Definition, Elementwise
from ..core.functions import select
from ..core.location import Location
from ..core.tensor import Tensor
from .checks import broadcast_shapes
from .elementwise import binary, unary
from .registry import operator, operator_with
from .traits import Kind, Traits


@operator_with(Traits(kind=Kind.MOVEMENT, primary_input="trueValue"))
def where(condition: Tensor, true_value: Tensor, false_value: Tensor) -> Definition:
    """true_value where the condition is non-zero and false_value elsewhere, all three broadcast."""
    shape = broadcast_shapes(condition=condition.shape, trueValue=true_value.shape, falseValue=false_value.shape)

    def element(at: Location) -> Values:
        return select(condition.broadcast(at) != 0, true_value.broadcast(at), false_value.broadcast(at))

    return Definition(true_value.data_type, shape, element)


@operator
def equal(a: Tensor, b: Tensor) -> Elementwise:
    """a == b, broadcast."""
    return binary(a, b, np.equal, "uint8")


@operator
def not_equal(a: Tensor, b: Tensor) -> Elementwise:
    """a != b, broadcast."""
    return binary(a, b, np.not_equal, "uint8")


@operator
def greater(a: Tensor, b: Tensor) -> Elementwise:
    """a > b, broadcast."""
    return binary(a, b, np.greater, "uint8")


@operator
def greater_or_equal(a: Tensor, b: Tensor) -> Elementwise:
    """a >= b, broadcast."""
    return binary(a, b, np.greater_equal, "uint8")


@operator
def lesser(a: Tensor, b: Tensor) -> Elementwise:
    """a < b, broadcast."""
    return binary(a, b, np.less, "uint8")


@operator
def lesser_or_equal(a: Tensor, b: Tensor) -> Elementwise:
    """a <= b, broadcast."""
    return binary(a, b, np.less_equal, "uint8")


@operator
def logical_and(a: Tensor, b: Tensor) -> Elementwise:
    """a and b, broadcast."""
    return binary(a, b, np.logical_and, "uint8")


@operator
def logical_or(a: Tensor, b: Tensor) -> Elementwise:
    """a or b, broadcast."""
    return binary(a, b, np.logical_or, "uint8")


@operator
def logical_xor(a: Tensor, b: Tensor) -> Elementwise:
    """Exactly one of a and b, broadcast."""
    return binary(a, b, np.logical_xor, "uint8")


@operator
def logical_not(a: Tensor) -> Elementwise:
    """1 where a is zero."""
    return unary(a, np.logical_not, "uint8")


@operator_with(Traits(floats_only=True))
def is_nan(a: Tensor) -> Elementwise:
    """1 where a is NaN."""
    return unary(a, np.isnan, "uint8", rounds_once=True)


@operator_with(Traits(floats_only=True))
def is_infinite(a: Tensor) -> Elementwise:
    """1 where a is either infinity."""
    return unary(a, np.isinf, "uint8", rounds_once=True)
