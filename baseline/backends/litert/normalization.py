"""Lowerings to LiteRT for softmax, and for the normalizations, which are composed from arithmetic builtins."""

from collections.abc import Sequence

from .model import Call, Lowering, Model, Value
from .widening import in_float32


def _softmax(model: Model, call: Call) -> Value:
    axes = range(call.output.rank)
    order = [*(axis for axis in axes if axis != call["axis"]), call["axis"]]  # SOFTMAX works on the last axis
    result = model.add("SOFTMAX", model.rearrange(call["input"], axes, order), beta=1.0)
    return model.rearrange(result, order, axes)


def _aligned(model: Model, call: Call, parameter: str, axes: Sequence[int]) -> Value:
    """Return an operand such as `scale`, whose axes are the input's `axes`, reshaped to broadcast with the input."""
    shape = [size if axis in axes else 1 for axis, size in enumerate(call.output.shape)]
    return model.reshape(model.rearrange(call[parameter], axes, sorted(axes)), shape)


def _normalize(model: Model, call: Call, deviation: Value, variance: Value, parameter_axes: Sequence[int]) -> Value:
    """Return deviation / sqrt(variance + epsilon) * scale + bias."""
    standard_deviation = model.add("SQRT", model.add("ADD", variance, model.scalar(call.number("epsilon"), variance)))
    result = model.add("DIV", deviation, standard_deviation)
    for builtin, parameter in (("MUL", "scale"), ("ADD", "bias")):
        if call[parameter]:
            result = model.add(builtin, result, _aligned(model, call, parameter, parameter_axes))
    return result


def _standardize(model: Model, call: Call, axes: Sequence[int], parameter_axes: Sequence[int]) -> Value:
    """Normalize the input by its own mean and variance over `axes`."""
    deviation = model.add("SUB", call["input"], model.reduce("MEAN", call["input"], axes))
    variance = model.reduce("MEAN", model.add("SQUARE", deviation), axes)
    return _normalize(model, call, deviation, variance, parameter_axes)


def _batch_normalization(model: Model, call: Call) -> Value:
    axes = [call["axis"]]
    deviation = model.add("SUB", call["input"], _aligned(model, call, "mean", axes))
    return _normalize(model, call, deviation, _aligned(model, call, "variance", axes), axes)


def _instance_normalization(model: Model, call: Call) -> Value:
    height, width, channels = map(call["layout"].index, "hwc")
    return _standardize(model, call, [height, width], [channels])


def _layer_normalization(model: Model, call: Call) -> Value:
    axes = call.resolved("axes")
    return _standardize(model, call, axes, axes)


LOWERINGS: dict[str, Lowering] = {
    "batchNormalization": in_float32(_batch_normalization),
    "instanceNormalization": in_float32(_instance_normalization),
    "layerNormalization": in_float32(_layer_normalization),
    "softmax": _softmax,
}
