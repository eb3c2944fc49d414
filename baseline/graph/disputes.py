"""Calls that the spec allows, but that WPT or a browser refuses. Neither a result nor a TypeError is wrong for them."""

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
    """The advisory reason that a valid graph rests on, or "" if it rests on none."""
    return next(filter(None, (disputed_node(node, graph.tensors) for node in graph.nodes)), "")


def disputed_node(node: Node, tensors: Mapping[str, Tensor]) -> str:
    """The same for one call. `tensors` holds its outputs too."""
    check = _CHECKS.get(node.name)
    return check(node.resolved(tensors), tensors[node.outputs[0]]) if check and node.outputs else ""


def _slice(call: Call, output: Tensor) -> str:
    return STRIDE_ABOVE_SIZE if any(stride > size for stride, size in zip(call["strides"], call["sizes"])) else ""


def _pad(call: Call, output: Tensor) -> str:
    return "" if output.rank else SCALAR_PAD


def _steps_beyond(call: Call, sizes: tuple[int, ...]) -> str:
    steps = map(max, call["strides"], call["dilations"])
    return STRIDE_ABOVE_SIZE if any(step > size for step, size in zip(steps, sizes)) else ""


def _padded_sizes(call: Call, layout: str) -> tuple[int, int]:
    (height, width), (top, bottom, left, right) = unpack(call["input"].shape, layout, "hw"), call["padding"]
    return top + height + bottom, left + width + right


def _convolution(call: Call, output: Tensor) -> str:
    return _steps_beyond(call, _padded_sizes(call, call["inputLayout"]))


def _transposed_convolution(call: Call, output: Tensor) -> str:
    """The window moves over the output."""
    return _steps_beyond(call, unpack(output.shape, call["inputLayout"], "hw"))


def _pool(call: Call, output: Tensor) -> str:
    """Rounding up can find room for one window where none fits."""
    sizes = _padded_sizes(call, call["layout"])
    both = slides(call["windowDimensions"], call["padding"], call["strides"], call["dilations"])
    overhangs = any(slide.span > size for slide, size in zip(both, sizes))
    return WINDOW_ABOVE_SIZE if overhangs else _steps_beyond(call, sizes)


_CHECKS: dict[str, Callable[[Call, Tensor], str]] = {
    "slice": _slice,
    "pad": _pad,
    "conv2d": _convolution,
    "convTranspose2d": _transposed_convolution,
    **dict.fromkeys(("averagePool2d", "l2Pool2d", "maxPool2d"), _pool),
}
