"""Reports on convolutions, alone and with the call after them."""

import math

import numpy as np
from faulty.arrays import Array, relayout

from baseline.graph.operand import Operand

from ...fault import Emulated, unwritten
from ...site import Site
from ...triggers import is_single, size
from ...witness import Witness, ramp
from .collected import batch


def _output_size(site: Site, axis: str) -> int:
    return int(site.output.shape[site["inputLayout"].index(axis)])


def _scales_grouped_transposed(site: Site) -> bool:
    conv = site.after("convTranspose2d")
    if not conv or conv["groups"] == 1 or not conv.is_constant("filter"):
        return False
    if not all(site.is_constant(parameter) for parameter, _ in list(site.node.operands())[1:]):
        return False
    channels = conv["inputLayout"].index("c")
    if site.name == "batchNormalization":
        return bool(site["axis"] == channels)
    factor = (1,) * (4 - site["b"].rank) + tuple(site["b"].shape)
    return bool(math.prod(factor) == factor[channels] > 1)


@batch("alibaba/MNN#2916", Emulated(unwritten), "batchNormalization mul", _scales_grouped_transposed)
def scale_after_grouped_transposed(w: Witness) -> Operand:
    """A normalization or scale by channel is folded wrongly into a grouped `convTranspose2d`"""
    grown = w.conv_transpose2d(w.feed(ramp(1, 4, 2, 2)), w.constant(ramp(4, 2, 2, 2)), groups=2)
    return w.mul(grown, w.constant(ramp(4, 1, 1)))


def _read_as_channels_first(site: Site) -> Array:
    x, weights = site.data("input"), site.data("filter")
    x, weights = (array.reshape(relayout(array, "nhwc", "nchw").shape) for array in (x, weights))
    return site.result(input=x, filter=weights, inputLayout="nchw", filterLayout="oihw").reshape(site.output.shape)


@batch(
    "pytorch/executorch#22951",
    Emulated(_read_as_channels_first),
    "conv2d",
    lambda site: is_single(site) and (site["inputLayout"], site["filterLayout"]) == ("nhwc", "ohwi"),
)
def channels_last_read_as_first(w: Witness) -> Operand:
    """`conv2d` reads channels-last operands as if their channels came first (Metal)"""
    return w.conv2d(w.feed(ramp(1, 3, 3, 2)), w.constant(ramp(2, 2, 2, 2)), input_layout="nhwc", filter_layout="ohwi")


def _channels_wrap(site: Site) -> Array:
    result = site.result()
    channels = np.moveaxis(result, site["inputLayout"].index("c"), 0)
    channels[: len(channels) - 2**16] = channels[2**16 :].copy()
    channels[2**16 :] = 0
    return result


@batch(
    "tensorflow/tensorflow#71577",
    Emulated(_channels_wrap),
    "conv2d",
    lambda site: is_single(site) and _output_size(site, "c") > 2**16,
)
def channels_wrap_at_sixteen_bits(w: Witness) -> Operand:
    """`conv2d` writes output channels past 65,536 over the first ones (Metal)"""
    return w.conv2d(w.feed([[[[3]]]]), w.constant(ramp(2**16 + 2, 1, 1, 1)))


def _filter_view(site: Site) -> Site | None:
    return site.after("transpose slice", "filter") if site["filterLayout"] == "oihw" and site["groups"] == 1 else None


def _filter_without_strides(site: Site) -> Array:
    view = _filter_view(site)
    assert view is not None
    start = np.ravel_multi_index(view["starts"], view.input.shape) if view.name == "slice" else 0
    stored = view.data().ravel()[start : start + math.prod(view.output.shape)]
    return site.result(filter=stored.reshape(view.output.shape))


@batch("huggingface/candle#3836", Emulated(_filter_without_strides), "conv2d", _filter_view)
def filter_view_read_in_order(w: Witness) -> Operand:
    """`conv2d` reads a transposed or sliced filter in the order of its storage (Metal)"""
    return w.conv2d(w.feed(ramp(1, 2, 3, 3)), w.transpose(w.feed(ramp(2, 3, 2, 2)), permutation=[1, 0, 2, 3]))


@batch(
    "intel/webml-polyfill#191",
    Emulated(lambda site: relayout(site.result(), "nhwc", "nchw").reshape(site.output.shape)),
    "conv2d",
    lambda site: is_single(site) and site["inputLayout"] == "nhwc" and site["groups"] == 1,
)
def result_written_in_planes(w: Witness) -> Operand:
    """`nhwc` `conv2d` writes its result one channel after another (Chromium's WebML prototype on BNNS)"""
    return w.conv2d(w.feed(ramp(1, 2, 2, 1)), w.constant(ramp(2, 1, 1, 1)), input_layout="nhwc")


def _is_padded_three_by_two(site: Site) -> bool:
    window = [size(site, "filter", axis) for axis in "hw"], list(site["strides"]), list(site["padding"])
    plain = site["groups"] == 1 and max(site["dilations"]) == 1
    return plain and size(site, "input", "c") > 1 and window == ([3, 2], [2, 2], [1] * 4)


def _last_position_lost(site: Site) -> Array:
    result = site.result()
    relayout(result, site["inputLayout"], "nchw")[..., -1, -1] = 0
    return result


@batch("apple/coremltools#2515", Emulated(_last_position_lost), "conv2d", _is_padded_three_by_two)
def last_position_wrong(w: Witness) -> Operand:
    """`conv2d` of several channels, with a 3 x 2 filter, stride 2 and padding 1, is wrong at its last position"""
    return w.conv2d(w.feed(ramp(1, 3, 3, 3)), w.constant(ramp(1, 3, 3, 2)), strides=[2, 2], padding=[1] * 4)


def _is_long_line(site: Site) -> bool:
    shorter, longer = sorted(_output_size(site, axis) for axis in "hw")
    return is_single(site) and site["inputLayout"] == "nhwc" and shorter == 1 and longer > 2**15


def _only_last_positions(site: Site) -> Array:
    line = site.result().reshape(site.output.shape[0], -1, site.output.shape[3])
    line[:, : -(2**15)] = 0
    return line.reshape(site.output.shape)


@batch("ml-explore/mlx-swift#424", Emulated(_only_last_positions), "conv2d convTranspose2d", _is_long_line)
def long_line_loses_start(w: Witness) -> Operand:
    """A channels-last convolution along one axis is right only at its last 32,768 positions (iOS)"""
    return w.conv2d(w.feed(ramp(1, 1, 2**15 + 4, 1)), w.constant(ramp(1, 1, 1, 2)), input_layout="nhwc")


def _normalizes_convolution(site: Site) -> bool:
    return is_single(site) and site.is_constant("mean") and site.is_constant("variance") and bool(site.after("conv2d"))


@batch(
    "PaddlePaddle/Paddle-Lite#79",
    Emulated(unwritten, spares_first_run=True),
    "batchNormalization",
    _normalizes_convolution,
)
def normalization_changes_with_each_run(w: Witness) -> Operand:
    """`batchNormalization` after `conv2d` goes wrong from the second run on"""
    conv = w.conv2d(w.feed(ramp(1, 1, 2, 2), then=-ramp(1, 1, 2, 2)), w.constant(ramp(2, 1, 1, 1)))
    return w.batch_normalization(conv, w.constant([9.0, 12.0]), w.constant([4.0, 16.0]))
