"""Adding `quantizeLinear` and `dequantizeLinear` nodes with constant parameters to a graph."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..core.data_types import TYPES, Array, Shape, type_of
from .sketch import Sketch
from .values import Domain


@dataclass(frozen=True, slots=True)
class Quantization:
    """A scale and a zero point of the same shape. A single pair serves a whole tensor of any rank."""

    scale: Array
    zero_point: Array

    @classmethod
    def of(cls, scale: ArrayLike, zero_point: int, integer_type: str, float_type: str = "float32") -> "Quantization":
        """Return the parameters that have one zero point for all of the scales."""
        scales = np.asarray(scale, float_type, order="C")
        return cls(scales, np.full(scales.shape, zero_point).astype(TYPES[integer_type].dtype))

    def integers(self, values: Array) -> Array:
        """Return the nearest representable integer for each float."""
        steps = np.rint(values.astype(np.float64) / self.scale) + self.zero_point
        return np.asarray(np.clip(steps, *type_of(self.zero_point).range)).astype(self.zero_point.dtype)

    def quantize(self, sketch: Sketch, x: str) -> str:
        """Add a node that quantizes `x`, and return its output."""
        return sketch.call("quantizeLinear", input=x, **self._constants(sketch, x))

    def dequantize(self, sketch: Sketch, x: str) -> str:
        """Add a node that dequantizes `x`, and return its output."""
        return sketch.call("dequantizeLinear", input=x, **self._constants(sketch, x))

    def round_trip(self, sketch: Sketch, x: str) -> str:
        """Add nodes that quantize `x` and dequantize it again with the same constants, and return the result."""
        constants = self._constants(sketch, x)
        return sketch.call("dequantizeLinear", input=sketch.call("quantizeLinear", input=x, **constants), **constants)

    def _constants(self, sketch: Sketch, x: str) -> dict[str, str]:
        shape = self.scale.shape if self.scale.size > 1 else (1,) * sketch.tensors[x].rank
        return {
            "scale": sketch.source("scale", self.scale.reshape(shape), constant=True),
            "zeroPoint": sketch.source("zeroPoint", self.zero_point.reshape(shape), constant=True),
        }


def packed_matrix(sketch: Sketch, float_type: str, data_type: str, shape: Shape, blocks: Shape) -> str:
    """Add a constant 4-bit matrix, and return it dequantized. `blocks` is the shape of its scales and zero points."""
    scales = sketch.random_array(float_type, blocks, Domain(0.05, 0.4))
    weights = sketch.source("weights", sketch.random_array(data_type, shape), constant=True)
    return Quantization(scales, sketch.random_array(data_type, blocks)).dequantize(sketch, weights)
