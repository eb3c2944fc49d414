"""Validation and output shapes of matrix products, convolution, pooling, normalization, resampling and RNNs."""

import math
from fractions import Fraction

import numpy as np

from .validator import MAX_DIMENSION, Outputs, Validator, rule


@rule("matmul")
def matmul(op: Validator) -> Outputs:
    """Check the inner and batch dimensions of `matmul`, and return its output."""
    op.require(op.a.shape[-1] == op.b.shape[-2], "inner size")
    return op.output([*op.broadcast(op.a.shape[:-2], op.b.shape[:-2]), op.a.shape[-2], op.b.shape[-1]])


@rule("gemm")
def gemm(op: Validator) -> Outputs:
    """Check the inner dimensions of `gemm` and the shape of `c`, and return its output."""
    rows, inner = op.a.shape[:: -1 if op.aTranspose else 1]
    other_inner, columns = op.b.shape[:: -1 if op.bTranspose else 1]
    op.require(inner == other_inner, "inner size")
    if op.c is not None:
        op.require_broadcast_to(op.c.shape, (rows, columns))
    return op.output([rows, columns])


def _spans(op: Validator, window: tuple[int, int]) -> list[tuple[int, int]]:
    """Return, for height and for width, the stride and the dilated window's size minus the padding."""
    padding = op.sized_list("padding", (0, 0, 0, 0))
    strides, dilations = (op.sized_list(option, (1, 1), positive=True) for option in ("strides", "dilations"))
    return [(strides[i], (window[i] - 1) * dilations[i] + 1 - padding[2 * i] - padding[2 * i + 1]) for i in (0, 1)]


def _window_counts(op: Validator, image: dict[str, int], window: tuple[int, int]) -> list[Fraction]:
    """Return the output's height and width before they are rounded to integers."""
    return [Fraction(image[axis] - span + stride, stride) for axis, (stride, span) in zip("hw", _spans(op, window))]


def _image(op: Validator, sizes: dict[str, int], channels: int, height: int, width: int) -> Outputs:
    """Return an output with the layout and batch size of `sizes`, and the given channels, height and width."""
    return op.output(list((sizes | {"c": channels, "h": height, "w": width}).values()))


@rule("conv2d")
def conv2d(op: Validator) -> Outputs:
    """Check the channels, groups and window of `conv2d`, and return its output."""
    image, weights = dict(zip(op.inputLayout, op.input.shape)), dict(zip(op.filterLayout, op.filter.shape))
    op.require(op.groups > 0, "groups")
    op.require(image["c"] == weights["i"] * op.groups, "input channels")
    op.require(weights["o"] % op.groups == 0, "output channels")
    op.require_shape("bias", [weights["o"]])
    return _image(op, image, weights["o"], *map(math.floor, _window_counts(op, image, (weights["h"], weights["w"]))))


@rule("convTranspose2d")
def conv_transpose2d(op: Validator) -> Outputs:
    """Check the channels, groups, window and output size of `convTranspose2d`, and return its output."""
    image, weights = dict(zip(op.inputLayout, op.input.shape)), dict(zip(op.filterLayout, op.filter.shape))
    op.require(op.groups > 0 and image["c"] % op.groups == 0, "groups")
    op.require(image["c"] == weights["i"], "input channels")
    op.require_shape("bias", [weights["o"] * op.groups])
    spans = _spans(op, (weights["h"], weights["w"]))
    smallest = [(image[axis] - 1) * stride + span for axis, (stride, span) in zip("hw", spans)]
    extra = op.sized_list("outputPadding", (0, 0))
    source = "outputPadding" if op.outputSizes is None else "outputSizes"
    sizes = op.sized_list("outputSizes", [size + more for size, more in zip(smallest, extra)])
    op.require(all(0 <= size - low < stride for size, low, stride in zip(sizes, smallest, op.strides)), source)
    return _image(op, image, weights["o"] * op.groups, *sizes)


@rule("averagePool2d l2Pool2d maxPool2d")
def pool2d(op: Validator) -> Outputs:
    """Check a pooling operator's window and `outputSizes`, and return its output."""
    image = dict(zip(op.layout, op.input.shape))
    counts = _window_counts(op, image, op.sized_list("windowDimensions", (image["h"], image["w"]), positive=True))
    rounded = {"floor": tuple(map(math.floor, counts)), "ceil": tuple(map(math.ceil, counts))}
    sizes = op.sized_list("outputSizes", rounded[op.outputShapeRounding])
    op.require(sizes in rounded.values(), "outputSizes")
    return _image(op, image, image["c"], *sizes)


@rule("batchNormalization")
def batch_normalization(op: Validator) -> Outputs:
    """Check that each vector of `batchNormalization` has one value per channel, and return its output."""
    op.require_shape("mean variance scale bias", [op.axis_size()])
    return op.first


@rule("instanceNormalization")
def instance_normalization(op: Validator) -> Outputs:
    """Check that the scale and bias have one value per channel, and return the output."""
    op.require_shape("scale bias", [op.input.shape[op.layout.index("c")]])
    return op.first


@rule("layerNormalization")
def layer_normalization(op: Validator) -> Outputs:
    """Check that the scale and bias have the shape of the normalized axes, and return the output."""
    op.require_shape("scale bias", [op.input.shape[axis] for axis in op.axis_list("axes", range(1, op.input.ndim))])
    return op.first


@rule("resample2d")
def resample2d(op: Validator) -> Outputs:
    """Check the axes, scales and sizes of `resample2d`, and return its output."""
    scales = op.sized_list("scales", (1, 1), positive=True)
    op.sized_list("axes", (2, 3))
    axes, shape = op.axis_list("axes", (2, 3)), op.input.shape
    scaled = [math.floor(shape[axis] * float(np.float32(scale))) for axis, scale in zip(axes, scales)]
    sizes = dict(zip(axes, op.sized_list("sizes", scaled)))
    return op.output([sizes.get(axis, size) for axis, size in enumerate(shape)])


@rule("cropAndResize")
def crop_and_resize(op: Validator) -> Outputs:
    """Check the boxes and box indices of `cropAndResize`, and return its output."""
    count = op.boxes.shape[0]
    op.require_shape("boxes", [count, 4])
    op.require_shape("boxIndices", [count])
    return op.output([count, *op.sized_list("cropSize", (1, 1)), op.image.shape[3]])


@rule("gru gruCell lstm lstmCell")
def recurrent(op: Validator) -> Outputs:
    """Check the weights, states and activations of a GRU or LSTM, and return its outputs."""
    is_lstm, is_cell = op.name.startswith("lstm"), op.name.endswith("Cell")
    batch, features = op.input.shape[-2:]
    directions = [] if is_cell else [2 if op.direction == "both" else 1]
    gates = (4 if is_lstm else 3) * op.hiddenSize
    state = [*directions, batch, op.hiddenSize]
    op.require(is_cell or op.steps == op.input.shape[0], "steps")
    op.require(0 < 2 * gates <= MAX_DIMENSION, "hiddenSize")
    op.require_shape("weight", [*directions, gates, features])
    op.require_shape("recurrentWeight", [*directions, gates, op.hiddenSize])
    op.require_shape("bias recurrentBias", [*directions, gates])
    op.require_shape("peepholeWeight", [*directions, 3 * op.hiddenSize])
    op.require_shape("hiddenState cellState initialHiddenState initialCellState", state)
    usual = ("sigmoid", "tanh", "tanh")[: 3 if is_lstm else 2]
    op.arguments["activations"] = usual if op.activations is None else op.activations
    op.require(len(op.activations) == len(usual), "activations length")
    sequence = [op.output([op.steps, *state])] if not is_cell and op.returnSequence else []
    states = [op.output(state), op.output(state)] if is_lstm else [op.output(state)]
    return states + sequence
