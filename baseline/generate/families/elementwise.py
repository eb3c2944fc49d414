"""How the test generators call the element-wise operators that have one operand."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...accuracy.expected import ACCURACY
from ...core.data_types import SPEC_TYPES, TYPES, is_float
from ..draw import FAMILIES, Draw, Family
from ..settings import SETTINGS, Settings
from ..values import Domain, truth_values
from .common import (
    ADVISORY_STYLES,
    COPY_STYLES,
    INTEGER_ORDER_STYLES,
    ORDER_STYLES,
    WRAPPING_STYLES,
    beyond_narrower_types,
)

_CURVE_STYLES = {"landmarks": "", "moderate": "", "small": "", "infinities": "", **ADVISORY_STYLES}
_TAIL_STYLES = _CURVE_STYLES | {"wide": "", "tails": ACCURACY, "limits": ACCURACY}
_UNDEFINED_AT_INFINITY = _TAIL_STYLES | {"infinities": "limit-at-infinity"}  # the spec's formula gives NaN there
_POSITIVE = Domain(0.05, 9)
_MODEST = Domain(reach=0.4)
_INTEGER_STYLES = {"abs": WRAPPING_STYLES, "neg": WRAPPING_STYLES}
_FACTORS = (None, 0, 1, -0.7, 0.3, 2.6)
_OFFSETS = (None, 0, -0.4, 0.8)


def _logical_not(draw: Draw) -> None:
    draw.primary_input(values=truth_values(draw.random, math.prod(draw.shape)))


def _unary(names: str, styles: Mapping[str, str], domain: Domain | None = None, **choices: Sequence[Any]) -> None:
    """Register the same `Family` for each of these operators."""
    for name in names.split():
        FAMILIES[name] = Family(
            Draw.primary_input,
            choices,
            domains={"": domain or Domain()},
            styles=styles,
            integer_styles=_INTEGER_STYLES.get(name, {"wide": "", "negative": "", "zeros": ""}),
            positional=False,
            real_work={"alpha": 0.3} if "alpha" in choices else {},
        )


_unary("abs neg relu sign", _CURVE_STYLES | {"wide": "", "limits": ""})
_unary("identity", COPY_STYLES)
for _name, _needs in (("isNaN", "nans"), ("isInfinite", "infinities")):
    _unary(_name, COPY_STYLES | {"limits": ""})
    FAMILIES[_name] = replace(FAMILIES[_name], needs=_needs)
FAMILIES["logicalNot"] = Family(_logical_not, positional=False)
_unary("ceil floor roundEven", _CURVE_STYLES | {"wide": "", "halves": "", "limits": ""})
_unary("reciprocal", _CURVE_STYLES | {"wide": ""}, Domain(reach=0.9))
_unary("sqrt log", _CURVE_STYLES | {"wide": "", "negative": "nan"}, _POSITIVE)
_unary("exp", _CURVE_STYLES | {"tails": ACCURACY})
_unary("sin cos", _CURVE_STYLES | {"infinities": "nan", "wide": ACCURACY}, Domain(-7, 7, reach=0.3))
_unary("tan", _CURVE_STYLES | {"infinities": "nan"}, Domain(-1.3, 1.3))
_unary("erf sigmoid softplus", _TAIL_STYLES, _MODEST)
_unary("tanh softsign gelu", _UNDEFINED_AT_INFINITY, _MODEST)
_unary("hardSwish", _UNDEFINED_AT_INFINITY | {"overflowing": "accumulator"}, _MODEST)
_unary("elu", _TAIL_STYLES, _MODEST, alpha=_FACTORS)
_unary("leakyRelu", _CURVE_STYLES | {"wide": ""}, _MODEST, alpha=_FACTORS)
_unary("hardSigmoid linear", _CURVE_STYLES | {"wide": ""}, _MODEST, alpha=_FACTORS, beta=_OFFSETS)
for _name in ("erf", "sigmoid", "softplus", "tanh", "softsign", "gelu", "hardSwish", "elu", "hardSigmoid"):
    FAMILIES[_name] = replace(FAMILIES[_name], extras=[{"shape": (96,), "values": "every-exponent", "plain": True}])


def _bound(draw: Draw, kind: str | None, side: int) -> float | None:
    """Return a limit for `clamp` of the given kind: the lower one if `side` is -1, and the upper one if it is 1."""
    floats, unsigned = is_float(draw.data_type), not TYPES[draw.data_type].is_signed
    if kind == "inside":
        if draw.recipe.values in ("wide", "close") and not floats:
            data = sorted(draw.sketch.values[draw.arguments["input"]].ravel().tolist())
            return int(data[len(data) // 2 + side * len(data) // 4]) - side
        middle, reach = (60, 40) if unsigned else (0, 80)
        steps = middle + side * draw.random.randrange(reach // 4, reach)
        return round(steps * 0.031, 3) if floats else steps
    if kind == "opposite":  # both limits on one side of zero
        return 1 if side < 0 else 70 if unsigned else -1
    if kind == "beyond-type":
        return side * (1e39 if floats else TYPES[draw.data_type].highest * 2 + 7)
    if kind == "large":
        return beyond_narrower_types(draw.data_type) * (side if not unsigned else side > 0)
    return {None: None, "zero": 0, "infinite": side * math.inf, "nan": math.nan, "fraction": 50 + side * 20.75}[kind]


def _clamp(draw: Draw) -> None:
    draw.primary_input()
    lowest, highest = _bound(draw, draw["minValue"], -1), _bound(draw, draw["maxValue"], 1)
    if lowest is not None and highest is not None and lowest > highest:
        lowest, highest = highest, lowest
    draw.set(minValue=lowest, maxValue=highest)


_LIMITS = (None, "zero", "inside", "opposite", "infinite", "beyond-type")
FAMILIES["clamp"] = Family(
    _clamp,
    {"minValue": _LIMITS, "maxValue": _LIMITS},
    styles=ORDER_STYLES,
    integer_styles=INTEGER_ORDER_STYLES,
    positional=False,
    real_work={"minValue": "inside", "maxValue": "inside"},
    extras=[
        *(
            {"data_type": data_type, "values": values, "choices": {"minValue": low, "maxValue": high}}
            for data_type in SPEC_TYPES
            for values, low, high in [
                ("wide", "large", "large"),
                ("close", "inside", "inside"),
                ("ordinary", "beyond-type", "beyond-type"),
                ("infinities" if is_float(data_type) else "wide", None, None),
            ]
        ),
        {"choices": {"minValue": "nan", "maxValue": "inside"}, "advisory": "nan"},
        {"choices": {"minValue": "inside", "maxValue": "nan"}, "advisory": "nan"},
        {
            "data_type": "int32",
            "choices": {"minValue": "fraction", "maxValue": "fraction"},
            "advisory": "option-rounding",
        },
    ],
)

SETTINGS["identity"] = Settings(idle=lambda x: {})
SETTINGS["relu"] = Settings("clipping", {"": {}}, leads=True, drawn={}, drawn_twice=[{}, {}])
SETTINGS["clamp"] = Settings(
    "clipping",
    {
        "": {"minValue": -1, "maxValue": 2},
        "relu6": {"minValue": 0, "maxValue": 6},
        "negative": {"minValue": -3, "maxValue": -1},
        "from-one": {"minValue": 1},
    },
    idle=lambda x: {},
    drawn={"minValue": "inside", "maxValue": "inside"},
    drawn_twice=[{"minValue": "inside", "maxValue": "inside"}, {"minValue": "opposite", "maxValue": None}],
)
SETTINGS["leakyRelu"] = Settings(
    "activation",
    {"": {"alpha": 0.3}, "steep": {"alpha": 2.6}, "negative": {"alpha": -0.7}},
    idle=lambda x: {"alpha": 1},
    leads=True,
    drawn_twice=[{"alpha": 0.3}, {"alpha": 2.6}],
)
SETTINGS["elu"] = Settings("activation", {"": {"alpha": 0.6}})
SETTINGS["hardSigmoid"] = Settings("activation", {"": {"alpha": 0.3, "beta": 0.4}})
for _name in ("abs", "exp", "gelu", "hardSwish", "roundEven", "sigmoid", "softplus", "tanh"):
    SETTINGS[_name] = Settings("activation", {"": {}})
SETTINGS["neg"] = Settings("scaling", {"": {}}, undoing={"neg": ({}, "neg", {})}, drawn={}, drawn_twice=[{}, {}])
SETTINGS["linear"] = Settings(
    "scaling",
    {"": {"alpha": -0.7, "beta": 0.8}},
    drawn_twice=[{"alpha": 2.6, "beta": 0.8}, {"alpha": -0.7, "beta": -0.4}],
)
