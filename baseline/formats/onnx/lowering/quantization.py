"""Linear quantization. ONNX has blocks along one axis at most, so on the others each parameter is repeated."""

from collections.abc import Iterable

import numpy as np

from .model import Call, Lowering, Model


def _repeated(model: Model, call: Call, parameter: str, axes: Iterable[int]) -> str:
    """The scale or the zero point, grown to the input's size on `axes`."""
    value: str = call[parameter]
    for axis in axes:
        size, count = call.output.shape[axis], call.tensor("scale").shape[axis]
        if size != count:
            value = model.add("Gather", value, model.constant(np.arange(size) // (size // count)), axis=axis)
    return value


def _convert(operator: str, model: Model, call: Call) -> str:
    shape, counts, names = call.output.shape, call.tensor("scale").shape, ("scale", "zeroPoint")
    varying = [axis for axis, count in enumerate(counts) if count > 1]
    if not varying:
        return model.add(operator, call["input"], *(model.reshape(call[name], []) for name in names))
    axis = max(varying, key=lambda axis: shape[axis] // counts[axis])
    block_size = shape[axis] // counts[axis]
    if len(varying) == 1 and block_size == 1:
        return model.add(operator, call["input"], *(model.reshape(call[name], [-1]) for name in names), axis=axis)
    others = [other for other in range(len(shape)) if other != axis]
    parameters = [_repeated(model, call, name, others) for name in names]
    return model.add(operator, call["input"], *parameters, axis=axis, block_size=block_size)


def _dequantize_linear(model: Model, call: Call) -> str:
    zero_point = call.constant_data("zeroPoint")
    if call.tensor().data_type != "int32" or (zero_point is not None and not zero_point.any()):
        return _convert("DequantizeLinear", model, call)
    # In ONNX, int32 has no zero point. The difference can overflow both int32 and float16.
    blocked = [axis for axis, count in enumerate(call.tensor("scale").shape) if count > 1]
    scale, offset = (_repeated(model, call, name, blocked) for name in ("scale", "zeroPoint"))
    steps = model.add("Sub", model.cast(call["input"], "int64"), model.cast(offset, "int64"))
    product = model.add("Mul", model.cast(steps, "float32"), model.cast(scale, "float32"))
    return model.cast(product, call.output.data_type)


LOWERINGS: dict[str, Lowering] = {
    "dequantizeLinear": _dequantize_linear,
    "quantizeLinear": lambda model, call: _convert("QuantizeLinear", model, call),
}
