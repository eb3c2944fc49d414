"""Converters for ONNX Runtime's QLinear operators. Each dequantizes its inputs, computes in float32, and quantizes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..converters import MICROSOFT, converts
from ..emitter import Emitter
from ..values import Value, axis_of
from .normalization import softmax
from .pooling import average_pool, global_average_pool
from .quantization import dequantize, quantize
from .windows import slides_of


def _through_floats(emit: Emitter, function: Callable[..., Value], inputs: tuple[Any, ...], operands: int = 1) -> Value:
    """Apply `function` to quantized operands, and return its quantized result.

    `inputs` holds each operand with its scale and zero point, then the output's scale and zero point. A zero point may
    be None, and the last may be left out.
    """
    floats = [dequantize(emit, *inputs[3 * i : 3 * i + 3]) for i in range(operands)]
    scale, *zero_points = inputs[3 * operands :]
    zero_point = zero_points[0] if zero_points else None
    return quantize(emit, function(*floats), scale, zero_point or emit.constant(0, inputs[0].dtype))


def _elementwise(operator: str, operands: int, emit: Emitter, *inputs: Value | None) -> Value:
    return _through_floats(emit, partial(emit, operator), inputs, operands)


converts("QLinearAdd", domain=MICROSOFT)(partial(_elementwise, "add", 2))
converts("QLinearMul", domain=MICROSOFT)(partial(_elementwise, "mul", 2))
converts("QLinearSigmoid", domain=MICROSOFT)(partial(_elementwise, "sigmoid", 1))


@converts("QLinearLeakyRelu", domain=MICROSOFT)
def quantized_leaky_relu(emit: Emitter, *inputs: Value | None, alpha: float = 0.01) -> Value:
    """Convert QLinearLeakyRelu."""
    return _through_floats(emit, partial(emit, "leakyRelu", alpha=alpha), inputs)


@converts("QLinearWhere", domain=MICROSOFT)
def quantized_where(emit: Emitter, condition: Value, *inputs: Value | None) -> Value:
    """Convert QLinearWhere."""
    return _through_floats(emit, partial(emit, "where", condition), inputs, 2)


@converts("QLinearConcat", domain=MICROSOFT)
def quantized_concat(emit: Emitter, scale: Value, zero_point: Value, *inputs: Value | None, axis: int) -> Value:
    """Convert QLinearConcat, whose first two inputs are the output's scale and zero point."""

    def concat(*parts: Value) -> Value:
        return emit("concat", list(parts), axis_of(axis, parts[0].rank))

    return _through_floats(emit, concat, (*inputs, scale, zero_point), len(inputs) // 3)


@converts("QLinearSoftmax", domain=MICROSOFT)
def quantized_softmax(emit: Emitter, *inputs: Value | None, opset: int, axis: int = -1) -> Value:
    """Convert QLinearSoftmax, whose `axis` has the meaning that Softmax gives it in `opset`."""
    return _through_floats(emit, partial(softmax, emit, axis=axis, version=opset), inputs)


def _pooled(emit: Emitter, pool: Callable[[Value], Value], inputs: tuple[Any, ...], channels_last: int) -> Value:
    """Apply a pooling function, which takes the channels on axis 1, to a quantized tensor."""
    last = inputs[0].rank - 1

    def with_channels_last(x: Value) -> Value:
        return emit.transpose(pool(emit.transpose(x, [0, last, *range(1, last)])), [0, *range(2, last + 1), 1])

    return _through_floats(emit, with_channels_last if channels_last else pool, inputs)


@converts("QLinearGlobalAveragePool", domain=MICROSOFT)
def quantized_global_average_pool(emit: Emitter, *inputs: Value | None, channels_last: int = 0) -> Value:
    """Convert QLinearGlobalAveragePool."""
    return _pooled(emit, partial(global_average_pool, emit), inputs, channels_last)


@converts("QLinearAveragePool", domain=MICROSOFT, passes_to=slides_of)
def quantized_average_pool(
    emit: Emitter,
    *inputs: Value | None,
    channels_last: int = 0,
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    **window: Any,
) -> Value:
    """Convert QLinearAveragePool."""
    pool = partial(average_pool, emit, ceil_mode=ceil_mode, count_include_pad=count_include_pad, **window)
    return _pooled(emit, pool, inputs, channels_last)
