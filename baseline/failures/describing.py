"""Describing one failing case as text: its inputs, its graph, and what went wrong."""

from collections.abc import Mapping
from typing import Any

from .result import detail_of
from .trial import Trial

_MAX_VALUES = 8  # of an output that is shown in full; an input may show twice as many
_MAX_WIDTH = 76
_MAX_LINES = 6  # shown of the inputs, and of the nodes


def describe_failure(trial: Trial) -> str:
    """Return the text that `validate` shows for a failing case: its first input values, its nodes, and the verdict."""
    return "\n".join([*describe_detail(detail_of(trial)), trial.verdict.message])


def describe_graph(trial: Trial) -> list[str]:
    """Return lines that show the first input values of the failing run, and then the nodes."""
    detail = detail_of(trial)
    return [*map(_describe_input, detail["inputs"]), *detail["graph"]]


def describe_detail(detail: Mapping[str, Any]) -> list[str]:
    """Return a few lines that show the inputs and nodes in a result's "detail", and a small wrong output in full."""
    inputs = list(map(_short_input, detail.get("inputs", ())))
    lines = [*_first_lines(inputs, "inputs"), *_first_lines(detail.get("graph", ()), "nodes")]
    for item in detail.get("outputs", ())[:1]:
        if item["wrong"] and 1 < item["size"] <= _MAX_VALUES:
            expected, got = (listed(item[key], item["size"]) for key in ("expected", "got"))
            lines.append(f"expected {expected}, got {got}")
    return lines


def elements_in(detail: Mapping[str, Any]) -> int:
    """Return the number of input and output elements in a result's "detail"."""
    return sum(item["size"] for key in ("inputs", "outputs") for item in detail.get(key, ()))


def _describe_input(item: Mapping[str, Any], max_values: int | None = None) -> str:
    """Return an input of a result's "detail" as text, such as "x: float32 [2] = [1, 2]"."""
    return f"{item['name']}: {item['type']} = {listed(item['values'][:max_values], item['size'])}"


def listed(values: list[Any], size: int) -> str:
    """Return the first values of a tensor that has `size` elements, as a list that ends in "..." if there are more."""
    return f"[{', '.join(map(str, values))}{', ...' if size > len(values) else ''}]"


def _short_input(item: Mapping[str, Any]) -> str:
    """Return an input as text, with as many values as fit on a line."""
    lines = [_describe_input(item, count) for count in range(2 * _MAX_VALUES, 0, -1)]
    return next((line for line in lines if len(line) <= _MAX_WIDTH), lines[-1])


def _first_lines(lines: list[str], plural: str) -> list[str]:
    if len(lines) <= _MAX_LINES + 1:
        return lines
    return [*lines[:_MAX_LINES], f"... and {len(lines) - _MAX_LINES} more {plural}"]
