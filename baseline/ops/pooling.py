"""Pooling operators. Padding is not part of any window, and a window that lies wholly in the padding gives 0."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..core.data_types import Values, cast_number
from ..core.definition import Definition
from ..core.location import Location
from ..core.reductions import Conditional, Largest, Norm, Reduction, Sum
from ..core.rules import require
from ..core.tensor import Tensor
from ..support.integers import ceil_div
from .checks import check_length, check_positive_list
from .registry import operator_with
from .traits import Traits
from .window import SLIDE_DEFAULTS, Slide, pack, slides, unpack

_POOL = Traits(
    defaults=SLIDE_DEFAULTS | {"windowDimensions": lambda call: unpack(call["input"].shape, call["layout"], "hw")}
)

Tap = Callable[[Location], Location]  # maps a position in the window to a location in the input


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
    """Check a pooling call and return its output.

    `combine(window, tap, count)` returns the reduction of one window. `tap(k)` is the input location of the window's
    position k, and `count` is the number of those locations that lie inside the input.
    """
    batches, channels, height, width = unpack(input.shape, layout, "nchw")
    check_positive_list("windowDimensions", window, 2)
    down, across = slides(window, padding, strides, dilations)
    sizes = {mode: [down.steps(height, mode), across.steps(width, mode)] for mode in ("floor", "ceil")}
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
    """Return how many positions of window number `step` lie inside an axis of this size."""
    if slide.span <= size and not (slide.before or slide.after or (size - slide.span) % slide.stride):
        return slide.taps
    start = slide.position(step, 0)
    first = np.maximum(ceil_div(-start, slide.dilation), 0)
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
    """Compute the mean of each window of an image.

        output[n, c, y, x] = the mean over h, w of input[n, c, row, column]
        row = y * strides[0] + h * dilations[0] - padding[0], for h below window_dimensions[0]
        column = x * strides[1] + w * dilations[1] - padding[2], for w below window_dimensions[1]

    `padding` is [top, bottom, left, right]. Positions outside the input are left out, and a window with none inside
    gives 0. By default the window is the whole image, there is no padding, and strides and dilations are 1.

    Shapes:
        input    [N, C, H, W]; layout "nhwc" reorders these axes, and the output's
        output   [N, C, OH, OW], rounded by output_shape_rounding, or the way that gives output_sizes, [OH, OW]
                 OH = (H + top + bottom - (window_dimensions[0] - 1) * dilations[0] - 1) / strides[0] + 1

    >>> baseline.average_pool2d([[[[2.0, 4.0, 8.0]]]], window_dimensions=[1, 2], padding=[0, 0, 1, 0]).tolist()
    [[[[2.0, 3.0, 6.0]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-pool2d-average
    """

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
    """Compute the Euclidean norm of each window of an image.

        output[n, c, y, x] = sqrt(sum over h, w of input[n, c, row, column] ** 2)
        row = y * strides[0] + h * dilations[0] - padding[0], for h below window_dimensions[0]
        column = x * strides[1] + w * dilations[1] - padding[2], for w below window_dimensions[1]

    `padding` is [top, bottom, left, right]. Positions outside the input are left out, and a window with none inside
    gives 0. By default the window is the whole image, there is no padding, and strides and dilations are 1.

    Shapes:
        input    [N, C, H, W]; layout "nhwc" reorders these axes, and the output's
        output   [N, C, OH, OW], rounded by output_shape_rounding, or the way that gives output_sizes, [OH, OW]
                 OH = (H + top + bottom - (window_dimensions[0] - 1) * dilations[0] - 1) / strides[0] + 1

    >>> baseline.l2_pool2d([[[[3.0, 4.0, 0.0]]]], window_dimensions=[1, 2]).tolist()
    [[[[5.0, 4.0]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-pool2d-l2
    """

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
    """Take the largest element of each window of an image, or NaN if the window holds one.

        output[n, c, y, x] = the maximum over h, w of input[n, c, row, column]
        row = y * strides[0] + h * dilations[0] - padding[0], for h below window_dimensions[0]
        column = x * strides[1] + w * dilations[1] - padding[2], for w below window_dimensions[1]

    `padding` is [top, bottom, left, right]. Positions outside the input are left out, and a window with none inside
    gives 0. By default the window is the whole image, there is no padding, and strides and dilations are 1.

    Shapes:
        input    [N, C, H, W]; layout "nhwc" reorders these axes, and the output's
        output   [N, C, OH, OW], rounded by output_shape_rounding, or the way that gives output_sizes, [OH, OW]
                 OH = (H + top + bottom - (window_dimensions[0] - 1) * dilations[0] - 1) / strides[0] + 1

    >>> baseline.max_pool2d([[[[1.0, 5.0, 3.0, 2.0]]]], window_dimensions=[1, 2], strides=[1, 2]).tolist()
    [[[[5.0, 3.0]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-pool2d-max
    """

    def largest(window: Sequence[int], tap: Tap, count: Values) -> Reduction:
        lowest = cast_number(-math.inf, input.data_type)
        return Conditional(count > 0, Largest(window, lambda k: input.padded(tap(k), lowest)), otherwise=0)

    return _pool(
        input, largest, window_dimensions, padding, strides, dilations, layout, output_shape_rounding, output_sizes
    )
