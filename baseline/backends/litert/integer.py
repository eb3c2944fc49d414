"""Fusing dequantizeLinear, a layer and quantizeLinear into one of LiteRT's integer kernels.

For real models LiteRT's converter does this fusion, not the runtime, so the adapter must do it to test those kernels.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType

from ...core.data_types import Array
from ...graph.model import Graph
from ...graph.program import Node
from . import convolution, elementwise
from .model import EIGHT_BIT_TYPES, IDENTITY_QUANTIZATION, Call, Lowering, Model, Quantization, Value
from .reduction import gemm_operands

_MULTIPLIERS = (2.0**-24, 1.0)  # the range of accumulator scale / output scale that every kernel takes
_ACTIVATIONS = {"relu": ActivationFunctionType.RELU}  # those that can be fused into a kernel


@dataclass(frozen=True, slots=True)
class _Quantized:
    """The integer input of a dequantizeLinear, or output of a quantizeLinear, with its constant parameters."""

    name: str
    data_type: str
    quantization: Quantization

    @property
    def scales(self) -> Array:
        """The scales as an array: one for the whole tensor, or one for each channel."""
        return np.array(self.quantization.scales)


def _quantized_operand(graph: Graph, conversion: Node, name: str) -> _Quantized | None:
    """Return the operand `name` of the node `conversion`, or None if LiteRT cannot express its quantization."""
    scale, zero_point = (graph.weights.get(conversion[parameter]) for parameter in ("scale", "zeroPoint"))
    if scale is None or zero_point is None or scale.dtype != np.float32:
        return None
    shape, varying = graph.tensors[name].shape, [axis for axis, count in enumerate(scale.shape) if count > 1]
    axis = varying[0] if varying else 0
    if varying and not scale.size == scale.shape[axis] == shape[axis]:
        return None
    if not np.all(np.isfinite(scale) & (scale >= np.finfo(np.float32).tiny)):
        return None
    quantization = Quantization(scale.ravel().tolist(), zero_point.ravel().tolist(), axis)
    return _Quantized(name, graph.tensors[name].data_type, quantization)


def _fully_connected(model: Model, call: Call) -> Value:
    bias = [call["c"]] if call["c"] else []
    return model.add("FULLY_CONNECTED", *gemm_operands(model, call), *bias, shape=call.output.shape)


def _matmul_by_weights(model: Model, call: Call) -> Value:
    b = model.weights(call["b"], "kn", "nk")
    return model.add("FULLY_CONNECTED", call["a"], b, shape=call.output.shape, keepNumDims=True)


# For each layer with weights: its lowering, and a function that returns the weights' output channel axis, or None if
# LiteRT has no integer kernel for the node.
_PRODUCTS: dict[str, tuple[Lowering, Callable[[Node, Array], int | None]]] = {
    "conv2d": (convolution.LOWERINGS["conv2d"], lambda node, _: node["filterLayout"].index("o")),
    "convTranspose2d": (convolution.LOWERINGS["convTranspose2d"], lambda node, _: node["filterLayout"].index("o")),
    "gemm": (
        _fully_connected,
        lambda node, _: int(not node["bTranspose"]) if node["alpha"] == node["beta"] == 1 else None,
    ),
    "matmul": (_matmul_by_weights, lambda _, weights: 1 if weights.ndim == 2 else None),
}
# For each elementwise operator: a function from the operands' scales to the scales that the kernel rescales from, and
# the range that it supports for their ratio to the output's scale.
_ELEMENTWISE: dict[str, tuple[Callable[[Array], Array], tuple[float, float]]] = {
    **dict.fromkeys(("add", "sub"), (np.asarray, (2.0**-8, 2.0**7))),
    "mul": (np.prod, (2.0**-15, 1.0)),
}
_KERNELS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "ADD", "SUB", "MUL")


def integer_layers(graph: Graph) -> Iterator[tuple[Node, Lowering]]:
    """Yield a node and its lowering for each layer that can run as an integer kernel.

    The node reads the integers before the layer's dequantizeLinear nodes, and gives the output of its quantizeLinear.
    """
    producers = {name: node for node in graph.needed_nodes for name in node.outputs}

    def source(name: str) -> _Quantized | None:
        node = producers.get(name)
        return _quantized_operand(graph, node, node["input"]) if node and node.operator.traits.dequantizes else None

    for last in graph.needed_nodes:
        if not last.operator.traits.quantizes or (layer := producers.get(last["input"])) is None:
            continue
        activation = _ACTIVATIONS.get(layer.name) if layer.primary_input in producers else None
        layer = producers[layer.primary_input] if activation else layer
        result = _quantized_operand(graph, last, last.outputs[0])
        operands = {parameter: found for parameter, name in layer.operands() if (found := source(name))}
        if result and len(operands) == len([*layer.operands()]) and _has_kernel(graph, layer, operands, result):
            arguments = {**layer.arguments, **{parameter: each.name for parameter, each in operands.items()}}
            yield Node(layer.name, arguments, last.outputs), partial(_lower, operands, result, activation)


def _is_activation(integers: _Quantized, data_type: str) -> bool:
    """Return whether an operand has the 8-bit `data_type` and a single scale, as LiteRT's activations must."""
    return integers.data_type == data_type and data_type in EIGHT_BIT_TYPES and integers.scales.size == 1


def _has_kernel(graph: Graph, layer: Node, operands: Mapping[str, _Quantized], result: _Quantized) -> bool:
    """Return whether LiteRT has an integer kernel for the layer with these data types, scales and zero points."""
    if not _is_activation(result, result.data_type):
        return False
    if layer.name in _ELEMENTWISE:
        if not all(_is_activation(each, result.data_type) for each in operands.values()):
            return False
        combine, ratios = _ELEMENTWISE[layer.name]
        return _within(combine(np.concatenate([each.scales for each in operands.values()])) / result.scales, ratios)
    if layer.name not in _PRODUCTS:
        return False
    input, weights, *bias = (operands[name] for name in layer.operator.traits.factors if name in operands)
    if not _is_activation(input, result.data_type) or weights.name not in graph.constants:
        return False
    axis = _PRODUCTS[layer.name][1](layer, graph.weights[weights.name])
    if weights.data_type == "int8":  # LiteRT's quantization spec requires symmetric int8 weights
        fits = not any(weights.quantization.zero_points) and graph.weights[weights.name].min() > -128
        fits &= weights.scales.size == 1 or weights.quantization.axis == axis
    else:
        fits = _is_activation(weights, input.data_type)
    scales = input.scales * weights.scales
    if axis is None or not fits or not _within(scales / result.scales, _MULTIPLIERS):
        return False
    channels = graph.weights[weights.name].shape[axis]
    return all(_is_bias(graph, each, scales, channels) for each in bias)


def _is_bias(graph: Graph, bias: _Quantized, scales: Array, channels: int) -> bool:
    """Return whether a bias can be added to the int32 accumulator: it has the same scale, and is below 2^30."""
    data = graph.weights.get(bias.name)
    if data is None or bias.data_type != "int32" or data.shape[-1:] != (channels,) or data.size != channels:
        return False
    is_small = bool(np.abs(data.astype(np.int64)).max() < 2**30)
    return is_small and not any(bias.quantization.zero_points) and np.allclose(bias.scales, scales, 2e-7, 0)


def _within(ratios: Array, limits: tuple[float, float]) -> bool:
    return bool(np.all((ratios >= limits[0]) & (ratios < limits[1])))


class _IntegerCall(Call):
    """A node's arguments, where operands are looked up by parameter and not by operand name."""

    def __getitem__(self, parameter: str) -> Any:
        return self.values.get(parameter) or super().__getitem__(parameter)


def _lower(
    operands: Mapping[str, _Quantized],
    result: _Quantized,
    activation: int | None,
    model: Model,
    call: Call,
) -> Value:
    """Add the integer kernel for a fused layer to the model, and return its quantized result."""
    # The kernels for signed weights take signed activations. Converters shift unsigned ones there and back.
    kernel_type = "int8" if any(each.data_type == "int8" for each in operands.values()) else "uint8"
    shift = 128 if kernel_type != result.data_type else 0
    values = {}  # by parameter, since one operand may be read under two quantizations
    for parameter, each in operands.items():
        value, quantization = call[parameter], each.quantization
        if each.data_type == "int32":
            value, quantization = model.constant(value.data.ravel()), quantization._replace(axis=0)
        values[parameter] = model.as_quantized(value, quantization)
        if each.data_type == "uint8" and shift:
            values[parameter] = model.requantized(values[parameter], "int8", quantization.shifted(-shift))
    first = len(model.operations)
    lower = _PRODUCTS[call.node.name][0] if call.node.name in _PRODUCTS else elementwise.LOWERINGS[call.node.name]
    value = lower(model, _IntegerCall(call.node, call.graph, values))
    assert isinstance(value, Value)
    kernel = next(i for i in range(first, len(model.operations)) if model.operations[i].builtin in _KERNELS)
    if activation:
        model.operations[kernel].options["fusedActivationFunction"] = activation
    for operation in model.operations[kernel:]:  # any builtins after the kernel only transpose or crop
        model.set_quantization(operation.outputs[0], result.quantization.shifted(-shift))
    if shift:
        value = model.requantized(value, result.data_type, result.quantization)
    return model.as_quantized(value, IDENTITY_QUANTIZATION)
