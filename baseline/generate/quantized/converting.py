"""Rewriting one float call as a quantized layer, as a model converter does."""

from dataclasses import dataclass

import numpy as np

from ...core.data_types import TYPES, Array, type_of
from ...graph.program import Node
from ..draw import Recipe, draw_single_node
from ..quantization import Quantization
from ..sketch import Sketch
from ..values import as_tensor

# Parameters that are not quantized, except for a product's bias.
_LEFT_AS_FLOATS = ("mean", "variance", "scale", "bias", "boxes")


@dataclass(frozen=True, slots=True)
class Scheme:
    """How a layer is quantized. The defaults are the most common, and the likeliest to run on an integer kernel."""

    activations: str = "uint8"
    weights: str = "int8"
    scales: str = "tensor"  # or "channel", for a weight scale per output channel
    zero_points: str = "usual"  # "usual" is 0 only for signed weights; or "zero" or "nonzero" for all
    bias: str = "int32"  # or "rescaled", "float" or "absent"
    values: str = "calibrated"  # or "ends", for only the lowest and highest integers
    result: str = "requantized"  # or "relu", "saturated", "float", or "same" for the input's scale and zero point
    is_inside_a_model: bool = False  # whether the graph's input and output are floats


def add_quantized_layer(sketch: Sketch, recipe: Recipe, scheme: Scheme) -> None:
    """Draw the float call that `recipe` specifies, and add it to the graph, quantized to the range of its data."""
    seed = str(sketch.random.random())
    model = draw_single_node(recipe, seed, evaluates=False, max_elements=sketch.max_elements).sketch
    _Converter(sketch, model, scheme).convert()


def _calibrated(values: Array, data_type: str, zero_point: str, axis: int | None = None) -> Quantization:
    """Return parameters that cover the range of the values, for the whole tensor or for each index of one axis."""
    others = tuple(other for other in range(values.ndim) if other != axis)
    low = np.minimum(values.min(others, keepdims=True).astype(np.float64), 0)
    high = np.maximum(values.max(others, keepdims=True).astype(np.float64), 0.01)
    lowest, highest = TYPES[data_type].range
    if zero_point == "zero":
        return Quantization.of(_three_digits(np.maximum(high, -low) / highest), 0, data_type)
    scale = _three_digits((high - low) / (highest - lowest))
    return Quantization(scale, np.clip(np.rint(lowest - low / scale), lowest, highest).astype(data_type))


def _three_digits(scales: Array) -> Array:
    """Return the scales rounded to three digits, which are short to store."""
    return as_tensor([float(f"{scale:.3g}") for scale in np.ravel(scales)], "float32", np.shape(scales))


class _Converter:
    """Adds to `sketch` the quantized form of the single float node in `model`."""

    def __init__(self, sketch: Sketch, model: Sketch, scheme: Scheme) -> None:
        self.sketch, self.model, self.scheme, self.node = sketch, model, scheme, model.nodes[0]
        self.roles = dict(zip(self.node.operator.traits.factors, ("activation", "weight", "bias")))
        self.parameters: list[Quantization] = []  # the parameters of the operands so far, in order

    def convert(self) -> None:
        """Add the dequantized operands, the node, and the quantization of its result."""
        operands = {name: self._operand(parameter, name) for parameter, name in self.node.operands()}
        arguments = self.node.with_operands(operands.__getitem__)
        y = self.sketch.call(self.node.name, **arguments)
        if self.scheme.result == "relu":
            y = self.sketch.call("relu", input=y)
        if self.scheme.result != "float":
            parameters = self._result_parameters(self.sketch.values[y])
            (parameters.round_trip if self.scheme.is_inside_a_model else parameters.quantize)(self.sketch, y)

    def _operand(self, parameter: str, name: str) -> str | None:
        """Add one operand, quantized unless converters leave it in floats. Return None for an absent bias."""
        values, role = self.model.values[name], self.roles.get(parameter, "activation")
        if role == "bias" and self.scheme.bias == "absent":
            return None
        stays_float = self.scheme.bias == "float" if role == "bias" else parameter in _LEFT_AS_FLOATS
        if stays_float or not type_of(values).is_float:
            return self.sketch.source(parameter, values, self.model.sources[name])
        parameters = self._bias_parameters() if role == "bias" else self._parameters_for(values, role)
        self.parameters.append(parameters)
        integers = parameters.integers(values)
        if self.scheme.values == "ends" and role != "bias":
            integers = self._at_the_ends(integers)
        if role == "activation" and self.scheme.is_inside_a_model:
            # These are multiples of the scale, so none is a tie when it is quantized.
            floats = (integers.astype(np.float32) - parameters.zero_point) * parameters.scale
            return parameters.round_trip(self.sketch, self.sketch.source(parameter, floats))
        source = self.sketch.source(parameter, integers, constant=role != "activation" or parameter == "slope")
        return parameters.dequantize(self.sketch, source)

    def _parameters_for(self, values: Array, role: str) -> Quantization:
        scheme = self.scheme
        if role == "activation":
            return _calibrated(values, scheme.activations, scheme.zero_points)
        symmetric = scheme.zero_points == "usual" and TYPES[scheme.weights].is_signed
        axis = _channel_axis(self.node, values.ndim) if scheme.scales == "channel" else None
        return _calibrated(values, scheme.weights, "zero" if symmetric else scheme.zero_points, axis)

    def _bias_parameters(self) -> Quantization:
        """Return the bias's parameters. Its scale is usually that of the integer sum which it is added to."""
        activation, weight = self.parameters
        scale = activation.scale.ravel() * weight.scale.ravel() * (4 if self.scheme.bias == "rescaled" else 1)
        return Quantization.of(scale, 0, "int32")

    def _at_the_ends(self, integers: Array) -> Array:
        """Return the type's lowest and highest integers at random. Two products of those overflow a 16-bit sum."""
        ends = self.sketch.random.choices(type_of(integers).range, (1, 2), k=integers.size)
        return as_tensor(ends, type_of(integers).name, integers.shape)

    def _result_parameters(self, values: Array) -> Quantization:
        if self.scheme.result == "same":
            return self.parameters[0]
        finite = np.where(np.isfinite(values), values, 0) * (0.6 if self.scheme.result == "saturated" else 1)
        return _calibrated(np.asarray(finite), self.scheme.activations, self.scheme.zero_points)


def _channel_axis(node: Node, rank: int) -> int:
    """Return the weights' axis of output channels."""
    if "filterLayout" in node.operator.parameters:
        return str(node["filterLayout"]).index("o")
    return 0 if node.arguments.get("bTranspose") else rank - 1
