"""The spec's table of operator signatures and limits, and the checks that need only that table."""

import json
import math
from importlib.resources import files
from typing import Any

from .validator import Validator

_RANGES = {"unsigned long": range(2**32), "long": range(-(2**31), 2**31)}
_FOUR_BIT_OPERANDS = {
    "quantizeLinear": "zeroPoint",
    "dequantizeLinear": "input",
    "concat": "inputs",
    "reshape": "input",
}


def _read_table() -> dict[str, Any]:
    table: dict[str, Any] = {}
    for file in ("operators.json", "extensions.json"):
        table |= json.loads(files("baseline").joinpath("ops", file).read_bytes())
    for entry in table.values():
        entry["parameters"] = {argument["name"]: argument for argument in entry["arguments"]} | entry["options"]
        del entry["parameters"]["label"]
    # The spec states these limits in its algorithm steps, and not in its tables.
    table["prelu"]["limits"]["slope"] = table["prelu"]["limits"]["output"]
    for name in ("isNaN", "isInfinite"):
        table[name]["limits"]["a"]["allowedDataTypes"] = ["float32", "float16"]
    # int4 and uint4 are extensions to the spec.
    for name, parameter in _FOUR_BIT_OPERANDS.items():
        limits = table[name]["limits"][parameter]
        limits["allowedDataTypes"] = [*limits["allowedDataTypes"], "int4", "uint4"]
    # So is bfloat16, wherever float16 is allowed.
    for entry in table.values():
        lists = [row["allowedDataTypes"] for row in entry["limits"].values()]
        for types in (*lists, *(each.get("values", ()) for each in entry["parameters"].values())):
            if isinstance(types, list) and "float16" in types:
                types.append("bfloat16")
    return table


TABLE = _read_table()


def convert(op: Validator, value: Any, idl_type: str, choices: list[str] | None) -> Any:
    """Check and convert an argument that is not an operand, by the rules of Web IDL."""
    if idl_type.startswith("("):  # split's count, or list of sizes
        idl_type = "sequence<unsigned long>" if isinstance(value, list | tuple) else "unsigned long"
    if idl_type.startswith("sequence<"):
        op.require(isinstance(value, list | tuple), "idl")
        return tuple([convert(op, item, idl_type[len("sequence<") : -1], choices) for item in value])
    if choices:
        op.require(value in choices, "enum")
        return value
    op.require(isinstance(value, int | float), "idl")
    if idl_type != "MLNumber":
        op.require(abs(value) <= (3.4028235e38 if idl_type == "float" else math.nextafter(math.inf, 0)), "idl")
    if idl_type in _RANGES:
        op.require(int(value) in _RANGES[idl_type], "idl")
        return int(value)
    return value


def check_limits(op: Validator) -> None:
    """Check the data type and rank of each operand against the table."""
    for parameter, limits in TABLE[op.name]["limits"].items():
        given = op.arguments.get(parameter)
        if given is None:
            continue
        types, ranks = limits["allowedDataTypes"], limits["allowedRanks"]
        for operand in given if isinstance(given, list) else [given]:
            if isinstance(types, str):
                op.require(operand.dtype == op.arguments[types.removeprefix("same as ")].dtype, f"{parameter} type")
            else:
                op.require(operand.dtype.name in types, f"{parameter} type")
            if isinstance(ranks, str):
                op.require(operand.ndim == op.arguments[ranks.removeprefix("same as ")].ndim, f"{parameter} rank")
            else:
                op.require(ranks["min"] <= operand.ndim <= (ranks["max"] or operand.ndim), f"{parameter} rank")
