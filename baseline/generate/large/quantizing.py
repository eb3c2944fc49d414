"""The quantized operands and results of large layers. Input scales are powers of two, so dequantizing is exact."""

from ...core.data_types import TYPES, Array, Shape
from ..quantization import Quantization
from .net import Net

ACTIVATION_SCALE = 2.0**-5
BLOCK = 32  # the number of 4-bit weights that share a scale
_RESULT_SCALE = 0.071
_MIN_TERM = 64  # the least distance of a non-zero activation from the zero point
_ZERO_POINT = 121  # counted from the type's lowest integer; off centre, so that a kernel cannot assume 0 or 128


def _zero_point(net: Net) -> int:
    return int(TYPES[net.precision.activations].range[0]) + _ZERO_POINT


def activations(net: Net, shape: Shape) -> str:
    """Add a dequantized input whose integers span their type's range."""
    return dequantized_input(net, net.stream.integers(shape, *TYPES[net.precision.activations].range))


def signed_activations(net: Net, signs: Array) -> str:
    """Add a dequantized input with these signs: exactly zero where the sign is 0, and far from zero elsewhere."""
    return dequantized_input(net, _zero_point(net) + signs * net.stream.integers(signs.shape, _MIN_TERM, _ZERO_POINT))


def dequantized_input(net: Net, integers: Array) -> str:
    """Add these integers as an input in the graph's activation type, and return them dequantized."""
    data_type = net.precision.activations
    return Quantization.of(ACTIVATION_SCALE, _zero_point(net), data_type).dequantize(
        net, net.input(integers, data_type)
    )


def dequantized_constant(net: Net, hint: str, integers: Array, scale: Array, data_type: str) -> str:
    """Add these integers as a constant, and return them dequantized with a zero point of 0."""
    return Quantization.of(scale, 0, data_type, net.data_type).dequantize(net, net.constant(hint, integers, data_type))


def result_quantization(net: Net, *, is_rectified: bool = False) -> Quantization:
    """Return the parameters for a layer's output. After a relu, all integers stand for values from zero up."""
    data_type = net.precision.activations
    if is_rectified:
        return Quantization.of(_RESULT_SCALE / 2, TYPES[data_type].range[0], data_type)
    return Quantization.of(_RESULT_SCALE, _zero_point(net), data_type)
