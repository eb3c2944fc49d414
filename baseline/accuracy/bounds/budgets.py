"""The budget that the Web Platform Tests give each inexact operator."""

import math

from ...graph.program import Node
from ..allowance import EXACT, Tolerance
from .call import Call

# operator: (float32, float16)
_ULPS = {
    **dict.fromkeys(["add", "sub", "mul", "sqrt", "prelu", "dequantizeLinear", "lstmCell"], (1, 1)),
    **dict.fromkeys(["div", "reciprocal", "hardSigmoid", "linear"], (2, 2)),
    **dict.fromkeys(["softsign", "gruCell", "lstm"], (3, 3)),
    **dict.fromkeys(["batchNormalization", "gru"], (6, 6)),
    **dict.fromkeys(["elu", "gelu", "softplus"], (18, 18)),
    "exp": (32, 1),
    "hardSwish": (4, 4),
    "instanceNormalization": (840, 8400),
    "layerNormalization": (14, 14),
    "leakyRelu": (1, 2),
    "pow": (32, 2),
    "sigmoid": (34, 10),
    "tanh": (16, 16),
}
_ABSOLUTE = {**dict.fromkeys(["sin", "cos", "tan", "erf"], (2.0**-10, 2.0**-9)), "log": (2.0**-10, 2.0**-10)}
# operator: (ULPs for each term, ULPs more)
_BY_TERMS = {
    **dict.fromkeys(["reduceSum", "reduceL1", "reduceProduct"], (1, 0)),
    **dict.fromkeys(["reduceMean", "averagePool2d", "l2Pool2d"], (1, 2)),
    **dict.fromkeys(["reduceSumSquare", "matmul", "gemm", "conv2d", "convTranspose2d"], (2, 0)),
    "cumulativeSum": (1, -1),
    "reduceL2": (2, 2),
    "reduceLogSum": (1, 18),
    "reduceLogSumExp": (2, 18),
    "softmax": (3, 3),
}
_INTERPOLATION = (84, 10)
_INTERPOLATES = {"resample2d": ("mode", "linear"), "cropAndResize": ("method", "bilinear")}
_COLUMNS = {"float32": 0, "float16": 1}


def _gemm_extras(node: Node) -> int:
    adds_c = node["c"] is not None and node["beta"] != 0
    return int(node["alpha"] != 1) + adds_c + int(adds_c and node["beta"] != 1)


_EXTRAS = {"gemm": (_gemm_extras, "and 1 for each of `alpha`, `beta` and `c`")}


def wpt_budget(call: Call) -> Tolerance | None:
    """None for an exact result. A budget of a whole octave would judge nothing, so the derived bound stands alone."""
    budget = _stated_budget(call)
    return EXACT if budget and budget.metric == "ULP" and budget.value * call.epsilon >= 1 else budget


def _stated_budget(call: Call) -> Tolerance | None:
    if not call.output_type.is_float:
        return None
    node, column = call.node, _COLUMNS[call.output_type.name]
    if node.name in _ABSOLUTE:
        return Tolerance("ATOL", _ABSOLUTE[node.name][column])
    if node.name in _ULPS:
        return Tolerance("ULP", _ULPS[node.name][column])
    if node.name in _BY_TERMS:
        each, more = _BY_TERMS[node.name]
        more += _EXTRAS[node.name][0](node) if node.name in _EXTRAS else 0
        terms = math.ceil(call.terms * call.arithmetic.accumulator.epsilon / call.epsilon)  # in the result's ULPs
        return Tolerance("ULP", each * terms + more)
    if node.name in _INTERPOLATES:
        option, choice = _INTERPOLATES[node.name]
        return Tolerance("ULP", _INTERPOLATION[column]) if node[option] == choice else None
    return None


def describe_budget(operator: str) -> str:
    """For float32, with float16 in brackets where it differs."""

    def both(single: object, half: object) -> str:
        return f"{single}" if single == half else f"{single} ({half})"

    if operator in _ABSOLUTE:
        return "absolute " + both(*(f"2^{math.log2(value):.0f}" for value in _ABSOLUTE[operator]))
    if operator in _BY_TERMS:
        each, more = _BY_TERMS[operator]
        text = f"{each if each > 1 else ''}n" + (f" {'+' if more > 0 else '-'} {abs(more)}" if more else "")
        return f"{text}, {_EXTRAS[operator][1]}" if operator in _EXTRAS else text
    if operator in _INTERPOLATES:
        return f"{both(*_INTERPOLATION)} if {_INTERPOLATES[operator][1]}"
    return both(*_ULPS.get(operator, (0, 0)))
