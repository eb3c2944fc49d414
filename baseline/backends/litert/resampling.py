"""The lowering to LiteRT for resample2d. The builtins resize the two middle axes of an NHWC image."""

import numpy as np

from .model import Call, Lowering, Model, Value


def _resample2d(model: Model, call: Call) -> Value:
    value: Value = call["input"]
    resized, shape = sorted(call.resolved("axes")), call.output.shape
    # Each output pixel's centre, as an integer count of input pixels and a remainder.
    centres = [np.divmod((2 * np.arange(shape[axis]) + 1) * value.shape[axis], 2 * shape[axis]) for axis in resized]
    if call["mode"] != "linear" and not all(remainder.all() for _, remainder in centres):
        # A centre on the border of two pixels takes the later one in LiteRT, but the earlier one in WebNN.
        for axis, (pixel, remainder) in zip(resized, centres):
            value = model.gather(value, model.constant(pixel - (remainder == 0)), axis)
        return value
    batch, channels = (axis for axis in range(4) if axis not in resized)
    order = [batch, *resized, channels]
    result = model.add(
        "RESIZE_BILINEAR" if call["mode"] == "linear" else "RESIZE_NEAREST_NEIGHBOR",
        model.rearrange(value, range(4), order),
        model.constant([shape[axis] for axis in resized]),
        shape=[shape[axis] for axis in order],
        halfPixelCenters=True,
    )
    return model.rearrange(result, order, range(4))


LOWERINGS: dict[str, Lowering] = {"resample2d": _resample2d}
