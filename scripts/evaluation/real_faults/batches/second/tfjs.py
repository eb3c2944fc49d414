"""Reports against TensorFlow.js."""

import numpy as np
from faulty.arrays import Array

from baseline.graph.operand import Operand

from ...fault import Emulated, Reproduced
from ...releases import tfjs_cpu, tfjs_wasm
from ...site import Site
from ...triggers import is_finite_above, size
from ...witness import Witness, ramp
from .collected import batch


@batch(
    "tensorflow/tfjs#7062",
    Reproduced(tfjs_wasm("4.1.0"), tfjs_wasm("4.2.0")),
    "matmul",
    lambda site: site["a"].shape[:-2] != site["b"].shape[:-2],
)
def broadcast_batches_mismatched(w: Witness) -> Operand:
    """`matmul` pairs broadcast batches wrongly"""
    return w.matmul(w.feed(ramp(2, 2, 1, 2)), w.feed(ramp(2, 2, 1)))


@batch(
    "tensorflow/tfjs#6969",
    Reproduced(tfjs_wasm("4.0.0"), tfjs_wasm("4.1.0"), also_raises=True),
    "averagePool2d maxPool2d",
    lambda site: list(site["windowDimensions"]) == [1, 1],
)
def one_pixel_window_unwritten(w: Witness) -> Operand:
    """Pools with a 1 x 1 window write nothing"""
    return w.max_pool2d(w.feed(ramp(1, 1, 3, 3)), window_dimensions=[1, 1], strides=[2, 2])


@batch(
    "tensorflow/tfjs#7689",
    Reproduced(tfjs_wasm("4.6.0"), tfjs_wasm("4.8.0")),
    "cos tan",
    lambda site: is_finite_above(site.data(), 2 * np.pi).any(),
)
def large_angles_in_wasm(w: Witness) -> Operand:
    """`cos` and `tan` of large angles"""
    return w.cos(w.feed([1e3, 1e5, -1e7, 3e9]))


@batch(
    "tensorflow/tfjs#8389",
    Emulated(lambda site: np.where(is_finite_above(site.data(), 6e7), 0, site.result())),
    "cos",
    lambda site: site.input.data_type == "float32",
)
def huge_angles_in_webgl(w: Witness) -> Operand:
    """`cos` of angles past 6e7 (WebGL)"""
    return w.cos(w.feed([1e8]))


@batch(
    "tensorflow/tfjs#5518",
    Reproduced(tfjs_wasm("3.8.0"), tfjs_wasm("3.9.0")),
    "convTranspose2d",
    lambda site: size(site, "filter", "o") > 1,
)
def transposed_convolution_channels_first(w: Witness) -> Operand:
    """`convTranspose2d` writes its channels first, whatever the layout"""
    return w.conv_transpose2d(w.feed(ramp(1, 1, 2, 2)), w.constant(ramp(1, 2, 2, 2)))


@batch(
    "tensorflow/tfjs#4981",
    Reproduced(tfjs_wasm("3.4.0"), tfjs_wasm("3.6.0")),
    "convTranspose2d",
    lambda site: max(site["strides"]) > 1,
)
def transposed_convolution_strides(w: Witness) -> Operand:
    """`convTranspose2d` with a stride above 1 takes the wrong taps"""
    return w.conv_transpose2d(w.feed(ramp(1, 1, 2, 2)), w.constant(ramp(1, 1, 3, 3)), strides=[2, 2])


@batch(
    "tensorflow/tfjs#5662",
    Reproduced(tfjs_wasm("3.9.0"), tfjs_wasm("3.10.0")),
    "abs neg relu",
    lambda site: site.input.data_type == "int32",
)
def integers_read_as_floats(w: Witness) -> Operand:
    """Unary kernels read int32 bits as float32"""
    return w.abs(w.feed([-3, 4], "int32"))


def _strides_past_image(site: Site) -> bool:
    past = any(stride > size(site, "input", axis) for stride, axis in zip(site["strides"], "hw"))
    return past and site["groups"] == 1


@batch("tensorflow/tfjs#5907", Reproduced(tfjs_wasm("4.22.0"), tfjs_cpu("4.22.0")), "conv2d", _strides_past_image)
def stride_past_image(w: Witness) -> Operand:
    """`conv2d` with SAME padding and a stride above the image's size gives zeros"""
    return w.conv2d(w.feed(ramp(1, 3, 3, 4)), w.constant(ramp(3, 3, 2, 3)), strides=[5, 1], padding=[0, 0, 1, 1])


def _is_as_wide_as_deep(conv: Site) -> bool:
    """Elsewhere the same mistake cannot broadcast, and raises."""
    return conv["inputLayout"] == "nchw" and conv.output.shape[1] == conv.output.shape[3] > 1


def _bias_along_columns(site: Site) -> Array:
    return site.result(bias=None) + site.data("bias")


@batch(
    "tensorflow/tfjs#6379",
    Emulated(_bias_along_columns),
    "conv2d",
    lambda site: site["bias"] is not None and _is_as_wide_as_deep(site),
)
def fused_bias_along_columns(w: Witness) -> Operand:
    """Fused `nchw` `conv2d` adds its bias along the columns"""
    return w.conv2d(w.feed(ramp(1, 1, 2, 2)), w.constant(ramp(2, 1, 1, 1)), bias=w.constant([10.0, 20.0]))


def _slopes_channels_of_convolution(site: Site) -> bool:
    conv = site.after("conv2d")
    return conv is not None and _is_as_wide_as_deep(conv) and site["slope"].shape[-3:] == (conv.output.shape[1], 1, 1)


@batch(
    "tensorflow/tfjs#6400",
    Emulated(lambda site: site.result(slope=site.data("slope").swapaxes(-1, -3))),
    "prelu",
    _slopes_channels_of_convolution,
)
def fused_slope_along_columns(w: Witness) -> Operand:
    """`prelu` fused into `nchw` `conv2d` takes its slope along the columns"""
    return w.prelu(w.conv2d(w.feed(-ramp(1, 1, 2, 2)), w.constant(ramp(2, 1, 1, 1))), w.constant(ramp(2, 1, 1)))
