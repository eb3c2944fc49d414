"""Pooling. Padding takes no part in a window, and a window that lies wholly in padding gives 0."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..core.data_types import Values, cast_number
from ..core.definition import Definition
from ..core.location import Location
from ..core.reductions import Either, Largest, Norm, Reduction, Sum
from ..core.rules import require
from ..core.tensor import Tensor
from .checks import check_length, check_positive_list
from .registry import operator_with
from .traits import Traits
from .window import SLIDE_DEFAULTS, Slide, pack, slides, unpack

_POOL = Traits(
    defaults=SLIDE_DEFAULTS | {"windowDimensions": lambda call: unpack(call["input"].shape, call["layout"], "hw")}
)

Tap = Callable[[Location], Location]


def _pool(
    input: Tensor,
    combine: Callable[[Sequence[int], Tap, Values], Reduction],
    window: Sequence[int],
    padding: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
    layout: str,
    rounding: str,
    output_sizes: Sequence[int] | None,
) -> Definition:
    """`combine(window, tap, count)` reads the input at each `tap(k)`; `count` of them lie inside it."""
    batches, channels, height, width = unpack(input.shape, layout, "nchw")
    check_positive_list("windowDimensions", window, 2)
    down, across = slides(window, padding, strides, dilations)
    sizes = {way: [down.steps(height, way), across.steps(width, way)] for way in ("floor", "ceil")}
    if output_sizes is not None:
        check_length("outputSizes", output_sizes, 2)
        message = f"outputSizes is {list(output_sizes)}, but must be {sizes['floor']} or {sizes['ceil']}"
        require(list(output_sizes[:2]) in sizes.values(), "outputSizes.rounded", message)
    rows, columns = sizes[rounding] if output_sizes is None else output_sizes

    def element(at: Location) -> Reduction:
        n, c, y, x = unpack(at, layout, "nchw")

        def tap(k: Location) -> Location:
            return pack(layout, n=n, c=c, h=down.position(y, k[0]), w=across.position(x, k[1]))

        return combine(window, tap, _taps_inside(down, y, height) * _taps_inside(across, x, width))

    shape = pack(layout, n=batches, c=channels, h=rows, w=columns)
    return Definition(input.data_type, shape, element, math.prod(window))


def _taps_inside(slide: Slide, step: Values, size: int) -> Values:
    if slide.span <= size and not (slide.before or slide.after or (size - slide.span) % slide.stride):
        return slide.taps
    start = slide.position(step, 0)
    first = np.maximum(-(start // slide.dilation), 0)
    last = np.minimum((size - 1 - start) // slide.dilation, slide.taps - 1)
    return np.maximum(last - first + 1, 0)


@operator_with(_POOL)
def average_pool2d(
    input: Tensor,
    *,
    window_dimensions: Sequence[int],
    padding: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
    layout: str = "nchw",
    output_shape_rounding: str = "floor",
    output_sizes: Sequence[int] | None = None,
) -> Definition:
    """The mean of each window, not counting padding."""

    def mean(window: Sequence[int], tap: Tap, count: Values) -> Reduction:
        return Sum(window, lambda k: input.padded(tap(k), 0), divisor=np.maximum(count, 1))

    return _pool(
        input, mean, window_dimensions, padding, strides, dilations, layout, output_shape_rounding, output_sizes
    )


@operator_with(_POOL)
def l2_pool2d(
    input: Tensor,
    *,
    window_dimensions: Sequence[int],
    padding: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
    layout: str = "nchw",
    output_shape_rounding: str = "floor",
    output_sizes: Sequence[int] | None = None,
) -> Definition:
    """The square root of each window's sum of squares."""

    def norm(window: Sequence[int], tap: Tap, count: Values) -> Reduction:
        return Norm(window, lambda k: input.padded(tap(k), 0))

    return _pool(
        input, norm, window_dimensions, padding, strides, dilations, layout, output_shape_rounding, output_sizes
    )


@operator_with(_POOL)
def max_pool2d(
    input: Tensor,
    *,
    window_dimensions: Sequence[int],
    padding: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
    layout: str = "nchw",
    output_shape_rounding: str = "floor",
    output_sizes: Sequence[int] | None = None,
) -> Definition:
    """The largest value in each window. NaN wins."""

    def largest(window: Sequence[int], tap: Tap, count: Values) -> Reduction:
        lowest = cast_number(-math.inf, input.data_type)
        return Either(count > 0, Largest(window, lambda k: input.padded(tap(k), lowest)), otherwise=0)

    return _pool(
        input, largest, window_dimensions, padding, strides, dilations, layout, output_shape_rounding, output_sizes
    )
