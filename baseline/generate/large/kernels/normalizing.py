"""Softmax and the normalizations."""

from collections.abc import Iterator

import numpy as np

from ....accuracy.allowance import Tolerance
from ....core.data_types import Array, Shape
from ..dealing import SHARED_TERMS, dealt
from ..net import Net
from .folding import sparse_exponents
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


def sparse_lanes(net: Net, lanes: int, count: int) -> Array:
    """A few of about one size among zeros. They are large, so that the variance stays far from underflow."""
    sizes = (net.random.magnitudes((lanes, count)) + 3) * 16
    return np.asarray(dealt(net.random, lanes, count, SHARED_TERMS) * net.random.signs(sizes.shape) * sizes)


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
    return net.call("layerNormalization", input=x, axes=[len(rows)], **_scale_and_bias(net, features))


def instance_normalized(net: Net, x: str) -> str:
    channels = net.shape(x)[net.layout.index("c")]
    return net.call("instanceNormalization", input=x, layout=net.layout, **_scale_and_bias(net, channels))


def _batch(net: Net, **sizes: int) -> None:
    batch_normalized(net, net.input(net.distinct(net.image_shape(*sizes.values()))))


def _instance(net: Net, **sizes: int) -> None:
    net.sums_densely(sizes["height"] * sizes["width"])
    instance_normalized(net, net.input(_spread_out(net, net.image_shape(*sizes.values()))))


def _sparse_instance(net: Net, batch: int, channels: int, height: int, width: int) -> None:
    planes = sparse_lanes(net, batch * channels, height * width).reshape(batch, channels, height, width)
    instance_normalized(net, net.input(net.image(planes)))


def _layer(net: Net, **sizes: int) -> None:
    net.sums_densely(sizes["features"])
    layer_normalized(net, net.input(_spread_out(net, tuple(sizes.values()))))


def _sparse_layer(net: Net, rows: int, features: int) -> None:
    layer_normalized(net, net.input(sparse_lanes(net, rows, features)))


def _softmax(net: Net, **sizes: int) -> None:
    net.sums_densely(sizes["axis"])
    net.call("softmax", input=net.input(net.distinct(tuple(sizes.values())) / 2), axis=1)
    if net.is_half and sizes["axis"] > 1 << 16:
        net.tolerance = _SUBNORMAL_SHARES


def sparse_softmax(net: Net, rows: int, axis: int, inner: int = 1) -> None:
    """An `inner` of 1 is left out, so that the lanes are the last axis."""
    values = sparse_exponents(net, rows * inner, axis).reshape(rows, inner, axis).swapaxes(1, 2)
    net.call("softmax", input=net.input(values if inner > 1 else values[..., 0]), axis=1)


def kernels() -> Iterator[Kernel]:
    yield Kernel("batchNormalization", _batch, IMAGE, has_layout=True)
    yield Kernel("instanceNormalization", _instance, IMAGE, has_layout=True)
    yield Kernel("layerNormalization", _layer, {"rows": 3, "features": 5})
    yield Kernel("softmax", _softmax, AROUND_AN_AXIS)
    yield Kernel("softmax", _softmax, {"rows": 3, "axis": 5}, "last")
    yield Kernel("instanceNormalization", _sparse_instance, IMAGE, "sparse", ("height", "width"), has_layout=True)
    yield Kernel("layerNormalization", _sparse_layer, {"rows": 7, "features": 5}, "sparse", ["features"])
    yield Kernel("softmax", sparse_softmax, {"rows": 2, "axis": 3, "inner": 3}, "sparse", ["axis"])
    yield Kernel("softmax", sparse_softmax, {"rows": 7, "axis": 5}, "sparse last", ["axis"])
