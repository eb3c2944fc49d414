"""A graph as MLGraphBuilder calls, for the page and for reproducers."""

from collections.abc import Callable
from typing import Any

from ...core.data_types import cast_number
from ...graph.model import CaseGraph
from ...graph.program import Node, needed_nodes

_SAFE_INTEGER = 2**53 - 1


class BigInt(int):
    """An MLNumber that a double would round."""


def call_arguments(graph: CaseGraph, node: Node, operand: Callable[[str], Any]) -> list[Any]:
    """The method's arguments in order, then its options if there are any, with `operand(name)` for each operand."""
    values = node.with_operands(operand)
    for name, value in values.items():
        if type(value) is int and abs(value) > _SAFE_INTEGER:
            takes_bigint = node.operator.parameters[name].type == "MLNumber" and _has_64_bit_input(graph, node)
            values[name] = BigInt(value) if takes_bigint else float(cast_number(value, "float64"))
    positional = [values.pop(parameter.name) for parameter in node.operator.positional]
    return [*positional, values] if values else positional


def _has_64_bit_input(graph: CaseGraph, node: Node) -> bool:
    """Browsers refuse a BigInt for any other data type, which a double serves as well."""
    name = next(node.operands())[1]
    try:
        return graph.tensors[name].data_type in ("int64", "uint64")
    except TypeError:  # an invalid graph: only its inputs have known types
        return name in graph.inputs and graph.inputs[name].itemsize == 8


def inputs_to_feed(graph: CaseGraph) -> list[str]:
    """dispatch() refuses an input that no output depends on."""
    used = {name for node in needed_nodes(graph.nodes, graph.outputs) for _, name in node.operands()}
    return [name for name in graph.inputs if name in used and name not in graph.constants]
