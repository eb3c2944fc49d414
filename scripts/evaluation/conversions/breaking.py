"""Ways to break one layer of a converted model. Each edits the model in place, and says whether it could."""

from collections.abc import Callable
from functools import partial

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from baseline.core.data_types import Array

Breakage = Callable[[ModelProto, NodeProto], bool]

# For each product, the positions among its inputs of its weights, of their scale, and of its output's scale.
PRODUCTS: dict[str, tuple[int, int | None, int | None]] = {
    **dict.fromkeys(["Conv", "Gemm", "MatMul", "MatMulInteger", "ConvInteger"], (1, None, None)),
    **dict.fromkeys(["QLinearConv", "QLinearMatMul"], (3, 4, 6)),
    "QGemm": (3, 4, 7),
    "MatMulNBits": (1, 2, None),
}
_BIASES = {"QLinearConv": 8, "QGemm": 6}
_CONVERSIONS = ("Cast", "QuantizeLinear", "DequantizeLinear")


def _edit(model: ModelProto, name: str, change: Callable[[Array], Array]) -> bool:
    tensor = next((tensor for tensor in model.graph.initializer if tensor.name == name), None)
    if tensor is not None:
        array = numpy_helper.to_array(tensor)
        tensor.CopyFrom(numpy_helper.from_array(np.asarray(change(array), array.dtype), name))
    return tensor is not None


def _dequantizer(model: ModelProto, name: str) -> NodeProto | None:
    return next((x for x in model.graph.node if x.op_type == "DequantizeLinear" and name in x.output), None)


def _edit_weights(change: Callable[[Array], Array], model: ModelProto, node: NodeProto) -> bool:
    if node.op_type not in PRODUCTS:
        return False
    name = node.input[PRODUCTS[node.op_type][0]]
    return _edit(model, source.input[0] if (source := _dequantizer(model, name)) else name, change)


def _without_last_eighth(weights: Array) -> Array:
    return np.where(np.arange(weights.size).reshape(weights.shape) < weights.size * 7 // 8, weights, 0)


def _coarser(weights: Array) -> Array:
    if weights.dtype.kind != "f":
        return (weights.view(np.uint8) & 0b11001100).view(weights.dtype)  # it suits packed 4-bit values too
    step = np.abs(weights).max() / 3
    return np.asarray(np.rint(weights / step) * step)


def _scale_weights(model: ModelProto, node: NodeProto) -> bool:
    if node.op_type not in PRODUCTS:
        return False
    weights, scale, _ = PRODUCTS[node.op_type]
    name = node.input[scale or weights]
    if source := _dequantizer(model, name):
        name = source.input[1]
    elif node.op_type.endswith("Integer"):
        name = name.removesuffix("_quantized") + "_scale"
    return _edit(model, name, lambda x: x * 1.5)


def _scale_output(factor: float, model: ModelProto, node: NodeProto) -> bool:
    """Change the scale with which a layer's output is quantized, and with which its readers read it."""
    if position := PRODUCTS.get(node.op_type, (0, None, None))[2]:
        for reader in (x for x in model.graph.node if x.op_type in _BIASES and x.input[1] == node.input[position]):
            for bias in reader.input[_BIASES[reader.op_type] :][:1]:  # it is in units of that scale
                _edit(model, bias, lambda x: np.rint(x / factor))
        return _edit(model, node.input[position], lambda x: x * factor)
    quantizer = next((x for x in model.graph.node if x.op_type == "QuantizeLinear" and x.input[0] in node.output), None)
    if quantizer is None or node.op_type in _CONVERSIONS:
        return False
    is_first_user = next(x for x in model.graph.node if quantizer.input[1] in x.input) == quantizer
    return is_first_user and _edit(model, quantizer.input[1], lambda x: x * factor)


def _leave_range(factors: tuple[float, ...], model: ModelProto, node: NodeProto) -> bool:
    """Multiply a layer's float16 output by factors whose product is 1, as a careless rescaling would."""
    name, nodes = node.output[0], model.graph.node
    types = {info.name: info.type.tensor_type.elem_type for info in model.graph.value_info}
    if types.get(name) != TensorProto.FLOAT16 or node.op_type in (*_CONVERSIONS, "Constant"):
        return False
    names = [*(f"{name}_rescaled_{i}" for i in range(len(factors))), name]
    node.output[0], position = names[0], list(nodes).index(node)
    for i, factor in enumerate(factors):
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(factor, np.float16), f"{names[i]}_factor"))
        nodes.insert(position + 1 + i, helper.make_node("Mul", [names[i], f"{names[i]}_factor"], [names[i + 1]]))
    return True


OF_WEIGHTS: dict[str, Breakage] = {
    "an eighth of the weights lost": partial(_edit_weights, _without_last_eighth),
    "weights in the wrong layout": partial(_edit_weights, lambda x: x.T.reshape(x.shape)),
    "coarse weights": partial(_edit_weights, _coarser),
    "weight scale 1.5 times too large": _scale_weights,
}
OF_ACTIVATIONS: dict[str, Breakage] = {
    "output scale 16 times too large": partial(_scale_output, 16),
    "output scale 6 times too small": partial(_scale_output, 1 / 6),
    "float16 overflows": partial(_leave_range, (2.0**15, 2.0**-15)),
    "float16 underflows": partial(_leave_range, (2.0**-23, 2.0**12, 2.0**11)),
}
BREAKAGES = OF_WEIGHTS | OF_ACTIVATIONS
