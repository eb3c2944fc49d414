"""Kernels for convolution and pooling. They gather each window into a row, as im2col does."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, extremes, relayout, widen
from ..call import Call, kernel
from ..sums import dot
from ..transforms import TRANSFORMS, transform_applies

_MAX_DIRECT_FILTER_LENGTH = 512  # visiting every tap of a longer filter for each output would take minutes


def _taps(op: Call, side: int, size: int, count: int, window: int) -> tuple[Array, Array]:
    """Return the input position of each filter element along one axis, and a mask of those inside the input.

    Both are indexed by [output, filter element]. `side` is 0 for height and 1 for width.
    """
    outputs, offsets = np.arange(count)[:, None], np.arange(window) * op.dilations[side] - op.padding[2 * side]
    if op.name == "convTranspose2d":
        at, remainder = np.divmod(outputs - offsets, op.strides[side])
    else:
        at, remainder = outputs * op.strides[side] + offsets, 0
    present = (at >= 0) & (at < size) & (remainder == 0)
    return at * present, present


def windows(op: Call, layout: str, window: Sequence[int]) -> tuple[Array, Array]:
    """Return the windows as [batch, channel, row, column, element], and a mask of the elements that are not padding."""
    image = relayout(op.input, layout, "nchw")
    height, width = (op.output_shape[layout.index(axis)] for axis in "hw")
    rows, row_present = _taps(op, 0, image.shape[2], height, window[0])
    columns, column_present = _taps(op, 1, image.shape[3], width, window[1])
    values = image[:, :, rows[:, None, :, None], columns[None, :, None, :]]
    present = row_present[:, None, :, None] & column_present[None, :, None, :]
    return values.reshape(*values.shape[:4], -1), present.reshape(height, width, -1)


@kernel("conv2d convTranspose2d")
def convolve(op: Call) -> Array:
    """Compute `conv2d` or `convTranspose2d`, with the algorithm that the backend's settings select."""
    weights = relayout(op.filter, op.filterLayout, "oihw")
    if transform_applies(op.convolution, weights.shape[2:], op.strides, op.dilations):
        output = _by_transform(op, weights)
    elif op.name == "convTranspose2d" and op.groups == 1 and max(weights.shape[2:]) > _MAX_DIRECT_FILTER_LENGTH:
        output = _with_image_and_filter_swapped(op, weights)
    else:
        output = _directly(op, weights)
    if op.bias is not None:
        output = output + op.bias[:, None, None]
    return relayout(output, "nchw", op.inputLayout)


def _with_image_and_filter_swapped(op: Call, weights: Array) -> Array:
    """Compute a transposed convolution with its image and filter swapped, which is quicker for a long filter."""
    swapped = {"input": weights, "inputLayout": "nchw", "strides": op.dilations, "dilations": op.strides}
    shape = tuple(op.output_shape[op.inputLayout.index(letter)] for letter in "cnhw")
    swapped_call = op.with_fields(arguments={**op.arguments, **swapped}, output_shape=shape)
    return _directly(swapped_call, relayout(op.input, op.inputLayout, "nchw")).swapaxes(0, 1)


def _by_transform(op: Call, weights: Array) -> Array:
    """Compute a convolution, without its bias, by Winograd's algorithm or the FFT."""
    image, padding, taps = relayout(op.input, op.inputLayout, "nchw"), np.reshape(op.padding, (2, 2)), weights.shape[2:]
    if op.name == "convTranspose2d":  # a convolution with the flipped filter, padded fully and then cropped
        filters = _grouped(weights[:, :, ::-1, ::-1], 1, op.groups).swapaxes(0, 1)
        image = np.pad(image, [(0, 0), (0, 0), *((tap - 1, tap - 1) for tap in taps)])
        (top, bottom), (left, right) = padding
        image = image[:, :, top : image.shape[2] - bottom, left : image.shape[3] - right]
    else:
        filters, image = _grouped(weights, 0, op.groups), np.pad(image, [(0, 0), (0, 0), *padding])
    # Engines run the transforms in float16 with small tiles, and with large tiles only for square filters with many
    # channels, where that is faster.
    is_worthwhile = taps[0] == taps[1] and max(filters.shape[1:3]) >= 16
    dtype = op.dtype if op.narrow_sums and (op.convolution == "winograd-2" or is_worthwhile) else np.float32
    output = TRANSFORMS[op.convolution][0](_grouped(image, 1, op.groups).astype(dtype), filters.astype(dtype))
    return widen(output.reshape(len(image), -1, *output.shape[3:]))


def _grouped(array: Array, axis: int, groups: int) -> Array:
    """Split one axis into [groups, channels per group]."""
    return array.reshape(*array.shape[:axis], groups, -1, *array.shape[axis + 1 :])


def _directly(op: Call, weights: Array) -> Array:
    """Compute a convolution, without its bias, as a dot product for each window."""
    values, present = windows(op, op.inputLayout, weights.shape[2:])
    batch, channels, height, width, taps = values.shape
    depth = channels // op.groups
    if op.name == "convTranspose2d":  # its filter is grouped along the input channels
        weights = weights.reshape(-1, op.groups, depth, taps).swapaxes(0, 1)
    patches = np.moveaxis(values.reshape(batch, op.groups, 1, depth, height, width, taps), 3, 5)
    return dot(
        op.total,
        patches.reshape(batch, op.groups, 1, height, width, depth * taps),
        weights.reshape(op.groups, -1, 1, 1, depth * taps),
        np.tile(present, depth),
    ).reshape(batch, -1, height, width)


@kernel("averagePool2d l2Pool2d maxPool2d")
def pool(op: Call) -> Array:
    """Return the average, L2 norm or maximum of each window. A window that holds only padding gives 0."""
    values, present = windows(op, op.layout, op.windowDimensions)
    if op.name == "maxPool2d":
        output = np.where(present.any(-1), values.max(-1, where=present, initial=extremes(op.dtype)[0]), 0)
    elif op.name == "l2Pool2d":
        output = np.sqrt(dot(op.total, values, values, present))
    else:
        output = op.total(np.where(present, values, 0)) / np.maximum(present.sum(-1), 1).astype(np.float32)
    return relayout(output, "nchw", op.layout)
