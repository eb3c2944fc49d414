"""Lowerings of linear quantization to ONNX.

ONNX allows blocks along one axis at most, so scales and zero points are repeated along the other axes.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from ....core.data_types import TYPES
from ....support.errors import Unsupported
from .model import Call, Lowering, Model

_NEEDING_ZERO_POINTS = ("gemm",)  # ONNX Runtime uses its integer kernel only if both factors have one


def _parameter(model: Model, call: Call, name: str, axes: Iterable[int], shape: Sequence[int] | None = None) -> str:
    """Return the scale or the zero point, repeated to the input's size on `axes` and then reshaped to `shape`."""
    tensor, sizes = call.tensor(name), call.output.shape
    blocks = {
        axis: np.arange(sizes[axis]) // (sizes[axis] // tensor.shape[axis])
        for axis in axes
        if sizes[axis] != tensor.shape[axis]
    }
    value: str = call[name]
    if not blocks and shape in (None, tensor.shape):
        return value
    if (data := call.constant_data(name)) is not None:  # optimizers fuse only parameters that are initializers
        for axis, indices in blocks.items():
            data = data.take(indices, axis)
        return model.constant(data if shape is None else data.reshape(shape), tensor.data_type)
    record = TYPES[tensor.data_type]
    if is_widened := record.is_extension and record.bits <= 8:  # Gather takes no 4-bit integer and no 8-bit float
        value = model.cast(value, "float32" if record.is_float else "int8")
    for axis, indices in blocks.items():
        value = model.add("Gather", value, model.constant(indices), axis=axis)
    if shape is not None:
        value = model.reshape(value, shape)
    return model.cast(value, tensor.data_type) if is_widened else value


def _convert(operator: str, model: Model, call: Call, names: Sequence[str]) -> str:
    """Add a QuantizeLinear or DequantizeLinear node, per tensor, per axis or in blocks, with the parameters `names`."""
    if model.opset < 21 and TYPES[call.tensor("zeroPoint").data_type].is_packed:
        raise Unsupported(f"opset {model.opset} has no 4-bit types")
    shape, counts = call.output.shape, call.tensor("scale").shape
    varying = [axis for axis, count in enumerate(counts) if count > 1]
    if not varying:
        return model.add(operator, call["input"], *(_parameter(model, call, name, (), ()) for name in names))
    axis = max(varying, key=lambda axis: shape[axis] // counts[axis])
    block_size = shape[axis] // counts[axis]
    if len(varying) == 1 and block_size == 1:
        parameters = [_parameter(model, call, name, (), (counts[axis],)) for name in names]
        return model.add(operator, call["input"], *parameters, axis=axis)
    others = [other for other in range(len(shape)) if other != axis]
    parameters = [_parameter(model, call, name, others) for name in names]
    return model.add(operator, call["input"], *parameters, axis=axis, block_size=block_size)


def _has_offset(call: Call) -> bool:
    """Return whether the zero point may be non-zero. Exporters omit a zero one, and engines then take another path."""
    zero_point = call.constant_data("zeroPoint")
    return zero_point is None or bool(np.count_nonzero(zero_point))


def _needs_zero_point(call: Call) -> bool:
    """Return whether the result is an 8-bit factor of a product that the engine fuses only with a zero point."""
    products = (node for node in call.graph.nodes if node.name in _NEEDING_ZERO_POINTS)
    is_factor = any(
        node[factor] in call.node.outputs for node in products for factor in node.operator.traits.factors[:2]
    )
    return is_factor and call.tensor().data_type in ("int8", "uint8")


def _broadcastable(model: Model, call: Call) -> list[str]:
    """Return the scale and the zero point in shapes that broadcast against the input."""
    blocked = [axis for axis, count in enumerate(call.tensor("scale").shape) if count > 1]
    return [_parameter(model, call, name, blocked) for name in ("scale", "zeroPoint")]


def _dequantize_linear(model: Model, call: Call) -> str:
    data_type = call.tensor().data_type
    if data_type != "uint32" and not _has_offset(call) and not _needs_zero_point(call):
        return _convert("DequantizeLinear", model, call, ["scale"])
    if TYPES[data_type].bits <= 8:
        return _convert("DequantizeLinear", model, call, ["scale", "zeroPoint"])
    # In ONNX, int32 has no zero point. The difference can overflow both int32 and float16.
    scale, offset = _broadcastable(model, call)
    steps = model.add("Sub", model.cast(call["input"], "int64"), model.cast(offset, "int64"))
    product = model.add("Mul", model.cast(steps, "float32"), model.cast(scale, "float32"))
    return model.cast(product, call.output.data_type)


def _quantize_linear(model: Model, call: Call) -> str:
    target = TYPES[call.output.data_type]
    if target.bits <= 8:
        is_default = target.name == "uint8" and not _has_offset(call)  # otherwise the zero point gives the type
        return _convert("QuantizeLinear", model, call, ["scale"] if is_default else ["scale", "zeroPoint"])
    # ONNX does not quantize to 32 bits. Only float64 holds every integer, and both ends of the range.
    x, scale, offset = (model.cast(value, "float64") for value in (call["input"], *_broadcastable(model, call)))
    shifted = model.add("Add", model.add("Round", model.add("Div", x, scale)), offset)
    return model.cast(
        model.add("Clip", shifted, *(model.constant(end, "float64") for end in target.range)), target.name
    )


LOWERINGS: dict[str, Lowering] = {"dequantizeLinear": _dequantize_linear, "quantizeLinear": _quantize_linear}
