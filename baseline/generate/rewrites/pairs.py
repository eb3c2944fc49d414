"""Test graphs of two nodes that an optimizer merges or swaps."""

import math
from itertools import permutations, product
from typing import Any

from ..families import SETTINGS
from ..quantization import Quantization
from ..sketch import Sketch
from ..values import as_tensor
from .registry import BOX, constant, drawn, rewrite

# The operators of the core suite's pairs, in the order of its stored cases. Their families declare their choices.
_REPEATED = (
    *("clamp", "slice", "pad", "reverse", "linear", "reduceMean", "reduceSumSquare", "softmax", "cumulativeSum"),
    *("leakyRelu", "concat", "tile", "neg", "relu"),
)
_PAIRED = [
    "relu",
    "neg",
    "clamp",
    "mul",
    "add",
    "transpose",
    "reshape",
    "slice",
    "pad",
    "reduceMax",
    "reduceSum",
    "softmax",
    "concat",
    "gather",
]


def _acting(sketch: Sketch, operator: str, x: str, **otherwise: Any) -> str:
    """Add a call that is not a no-op, with the choices that the operator declares for that, or else `otherwise`."""
    choices = SETTINGS[operator].drawn
    return drawn(sketch, operator, x, **(otherwise if choices is None else choices))


def _twice(sketch: Sketch, x: str, operator: str, order: int) -> None:
    for choices in SETTINGS[operator].drawn_twice[::order]:
        x = drawn(sketch, operator, x, **choices)


def _side_by_side(sketch: Sketch, x: str, operator: str) -> None:
    """Add two nodes that differ only in their options, which common subexpression elimination must not merge."""
    for choices in SETTINGS[operator].drawn_twice:
        sketch.call("neg", input=drawn(sketch, operator, x, **choices))


for _operator in _REPEATED:
    _shape = (3, 11) if _operator == "slice" else BOX
    _differ = SETTINGS[_operator].drawn_twice[0] != SETTINGS[_operator].drawn_twice[1]
    rewrite(_operator, _shape, [(_operator, 1), (_operator, -1)] if _differ else [(_operator, 1)])(_twice)
    if _differ:
        rewrite(_operator, _shape, [_operator])(_side_by_side)


@rewrite(
    "clamp",
    BOX,
    [
        ("relu", 1, math.inf),
        ("relu", -math.inf, 2),
        ("relu", -1, 2),
        ("relu", -3, -1),
        ("clamp", 2.5, 3),
        ("clamp", -3.5, -2),
    ],
)
def _clamped_after(sketch: Sketch, x: str, operator: str, low: float, high: float) -> None:
    y = sketch.call(operator, input=x, **({"minValue": -1, "maxValue": 2} if operator == "clamp" else {}))
    y = sketch.call("clamp", input=y, minValue=low, maxValue=high)
    if math.isfinite(high - low):  # then the result may be constant, so add something that varies
        sketch.call("add", a=y, b=x)


@rewrite("pad", (3, 4), [("edge", "edge"), ("reflection", "reflection"), ("edge", "reflection"), ("constant", "edge")])
def _padded_twice(sketch: Sketch, x: str, *modes: str) -> None:
    for mode in modes:
        ends = [0] * (sketch.tensors[x].rank - 1) + [1]
        x = sketch.call("pad", input=x, beginningPadding=ends, endingPadding=ends, mode=mode)


def _pair(sketch: Sketch, x: str, *operators: str) -> None:
    for operator in operators:
        x = _acting(sketch, operator, x)


for _first in _PAIRED:
    rewrite(_first, (2, 2, 3), [(_first, second) for second in _PAIRED if second != _first])(_pair)
rewrite("clamp", (3, 4), permutations(("relu", "clamp", "neg"), 2), ("int32", "float16"))(_pair)


@rewrite(
    "dequantizeLinear",
    (1, 2, 3, 4),
    list(product((*_PAIRED, "conv2d", "matmul", "maxPool2d", "averagePool2d", "sigmoid"), ["requantized"]))
    + [(name, "float") for name in ("reshape", "transpose", "slice")],
    ["int8"],
)
def _between_quantizations(sketch: Sketch, x: str, operator: str, result: str) -> None:
    """Add one operator between dequantization and quantization, which engines turn into an integer kernel."""
    y = Quantization.of(0.043, -7, "int8").dequantize(sketch, x)
    y = _acting(sketch, operator, y, dilations=None, padding=None)
    if result == "requantized":
        Quantization.of(0.11, 12, "int8").quantize(sketch, y)


_MOVING = ("transpose", "reshape", "slice", "gather", "pad", "concat", "expand", "tile", "reverse", "split")


@rewrite("dequantizeLinear", (3, 3), product(_MOVING, ("tensor", "rows")), varied=False)
def _quantized_weights_moved(sketch: Sketch, x: str, operator: str, scales: str) -> None:
    """Move dequantized weights. An optimizer that moves the integers must keep their type and scale axis."""
    shape, data_type = sketch.shape(x), sketch.tensors[x].data_type
    blocks = (shape[0] if scales == "rows" else 1,) + (1,) * (len(shape) - 1)
    weights = sketch.random_array("int8", shape)
    y = sketch.call(
        "dequantizeLinear",
        input=sketch.source("weights", weights, constant=True),
        scale=constant(sketch, x, blocks, 0.01, 0.09),
        zeroPoint=sketch.source("zeroPoint", as_tensor([0] * blocks[0], "int8", blocks), constant=True),
    )
    y = _acting(sketch, operator, y)
    moved = sketch.shape(y)
    if moved != shape:
        x = sketch.source("other", sketch.random_array(data_type, moved))
    sketch.call("mul", a=x, b=y)
