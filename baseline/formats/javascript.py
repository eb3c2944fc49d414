"""Python values as JavaScript source, and a node as the arguments of an MLGraphBuilder call."""

import json
from collections.abc import Callable
from typing import Any

from ..core.data_types import TYPES, Array, cast_number, type_of
from ..core.spelling import SAFE_INTEGER, encode_data
from ..graph.model import Graph
from ..graph.program import Node


class Code(str):
    """JavaScript, as opposed to a string for it to hold."""


class BigInt(int):
    """An MLNumber that a double would round."""


def literal(value: Any) -> str:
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
    """Any other key is computed, since even a quoted __proto__ would set the prototype."""
    return name if name.isascii() and name.isalnum() and name[0].isalpha() else f"[{literal(name)}]"


def elements(array: Array, *, short: bool = True) -> list[Code]:
    """Each element as a number, or as a BigInt where its typed array demands one."""
    suffix = "n" if type_of(array).is_bigint else ""
    return [Code(f"{item}{suffix}") for item in encode_data(array, short=short)]


def call_arguments(graph: Graph, node: Node, operand: Callable[[str], Any]) -> dict[str, Any]:
    """The method's arguments in order, then any "options", with `operand(name)` for each operand."""
    values = node.with_operands(operand)
    for name, value in values.items():
        if type(value) is int and abs(value) > SAFE_INTEGER:
            takes_bigint = node.operator.parameters[name].type == "MLNumber" and _leads_with_bigints(graph, node)
            values[name] = BigInt(value) if takes_bigint else float(cast_number(value, "float64"))
    positional = {parameter.name: values.pop(parameter.name) for parameter in node.operator.positional}
    return positional | {"options": values} if values else positional


def _leads_with_bigints(graph: Graph, node: Node) -> bool:
    """Browsers refuse a BigInt for any other data type, which a double serves as well."""
    try:
        known = graph.tensors
    except TypeError:  # an invalid graph: only its sources have known types
        known = dict(graph.sources)
    return node.primary_input in known and TYPES[known[node.primary_input].data_type].is_bigint
