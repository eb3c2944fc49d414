"""Test graphs with nodes that an optimizer fuses into a convolution, a pooling or a matrix product."""

import math
from itertools import product
from typing import Any

from ...core.data_types import FLOAT_TYPES
from ..sketch import Sketch
from .registry import constant, drawn, rewrite


def _producer(sketch: Sketch, operator: str, x: str, **choices: Any) -> str:
    """Add the layer that the following nodes may be fused into."""
    if operator in ("conv2d", "convTranspose2d"):
        choices = {"inputLayout": None, "strides": None, "dilations": None, "window": "uneven", **choices}
    elif operator == "gemm" and sketch.tensors[x].rank != 2:
        *rows, columns = sketch.shape(x)
        x = sketch.call("reshape", input=x, newShape=[math.prod(rows), columns])
    return drawn(sketch, operator, x, **({"alpha": 2.6} if operator == "gemm" else {}), **choices)


def _activation(sketch: Sketch, operator: str, x: str) -> str:
    if operator == "relu6":
        return sketch.call("clamp", input=x, minValue=0, maxValue=6)
    options = {"clamp": {"minValue": -1.5, "maxValue": 4.5}, "leakyRelu": {"alpha": 0.3}, "elu": {"alpha": 0.6}}
    return sketch.call(operator, input=x, **options.get(operator, {}))


@rewrite(
    "batchNormalization",
    (1, 2, 4, 3),
    product(("conv2d", "convTranspose2d"), ("bias", "no-bias"), (1, 3), ("relu", "none")),
    FLOAT_TYPES,
)
def _normalized(sketch: Sketch, x: str, operator: str, bias: str, axis: int, activation: str) -> None:
    y = _producer(sketch, operator, x, bias=bias == "bias")
    y = drawn(sketch, "batchNormalization", y, axis=axis, epsilon=0.7, scale=True, bias=True)
    if activation != "none":
        _activation(sketch, activation, y)


_PRODUCERS = ("conv2d", "gemm", "matmul", "add")
_ACTIVATIONS = ("relu", "relu6", "clamp", "leakyRelu", "sigmoid", "hardSwish", "elu")


@rewrite("relu", (1, 2, 4, 3), product(_PRODUCERS, _ACTIVATIONS))
def _activated(sketch: Sketch, x: str, operator: str, activation: str) -> None:
    _activation(sketch, activation, _producer(sketch, operator, x))


@rewrite("relu", (1, 2, 4, 3), product(_PRODUCERS, ("relu", "clamp")))
def _activated_and_reused(sketch: Sketch, x: str, operator: str, activation: str) -> None:
    y = _producer(sketch, operator, x)
    sketch.call("sub", a=_activation(sketch, activation, y), b=y)


@rewrite("add", (1, 2, 4, 3), product(_PRODUCERS[:3], ("add", "mul", "sub", "div"), ("channels", "last", "scalar")))
def _then_constant(sketch: Sketch, x: str, operator: str, arithmetic: str, along: str) -> None:
    y = _producer(sketch, operator, x)
    shape = sketch.shape(y)
    per_channel = (shape[-3], 1, 1) if len(shape) > 2 else (shape[0], 1)
    operand = constant(sketch, y, {"scalar": (), "last": shape[-1:], "channels": per_channel}[along])
    sketch.call(arithmetic, **({"a": operand, "b": y} if arithmetic == "sub" else {"a": y, "b": operand}))


@rewrite("gemm", (3, 3), product(("a", "b"), (False, True)))
def _transposed_into_gemm(sketch: Sketch, x: str, side: str, transposed_again: bool) -> None:
    y = sketch.call("transpose", input=x)
    other = constant(sketch, x, [sketch.shape(y)[(side == "a") != transposed_again]] * 2)
    sketch.call("gemm", **{"a": other, "b": other, side: y, f"{side}Transpose": transposed_again})


@rewrite("reduceSum", (3, 4), ["mul", "div"], FLOAT_TYPES)
def _scaled_sum(sketch: Sketch, x: str, operator: str) -> None:
    """Add a sum and a scaling, which an optimizer may mistake for a mean."""
    total = sketch.call("reduceSum", input=x, axes=[sketch.tensors[x].rank - 1])
    sketch.call(operator, a=total, b=constant(sketch, x))


@rewrite("matmul", (3, 2, 3))
def _transposed_and_squared(sketch: Sketch, x: str) -> None:
    y = sketch.call("transpose", input=x, permutation=[*range(1, sketch.tensors[x].rank), 0])
    sketch.call("matmul", a=y, b=y)


@rewrite("transpose", (1, 2, 3, 4), ["resample2d", "conv2d", "maxPool2d", "instanceNormalization"])
def _layout_changed_before(sketch: Sketch, x: str, operator: str) -> None:
    y = sketch.call("transpose", input=x, permutation=[0, 2, 3, 1])
    drawn(sketch, operator, y, mode="linear", axes=None, dilations=None, padding=None)


@rewrite("matmul", (3, 3), product(("a", "b"), ("alone", "add")))
def _idle_transpose_into_product(sketch: Sketch, x: str, side: str, then: str) -> None:
    """Add a no-op transpose before a product. An optimizer may turn it into `gemm`'s transpose flag."""
    y = sketch.call("transpose", input=x, permutation=list(range(sketch.tensors[x].rank)))
    other = constant(sketch, x, [sketch.shape(y)[-1 if side == "a" else -2]] * 2)
    y = sketch.call("matmul", **{"a": other, "b": other, side: y})
    if then == "add":
        sketch.call("add", a=y, b=constant(sketch, y, sketch.shape(y)[-1:]))


@rewrite(
    "identity",
    (1, 2, 4, 3),
    product(("conv2d", "convTranspose2d", "gemm", "matmul"), ("mul", "add", "batchNormalization", "relu")),
)
def _weights_shared(sketch: Sketch, x: str, operator: str, fused: str) -> None:
    """Add two layers with the same weights. Fusing a node into one layer's weights must not change the other's."""
    first = _producer(sketch, operator, x, bias=True, c="vector", swap=False)
    layer = sketch.nodes[-1]
    second = sketch.call(
        operator, **{**layer.arguments, layer.operator.primary_input: sketch.call("neg", input=layer.primary_input)}
    )
    for y, follower in ((first, fused), (second, "mul")):
        shape = sketch.shape(y)
        channels_first = "inputLayout" in layer.operator.parameters and layer["inputLayout"] == "nchw"
        if follower == "batchNormalization":
            drawn(sketch, follower, y, axis=1 if channels_first else len(shape) - 1, scale=True, bias=True)
        elif follower == "relu":
            sketch.call(follower, input=y)
        else:
            sketch.call(follower, a=y, b=constant(sketch, y, (shape[1], 1, 1) if channels_first else shape[-1:]))


@rewrite("concat", (1, 2, 4, 3), ["conv2d", "maxPool2d", "relu", "add"])
def _joined_to_its_input(sketch: Sketch, x: str, operator: str) -> None:
    """Concatenate a layer's input and output. An engine that writes in place must fill both parts on every run."""
    keeps_size = {"window": "3x3", "padding": "even", "strides": None, "dilations": None, "windowDimensions": "given"}
    layout = sketch.layout or "nchw"
    y = drawn(sketch, operator, x, **keeps_size, broadcast="same", layout=layout, inputLayout=layout)
    sketch.call("concat", inputs=[x, y], axis=layout.index("c"))
