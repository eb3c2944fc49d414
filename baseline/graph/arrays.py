"""Turning what a Python caller passes into arrays of WebNN's data types."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.data_types import DATA_TYPES, SPEC_TYPES, TYPES, Array, cast_number, data_type_of, is_float, saturate, wide
from ..core.errors import brief
from ..core.rules import RuleError


def has_own_type(value: Any) -> bool:
    return hasattr(value, "dtype")


def holds_floats(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(holds_floats, value))
    return not isinstance(value, int) and np.asarray(value).dtype.kind == "f"


def as_array(name: str, value: Any, wanted: Sequence[str] = SPEC_TYPES) -> Array:
    """An array keeps its data type, except that bool is uint8. A list or number takes one of the `wanted` types."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise RuleError(f"{name}.value", f"{name} is not a rectangular array: {brief(value)}") from None
    if array.dtype == bool:
        array = array.astype(np.uint8)
    elif not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if data_type_of(array) not in (*DATA_TYPES, "float64"):
        found = f"has data type {array.dtype}" if has_own_type(value) else f"is {brief(value)}"
        raise RuleError(f"{name}.data-type", f"{name} {found}, but must hold numbers of a type that WebNN has")
    return array if has_own_type(value) else _adopt_type(name, value, array, wanted)


def constant_array(value: Any, data_type: str | None) -> Array:
    """A copy of the value. With a data type, each number is cast to it as the spec casts a scalar constant."""
    array = as_array("constant", value, ["float64"])  # refuses whatever is not numbers
    if data_type is None:
        usual = "float32" if holds_floats(value) else "uint8" if np.asarray(value).dtype == bool else "int32"
        return as_array("constant", value, [usual]).copy()
    if not has_own_type(value):  # one at a time, since no NumPy type holds every mix of Python's numbers
        numbers = np.asarray(value, object)
        return np.array([cast_number(number, data_type) for number in numbers.flat], data_type).reshape(numbers.shape)
    with np.errstate(all="ignore"):
        if is_float(data_type):
            return array.astype(data_type)
        if array.dtype.kind == "f":
            return np.asarray(saturate(np.rint(wide(array)), data_type))
    (lowest, highest), (least, most) = TYPES[data_type].range, TYPES[data_type_of(array)].range
    return np.array(np.clip(array, max(lowest, least), min(highest, most)), data_type)


def _adopt_type(name: str, value: Any, array: Array, wanted: Sequence[str]) -> Array:
    if data_type_of(array) in wanted or (len(wanted) > 1 and any(map(is_float, wanted)) and holds_floats(value)):
        return array
    if all(map(is_float, wanted)):
        with np.errstate(all="ignore"):
            return array.astype(wanted[0] if len(wanted) == 1 else np.float64)
    numbers = np.asarray(value, object)  # NumPy would pass a mix of small and huge integers through float64
    for data_type in wanted:
        lowest, highest = TYPES[data_type].range
        if not is_float(data_type) and all(
            lowest <= number <= highest and number == int(number) for number in numbers.flat
        ):
            return numbers.astype(data_type)
    raise RuleError(f"{name}.data-type", f"{name} is {brief(value)}, which does not fit {' or '.join(wanted)}")
