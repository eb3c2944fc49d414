"""Operands as converters store them. Scales of operands are powers of two, so that dequantizing adds no doubt."""

import numpy as np

from ...core.data_types import TYPES, Array, Shape
from .net import Net

ACTIVATION_SCALE = 2.0**-5
BLOCK = 32  # 4-bit weights that share a scale
_RESULT_SCALE = 0.071
_LEAST_TERM = 64  # steps
_OFF_CENTRE = 121  # the zero point, counted from the lowest integer


def zero_point(net: Net) -> int:
    return int(TYPES[net.form.activations].range[0]) + _OFF_CENTRE


def _grid(net: Net, scale: Array, zero: int, data_type: str) -> dict[str, str]:
    zeros = np.full(scale.shape, zero, np.int32)
    return {"scale": net.constant("scale", scale), "zeroPoint": net.constant("zeroPoint", zeros, data_type)}


def activations(net: Net, shape: Shape) -> str:
    return dequantized_input(net, net.random.integers(shape, *TYPES[net.form.activations].range))


def terms(net: Net, signs: Array) -> str:
    """Activations that are far from zero, unless their sign is 0."""
    return dequantized_input(net, zero_point(net) + signs * net.random.integers(signs.shape, _LEAST_TERM, _OFF_CENTRE))


def dequantized_input(net: Net, integers: Array) -> str:
    grid = _grid(net, np.full((1,) * integers.ndim, ACTIVATION_SCALE), zero_point(net), net.form.activations)
    return net.call("dequantizeLinear", input=net.input(integers, net.form.activations), **grid)


def dequantized_constant(net: Net, hint: str, integers: Array, scale: Array, data_type: str) -> str:
    source = net.constant(hint, integers, data_type)
    return net.call("dequantizeLinear", input=source, **_grid(net, scale, 0, data_type))


def _result_grid(net: Net, y: str, is_rectified: bool) -> dict[str, str]:
    """Calibration gives no integers to values that cannot occur."""
    data_type = net.form.activations
    scale, zero = (_RESULT_SCALE / 2, TYPES[data_type].range[0]) if is_rectified else (_RESULT_SCALE, zero_point(net))
    return _grid(net, np.full((1,) * len(net.shape(y)), scale), zero, data_type)


def quantized(net: Net, y: str, *, is_rectified: bool = False) -> str:
    return net.call("quantizeLinear", input=y, **_result_grid(net, y, is_rectified))


def requantized(net: Net, y: str) -> str:
    """What one quantized layer hands to the next."""
    grid = _result_grid(net, y, is_rectified=False)
    return net.call("dequantizeLinear", input=net.call("quantizeLinear", input=y, **grid), **grid)
