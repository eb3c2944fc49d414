"""Softmax and the normalizations."""

from collections.abc import Iterator

import numpy as np

from ....accuracy.allowance import Tolerance
from ....core.data_types import Array, Shape
from ..net import Net
from .kernel import AROUND_AN_AXIS, IMAGE, Kernel

_SUBNORMAL_SHARES = Tolerance("ULP", 16)  # WPT's budget, which grows with the axis, would swallow such small results


def _scale_and_bias(net: Net, count: int) -> dict[str, str]:
    return {
        "scale": net.constant("scale", net.random.magnitudes((count,)) / 2),
        "bias": net.constant("bias", net.distinct((count,)) / 4),
    }


def _spread_out(net: Net, shape: Shape) -> Array:
    """Neighbours lie on opposite sides of zero, so that no short lane has a variance near zero."""
    signs = 1 - 2 * np.asarray(sum(np.indices(shape, np.uint8, sparse=True)) % 2, np.int8)
    return np.asarray(signs * net.random.magnitudes(shape) + net.distinct((shape[0], *[1] * (len(shape) - 1))) / 8)


def batch_normalized(net: Net, x: str) -> str:
    """The means are negative, so that no channel ends wholly below zero, where a relu would hide it."""
    axis = net.layout.index("c")
    count = net.shape(x)[axis]
    mean = net.constant("mean", -net.random.magnitudes((count,)) / 4)
    variance = net.constant("variance", net.random.magnitudes((count,)) / 16)
    return net.call(
        "batchNormalization", input=x, mean=mean, variance=variance, axis=axis, **_scale_and_bias(net, count)
    )


def layer_normalized(net: Net, x: str) -> str:
    *rows, features = net.shape(x)
    net.sums_densely(features)
    return net.call("layerNormalization", input=x, axes=[len(rows)], **_scale_and_bias(net, features))


def instance_normalized(net: Net, x: str) -> str:
    channels, height, width = (net.shape(x)[net.layout.index(letter)] for letter in "chw")
    net.sums_densely(height * width)
    return net.call("instanceNormalization", input=x, layout=net.layout, **_scale_and_bias(net, channels))


def softmax(net: Net, x: str, axis: int) -> str:
    net.sums_densely(net.shape(x)[axis])
    return net.call("softmax", input=x, axis=axis)


def _batch(net: Net, **sizes: int) -> None:
    batch_normalized(net, net.input(net.distinct(net.image_shape(*sizes.values()))))


def _instance(net: Net, **sizes: int) -> None:
    instance_normalized(net, net.input(_spread_out(net, net.image_shape(*sizes.values()))))


def _layer(net: Net, **sizes: int) -> None:
    layer_normalized(net, net.input(_spread_out(net, tuple(sizes.values()))))


def _softmax(net: Net, **sizes: int) -> None:
    softmax(net, net.input(net.distinct(tuple(sizes.values())) / 2), 1)
    if net.is_half and sizes["axis"] > 1 << 16:
        net.tolerance = _SUBNORMAL_SHARES


def kernels() -> Iterator[Kernel]:
    yield Kernel("batchNormalization", _batch, IMAGE, has_layout=True)
    yield Kernel("instanceNormalization", _instance, IMAGE, has_layout=True)
    yield Kernel("layerNormalization", _layer, {"rows": 3, "features": 5})
    yield Kernel("softmax", _softmax, AROUND_AN_AXIS)
    yield Kernel("softmax", _softmax, {"rows": 3, "axis": 5}, "last")
