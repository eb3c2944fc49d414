"""WebNN's data types, and the conversions between them."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
import numpy.typing as npt

from ..support.integers import ceil_div

Array: TypeAlias = npt.NDArray[Any]
Values: TypeAlias = Any  # one number under the loop evaluator, and an array of them under the grid
Shape: TypeAlias = tuple[int, ...]

_FLOAT64_OVERFLOW = 2**1024 - 2**970  # the smallest number that float64 rounds to infinity


@dataclass(frozen=True, slots=True)
class DataType:
    """The properties of a data type. Operands and files refer to a type by its `name`."""

    name: str
    dtype: np.dtype[Any]
    bits: int
    is_float: bool
    lowest: Any  # the lowest finite value; an int for an integer type
    highest: Any
    is_extension: bool  # not part of WebNN, so never required

    @classmethod
    def of_floats(cls, scalar: Any, *, is_extension: bool = False) -> "DataType":
        """Return the description of a NumPy or ml_dtypes float type."""
        info, dtype = ml_dtypes.finfo(scalar), np.dtype(scalar)
        return cls(dtype.name, dtype, info.bits, True, float(info.min), float(info.max), is_extension)

    @classmethod
    def of_integers(cls, scalar: Any, *, is_extension: bool = False) -> "DataType":
        """Return the description of a NumPy or ml_dtypes integer type."""
        info, dtype = ml_dtypes.iinfo(scalar), np.dtype(scalar)
        return cls(dtype.name, dtype, info.bits, False, int(info.min), int(info.max), is_extension)

    @property
    def is_signed(self) -> bool:
        """Whether the type has negative values."""
        return bool(self.lowest < 0)

    @property
    def is_packed(self) -> bool:
        """Whether engines store several elements in one byte. Our arrays use a byte for each."""
        return self.bits < 8

    @property
    def is_bigint(self) -> bool:
        """Whether the type has integers that a double cannot hold. They are strings in JSON, and BigInts in JS."""
        return not self.is_float and self.highest > 2**53

    @property
    def range(self) -> tuple[Any, Any]:
        """The lowest and the highest finite value."""
        return self.lowest, self.highest

    def byte_length(self, elements: int) -> int:
        """Return the number of bytes in which an engine stores that many elements."""
        return ceil_div(elements * self.bits, 8)


_OPERAND_TYPES = (
    *map(DataType.of_floats, (np.float32, np.float16)),
    *map(DataType.of_integers, (np.int32, np.uint32, np.int64, np.uint64, np.int8, np.uint8)),
    DataType.of_integers(ml_dtypes.int4, is_extension=True),
    DataType.of_integers(ml_dtypes.uint4, is_extension=True),
)
_FLOAT64 = DataType.of_floats(np.float64, is_extension=True)  # for direct calls and intermediates; never in a graph
TYPES = {record.name: record for record in (*_OPERAND_TYPES, _FLOAT64)}
_BY_DTYPE = {record.dtype: record for record in TYPES.values()}

DATA_TYPES = tuple(record.name for record in _OPERAND_TYPES)  # the types that a graph may hold
SPEC_TYPES = tuple(name for name in DATA_TYPES if not TYPES[name].is_extension)
FLOAT_TYPES = tuple(name for name in SPEC_TYPES if TYPES[name].is_float)
INTEGER_TYPES = tuple(name for name in SPEC_TYPES if not TYPES[name].is_float)


def type_of(array: Array) -> DataType:
    """Return the description of an array's data type, which must be in `TYPES`."""
    return _BY_DTYPE[array.dtype]


def data_type_of(array: Array) -> str:
    """Return the name of an array's data type, even if it is not in `TYPES`."""
    record = _BY_DTYPE.get(array.dtype)
    return record.name if record else array.dtype.name  # dtype.name is slow


def is_float(data_type: str) -> bool:
    """Return whether the named data type is a floating-point type."""
    return TYPES[data_type].is_float


def wide(values: Values) -> Values:
    """Return floats as float64, in which formulas compute. Integers keep their type, and so stay exact."""
    values = np.asarray(values)
    return values.astype(np.float64, copy=False) if values.dtype.kind == "f" else values


def narrow(values: Values, data_type: str) -> Array:
    """Round a formula's result to the output's data type. Every computed NaN becomes the same positive NaN."""
    values = np.asarray(values)
    result: Array = values.astype(data_type, copy=False)
    if values.dtype == np.float64 and result.dtype.kind == "f":
        is_nan = np.isnan(result)
        if is_nan.any():  # the sign and payload of a computed NaN depend on the CPU
            return np.where(is_nan, result.dtype.type(np.nan), result)
    return result


def saturate(values: Values, data_type: str) -> Values:
    """Convert floats that hold integers to an integer type, clamping them to its range. NaN gives 0."""
    lowest, highest = TYPES[data_type].range
    if not TYPES[data_type].is_bigint:
        clamped = np.asarray(values, np.float64).clip(lowest, highest)
        is_nan = np.isnan(clamped)
        return (np.where(is_nan, 0, clamped) if is_nan.any() else clamped).astype(data_type)
    too_high = values >= float(highest + 1)  # `highest` itself may not be a float64
    inside = np.where(too_high | np.isnan(values), 0, np.maximum(values, lowest)).astype(data_type)
    return np.where(too_high, np.array(highest, data_type), inside)


def cast_number(number: float, data_type: str) -> Array:
    """Convert an option or scalar constant as the spec's "cast" does: to nearest, ties to even; integers saturate."""
    if is_float(data_type):
        with np.errstate(all="ignore"):
            return np.array(_as_double(number, data_type)).astype(data_type)
    lowest, highest = TYPES[data_type].range
    return np.array(0 if number != number else round(min(max(number, lowest), highest)), data_type)


def _as_double(number: float, data_type: str) -> float:
    """Return a double that rounds to the same value of the float type `data_type` as `number` does."""
    if not isinstance(number, int):
        return number
    if abs(number) >= _FLOAT64_OVERFLOW:
        return math.inf if number > 0 else -math.inf
    excess = abs(number).bit_length() - 53
    if excess > 0 and data_type != "float64" and number % (1 << excess):
        number = (
            (number >> excess) | 1
        ) << excess  # round to odd, so that the second rounding gives the correctly rounded value
    return float(number)
