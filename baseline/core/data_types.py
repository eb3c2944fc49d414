"""WebNN's data types, and the conversions between them."""

import math
import sys
from dataclasses import dataclass
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
import numpy.typing as npt

from ..support.integers import ceil_div
from .float_format import FloatFormat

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
    _format: FloatFormat | None = None

    @classmethod
    def of_floats(cls, name: str, scalar: Any, format: FloatFormat, *, is_extension: bool = False) -> "DataType":
        """Return the description of a float type whose arrays have the NumPy or ml_dtypes type `scalar`."""
        dtype = np.dtype(scalar)
        np.sctypeDict.setdefault(name, scalar)  # as ml_dtypes does for its names, so that `astype(name)` works
        return cls(name, dtype, 8 * dtype.itemsize, True, -format.largest, format.largest, is_extension, format)

    @classmethod
    def of_integers(cls, scalar: Any, *, is_extension: bool = False) -> "DataType":
        """Return the description of a NumPy or ml_dtypes integer type."""
        info, dtype = ml_dtypes.iinfo(scalar), np.dtype(scalar)
        return cls(dtype.name, dtype, info.bits, False, int(info.min), int(info.max), is_extension)

    @property
    def format(self) -> FloatFormat:
        """The precision and range of a float type."""
        if self._format is None:
            raise TypeError(f"{self.name} is not a float type")
        return self._format

    @property
    def is_arithmetic_float(self) -> bool:
        """Whether it is a float type that operators compute in. Floats of 8 bits are only converted and moved."""
        return self.is_float and self.bits > 8

    @property
    def is_in_numpy(self) -> bool:
        """Whether NumPy itself has the type, and so converts to it correctly. The others come from ml_dtypes."""
        return issubclass(self.dtype.type, np.number)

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
    DataType.of_floats("float32", np.float32, FloatFormat(24, -126, 2.0**128 - 2.0**104)),
    DataType.of_floats("float16", np.float16, FloatFormat(11, -14, 65504.0)),
    *map(DataType.of_integers, (np.int32, np.uint32, np.int64, np.uint64, np.int8, np.uint8)),
    DataType.of_integers(ml_dtypes.int4, is_extension=True),
    DataType.of_integers(ml_dtypes.uint4, is_extension=True),
    DataType.of_floats("bfloat16", ml_dtypes.bfloat16, FloatFormat(8, -126, 2.0**128 - 2.0**120), is_extension=True),
    DataType.of_floats(
        "float8e4m3",
        ml_dtypes.float8_e4m3fn,
        FloatFormat(4, -6, 448.0, has_infinity=False, saturates=True),
        is_extension=True,
    ),
)
# For direct calls and intermediates; never in a graph.
_FLOAT64 = DataType.of_floats("float64", np.float64, FloatFormat(53, -1022, sys.float_info.max), is_extension=True)
TYPES = {record.name: record for record in (*_OPERAND_TYPES, _FLOAT64)}
FORMATS = {name: record.format for name, record in TYPES.items() if record.is_float}
_BY_DTYPE = {record.dtype: record for record in TYPES.values()}
_FLOAT_DTYPES = frozenset(TYPES[name].dtype for name in FORMATS)

DATA_TYPES = tuple(record.name for record in _OPERAND_TYPES)  # the types that a graph may hold
SPEC_TYPES = tuple(name for name in DATA_TYPES if not TYPES[name].is_extension)
FLOAT_TYPES = tuple(name for name in SPEC_TYPES if TYPES[name].is_float)
INTEGER_TYPES = tuple(name for name in SPEC_TYPES if not TYPES[name].is_float)
EXTENSION_TYPES = tuple(name for name in DATA_TYPES if TYPES[name].is_extension)
EXTENSION_FLOATS = tuple(name for name in EXTENSION_TYPES if TYPES[name].is_float)
EIGHT_BIT_FLOATS = tuple(name for name in EXTENSION_FLOATS if not TYPES[name].is_arithmetic_float)


def type_of(array: Array) -> DataType:
    """Return the description of an array's data type, which must be in `TYPES`."""
    return _BY_DTYPE[array.dtype]


def data_type_of(array: Array) -> str:
    """Return the name of an array's data type, even if it is not in `TYPES`."""
    return name_of_dtype(array.dtype)


def name_of_dtype(dtype: np.dtype[Any]) -> str:
    """Return WebNN's name for a NumPy data type, or NumPy's own if it is not in `TYPES`."""
    record = _BY_DTYPE.get(dtype)
    return record.name if record else dtype.name  # dtype.name is slow


def is_float(data_type: str) -> bool:
    """Return whether the named data type is a floating-point type."""
    return TYPES[data_type].is_float


def is_float_array(array: Any) -> bool:
    """Return whether a value's `dtype` is one of our float types. `dtype.kind` does not tell for those of ml_dtypes."""
    return array.dtype in _FLOAT_DTYPES


def wide(values: Values) -> Values:
    """Return floats as float64, in which formulas compute. Integers keep their type, and so stay exact."""
    values = np.asarray(values)
    return values.astype(np.float64, copy=False) if is_float_array(values) else values


def convert(values: Values, data_type: str) -> Array:
    """Return `values` as an array of `data_type`. A float is rounded once, and overflows as its format says.

    Use this in place of `astype`, with which ml_dtypes rounds to float32 first, and never saturates.
    """
    array, record = np.asarray(values), TYPES[data_type]
    if record.is_float and not record.is_in_numpy and array.dtype != record.dtype:
        array = record.format.round(_as_doubles(array))
    with np.errstate(all="ignore"):
        return array.astype(record.dtype, copy=False)


def _as_doubles(array: Array) -> Array:
    """Return doubles that round to the same values of a narrow float type as the array's own numbers do."""
    if array.dtype not in (np.int64, np.uint64):
        with np.errstate(invalid="ignore"):  # a signaling NaN
            return array.astype(np.float64)
    # Rounding to odd at bit 11 leaves at most 53 bits, and keeps every integer on its side of each tie.
    to_odd = (array >> 11 | (array & 2047 != 0)).astype(np.float64) * 2048
    return np.where(np.abs(to_odd) < 2.0**52, array, to_odd)


def narrow(values: Values, data_type: str) -> Array:
    """Round a formula's result to the output's data type. Every computed NaN becomes the same positive NaN."""
    values = np.asarray(values)
    result = convert(values, data_type)
    if values.dtype == np.float64 and is_float(data_type):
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
        return convert(_as_double(number, data_type), data_type)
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
        number = (number >> excess | 1) << excess  # round to odd, so that the second rounding is the only one to count
    return float(number)
