"""ONNX's names for the WebNN operators and options that mean the same in both, keyed by WebNN's names."""


def _capitalized(*names: str) -> dict[str, str]:
    """Return the table for operators whose ONNX name is their WebNN name with a capital first letter."""
    return {name: name[0].upper() + name[1:] for name in names}


ELEMENTWISE = {
    **_capitalized("abs", "add", "ceil", "div", "floor", "identity", "max", "min", "mul", "neg", "sign", "sub"),
    **_capitalized("cos", "erf", "exp", "log", "pow", "reciprocal", "sin", "sqrt", "tan"),
    **_capitalized("relu", "sigmoid", "softplus", "softsign", "tanh"),
    "roundEven": "Round",
}
WITH_COEFFICIENTS = _capitalized("elu", "hardSigmoid", "leakyRelu")  # `alpha` and `beta` have the same names too
# These give bool in ONNX, and uint8 in WebNN.
PREDICATES = {
    **_capitalized("equal", "greater", "greaterOrEqual", "isNaN"),
    "isInfinite": "IsInf",
    "lesser": "Less",
    "lesserOrEqual": "LessOrEqual",
}
LOGICAL = {"logicalAnd": "And", "logicalNot": "Not", "logicalOr": "Or", "logicalXor": "Xor"}
REDUCTIONS = {
    **_capitalized("reduceL1", "reduceL2", "reduceLogSum", "reduceLogSumExp", "reduceSum", "reduceSumSquare"),
    **_capitalized("reduceMax", "reduceMean", "reduceMin"),
    "reduceProduct": "ReduceProd",
}
DIRECTIONS = {"forward": "forward", "backward": "reverse", "both": "bidirectional"}
PAD_MODES = {"constant": "constant", "edge": "edge", "reflection": "reflect"}


def by_onnx_name(table: dict[str, str]) -> dict[str, str]:
    """Return one of these tables the other way round."""
    return {onnx_name: name for name, onnx_name in table.items()}
