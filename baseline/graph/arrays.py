"""Converting the arrays, lists and numbers that a caller passes to arrays of WebNN's data types."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.data_types import (
    SPEC_TYPES,
    TYPES,
    Array,
    cast_number,
    convert,
    data_type_of,
    is_float,
    name_of_dtype,
    saturate,
    type_of,
    wide,
)
from ..core.rules import RuleError
from ..ops.signature import is_masked
from ..support.errors import brief

_PYTHON_KINDS: dict[type, str] = {bool: "b", int: "i", float: "f"}


def has_own_type(value: Any) -> bool:
    """Return whether a value has a data type of its own, as arrays do and Python lists and numbers do not."""
    return hasattr(value, "dtype") or hasattr(value, "__array__")


def _readable(value: Any) -> Any:
    """Return a value or nested list with each PyTorch tensor as an array.

    NumPy itself cannot read a tensor that requires gradients, is on another device, or has a type such as bfloat16.
    """
    if isinstance(value, list | tuple) and not set(map(type, value)) <= _PYTHON_KINDS.keys():
        return [_readable(item) for item in value]
    if not (hasattr(value, "requires_grad") and hasattr(value, "numpy")):
        return value
    record = TYPES.get(data_type_name(getattr(value, "dtype", None)))
    if record and record.is_float and not record.is_in_numpy:  # float32 holds each of its values
        with np.errstate(invalid="ignore"):
            return value.detach().float().numpy(force=True).astype(record.dtype)
    return value.numpy(force=True)


def data_type_name(value: Any) -> Any:
    """Return the name of a data type of NumPy, JAX or PyTorch, such as `np.float16`. Other values are unchanged."""
    if type(value).__module__ == "torch":
        name = str(value).removeprefix("torch.")  # PyTorch and ml_dtypes use the same names
        return name_of_dtype(np.dtype(name)) if name in np.sctypeDict else name
    try:
        return name_of_dtype(np.dtype(value)) if isinstance(value, type | np.dtype) else value
    except (TypeError, ValueError):  # an abstract type, such as np.floating
        return value


def holds_floats(value: Any) -> bool:
    """Return whether a number, array or nested list contains a float."""
    return "f" in _kinds(value)


def _kinds(value: Any) -> set[str]:
    """Return the `dtype.kind` letters of the items in a nested list, and "masked" if a masked array hides one."""
    if isinstance(value, list | tuple):
        classes = set(map(type, value))
        if classes <= _PYTHON_KINDS.keys():
            return {_PYTHON_KINDS[item] for item in classes}
        return set().union(*map(_kinds, value))
    if isinstance(value, int):
        return {"b" if isinstance(value, bool) else "i"}
    if is_masked(value):
        return {"masked"}
    array = np.asarray(_readable(value))
    known = TYPES.get(data_type_of(array))
    return {array.dtype.kind if known is None else "f" if known.is_float else "i"}


def as_array(name: str, value: Any, wanted: Sequence[str] = SPEC_TYPES, *, matched: bool = False) -> Array:
    """Convert the argument `name` to an array, or raise RuleError.

    An array keeps its data type, except that bool becomes uint8. A list or number takes one of the `wanted` types.
    Booleans are refused as integers, since they may be a mask passed as indices, unless `matched` says that the value
    only has to match the type of another operand.
    """
    array = _numbers(name, value)
    if has_own_type(value):
        return array
    if not matched and "b" in _kinds(value) and not any(is_float(each) or each == "uint8" for each in wanted):
        raise RuleError(f"{name}.data-type", f"{name} is {brief(value)}, but must hold integers, not booleans")
    return _adopt_type(name, value, array, wanted)


def _numbers(name: str, value: Any) -> Array:
    """Return a value as an array of a supported type, or of Python objects if it has integers beyond 64 bits."""
    if type(value) is np.ndarray and data_type_of(value) in TYPES and value.dtype.isnative:
        return value
    try:
        kinds = _kinds(value)
        array = np.asarray(0 if "masked" in kinds else _readable(value))
    except TypeError as error:  # such as for a sparse PyTorch tensor
        raise RuleError(f"{name}.data-type", f"NumPy cannot read {name}: {error}") from None
    except (ValueError, RecursionError):
        raise RuleError(f"{name}.value", f"{name} is not a rectangular array: {brief(value)}") from None
    if "masked" in kinds:
        raise RuleError(f"{name}.value", f"{name} has masked elements, which WebNN lacks; pass its filled() array")
    if array.dtype == bool:
        return array.astype(np.uint8)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if data_type_of(array) not in TYPES and not (array.dtype == object and kinds <= {"b", "i", "f"}):
        found = f"has data type {array.dtype}" if has_own_type(value) else f"is {brief(value)}"
        raise RuleError(f"{name}.data-type", f"{name} {found}, but must hold numbers of a type that WebNN has")
    return array


def constant_array(value: Any, data_type: str | None) -> Array:
    """Return a copy of a value as an array. With `data_type`, each number is cast as the spec casts a scalar."""
    array = _numbers("constant", value)
    if data_type is None:
        usual = "float32" if holds_floats(value) else "uint8" if _kinds(value) == {"b"} else "int32"
        return as_array("constant", value, [usual], matched=True).copy()
    if not has_own_type(value):
        return _cast_each(value, data_type)
    if type_of(array).is_packed:
        array = array.astype(np.int8)
    if is_float(data_type):
        return convert(array, data_type).copy()
    if type_of(array).is_float:
        with np.errstate(all="ignore"):
            return np.asarray(saturate(np.rint(wide(array)), data_type))
    (lowest, highest), (least, most) = TYPES[data_type].range, type_of(array).range
    return np.array(np.clip(array, max(lowest, least), min(highest, most)), data_type)


def _python_numbers(value: Any) -> Array:
    """Return an array of Python objects, since no NumPy type holds every mix of ints and floats exactly."""
    numbers = np.asarray(_readable(value), object)
    plain = [number.item() if has_own_type(number) else number for number in numbers.flat]
    return np.array(plain, object).reshape(numbers.shape)


def _cast_each(value: Any, data_type: str) -> Array:
    numbers = _python_numbers(value)
    return np.array([cast_number(number, data_type) for number in numbers.flat], data_type).reshape(numbers.shape)


def _adopt_type(name: str, value: Any, array: Array, wanted: Sequence[str]) -> Array:
    """Convert a list or number to one of the `wanted` data types, or raise RuleError if it fits none."""
    if data_type_of(array) in wanted:
        return array
    if all(map(is_float, wanted)) or (any(map(is_float, wanted)) and holds_floats(value)):
        data_type = wanted[0] if len(wanted) == 1 else "float64"
        if array.dtype == object or (array.dtype == np.float64 and "i" in _kinds(value)):
            return _cast_each(value, data_type)  # by way of float64, a huge integer would be rounded twice
        return convert(array, data_type)
    numbers = _python_numbers(value)
    for data_type in wanted:
        lowest, highest = TYPES[data_type].range
        if not is_float(data_type) and all(
            lowest <= number <= highest and number == int(number) for number in numbers.flat
        ):
            return np.array(list(map(int, numbers.flat)), data_type).reshape(numbers.shape)
    raise RuleError(f"{name}.data-type", f"{name} is {brief(value)}, which does not fit {' or '.join(wanted)}")
