"""Resampling. Sample positions are exact fractions, so no rounding moves one across a pixel or an edge."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np

from ..core.data_types import Array, Values, wide
from ..core.definition import Definition
from ..core.functions import select
from ..core.location import Location, replace_each
from ..core.reductions import Blend, Either, WeightedSum
from ..core.tensor import Tensor
from .checks import check_axes, check_length, check_positive, check_positive_list, check_shape
from .elementwise import option_for
from .indexing import check_index
from .registry import operator_with
from .traits import Traits


@operator_with(Traits(defaults={"scales": (1.0, 1.0), "axes": (2, 3)}))
def resample2d(
    input: Tensor,
    *,
    mode: str = "nearest-neighbor",
    scales: Sequence[float],
    sizes: Sequence[int] | None = None,
    axes: Sequence[int],
) -> Definition:
    """Resize two axes, sampling at pixel centres. Integer results are rounded to nearest, ties to even."""
    check_length("scales", scales, 2)
    check_positive("scales", scales)
    check_length("axes", axes, 2)
    check_axes(axes, input)
    old = [input.shape[axis] for axis in axes]
    new: Sequence[int] = [math.floor(size * scale) for size, scale in zip(old, scales)]
    if sizes is not None:
        check_positive_list("sizes", sizes, len(new))
        new = sizes
    units = [2 * size for size in new]  # positions are counted in 1 / unit of an input pixel

    def positions(at: Location) -> list[Values]:
        centres = [(2 * at[axis] + 1) * n - m for axis, n, m in zip(axes, old, new)]
        return [np.minimum(np.maximum(centre, 0), (n - 1) * unit) for centre, n, unit in zip(centres, old, units)]

    def nearest(at: Location) -> Values:
        rounded = [-((unit // 2 - p) // unit) for p, unit in zip(positions(at), units)]  # ceil(position - 1/2)
        return input[replace_each(at, axes, rounded)]

    def neighbours(position: Values, unit: int) -> list[tuple[Values, Values]]:
        low, past = divmod(position, unit)
        return [(low, unit - past), (low + (past > 0), past)]

    def linear(at: Location) -> Blend:
        return Blend(input, at, axes, list(map(neighbours, positions(at), units)), divisor=math.prod(units))

    shape = replace_each(input.shape, axes, new)
    return Definition(input.data_type, shape, linear if mode == "linear" else nearest)


@operator_with(Traits(may_be_empty=("boxes", "boxIndices", "output")))
def crop_and_resize(
    image: Tensor,
    boxes: Tensor,
    box_indices: Tensor,
    crop_size: Sequence[int],
    *,
    method: str = "bilinear",
    extrapolation_value: float = 0,
) -> Definition:
    """Sample boxes [y1, x1, y2, x2] of NHWC images, where 0 and 1 are the centres of the first and last pixel."""
    images, height, width, channels = image.shape
    check_shape("boxes", boxes, [boxes.shape[0], 4])
    check_shape("boxIndices", box_indices, [boxes.shape[0]])
    check_length("cropSize", crop_size, 2)
    check_positive("cropSize", crop_size)

    @cache
    def samples() -> tuple[_Samples, _Samples]:
        return _Samples(boxes.data[:, 0::2], crop_size[0], height), _Samples(boxes.data[:, 1::2], crop_size[1], width)

    def element(at: Location) -> Values:
        (box, y, x, channel), (rows, columns) = at, samples()
        n = np.asarray(box_indices[(box,)], np.int64)
        check_index("boxIndices", n, (box,), 0, images)
        inside, outside_value = rows.inside[box, y] & columns.inside[box, x], option_for(image, extrapolation_value)
        if method == "nearest":
            pixel = image[n, rows.nearest[box, y], columns.nearest[box, x], channel]
            return select(inside, wide(pixel), outside_value)
        corners = list(product(rows.neighbours(box, y), columns.neighbours(box, x)))
        weights = [(row_weight, column_weight) for (_, row_weight), (_, column_weight) in corners]
        pixels = [image[n, row, column, channel] for (row, _), (column, _) in corners]
        return Either(inside, WeightedSum(weights, pixels), outside_value)

    return Definition(image.data_type, (boxes.shape[0], *crop_size, channels), element)


def crop_positions(start: float, end: float, count: int, size: int) -> list[Fraction]:
    """Where a box's `count` samples fall on an axis of `size` pixels. A box that is not finite lies outside."""
    if not (math.isfinite(start) and math.isfinite(end)):
        return [Fraction(-1)] * count
    first, length = Fraction(start) * (size - 1), (Fraction(end) - Fraction(start)) * (size - 1)
    return [first + length * (Fraction(i, count - 1) if count > 1 else Fraction(1, 2)) for i in range(count)]


class _Samples:
    """Tables, by box and sample, for one image axis."""

    def __init__(self, ends: Array, count: int, size: int) -> None:
        listed = [crop_positions(start, end, count, size) for start, end in ends.tolist()]
        positions = np.array(listed, object).reshape(len(ends), count)
        self.inside = (positions >= 0) & (positions <= size - 1)
        positions = np.where(self.inside, positions, np.array(Fraction(0)))
        self.nearest = ((positions + Fraction(1, 2)) // 1).astype(np.int64)
        self._low, self._high = (positions // 1).astype(np.int64), (-(-positions // 1)).astype(np.int64)
        self._past = positions % 1

    def neighbours(self, box: Values, i: Values) -> list[tuple[Values, Values]]:
        """The pixel on each side of a sample, with its weight."""
        return [(self._low[box, i], 1 - self._past[box, i]), (self._high[box, i], self._past[box, i])]
