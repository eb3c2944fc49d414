"""Softmax and the normalizations with given sizes, on ordinary rows and on rows where only a few values count."""

from collections.abc import Iterator

import numpy as np

from ....accuracy.allowance import Tolerance
from ....core.data_types import Array, Shape
from ...sparse import sparse_rows
from ..net import Net
from .sized_call import AROUND_AN_AXIS, IMAGE, SizedCall

# For a float16 softmax so long that its results are subnormal. WPT's tolerance grows with the axis, and would accept
# any result this small.
_SUBNORMAL_PROBABILITIES = Tolerance("ULP", 16)


def _scale_and_bias(net: Net, count: int) -> dict[str, str]:
    return {
        "scale": net.constant("scale", net.stream.magnitudes((count,)) / 2),
        "bias": net.constant("bias", net.distinct((count,)) / 4),
    }


def _spread_out(net: Net, shape: Shape) -> Array:
    """Return values whose neighbours have opposite signs, so that no short row has a variance near zero."""
    signs = 1 - 2 * np.asarray(sum(np.indices(shape, np.uint8, sparse=True)) % 2, np.int8)
    return np.asarray(signs * net.stream.magnitudes(shape) + net.distinct((shape[0], *[1] * (len(shape) - 1))) / 8)


def batch_normalized(net: Net, x: str) -> str:
    """Add a batch normalization of `x`. Its means are negative, so that a relu after it hides no whole channel."""
    axis = net.layout.index("c")
    count = net.shape(x)[axis]
    mean = net.constant("mean", -net.stream.magnitudes((count,)) / 4)
    variance = net.constant("variance", net.stream.magnitudes((count,)) / 16)
    return net.call(
        "batchNormalization", input=x, mean=mean, variance=variance, axis=axis, **_scale_and_bias(net, count)
    )


def layer_normalized(net: Net, x: str) -> str:
    """Add a layer normalization of the last axis of `x`, with a scale and a bias."""
    *rows, features = net.shape(x)
    return net.call("layerNormalization", input=x, axes=[len(rows)], **_scale_and_bias(net, features))


def instance_normalized(net: Net, x: str) -> str:
    """Add an instance normalization of `x`, with a scale and a bias."""
    channels = net.shape(x)[net.layout.index("c")]
    return net.call("instanceNormalization", input=x, layout=net.layout, **_scale_and_bias(net, channels))


def _batch(net: Net, **sizes: int) -> None:
    batch_normalized(net, net.input(net.distinct(net.image_shape(*sizes.values()))))


def _instance(net: Net, **sizes: int) -> None:
    net.mark_dense_sum(sizes["height"] * sizes["width"])
    instance_normalized(net, net.input(_spread_out(net, net.image_shape(*sizes.values()))))


def _sparse_instance(net: Net, batch: int, channels: int, height: int, width: int) -> None:
    planes = sparse_rows(net.stream, batch * channels, height * width, net.inner_terms).reshape(
        batch, channels, height, width
    )
    instance_normalized(net, net.input(net.image(planes)))


def _layer(net: Net, **sizes: int) -> None:
    net.mark_dense_sum(sizes["features"])
    layer_normalized(net, net.input(_spread_out(net, tuple(sizes.values()))))


def _sparse_layer(net: Net, rows: int, features: int) -> None:
    layer_normalized(net, net.input(sparse_rows(net.stream, rows, features, net.inner_terms)))


def _softmax(net: Net, **sizes: int) -> None:
    net.mark_dense_sum(sizes["axis"])
    net.call("softmax", input=net.input(net.distinct(tuple(sizes.values())) / 2), axis=1)
    if net.is_narrow and sizes["axis"] > 1 << 16:
        net.tolerance = _SUBNORMAL_PROBABILITIES


def sparse_softmax(net: Net, rows: int, axis: int, inner: int = 1) -> None:
    """Add a softmax of sparse logits, over axis 1 of [rows, axis, inner]. An `inner` of 1 is left out of the shape."""
    values = (
        sparse_rows(net.stream, rows * inner, axis, net.inner_terms, logits=True)
        .reshape(rows, inner, axis)
        .swapaxes(1, 2)
    )
    net.call("softmax", input=net.input(values if inner > 1 else values[..., 0]), axis=1)


def sized_calls() -> Iterator[SizedCall]:
    """Yield the calls of softmax and the normalizations."""
    yield SizedCall("batchNormalization", _batch, IMAGE, has_layout=True)
    yield SizedCall("instanceNormalization", _instance, IMAGE, has_layout=True)
    yield SizedCall("layerNormalization", _layer, {"rows": 3, "features": 5})
    yield SizedCall("softmax", _softmax, AROUND_AN_AXIS)
    yield SizedCall("softmax", _softmax, {"rows": 3, "axis": 5}, "last")
    yield SizedCall("instanceNormalization", _sparse_instance, IMAGE, "sparse", ("height", "width"), has_layout=True)
    yield SizedCall("layerNormalization", _sparse_layer, {"rows": 7, "features": 5}, "sparse", ["features"])
    yield SizedCall("softmax", sparse_softmax, {"rows": 2, "axis": 3, "inner": 3}, "sparse", ["axis"])
    yield SizedCall("softmax", sparse_softmax, {"rows": 7, "axis": 5}, "sparse last", ["axis"])
