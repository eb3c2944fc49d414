"""ONNX's names for the WebNN operators and options that mean the same in both, keyed by WebNN's names."""

ELEMENTWISE = {
    "abs": "Abs",
    "add": "Add",
    "ceil": "Ceil",
    "cos": "Cos",
    "div": "Div",
    "erf": "Erf",
    "exp": "Exp",
    "floor": "Floor",
    "identity": "Identity",
    "log": "Log",
    "max": "Max",
    "min": "Min",
    "mul": "Mul",
    "neg": "Neg",
    "pow": "Pow",
    "reciprocal": "Reciprocal",
    "relu": "Relu",
    "roundEven": "Round",
    "sigmoid": "Sigmoid",
    "sign": "Sign",
    "sin": "Sin",
    "softplus": "Softplus",
    "softsign": "Softsign",
    "sqrt": "Sqrt",
    "sub": "Sub",
    "tan": "Tan",
    "tanh": "Tanh",
}
# These give bool in ONNX, and uint8 in WebNN.
PREDICATES = {
    "equal": "Equal",
    "greater": "Greater",
    "greaterOrEqual": "GreaterOrEqual",
    "isInfinite": "IsInf",
    "isNaN": "IsNaN",
    "lesser": "Less",
    "lesserOrEqual": "LessOrEqual",
}
LOGICAL = {"logicalAnd": "And", "logicalNot": "Not", "logicalOr": "Or", "logicalXor": "Xor"}
REDUCTIONS = {
    "reduceL1": "ReduceL1",
    "reduceL2": "ReduceL2",
    "reduceLogSum": "ReduceLogSum",
    "reduceLogSumExp": "ReduceLogSumExp",
    "reduceMax": "ReduceMax",
    "reduceMean": "ReduceMean",
    "reduceMin": "ReduceMin",
    "reduceProduct": "ReduceProd",
    "reduceSum": "ReduceSum",
    "reduceSumSquare": "ReduceSumSquare",
}
DIRECTIONS = {"forward": "forward", "backward": "reverse", "both": "bidirectional"}
PAD_MODES = {"constant": "constant", "edge": "edge", "reflection": "reflect"}


def by_onnx_name(table: dict[str, str]) -> dict[str, str]:
    """Return one of these tables the other way round."""
    return {onnx_name: name for name, onnx_name in table.items()}
