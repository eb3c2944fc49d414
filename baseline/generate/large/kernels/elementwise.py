"""Operators that work element by element, with their operands broadcast."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ....core.data_types import Array, Shape
from ....ops import OPERATORS
from ..net import Net
from .kernel import AROUND_AN_AXIS, Kernel

_UNARY = (
    *("abs", "neg", "sign", "ceil", "floor", "roundEven", "reciprocal", "sqrt", "exp", "log", "sin", "cos", "tan"),
    *("erf", "relu", "clamp", "leakyRelu", "elu", "gelu", "hardSwish", "hardSigmoid", "linear", "sigmoid", "softplus"),
    *("softsign", "tanh", "identity", "isNaN", "isInfinite", "logicalNot", "cast"),
)
_COMPARISONS = ("equal", "notEqual", "greater", "greaterOrEqual", "lesser", "lesserOrEqual")
_LOGICAL = ("logicalAnd", "logicalOr", "logicalXor", "logicalNot")
_COMMON = ("add", "mul", "prelu")
_OTHER_BINARY = ("sub", "div", "pow", "max", "min", *_COMPARISONS, *_LOGICAL[:-1])
_OPTIONS: dict[str, dict[str, object]] = {
    "clamp": {"minValue": -1, "maxValue": 3},
    "linear": {"alpha": 1.5, "beta": 7},
    "cast": {"dataType": "int32"},
}
_POSITIVE = ("reciprocal", "sqrt", "log", "div", "pow")
_SOUGHT = {"isNaN": np.nan, "isInfinite": np.inf}


def _values(operator: str, net: Net, shape: Shape) -> Array:
    if operator in _LOGICAL:
        return net.random.integers(shape, 0, 1)
    if operator in _COMPARISONS:
        return net.random.integers(shape, -2, 2)
    values = net.distinct(shape)
    if operator in _SOUGHT:
        return np.where(net.random.signs(shape) > 0, _SOUGHT[operator], values)
    if operator == "tan":
        return values / 4
    return np.abs(values) + 0.25 if operator in _POSITIVE else values


def _call(operator: str, net: Net, **sizes: int) -> None:
    """A second operand has one value for each place on the middle axis."""
    shape, data_type = tuple(sizes.values()), "uint8" if operator in _LOGICAL else ""
    shapes = zip(OPERATORS[operator].operands, (shape, (*shape[1:-1], 1)))
    operands = {parameter: net.input(_values(operator, net, shape), data_type) for parameter, shape in shapes}
    net.call(operator, **operands, **_OPTIONS.get(operator, {}))


def _where(net: Net, outer: int, axis: int, inner: int) -> None:
    net.call(
        "where",
        condition=net.input(net.random.integers((outer, axis, inner), 0, 1), "uint8"),
        trueValue=net.input(net.distinct((outer, 1, inner))),
        falseValue=net.input(net.distinct((axis, 1))),
    )


def _grid(net: Net, axis: int) -> dict[str, str]:
    return {
        "scale": net.constant("scale", np.ldexp(1.0, net.random.integers((1, axis, 1), -5, -3))),
        "zeroPoint": net.constant("zeroPoint", net.random.integers((1, axis, 1), -9, 9), "int8"),
    }


def _quantize(net: Net, outer: int, axis: int, inner: int) -> None:
    """Each value lies an eighth of a step or more from a tie, which the core suite covers."""
    values = net.random.integers((outer, axis, inner), -127, 127) / np.float32(32) + np.float32(1 / 128)
    net.call("quantizeLinear", input=net.input(values), **_grid(net, axis))


def _dequantize(net: Net, outer: int, axis: int, inner: int) -> None:
    x = net.input(net.random.integers((outer, axis, inner), -128, 127), "int8")
    net.call("dequantizeLinear", input=x, **_grid(net, axis))


def kernels() -> Iterator[Kernel]:
    for operator in _UNARY:
        sizes, has_floats = {"rows": 2, "columns": 3}, operator not in _LOGICAL
        yield Kernel(operator, partial(_call, operator), sizes, has_floats=has_floats, is_flat=True)
    for operator in (*_COMMON, *_OTHER_BINARY):
        has_floats, is_flat = operator not in _LOGICAL, operator not in _COMMON
        yield Kernel(operator, partial(_call, operator), AROUND_AN_AXIS, has_floats=has_floats, is_flat=is_flat)
    for operator, build in (("where", _where), ("quantizeLinear", _quantize), ("dequantizeLinear", _dequantize)):
        yield Kernel(operator, build, AROUND_AN_AXIS)
