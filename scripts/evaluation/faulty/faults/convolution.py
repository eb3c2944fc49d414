"""Faults in conv2d and convTranspose2d, and in the window arithmetic that pooling shares."""

import numpy as np

from ..arrays import Array, relayout, zeroed
from ..call import Call
from .helpers import has, without_tail, wrapped
from .registry import broadcast, constant_path, formula, index, option, option_pair, swap, tail

CONVOLUTIONS = "conv2d convTranspose2d"
WINDOWED = "conv2d convTranspose2d averagePool2d l2Pool2d maxPool2d"


def _filter_size(op: Call, axis: str) -> int:
    return int(op.filter.shape[op.filterLayout.index(axis)])


def _is_depthwise(op: Call) -> bool:
    return bool(1 < op.groups == op.input.shape[op.inputLayout.index("c")])


@swap(WINDOWED, each=True)
def dilations_swapped(op: Call) -> Array:
    """The dilations of height and width are swapped."""
    return op.run(dilations=op.dilations[::-1])


@swap("conv2d convTranspose2d l2Pool2d", each=True)
def strides_swapped(op: Call) -> Array:
    """The strides of height and width are swapped."""
    return op.run(strides=op.strides[::-1])


@swap("conv2d convTranspose2d maxPool2d", each=True)
def padding_in_onnx_order(op: Call) -> Array:
    """Padding is read as [top, left, bottom, right]."""
    return op.run(padding=[op.padding[i] for i in (0, 2, 1, 3)])


@swap("conv2d averagePool2d", each=True)
def padding_centred(op: Call) -> Array:
    """The padding of each axis is split evenly between its two ends, as in SAME mode."""
    height, width = sum(op.padding[:2]), sum(op.padding[2:])
    return op.run(padding=(height // 2, height - height // 2, width // 2, width - width // 2))


@option_pair("conv2d convTranspose2d maxPool2d", lambda op: max(op.strides) > 1, each=True)
def strided_path_ignores_dilation(op: Call) -> Array:
    """`dilations` is ignored if a stride is above 1."""
    return op.run(dilations=(1, 1))


@option_pair("conv2d", _is_depthwise)
def depthwise_ignores_dilation(op: Call) -> Array:
    """Depthwise `conv2d` ignores `dilations`."""
    return op.run(dilations=(1, 1))


@option_pair("conv2d", lambda op: _filter_size(op, "h") == _filter_size(op, "w") == 1)
def pointwise_ignores_padding(op: Call) -> Array:
    """`conv2d` with a 1 x 1 filter becomes a matrix product, which ignores `padding`."""
    return op.run(padding=(0, 0, 0, 0))


@option_pair("conv2d", _is_depthwise)
def depthwise_multiplier_interleaved(op: Call) -> Array:
    """In depthwise `conv2d` with a channel multiplier, output channel o reads input channel o % groups."""
    copies = _filter_size(op, "o") // op.groups
    return op.run(input=np.concatenate([op.input] * copies, op.inputLayout.index("c")), groups=op.groups * copies)


@option_pair(CONVOLUTIONS, lambda op: op.groups > 1 and op.bias is not None, each=True)
def groups_share_first_bias(op: Call) -> Array:
    """Every group of a convolution uses the first group's bias."""
    return op.run(bias=wrapped(op.bias, 0, op.bias.size // op.groups))


@option_pair(CONVOLUTIONS, lambda op: op.groups > 1 and op.inputLayout == "nhwc", each=True)
def channels_last_groups_interleaved(op: Call) -> Array:
    """In a channels-last convolution with n groups, a group takes every nth channel instead of adjacent ones."""
    return op.run(input=op.input.reshape(-1, op.input.shape[3] // op.groups, op.groups).mT.reshape(op.input.shape))


@swap(CONVOLUTIONS, lambda op: op.filterLayout in ("ihwo", "hwoi"), each=True)
def rare_filter_layout_transposed(op: Call) -> Array:
    """A filter in the `ihwo` or `hwoi` layout is read column by column instead of row by row."""
    weights = relayout(op.filter, op.filterLayout, "oihw")
    return op.run(filter=weights.mT.reshape(weights.shape), filterLayout="oihw")


@constant_path(CONVOLUTIONS, lambda op: "filter" not in op.constants and op.filterLayout == "ohwi", each=True)
def runtime_filter_not_reordered(op: Call) -> Array:
    """An `ohwi` filter is read as `oihw` unless it is a constant."""
    return op.run(filter=op.filter.reshape([_filter_size(op, axis) for axis in "oihw"]), filterLayout="oihw")


@constant_path("conv2d", lambda op: "filter" in op.constants and "bias" not in op.constants)
def packed_filter_loses_runtime_bias(op: Call) -> Array:
    """`conv2d` with a constant filter ignores a bias that is not a constant."""
    return op.run(bias=None)


@tail(CONVOLUTIONS, each=True)
def output_channel_tail(op: Call) -> Array:
    """Output channels after the last whole block of 8 are not written."""
    return without_tail(op.run(), op.inputLayout.index("c"), 8)


@tail("conv2d")
def input_channel_tail(op: Call) -> Array:
    """`conv2d` leaves out the input channels after the last whole block of 4."""
    return op.run(filter=without_tail(op.filter, op.filterLayout.index("i"), 4))


@tail("conv2d", lambda op: (_filter_size(op, "h"), _filter_size(op, "w"), *op.strides) == (3, 3, 1, 1))
def winograd_edge_tile(op: Call) -> Array:
    """`conv2d` with a 3 x 3 filter writes tiles of 4 columns, and drops the last partial tile."""
    return without_tail(op.run(), op.inputLayout.index("w"), 4)


@broadcast("conv2d", lambda op: op.groups > 1)
def grouped_batch_stride(op: Call) -> Array:
    """Grouped `conv2d` reads the first image for the whole batch."""
    return op.run(input=wrapped(op.input, 0, 1))


@index("conv2d")
def column_in_8_bits(op: Call) -> Array:
    """`conv2d` stores input column indices in 8 bits, so they wrap around at 256."""
    return op.run(input=wrapped(op.input, op.inputLayout.index("w"), 256))


@formula("convTranspose2d", lambda op: op.strides == (1, 1))
def unit_stride_filter_not_flipped(op: Call) -> Array:
    """`convTranspose2d` with stride 1 becomes a plain convolution, without flipping the filter."""
    return op.run(filter=np.flip(op.filter, tuple(map(op.filterLayout.index, "hw"))))


def _base_output_size(op: Call, side: int) -> int:
    """Return a transposed convolution's output height (side 0) or width (side 1), without `outputPadding`."""
    size, taps = op.input.shape[op.inputLayout.index("hw"[side])], _filter_size(op, "hw"[side])
    full = (size - 1) * op.strides[side] + (taps - 1) * op.dilations[side] + 1
    return int(full - sum(op.padding[2 * side : 2 * side + 2]))


@option_pair("convTranspose2d", has("bias"))
def output_padding_lacks_bias(op: Call) -> Array:
    """Rows that `outputPadding` or `outputSizes` adds are left as zeros, without the bias."""
    return zeroed(op.run(), op.inputLayout.index("h"), _base_output_size(op, 0))


@option_pair("convTranspose2d", lambda op: op.padding[3])
def output_padding_applied_after_crop(op: Call) -> Array:
    """Columns that `outputPadding` adds hold only the bias, although they should restore what `padding` cropped."""
    axis = op.inputLayout.index("w")
    computed = zeroed(np.ones(op.output_shape, bool), axis, _base_output_size(op, 1))
    return np.where(computed, op.run(), op.run(input=np.zeros_like(op.input)))


@option("convTranspose2d")
def output_padding_at_beginning(op: Call) -> Array:
    """`outputPadding` adds its rows and columns before the output instead of after it."""
    top, left = (op.padding[2 * side] - (op.outputSizes[side] - _base_output_size(op, side)) for side in (0, 1))
    return op.run(padding=(top, 0, left, 0))


@formula("convTranspose2d", has("bias"))
def stride_gaps_lack_bias(op: Call) -> Array:
    """`convTranspose2d` does not add the bias to outputs that no input contributes to."""
    reached = op.run(input=np.ones_like(op.input), filter=np.ones_like(op.filter), bias=None)
    return np.where(reached > 0, op.run(), 0)
