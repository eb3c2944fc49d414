"""The steps of the core suite's patterns that no operator declares as a setting. Most draw their options at random."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ...core.data_types import Array, is_float
from ...ops import OPERATORS
from ...ops.window import pack
from ..expressions import Value
from ..families import SETTINGS
from ..graphs.steps import Step, drawn
from ..quantization import Quantization
from ..settings import Arguments, Setting
from ..values import Domain


def call(operator: str, setting: Setting | None = None, /, **arguments: Any) -> Step:
    """Return a step with this setting, or with these fixed arguments."""
    return Step(operator, "", setting or arguments)


def subgraph(add: Callable[..., Value], *arguments: Any) -> Step:
    """Return a step of several nodes, which `add` builds from the arguments and then a value of any rank."""
    return Step("identity", "", partial(add, *arguments))


def acting(operator: str, **otherwise: Any) -> Step:
    """Return a call that is not a no-op, with the choices that the operator declares for that, or else `otherwise`."""
    choices = SETTINGS[operator].drawn
    return drawn(operator, **(otherwise if choices is None else choices))


def layer(operator: str, **choices: Any) -> Step:
    """Return a layer that the following nodes may be fused into."""
    if operator == "gemm":
        gemm = drawn(operator, alpha=2.6, **choices)
        return subgraph(lambda x: gemm(x if x.rank == 2 else x.reshape(-1, x.shape[-1])))
    if operator in ("conv2d", "convTranspose2d"):
        choices |= {"inputLayout": None, "strides": None, "dilations": None, "window": "uneven"}
    return drawn(operator, **choices)


def constant(x: Value, shape: Sequence[int] = (), low: float = 0.3, high: float = 3) -> Array:
    """Return random values of the data type of `x`: floats from `low` to `high`, or integers from 2 to 5."""
    return x.builder.sketch.random_array(x.tensor.data_type, shape, Domain(low, high, (2, 5)))


def with_constant(operator: str, along: str = "scalar", *, swapped: bool = False) -> Step:
    """Return arithmetic with a positive constant that varies along the named axes."""

    def arguments(x: Value) -> Arguments:
        last, channels = x.shape[-1:], x.shape[-3:][:1]
        shapes = {"scalar": (), "last": last, "rows": (*x.shape[-2:-1], 1), "whole": x.shape}
        shapes |= {"channels": (*channels, 1, 1)[: x.rank], "row": (1, *last), "higher-rank": (1,) * x.rank + last}
        return dict(zip(OPERATORS[operator].operands[:: -1 if swapped else 1], (x, constant(x, shapes[along]))))

    return call(operator, arguments)


def with_negative(operator: str) -> Step:
    """Return arithmetic with a negative scalar or vector, which a fused reduction must apply once, at its end."""
    return call(operator, lambda x: {"b": constant(x, x.builder.sketch.random.choice([(), x.shape[-1:]]), -3, -0.3)})


def times_square(operator: str, side: str, *, is_transposed: bool | None = None) -> Step:
    """Return a product with a square constant, in which the value is the operand `side`."""

    def arguments(x: Value) -> Arguments:
        square = constant(x, [x.shape[-1 if (side == "a") != bool(is_transposed) else -2]] * 2)
        flag = {} if is_transposed is None else {f"{side}Transpose": is_transposed}
        return {"a": square, "b": square, side: x, **flag}

    return call(operator, arguments)


def permuted(how: str) -> Step:
    """Return a `transpose`. "batch" reverses all axes but the last two, "matrix" swaps those, and "both" does both."""

    def arguments(x: Value) -> Arguments:
        axes = list(range(x.rank))
        batch, matrix = axes[:-2], axes[-2:]
        orders = {"matrix": batch + matrix[::-1], "batch": batch[::-1] + matrix, "both": batch[::-1] + matrix[::-1]}
        return {"permutation": {**orders, "rotated": axes[1:] + axes[:1], "back": axes[-1:] + axes[:-1]}[how]}

    return call("transpose", arguments)


def padded_row(before: int, after: int, **options: Any) -> Step:
    """Return a `pad` of the last axis."""
    return call(
        "pad", lambda x: {"beginningPadding": x.along("w", before), "endingPadding": x.along("w", after), **options}
    )


def padded_image(sides: Sequence[int] = (), **options: Any) -> Step:
    """Return a `pad` of the top, bottom, left and right. Without `sides`, it draws them and any open layout."""

    def arguments(x: Value) -> Arguments:
        sketch = x.builder.sketch
        if not sides:
            sketch.layout = sketch.layout or sketch.random.choice(("nchw", "nchw", "nhwc"))
        top, bottom, left, right = sides or (1, 1, 1, sketch.random.choice((0, 1)))
        before, after = (
            list(pack(sketch.layout or "nchw", n=0, c=0, h=h, w=w)) for h, w in ((top, left), (bottom, right))
        )
        return {"beginningPadding": before, "endingPadding": after, **options}

    return call("pad", arguments)


def converted(add: Callable[..., str], scale: float, zero_point: int, integer_type: str) -> Step:
    """Return a step that adds one of the conversions of `Quantization`, such as `Quantization.quantize`."""

    def convert(x: Value) -> Value:
        floats = x.builder.data_type if is_float(x.builder.data_type) else "float32"
        return x.builder.value(add(Quantization.of(scale, zero_point, integer_type, floats), x.builder.sketch, x.name))

    return subgraph(convert)
