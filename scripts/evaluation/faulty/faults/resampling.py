"""Faults in resample2d and cropAndResize."""

import numpy as np

from ..arrays import Array
from ..call import Call
from ..kernels.resampling import box_coordinates, crop, half_pixel, nearest, sample
from .model import broadcast, formula, index, option, option_pair, precision, rounding, signedness, swap, tail
from .tools import keep_bits, without_tail


def _is_linear(op: Call) -> bool:
    return bool(op.mode == "linear")


def _is_nearest(op: Call) -> bool:
    return not _is_linear(op)


@rounding("resample2d", _is_nearest)
def nearest_ties_up(op: Call) -> Array:
    """A coordinate halfway between two inputs takes the later one."""
    return sample(op, lambda size, count: (2 * np.arange(count) + 1) * size // (2 * count))


@formula("resample2d", _is_nearest)
def nearest_asymmetric(op: Call) -> Array:
    """Coordinates lack the half-pixel offset, which whole upscales hide."""
    return sample(op, lambda size, count: np.arange(count) * size // count)


@formula("resample2d", _is_linear)
def linear_downscale_asymmetric(op: Call) -> Array:
    """When shrinking, coordinates lack the half-pixel offset."""
    return sample(op, lambda size, count: np.arange(count) * size / count if count < size else half_pixel(size, count))


@broadcast("resample2d", _is_linear)
def single_output_samples_origin(op: Call) -> Array:
    """An output of size 1 samples coordinate 0, as in PyTorch."""
    return sample(op, lambda size, count: half_pixel(size, count) * (count > 1))


@index("resample2d", _is_linear)
def linear_mirrors_at_edge(op: Call) -> Array:
    """Coordinates below 0 keep their fraction rather than being clamped."""
    return sample(op, lambda size, count: abs(half_pixel(size, count)))


@precision("resample2d", _is_linear)
def linear_weights_in_8_bits(op: Call) -> Array:
    """Weights have 8 fractional bits, as in a texture sampler."""
    return sample(op, lambda size, count: np.rint(half_pixel(size, count) * 256) / 256)


@option("resample2d", lambda op: _is_linear(op) and op.scales != (1, 1))
def coordinates_from_given_scale(op: Call) -> Array:
    """Coordinates use the given scale, not the ratio of the rounded sizes."""
    scales = {(op.input.shape[axis], count): scale for axis, count, scale in zip(op.axes, op.sizes, op.scales)}
    return sample(op, lambda size, count: (np.arange(count) + 0.5) / scales[size, count] - 0.5)


@swap("resample2d", lambda op: op.axes[0] > op.axes[1])
def resample_sorts_axes(op: Call) -> Array:
    """The axes are sorted, but the sizes are not."""
    return op.run(axes=op.axes[::-1])


@option_pair("resample2d", lambda op: sorted(op.axes) not in ([1, 2], [2, 3]))
def unusual_axes_use_nearest(op: Call) -> Array:
    """Axes that are not an image's height and width fall back to nearest-neighbor."""
    return sample(op, nearest)


@signedness("resample2d", lambda op: _is_linear(op) and op.dtype == "int8")
def int8_interpolated_as_unsigned(op: Call) -> Array:
    """int8 is interpolated as uint8."""
    return op.run(input=op.input.astype(np.uint8)).astype(np.uint8)


@index("resample2d", _is_nearest)
def nearest_table_in_8_bits(op: Call) -> Array:
    """The table of source positions holds bytes."""
    return sample(op, lambda size, count: nearest(size, count) % 256)


@swap("cropAndResize")
def boxes_are_x_first(op: Call) -> Array:
    """Boxes are read as [x1, y1, x2, y2]."""
    return op.run(boxes=op.boxes[:, [1, 0, 3, 2]])


@formula("cropAndResize")
def flipped_boxes_sorted(op: Call) -> Array:
    """Corners are sorted, so a flipped box is not mirrored."""
    return op.run(boxes=np.sort(op.boxes.reshape(-1, 2, 2), 1).reshape(-1, 4))


@broadcast("cropAndResize")
def single_pixel_crop_samples_corner(op: Call) -> Array:
    """A crop of size 1 samples the box's start, not its centre."""
    return crop(op, lambda start, end, size, count: box_coordinates(start, end if count > 1 else start, size, count))


@option_pair("cropAndResize", lambda op: op.method == "nearest")
def nearest_crop_ignores_extrapolation(op: Call) -> Array:
    """The nearest method always extrapolates with 0."""
    return op.run(extrapolationValue=0)


@rounding("cropAndResize", lambda op: op.method == "nearest")
def nearest_crop_ties_to_even(op: Call) -> Array:
    """Ties round to even, not away from zero."""

    def coordinates(start: Array, end: Array, size: int, count: int) -> Array:
        at = box_coordinates(start, end, size, count)
        return np.where((at >= 0) & (at <= size - 1), np.rint(at), at)

    return crop(op, coordinates)


@index("cropAndResize")
def crop_edge_is_outside(op: Call) -> Array:
    """A sample exactly on the last row or column is extrapolated."""

    def coordinates(start: Array, end: Array, size: int, count: int) -> Array:
        at = box_coordinates(start, end, size, count)
        return np.where(at == size - 1, size, at)

    return crop(op, coordinates)


@index("cropAndResize")
def box_number_is_image_number(op: Call) -> Array:
    """Box i is cut from image i."""
    return op.run(boxIndices=np.arange(len(op.boxes)))


@precision("cropAndResize")
def boxes_in_half(op: Call) -> Array:
    """Boxes are rounded to float16's precision."""
    return op.run(boxes=keep_bits(op.boxes, 11))


@tail("cropAndResize")
def cropped_channel_tail(op: Call) -> Array:
    """Channels after the last whole vector of 4 are not written."""
    return without_tail(op.run(), 3, 4)
