"""Activations that are spelled out in simpler operators."""

import math

from ...expressions import Value
from .registry import formulas, like, vector


def _erf_gate(x: Value) -> Value:
    return (x / math.sqrt(2)).call("erf") + 1


def _gelu_tanh(x: Value) -> Value:
    return x * 0.5 * (((x + x**3 * 0.044715) * math.sqrt(2 / math.pi)).call("tanh") + 1)


def _gelu_tanh_factored(x: Value) -> Value:
    return x * 0.5 * ((x * math.sqrt(2 / math.pi) * (x * 0.044715 * x + 1)).call("tanh") + 1)


def _relu6(x: Value) -> Value:
    return x.call("clamp", minValue=0, maxValue=6)


def _swish(x: Value) -> Value:
    return x * x.call("sigmoid")


def _gated(activation: str, x: Value) -> Value:
    gate, other = x.split(2, x.rank - 1)
    return (_swish(gate) if activation == "swish" else gate.call(activation)) * other


formulas(
    "erf",
    gelu=lambda x: x * 0.5 * _erf_gate(x),
    gelu_halved_last=lambda x: x * _erf_gate(x) * 0.5,
    gelu_by_product=lambda x: x * (((x * math.sqrt(0.5)).call("erf") + 1) * 0.5),
)
formulas(
    "tanh",
    gelu_tanh=_gelu_tanh,
    gelu_tanh_factored=_gelu_tanh_factored,
    mish=lambda x: x * x.call("softplus").call("tanh"),
    soft_cap=lambda x: (x / 3).call("tanh") * 3,
)
formulas("gelu", bias_gelu=lambda x: (x + vector(x)).call("gelu"), geglu=lambda x: _gated("gelu", x))
formulas(
    "sigmoid",
    swish=_swish,
    quick_gelu=lambda x: x * (x * 1.702).call("sigmoid"),
    swiglu=lambda x: _swish(x) * like(x),
    swiglu_of_halves=lambda x: _gated("swish", x),
)
formulas(
    "exp",
    sigmoid=lambda x: 1 / (x.call("neg").call("exp") + 1),
    swish_by_division=lambda x: x / ((x * 1.5).call("neg").call("exp") + 1),
    softplus=lambda x: (x.call("exp") + 1).call("log"),
    elu=lambda x: x.call("where", condition=x.call("greater", b=0), falseValue=x.call("exp") - 1),
)
formulas(
    "clamp",
    hard_swish=lambda x: x * _relu6(x + 3) / 6,
    hard_sigmoid=lambda x: _relu6(x + 3) * (1 / 6),
)
formulas("hardSigmoid", gated_hard_sigmoid=lambda x: x * x.call("hardSigmoid", alpha=1 / 6, beta=0.5))
formulas(
    "relu",
    hard_swish_by_min=lambda x: x * ((x + 3).call("relu").call("min", b=6) / 6),
    prelu=lambda x: x.call("relu") - x.call("neg").call("relu") * vector(x),
    prelu_by_abs=lambda x: x.call("relu") + (x - x.call("abs")) * vector(x) * 0.5,
)
formulas(
    "max",
    leaky_relu=lambda x: x.call("max", b=x * 0.3),
    steep_leaky_relu=lambda x: x.call("max", b=x * 2.6),  # only a slope up to 1 gives leakyRelu
    clamp=lambda x: x.call("max", b=-1).call("min", b=2),
    clamp_crossed=lambda x: x.call("min", b=-1).call("max", b=2) + x,
)
formulas("abs", softsign=lambda x: x / (x.call("abs") + 1))
