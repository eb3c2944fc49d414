"""Checking a graph against the limits that a WebNN context reports in opSupportLimits()."""

import math
from collections.abc import Mapping
from typing import Any

from ..core.data_types import TYPES
from ..core.tensor import Tensor
from ..graph.model import CaseGraph
from ..support.errors import Unsupported


def is_valid(graph: CaseGraph) -> bool:
    """Return whether the WebNN spec allows the graph."""
    try:
        graph.validate()
    except TypeError:
        return False
    return True


def check_support(graph: CaseGraph, limits: Mapping[str, Any]) -> None:
    """Raise Unsupported if the graph needs an operator, data type, rank or size that `limits` excludes."""
    # Check the operators of invalid graphs too. A missing method throws a TypeError, which would count as a refusal.
    for node in graph.nodes:
        if node.operator.is_extension:
            raise Unsupported(f"{node.name} is an extension, not part of WebNN")
        if node.name not in limits:
            raise Unsupported(f"opSupportLimits() does not list {node.name}")
    if not is_valid(graph):
        return
    for node in graph.nodes:
        for key, tensor, _ in graph.uses(node):
            _check_tensor(f"{node.name}.{key}", tensor, limits[node.name].get(key, {}))
    for name in graph.inputs:
        kind = "constant" if name in graph.constants else "input"
        _check_tensor(kind, graph.tensors[name], limits.get(kind, {}))
    for name in graph.outputs:
        _check_tensor("output", graph.tensors[name], limits.get("output", {}))
    max_bytes = limits.get("maxTensorByteLength", math.inf)
    for tensor in graph.tensors.values():
        if TYPES[tensor.data_type].byte_length(math.prod(tensor.shape)) > max_bytes:
            raise Unsupported(f"opSupportLimits().maxTensorByteLength is {max_bytes}")


def _check_tensor(place: str, tensor: Tensor, limits: Mapping[str, Any]) -> None:
    if tensor.data_type not in limits.get("dataTypes", [tensor.data_type]):
        raise Unsupported(f"opSupportLimits().{place} lacks {tensor.data_type}")
    ranks = limits.get("rankRange")
    if ranks and not ranks["min"] <= tensor.rank <= ranks["max"]:
        raise Unsupported(f"opSupportLimits().{place} has ranks {ranks['min']} to {ranks['max']}, not {tensor.rank}")
