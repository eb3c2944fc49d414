"""Lowerings to LiteRT for the pooling operators. The builtins take NHWC images."""

import math
from functools import partial

import numpy as np

from ...formats.lowering import taps_inside
from ...ops.window import unpack
from ...support.errors import Unsupported
from .model import Call, Lowering, Model, Value
from .window import builtin_padding, pad_for_valid, window_options


def _pool(builtin: str, model: Model, call: Call) -> Value:
    layout = call["layout"]
    image, shape = model.rearrange(call["input"], layout, "nhwc"), unpack(call.output.shape, layout, "nhwc")
    sizes, steps = image.shape[1:3], shape[1:3]
    slides = call.slides(call.resolved("windowDimensions"))
    if any(slide.span != slide.taps for slide in slides):
        raise Unsupported(f"LiteRT's {builtin} has no dilations")
    padding = builtin_padding(slides, sizes, steps)
    if padding is None:
        image = pad_for_valid(model, image, slides, steps, -math.inf if builtin == "MAX_POOL_2D" else 0)
    options = window_options(slides, padding, filterHeight=slides[0].taps, filterWidth=slides[1].taps)
    result = model.add(builtin, image, shape=shape, **options)

    # The builtins leave SAME padding out of a window, but count explicit padding as data, so correct the divisor.
    real_taps = taps_inside(slides, sizes, steps)[None, :, :, None]
    divisor = np.array(slides[0].taps * slides[1].taps) if padding is None else real_taps
    if builtin == "L2_POOL_2D":  # LiteRT takes the root of the mean square, and WebNN of the sum
        result = model.add("MUL", result, model.constant(np.sqrt(divisor), image.data_type))
    elif builtin == "AVERAGE_POOL_2D" and padding is None:
        result = model.add("MUL", result, model.constant(divisor / np.maximum(real_taps, 1), image.data_type))
    elif not real_taps.all():
        result = model.select(model.constant(real_taps > 0, "bool"), result, model.scalar(0, result))
    return model.rearrange(result, "nhwc", layout)


LOWERINGS: dict[str, Lowering] = {
    "averagePool2d": partial(_pool, "AVERAGE_POOL_2D"),
    "l2Pool2d": partial(_pool, "L2_POOL_2D"),
    "maxPool2d": partial(_pool, "MAX_POOL_2D"),
}
