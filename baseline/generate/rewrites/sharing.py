"""Test graphs that read an operand more than once, so that an optimizer must not reuse its buffer."""

from itertools import product

from ...ops import OPERATORS
from ..sketch import Sketch
from .registry import BOX, constant, drawn, rewrite

_OVERWRITERS = ("relu", "neg", "sigmoid", "reverse", "identity", "add", "scatterND", "scatterElements", "softmax")


@rewrite("identity", BOX, _OVERWRITERS)
def _output_read_again(sketch: Sketch, x: str, operator: str) -> None:
    """Make an intermediate result a graph output too. Its last reader must not overwrite it."""
    y = sketch.call("linear", input=x, alpha=0.5, beta=0.25)
    sketch.exposed.append(y)
    drawn(sketch, operator, y)


@rewrite("sub", BOX, ("sub", "div", "greater", "concat"))
def _both_orders(sketch: Sketch, x: str, operator: str) -> None:
    y = constant(sketch, x, sketch.shape(x))
    for a, b in ((x, y), (y, x)):
        sketch.call(operator, **({"inputs": [a, b], "axis": 0} if operator == "concat" else {"a": a, "b": b}))


@rewrite("identity", BOX, product(_OVERWRITERS, (1, 3)))
def _kept_alive(sketch: Sketch, x: str, operator: str, distance: int) -> None:
    """Read an intermediate result again after `distance` other nodes, which might have reused its buffer."""
    kept = y = sketch.call("linear", input=x, alpha=0.5, beta=0.25)
    for i in range(distance):
        y = drawn(sketch, "cos" if i % 2 else operator, y, broadcast="same")
    sketch.call("sub", a=sketch.call("linear", input=y, alpha=3), b=kept)


_OF_TWO = ("add", "sub", "mul", "div", "max", "min", "prelu", "greater", "equal", "concat", "matmul")


@rewrite("split", (6, 3), product(("split", "slices", "reshaped", "scalar"), _OF_TWO), varied=False)
def _two_views(sketch: Sketch, x: str, view: str, operator: str) -> None:
    """Give a binary operator two views of one buffer that differ only in their offsets."""
    rows, *rest = sketch.shape(x)
    half, none = [max(rows // 2, 1), *rest], [0] * len(rest)
    if view == "split":
        sketch.call("split", input=x, splits=2)
        a, b = sketch.nodes[-1].outputs
    else:
        a, b = (sketch.call("slice", input=x, starts=[start, *none], sizes=half) for start in (0, rows // 2))
    if view == "reshaped":
        a, b = (sketch.call("reshape", input=part, newShape=[1, *half]) for part in (a, b))
    elif view == "scalar" and operator not in ("concat", "matmul"):
        one = sketch.call("slice", input=x, starts=[half[0] - 1, *none], sizes=[1] * len(half))
        b = sketch.call("reshape", input=one, newShape=[])
    elif view == "scalar":  # these take no scalar, so they get the same view twice
        a = b
    operands = (
        {"inputs": [b, a], "axis": 0} if operator == "concat" else dict(zip(OPERATORS[operator].operands, (a, b)))
    )
    sketch.call(operator, **operands)
