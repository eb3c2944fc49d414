"""Triggers and ways to corrupt data that several seeded faults share."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array, zeroed
from ..call import Call
from .registry import Trigger

ARITHMETIC = "add sub mul div max min pow"
COMPARISONS = "equal notEqual greater greaterOrEqual lesser lesserOrEqual"
POOLS = "averagePool2d l2Pool2d maxPool2d"


def has_type(*names: str) -> Trigger:
    """Return a trigger that holds if the first operand has one of these data types."""
    return lambda op: op.dtype in names


def is_integer(op: Call) -> bool:
    """Return whether the first operand has an integer data type."""
    return op.dtype.kind != "f"


def is_float(op: Call) -> bool:
    """Return whether the first operand has a floating-point data type."""
    return op.dtype.kind == "f"


def has(*parameters: str) -> Trigger:
    """Return a trigger that holds if all of these optional operands are given."""
    return lambda op: all(op.arguments[parameter] is not None for parameter in parameters)


def run_on_changed_data(op: Call, change: Callable[[Array], Array]) -> Array:
    """Run the correct kernel after applying `change` to every operand except indices and conditions."""
    if op.name == "concat":
        return op.run(inputs=[change(x) for x in op.inputs])
    return op.run(**{key: change(x) for key, x in op.operands.items() if key not in ("indices", "condition")})


def round_trip(dtype: str) -> Callable[[Array], Array]:
    """Return a function that converts an array to `dtype` and back, losing what that type cannot hold."""
    return lambda x: x.astype(dtype).astype(x.dtype)


def keep_bits(x: Array, bits: int) -> Array:
    """Round to `bits` significant bits, without limiting the exponent's range."""
    fraction, exponent = np.frexp(x)
    return np.ldexp(np.rint(fraction * 2**bits) / 2**bits, exponent)


def round_half_away(x: Array) -> Array:
    """Round to the nearest integer, with ties away from zero."""
    return np.trunc(x) + np.where(abs(x - np.trunc(x)) >= 0.5, np.sign(x), 0)


def without_tail(x: Array, axis: int, width: int) -> Array:
    """Zero the elements after the last whole vector of `width` along an axis, as a loop with no remainder step would.

    An axis shorter than one vector is left unchanged, as if it took a correct scalar path.
    """
    size = x.shape[axis]
    return zeroed(x, axis, size - size % width) if size > width else x


def wrapped(x: Array, axis: int, period: int) -> Array:
    """Return the array as it would be read if the index along `axis` wrapped around at `period`."""
    return np.take(x, np.arange(x.shape[axis]) % period, axis)
