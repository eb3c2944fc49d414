"""Lowerings of reductions, cumulativeSum and matrix products to ONNX."""

from functools import partial

from ..names import REDUCTIONS
from .model import Call, Lowering, Model


def _reduce(operator: str, model: Model, call: Call, value: str | None = None) -> str:
    """Reduce the node's input, or else `value`, over the node's axes."""
    value = value or call["input"]
    rank, axes, keep = call.tensor().rank, call.resolved("axes"), int(call["keepDimensions"])
    if not axes:
        # In ONNX, no axes means all axes or a no-op. Reducing a new axis of size 1 still applies the square or log.
        value, axes, keep = model.unsqueeze(value, rank), [rank], 0
    if model.has_attribute(operator, "axes"):
        return model.add(operator, value, axes=list(axes), keepdims=keep)
    return model.add(operator, value, model.constant(axes), keepdims=keep)


def _reduce_logical(operator: str, model: Model, call: Call) -> str:
    """Lower reduceAll or reduceAny as the minimum or maximum of truth values."""
    truth = model.cast(call["input"], "bool")
    if model.opset < 20:  # earlier reductions do not take bool
        return _reduce(operator, model, call, model.cast(truth, "uint8"))
    return model.cast(_reduce(operator, model, call, truth), "uint8")


def _arg_min_max(operator: str, model: Model, call: Call) -> str:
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
    **{name: partial(_reduce, operator) for name, operator in REDUCTIONS.items()},
    "argMax": partial(_arg_min_max, "ArgMax"),
    "argMin": partial(_arg_min_max, "ArgMin"),
    "cumulativeSum": _cumulative_sum,
    "gemm": _gemm,
    "matmul": lambda model, call: model.add("MatMul", call["a"], call["b"]),
    "reduceAll": partial(_reduce_logical, "ReduceMin"),
    "reduceAny": partial(_reduce_logical, "ReduceMax"),
}
