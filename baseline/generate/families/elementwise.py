"""Element-wise operators of one operand."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...accuracy.expected import ACCURACY
from ...core.data_types import SPEC_TYPES, TYPES, is_float
from ..draw import FAMILIES, Draw, Family
from ..values import Domain, truth_values
from .common import (
    COPIES,
    OPEN_VALUES,
    ORDERS,
    ORDERS_INTEGERS,
    WRAPS,
    beyond_narrower_types,
)

_CURVES = {"landmarks": "", "moderate": "", "small": "", "infinities": "", **OPEN_VALUES}
_TAILED = _CURVES | {"wide": "", "tails": ACCURACY, "limits": ACCURACY}
_UNDEFINED_AT_INFINITY = _TAILED | {"infinities": "limit-at-infinity"}  # the spec's formula gives NaN there
_POSITIVE = Domain(0.05, 9)
_MODEST = Domain(reach=0.4)
_INTEGER_STYLES = {"abs": WRAPS, "neg": WRAPS}
_FACTORS = (None, 0, 1, -0.7, 0.3, 2.6)
_OFFSETS = (None, 0, -0.4, 0.8)


def _lone(draw: Draw) -> None:
    draw.primary_input()


def _lone_truth(draw: Draw) -> None:
    draw.primary_input(values=truth_values(draw.random, math.prod(draw.shape)))


def _unary(names: str, styles: Mapping[str, str], domain: Domain | None = None, **choices: Sequence[Any]) -> None:
    for name in names.split():
        FAMILIES[name] = Family(
            _lone,
            choices,
            domains={"": domain or Domain()},
            styles=styles,
            integer_styles=_INTEGER_STYLES.get(name, {"wide": "", "negative": "", "zeros": ""}),
            positional=False,
            real_work={"alpha": 0.3} if "alpha" in choices else {},
        )


_unary("abs neg relu sign", _CURVES | {"wide": "", "limits": ""})
_unary("identity", COPIES)
for _name, _needs in (("isNaN", "nans"), ("isInfinite", "infinities")):
    _unary(_name, COPIES | {"limits": ""})
    FAMILIES[_name] = replace(FAMILIES[_name], needs=_needs)
FAMILIES["logicalNot"] = Family(_lone_truth, positional=False)
_unary("ceil floor roundEven", _CURVES | {"wide": "", "halves": "", "limits": ""})
_unary("reciprocal", _CURVES | {"wide": ""}, Domain(reach=0.9))
_unary("sqrt log", _CURVES | {"wide": "", "negative": "nan"}, _POSITIVE)
_unary("exp", _CURVES | {"tails": ACCURACY})
_unary("sin cos", _CURVES | {"infinities": "nan", "wide": ACCURACY}, Domain(-7, 7, reach=0.3))
_unary("tan", _CURVES | {"infinities": "nan"}, Domain(-1.3, 1.3))
_unary("erf sigmoid softplus", _TAILED, _MODEST)
_unary("tanh softsign gelu", _UNDEFINED_AT_INFINITY, _MODEST)
_unary("hardSwish", _UNDEFINED_AT_INFINITY | {"overflowing": "accumulator"}, _MODEST)
_unary("elu", _TAILED, _MODEST, alpha=_FACTORS)
_unary("leakyRelu", _CURVES | {"wide": ""}, _MODEST, alpha=_FACTORS)
_unary("hardSigmoid linear", _CURVES | {"wide": ""}, _MODEST, alpha=_FACTORS, beta=_OFFSETS)
for _name in ("erf", "sigmoid", "softplus", "tanh", "softsign", "gelu", "hardSwish", "elu", "hardSigmoid"):
    FAMILIES[_name] = replace(FAMILIES[_name], extras=[{"shape": (96,), "values": "every-exponent", "plain": True}])


def _bound(draw: Draw, kind: str | None, side: int) -> float | None:
    """A limit below (-1) or above (1) the middle of the data."""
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
    styles=ORDERS,
    integer_styles=ORDERS_INTEGERS,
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
