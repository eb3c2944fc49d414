"""Lowerings to LiteRT for activations that take options, or that need several builtins."""

import math

from ...core.data_types import cast_number
from .model import Call, Lowering, Model, Value
from .widening import in_float32

_BOUNDED_RELUS = {(0, 6): "RELU6", (-1, 1): "RELU_N1_TO_1", (0, 1): "RELU_0_TO_1"}
_SOFTSIGN_SATURATION = 2.0**26  # from here on, x / (1 + |x|) rounds to 1 in float32


def _clamp(model: Model, call: Call) -> Value:
    value: Value = call["input"]
    bounds = (call["minValue"], call["maxValue"])
    if value.data_type == "float32" and bounds in _BOUNDED_RELUS:
        return model.add(_BOUNDED_RELUS[bounds], value)
    for builtin, bound in zip(("MAXIMUM", "MINIMUM"), bounds):
        if bound is not None and not math.isnan(cast_number(bound, value.data_type)):
            value = model.add(builtin, value, model.scalar(bound, value))
    return value


def _leaky_relu(model: Model, call: Call) -> Value:
    return model.add("LEAKY_RELU", call["input"], alpha=call.number("alpha"))


def _prelu(model: Model, call: Call) -> Value:
    input = model.expand(call["input"], call.output.shape)  # PRELU broadcasts only the slope
    return model.add("PRELU", input, call["slope"])


def _elu(model: Model, call: Call) -> Value:
    x = call["input"]
    unscaled = model.add("ELU", x)
    if call["alpha"] == 1:
        return unscaled
    is_negative = model.add("LESS", x, model.scalar(0, x), data_type="bool")
    return model.select(is_negative, model.add("MUL", unscaled, model.scalar(call["alpha"], x)), x)


def _linear(model: Model, call: Call) -> Value:
    alpha, beta = (model.scalar(call.number(option), call["input"]) for option in ("alpha", "beta"))
    return model.add("ADD", model.add("MUL", call["input"], alpha), beta)


def _softsign(model: Model, call: Call) -> Value:
    x = model.clamp(call["input"], -_SOFTSIGN_SATURATION, _SOFTSIGN_SATURATION)  # unclamped, infinity would give NaN
    return model.add("DIV", x, model.add("ADD", model.add("ABS", x), model.scalar(1, x)))


LOWERINGS: dict[str, Lowering] = {
    "clamp": _clamp,
    "elu": _elu,
    "hardSigmoid": in_float32(lambda model, call: model.add("RELU_0_TO_1", _linear(model, call))),
    "leakyRelu": _leaky_relu,
    "linear": in_float32(_linear),
    "prelu": _prelu,
    "softsign": in_float32(_softsign),
}
