"""Lowerings to LiteRT for conv2d and convTranspose2d. The builtins take NHWC images."""

from ai_edge_litert.schema_py_generated import Padding

from ...formats.lowering import is_same_padding
from ...ops.window import Slide, unpack
from ...support.errors import Unsupported
from .model import Call, Lowering, Model, Value
from .window import builtin_padding, pad_for_valid, window_options


def _filter_slides(call: Call) -> tuple[Slide, Slide]:
    """Return how the filter slides along the height and along the width."""
    taps = unpack(call["filter"].shape, call["filterLayout"], "hw")
    return call.slides(taps)


def _conv2d(model: Model, call: Call) -> Value:
    layout, slides = call["inputLayout"], _filter_slides(call)
    image, shape = model.rearrange(call["input"], layout, "nhwc"), unpack(call.output.shape, layout, "nhwc")
    padding = builtin_padding(slides, image.shape[1:3], shape[1:3])
    if padding is None:
        image = pad_for_valid(model, image, slides, shape[1:3], 0)
    options = window_options(slides, padding, dilationHFactor=slides[0].dilation, dilationWFactor=slides[1].dilation)
    builtin, filter_layout = "CONV_2D", "ohwi"  # CONV_2D infers the groups from the filter's shape
    if 1 < call["groups"] == image.shape[3]:
        builtin, filter_layout = "DEPTHWISE_CONV_2D", "ihwo"
        options["depthMultiplier"] = shape[3] // call["groups"]
    filter = model.weights(call["filter"], call["filterLayout"], filter_layout)
    bias = call["bias"] or model.zero_bias(image, filter, shape[3])
    return model.rearrange(model.add(builtin, image, filter, bias, shape=shape, **options), "nhwc", layout)


def _conv_transpose2d(model: Model, call: Call) -> Value:
    layout, slides = call["inputLayout"], _filter_slides(call)
    if call["groups"] > 1 or any(slide.span != slide.taps for slide in slides):
        raise Unsupported("LiteRT's TRANSPOSE_CONV has neither groups nor dilations")
    image, shape = model.rearrange(call["input"], layout, "nhwc"), unpack(call.output.shape, layout, "nhwc")
    filter = model.weights(call["filter"], call["filterLayout"], "ohwi")
    if is_same_padding(slides, shape[1:3], image.shape[1:3]) and any(slide.before or slide.after for slide in slides):
        padding, whole, starts = Padding.SAME, list(shape), [0, 0]
    else:  # compute the unpadded result, and crop the padding from it
        padding, starts = Padding.VALID, [slide.before for slide in slides]
        whole = [shape[0], *(slide.before + size + slide.after for slide, size in zip(slides, shape[1:3])), shape[3]]
    inputs = [model.constant(whole), filter, image, *([call["bias"]] if call["bias"] else [])]
    options = window_options(slides, padding)
    result = model.add("TRANSPOSE_CONV", *inputs, shape=whole, data_type=image.data_type, **options)
    return model.rearrange(model.crop(result, [0, *starts, 0], shape), "nhwc", layout)


LOWERINGS: dict[str, Lowering] = {"conv2d": _conv2d, "convTranspose2d": _conv_transpose2d}
