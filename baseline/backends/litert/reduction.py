"""Lowerings to LiteRT for reductions, cumulativeSum and matrix products."""

from functools import partial

import numpy as np
from ai_edge_litert.schema_py_generated import TensorType

from ...core.data_types import TYPES
from .model import Call, Lowering, Model, Value
from .widening import in_float32

_FLOAT32 = np.finfo(np.float32)
_REDUCTIONS = {
    "reduceMax": "REDUCE_MAX",
    "reduceMean": "MEAN",
    "reduceMin": "REDUCE_MIN",
    "reduceProduct": "REDUCE_PROD",
    "reduceSum": "SUM",
}


def _reduce_value(builtin: str, model: Model, call: Call, value: Value) -> Value:
    """Reduce `value` with the node's `axes` and `keepDimensions`."""
    return model.reduce(builtin, value, call.resolved("axes"), call["keepDimensions"])


def _reduce(builtin: str, model: Model, call: Call) -> Value:
    return _reduce_value(builtin, model, call, call["input"])


def _reduce_logical(builtin: str, model: Model, call: Call) -> Value:
    return model.cast(_reduce_value(builtin, model, call, model.cast(call["input"], "bool")), "uint8")


def _l1(model: Model, call: Call) -> Value:
    x = call["input"]
    return _reduce_value("SUM", model, call, model.add("ABS", x) if TYPES[x.data_type].is_signed else x)


def _sum_square(model: Model, call: Call) -> Value:
    return _reduce_value("SUM", model, call, model.add("MUL", call["input"], call["input"]))


def _log_sum(model: Model, call: Call) -> Value:
    return model.add("LOG", _reduce("SUM", model, call))


def _l2(model: Model, call: Call) -> Value:
    """Lower reduceL2. Values are divided by the largest magnitude first, so that no square overflows or underflows."""
    x, axes = call["input"], call.resolved("axes")
    largest = model.reduce("REDUCE_MAX", model.add("ABS", x), axes)
    unit = model.clamp(largest, float(_FLOAT32.tiny), 1 / float(_FLOAT32.tiny))
    total = model.reduce("SUM", model.add("SQUARE", model.add("DIV", x, unit)), axes)
    return model.reshape(model.add("MUL", model.add("SQRT", total), unit), call.output.shape)


def _log_sum_exp(model: Model, call: Call) -> Value:
    """Lower reduceLogSumExp. The maximum, clamped to be finite, is subtracted first, so that exp cannot overflow."""
    x, axes = call["input"], call.resolved("axes")
    shift = model.clamp(model.reduce("REDUCE_MAX", x, axes), float(_FLOAT32.min), float(_FLOAT32.max))
    total = model.reduce("SUM", model.add("EXP", model.add("SUB", x, shift)), axes)
    return model.reshape(model.add("ADD", model.add("LOG", total), shift), call.output.shape)


def _arg_reduce(builtin: str, model: Model, call: Call) -> Value:
    input, axis, data_type = call["input"], call["axis"], call["outputDataType"]
    shape, code = input.shape[:axis] + input.shape[axis + 1 :], getattr(TensorType, data_type.upper())
    index = model.add(builtin, input, model.constant([axis]), shape=shape, data_type=data_type, outputType=code)
    return model.reshape(index, call.output.shape)


def _cumulative_sum(model: Model, call: Call) -> Value:
    axis = model.constant(call["axis"])
    return model.add("CUMSUM", call["input"], axis, exclusive=call["exclusive"], reverse=call["reversed"])


def gemm_operands(model: Model, call: Call) -> tuple[Value, Value]:
    """Return gemm's `a` and `b` in the layouts that FULLY_CONNECTED takes: [m, k] and [n, k]."""
    a = model.rearrange(call["a"], "km" if call["aTranspose"] else "mk", "mk")
    return a, model.weights(call["b"], "nk" if call["bTranspose"] else "kn", "nk")


def _scaled_product(model: Model, call: Call) -> Value:
    def scaled(value: Value, factor: float) -> Value:
        return value if factor == 1 else model.add("MUL", value, model.scalar(factor, value))

    a, b = gemm_operands(model, call)
    product = scaled(model.add("FULLY_CONNECTED", a, b, shape=call.output.shape), call.number("alpha"))
    return model.add("ADD", product, scaled(call["c"], call.number("beta"))) if call["c"] else product


def _gemm(model: Model, call: Call) -> Value | list[Value]:
    is_composed = call["c"] or call["alpha"] != 1
    return (in_float32(_scaled_product) if is_composed else _scaled_product)(model, call)


LOWERINGS: dict[str, Lowering] = {
    **{name: partial(_reduce, builtin) for name, builtin in _REDUCTIONS.items()},
    "argMax": partial(_arg_reduce, "ARG_MAX"),
    "argMin": partial(_arg_reduce, "ARG_MIN"),
    "cumulativeSum": _cumulative_sum,
    "gemm": _gemm,
    "matmul": lambda model, call: model.add("BATCH_MATMUL", call["a"], call["b"], shape=call.output.shape),
    "reduceAll": partial(_reduce_logical, "REDUCE_ALL"),
    "reduceAny": partial(_reduce_logical, "REDUCE_ANY"),
    "reduceL1": _l1,
    "reduceL2": in_float32(_l2),
    "reduceLogSum": in_float32(_log_sum),
    "reduceLogSumExp": in_float32(_log_sum_exp),
    "reduceSumSquare": in_float32(_sum_square),
}
