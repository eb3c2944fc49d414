"""The budget that the Web Platform Tests give each inexact operator. Any result within it passes."""

from collections.abc import Callable, Mapping

from ...core.data_types import is_float
from ...core.tensor import Tensor
from ...graph.program import Node
from ..allowance import Tolerance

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
# operator: ULPs for n terms
_BY_TERMS: dict[str, Callable[[int], int]] = {
    **dict.fromkeys(["reduceSum", "reduceL1", "reduceProduct"], lambda n: n),
    **dict.fromkeys(["reduceMean", "averagePool2d", "l2Pool2d"], lambda n: n + 2),
    **dict.fromkeys(["reduceSumSquare", "matmul", "gemm", "conv2d", "convTranspose2d"], lambda n: 2 * n),
    "cumulativeSum": lambda n: n - 1,
    "reduceL2": lambda n: 2 * n + 2,
    "reduceLogSum": lambda n: n + 18,
    "reduceLogSumExp": lambda n: 2 * n + 18,
    "softmax": lambda n: 3 * n + 3,
}
_INTERPOLATION = (84, 10)


def terms_of(node: Node, tensors: Mapping[str, Tensor], declared: int) -> int:
    """How many values one output element folds."""
    return int(tensors[node["input"]].shape[node["axis"]]) if node.name in ("softmax", "cumulativeSum") else declared


def wpt_budget(node: Node, data_type: str, terms: int) -> Tolerance | None:
    """None for a call whose result is exact."""
    if not is_float(data_type):
        return None
    column = int(data_type == "float16")
    if node.name in _ABSOLUTE:
        return Tolerance("ATOL", _ABSOLUTE[node.name][column])
    if node.name in _ULPS:
        return Tolerance("ULP", _ULPS[node.name][column])
    if node.name in _BY_TERMS:
        return Tolerance("ULP", _BY_TERMS[node.name](terms) + (_gemm_extras(node) if node.name == "gemm" else 0))
    interpolates = (node.name == "resample2d" and node["mode"] == "linear") or (
        node.name == "cropAndResize" and node["method"] == "bilinear"
    )
    return Tolerance("ULP", _INTERPOLATION[column]) if interpolates else None


def _gemm_extras(node: Node) -> int:
    adds_c = node["c"] is not None and node["beta"] != 0
    return int(node["alpha"] != 1) + adds_c + int(adds_c and node["beta"] != 1)
