"""One float call, written as a converter quantizes it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.data_types import TYPES, Array, Shape, type_of
from ...graph.program import Node
from ..draw import Draw, Recipe
from ..sketch import Sketch
from ..values import as_tensor

_LEFT_AS_FLOATS = ("mean", "variance", "scale", "bias", "boxes")  # but for a product's bias


@dataclass(frozen=True, slots=True)
class Scheme:
    """The defaults are what converters write most, and so what engines are surest to turn into integer kernels."""

    activations: str = "uint8"
    weights: str = "int8"
    scales: str = "tensor"  # or "channel", for the weights
    zero_points: str = "usual"  # 0 for signed weights only; or "zero", or "nonzero"
    bias: str = "int32"  # or "rescaled", "float" or "absent"
    values: str = "calibrated"  # or "ends", of the integers' range
    result: str = "requantized"  # or "relu", "saturated", "float", or "same" for the input's scale and zero point
    is_inside_a_model: bool = False  # its input is quantized from floats, and its result dequantized again


class _FloatCall(Sketch):
    """Only its operands are wanted, so it is not evaluated."""

    def call(self, operator: str, /, **arguments: Any) -> str:
        self.nodes.append(Node(operator, {name: value for name, value in arguments.items() if value is not None}, ()))
        return ""


def add_quantized_layer(sketch: Sketch, recipe: Recipe, scheme: Scheme) -> None:
    """Draw the float call, then quantize its data as calibration would."""
    model = _FloatCall(str(sketch.random.random()), chained=False, max_elements=sketch.max_elements)
    Draw(model, recipe).call()
    _Converter(sketch, model, scheme).convert()


@dataclass(frozen=True, slots=True)
class _Grid:
    """The floats that an integer type stands for."""

    scale: Array
    zero_point: Array

    @classmethod
    def covering(cls, values: Array, data_type: str, zero_point: str, axis: int | None = None) -> "_Grid":
        others = tuple(other for other in range(values.ndim) if other != axis)
        low = np.minimum(values.min(others, keepdims=True).astype(np.float64), 0)
        high = np.maximum(values.max(others, keepdims=True).astype(np.float64), 0.01)
        lowest, highest = TYPES[data_type].range
        if zero_point == "zero":
            return cls(_short(np.maximum(high, -low) / highest), np.zeros(low.shape, data_type))
        scale = _short((high - low) / (highest - lowest))
        return cls(scale, np.clip(np.rint(lowest - low / scale), lowest, highest).astype(data_type))

    def integers(self, values: Array) -> Array:
        steps = np.rint(values.astype(np.float64) / self.scale) + self.zero_point
        return np.asarray(np.clip(steps, *type_of(self.zero_point).range)).astype(self.zero_point.dtype)

    def operands(self, sketch: Sketch, rank: int) -> dict[str, str]:
        shape: Shape = self.scale.shape if self.scale.size > 1 else (1,) * rank
        return {
            "scale": sketch.source("scale", self.scale.reshape(shape), constant=True),
            "zeroPoint": sketch.source("zeroPoint", self.zero_point.reshape(shape), constant=True),
        }


def _short(scales: Array) -> Array:
    return as_tensor([float(f"{scale:.3g}") for scale in np.ravel(scales)], "float32", np.shape(scales))


class _Converter:
    def __init__(self, sketch: Sketch, model: Sketch, scheme: Scheme) -> None:
        self.sketch, self.model, self.scheme, self.node = sketch, model, scheme, model.nodes[0]
        self.roles = dict(zip(self.node.operator.traits.factors, ("activation", "weight", "bias")))
        self.grids: list[_Grid] = []  # of the operands so far, in order

    def convert(self) -> None:
        operands = {name: self._operand(parameter, name) for parameter, name in self.node.operands()}
        arguments = self.node.with_operands(operands.__getitem__)
        y = self.sketch.call(self.node.name, **arguments)
        if self.scheme.result == "relu":
            y = self.sketch.call("relu", input=y)
        if self.scheme.result != "float":
            grid = self._result_grid(self.sketch.values[y])
            parameters = grid.operands(self.sketch, self.sketch.tensors[y].rank)
            y = self.sketch.call("quantizeLinear", input=y, **parameters)
            if self.scheme.is_inside_a_model:
                self.sketch.call("dequantizeLinear", input=y, **parameters)

    def _operand(self, parameter: str, name: str) -> str | None:
        values, role = self.model.values[name], self.roles.get(parameter, "activation")
        if role == "bias" and self.scheme.bias == "absent":
            return None
        stays_float = self.scheme.bias == "float" if role == "bias" else parameter in _LEFT_AS_FLOATS
        if stays_float or not type_of(values).is_float:
            return self.sketch.source(parameter, values, self.model.sources[name])
        grid = self._bias_grid() if role == "bias" else self._grid(values, role)
        self.grids.append(grid)
        integers = grid.integers(values)
        if self.scheme.values == "ends" and role != "bias":
            integers = self._at_the_ends(integers)
        if role == "activation" and self.scheme.is_inside_a_model:
            return self._through_integers(parameter, grid, integers)
        source = self.sketch.source(parameter, integers, constant=role != "activation" or parameter == "slope")
        return self.sketch.call("dequantizeLinear", input=source, **grid.operands(self.sketch, values.ndim))

    def _through_integers(self, parameter: str, grid: _Grid, integers: Array) -> str:
        """From floats that lie on the grid, so that no tie is in doubt."""
        floats = (integers.astype(np.float32) - grid.zero_point) * grid.scale
        source, parameters = self.sketch.source(parameter, floats), grid.operands(self.sketch, floats.ndim)
        quantized = self.sketch.call("quantizeLinear", input=source, **parameters)
        return self.sketch.call("dequantizeLinear", input=quantized, **parameters)

    def _grid(self, values: Array, role: str) -> _Grid:
        scheme = self.scheme
        if role == "activation":
            return _Grid.covering(values, scheme.activations, scheme.zero_points)
        symmetric = scheme.zero_points == "usual" and TYPES[scheme.weights].is_signed
        axis = _channel_axis(self.node, values.ndim) if scheme.scales == "channel" else None
        return _Grid.covering(values, scheme.weights, "zero" if symmetric else scheme.zero_points, axis)

    def _bias_grid(self) -> _Grid:
        """The bias is added to the integer sum, so it usually has that sum's scale."""
        activation, weight = self.grids
        scale = activation.scale.ravel() * weight.scale.ravel() * (4 if self.scheme.bias == "rescaled" else 1)
        return _Grid(scale, np.zeros(scale.shape, np.int32))

    def _at_the_ends(self, integers: Array) -> Array:
        """Two neighbouring products of these overflow the 16 bits that some instructions add them in."""
        ends = self.sketch.random.choices(type_of(integers).range, (1, 2), k=integers.size)
        return as_tensor(ends, type_of(integers).name, integers.shape)

    def _result_grid(self, values: Array) -> _Grid:
        if self.scheme.result == "same":
            return self.grids[0]
        finite = np.where(np.isfinite(values), values, 0) * (0.6 if self.scheme.result == "saturated" else 1)
        return _Grid.covering(np.asarray(finite), self.scheme.activations, self.scheme.zero_points)


def _channel_axis(node: Node, rank: int) -> int:
    """The weights' axis of output channels."""
    if "filterLayout" in node.operator.parameters:
        return str(node["filterLayout"]).index("o")
    return 0 if node.arguments.get("bTranspose") else rank - 1
