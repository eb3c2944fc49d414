"""Lowerings of convolution and resampling to ONNX, which defines them only for the NCHW layout."""

from collections.abc import Sequence
from typing import Any

from ....ops.window import Slide, unpack
from ...lowering import is_same_padding, reach
from .model import ABSENT, Call, Lowering, Model


def window_attributes(windows: Sequence[Slide]) -> dict[str, Any]:
    """Return ONNX's attributes for the vertical and horizontal sliding windows, with explicit padding."""
    dilations = [slide.dilation for slide in windows]
    return {
        "kernel_shape": [slide.taps for slide in windows],
        "strides": [slide.stride for slide in windows],
        # Left out when they are the default, since ONNX Runtime's quantized AveragePool refuses the attribute.
        **({"dilations": dilations} if max(dilations) > 1 else {}),
        "pads": [slide.before for slide in windows] + [slide.after for slide in windows],
    }


def forward_window_attributes(windows: Sequence[Slide], sizes: Sequence[int]) -> dict[str, Any]:
    """Return the window attributes of a convolution or pool, in the form that real models have.

    Uneven SAME padding becomes `auto_pad`, as in models from TensorFlow. Even padding stays explicit, as in PyTorch's.
    """
    attributes, steps = window_attributes(windows), [slide.steps(size) for slide, size in zip(windows, sizes)]
    # ONNX leaves open what SAME does with dilations, and where the windows do not reach the end of the image.
    is_defined = all(s.dilation == 1 and reach(s, count) >= size for s, size, count in zip(windows, sizes, steps))
    if is_defined and is_same_padding(windows, sizes, steps) and any(slide.before != slide.after for slide in windows):
        del attributes["pads"]
        attributes["auto_pad"] = "SAME_UPPER"
    return attributes


def _filter_slides(call: Call) -> tuple[Slide, Slide]:
    taps = unpack(call.tensor("filter").shape, call["filterLayout"], "hw")
    return call.slides(taps)


def _convolve(model: Model, call: Call, operator: str, filter_layout: str, **attributes: Any) -> str:
    """Add a Conv or ConvTranspose node, with transposes to and from ONNX's layouts."""
    result = model.add(
        operator,
        model.rearrange(call["input"], call["inputLayout"], "nchw"),
        model.rearrange(call["filter"], call["filterLayout"], filter_layout),
        *([call["bias"]] if call["bias"] else []),
        group=call["groups"],
        **attributes,
    )
    return model.rearrange(result, "nchw", call["inputLayout"])


def _conv2d(model: Model, call: Call) -> str:
    sizes = unpack(call.tensor().shape, call["inputLayout"], "hw")
    return _convolve(model, call, "Conv", "oihw", **forward_window_attributes(_filter_slides(call), sizes))


def _conv_transpose2d(model: Model, call: Call) -> str:
    # ONNX's output_shape would choose the padding anew, so outputSizes becomes output_padding.
    old, new = (unpack(tensor.shape, call["inputLayout"], "hw") for tensor in (call.tensor(), call.output))
    extra = [wanted - slide.covered(size) for slide, size, wanted in zip(_filter_slides(call), old, new)]
    return _convolve(
        model, call, "ConvTranspose", "iohw", **window_attributes(_filter_slides(call)), output_padding=extra
    )


def _resample2d(model: Model, call: Call) -> str:
    axes, resized = list(range(4)), sorted(call.resolved("axes"))
    # ONNX Runtime interpolates only NCHW and NHWC images.
    order = axes if resized == [1, 2] else [axis for axis in axes if axis not in resized] + resized
    mode = {"mode": "linear"} if call["mode"] == "linear" else {"mode": "nearest", "nearest_mode": "round_prefer_floor"}
    # Given sizes rather than scales, Resize too takes outputSize / inputSize as the scale.
    sizes = model.constant([call.output.shape[axis] for axis in order])
    input = model.rearrange(call["input"], axes, order)
    result = model.add("Resize", input, ABSENT, ABSENT, sizes, coordinate_transformation_mode="half_pixel", **mode)
    return model.rearrange(result, order, axes)


LOWERINGS: dict[str, Lowering] = {
    "conv2d": _conv2d,
    "convTranspose2d": _conv_transpose2d,
    "resample2d": _resample2d,
}
