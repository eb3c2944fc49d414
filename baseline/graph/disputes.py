"""Recognizing disputed calls: those that the spec allows, but that WPT or a browser refuses.

A backend may compute such a call or raise TypeError, so a case that has one is advisory.
"""

from collections.abc import Callable, Mapping
from typing import Any

from ..core.tensor import Tensor
from ..ops.window import slides, unpack
from .model import Graph
from .program import Node

STRIDE_ABOVE_SIZE = "stride-above-size"
WINDOW_ABOVE_SIZE = "window-above-size"
SCALAR_PAD = "scalar-pad"

Call = Mapping[str, Any]


def disputed_point(graph: Graph) -> str:
    """Return the advisory tag of the first disputed call in a valid graph, or "" if it has none."""
    return next(filter(None, (disputed_node(node, graph.tensors) for node in graph.nodes)), "")


def disputed_node(node: Node, tensors: Mapping[str, Tensor]) -> str:
    """Return the advisory tag of a node if it is disputed, or "". `tensors` must include the node's outputs."""
    check = _CHECKS.get(node.name)
    return check(node.resolved(tensors), tensors[node.outputs[0]]) if check and node.outputs else ""


def _slice(call: Call, output: Tensor) -> str:
    return STRIDE_ABOVE_SIZE if any(stride > size for stride, size in zip(call["strides"], call["sizes"])) else ""


def _pad(call: Call, output: Tensor) -> str:
    return "" if output.rank else SCALAR_PAD


def _stride_above(call: Call, sizes: tuple[int, ...]) -> str:
    """Return the advisory tag if a stride or dilation exceeds the height or width in `sizes`, or ""."""
    steps = map(max, call["strides"], call["dilations"])
    return STRIDE_ABOVE_SIZE if any(step > size for step, size in zip(steps, sizes)) else ""


def _padded_sizes(call: Call, layout: str) -> tuple[int, int]:
    (height, width), (top, bottom, left, right) = unpack(call["input"].shape, layout, "hw"), call["padding"]
    return top + height + bottom, left + width + right


def _convolution(call: Call, output: Tensor) -> str:
    return _stride_above(call, _padded_sizes(call, call["inputLayout"]))


def _transposed_convolution(call: Call, output: Tensor) -> str:
    """Check the strides against the output's size, since the window moves over the output."""
    return _stride_above(call, unpack(output.shape, call["inputLayout"], "hw"))


def _pool(call: Call, output: Tensor) -> str:
    """Check the strides, and also the window: with "ceil" rounding it can be larger than the padded input."""
    sizes = _padded_sizes(call, call["layout"])
    both = slides(call["windowDimensions"], call["padding"], call["strides"], call["dilations"])
    overhangs = any(slide.span > size for slide, size in zip(both, sizes))
    return WINDOW_ABOVE_SIZE if overhangs else _stride_above(call, sizes)


_CHECKS: dict[str, Callable[[Call, Tensor], str]] = {
    "slice": _slice,
    "pad": _pad,
    "conv2d": _convolution,
    "convTranspose2d": _transposed_convolution,
    **dict.fromkeys(("averagePool2d", "l2Pool2d", "maxPool2d"), _pool),
}
