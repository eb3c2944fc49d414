"""The extra error of convolution by Winograd's method or the FFT, which depends on all the values in a tile.

The gains here are measured, not proven. See docs/results/tolerances.md.
"""

import math

import numpy as np

from ...core.data_types import Array, Values
from ...ops.window import unpack
from ..parts import finite_magnitude, parts
from ..profile import FLOAT16, FLOAT32
from .call import Call
from .rules import unspecified_where

TILE = 8  # the width of the largest usual input tile, that of Winograd's F(6x6, 3x3)
LARGE_TILE_GAIN = 192  # the error of F(4x4) and F(6x6), as a multiple of one rounding of the tile's norm
SMALL_TILE_GAIN = 6  # the same for F(2x2) and the FFT
SINGLE_PRODUCT_GAIN = 2.5  # a single product can be at the worst position in a tile, but several cannot all be
FEW_TERMS = 16  # with more terms, the error grows with the square root of their number
MANY_CHANNELS = 16  # engines use large tiles in float16 only with this many channels, as fewer gain no speed


def transforms_in(epsilon: float) -> bool:
    """Return whether an engine may transform in a format. With fewer bits than float16, the result would be noise."""
    return epsilon <= FLOAT16.epsilon


def transform_error(call: Call, terms: int) -> Values:
    """Return one bound for each plane of a convolution's output. `terms` is the most non-zero terms in any sum."""
    strides, dilations, layout = call.resolved["strides"], call.resolved["dilations"], call.node["inputLayout"]
    taps = unpack(call.raw("filter").shape, call.node["filterLayout"], "hw")
    has_unit_strides, is_undilated = max(strides) == 1, max(dilations) == 1
    is_subsampled = max(strides) == 2 and is_undilated and min(taps) >= 3
    if not (has_unit_strides or is_subsampled):
        return 0.0

    filters = _by_group(call, _squared_magnitude(call.raw("filter"), call.radius("filter")))
    norm, total = _tile_norms(call, filters, dilations)
    is_pointwise = max(taps) == 1  # no engine uses Winograd's method for these, but NNPACK uses the FFT
    arithmetic, own_gain = call.arithmetic, 0
    gain = (SMALL_TILE_GAIN if is_pointwise else LARGE_TILE_GAIN) * FLOAT32.epsilon
    # Only then do engines transform in less than float32.
    if has_unit_strides and not is_pointwise and transforms_in(arithmetic.accumulator.epsilon):
        has_large_tiles = is_undilated and taps[0] == taps[1] < TILE and max(filters.shape[1:]) >= MANY_CHANNELS
        own_gain = LARGE_TILE_GAIN if has_large_tiles else SMALL_TILE_GAIN
        narrowed = arithmetic.operand.epsilon if arithmetic.operand.epsilon > call.epsilon else 0.0
        gain = max(gain, own_gain * max(arithmetic.accumulator.epsilon, narrowed))
    largest_product = np.minimum(norm, _largest(call.raw("input")) * _largest(call.raw("filter")))
    scale = np.maximum(norm + total / 8, SINGLE_PRODUCT_GAIN * largest_product)
    radius = gain * arithmetic.rounding * math.sqrt(max(1, terms / FEW_TERMS)) * scale
    overflows = (own_gain / 2 * total > arithmetic.accumulator.largest) | (LARGE_TILE_GAIN * total > FLOAT32.largest)
    if has_unit_strides and is_undilated:
        overflows |= _reads_non_finite(call)
    planes = unspecified_where(overflows, radius)[:, :, None, None]
    return planes.transpose(["nchw".index(letter) for letter in layout])


def _largest(values: Array) -> float:
    return max(float(np.fmax.reduce(finite_magnitude(values[part]), None, initial=0)) for part in parts(values.shape))


def _by_group(call: Call, of_filter: Array) -> Array:
    """Sum an array of the filter's shape over its taps, and index the result by [group, output, input channel]."""
    layout, groups = call.node["filterLayout"], call.node["groups"]
    sums = np.einsum(f"{layout}->oi", of_filter)
    if call.node.name == "convTranspose2d":  # its filter is grouped along the input channels
        return np.asarray(sums.reshape(len(sums), groups, -1).swapaxes(0, 1))
    return np.asarray(sums.reshape(groups, -1, sums.shape[1]))


def _squared_magnitude(values: Array, radius: Values) -> Array:
    """Return the square of the largest absolute value in each interval, with 0 for NaN and infinities."""
    size = finite_magnitude(values)
    size += radius
    size[np.isnan(size)] = 0
    return np.square(size, out=size)


def _images(call: Call, of_input: Array) -> Array:
    """Transpose an array of the input's shape to the layout "nchw"."""
    return of_input.transpose([call.node["inputLayout"].index(letter) for letter in "nchw"])


def _tile_norms(call: Call, filters: Array, dilations: tuple[int, ...]) -> tuple[Array, Array]:
    """Return the 2-norm and the sum, over input channels, of the filter's norm times the input tile's norm.

    Both are indexed by [image, output channel], and taken at the tile where they are largest.
    """
    images, radii = _images(call, call.raw("input")), _images(call, call.full_radius("input"))
    groups, outputs, inputs = filters.shape
    norms, totals = (np.empty((len(images), groups * outputs)) for _ in range(2))
    batch, filter_norms = max(1, (1 << 18) // images[0].size), np.sqrt(filters)
    for start in range(0, len(images), batch):
        some = slice(start, start + batch)
        tiles = _squared_magnitude(images[some], radii[some])
        for axis, dilation in zip((2, 3), dilations):
            tiles = _window_sums(tiles, axis, dilation)
        tiles = tiles.reshape(len(tiles), groups, inputs, -1)
        norms[some] = np.sqrt((filters @ tiles).max(-1)).reshape(len(tiles), -1)
        totals[some] = (filter_norms @ np.sqrt(tiles, out=tiles)).max(-1).reshape(len(tiles), -1)
    return norms, totals


def _window_sums(values: Array, axis: int, dilation: int) -> Array:
    """Replace each element, in place, by the sum of up to TILE elements that start there, `dilation` apart."""
    rows = np.moveaxis(values, axis, 0)
    for doubling in range(TILE.bit_length() - 1):
        distance = dilation << doubling
        rows[:-distance] += rows[distance:]
    return values


def _reads_non_finite(call: Call) -> Array:
    """Return a mask, by [image, output channel], of the planes whose input or filter has an infinity or a NaN.

    The FFT spreads such a value over the whole plane.
    """

    def is_non_finite(parameter: str) -> Array:
        return np.asarray(~np.isfinite(call.raw(parameter)) | np.isnan(call.radius(parameter)))

    filters = np.asarray(_by_group(call, is_non_finite("filter")).any(2))
    planes = np.asarray(_images(call, is_non_finite("input")).any((2, 3)))
    groups = planes.reshape(len(planes), len(filters), -1).any(2, keepdims=True)
    return np.asarray((groups | filters).reshape(len(planes), -1))
