"""Encodes numbers as strict JSON values that JavaScript reads without loss, for files and messages."""

import math
from typing import Any

import numpy as np

from .data_types import Array, type_of

SAFE_INTEGER = 2**53 - 1


def encode_number(number: int | float) -> int | float | str:
    """Return a number as a JSON value. NaN, infinities, -0 and integers beyond 2^53 - 1 become strings."""
    if isinstance(number, int):
        return number if abs(number) <= SAFE_INTEGER else str(number)
    if number == 0:
        return "-0" if math.copysign(1, number) < 0 else 0
    if not math.isfinite(number):
        return "NaN" if number != number else "Infinity" if number > 0 else "-Infinity"
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def encode_data(array: Array, *, short: bool = True) -> list[Any]:
    """Return an array's elements as JSON values, in row-major order. With `short`, floats get few digits."""
    flat = array.ravel()
    if not type_of(flat).is_float:
        return list(map(str, flat.tolist())) if type_of(flat).is_bigint else list(flat.tolist())
    if not type_of(flat).is_in_numpy:  # spelled as float32, so that even a reader that truncates gets the right value
        flat = flat.astype(np.float32)
    if not short and np.isfinite(flat).all() and flat.all():
        return list(flat.tolist())
    return list(map(encode_number, (_shortest_doubles(flat) if short else flat).tolist()))


def _shortest_doubles(flat: Array) -> Array:
    """Return doubles with few decimal digits that round to the values of `flat`, directly or through float32."""
    with np.errstate(all="ignore"):
        exact, short = flat.astype(np.float64), flat.astype(str).astype(np.float64)
        if flat.dtype == np.float64:
            return exact
        round_trips = (short.astype(flat.dtype) == flat) & (short.astype(np.float32).astype(flat.dtype) == flat)
        return np.where(round_trips & ~((exact == np.rint(exact)) & (np.abs(exact) < 1e10)), short, exact)
