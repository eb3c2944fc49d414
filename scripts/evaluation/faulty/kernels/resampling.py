"""Kernels for `resample2d` and for TensorFlow's `cropAndResize`."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array, along, is_float
from ..call import Call, kernel
from .indexing import positions


def half_pixel(size: int, count: int) -> Array:
    """Return the input coordinates of `count` outputs along an axis of `size`, with half-pixel centres."""
    return (np.arange(count, dtype=np.float32) + 0.5) / (np.float32(count) / size) - 0.5


def nearest(size: int, count: int) -> Array:
    """Return the nearest input index, ceil(half_pixel - 0.5), of each output. Integer arithmetic keeps ties exact."""
    return ((2 * np.arange(count) + 1) * size - 1) // (2 * count)


def sample(op: Call, coordinates: Callable[[int, int], Array]) -> Array:
    """Interpolate linearly along each resampled axis, at the positions given by `coordinates(size, count)`."""
    x = op.input.astype(np.float32)
    for axis, count in sorted(zip(op.axes, op.sizes), reverse=True):
        at = np.clip(coordinates(x.shape[axis], count), 0, x.shape[axis] - 1)
        low, high = (np.take(x, to_integer(at).astype(np.int64), axis) for to_integer in (np.floor, np.ceil))
        weight = along((at - np.floor(at)).astype(np.float32), [axis], 4)
        x = np.where(weight == 0, low, low * (1 - weight) + high * weight)
    return x if is_float(op.dtype) else np.rint(x)


@kernel("resample2d")
def resample2d(op: Call) -> Array:
    """Resize two axes by linear or nearest-neighbor interpolation."""
    return sample(op, half_pixel if op.mode == "linear" else nearest)


def box_coordinates(start: Array, end: Array, size: int, count: int) -> Array:
    """Return the sample positions along one axis, as [box, output]. A single sample lies at the box's centre."""
    if count == 1:
        return (0.5 * (start + end) * (size - 1))[:, None]
    step = (end - start) * (size - 1) / (count - 1)
    return (start * (size - 1))[:, None] + np.arange(count, dtype=np.float32) * step[:, None]


def crop(op: Call, coordinates: Callable[[Array, Array, int, int], Array]) -> Array:
    """Sample each box from its image, at the positions given by `coordinates(start, end, size, count)`."""
    batch, height, width, _ = op.image.shape
    top, left, bottom, right = op.boxes.T
    y = coordinates(top, bottom, height, op.cropSize[0])[:, :, None]
    x = coordinates(left, right, width, op.cropSize[1])[:, None, :]
    inside = (y >= 0) & (y <= height - 1) & (x >= 0) & (x <= width - 1)
    y, x, images = np.where(inside, y, 0), np.where(inside, x, 0), positions(op.boxIndices, batch)[:, None, None]

    def pixel(row: Array, column: Array) -> Array:
        return op.image[images, row.astype(np.int64), column.astype(np.int64)]

    def blend(at: Array, read: Callable[[Array], Array]) -> Array:
        low = read(np.floor(at))
        return low + (read(np.ceil(at)) - low) * (at - np.floor(at))[..., None]

    if op.method == "nearest":
        values = pixel(np.floor(y) + (y % 1 >= 0.5), np.floor(x) + (x % 1 >= 0.5))
    else:
        values = blend(y, lambda row: blend(x, lambda column: pixel(row, column)))
    return np.where(inside[..., None], values, op.number("extrapolationValue"))


@kernel("cropAndResize")
def crop_and_resize(op: Call) -> Array:
    """Crop each box from its image, and resize it to `cropSize`."""
    return crop(op, box_coordinates)
