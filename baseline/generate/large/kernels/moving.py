"""Operators that move, pick and resample elements."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ....core.data_types import Array, Shape
from ..dealing import in_turn, places
from ..net import Net
from .kernel import AROUND_AN_AXIS, IMAGE, Kernel

# Each one's arguments, for an input of that shape.
_MOVES: dict[tuple[str, str], Callable[[Shape], dict[str, Any]]] = {
    ("transpose", "reversed"): lambda shape: {},
    ("transpose", "last two"): lambda shape: {"permutation": [0, 2, 1]},
    ("reshape", ""): lambda shape: {"newShape": [shape[2], shape[0] * shape[1]]},
    ("reverse", ""): lambda shape: {},
    ("slice", ""): lambda shape: {"starts": [1, 1, 1], "sizes": [size - 1 for size in shape]},
    ("slice", "strided"): lambda shape: {"starts": [0, 0, 0], "sizes": list(shape), "strides": [1, 2, 1]},
    ("split", ""): lambda shape: {"splits": [shape[1] - 2, 2], "axis": 1},
    ("tile", ""): lambda shape: {"repetitions": [1, 2, 1]},
    ("expand", ""): lambda shape: {"newShape": [2, *shape]},
    ("pad", "constant"): lambda shape: {"beginningPadding": [1, 0, 1], "endingPadding": [0, 1, 0], "value": 7},
    ("pad", "reflection"): lambda shape: {
        "beginningPadding": [0, 1, 0],
        "endingPadding": [1, 0, 1],
        "mode": "reflection",
    },
    ("triangular", ""): lambda shape: {"upper": shape[2] > shape[1]},
}


def _move(key: tuple[str, str], net: Net, **sizes: int) -> None:
    shape = tuple(sizes.values())
    net.call(key[0], input=net.input(net.distinct(shape)), **_MOVES[key](shape))


def _concat(net: Net, outer: int, axis: int, inner: int) -> None:
    net.call("concat", inputs=[net.input(net.distinct((outer, size, inner))) for size in (axis, 2)], axis=1)


def _indices(net: Net, values: Array) -> str:
    return net.constant("indices", values, "int32")


def _gather(net: Net, outer: int, axis: int, inner: int, indices: int) -> None:
    chosen = net.input(in_turn(places(net.random, axis), indices), "int32", "indices")
    net.call("gather", input=net.input(net.distinct((outer, axis, inner))), indices=chosen, axis=1)


def _by_elements(operator: str, net: Net, outer: int, axis: int, inner: int) -> None:
    """All places but one in each lane, each once."""
    turns = np.arange(axis - 1)[:, None] + net.random.integers((outer, 1, inner), 0, axis - 1)
    _index(operator, net, (outer, axis, inner), places(net.random, axis)[turns % axis], turns.shape, axis=1)


def _by_coordinates(operator: str, net: Net, outer: int, axis: int, inner: int) -> None:
    chosen = places(net.random, outer * axis)[: outer * axis * 2 // 3]
    _index(operator, net, (outer, axis, inner), np.stack(np.divmod(chosen, axis), 1), (chosen.size, inner))


def _index(operator: str, net: Net, shape: Shape, indices: Array, picked: Shape, **options: int) -> None:
    updates = net.input(net.distinct(picked) + 8, hint="updates") if operator.startswith("scatter") else None
    net.call(operator, input=net.input(net.distinct(shape)), indices=_indices(net, indices), updates=updates, **options)


def _resample(mode: str, net: Net, **sizes: int) -> None:
    """Values of one size: far along a side, float32 positions blur an interpolation by a share of the largest."""
    x = net.input(net.random.magnitudes(net.image_shape(*sizes.values())) + 1)
    scales = [2, 1] if sizes["height"] >= sizes["width"] else [1, 2]
    net.call("resample2d", input=x, mode=mode, scales=scales, axes=[net.layout.index(side) for side in "hw"])


def _crop(method: str, net: Net, batch: int, height: int, width: int, channels: int, boxes: int, **crop: int) -> None:
    corners = np.concatenate([net.random.integers((boxes, 2), *ends) for ends in ((1, 50), (75, 127))], 1) / 128
    net.call(
        "cropAndResize",
        image=net.input(net.random.magnitudes((batch, height, width, channels))),
        boxes=net.input(corners, hint="boxes"),
        boxIndices=_indices(net, in_turn(places(net.random, batch), boxes)),
        cropSize=[crop["cropHeight"], crop["cropWidth"]],
        method=method,
    )


def kernels() -> Iterator[Kernel]:
    for key in _MOVES:
        sizes = dict.fromkeys(AROUND_AN_AXIS, 3) if key == ("slice", "") else AROUND_AN_AXIS
        yield Kernel(key[0], partial(_move, key), sizes, key[1], is_flat=key[0] == "reshape")
    yield Kernel("concat", _concat, AROUND_AN_AXIS)
    yield Kernel("gather", _gather, {**AROUND_AN_AXIS, "indices": 5})
    for verb in ("gather", "scatter"):
        yield Kernel(f"{verb}Elements", partial(_by_elements, f"{verb}Elements"), AROUND_AN_AXIS)
        yield Kernel(f"{verb}ND", partial(_by_coordinates, f"{verb}ND"), AROUND_AN_AXIS)
    for mode in ("nearest-neighbor", "linear"):
        yield Kernel("resample2d", partial(_resample, mode), {**IMAGE, "width": 2}, mode, has_layout=True)
    sizes = {"batch": 2, "height": 2, "width": 3, "channels": 2, "boxes": 3, "cropHeight": 2, "cropWidth": 3}
    long = "batch", "channels", "boxes", "cropHeight", "cropWidth"
    yield Kernel("cropAndResize", partial(_crop, "bilinear"), sizes, "bilinear", long)
    yield Kernel("cropAndResize", partial(_crop, "nearest"), sizes, "nearest", ("height", "width"))
