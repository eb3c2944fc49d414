"""Test graphs with an epilogue: a bias, scale or slope that a fused kernel applies while it writes its result."""

from itertools import product
from typing import Any

from ...ops import OPERATORS
from ..draw import is_image_operator
from ..sketch import Sketch
from .registry import BOX, constant, drawn, rewrite

_REDUCTIONS: dict[str, dict[str, Any]] = {
    **{
        f"reduce{name}": {"axes": "last"}
        for name in ("Sum", "Mean", "Max", "Min", "Product", "L1", "L2", "SumSquare", "LogSum", "LogSumExp")
    },
    **{name: {"axis": "last"} for name in ("cumulativeSum", "softmax")},
    **{name: {"dilations": None, "padding": None} for name in ("averagePool2d", "l2Pool2d", "maxPool2d")},
    "layerNormalization": {"axes": "last"},
    "instanceNormalization": {},
}


def _folded_then(sketch: Sketch, x: str, operator: str, arithmetic: str) -> None:
    """Add a reduction and then a bias or a negative scale. A fused kernel must apply that once, after reducing."""
    terms = sketch.call("abs", input=x) if operator == "reduceLogSum" else x
    y = drawn(sketch, operator, terms, **_REDUCTIONS[operator])
    shape = sketch.random.choice([(), sketch.shape(y)[-1:]])
    sketch.call(arithmetic, a=y, b=constant(sketch, y, shape, -3, -0.3))


for _operator in _REDUCTIONS:
    _shape = (1, 2, 4, 3) if is_image_operator(_operator) else BOX
    rewrite(_operator, _shape, [(_operator, "add"), (_operator, "mul")])(_folded_then)


_EQUAL_SIZED = [("conv2d", "one"), ("conv2d", "two"), ("convTranspose2d", "one")]
_EQUAL_SIZED += [(operator, "one") for operator in ("matmul", "gemm", "reduceSum")]
_BROADCASTS = ("channels", "rows", "last", "whole", "higher-rank")


@rewrite(
    "add",
    (1, 4, 4, 4),
    [(*layer, *then) for layer, then in product(_EQUAL_SIZED, product(("add", "mul", "prelu"), _BROADCASTS))],
    varied=False,
)
def _equal_sizes_then(sketch: Sketch, x: str, operator: str, groups: str, follower: str, along: str) -> None:
    """Add a layer with equal sizes and then a constant. A fusion that applies it on a wrong axis still runs."""
    shape = sketch.shape(x)
    size, count = shape[-1], 2 if groups == "two" else 1
    if is_image_operator(operator):
        layout = sketch.layout or "nchw"
        channels = shape[layout.index("c")]
        weights = constant(sketch, x, (channels, max(channels // count, 1), 1, 1), -2, 2)
        y = sketch.call(operator, input=x, filter=weights, groups=count, inputLayout=layout)
    elif operator == "reduceSum":
        y = sketch.call(operator, input=x, axes=list(range(len(shape) - 2)))
    else:
        rows = sketch.call("slice", input=x, starts=[0] * len(shape), sizes=[*[1] * (len(shape) - 2), *shape[-2:]])
        rows = sketch.call("reshape", input=rows, newShape=list(shape[-2:]))
        y = sketch.call(operator, a=rows, b=constant(sketch, x, (size, size), -2, 2))
    result = sketch.shape(y)
    per_channel = (result[-3], 1, 1) if len(result) > 2 else (1, result[-1])
    shapes = {"channels": per_channel, "rows": (result[-2], 1), "last": result[-1:], "whole": result}
    operand = constant(sketch, y, shapes.get(along, (1,) * len(result) + result[-1:]))
    sketch.call(follower, **dict(zip(OPERATORS[follower].operands, (y, operand))))


_REMOVALS = ("reshape", "reduceMax", "reduceSum", "reduceMean", "other-axis")


@rewrite("reshape", (3, 3), product(("front", "middle", "end"), _REMOVALS, ("rows", "last")), varied=False)
def _unit_axis_then(sketch: Sketch, x: str, where: str, removal: str, along: str) -> None:
    """Insert an axis of size 1, remove it, and apply a constant, which an optimizer may move to a wrong axis."""
    shape = list(sketch.shape(x))
    axis = {"front": 0, "middle": len(shape) - 1, "end": len(shape)}[where]
    y = sketch.call("reshape", input=x, newShape=[*shape[:axis], 1, *shape[axis:]])
    if removal == "reshape":
        y = sketch.call(removal, input=y, newShape=shape)
    elif removal == "other-axis":
        y = sketch.call("reduceMax", input=y, axes=[int(axis == 0)], keepDimensions=True)
    else:
        y = sketch.call(removal, input=y, axes=[axis])
    operand = constant(sketch, y, (shape[-2], 1) if along == "rows" else shape[-1:])
    sketch.call("mul" if removal == "reduceSum" else "add", a=y, b=operand)
