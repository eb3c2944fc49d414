"""Shrinking passes that lower ranks and shorten axes, and adjust arguments and indices to fit."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, islice
from typing import Any

import numpy as np

from ...core.data_types import Array, Shape
from ...core.tensor import Tensor
from ...graph.model import CaseGraph
from ...graph.program import Node
from ...ops import OPERATORS

InputAxis = tuple[str, int]  # an input's name, and one of its axes
Tensors = Mapping[str, Tensor]
Arguments = dict[str, Any]


def lower_ranks(graph: CaseGraph, values: Mapping[str, Array]) -> Iterator[CaseGraph]:
    """Yield graphs whose inputs are flattened, or have lost one axis."""
    rank = max(array.ndim for array in graph.inputs.values())
    if rank > 1:  # for a fault that depends only on the number of elements
        flat = {name: array.ravel() if array.ndim > 1 else array for name, array in graph.inputs.items()}
        yield _repaired(graph.changed(inputs=flat))
    for axis in range(rank):
        # The axis is counted from the left in the inputs of full rank, or from the right in all.
        for from_right in (False, True):
            axes = {name: axis - (rank - array.ndim) for name, array in graph.inputs.items()}
            inputs = {
                name: np.asarray(array.take(-1, axes[name]))
                if axes[name] >= 0 and (from_right or array.ndim == rank)
                else array
                for name, array in graph.inputs.items()
            }
            yield _repaired(
                graph.changed(inputs=inputs, nodes=[_without_axis(node, axis, rank) for node in graph.nodes])
            )
    for name, array in graph.inputs.items():
        for axis in range(array.ndim):
            yield _repaired(graph.with_inputs({name: np.asarray(array.take(-1, axis))}))


def _without_axis(node: Node, axis: int, rank: int) -> Node:
    """Return the node with its arguments adjusted for an input that has lost `axis`."""
    arguments = dict(node.arguments)
    for name, value in node.arguments.items():
        if name == "axis" and isinstance(value, int):
            arguments[name] = min(value - (value > axis), max(rank - 2, 0))
        elif name in ("axes", "permutation") and len(node.operator.limits[node.operator.primary_input].ranks) > 1:
            arguments[name] = [other - (other > axis) for other in value if other != axis]
        elif name in node.operator.traits.per_axis:
            arguments[name] = [*value[:axis], *value[axis + 1 :]]
        elif name == "newShape" and len(value) >= rank - axis:
            arguments[name] = [size for i, size in enumerate(value) if i != len(value) - rank + axis]
    return replace(node, arguments=arguments)


def shorter_axes(graph: CaseGraph, values: Mapping[str, Array]) -> Iterator[CaseGraph]:
    """Yield graphs with cropped inputs.

    Axes that must agree have equal sizes, so all axes of one size are cropped together first, then subsets of them.
    """
    by_size: defaultdict[int, list[InputAxis]] = defaultdict(list)
    for name, array in graph.inputs.items():
        for axis, size in enumerate(array.shape):
            by_size[size].append((name, axis))
    yield from _fewer_hidden_units(graph)
    for size in sorted((size for size in by_size if size > 1), reverse=True):
        sets = [
            by_size[size],
            *(s for n in (1, 2, 3, 4) if n < len(by_size[size]) for s in combinations(by_size[size], n)),
        ]
        multiples = [(axis, other // size) for other in by_size if other % size == 0 for axis in by_size[other]]
        for shorter in sorted({n for n in (1, 2, 4, (size + 1) // 2, size - 1) if n < size}):
            yield _cropped(graph, {axis: slice(times * shorter) for axis, times in multiples})  # groups and blocks
            for chosen in islice(sets, 150):
                for start in (0, size - shorter):
                    yield _cropped(graph, {axis: slice(start, start + shorter) for axis in chosen})


def _fewer_hidden_units(graph: CaseGraph) -> Iterator[CaseGraph]:
    """Yield graphs in which a recurrent node has a smaller hidden size."""
    for node in graph.nodes:
        size = node.arguments.get("hiddenSize", 0)
        for shorter in dict.fromkeys((1, size - 1)) if size > 1 else ():
            slices: dict[InputAxis, slice] = {}
            for parameter, name in node.operands():
                shape = graph.inputs[name].shape if name in graph.inputs and parameter != "input" else ()
                axes = {"weight": [-2], "recurrentWeight": [-2, -1]}.get(parameter, [-1]) if shape else []
                slices |= {(name, len(shape) + axis): slice(shape[axis] // size * shorter) for axis in axes}
            yield _cropped(graph, slices)


def _cropped(graph: CaseGraph, slices: Mapping[InputAxis, slice]) -> CaseGraph:
    """Return the graph with its inputs sliced along the given axes."""
    inputs = {
        name: np.asarray(array[tuple(slices.get((name, axis), slice(None)) for axis in range(array.ndim))])
        for name, array in graph.inputs.items()
    }
    return _repaired(graph.changed(inputs=inputs))


def _repaired(graph: CaseGraph) -> CaseGraph:
    """Adjust arguments and indices to the inputs' new shapes where possible. The result may still be invalid."""
    inputs, nodes = dict(graph.inputs), list(graph.nodes)
    tensors = {name: Tensor.of(array) for name, array in inputs.items()}
    with contextlib.suppress(TypeError, IndexError, ValueError, KeyError):
        for i, node in enumerate(nodes):
            shape = tensors[next(node.operands())[1]].shape
            if fit := _ARGUMENT_FIXES.get(node.name):
                nodes[i] = node = replace(node, arguments={**node.arguments, **fit(node, shape, tensors)})
            if (
                node.operator.traits.indexes_leading_axes
                and (rows := node["indices"]) in inputs
                and inputs[rows].ndim
                and shape
            ):
                inputs[rows] = inputs[rows][..., -len(shape) :]  # no more coordinates than there are axes
                tensors[rows] = Tensor.of(inputs[rows])
            outputs = node.define(tensors)
            tensors |= {name: Tensor(output.data_type, output.shape) for name, output in zip(node.outputs, outputs)}
            if (name := node.arguments.get("indices") or node.arguments.get("boxIndices")) in inputs:
                inputs[name] = _in_range(node, inputs[name], shape)
    return graph.changed(inputs=inputs, nodes=nodes)


def _fit_slice(node: Node, shape: Shape, tensors: Tensors) -> Arguments:
    starts = [min(start, size - 1) for start, size in zip(node["starts"], shape)]
    return {"starts": starts, "sizes": [min(n, size - start) for n, size, start in zip(node["sizes"], shape, starts)]}


def _fit_reshape(node: Node, shape: Shape, tensors: Tensors) -> Arguments:
    return {"newShape": _shape_with_count(node["newShape"], math.prod(shape))}


def _fit_expand(node: Node, shape: Shape, tensors: Tensors) -> Arguments:
    padded = (1,) * (len(node["newShape"]) - len(shape)) + shape
    return {"newShape": [old if size == 1 else size for old, size in zip(node["newShape"], padded)]}


def _fit_split(node: Node, shape: Shape, tensors: Tensors) -> Arguments:
    if isinstance(node["splits"], int):
        return {}
    others = list(node["splits"][:-1])
    others = others if sum(others) < shape[node["axis"]] else [1] * len(others)
    return {"splits": [*others, shape[node["axis"]] - sum(others)]}


def _fit_recurrence(node: Node, shape: Shape, tensors: Tensors) -> Arguments:
    return {"hiddenSize": tensors[node["recurrentWeight"]].shape[-1]} | ({"steps": shape[0]} if len(shape) > 2 else {})


def _fit_groups(node: Node, shape: Shape, tensors: Tensors) -> Arguments:
    if "groups" not in node.arguments:
        return {}
    each = tensors[node["filter"]].shape[node["filterLayout"].index("i")]
    return {"groups": shape[node["inputLayout"].index("c")] // each}


# By operator, a function that returns new values for the arguments that depend on the first operand's shape.
_ARGUMENT_FIXES: dict[str, Callable[[Node, Shape, Tensors], Arguments]] = {
    "slice": _fit_slice,
    "reshape": _fit_reshape,
    "expand": _fit_expand,
    "split": _fit_split,
    "conv2d": _fit_groups,
    **{name: _fit_recurrence for name, operator in OPERATORS.items() if operator.traits.states},
}


def _shape_with_count(shape: Sequence[int], count: int) -> list[int]:
    """Return a shape that has `count` elements, and whose sizes divide those of `shape` except for the last."""
    sizes = []
    for size in shape[:-1]:
        sizes.append(math.gcd(size, count))
        count //= sizes[-1]
    return [*sizes, count] if shape or count > 1 else []


def _in_range(node: Node, indices: Array, shape: Shape) -> Array:
    """Return a node's indices, clamped to the valid range for an input of this shape."""
    axis = node["axis"] if "axis" in node.operator.parameters else 0
    sizes = np.array(shape[: indices.shape[-1]] if node.operator.traits.indexes_leading_axes else shape[axis])
    return np.asarray(np.clip(indices.astype(np.int64), -sizes, sizes - 1)).astype(indices.dtype)
