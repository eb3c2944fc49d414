"""A graph as calls of pywebnn's builder, for the backend and for reproducers."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph.program import Node
from ...ops.signature import snake_case
from ...support.errors import Unsupported

_METHODS = {"where": "where_"}
_OPTIONS = {"padding": "pads"}


def method_name(node: Node) -> str:
    return _METHODS.get(node.name, snake_case(node.name))


def call_arguments(builder: type, node: Node, operand: Callable[[str], Any]) -> tuple[list[Any], dict[str, Any]]:
    """Positional and keyword arguments. An absent option stays absent, so that the engine's default is tested."""
    if not hasattr(builder, method_name(node)):
        raise Unsupported(f"MLGraphBuilder has no {method_name(node)}")
    accepted = inspect.signature(getattr(builder, method_name(node))).parameters
    given = node.with_operands(operand)
    positional = [given.pop(parameter.name) for parameter in node.operator.positional]
    if "endingPadding" in node.operator.parameters:
        positional[1:] = [_joined_padding(*positional[1:])]
    keywords = {}
    for name, parameter in node.operator.parameters.items():
        if not parameter.is_option or name == "label":
            continue
        keyword, value = _OPTIONS.get(name, parameter.python_name), given.get(name)
        if keyword not in accepted:
            if value not in (None, parameter.default):
                raise Unsupported(f"{method_name(node)} has no {keyword}")
        elif value is not None:
            keywords[keyword] = value
        elif accepted[keyword].default is inspect.Parameter.empty:
            keywords[keyword] = parameter.default
    return positional, keywords


def _joined_padding(before: Any, after: Any) -> list[Any]:
    if len(before) != len(after):
        raise Unsupported("pad takes one list, which cannot say that its two halves differ in length")
    return [*before, *after]


def from_doubles(array: Any, data_type: str) -> Any:
    """compute() gives float64, whatever the operand's data type. The largest 64-bit integers round up out of range."""
    if np.dtype(data_type).kind == "f":
        return array.astype(data_type)
    highest = np.array(np.iinfo(data_type).max, data_type)
    return np.where(array >= highest, highest, np.where(array >= highest, 0, array).astype(data_type))
