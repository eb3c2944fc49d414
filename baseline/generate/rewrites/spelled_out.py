"""Test graphs that spell out an operator's formula, which optimizers fuse back into the operator.

Each also has variants with one detail changed, which must not be fused.
"""

import math

from ..sketch import Sketch
from ..values import as_tensor
from .registry import constant, rewrite

_CUBE = (3, 3, 3)  # with equal sizes, a wrong axis gives wrong values and not an error


def _with(sketch: Sketch, operator: str, x: str, value: float) -> str:
    """Apply a binary operator to `x` and a scalar constant."""
    number = sketch.source("number", as_tensor([value], sketch.tensors[x].data_type, ()), constant=True)
    return sketch.call(operator, a=x, b=number)


def _reduced(sketch: Sketch, operator: str, x: str, other_axis: bool, dropped: bool) -> str:
    """Reduce the last axis, or with `other_axis` the one before it. With `dropped`, the axis is not kept."""
    axis = sketch.tensors[x].rank - 1 - other_axis
    return sketch.call(operator, input=x, axes=[axis], keepDimensions=not dropped)


_NORM_CHANGES = ("exact", "other-axis", "second-axis", "axes-dropped", "exponent", "epsilon", "row-scale", "row-bias")


@rewrite("layerNormalization", _CUBE, [(kind, x) for kind in ("layer", "rms") for x in _NORM_CHANGES], varied=False)
def _spelled_norm(sketch: Sketch, x: str, kind: str, change: str) -> None:
    shape, dropped = sketch.shape(x), change == "axes-dropped"
    if kind == "layer":
        x = sketch.call("sub", a=x, b=_reduced(sketch, "reduceMean", x, change == "other-axis", dropped))
    squares = _with(sketch, "pow", x, 4 if change == "exponent" else 2)
    variance = _reduced(sketch, "reduceMean", squares, change in ("other-axis", "second-axis"), dropped)
    spread = sketch.call("sqrt", input=_with(sketch, "add", variance, 0.75 if change == "epsilon" else 1e-5))
    y = sketch.call("div", a=x, b=spread)
    for operator, by_row in (("mul", change == "row-scale"), ("add", change == "row-bias")):
        y = sketch.call(operator, a=y, b=constant(sketch, x, (shape[-2], 1) if by_row else shape[-1:]))


@rewrite("softmax", _CUBE, ("exact", "other-axis", "sum-axis", "axes-dropped", "other-sum"), varied=False)
def _spelled_softmax(sketch: Sketch, x: str, change: str) -> None:
    dropped = change == "axes-dropped"
    shifted = sketch.call("sub", a=x, b=_reduced(sketch, "reduceMax", x, change == "other-axis", dropped))
    powers = sketch.call("exp", input=shifted)
    summed = sketch.call("exp", input=x) if change == "other-sum" else powers
    total = _reduced(sketch, "reduceSum", summed, change in ("other-axis", "sum-axis"), dropped)
    sketch.call("div", a=powers, b=total)


_GELU_CHANGES = ("exact", "inner-constant", "offset", "half", "other-factor")


@rewrite("gelu", (3, 4), [(form, x) for form in ("erf", "tanh") for x in _GELU_CHANGES], varied=False)
def _spelled_gelu(sketch: Sketch, x: str, form: str, change: str) -> None:
    off = 1.1 if change == "inner-constant" else 1
    if form == "erf":
        inner = _with(sketch, "div", x, math.sqrt(2) * off)
    else:
        cubic = sketch.call("add", a=x, b=_with(sketch, "mul", _with(sketch, "pow", x, 3), 0.044715))
        inner = _with(sketch, "mul", cubic, math.sqrt(2 / math.pi) * off)
    gate = _with(sketch, "add", sketch.call(form, input=inner), 1.25 if change == "offset" else 1)
    factor = sketch.call("abs", input=x) if change == "other-factor" else x
    _with(sketch, "mul", sketch.call("mul", a=factor, b=gate), 0.625 if change == "half" else 0.5)


@rewrite("sigmoid", (3, 4), ("exact", "scaled", "other-factor"), varied=False)
def _spelled_swish(sketch: Sketch, x: str, change: str) -> None:
    gate = sketch.call("sigmoid", input=_with(sketch, "mul", x, 1.702) if change == "scaled" else x)
    sketch.call("mul", a=sketch.call("abs", input=x) if change == "other-factor" else x, b=gate)


@rewrite("hardSwish", (4, 5), ("exact", "offset", "limit", "divisor"), varied=False)
def _spelled_hard_swish(sketch: Sketch, x: str, change: str) -> None:
    shifted = _with(sketch, "add", x, 2 if change == "offset" else 3)
    gate = sketch.call("clamp", input=shifted, minValue=0, maxValue=5 if change == "limit" else 6)
    _with(sketch, "div", sketch.call("mul", a=x, b=gate), 5 if change == "divisor" else 6)


@rewrite("softmax", _CUBE, ("exact", "other-axis", "untransposed", "row-mask"), varied=False)
def _spelled_attention(sketch: Sketch, x: str, change: str) -> None:
    shape, axes = sketch.shape(x), list(range(sketch.tensors[x].rank))
    keys = constant(sketch, x, shape, -1, 1)
    if change != "untransposed":
        keys = sketch.call("transpose", input=keys, permutation=axes[:-2] + axes[-2:][::-1])
    scores = _with(sketch, "mul", sketch.call("matmul", a=x, b=keys), 0.35)
    masked = sketch.call(
        "add", a=scores, b=constant(sketch, x, (shape[-2], 1) if change == "row-mask" else shape[-2:-1])
    )
    weights = sketch.call("softmax", input=masked, axis=axes[-1] - (change == "other-axis"))
    sketch.call("matmul", a=weights, b=constant(sketch, x, shape))
