"""Convolution by Winograd's method or the FFT, whose error follows the magnitudes in a whole tile.

The factors here are measured, with room to spare: see docs/tolerances.md.
"""

import math

import numpy as np

from ...core.data_types import Array, Values
from ...ops.window import unpack
from ..parts import finite_size, parts
from ..profile import FLOAT32
from .call import Call
from .rules import unspecified_where

TILE = 8  # inputs along a side of the largest usual tile, that of F(6x6, 3x3)
LARGE_TILE_GAIN = 192  # the error in roundings of a tile's norm: F(4x4) and F(6x6)
SMALL_TILE_GAIN = 6  # F(2x2) and the FFT
LONE_PRODUCT = 2.5  # one product may sit at the worst place of a tile, where several cannot all be
FEW_TERMS = 16  # beyond them, the roundings of the sum over channels count
MANY_CHANNELS = 16  # with fewer, large tiles do not pay for their transforms


def transform_error(call: Call, transposed: bool, terms: int) -> Values:
    """One radius for each plane of the output. `terms` is the most that round in one element."""
    strides, dilations, layout = call.resolved["strides"], call.resolved["dilations"], call.node["inputLayout"]
    taps = unpack(call.raw("filter").shape, call.node["filterLayout"], "hw")
    has_unit_strides, is_undilated = max(strides) == 1, max(dilations) == 1
    is_subsampled = max(strides) == 2 and is_undilated and min(taps) >= 3
    if not (has_unit_strides or is_subsampled):
        return 0.0

    filters = _filter_energies(call, transposed)
    norm, total = _tile_norms(call, filters, dilations)
    is_pointwise = max(taps) == 1  # Winograd has nothing to save, but NNPACK takes the FFT all the same
    arithmetic, own_gain = call.arithmetic, 0
    gain = (SMALL_TILE_GAIN if is_pointwise else LARGE_TILE_GAIN) * FLOAT32.epsilon
    if has_unit_strides and not is_pointwise:  # only then do engines transform in less than float32
        has_large_tiles = is_undilated and taps[0] == taps[1] < TILE and max(filters.shape[1:]) >= MANY_CHANNELS
        own_gain = LARGE_TILE_GAIN if has_large_tiles else SMALL_TILE_GAIN
        narrowed = arithmetic.operand.epsilon if arithmetic.operand.epsilon > call.epsilon else 0.0
        gain = max(gain, own_gain * max(arithmetic.accumulator.epsilon, narrowed))
    largest_product = np.minimum(norm, _largest(call.raw("input")) * _largest(call.raw("filter")))
    scale = np.maximum(norm + total / 8, LONE_PRODUCT * largest_product)
    radius = gain / 2 * math.sqrt(max(1, terms / FEW_TERMS)) * scale
    overflows = (own_gain / 2 * total > arithmetic.accumulator.largest) | (LARGE_TILE_GAIN * total > FLOAT32.largest)
    if has_unit_strides and is_undilated:
        overflows |= _meets_non_finite(call, transposed)
    planes = unspecified_where(overflows, radius)[:, :, None, None]
    return planes.transpose(["nchw".index(letter) for letter in layout])


def _largest(values: Array) -> float:
    return max(float(np.fmax.reduce(finite_size(values[part]), None, initial=0)) for part in parts(values.shape))


def _by_group(call: Call, transposed: bool, of_filter: Array) -> Array:
    """Sums over the taps, by [group, output channel, input channel]."""
    layout, groups = call.node["filterLayout"], call.node["groups"]
    sums = of_filter.transpose([layout.index(letter) for letter in "oihw"]).sum((2, 3))
    if transposed:  # its filter is grouped along the input channels
        return np.asarray(sums.reshape(len(sums), groups, -1).swapaxes(0, 1))
    return np.asarray(sums.reshape(groups, -1, sums.shape[1]))


def _filter_energies(call: Call, transposed: bool) -> Array:
    return _by_group(call, transposed, _energy(call.raw("filter"), call.radius("filter")))


def _energy(values: Array, radius: Values) -> Array:
    size = finite_size(values)
    size += radius
    size[np.isnan(size)] = 0
    return np.square(size, out=size)


def _images(call: Call, of_input: Array) -> Array:
    return of_input.transpose([call.node["inputLayout"].index(letter) for letter in "nchw"])


def _tile_norms(call: Call, filters: Array, dilations: tuple[int, ...]) -> tuple[Array, Array]:
    """By [image, output channel], for the worst tile: the 2-norm and the sum, over channels, of |filter| |tile|."""
    images, radii = _images(call, call.raw("input")), _images(call, call.full_radius("input"))
    groups, outputs, inputs = filters.shape
    norms, totals = (np.empty((len(images), groups * outputs)) for _ in range(2))
    batch, filter_norms = max(1, (1 << 18) // images[0].size), np.sqrt(filters)
    for start in range(0, len(images), batch):
        some = slice(start, start + batch)
        tiles = _energy(images[some], radii[some])
        for axis, dilation in zip((2, 3), dilations):
            tiles = _window_sums(tiles, axis, dilation)
        tiles = tiles.reshape(len(tiles), groups, inputs, -1)
        norms[some] = np.sqrt((filters @ tiles).max(-1)).reshape(len(tiles), -1)
        totals[some] = (filter_norms @ np.sqrt(tiles, out=tiles)).max(-1).reshape(len(tiles), -1)
    return norms, totals


def _window_sums(values: Array, axis: int, dilation: int) -> Array:
    """Sums of TILE values that are `dilation` apart, by doubling. Windows that the edge cuts short are kept."""
    lanes = np.moveaxis(values, axis, 0)
    for doubling in range(TILE.bit_length() - 1):
        distance = dilation << doubling
        lanes[:-distance] += lanes[distance:]
    return values


def _meets_non_finite(call: Call, transposed: bool) -> Array:
    """By [image, output channel]. A transform spreads an infinity or a NaN, the FFT over the whole plane."""

    def is_spoiled(parameter: str) -> Array:
        return np.asarray(~np.isfinite(call.raw(parameter)) | np.isnan(call.radius(parameter)))

    filters = np.asarray(_by_group(call, transposed, is_spoiled("filter")).any(2))
    planes = np.asarray(_images(call, is_spoiled("input")).any((2, 3)))
    groups = planes.reshape(len(planes), len(filters), -1).any(2, keepdims=True)
    return np.asarray((groups | filters).reshape(len(planes), -1))
