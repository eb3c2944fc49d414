"""Lowerings to LiteRT for quantizeLinear and dequantizeLinear.

In LiteRT a scale and a zero point are fixed properties of a tensor, not operands, so most cases need arithmetic.
"""

import numpy as np

from ...support.errors import Unsupported
from .model import QUANTIZED_TYPES, Call, Lowering, Model, Quantization, Value
from .widening import in_float32


def _per_element(model: Model, call: Call, parameter: str, data_type: str = "float32") -> Value:
    """Return the scale or the zero point, repeated within its blocks so that it broadcasts with the input."""
    value = model.cast(call[parameter], data_type)
    for axis, (size, count) in enumerate(zip(call.output.shape, value.shape)):
        if 1 < count < size:
            value = model.gather(value, model.constant(np.arange(size) // (size // count)), axis)
    return value


def _quantize_linear(model: Model, call: Call) -> Value:
    if call.output.data_type not in QUANTIZED_TYPES:
        raise Unsupported(f"LiteRT does not quantize to {call.output.data_type}")
    # QUANTIZE does not round ties to even as WebNN does, so round first, and use it only to saturate.
    steps = model.add("ROUND", model.add("DIV", call["input"], _per_element(model, call, "scale")))
    shifted = model.add("ADD", steps, _per_element(model, call, "zeroPoint"))
    return model.add("QUANTIZE", model.clamp(shifted, -256, 256), data_type=call.output.data_type)


def _dequantize_linear(model: Model, call: Call) -> Value:
    input, scale, zero_point = call["input"], call["scale"].data, call["zeroPoint"].data
    is_fixed = scale is not None and zero_point is not None and scale.size == 1
    if input.data_type in QUANTIZED_TYPES and is_fixed and np.finfo(np.float32).tiny <= scale.item() < np.inf:
        if input.data is not None and call.node.outputs[0] in call.graph.outputs:
            input = model.add("BITCAST", input)  # XNNPACK unpacks constants as weights, which cannot be outputs
        quantized = model.as_quantized(input, Quantization([scale.item()], [zero_point.item()]))
        return model.add("DEQUANTIZE", quantized, data_type="float32")
    exact_type = "float32" if input.data_type in QUANTIZED_TYPES else "int64"  # it must hold any difference
    offset = _per_element(model, call, "zeroPoint", exact_type)
    steps = model.cast(model.add("SUB", model.cast(input, exact_type), offset), "float32")
    return model.add("MUL", steps, _per_element(model, call, "scale"))


LOWERINGS: dict[str, Lowering] = {
    "dequantizeLinear": in_float32(_dequantize_linear),
    "quantizeLinear": in_float32(_quantize_linear),
}
