"""Pooling, on NHWC images."""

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
    both = call.slides(call.resolved("windowDimensions"))
    if any(slide.span != slide.taps for slide in both):
        raise Unsupported(f"LiteRT's {builtin} has no dilations")
    padding = builtin_padding(both, sizes, steps)
    if padding is None:
        image = pad_for_valid(model, image, both, steps, -math.inf if builtin == "MAX_POOL_2D" else 0)
    options = window_options(both, padding, filterHeight=both[0].taps, filterWidth=both[1].taps)
    result = model.add(builtin, image, shape=shape, **options)

    # The builtins leave their own padding out of a window, but cannot tell explicit padding from data.
    inside = taps_inside(both, sizes, steps)[None, :, :, None]
    seen = np.array(both[0].taps * both[1].taps) if padding is None else inside
    if builtin == "L2_POOL_2D":  # it is the root of the mean square, not of the sum
        result = model.add("MUL", result, model.constant(np.sqrt(seen), image.data_type))
    elif builtin == "AVERAGE_POOL_2D" and padding is None:
        result = model.add("MUL", result, model.constant(seen / np.maximum(inside, 1), image.data_type))
    elif not inside.all():
        result = model.select(model.constant(inside > 0, "bool"), result, model.scalar(0, result))
    return model.rearrange(result, "nhwc", layout)


LOWERINGS: dict[str, Lowering] = {
    "averagePool2d": partial(_pool, "AVERAGE_POOL_2D"),
    "l2Pool2d": partial(_pool, "L2_POOL_2D"),
    "maxPool2d": partial(_pool, "MAX_POOL_2D"),
}
