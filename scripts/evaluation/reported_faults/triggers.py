"""Conditions and helpers that the triggers of several reported faults share."""

import math

import numpy as np
from faulty.arrays import Array

from baseline.core.data_types import TYPES
from baseline.core.tensor import Tensor

from .node_view import NodeView


def is_float(tensor: Tensor) -> bool:
    """Return whether the tensor has a floating-point data type."""
    return TYPES[tensor.data_type].is_float


def is_float32(node: NodeView) -> bool:
    """Return whether the node's first operand is float32."""
    return node.input.data_type == "float32"


def is_finite_above(values: Array, magnitude: float) -> Array:
    """Return a mask of the finite values whose absolute value exceeds `magnitude`."""
    return np.isfinite(values) & (abs(values) > magnitude)


def reduction_length(node: NodeView) -> int:
    """Return how many input elements a reduction combines into each output element."""
    return math.prod(node.input.shape) // math.prod(node.output.shape)


def axis_size(node: NodeView, parameter: str, axis: str) -> int:
    """Return the size of a convolution's "input" or "filter" along the axis that has this letter in its layout."""
    return int(node[parameter].shape[node[f"{parameter}Layout"].index(axis)])


def zero_pad_before(node: NodeView) -> NodeView | None:
    """Return the `pad` node that computes the node's first operand, if there is one and it pads with zeros."""
    pad = node.producer("pad")
    return pad if pad and pad["mode"] == "constant" and pad["value"] == 0 else None


def has_quantized_factors(node: NodeView) -> bool:
    """Return whether the node's first two operands both come from `dequantizeLinear`."""
    factors = [parameter for parameter, _ in node.raw.operands()][:2]
    return all(node.producer("dequantizeLinear", factor) for factor in factors)


def is_requantized(node: NodeView) -> bool:
    """Return whether the node lies between a `dequantizeLinear` and a `quantizeLinear`."""
    return bool(node.producer("dequantizeLinear") and node.consumer("quantizeLinear"))


def is_strided_1d_depthwise(node: NodeView) -> bool:
    """Return whether a convolution is depthwise and strided, with a filter of one row or one column."""
    depthwise = node["groups"] == axis_size(node, "input", "c")
    return depthwise and max(node["strides"]) > 1 and min(axis_size(node, "filter", axis) for axis in "hw") == 1


def raises_rank_with_one_constant(node: NodeView) -> bool:
    """Return whether one operand of a binary node is a constant of one element, with a higher rank than the other."""
    return any(
        node.is_constant(own) and math.prod(node[own].shape) == 1 and node[own].rank > node[other].rank
        for own, other in ("ab", "ba")
    )


def depends_only_on_constants(node: NodeView) -> bool:
    """Return whether no run-time input reaches the node."""
    return all(
        depends_only_on_constants(source) if (source := node.producer_of(name)) else name in node.graph.constants
        for _, name in node.raw.operands()
    )
