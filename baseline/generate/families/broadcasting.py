"""How the test generators call the element-wise operators that broadcast two or three operands."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...core.data_types import Shape
from ...support.integers import ceil_div
from ..draw import FAMILIES, Draw, Family
from ..expressions import Value
from ..settings import SETTINGS, Arguments, Setting, Settings, for_each_axis
from ..shapes import with_unit_axes
from ..values import Domain, truth_values
from .common import (
    ADDED_AXES,
    ADVISORY_STYLES,
    BROADCASTS,
    COPY_STYLES,
    EVERY_BROADCAST,
    INTEGER_ORDER_STYLES,
    ORDER_STYLES,
    PRESENT,
    WRAPPING_STYLES,
    broadcast_pair,
    can_broadcast,
)


def _partner_shape(draw: Draw, wanted: Shape, actual: Shape) -> Shape:
    """Return the second operand's shape. If both are to be broadcast, it is longer on a size-1 axis of a given one."""
    if draw.given is None or not draw["broadcast"].startswith("both") or 1 not in actual:
        return wanted
    grown = draw.random.choice([axis for axis, size in enumerate(actual) if size == 1])
    return tuple(2 if axis == grown else size for axis, size in enumerate(with_unit_axes(actual, [0])))


def _binary(draw: Draw, logical: bool = False, compares: bool = False) -> None:
    """Draw a call of two operands. With the choice "swap", the smaller one comes first."""
    first, second = draw.operator.operands[:: -1 if draw["swap"] else 1]
    shape, other = broadcast_pair(draw, draw.shape, draw["broadcast"])
    shape = draw.primary_input(shape, truth_values(draw.random, math.prod(shape)) if logical else None, first)
    other = _partner_shape(draw, other, shape)
    count = math.prod(other)
    if shared := draw.existing(lambda existing: can_broadcast(existing, shape)):
        draw.set(**{second: shared})
    elif logical:
        draw.operand(second, other, truth_values(draw.random, count))
    elif compares:
        draw.operand(second, other, _partly_equal(draw, first, second, other))
    elif "exponent" in draw.recipe.choices:  # kernels have special code for each of these exponents
        draw.operand(second, other, [draw["exponent"]])
    else:
        draw.operand(second, other, draw.values(second, count))


def _partly_equal(draw: Draw, first: str, second: str, shape: Shape) -> list[Any]:
    """Return values for a comparison's second operand, a third of which equal their counterpart in the first."""
    primary_input = draw.sketch.values[draw.arguments[first]]
    full = np.broadcast_shapes(primary_input.shape, shape)
    corner = (0,) * (len(full) - len(shape)) + tuple(slice(size) for size in shape)
    equals = np.ravel(np.broadcast_to(primary_input, full)[corner]).tolist()
    values = list(draw.values(second, len(equals)))
    # Equality with an inexact value would have no certain result.
    if draw.sketch.tracker.radii[draw.arguments[first]] is None:
        for i in draw.random.sample(range(len(values)), ceil_div(len(values), 3)):
            values[i] = equals[i]
    return values


def _pair(
    names: str,
    styles: Mapping[str, str],
    integer_styles: Mapping[str, str],
    extras: Sequence[Mapping[str, Any]] = (),
    draw: Callable[[Draw], None] = _binary,
    **domains: Domain,
) -> None:
    """Register the same `Family` for each of these binary operators. `domains` are by parameter."""
    for name in names.split():
        FAMILIES[name] = Family(
            draw,
            {"broadcast": BROADCASTS, "swap": PRESENT},
            domains=domains,
            styles=styles,
            integer_styles=integer_styles,
            positional=False,
            extras=[*EVERY_BROADCAST, ADDED_AXES, *extras],
            real_work={"broadcast": "both"},
        )


def _share(numerator: int, denominator: int) -> Any:
    """Return a `Domain.limit` that is this fraction of the type's maximum."""
    return lambda highest, count: highest * numerator // denominator


_ARITHMETIC = {"wide": "", "landmarks": "", "close": "", "infinities": "", **ADVISORY_STYLES}
_HALF = (-60, 60)
_pair(
    "equal notEqual greater greaterOrEqual lesser lesserOrEqual",
    ORDER_STYLES | {"nans": "", "signed-zeros": "", "small": ""},
    INTEGER_ORDER_STYLES,
    draw=partial(_binary, compares=True),
)
_pair("max min", ORDER_STYLES, INTEGER_ORDER_STYLES)
_pair("logicalAnd logicalOr logicalXor", {}, {}, draw=partial(_binary, logical=True))
_pair(
    "add",
    _ARITHMETIC,
    WRAPPING_STYLES,
    a=Domain(integers=_HALF, limit=_share(3, 4)),
    b=Domain(integers=_HALF, limit=_share(1, 4)),
)
_pair(
    "sub",
    _ARITHMETIC,
    WRAPPING_STYLES | {"close": ""},
    a=Domain(integers=_HALF, unsigned=(120, 250), limit=_share(3, 4)),
    b=Domain(integers=_HALF, unsigned=(0, 120), limit=_share(1, 4)),
)
_pair(
    "mul",
    _ARITHMETIC,
    WRAPPING_STYLES,
    a=Domain(integers=(-18, 18), reach=0.45, limit=_share(1, 7)),
    b=Domain(integers=(-7, 7), reach=0.45, limit=lambda highest, count: 7),
)
_pair(
    "div",
    _ARITHMETIC,
    {"wide": "", "negative": "", "close": ""},
    a=Domain(reach=0.45),
    b=Domain(integers=(-13, 13), reach=0.45, nonzero=True, limit=lambda highest, count: math.isqrt(highest)),
)
_pair(
    "pow",
    {
        "landmarks": "",
        "small-whole": "",
        "negative": "nan",
        "large": "",
        "row-of-zeros": "",
        "zeros": "",
        "nans": "nan",
    },
    {"wide": "", "row-of-zeros": "", "overflowing": "integer-overflow"},
    [
        {
            "values": "landmarks",
            "shape": (28,),
            "choices": {"broadcast": "scalar", "swap": False, "constants": "weights", "exponent": exponent},
        }
        for exponent in (0, 1, 2, 3, 0.5, -0.5, -1, -2)
    ],
    a=Domain(0.1, 4, signed_styles=True, integers=(-5, 5), limit=lambda highest, count: round(highest ** (1 / 3)) - 1),
    b=Domain(-3, 3, integers=(0, 3), limit=lambda highest, count: 3),
)
_pair(
    "prelu",
    _ARITHMETIC,
    WRAPPING_STYLES,
    input=Domain(integers=(-18, 18), reach=0.45, limit=_share(1, 7)),
    slope=Domain(-2, 2, integers=(-7, 7), reach=0.45, limit=lambda highest, count: 7),
)


def _where(draw: Draw) -> None:
    """Draw a call of `where`. The choice "small" names the operand that is broadcast."""
    shapes = dict.fromkeys(draw.operator.operands, draw.shape)
    other = draw.random.choice([name for name in shapes if name != draw["small"]])
    shapes[other], shapes[draw["small"]] = broadcast_pair(draw, draw.shape, draw["broadcast"])
    if draw["broadcast"].startswith("both"):  # then no operand has the whole shape
        third = next(name for name in shapes if name not in (other, draw["small"]))
        shapes[third] = broadcast_pair(draw, draw.shape, "inner")[1]
    shape = draw.primary_input(shapes["trueValue"])
    draw.operand("falseValue", shapes["falseValue"])
    if shared := draw.existing(lambda existing: can_broadcast(existing, shape), "uint8"):
        draw.set(condition=shared)
    else:
        truths = truth_values(draw.random, math.prod(shapes["condition"]))
        draw.operand("condition", shapes["condition"], truths, "uint8")


FAMILIES["where"] = Family(
    _where,
    {"broadcast": BROADCASTS, "small": ("condition", "trueValue", "falseValue")},
    styles=COPY_STYLES,
    integer_styles={"wide": ""},
    positional=False,
    extras=[{"rank": 3, "choices": {"broadcast": extra["choices"]["broadcast"]}} for extra in EVERY_BROADCAST],
    real_work={"broadcast": "both"},
)


def _constant_along(parameter: str, x: Value, letter: str) -> Arguments:
    """Return a constant that varies along one axis of `x`, without leading axes of size 1."""
    return {parameter: x.builder.weights(*x.along(letter, x.size(letter), 1)[x.axis(letter) :])}


def _with_constant(parameter: str = "b", *, each_shape: bool = False) -> dict[str, Setting]:
    """Return the settings of arithmetic with a constant. A fusion may take any of its shapes for a bias or a scale."""
    axes = for_each_axis(partial(_constant_along, parameter))
    scalar: dict[str, Setting] = {"scalar": lambda x: {parameter: x.builder.weights()}}
    if not each_shape:
        return {"": axes[""], **scalar}
    return {
        **axes,
        **scalar,
        "whole": lambda x: {parameter: x.builder.weights(*x.shape)},
        "full-rank": lambda x: {parameter: x.builder.weights(*x.along("c", x.size("c"), 1))},
        "higher-rank": lambda x: {parameter: x.builder.weights(*[1] * (x.rank + 1))},
    }


SETTINGS["add"] = Settings(
    "addition",
    _with_constant(each_shape=True),
    idle=lambda x: {"b": 0},
    undoing={"sub": ({"b": 3}, "sub", {"b": 3})},
    leads=True,
    drawn={"broadcast": "vector"},
)
SETTINGS["sub"] = Settings(
    "addition", _with_constant() | {"from": lambda x: {**_constant_along("a", x, "c"), "b": x}}, lambda x: {"b": 0}
)
SETTINGS["mul"] = Settings(
    "scaling",
    _with_constant(each_shape=True) | {"positive": lambda x: {"b": x.builder.weights(positive=True)}},
    idle=lambda x: {"b": 1},
    undoing={"div": ({"b": -3}, "div", {"b": -3})},
    leads=True,
    drawn={"broadcast": "vector"},
)
SETTINGS["div"] = Settings("scaling", _with_constant(), lambda x: {"b": 1})
SETTINGS["max"] = Settings("clipping", _with_constant())
SETTINGS["min"] = Settings("clipping", _with_constant())
SETTINGS["pow"] = Settings("activation", {"": {"b": 2}}, lambda x: {"b": 1})
SETTINGS["prelu"] = Settings("activation", for_each_axis(partial(_constant_along, "slope")))


def _masked(x: Value) -> Arguments:
    """Return the arguments of `where` that replace every third element by a constant."""
    mask = (np.arange(math.prod(x.shape)) % 3 != 1).astype(np.uint8).reshape(x.shape)
    return {"condition": x.builder.source("condition", mask, constant=False), "falseValue": x.builder.weights()}


def _compared(x: Value) -> Value:
    return x.call("greater", **_constant_along("b", x, "c")).call("cast", dataType=x.tensor.data_type)


SETTINGS["greater"] = Settings("selection", {"": _compared})
SETTINGS["where"] = Settings("selection", {"": _masked})
