"""Reads the spec's table of parameters and tensor limits, and checks arguments against their Web IDL types."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, NoReturn

import numpy as np

from ..core.data_types import EIGHT_BIT_FLOATS, EXTENSION_FLOATS, cast_number
from ..core.rules import RuleError
from ..support.errors import brief
from .traits import Kind, Traits

MAX_RANK = 16
MAX_DIMENSION = 2**31 - 1
MAX_TENSOR_COUNT = 8192

_INTEGER_RANGES = {"unsigned long": (0, 2**32 - 1), "long": (-(2**31), 2**31 - 1)}


def snake_case(name: str) -> str:
    """Return a camelCase name of the spec in snake_case."""
    return re.sub("[A-Z]", lambda upper: "_" + upper[0].lower(), name.replace("NaN", "Nan").replace("ND", "Nd"))


def is_masked(value: Any) -> bool:
    """Return whether `value` is a NumPy masked array with any element masked."""
    return hasattr(value, "mask") and np.ma.is_masked(value)  # tested first, because np.ma is slow to load


@dataclass(frozen=True, slots=True)
class Parameter:
    """A positional argument or an option of an operator."""

    name: str
    python_name: str
    type: str  # as in the spec's IDL
    is_option: bool
    is_operand: bool  # one operand, or a list of them
    default: Any
    choices: tuple[str, ...]

    def convert(self, value: Any) -> Any:
        """Check a value that is no operand as Web IDL would, and return it as a plain Python value."""
        if self.type.startswith("sequence<"):
            return self._convert_list(value, self.type[len("sequence<") : -1])
        if self.type.startswith("("):  # split's count, or list of sizes
            is_list = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0
            return (self._convert_list if is_list else self._convert_item)(value, "unsigned long")
        return self._convert_item(value, self.type)

    def _convert_list(self, value: Any, item_type: str) -> tuple[Any, ...]:
        if not (isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1):
            self._refuse(value, "a list")
        return tuple([self._convert_item(item, item_type) for item in value])

    def _convert_item(self, value: Any, item_type: str) -> Any:
        if isinstance(value, np.generic | np.ndarray) and value.ndim == 0 and not is_masked(value):
            value = value.item()
        if item_type in _INTEGER_RANGES:
            lowest, highest = _INTEGER_RANGES[item_type]
            is_integer = type(value) is int or (type(value) is float and value.is_integer())
            if not (is_integer and lowest <= value <= highest):
                self._refuse(value, f"an integer from {lowest} to {highest}")
            return int(value)
        if self.choices:
            if not (isinstance(value, str) and value in self.choices):
                self._refuse(value, "one of " + ", ".join(self.choices))
        elif item_type == "boolean":
            if not (isinstance(value, int) and value in (0, 1)):
                self._refuse(value, "true or false")
            return bool(value)
        elif item_type == "USVString":
            if not isinstance(value, str):
                self._refuse(value, "a string")
        elif type(value) not in (int, float):
            self._refuse(value, "a number")
        elif item_type != "MLNumber":
            largest = 3.4028235e38 if item_type == "float" else math.nextafter(math.inf, 0)
            if not abs(value) <= largest:
                self._refuse(value, "a finite number")
            return float(cast_number(value, "float32")) if item_type == "float" else float(value)
        return value

    def _refuse(self, value: Any, wanted: str) -> NoReturn:
        raise RuleError(f"{self.name}.value", f"{self.name} needs {wanted}, not {brief(value)}")


@dataclass(frozen=True, slots=True)
class Limits:
    """The data types and ranks that the spec allows and requires for one operand, with "same as" looked up."""

    data_types: tuple[str, ...]
    required_data_types: tuple[str, ...]
    ranks: range
    required_ranks: range
    data_type_of: str | None  # the operand whose data type this one must have
    rank_of: str | None
    extension_types: tuple[str, ...]  # accepted too, although the spec lacks them


def read_table(file_name: str) -> dict[str, Any]:
    """Return a table of operators that ships with this package, keyed by operator name."""
    table: dict[str, Any] = json.loads(files(__package__).joinpath(file_name).read_bytes())
    return table


def parameters_of(entry: Mapping[str, Any], traits: Traits) -> dict[str, Parameter]:
    """Return the parameters in an operator's table entry, keyed by their names in the spec."""
    declared = [(item["name"], item, False) for item in entry["arguments"]]
    declared += [(name, item, True) for name, item in entry["options"].items()]
    return {
        name: Parameter(
            name,
            snake_case(name),
            item["type"],
            is_option,
            item["type"] in ("MLOperand", "sequence<MLOperand>"),
            item.get("default"),
            (*item.get("values", ()), *(EXTENSION_FLOATS if traits.converts and "values" in item else ())),
        )
        for name, item, is_option in declared
    }


def limits_of(entry: Mapping[str, Any], traits: Traits) -> dict[str, Limits]:
    """Return the limits in an operator's table entry, keyed by operand name."""
    limits: dict[str, Limits] = {}
    for operand, row in entry["limits"].items():
        types, ranks = row["allowedDataTypes"], row["allowedRanks"]
        data_type_of = types.removeprefix("same as ") if isinstance(types, str) else None
        rank_of = ranks.removeprefix("same as ") if isinstance(ranks, str) else None
        limits[re.sub(r"s\[(\d)\].*", r"\1", operand)] = Limits(  # outputs[0] is output0 in opSupportLimits()
            limits[data_type_of].data_types if data_type_of else tuple(types),
            tuple(row["requiredDataTypes"]),
            limits[rank_of].ranks if rank_of else _rank_range(ranks),
            _rank_range(row["requiredRanks"]),
            data_type_of,
            rank_of,
            limits[data_type_of].extension_types if data_type_of else _extension_types(operand, types, traits),
        )
    return limits


def _extension_types(operand: str, allowed: Sequence[str], traits: Traits) -> tuple[str, ...]:
    """Return the types beyond the spec's that an operand takes.

    An extension float goes wherever float16 does, but one of 8 bits only where values are converted or moved.
    """
    floats = EXTENSION_FLOATS if "float16" in allowed else ()
    if not (traits.converts or traits.kind is Kind.MOVEMENT):
        floats = tuple(name for name in floats if name not in EIGHT_BIT_FLOATS)
    return (*traits.extension_types.get(operand, ()), *floats)


def _rank_range(ranks: Mapping[str, Any] | None) -> range:
    if ranks is None:
        return range(0)
    return range(ranks["min"], (MAX_RANK if ranks["max"] is None else ranks["max"]) + 1)
