"""Resampling operators. Sample positions are exact fractions, so rounding never moves one to another pixel."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np

from ..core.data_types import Array, Values, wide
from ..core.definition import Definition
from ..core.location import Location, replace_each
from ..core.reductions import Conditional, Interpolation, WeightedSum
from ..core.tensor import Tensor
from ..support.integers import ceil_div
from .checks import check_axes, check_length, check_positive, check_positive_list, check_shape
from .elementwise import cast_option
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
    """Resize two axes of the input, by nearest-neighbour or linear interpolation.

        output[n, c, y, x] = the input interpolated at [n, c, position(y), position(x)], for the default axes [2, 3]
        position(j) = (j + 1/2) * old_size / new_size - 1/2, limited to the range from 0 to old_size - 1

    Halfway between two pixels, the nearest neighbour is the lower one. Linear results of an integer type are
    rounded to nearest, ties to even.

    Shapes: `input` has rank 4. On `axes` the output has `sizes`, or else the input's sizes times `scales`, rounded
    down.

    >>> baseline.resample2d([[[[0.0, 4.0]]]], scales=[1, 2], mode="linear").tolist()
    [[[[0.0, 1.0, 3.0, 4.0]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-resample2d-method
    """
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
        rounded = [ceil_div(p - unit // 2, unit) for p, unit in zip(positions(at), units)]  # ceil(position - 1/2)
        return input[replace_each(at, axes, rounded)]

    def neighbours(position: Values, unit: int) -> list[tuple[Values, Values]]:
        low, offset = divmod(position, unit)
        return [(low, unit - offset), (low + (offset > 0), offset)]

    def linear(at: Location) -> Interpolation:
        return Interpolation(input, at, axes, list(map(neighbours, positions(at), units)), divisor=math.prod(units))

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
    """Cut boxes out of images, and resize each to `crop_size`, which is [CH, CW].

        output[b, y, x, c] = the image interpolated at [box_indices[b], row, column, c]
        row = (y1 + (y2 - y1) * y / (CH - 1)) * (H - 1), where [y1, x1, y2, x2] = boxes[b]
        column = (x1 + (x2 - x1) * x / (CW - 1)) * (W - 1)

    A crop size of 1 samples the middle of the box. A sample outside the image gives `extrapolation_value`. A box
    index outside [0, N) raises `IndexError`.

    Shapes: `image` is [N, H, W, C], `boxes` is [B, 4], `box_indices` is [B], and the output is [B, CH, CW, C].

    >>> image, boxes = [[[[0.0], [8.0]]]], [[0.0, 0.5, 0.0, 1.5]]
    >>> baseline.crop_and_resize(image, boxes, [0], [1, 3], extrapolation_value=-1).tolist()
    [[[[4.0], [8.0], [-1.0]]]]

    An extension, not part of WebNN. It follows TensorFlow's tf.image.crop_and_resize:
    https://www.tensorflow.org/api_docs/python/tf/image/crop_and_resize
    """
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
        inside, outside_value = rows.inside[box, y] & columns.inside[box, x], cast_option(image, extrapolation_value)
        if method == "nearest":
            pixel = image[n, rows.nearest[box, y], columns.nearest[box, x], channel]
            return np.where(inside, wide(pixel), outside_value)
        corners = list(product(rows.neighbours(box, y), columns.neighbours(box, x)))
        weights = [(row_weight, column_weight) for (_, row_weight), (_, column_weight) in corners]
        pixels = [image[n, row, column, channel] for (row, _), (column, _) in corners]
        return Conditional(inside, WeightedSum(weights, pixels), outside_value)

    return Definition(image.data_type, (boxes.shape[0], *crop_size, channels), element)


def crop_positions(start: float, end: float, count: int, size: int) -> list[Fraction]:
    """Return the positions of a box's `count` samples on an axis of `size` pixels. A non-finite box lies outside."""
    if not (math.isfinite(start) and math.isfinite(end)):
        return [Fraction(-1)] * count
    first, length = Fraction(start) * (size - 1), (Fraction(end) - Fraction(start)) * (size - 1)
    return [first + length * (Fraction(i, count - 1) if count > 1 else Fraction(1, 2)) for i in range(count)]


class _Samples:
    """The samples of all boxes along one axis of the image, as arrays indexed by [box, sample]."""

    def __init__(self, ends: Array, count: int, size: int) -> None:
        listed = [crop_positions(start, end, count, size) for start, end in ends.tolist()]
        positions = np.array(listed, object).reshape(len(ends), count)
        self.inside = (positions >= 0) & (positions <= size - 1)
        positions = np.where(self.inside, positions, np.array(Fraction(0)))
        self.nearest = ((positions + Fraction(1, 2)) // 1).astype(np.int64)
        self._low, self._high = (positions // 1).astype(np.int64), ceil_div(positions, 1).astype(np.int64)
        self._offset = positions % 1

    def neighbours(self, box: Values, i: Values) -> list[tuple[Values, Values]]:
        """Return the coordinate and the weight of the pixel on each side of a sample."""
        return [(self._low[box, i], 1 - self._offset[box, i]), (self._high[box, i], self._offset[box, i])]
