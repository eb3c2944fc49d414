"""Convolution and transposed convolution."""

import math
from collections.abc import Sequence

from ..core.data_types import Values
from ..core.definition import Definition
from ..core.location import Location
from ..core.reductions import Dot, PairedDot
from ..core.rules import require
from ..core.tensor import Tensor
from .checks import check_length, check_positive, check_shape
from .registry import operator_with
from .traits import Traits
from .window import SLIDE_DEFAULTS, Slide, pack, slides, unpack


@operator_with(Traits(factors=("input", "filter", "bias"), defaults=SLIDE_DEFAULTS))
def conv2d(
    input: Tensor,
    filter: Tensor,
    *,
    padding: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
    groups: int = 1,
    input_layout: str = "nchw",
    filter_layout: str = "oihw",
    bias: Tensor | None = None,
) -> Definition:
    """Convolve a batch of images with a filter. As usual in ML, the filter is not flipped.

        output[n, o, y, x] = bias[o] + sum over i, h, w of filter[o, i, h, w] * input[n, first + i, row, column]
        row = y * strides[0] + h * dilations[0] - padding[0]
        column = x * strides[1] + w * dilations[1] - padding[2]
        first = (o // (O / groups)) * (C / groups), the first input channel of o's group

    `padding` is [top, bottom, left, right], and holds zeros. By default there is none, and strides and dilations
    are 1.

    Shapes:
        input    [N, C, H, W]; input_layout "nhwc" reorders these axes, and the output's
        filter   [O, C / groups, KH, KW]; filter_layout reorders these axes, which it calls o, i, h and w
        bias     [O], optional
        output   [N, O, OH, OW], with OH = (H + top + bottom - (KH - 1) * dilations[0] - 1) // strides[0] + 1

    >>> baseline.conv2d([[[[1.0, 2.0, 3.0]]]], [[[[10.0, 1.0]]]], padding=[0, 0, 1, 0]).tolist()
    [[[[1.0, 12.0, 23.0]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-conv2d
    """
    batches, channels, height, width = unpack(input.shape, input_layout, "nchw")
    outputs, group_inputs, *taps = unpack(filter.shape, filter_layout, "oihw")
    down, across = slides(taps, padding, strides, dilations)
    _check_groups(groups, channels)
    message = f"filter has {group_inputs} input channels, but the input has {channels} in {groups} groups"
    require(channels // groups == group_inputs, "filter.channels", message)
    message = f"groups is {groups}, which does not divide the {outputs} output channels"
    require(outputs % groups == 0, "groups.divide-outputs", message)
    check_shape("bias", bias, [outputs])
    extent = (group_inputs, *taps)

    def element(at: Location) -> Dot:
        n, o, y, x = unpack(at, input_layout, "nchw")
        first = o // (outputs // groups) * group_inputs

        def pixel(k: Location) -> Values:
            i, h, w = k
            return input.padded(pack(input_layout, n=n, c=first + i, h=down.position(y, h), w=across.position(x, w)), 0)

        def weight(k: Location) -> Values:
            i, h, w = k
            return filter[pack(filter_layout, o=o, i=i, h=h, w=w)]

        return Dot(extent, weight, pixel, plus=0.0 if bias is None else bias[(o,)])

    shape = pack(input_layout, n=batches, c=outputs, h=down.steps(height), w=across.steps(width))
    return Definition(input.data_type, shape, element, math.prod(extent))


@operator_with(Traits(factors=("input", "filter", "bias"), defaults=SLIDE_DEFAULTS | {"outputPadding": (0, 0)}))
def conv_transpose2d(
    input: Tensor,
    filter: Tensor,
    *,
    padding: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
    output_padding: Sequence[int],
    output_sizes: Sequence[int] | None = None,
    groups: int = 1,
    input_layout: str = "nchw",
    filter_layout: str = "iohw",
    bias: Tensor | None = None,
) -> Definition:
    """Apply the transpose of conv2d: each input pixel adds a scaled copy of the filter to the output.

        output[n, o, y, x] = bias[o] + sum of input[n, i, row, column] * filter[i, o % (O / groups), h, w]
            over the input channels i of o's group, and all row, column, h and w for which
            y == row * strides[0] + h * dilations[0] - padding[0]
            x == column * strides[1] + w * dilations[1] - padding[2]

    `padding`, [top, bottom, left, right], is cropped from the output. `output_padding` adds rows and columns at the
    end, unless `output_sizes` gives [OH, OW] directly. By default nothing is padded, and strides and dilations are
    1.

    Shapes:
        input    [N, C, H, W]; input_layout "nhwc" reorders these axes, and the output's
        filter   [C, O / groups, KH, KW]; filter_layout reorders these axes, which it calls i, o, h and w
        bias     [O], optional
        output   [N, O, OH, OW], with OH = (H - 1) * strides[0] + (KH - 1) * dilations[0] + 1 - top - bottom

    >>> baseline.conv_transpose2d([[[[1.0, 10.0]]]], [[[[1.0, 2.0, 3.0]]]], strides=[1, 2]).tolist()
    [[[[1.0, 2.0, 13.0, 20.0, 30.0]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-convtranspose2d
    """
    batches, channels, *sizes = unpack(input.shape, input_layout, "nchw")
    filter_inputs, group_outputs, *taps = unpack(filter.shape, filter_layout, "iohw")
    down, across = slides(taps, padding, strides, dilations)
    _check_groups(groups, channels)
    message = f"filter has {filter_inputs} input channels, but the input has {channels}"
    require(filter_inputs == channels, "filter.channels", message)
    check_shape("bias", bias, [group_outputs * groups])
    height, width = _transposed_sizes((down, across), sizes, output_padding, output_sizes)
    group_inputs = channels // groups

    def element(at: Location) -> PairedDot:
        n, o, y, x = unpack(at, input_layout, "nchw")
        first = o // group_outputs * group_inputs
        taps_and_pixels = [down.landing_on(y, sizes[0]), across.landing_on(x, sizes[1])]

        def tap(i: Values, h: Values, w: Values) -> Location:
            return pack(filter_layout, i=first + i, o=o % group_outputs, h=h, w=w)

        def pixel(i: Values, row: Values, column: Values) -> Location:
            return pack(input_layout, n=n, c=first + i, h=row, w=column)

        return PairedDot(group_inputs, taps_and_pixels, filter, tap, input, pixel, 0.0 if bias is None else bias[(o,)])

    shape = pack(input_layout, n=batches, c=group_outputs * groups, h=height, w=width)
    terms, max_present = group_inputs * math.prod(taps), group_inputs * math.prod(map(min, taps, sizes))
    return Definition(input.data_type, shape, element, terms, max_present)


def _transposed_sizes(
    axes: Sequence[Slide], sizes: Sequence[int], padding: Sequence[int], wanted: Sequence[int] | None
) -> Sequence[int]:
    """Return the output height and width of a transposed convolution, checking `outputPadding` and `outputSizes`."""
    smallest = [slide.covered(size) for slide, size in zip(axes, sizes)]
    strides = [slide.stride for slide in axes]
    check_length("outputPadding", padding, 2)
    if wanted is None:
        message = f"outputPadding is {list(padding)}, but must be below the strides {strides}"
        require(all(extra < stride for extra, stride in zip(padding, strides)), "outputPadding.below-strides", message)
        return [size + extra for size, extra in zip(smallest, padding)]
    check_length("outputSizes", wanted, 2)
    message = f"outputSizes is {list(wanted)}, but must be {smallest} plus less than the strides {strides}"
    require(all(size >= least for size, least in zip(wanted, smallest)), "outputSizes.large-enough", message)
    small_enough = all(size < least + stride for size, least, stride in zip(wanted, smallest, strides))
    require(small_enough, "outputSizes.small-enough", message)
    return wanted


def _check_groups(groups: int, channels: int) -> None:
    check_positive("groups", [groups])
    message = f"groups is {groups}, which does not divide the {channels} input channels"
    require(channels % groups == 0, "groups.divide-inputs", message)
