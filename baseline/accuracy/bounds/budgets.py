"""The tolerance that the Web Platform Tests (WPT) give each inexact operator, called its budget here."""

import math

from ...graph.program import Node
from ..allowance import EXACT, Tolerance
from ..profile import FLOAT16, FLOAT32
from .call import Call

# operator: (float32, float16)
ULP_BUDGETS = {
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
ABSOLUTE_BUDGETS = {**dict.fromkeys(["sin", "cos", "tan", "erf"], (2.0**-10, 2.0**-9)), "log": (2.0**-10, 2.0**-10)}
# operator: (ULPs for each term of the sum, further ULPs)
PER_TERM_BUDGETS = {
    **dict.fromkeys(["reduceSum", "reduceL1", "reduceProduct"], (1, 0)),
    **dict.fromkeys(["reduceMean", "averagePool2d", "l2Pool2d"], (1, 2)),
    **dict.fromkeys(["reduceSumSquare", "matmul", "gemm", "conv2d", "convTranspose2d"], (2, 0)),
    "cumulativeSum": (1, -1),
    "reduceL2": (2, 2),
    "reduceLogSum": (1, 18),
    "reduceLogSumExp": (2, 18),
    "softmax": (3, 3),
}
INTERPOLATION_BUDGET = (84, 10)
INTERPOLATING_OPTIONS = {"resample2d": ("mode", "linear"), "cropAndResize": ("method", "bilinear")}
# WPT has no budgets for a format coarser than float16. It gets float16's in ULP, but at most this many, as 16 ULP of
# bfloat16 are up to an eighth of the value. Its sums get none, and are left to the derived bound.
MAX_COARSE_ULPS = 4


def _gemm_extras(node: Node) -> int:
    """Return one ULP for each of `alpha`, `c` and `beta` that takes part in the result."""
    adds_c = node["c"] is not None and node["beta"] != 0
    return int(node["alpha"] != 1) + adds_c + int(adds_c and node["beta"] != 1)


def wpt_budget(call: Call) -> Tolerance | None:
    """Return WPT's tolerance for a call, or None if the operator does not round.

    A budget that spans a factor of two would let almost anything pass. It becomes 0, which leaves the derived bound.
    """
    budget = _stated_budget(call)
    return EXACT if budget and budget.metric == "ULP" and budget.value * call.epsilon >= 1 else budget


def _stated_budget(call: Call) -> Tolerance | None:
    if not call.output_type.is_float:
        return None
    node, column = call.node, 0 if call.epsilon <= FLOAT32.epsilon else 1
    if node.name in ABSOLUTE_BUDGETS:
        return Tolerance("ATOL", ABSOLUTE_BUDGETS[node.name][column] * max(1, call.epsilon / FLOAT16.epsilon))
    if node.name in PER_TERM_BUDGETS:
        each, more = PER_TERM_BUDGETS[node.name]
        more += _gemm_extras(node) if node.name == "gemm" else 0
        terms = math.ceil(call.terms * call.arithmetic.accumulator.epsilon / call.epsilon)  # fewer in a wider sum
        return EXACT if call.is_coarse else Tolerance("ULP", each * terms + more)
    ulps = ULP_BUDGETS.get(node.name)
    if node.name in INTERPOLATING_OPTIONS:
        option, choice = INTERPOLATING_OPTIONS[node.name]
        ulps = INTERPOLATION_BUDGET if node[option] == choice else None
    if ulps is None:
        return None
    return Tolerance("ULP", min(ulps[column], MAX_COARSE_ULPS) if call.is_coarse else ulps[column])
