"""Gather, scatter and resampling with given sizes, with indices on both sides of each power of two."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ....core.data_types import Array, Shape
from ...sparse import cycled, prioritized_positions
from ..net import Net
from .sized_call import AROUND_AN_AXIS, IMAGE, SizedCall


def _indices(net: Net, values: Array) -> str:
    return net.constant("indices", values, "int32")


def _gather(net: Net, outer: int, axis: int, inner: int, indices: int) -> None:
    chosen = net.input(cycled(prioritized_positions(net.stream, axis), indices), "int32", "indices")
    net.call("gather", input=net.input(net.distinct((outer, axis, inner))), indices=chosen, axis=1)


def _by_elements(operator: str, net: Net, outer: int, axis: int, inner: int) -> None:
    """Add `gatherElements` or `scatterElements`, with indices that name all but one position of each row once."""
    turns = np.arange(axis - 1)[:, None] + net.stream.integers((outer, 1, inner), 0, axis - 1)
    _index(
        operator, net, (outer, axis, inner), prioritized_positions(net.stream, axis)[turns % axis], turns.shape, axis=1
    )


def _by_coordinates(operator: str, net: Net, outer: int, axis: int, inner: int) -> None:
    """Add `gatherND` or `scatterND`, with indices that name two thirds of the first two axes' positions once."""
    chosen = prioritized_positions(net.stream, outer * axis)[: outer * axis * 2 // 3]
    _index(operator, net, (outer, axis, inner), np.stack(np.divmod(chosen, axis), 1), (chosen.size, inner))


def _index(operator: str, net: Net, shape: Shape, indices: Array, picked: Shape, **options: int) -> None:
    updates = net.input(net.distinct(picked) + 8, hint="updates") if operator.startswith("scatter") else None
    net.call(operator, input=net.input(net.distinct(shape)), indices=_indices(net, indices), updates=updates, **options)


def _resample(mode: str, net: Net, **sizes: int) -> None:
    """Add `resample2d` on values of similar size.

    On a long side, float32 coordinates cause errors that are relative to the largest value.
    """
    x = net.input(net.stream.magnitudes(net.image_shape(*sizes.values())) + 1)
    scales = [2, 1] if sizes["height"] >= sizes["width"] else [1, 2]
    net.call("resample2d", input=x, mode=mode, scales=scales, axes=[net.layout.index(side) for side in "hw"])


def _crop(method: str, net: Net, batch: int, height: int, width: int, channels: int, boxes: int, **crop: int) -> None:
    corners = np.concatenate([net.stream.integers((boxes, 2), *ends) for ends in ((1, 50), (75, 127))], 1) / 128
    net.call(
        "cropAndResize",
        image=net.input(net.stream.magnitudes((batch, height, width, channels))),
        boxes=net.input(corners, hint="boxes"),
        boxIndices=_indices(net, cycled(prioritized_positions(net.stream, batch), boxes)),
        cropSize=[crop["cropHeight"], crop["cropWidth"]],
        method=method,
    )


def sized_calls() -> Iterator[SizedCall]:
    """Yield the calls of the indexing and resampling operators."""
    yield SizedCall("gather", _gather, {**AROUND_AN_AXIS, "indices": 5})
    for verb in ("gather", "scatter"):
        yield SizedCall(f"{verb}Elements", partial(_by_elements, f"{verb}Elements"), AROUND_AN_AXIS)
        yield SizedCall(f"{verb}ND", partial(_by_coordinates, f"{verb}ND"), AROUND_AN_AXIS)
    for mode in ("nearest-neighbor", "linear"):
        yield SizedCall("resample2d", partial(_resample, mode), {**IMAGE, "width": 2}, mode, has_layout=True)
    sizes = {"batch": 2, "height": 2, "width": 3, "channels": 2, "boxes": 3, "cropHeight": 2, "cropWidth": 3}
    long = "batch", "channels", "boxes", "cropHeight", "cropWidth"
    yield SizedCall("cropAndResize", partial(_crop, "bilinear"), sizes, "bilinear", long)
    yield SizedCall("cropAndResize", partial(_crop, "nearest"), sizes, "nearest", ("height", "width"))
