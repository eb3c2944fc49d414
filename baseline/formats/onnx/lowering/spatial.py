"""Convolution and resampling, which ONNX defines on NCHW."""

from collections.abc import Sequence
from typing import Any

from ....ops.window import Slide, unpack
from ...lowering import is_same_padding, reach
from .model import ABSENT, Call, Lowering, Model


def window_attributes(both: Sequence[Slide]) -> dict[str, Any]:
    dilations = [slide.dilation for slide in both]
    return {
        "kernel_shape": [slide.taps for slide in both],
        "strides": [slide.stride for slide in both],
        # Left out when they are the default, since the engine's quantized AveragePool refuses the attribute.
        **({"dilations": dilations} if max(dilations) > 1 else {}),
        "pads": [slide.before for slide in both] + [slide.after for slide in both],
    }


def forward_window_attributes(both: Sequence[Slide], sizes: Sequence[int]) -> dict[str, Any]:
    """Uneven SAME padding is named, as in models converted from TensorFlow. PyTorch's models spell even padding out."""
    attributes, steps = window_attributes(both), [slide.steps(size) for slide, size in zip(both, sizes)]
    # ONNX leaves open what SAME does with dilations, and where the windows do not reach the end of the image.
    is_defined = all(s.dilation == 1 and reach(s, count) >= size for s, size, count in zip(both, sizes, steps))
    if is_defined and is_same_padding(both, sizes, steps) and any(slide.before != slide.after for slide in both):
        del attributes["pads"]
        attributes["auto_pad"] = "SAME_UPPER"
    return attributes


def _filter_slides(call: Call) -> tuple[Slide, Slide]:
    taps = unpack(call.tensor("filter").shape, call["filterLayout"], "hw")
    return call.slides(taps)


def _convolve(model: Model, call: Call, operator: str, filter_layout: str, **attributes: Any) -> str:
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
    # The engine interpolates only NCHW and NHWC images.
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
