"""Writing Python values as JavaScript source, and graph nodes as the arguments of MLGraphBuilder calls."""

import json
from collections.abc import Callable
from typing import Any

from ..core.data_types import TYPES, Array, cast_number, type_of
from ..core.json_numbers import SAFE_INTEGER, encode_data
from ..graph.model import Graph
from ..graph.program import Node


class Code(str):
    """A string of JavaScript source, which `literal` writes as it is, without quotes."""


class BigInt(int):
    """An integer that is written as a JavaScript BigInt, because a double would round it."""


def literal(value: Any) -> str:
    """Return JavaScript source for a JSON-like value, which may contain `Code` and `BigInt` items."""
    if isinstance(value, Code):
        return value
    if isinstance(value, BigInt):
        return f"{value}n"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)}: {literal(item)}" for key, item in value.items()) + "}"
    # json spells NaN and Infinity as JavaScript does. Text must not close a script element.
    return json.dumps(value).replace("<", "\\u003c")


def _key(name: str) -> str:
    """Return an object key. Unusual names become computed keys, since even a quoted __proto__ sets the prototype."""
    return name if name.isascii() and name.isalnum() and name[0].isalpha() else f"[{literal(name)}]"


def elements(array: Array, *, short: bool = True) -> list[Code]:
    """Return the source of each element of an array: a number, or a BigInt for 64-bit integers."""
    suffix = "n" if type_of(array).is_bigint else ""
    return [Code(f"{item}{suffix}") for item in encode_data(array, short=short)]


def call_arguments(graph: Graph, node: Node, operand: Callable[[str], Any]) -> dict[str, Any]:
    """Return the arguments of a node's MLGraphBuilder call by name, in order, with any "options" last.

    Each operand is replaced by `operand(name)`.
    """
    values = node.with_operands(operand)
    for name, value in values.items():
        if type(value) is int and abs(value) > SAFE_INTEGER:
            takes_bigint = node.operator.parameters[name].type == "MLNumber" and _has_64_bit_input(graph, node)
            values[name] = BigInt(value) if takes_bigint else float(cast_number(value, "float64"))
    positional = {parameter.name: values.pop(parameter.name) for parameter in node.operator.positional}
    return positional | {"options": values} if values else positional


def _has_64_bit_input(graph: Graph, node: Node) -> bool:
    """Return whether the node works on 64-bit integers. Browsers refuse a BigInt argument for other types."""
    try:
        known = graph.tensors
    except TypeError:  # an invalid graph: only its sources have known types
        known = dict(graph.sources)
    return node.primary_input in known and TYPES[known[node.primary_input].data_type].is_bigint
