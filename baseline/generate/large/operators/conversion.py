"""`quantizeLinear` and `dequantizeLinear`, with a scale and a zero point for each index of the middle axis."""

from collections.abc import Iterator

import numpy as np

from ...quantization import Quantization
from ..net import Net
from .sized_call import AROUND_AN_AXIS, SizedCall


def _per_axis(net: Net, axis: int) -> Quantization:
    scale = np.ldexp(1.0, net.stream.integers((1, axis, 1), -5, -3)).astype(net.data_type)
    return Quantization(scale, net.stream.integers((1, axis, 1), -9, 9).astype(np.int8))


def _quantize(net: Net, outer: int, axis: int, inner: int) -> None:
    """Add a call whose values are at least an eighth of a step from a tie. The core suite covers ties."""
    x = net.input(net.stream.integers((outer, axis, inner), -127, 127) / np.float32(32) + np.float32(1 / 128))
    _per_axis(net, axis).quantize(net, x)


def _dequantize(net: Net, outer: int, axis: int, inner: int) -> None:
    x = net.input(net.stream.integers((outer, axis, inner), -128, 127), "int8")
    _per_axis(net, axis).dequantize(net, x)


def sized_calls() -> Iterator[SizedCall]:
    """Yield the calls of the two operators."""
    yield SizedCall("quantizeLinear", _quantize, AROUND_AN_AXIS)
    yield SizedCall("dequantizeLinear", _dequantize, AROUND_AN_AXIS)
