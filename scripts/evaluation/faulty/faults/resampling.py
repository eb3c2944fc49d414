"""Faults in resample2d and cropAndResize."""

import numpy as np

from ..arrays import Array
from ..call import Call
from ..kernels.resampling import box_coordinates, crop, half_pixel, nearest, sample
from .helpers import keep_bits, without_tail
from .registry import broadcast, formula, index, option, option_pair, precision, rounding, signedness, swap, tail


def _is_linear(op: Call) -> bool:
    return bool(op.mode == "linear")


def _is_nearest(op: Call) -> bool:
    return not _is_linear(op)


@rounding("resample2d", _is_nearest)
def nearest_ties_up(op: Call) -> Array:
    """Nearest-neighbor resampling takes the later of two equally near inputs instead of the earlier."""
    return sample(op, lambda size, count: (2 * np.arange(count) + 1) * size // (2 * count))


@formula("resample2d", _is_nearest)
def nearest_asymmetric(op: Call) -> Array:
    """Nearest-neighbor resampling leaves out the half-pixel offset. Upscaling by an integer hides this."""
    return sample(op, lambda size, count: np.arange(count) * size // count)


@formula("resample2d", _is_linear)
def linear_downscale_asymmetric(op: Call) -> Array:
    """Linear resampling leaves out the half-pixel offset when it shrinks an axis."""
    return sample(op, lambda size, count: np.arange(count) * size / count if count < size else half_pixel(size, count))


@broadcast("resample2d", _is_linear)
def single_output_samples_origin(op: Call) -> Array:
    """Linear resampling to size 1 samples coordinate 0 instead of the centre, as PyTorch does."""
    return sample(op, lambda size, count: half_pixel(size, count) * (count > 1))


@index("resample2d", _is_linear)
def linear_mirrors_at_edge(op: Call) -> Array:
    """Linear resampling mirrors coordinates below 0 instead of clamping them."""
    return sample(op, lambda size, count: abs(half_pixel(size, count)))


@precision("resample2d", _is_linear)
def linear_weights_in_8_bits(op: Call) -> Array:
    """Linear resampling rounds its weights to 8 fractional bits, as a GPU's texture sampler does."""
    return sample(op, lambda size, count: np.rint(half_pixel(size, count) * 256) / 256)


@option("resample2d", lambda op: _is_linear(op) and op.scales != (1, 1))
def coordinates_from_given_scale(op: Call) -> Array:
    """Linear resampling computes coordinates from `scales` instead of the ratio of output size to input size."""
    scales = {(op.input.shape[axis], count): scale for axis, count, scale in zip(op.axes, op.sizes, op.scales)}
    return sample(op, lambda size, count: (np.arange(count) + 0.5) / scales[size, count] - 0.5)


@swap("resample2d", lambda op: op.axes[0] > op.axes[1])
def resample_sorts_axes(op: Call) -> Array:
    """`resample2d` sorts its axes without reordering the sizes to match."""
    return op.run(axes=op.axes[::-1])


@option_pair("resample2d", lambda op: sorted(op.axes) not in ([1, 2], [2, 3]))
def unusual_axes_use_nearest(op: Call) -> Array:
    """`resample2d` always uses nearest-neighbor mode unless its axes are [1, 2] or [2, 3]."""
    return sample(op, nearest)


@signedness("resample2d", lambda op: _is_linear(op) and op.dtype == "int8")
def int8_interpolated_as_unsigned(op: Call) -> Array:
    """Linear resampling interpolates int8 data as uint8."""
    return op.run(input=op.input.astype(np.uint8)).astype(np.uint8)


@index("resample2d", _is_nearest)
def nearest_table_in_8_bits(op: Call) -> Array:
    """Nearest-neighbor resampling holds input indices in 8 bits, so they wrap around at 256."""
    return sample(op, lambda size, count: nearest(size, count) % 256)


@swap("cropAndResize")
def boxes_are_x_first(op: Call) -> Array:
    """`cropAndResize` reads boxes as [x1, y1, x2, y2] instead of [y1, x1, y2, x2]."""
    return op.run(boxes=op.boxes[:, [1, 0, 3, 2]])


@formula("cropAndResize")
def flipped_boxes_sorted(op: Call) -> Array:
    """`cropAndResize` sorts the corners of each box, so a flipped box does not mirror the image."""
    return op.run(boxes=np.sort(op.boxes.reshape(-1, 2, 2), 1).reshape(-1, 4))


@broadcast("cropAndResize")
def single_pixel_crop_samples_corner(op: Call) -> Array:
    """A crop of size 1 samples the start of its box instead of the centre."""
    return crop(op, lambda start, end, size, count: box_coordinates(start, end if count > 1 else start, size, count))


@option_pair("cropAndResize", lambda op: op.method == "nearest")
def nearest_crop_ignores_extrapolation(op: Call) -> Array:
    """With the nearest method, `cropAndResize` ignores `extrapolationValue` and uses 0."""
    return op.run(extrapolationValue=0)


@rounding("cropAndResize", lambda op: op.method == "nearest")
def nearest_crop_ties_to_even(op: Call) -> Array:
    """With the nearest method, `cropAndResize` rounds ties to even instead of away from zero."""

    def coordinates(start: Array, end: Array, size: int, count: int) -> Array:
        at = box_coordinates(start, end, size, count)
        return np.where((at >= 0) & (at <= size - 1), np.rint(at), at)

    return crop(op, coordinates)


@index("cropAndResize")
def crop_edge_is_outside(op: Call) -> Array:
    """`cropAndResize` treats a sample exactly on the last row or column as outside the image."""

    def coordinates(start: Array, end: Array, size: int, count: int) -> Array:
        at = box_coordinates(start, end, size, count)
        return np.where(at == size - 1, size, at)

    return crop(op, coordinates)


@index("cropAndResize")
def box_number_is_image_number(op: Call) -> Array:
    """`cropAndResize` ignores `boxIndices`, and crops box i from image i."""
    return op.run(boxIndices=np.arange(len(op.boxes)))


@precision("cropAndResize")
def boxes_in_half(op: Call) -> Array:
    """`cropAndResize` rounds box coordinates to the precision of float16."""
    return op.run(boxes=keep_bits(op.boxes, 11))


@tail("cropAndResize")
def cropped_channel_tail(op: Call) -> Array:
    """Channels after the last whole vector of 4 are not written."""
    return without_tail(op.run(), 3, 4)
