"""Triggers and distortions that several faults share."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..call import Call
from .model import Trigger

ARITHMETIC = "add sub mul div max min pow"
COMPARISONS = "equal notEqual greater greaterOrEqual lesser lesserOrEqual"
POOLS = "averagePool2d l2Pool2d maxPool2d"


def typed(*names: str) -> Trigger:
    """The first operand has one of these data types."""
    return lambda op: op.dtype in names


def is_integer(op: Call) -> bool:
    return op.dtype.kind != "f"


def is_float(op: Call) -> bool:
    return op.dtype.kind == "f"


def has(*parameters: str) -> Trigger:
    return lambda op: all(op.arguments[parameter] is not None for parameter in parameters)


def with_data(op: Call, change: Callable[[Array], Array]) -> Array:
    """The result when every operand but indices and conditions is changed."""
    if op.name == "concat":
        return op.run(inputs=[change(x) for x in op.inputs])
    return op.run(**{key: change(x) for key, x in op.operands.items() if key not in ("indices", "condition")})


def through(dtype: str) -> Callable[[Array], Array]:
    return lambda x: x.astype(dtype).astype(x.dtype)


def keep_bits(x: Array, bits: int) -> Array:
    """Rounded to a significand of this many bits, with float32's range."""
    fraction, exponent = np.frexp(x)
    return np.ldexp(np.rint(fraction * 2**bits) / 2**bits, exponent)


def round_half_away(x: Array) -> Array:
    return np.trunc(x) + np.where(abs(x - np.trunc(x)) >= 0.5, np.sign(x), 0)


def zeroed(x: Array, axis: int, start: int) -> Array:
    """A copy that was never written from `start` on."""
    x = np.array(x)
    np.moveaxis(x, axis, 0)[start:] = 0
    return x


def without_tail(x: Array, axis: int, width: int) -> Array:
    """Only whole vectors are written. An axis shorter than one vector takes a scalar path, which is right."""
    size = x.shape[axis]
    return zeroed(x, axis, size - size % width) if size > width else x


def wrapped(x: Array, axis: int, period: int) -> Array:
    """As read through a counter that wraps."""
    return np.take(x, np.arange(x.shape[axis]) % period, axis)
