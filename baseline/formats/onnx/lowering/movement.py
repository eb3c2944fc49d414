"""Lowerings to ONNX of the operators that rearrange elements without changing their values."""

from ....core.data_types import cast_number
from ..names import PAD_MODES
from .model import Call, Lowering, Model

_BEFORE_THE_START = -(2**63)


def _unless_scalar(lower: Lowering) -> Lowering:
    """Wrap a lowering so that a scalar passes through unchanged. ONNX does not define these operators at rank 0."""
    return lambda model, call: lower(model, call) if call.output.rank else call["input"]


def _slice(model: Model, call: Call) -> str:
    starts, rank = call["starts"], call.output.rank
    ends = [start + size for start, size in zip(starts, call["sizes"])]
    arguments = (starts, ends, range(rank), call.resolved("strides"))
    return model.add("Slice", call["input"], *map(model.constant, arguments))


def _reverse(model: Model, call: Call) -> str:
    axes = call.resolved("axes")
    if not axes:
        return model.copy(call["input"])
    arguments = ([-1] * len(axes), [_BEFORE_THE_START] * len(axes), axes, [-1] * len(axes))
    return model.add("Slice", call["input"], *map(model.constant, arguments))


def _split(model: Model, call: Call) -> list[str]:
    splits, axis = call["splits"], call["axis"]
    sizes = [call.tensor().shape[axis] // splits] * splits if isinstance(splits, int) else splits
    return model.split(call["input"], sizes, axis)


def _transpose(model: Model, call: Call) -> str:
    return model.add("Transpose", call["input"], perm=list(call.resolved("permutation")))


def _pad(model: Model, call: Call) -> str:
    inputs = [call["input"], model.constant([*call["beginningPadding"], *call["endingPadding"]])]
    if call["mode"] == "constant":
        inputs.append(model.constant(cast_number(call["value"], call.output.data_type), call.output.data_type))
    return model.add("Pad", *inputs, mode=PAD_MODES[call["mode"]])


def _triangular(model: Model, call: Call) -> str:
    return model.add("Trilu", call["input"], model.constant(call["diagonal"]), upper=int(call["upper"]))


LOWERINGS: dict[str, Lowering] = {
    "concat": lambda model, call: model.add("Concat", *call["inputs"], axis=call["axis"]),
    "expand": lambda model, call: model.add("Expand", call["input"], model.constant(call["newShape"])),
    "pad": _unless_scalar(_pad),
    "reshape": lambda model, call: model.reshape(call["input"], call["newShape"]),
    "reverse": _reverse,
    "slice": _unless_scalar(_slice),
    "split": _split,
    "tile": _unless_scalar(lambda model, call: model.add("Tile", call["input"], model.constant(call["repetitions"]))),
    "transpose": _unless_scalar(_transpose),
    "triangular": _triangular,
}
