"""Shrinking passes that simplify options, data types and input values."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from ...core.data_types import Array, data_type_of, is_float, type_of
from ...graph.model import CaseGraph
from ...graph.program import Node
from .nodes import with_node

_COMMON_TYPES = ("float32", "int32")


def default_options(graph: CaseGraph, values: Mapping[str, Array]) -> Iterator[CaseGraph]:
    """Yield graphs in which one option is left out, or one number or list among the arguments is smaller."""
    for position, node in enumerate(graph.nodes):
        for name, value in node.arguments.items():
            parameter = node.operator.parameters[name]
            if parameter.is_option:
                others = {key: item for key, item in node.arguments.items() if key != name}
                count = len(node.outputs) - (name == "returnSequence" and value is True)
                yield _with_arguments(_fitted_to_default(graph, node, name), position, others, count)
            for simpler in () if parameter.is_operand else _smaller(value):
                count = len(node.outputs) if name != "splits" else simpler if isinstance(simpler, int) else len(simpler)
                yield _with_arguments(graph, position, {**node.arguments, name: simpler}, count)


def _with_arguments(graph: CaseGraph, position: int, arguments: Mapping[str, Any], output_count: int) -> CaseGraph:
    """Return the graph with new arguments for the node at `position`, which keeps its first `output_count` outputs."""
    node = graph.nodes[position]
    kept = [output for output in graph.outputs if output not in node.outputs[output_count:]]
    return with_node(graph.changed(outputs=kept), position, Node(node.name, arguments, node.outputs[:output_count]))


def _fitted_to_default(graph: CaseGraph, node: Node, option: str) -> CaseGraph:
    """Return the graph with a node's inputs rearranged to suit the default of a layout or direction option."""
    inputs, old, new = dict(graph.inputs), node[option], node.operator.parameters[option].default
    for parameter, name in node.operands():
        if name not in inputs:
            continue
        laid_out = option.lower().endswith("layout") and parameter == (
            "filter" if option == "filterLayout" else "input"
        )
        if laid_out and inputs[name].ndim == 4 and sorted(str(old)) == sorted(new):
            inputs[name] = graph.inputs[name].transpose([old.index(letter) for letter in new])
        elif option == "direction" and parameter != "input" and inputs[name].ndim:
            inputs[name] = inputs[name][:1]
    return graph.changed(inputs=inputs)


def implicit_sizes(graph: CaseGraph, values: Mapping[str, Array]) -> Iterator[CaseGraph]:
    """Yield graphs that replace `outputSizes` by rounding or padding options, which leave the input free to shrink."""
    for position, node in enumerate(graph.nodes):
        if "outputSizes" in node.arguments:
            others = {key: value for key, value in node.arguments.items() if key != "outputSizes"}
            equivalents: list[dict[str, Any]] = [{"outputShapeRounding": way} for way in ("floor", "ceil")]
            if "outputPadding" in node.operator.parameters:
                equivalents = [{"outputPadding": list(extra)} for extra in product(range(3), repeat=2)]
            yield from (with_node(graph, position, replace(node, arguments=others | each)) for each in equivalents)


def _smaller(value: Any) -> Iterator[Any]:
    """Yield integers nearer to zero, or lists with one item removed or made smaller."""
    if isinstance(value, list | tuple):
        for i, item in enumerate(value):
            yield [*value[:i], *value[i + 1 :]]
            yield from ([*value[:i], smaller, *value[i + 1 :]] for smaller in _smaller(item))
    elif type(value) is int:
        sign = 1 if value > 0 else -1
        yield from (
            sign * size for size in dict.fromkeys((0, 1, abs(value) // 2, abs(value) - 1)) if 0 <= size < abs(value)
        )


def common_types(graph: CaseGraph, values: Mapping[str, Array]) -> Iterator[CaseGraph]:
    """Yield graphs in which a constant becomes an input, or a data type becomes float32 or int32."""
    for name in sorted(graph.constants):
        yield graph.changed(constants=graph.constants - {name})
    for data_type in dict.fromkeys(map(data_type_of, graph.inputs.values())):
        for common in _COMMON_TYPES[: _COMMON_TYPES.index(data_type) if data_type in _COMMON_TYPES else None]:
            if is_float(common) or not is_float(data_type):
                inputs = {n: a.astype(common) if data_type_of(a) == data_type else a for n, a in graph.inputs.items()}
                yield graph.changed(inputs=inputs)


def plain_values(graph: CaseGraph, values: Mapping[str, Array]) -> Iterator[CaseGraph]:
    """Yield graphs in which one input holds simpler numbers, such as ones, or 1, 2, 3, ..."""
    for name, array in graph.inputs.items():
        for simpler in _simpler_arrays(array):
            if _complexity(simpler) < _complexity(array):
                yield graph.with_inputs({name: simpler})


def _simpler_arrays(array: Array) -> Iterator[Array]:
    """Yield replacements for a whole array, and then, if it is small, for one element at a time."""
    counting = np.arange(1, array.size + 1).reshape(array.shape)
    with np.errstate(all="ignore"):
        replacements = [np.ones(array.shape), counting, -counting]
        if type_of(array).is_float:
            replacements += [np.rint(array), np.round(array.astype(np.float64), 1)]
        candidates = [np.asarray(values).astype(array.dtype) for values in replacements]
    yield from candidates
    for index in range(array.size if array.size <= 32 else 0):
        for source in (np.zeros_like(array), *candidates[:1], *candidates[3:]):
            changed = array.copy()
            changed.flat[index] = source.flat[index]
            yield changed


def _complexity(array: Array) -> tuple[int, float]:
    """Return the printed length and total magnitude of an array. Each step must lower it, so shrinking ends."""
    sample = array.flat[:1000].astype(np.int8) if type_of(array).is_packed else array.flat[:1000]
    return len("".join(map(str, sample))), float(
        np.abs(np.nan_to_num(sample.astype(np.float64), posinf=0, neginf=0)).sum()
    )
