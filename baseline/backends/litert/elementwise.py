"""Lowerings to LiteRT for elementwise arithmetic, comparisons and logic."""

import math
from functools import partial

from ...core.data_types import is_float
from ...support.errors import Unsupported
from .model import EIGHT_BIT_TYPES, Call, Lowering, Model, Quantization, Value
from .widening import in_float32

_DIRECT_BUILTINS = {
    "abs": "ABS",
    "add": "ADD",
    "ceil": "CEIL",
    "cos": "COS",
    "exp": "EXP",
    "floor": "FLOOR",
    "gelu": "GELU",
    "hardSwish": "HARD_SWISH",
    "log": "LOG",
    "max": "MAXIMUM",
    "min": "MINIMUM",
    "mul": "MUL",
    "neg": "NEG",
    "pow": "POW",
    "relu": "RELU",
    "roundEven": "ROUND",
    "sigmoid": "LOGISTIC",
    "sign": "SIGN",
    "sin": "SIN",
    "sqrt": "SQRT",
    "sub": "SUB",
    "tanh": "TANH",
}
_COMPARISONS = {
    "equal": "EQUAL",
    "greater": "GREATER",
    "greaterOrEqual": "GREATER_EQUAL",
    "lesser": "LESS",
    "lesserOrEqual": "LESS_EQUAL",
    "notEqual": "NOT_EQUAL",
}
_LOGICAL_OPERATORS = {
    "logicalAnd": "LOGICAL_AND",
    "logicalNot": "LOGICAL_NOT",
    "logicalOr": "LOGICAL_OR",
    "logicalXor": "NOT_EQUAL",
}


def _operands(call: Call) -> list[Value]:
    return [call[parameter] for parameter in call.node.operator.operands]


def _predicate(model: Model, builtin: str, *inputs: Value) -> Value:
    """Add a builtin whose result is bool, and return that result as WebNN's uint8."""
    if inputs[0].data_type in EIGHT_BIT_TYPES:  # comparisons need a scale below 1, which keeps the order
        inputs = tuple(model.as_quantized(value, Quantization([0.5], [0])) for value in inputs)
    return model.cast(model.add(builtin, *inputs, data_type="bool"), "uint8")


def _direct(builtin: str, model: Model, call: Call) -> Value:
    return model.add(builtin, *_operands(call))


def _comparison(builtin: str, model: Model, call: Call) -> Value:
    return _predicate(model, builtin, *_operands(call))


def _logical(builtin: str, model: Model, call: Call) -> Value:
    return _predicate(model, builtin, *(model.cast(value, "bool") for value in _operands(call)))


def _div(model: Model, call: Call) -> Value:
    if call.output.data_type in EIGHT_BIT_TYPES:
        raise Unsupported("LiteRT divides 8-bit values as quantized numbers, which rounds where WebNN truncates")
    return _direct("DIV", model, call)


def _tan(model: Model, call: Call) -> Value:
    return model.add("DIV", _direct("SIN", model, call), _direct("COS", model, call))


def _is_infinite(model: Model, call: Call) -> Value:
    if not is_float(call["a"].data_type):
        raise Unsupported("LiteRT has no builtin for isInfinite, and an integer has no infinity to compare with")
    return _predicate(model, "EQUAL", _direct("ABS", model, call), model.scalar(math.inf, call["a"]))


def _where(model: Model, call: Call) -> Value:
    return model.select(model.cast(call["condition"], "bool"), call["trueValue"], call["falseValue"])


LOWERINGS: dict[str, Lowering] = {
    **{name: partial(_direct, builtin) for name, builtin in _DIRECT_BUILTINS.items()},
    **{name: partial(_comparison, builtin) for name, builtin in _COMPARISONS.items()},
    **{name: partial(_logical, builtin) for name, builtin in _LOGICAL_OPERATORS.items()},
    "cast": lambda model, call: model.cast(call["input"], call["dataType"]),
    "div": _div,
    "isInfinite": _is_infinite,
    "isNaN": lambda model, call: _predicate(model, "NOT_EQUAL", call["a"], call["a"]),
    "reciprocal": lambda model, call: model.add("DIV", model.scalar(1, call["input"]), call["input"]),
    "tan": in_float32(_tan),
    "where": _where,
}
