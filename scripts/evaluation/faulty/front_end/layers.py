"""Rules for matrix products, windows, normalization, resampling and recurrent networks."""

import math
from fractions import Fraction

import numpy as np

from .check import LARGEST_DIMENSION, Check, Outputs, rule


@rule("matmul")
def matmul(op: Check) -> Outputs:
    op.require(op.a.shape[-1] == op.b.shape[-2], "inner size")
    return op.output([*op.broadcast(op.a.shape[:-2], op.b.shape[:-2]), op.a.shape[-2], op.b.shape[-1]])


@rule("gemm")
def gemm(op: Check) -> Outputs:
    rows, inner = op.a.shape[:: -1 if op.aTranspose else 1]
    other_inner, columns = op.b.shape[:: -1 if op.bTranspose else 1]
    op.require(inner == other_inner, "inner size")
    if op.c is not None:
        op.stretches(op.c.shape, (rows, columns))
    return op.output([rows, columns])


def _spans(op: Check, window: tuple[int, int]) -> list[tuple[int, int]]:
    """For height and width: the stride, and the dilated window's size less the padding."""
    padding = op.sized_list("padding", (0, 0, 0, 0))
    strides, dilations = (op.sized_list(option, (1, 1), positive=True) for option in ("strides", "dilations"))
    return [(strides[i], (window[i] - 1) * dilations[i] + 1 - padding[2 * i] - padding[2 * i + 1]) for i in (0, 1)]


def _window_counts(op: Check, image: dict[str, int], window: tuple[int, int]) -> list[Fraction]:
    return [Fraction(image[axis] - span + stride, stride) for axis, (stride, span) in zip("hw", _spans(op, window))]


def _image(op: Check, sizes: dict[str, int], channels: int, height: int, width: int) -> Outputs:
    return op.output(list((sizes | {"c": channels, "h": height, "w": width}).values()))


@rule("conv2d")
def conv2d(op: Check) -> Outputs:
    image, weights = dict(zip(op.inputLayout, op.input.shape)), dict(zip(op.filterLayout, op.filter.shape))
    op.require(op.groups > 0, "groups")
    op.require(image["c"] == weights["i"] * op.groups, "input channels")
    op.require(weights["o"] % op.groups == 0, "output channels")
    op.has_shape("bias", [weights["o"]])
    return _image(op, image, weights["o"], *map(math.floor, _window_counts(op, image, (weights["h"], weights["w"]))))


@rule("convTranspose2d")
def conv_transpose2d(op: Check) -> Outputs:
    image, weights = dict(zip(op.inputLayout, op.input.shape)), dict(zip(op.filterLayout, op.filter.shape))
    op.require(op.groups > 0 and image["c"] % op.groups == 0, "groups")
    op.require(image["c"] == weights["i"], "input channels")
    op.has_shape("bias", [weights["o"] * op.groups])
    spans = _spans(op, (weights["h"], weights["w"]))
    least = [(image[axis] - 1) * stride + span for axis, (stride, span) in zip("hw", spans)]
    extra = op.sized_list("outputPadding", (0, 0))
    source = "outputPadding" if op.outputSizes is None else "outputSizes"
    sizes = op.sized_list("outputSizes", [size + more for size, more in zip(least, extra)])
    op.require(all(0 <= size - low < stride for size, low, stride in zip(sizes, least, op.strides)), source)
    return _image(op, image, weights["o"] * op.groups, *sizes)


@rule("averagePool2d l2Pool2d maxPool2d")
def pool2d(op: Check) -> Outputs:
    image = dict(zip(op.layout, op.input.shape))
    counts = _window_counts(op, image, op.sized_list("windowDimensions", (image["h"], image["w"]), positive=True))
    rounded = {"floor": tuple(map(math.floor, counts)), "ceil": tuple(map(math.ceil, counts))}
    sizes = op.sized_list("outputSizes", rounded[op.outputShapeRounding])
    op.require(sizes in rounded.values(), "outputSizes")
    return _image(op, image, image["c"], *sizes)


@rule("batchNormalization")
def batch_normalization(op: Check) -> Outputs:
    op.has_shape("mean variance scale bias", [op.axis_size()])
    return op.first


@rule("instanceNormalization")
def instance_normalization(op: Check) -> Outputs:
    op.has_shape("scale bias", [op.input.shape[op.layout.index("c")]])
    return op.first


@rule("layerNormalization")
def layer_normalization(op: Check) -> Outputs:
    op.has_shape("scale bias", [op.input.shape[axis] for axis in op.axis_list("axes", range(1, op.input.ndim))])
    return op.first


@rule("resample2d")
def resample2d(op: Check) -> Outputs:
    scales = op.sized_list("scales", (1, 1), positive=True)
    op.sized_list("axes", (2, 3))
    axes, shape = op.axis_list("axes", (2, 3)), op.input.shape
    scaled = [math.floor(shape[axis] * float(np.float32(scale))) for axis, scale in zip(axes, scales)]
    sizes = dict(zip(axes, op.sized_list("sizes", scaled)))
    return op.output([sizes.get(axis, size) for axis, size in enumerate(shape)])


@rule("cropAndResize")
def crop_and_resize(op: Check) -> Outputs:
    count = op.boxes.shape[0]
    op.has_shape("boxes", [count, 4])
    op.has_shape("boxIndices", [count])
    return op.output([count, *op.sized_list("cropSize", (1, 1)), op.image.shape[3]])


@rule("gru gruCell lstm lstmCell")
def recurrent(op: Check) -> Outputs:
    is_lstm, is_cell = op.name.startswith("lstm"), op.name.endswith("Cell")
    batch, features = op.input.shape[-2:]
    directions = [] if is_cell else [2 if op.direction == "both" else 1]
    gates = (4 if is_lstm else 3) * op.hiddenSize
    state = [*directions, batch, op.hiddenSize]
    op.require(is_cell or op.steps == op.input.shape[0], "steps")
    op.require(0 < 2 * gates <= LARGEST_DIMENSION, "hiddenSize")
    op.has_shape("weight", [*directions, gates, features])
    op.has_shape("recurrentWeight", [*directions, gates, op.hiddenSize])
    op.has_shape("bias recurrentBias", [*directions, gates])
    op.has_shape("peepholeWeight", [*directions, 3 * op.hiddenSize])
    op.has_shape("hiddenState cellState initialHiddenState initialCellState", state)
    usual = ("sigmoid", "tanh", "tanh")[: 3 if is_lstm else 2]
    op.arguments["activations"] = usual if op.activations is None else op.activations
    op.require(len(op.activations) == len(usual), "activations length")
    sequence = [op.output([op.steps, *state])] if not is_cell and op.returnSequence else []
    return [op.output(state)] * (2 if is_lstm else 1) + sequence
