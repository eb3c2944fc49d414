"""Convolution and its transpose."""

import math
from collections.abc import Sequence

from ..core.data_types import Values
from ..core.definition import Definition
from ..core.location import Location
from ..core.reductions import Dot, Overlap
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
    """Cross-correlate with a filter. Padding is [top, bottom, left, right], and holds zeros."""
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
    """The transpose of conv2d: each input pixel adds a weighted copy of the filter to the output."""
    batches, channels, *sizes = unpack(input.shape, input_layout, "nchw")
    filter_inputs, group_outputs, *taps = unpack(filter.shape, filter_layout, "iohw")
    down, across = slides(taps, padding, strides, dilations)
    _check_groups(groups, channels)
    message = f"filter has {filter_inputs} input channels, but the input has {channels}"
    require(filter_inputs == channels, "filter.channels", message)
    check_shape("bias", bias, [group_outputs * groups])
    height, width = _transposed_sizes((down, across), sizes, output_padding, output_sizes)
    group_inputs = channels // groups

    def element(at: Location) -> Overlap:
        n, o, y, x = unpack(at, input_layout, "nchw")
        first = o // group_outputs * group_inputs
        rows, columns = down.landing_on(y, sizes[0]), across.landing_on(x, sizes[1])

        def tap(k: Location) -> Location:
            i, (h, _), (w, _) = k[0], rows.at(k[1]), columns.at(k[2])
            return pack(filter_layout, i=first + i, o=o % group_outputs, h=h, w=w)

        def pixel(k: Location) -> Location:
            i, (_, row), (_, column) = k[0], rows.at(k[1]), columns.at(k[2])
            return pack(input_layout, n=n, c=first + i, h=row, w=column)

        extent = (group_inputs, rows.length, columns.length)
        return Overlap(extent, filter, tap, input, pixel, plus=0.0 if bias is None else bias[(o,)])

    shape = pack(input_layout, n=batches, c=group_outputs * groups, h=height, w=width)
    terms, max_present = group_inputs * math.prod(taps), group_inputs * math.prod(map(min, taps, sizes))
    return Definition(input.data_type, shape, element, terms, max_present, extends=True)


def _transposed_sizes(
    both: Sequence[Slide], sizes: Sequence[int], padding: Sequence[int], wanted: Sequence[int] | None
) -> Sequence[int]:
    smallest = [slide.covered(size) for slide, size in zip(both, sizes)]
    strides = [slide.stride for slide in both]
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
