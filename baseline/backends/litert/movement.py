"""Lowerings to LiteRT for operators that move data, such as slice, concat and pad."""

import math

import numpy as np
from ai_edge_litert.schema_py_generated import MirrorPadMode

from ...core.data_types import cast_number
from .model import Call, Lowering, Model, Value


def _slice(model: Model, call: Call) -> Value:
    starts, sizes, strides = call["starts"], call["sizes"], call.resolved("strides")
    if max(strides, default=1) == 1:
        return model.crop(call["input"], starts, sizes)
    ends = [start + size for start, size in zip(starts, sizes)]
    steps = list(map(min, strides, sizes))  # a longer stride means the same, but may not fit int32
    return model.add(
        "STRIDED_SLICE", call["input"], *map(model.constant, (starts, ends, steps)), shape=call.output.shape
    )


def _split(model: Model, call: Call) -> list[Value]:
    input, splits, axis = call["input"], call["splits"], call["axis"]
    sizes = [input.shape[axis] // splits] * splits if isinstance(splits, int) else splits
    parts = [model.declare(input.data_type, [*input.shape[:axis], size, *input.shape[axis + 1 :]]) for size in sizes]
    if isinstance(splits, int):
        model.connect("SPLIT", [model.constant(axis), input], parts, numSplits=splits)
    else:
        model.connect("SPLIT_V", [input, model.constant(sizes), model.constant(axis)], parts, numSplits=len(sizes))
    return parts


def _concat(model: Model, call: Call) -> Value:
    return model.add("CONCATENATION", *call["inputs"], shape=call.output.shape, axis=call["axis"])


def _transpose(model: Model, call: Call) -> Value:
    return model.rearrange(call["input"], range(call.output.rank), call.resolved("permutation"))


def _reverse(model: Model, call: Call) -> Value:
    value: Value = call["input"]
    for axis in call.resolved("axes"):
        value = model.add("REVERSE_V2", value, model.constant([axis]), shape=value.shape)  # it takes only adjacent axes
    return value


def _tile(model: Model, call: Call) -> Value:
    if not call.output.rank:
        return model.copy(call["input"])
    return model.add("TILE", call["input"], model.constant(call["repetitions"]), shape=call.output.shape)


def _pad(model: Model, call: Call) -> Value:
    value: Value = call["input"]
    widths = list(zip(call["beginningPadding"], call["endingPadding"]))
    if call["mode"] == "constant":
        return model.pad(value, widths, cast_number(call["value"], value.data_type).item())
    if call["mode"] == "reflection" and widths:
        mode = MirrorPadMode.REFLECT
        return model.add("MIRROR_PAD", value, model.constant(widths), shape=call.output.shape, mode=mode)
    for axis, (size, (before, after)) in enumerate(zip(value.shape, widths)):
        if before or after:
            value = model.gather(value, model.constant(np.arange(-before, size + after).clip(0, size - 1)), axis)
    return value


def _triangular(model: Model, call: Call) -> Value:
    input = call["input"]
    rows, columns = np.indices(input.shape[-2:], sparse=True)
    kept = columns - rows >= call["diagonal"] if call["upper"] else columns - rows <= call["diagonal"]
    matrices = model.reshape(input, [math.prod(input.shape[:-2]), *kept.shape])  # SELECT_V2 has a rank limit
    return model.reshape(model.select(model.constant(kept, "bool"), matrices, model.scalar(0, input)), input.shape)


LOWERINGS: dict[str, Lowering] = {
    "concat": _concat,
    "expand": lambda model, call: model.expand(call["input"], call.output.shape),
    "identity": lambda model, call: model.copy(call["input"]),
    "pad": _pad,
    "reshape": lambda model, call: model.reshape(call["input"], call.output.shape),
    "reverse": _reverse,
    "slice": _slice,
    "split": _split,
    "tile": _tile,
    "transpose": _transpose,
    "triangular": _triangular,
}
