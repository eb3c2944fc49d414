"""WebNN's data types, and the conversions between them."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
import numpy.typing as npt

from .substitution import substitutable

Array: TypeAlias = npt.NDArray[Any]
Values: TypeAlias = Any  # one number, or an array of them: a formula cannot tell which
Shape: TypeAlias = tuple[int, ...]

_OVERFLOWS = 2**1024 - 2**970  # the least number that float64 rounds to infinity


@dataclass(frozen=True, slots=True)
class DataType:
    """The facts about a data type. Operands and files refer to one by its name."""

    name: str
    dtype: np.dtype[Any]
    bits: int
    is_float: bool
    lowest: Any  # finite; an int for an integer type
    highest: Any
    is_extension: bool  # not part of WebNN, so never required

    @classmethod
    def of_floats(cls, scalar: Any, *, is_extension: bool = False) -> "DataType":
        facts, dtype = ml_dtypes.finfo(scalar), np.dtype(scalar)
        return cls(dtype.name, dtype, facts.bits, True, float(facts.min), float(facts.max), is_extension)

    @classmethod
    def of_integers(cls, scalar: Any, *, is_extension: bool = False) -> "DataType":
        facts, dtype = ml_dtypes.iinfo(scalar), np.dtype(scalar)
        return cls(dtype.name, dtype, facts.bits, False, int(facts.min), int(facts.max), is_extension)

    @property
    def is_signed(self) -> bool:
        return bool(self.lowest < 0)

    @property
    def is_packed(self) -> bool:
        """Engines store several elements in a byte, where an array gives each its own."""
        return self.bits < 8

    @property
    def is_bigint(self) -> bool:
        """A double does not hold every value, so JSON spells them as strings and JavaScript as BigInts."""
        return not self.is_float and self.highest > 2**53

    @property
    def range(self) -> tuple[Any, Any]:
        return self.lowest, self.highest

    def byte_length(self, elements: int) -> int:
        return -(-elements * self.bits // 8)


_OPERAND_TYPES = (
    *map(DataType.of_floats, (np.float32, np.float16)),
    *map(DataType.of_integers, (np.int32, np.uint32, np.int64, np.uint64, np.int8, np.uint8)),
    DataType.of_integers(ml_dtypes.int4, is_extension=True),
    DataType.of_integers(ml_dtypes.uint4, is_extension=True),
)
_FLOAT64 = DataType.of_floats(np.float64, is_extension=True)  # for direct calls and stages, never in a graph
TYPES = {record.name: record for record in (*_OPERAND_TYPES, _FLOAT64)}
_BY_DTYPE = {record.dtype: record for record in TYPES.values()}

DATA_TYPES = tuple(record.name for record in _OPERAND_TYPES)  # all that a graph may hold
SPEC_TYPES = tuple(name for name in DATA_TYPES if not TYPES[name].is_extension)
FLOAT_TYPES = tuple(name for name in SPEC_TYPES if TYPES[name].is_float)
INTEGER_TYPES = tuple(name for name in SPEC_TYPES if not TYPES[name].is_float)


def type_of(array: Array) -> DataType:
    return _BY_DTYPE[array.dtype]


def data_type_of(array: Array) -> str:
    """The name of an array's data type, even if it is none of ours."""
    record = _BY_DTYPE.get(array.dtype)
    return record.name if record else array.dtype.name  # dtype.name is slow


def is_float(data_type: str) -> bool:
    return TYPES[data_type].is_float


@substitutable
def wide(values: Values) -> Values:
    """Floats as float64, in which formulas compute. Integers stay as they are, and so stay exact."""
    values = np.asarray(values)
    return values.astype(np.float64, copy=False) if values.dtype.kind == "f" else values


def narrow(values: Values, data_type: str) -> Array:
    """Round a formula's result to its data type: the one rounding."""
    values = np.asarray(values)
    result: Array = values.astype(data_type, copy=False)
    if values.dtype == np.float64 and result.dtype.kind == "f":
        undefined = np.isnan(result)
        if undefined.any():  # the sign and payload of a computed NaN depend on the CPU
            return np.where(undefined, result.dtype.type(np.nan), result)
    return result


@substitutable
def saturate(whole: Values, data_type: str) -> Values:
    """Whole floats as integers, clamped to the type's range. NaN gives 0."""
    lowest, highest = TYPES[data_type].range
    if not TYPES[data_type].is_bigint:
        clamped = np.asarray(whole, np.float64).clip(lowest, highest)
        undefined = np.isnan(clamped)
        return (np.where(undefined, 0, clamped) if undefined.any() else clamped).astype(data_type)
    too_high = whole >= float(highest + 1)  # `highest` itself may not be a float64
    inside = np.where(too_high | np.isnan(whole), 0, np.maximum(whole, lowest)).astype(data_type)
    return np.where(too_high, np.array(highest, data_type), inside)


def cast_number(number: float, data_type: str) -> Array:
    """The spec's "cast" of an option or scalar constant: to nearest, ties to even, clamped for integers."""
    if is_float(data_type):
        with np.errstate(all="ignore"):
            return np.array(_as_double(number, data_type)).astype(data_type)
    lowest, highest = TYPES[data_type].range
    return np.array(0 if number != number else round(min(max(number, lowest), highest)), data_type)


def _as_double(number: float, data_type: str) -> float:
    if not isinstance(number, int):
        return number
    if abs(number) >= _OVERFLOWS:
        return math.inf if number > 0 else -math.inf
    excess = abs(number).bit_length() - 53
    if excess > 0 and data_type != "float64" and number % (1 << excess):
        number = ((number >> excess) | 1) << excess  # round to odd, so that narrowing rounds as if once
    return float(number)
