"""The rules about constants: their special values and shapes, and the values that are computed from them alone."""

from collections.abc import Iterator
from functools import partial
from itertools import product

from ...draw import data_types_of
from ..chain import Chain
from ..inputs import COMPUTED_WEIGHTS
from ..steps import ACTING, LEADING, STEPS, USUAL, Step, effect, ranks, steps_of, with_number
from ..wirings import BROADCAST_OPERANDS
from .common import (
    CHANNEL_SUM,
    CLASS_PAIRS,
    FOLDED,
    LAYER_KINDS,
    LAYERS,
    MAIN_LAYERS,
    before_and_after,
    named,
    of_kinds,
    rule,
    with_one_image,
)

_NEUTRAL = {"add": ("ab", 0), "sub": ("ab", 0), "mul": ("ab", 1), "div": ("b", 1), "pow": ("b", 1)}
_FORMS = ("higher-rank", "larger", "per-channel", "but-one", "nearly")


@rule
def _scalars() -> Iterator[Chain]:
    """Yield chains of arithmetic with a scalar 0, 1 or -1, alone and beside operators that absorb scalars."""
    neighbours = of_kinds(LEADING, *LAYER_KINDS, "addition", "scaling", "clipping")
    for operator, side, value in product(("add", "sub", "mul", "div", "pow", "max", "min"), "ab", (0, 1, -1)):
        if (operator, side, value) in (("div", "b", 0), ("pow", "a", 0), ("pow", "a", -1)):  # no finite result
            continue
        step = with_number(operator, side, value)
        divides = (operator, side) == ("div", "a") or (operator, value) == ("pow", -1)
        yield from (Chain((step,), data_type=data_type) for data_type in ("float32", "float16"))
        yield from [] if divides or operator == "pow" else [Chain((step,), data_type="int32")]
        yield from (Chain((step, other)) for other in neighbours)
        yield from (Chain((other, step)) for other in ([] if divides else neighbours))


@rule
def _seeming_no_ops() -> Iterator[Chain]:
    """Yield chains such as `x + 0` and `x * 1` whose constant has another shape, or is only nearly 0 or 1."""
    calls = [(operator, side, value) for operator, (sides, value) in _NEUTRAL.items() for side in sides]
    for (operator, side, value), form in product([*calls, ("mul", "b", 0), ("pow", "b", 0)], _FORMS):
        if (operator, form) == ("pow", "nearly"):  # undefined for a negative base
            continue
        step = with_number(operator, side, value, form)
        yield from (Chain((step,), rank=rank, wiring=wiring) for rank in (1, 3) for wiring in ("", "then-neg"))
        if form != "nearly" and (operator, value) != ("mul", 0):  # a sum's error bound, or zeros, would hide a fault
            neighbours = [CHANNEL_SUM, *named("conv2d matmul relu concat transpose")]
            yield from map(with_one_image, before_and_after([step], neighbours))


@rule
def _known_values() -> Iterator[Chain]:
    """Yield chains such as `max(x * 0, y)`, whose first step ignores the values of `x`, where `y` has another shape.

    An optimizer that replaces `x * 0` by a scalar loses its shape, which the result must still be broadcast to.
    """
    known = [with_number(*call) for call in (("mul", "b", 0), ("div", "a", 0), ("pow", "b", 0), ("pow", "a", 1))]
    for steps, side in product(product(known, named("add sub max min")), ("second", "first")):
        yield from (Chain(steps, wiring=f"{side}-operand={kind}") for kind in BROADCAST_OPERANDS)


@rule
def _constant_inputs() -> Iterator[Chain]:
    """Yield chains on a constant. Optimizers fold them with kernels of their own, or take a vector for a shape."""
    on_constants, difference = partial(Chain, wiring="of-constants"), STEPS["sub"]
    yield from (on_constants((step,)) for step in ACTING)
    yield from map(on_constants, CLASS_PAIRS)
    for step, rank, data_type in product(USUAL, (1, 2), ("float32", "int32", "int64")):
        if rank in ranks(step.operator) and _takes(data_type, step):
            for steps in ((step,), (difference, step)):
                yield on_constants(steps, rank=rank, data_type=data_type)


def _takes(data_type: str, step: Step) -> bool:
    return data_type == "float32" or (data_type in data_types_of(step.operator) and step.kind != "conversion")


@rule
def _special_weights() -> Iterator[Chain]:
    """Yield one-layer chains whose weights are computed by other nodes, or whose bias is 0 or scale is 1."""
    for step in ACTING:
        if effect(step).has_weights:
            kinds = COMPUTED_WEIGHTS if step in (*USUAL, *MAIN_LAYERS) else ("negated-weights", "expanded-weights")
            yield from (with_one_image((step,), wiring="then-neg", inputs=kind) for kind in kinds)
    for steps, kind in product(product(MAIN_LAYERS, FOLDED), ("transposed-weights", "float16-weights", "zero-bias")):
        yield with_one_image(steps, inputs=kind)
    for step in [*LAYERS, *of_kinds(ACTING, "normalization")]:
        yield Chain((step,), wiring="then-neg", inputs="zero-bias")
        if step.kind == "normalization":
            yield Chain((step,), wiring="then-neg", inputs="unit-scale")


@rule
def _integer_arithmetic() -> Iterator[Chain]:
    """Yield each pair of arithmetic operators on integers, whose division a rewrite for floats gets wrong."""
    steps = [*steps_of("sub", "div"), *named("add mul mul:scalar max min neg abs reduceSum")]
    for pair, wiring in product(product(steps, repeat=2), ("then-neg", "of-constants")):
        if wiring == "then-neg" or any(step.operator == "div" for step in pair):
            yield Chain(pair, rank=2, data_type="int32", wiring=wiring)
