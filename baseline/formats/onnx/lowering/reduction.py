"""Reductions, the running sum and matrix products."""

from functools import partial

from .model import Call, Lowering, Model

_REDUCTIONS = {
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


def _reduce_value(operator: str, model: Model, call: Call, value: str) -> str:
    rank, axes, keep = call.tensor().rank, call.resolved("axes"), int(call["keepDimensions"])
    if not axes:
        # To ONNX no axes means all, or a "no-op". A new axis of size 1 still gets the square or the logarithm applied.
        value, axes, keep = model.unsqueeze(value, rank), [rank], 0
    if model.has_attribute(operator, "axes"):
        return model.add(operator, value, axes=list(axes), keepdims=keep)
    return model.add(operator, value, model.constant(axes), keepdims=keep)


def _reduce(operator: str, model: Model, call: Call) -> str:
    return _reduce_value(operator, model, call, call["input"])


def _reduce_truth(operator: str, model: Model, call: Call) -> str:
    truth = model.cast(call["input"], "bool")
    if model.opset < 20:  # its reductions take no bool
        return _reduce_value(operator, model, call, model.cast(truth, "uint8"))
    return model.cast(_reduce_value(operator, model, call, truth), "uint8")


def _index_of(operator: str, model: Model, call: Call) -> str:
    index = model.add(operator, call["input"], axis=call["axis"], keepdims=int(call["keepDimensions"]))
    return index if call["outputDataType"] == "int64" else model.cast(index, call["outputDataType"])


def _cumulative_sum(model: Model, call: Call) -> str:
    axis = model.constant(call["axis"])
    return model.add("CumSum", call["input"], axis, exclusive=int(call["exclusive"]), reverse=int(call["reversed"]))


def _gemm(model: Model, call: Call) -> str:
    return model.add(
        "Gemm",
        *(call[operand] for operand in "abc" if call[operand]),
        alpha=call.number("alpha"),
        beta=call.number("beta"),
        transA=int(call["aTranspose"]),
        transB=int(call["bTranspose"]),
    )


LOWERINGS: dict[str, Lowering] = {
    **{name: partial(_reduce, operator) for name, operator in _REDUCTIONS.items()},
    "argMax": partial(_index_of, "ArgMax"),
    "argMin": partial(_index_of, "ArgMin"),
    "cumulativeSum": _cumulative_sum,
    "gemm": _gemm,
    "matmul": lambda model, call: model.add("MatMul", call["a"], call["b"]),
    "reduceAll": partial(_reduce_truth, "ReduceMin"),
    "reduceAny": partial(_reduce_truth, "ReduceMax"),
}
