"""Test graphs of two nodes that an optimizer merges or swaps."""

import math
from itertools import permutations, product
from typing import Any

from ..quantization import Quantization
from ..sketch import Sketch
from ..values import as_tensor
from .registry import BOX, constant, drawn, rewrite

_TWICE: dict[str, list[dict[str, Any]]] = {
    "clamp": [{"minValue": "inside", "maxValue": "inside"}, {"minValue": "opposite", "maxValue": None}],
    "slice": [{"strides": "uneven", "extent": "to-end"}, {"starts": "inside", "strides": "uneven"}],
    "pad": [
        {"mode": None, "value": "positive", "padding": "last"},
        {"mode": None, "value": "negative", "padding": "last"},
    ],
    "reverse": [{"axes": "apart"}, {"axes": "trailing"}],
    "linear": [{"alpha": 2.6, "beta": 0.8}, {"alpha": -0.7, "beta": -0.4}],
    "reduceMean": [{"axes": "first", "keepDimensions": False}, {"axes": "first"}],
    "reduceSumSquare": [{"axes": "last"}, {"axes": "first"}],
    "softmax": [{"axis": "first"}, {"axis": "last"}],
    "cumulativeSum": [{"axis": "last", "reversed": True}, {"axis": "last", "reversed": False}],
    "leakyRelu": [{"alpha": 0.3}, {"alpha": 2.6}],
    "concat": [{"axis": "first", "inputs": "two"}, {"axis": "last", "inputs": "two"}],
    "tile": [{"repetitions": "first"}, {"repetitions": "first"}],
    "neg": [{}, {}],
    "relu": [{}, {}],
}


def _twice(sketch: Sketch, x: str, operator: str, order: int) -> None:
    for choices in _TWICE[operator][::order]:
        x = drawn(sketch, operator, x, **choices)


def _side_by_side(sketch: Sketch, x: str, operator: str) -> None:
    """Add two nodes that differ only in their options, which common subexpression elimination must not merge."""
    for choices in _TWICE[operator]:
        sketch.call("neg", input=drawn(sketch, operator, x, **choices))


for _operator in _TWICE:
    _shape = (3, 11) if _operator == "slice" else BOX
    _differ = _TWICE[_operator][0] != _TWICE[_operator][1]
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
        x = drawn(sketch, operator, x, **_WORKING.get(operator, {}))


# Operators that optimizers reorder, each with choices under which it is not a no-op.
_WORKING: dict[str, dict[str, Any]] = {
    "relu": {},
    "neg": {},
    "clamp": {"minValue": "inside", "maxValue": "inside"},
    "mul": {"broadcast": "vector"},
    "add": {"broadcast": "vector"},
    "transpose": {"permutation": "rotated"},
    "reshape": {"newShape": "same-rank"},
    "slice": {"starts": "inside", "extent": "short"},
    "pad": {"mode": None, "value": "zero", "padding": "last"},
    "reduceMax": {"axes": "last"},
    "reduceSum": {"axes": "first"},
    "softmax": {"axis": "last"},
    "concat": {"inputs": "two", "axis": "last"},
    "gather": {"indices": "list", "indexType": "int32", "axis": "last"},
}
for _first in _WORKING:
    rewrite(_first, (2, 2, 3), [(_first, second) for second in _WORKING if second != _first])(_pair)
rewrite("clamp", (3, 4), permutations(("relu", "clamp", "neg"), 2), ("int32", "float16"))(_pair)


@rewrite(
    "dequantizeLinear",
    (1, 2, 3, 4),
    list(product((*_WORKING, "conv2d", "matmul", "maxPool2d", "averagePool2d", "sigmoid"), ["requantized"]))
    + [(name, "float") for name in ("reshape", "transpose", "slice")],
    ["int8"],
)
def _between_quantizations(sketch: Sketch, x: str, operator: str, result: str) -> None:
    """Add one operator between dequantization and quantization, which engines turn into an integer kernel."""
    y = Quantization.of(0.043, -7, "int8").dequantize(sketch, x)
    y = drawn(sketch, operator, y, **_WORKING.get(operator, {"dilations": None, "padding": None}))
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
    y = drawn(sketch, operator, y, **_WORKING.get(operator, {}))
    moved = sketch.shape(y)
    if moved != shape:
        x = sketch.source("other", sketch.random_array(data_type, moved))
    sketch.call("mul", a=x, b=y)
