"""Translating a node to a call of pywebnn's graph builder, for both the backend and its reproducers."""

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
    """Return the name of the pywebnn builder method for the node's operator."""
    return _METHODS.get(node.name, snake_case(node.name))


def call_arguments(builder: type, node: Node, operand: Callable[[str], Any]) -> tuple[list[Any], dict[str, Any]]:
    """Return the positional and keyword arguments of a node's builder method, with `operand(name)` for each operand.

    An option that the node omits stays omitted, so that the engine's default is tested. Raises Unsupported if the
    builder class lacks the method, or an option that the node sets.
    """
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
    """Convert an output from float64, which pywebnn's compute() always returns, to its operand's data type.

    The largest 64-bit integers round up to a float64 beyond their type's range, so such values saturate.
    """
    if np.dtype(data_type).kind == "f":
        return array.astype(data_type)
    highest = np.array(np.iinfo(data_type).max, data_type)
    return np.where(array >= highest, highest, np.where(array >= highest, 0, array).astype(data_type))
