"""Lowerings of pooling to ONNX: a single node where it means the same, and otherwise explicit padding first."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ....core.data_types import Array, cast_number
from ....ops.window import Slide, unpack
from ...lowering import taps_inside
from .model import Call, Lowering, Model
from .spatial import forward_window_attributes, window_attributes

_ATTRIBUTES = {"AveragePool": {"count_include_pad": 0}, "LpPool": {"p": 2}, "MaxPool": {}}


def _pool(operator: str, model: Model, call: Call) -> str:
    layout = call["layout"]
    sizes, steps = unpack(call.tensor().shape, layout, "hw"), unpack(call.output.shape, layout, "hw")
    windows = call.slides(call.resolved("windowDimensions"))
    counts = taps_inside(windows, sizes, steps)
    input = model.rearrange(call["input"], layout, "nchw")
    # ONNX drops a last window that starts in the padding and gives no value to an empty one. ONNX Runtime also
    # refuses padding as wide as the kernel, and a window larger than the padded input.
    if counts.all() and all(max(s.before, s.after) < s.taps and s.steps(size) > 0 for s, size in zip(windows, sizes)):
        rounds_up = any(slide.steps(size) != count for slide, size, count in zip(windows, sizes, steps))
        rounded_up = window_attributes(windows) | {"ceil_mode": 1}
        window = rounded_up if rounds_up else forward_window_attributes(windows, sizes)
        result = model.add(operator, input, **window, **_ATTRIBUTES[operator])
    else:
        result = _pool_padded(operator, model, call, input, windows, counts)
    return model.rearrange(result, "nchw", layout)


def _pool_padded(operator: str, model: Model, call: Call, input: str, windows: Sequence[Slide], counts: Array) -> str:
    """Pad the input with a neutral value, pool without padding, and correct averages and empty windows.

    `counts` holds the number of image elements in each window.
    """
    data_type, shape = call.output.data_type, list(unpack(call.tensor().shape, call["layout"], "nchw"))
    neutral = cast_number(-math.inf if operator == "MaxPool" else 0, data_type)
    for axis, slide, steps in zip((2, 3), windows, counts.shape):
        after = max(slide.covered(steps) + slide.after - shape[axis], 0)
        first, last = (
            [model.constant(np.full([*shape[:axis], width, *shape[axis + 1 :]], neutral), data_type)] if width else []
            for width in (slide.before, after)
        )
        input = model.add("Concat", *first, input, *last, axis=axis)  # the optimizer would fold a Pad back in
        shape[axis] += slide.before + after
    unpadded = [replace(slide, before=0, after=0) for slide in windows]
    result = model.add(operator, input, **window_attributes(unpadded), **_ATTRIBUTES[operator])
    if operator == "AveragePool":
        taps = math.prod(slide.taps for slide in windows)
        return model.add("Mul", result, model.constant(taps / np.maximum(counts, 1), data_type))
    if operator == "MaxPool" and not counts.all():
        return model.add("Where", model.constant(counts == 0, "bool"), model.constant(0, data_type), result)
    return result


LOWERINGS: dict[str, Lowering] = {
    "averagePool2d": partial(_pool, "AveragePool"),
    "l2Pool2d": partial(_pool, "LpPool"),
    "maxPool2d": partial(_pool, "MaxPool"),
}
