"""Views: operands that an engine may pass to a kernel without a copy, using an offset or strides."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from ...core.data_types import Array, type_of
from ...graph.model import CaseGraph
from ...graph.program import Node

# A new input array, and the operator and arguments whose last output is the wanted operand.
View = tuple[Array, str, dict[str, Any]]


def _misplaced_values(array: Array) -> Array:
    """Return the array's own values at other positions, as filler that is valid but gives wrong results."""
    return np.roll(np.flip(array), 1)


def _slice(array: Array) -> View:
    starts = [int(axis in (0, array.ndim - 1)) for axis in range(array.ndim)]
    whole = np.pad(array, [(start, 0) for start in starts], mode="wrap")
    return whole, "slice", {"starts": starts, "sizes": list(array.shape)}


def _strided_slice(array: Array) -> View:
    whole = np.stack([array, _misplaced_values(array)], -1).reshape(*array.shape[:-1], -1)
    strides = [1] * (array.ndim - 1) + [2]
    return whole, "slice", {"starts": [0] * array.ndim, "sizes": list(whole.shape), "strides": strides}


def _split(array: Array) -> View:
    axis = min(1, array.ndim - 1)
    return np.concatenate([_misplaced_values(array), array], axis), "split", {"splits": 2, "axis": axis}


def _transpose(array: Array) -> View:
    order = [*range(1, array.ndim), 0]
    return np.ascontiguousarray(array.transpose(np.argsort(order))), "transpose", {"permutation": order}


VIEWS: dict[str, Callable[[Array], View]] = {
    "slice": _slice,
    "strided-slice": _strided_slice,
    "split": _split,
    "transpose": _transpose,
}


def negation(array: Array) -> View:
    """Return a `View` that recomputes the array. It is a new buffer, which its reader might overwrite."""
    if type_of(array).is_signed:
        return np.negative(array), "neg", {}
    return np.array(np.flip(array)), "reverse", {}


def with_views(graph: CaseGraph, names: Collection[str], view: Callable[[Array], View]) -> CaseGraph:
    """Return the graph with these inputs, scalars aside, replaced by views of new inputs. It may be invalid."""
    inputs, calls = {}, []
    for name, array in graph.inputs.items():
        if name in names and array.ndim:
            inputs[f"{name}_whole"], operator, arguments = view(array)
            outputs = (f"{name}_rest", name)[-arguments.get("splits", 1) :]
            calls.append(Node(operator, {"input": f"{name}_whole", **arguments}, outputs))
        else:
            inputs[name] = array
    return graph.changed(inputs=inputs, nodes=[*calls, *graph.nodes])
