"""Faults that need several operators."""

import math

import numpy as np

from baseline.graph.operand import Operand

from ...node_view import NodeView, node_views
from ...registry import OnRelease, in_optimizer, in_xnnpack
from ...releases import Release, litert, onnxruntime
from ...reproducer import ReproducerBuilder, ramp
from .collected import FIXED_OPENVINO, OPENCV_2021, batch

_INDUCTOR = in_optimizer(Release("torch", "2.13.0"))
_TO_NHWC = [0, 2, 3, 1]
_REDUCTIONS = "reduceMax reduceMean reduceMin reduceSum"
_ELEMENT_WISE = "abs add div elu erf exp gelu log max min mul pow relu sigmoid softplus sqrt sub tanh"


def _tf2onnx(version: str) -> Release:
    packages = ("numpy==1.23.4", "onnx==1.13.0", "protobuf==3.20.3", "onnxruntime==1.13.1", "typing_extensions", "six")
    return Release("tf2onnx", version, (("opset", "13"),), packages, "3.10")


def _is_output(node: NodeView) -> bool:
    return node.raw.outputs[0] in node.graph.outputs


def _takes_a_value_and_its_multiple(node: NodeView) -> bool:
    return any(
        product.operand(value) == node.operand(other) and math.prod(product[factor].shape) == 1
        for own, other in ("ab", "ba")
        if (product := node.producer("mul", own))
        for value, factor in ("ab", "ba")
    )


@batch(
    "openvinotoolkit/openvino#19446",
    OnRelease(Release("openvino", "2022.3.0", (("opset", "13"),), ("numpy==1.23.4",), "3.10"), FIXED_OPENVINO),
    "max",
    _takes_a_value_and_its_multiple,
)
def steep_slope_becomes_leaky_relu(g: ReproducerBuilder) -> Operand:
    """`max(x, alpha * x)` is fused into a leaky ReLU, although `alpha` is above 1."""
    x = g.feed(ramp(2, 4, start=-4))
    return g.max(x, g.mul(x, g.constant(2.0)))


def _scales_after_transposing(convolution: NodeView) -> list[NodeView]:
    """Return the `mul` nodes that scale the convolution's result by a constant, after a `Transpose` in ONNX."""
    transposed = [node for node in convolution.consumers() if node.name == "transpose"]
    transposed += [convolution] if convolution["inputLayout"] == "nhwc" else []
    return [node for value in transposed for node in value.consumers() if node.name == "mul" and node.is_constant("b")]


def _convolution(g: ReproducerBuilder) -> Operand:
    return g.conv2d(g.feed(ramp(1, 2, 2, 2)), g.constant(ramp(2, 2, 1, 1)))


@batch(
    "onnx/tensorflow-onnx#2152", OnRelease(_tf2onnx("1.14.0"), _tf2onnx("1.15.0")), "conv2d", _scales_after_transposing
)
def any_scale_is_folded_as_channels(g: ReproducerBuilder) -> Operand:
    """A scale after `conv2d` and `transpose` is folded into the filter, although it varies along another axis."""
    return g.mul(g.transpose(_convolution(g), permutation=[0, 1, 3, 2]), g.constant(ramp(2)))


@batch(
    "onnx/tensorflow-onnx#1528",
    OnRelease(_tf2onnx("1.8.5"), _tf2onnx("1.9.1")),
    "conv2d",
    lambda node: _scales_after_transposing(node) and len(node.consumers()) + _is_output(node) > 1,
)
def folded_scale_reaches_second_reader(g: ReproducerBuilder) -> list[Operand]:
    """A scale after `conv2d` and `transpose` is folded into the filter, although another node reads the convolution."""
    y = _convolution(g)
    return [g.mul(g.transpose(y, permutation=_TO_NHWC), g.constant(ramp(2, start=2))), g.neg(y)]


def _shares_a_vector_with_a_scale(node: NodeView) -> bool:
    vectors = {node.operand(side) for side in "ab" if node.is_constant(side) and node[side].rank == 1}
    readers = [other for other in node_views(node.graph) if any(name in vectors for _, name in other.raw.operands())]
    return len(readers) > 1 and any(reader.name == "mul" for reader in readers)


@batch(
    "onnx/tensorflow-onnx#1255",
    OnRelease(_tf2onnx("1.7.2"), _tf2onnx("1.8.5")),
    "add sub mul div max min pow",
    _shares_a_vector_with_a_scale,
)
def moved_transpose_reshapes_shared_scale(g: ReproducerBuilder) -> list[Operand]:
    """Moving a `transpose` past a `mul` reshapes the constant scale, although another node reads it too."""
    scale, x = g.constant(ramp(2, start=2)), g.feed(ramp(1, 2, 2, 2))
    return [g.relu(g.mul(g.transpose(x, permutation=_TO_NHWC), scale)), g.mul(x, scale)]


def _reads_a_computed_row_twice(node: NodeView) -> bool:
    source, last = node.producer(_ELEMENT_WISE), node.input.rank - 1
    has_strides = not {"concat", "slice", "split", "transpose"}.isdisjoint(node.graph.operator_names)
    if not (source and has_strides and last > 0):
        return False
    if node.name == "softmax":
        return node["axis"] == last and not node.consumer("matmul")  # attention is fused, with a fault of its own
    return last in node["axes"] and (node.name == "layerNormalization" or len(source.consumers()) > 1)


@batch("pytorch/pytorch#185702", _INDUCTOR, f"{_REDUCTIONS} layerNormalization softmax", _reads_a_computed_row_twice)
def tiled_rows_share_one_buffer(g: ReproducerBuilder) -> Operand:
    """A strided row that is computed, reduced and read again gets another row's values, since they share a buffer."""
    x = g.reshape(g.slice(g.feed(ramp(4, 8, 17) / 256), [0, 0, 16], [4, 8, 1]), [4, 8])
    y = g.add(g.softplus(x), g.erf(g.mul(x, g.feed(ramp(1, 8)))))
    shifted = g.add(y, g.reduce_mean(y, axes=[1], keep_dimensions=True))
    return g.concat([g.reshape(value, [4, 8, 1]) for value in (shifted, y, x)], 2)


def _reduces_transposed_data_to_long_rows(node: NodeView) -> bool:
    sizes = [size for size in node.output.shape if size > 1]
    is_a_loop = node.name != "matmul" or 1 in node.output.shape[-2:]  # other products are library calls
    has_a_tail = len(sizes) > 1 and any(size > 8 and size % 16 for size in sizes)
    return is_a_loop and has_a_tail and "transpose" in node.graph.operator_names


@batch("pytorch/pytorch#196681", _INDUCTOR, f"{_REDUCTIONS} matmul", _reduces_transposed_data_to_long_rows)
def tiled_sum_stores_past_the_row(g: ReproducerBuilder) -> Operand:
    """A sum over transposed data stores a whole vector at the end of each row, which overwrites the next row."""
    x = g.transpose(g.feed(ramp(1, 31, 31, 8) / 4096), permutation=[0, 3, 1, 2])
    y = g.mul(x, g.erf(x))
    columns = g.pad(g.transpose(y, permutation=[3, 2, 1, 0]), [0] * 4, [0, 0, 23, 0], value=0.5)
    return g.matmul(g.pad(y, [0] * 4, [0, 23, 0, 0], value=0.5), columns)


def _normalized(g: ReproducerBuilder, x: Operand, mean: int) -> Operand:
    return g.batch_normalization(x, g.constant(ramp(2, start=mean)), g.constant(np.full(2, 4, np.float32)), epsilon=0)


def _is_an_output_within_a_fusion(node: NodeView) -> bool:
    goes_on = node.consumers() and not node.consumer("concat")  # eliminating a `concat` loses outputs too
    return bool(node.producer("conv2d convTranspose2d") and _is_output(node) and goes_on)


@batch(
    "opencv/opencv#17944", in_optimizer(OPENCV_2021), "add batchNormalization mul relu", _is_an_output_within_a_fusion
)
def fusion_runs_past_an_output(g: ReproducerBuilder) -> list[Operand]:
    """`conv2d`, `batchNormalization` and `relu` are fused although the normalization is an output, which is lost."""
    y = _normalized(g, _convolution(g), 20)
    return [y, g.sigmoid(g.relu(y))]


def _is_one_of_two_folded_branches(node: NodeView) -> bool:
    def source(normalization: NodeView) -> str | None:
        layer = normalization.producer("conv2d convTranspose2d gemm")
        return layer.operand() if layer else None

    sources = [source(other) for other in node_views(node.graph) if other.name == node.name]
    return source(node) is not None and sources.count(source(node)) > 1


@batch(
    "microsoft/onnxscript#2680",
    in_optimizer(Release("onnxscript", "0.5.6")),
    "batchNormalization",
    _is_one_of_two_folded_branches,
)
def folded_branches_share_one_bias(g: ReproducerBuilder) -> list[Operand]:
    """Two `conv2d` nodes with one input and no bias get the same bias when each `batchNormalization` is folded in."""
    x = g.feed(ramp(1, 2, 2, 2))
    return [_normalized(g, g.conv2d(x, g.constant(ramp(2, 2, 1, 1, start=start))), start) for start in (1, 5)]


def _starts_a_second_quantization(node: NodeView) -> bool:
    floats = node.producer("dequantizeLinear")
    return bool(floats and floats.producer("quantizeLinear") and node.consumer("dequantizeLinear"))


@batch(
    "microsoft/onnxruntime#25259", in_optimizer(onnxruntime("1.22.0")), "quantizeLinear", _starts_a_second_quantization
)
def two_quantizations_become_one(g: ReproducerBuilder) -> Operand:
    """Two quantizations in a row become one over their common range, so the rounding of the coarser one is lost."""
    coarse = g.dequantized(g.quantized(g.feed([1, 5, 9, 13]), "uint8", 8, 1), 8, 1)
    return g.dequantized(g.quantized(coarse, "uint8", 0.25, 1), 0.25, 1)


@batch(
    "google/XNNPACK#11202",
    in_xnnpack(litert("2.4.1")),
    "max min",
    lambda node: any(
        node.producer("div mul pow prelu", own) and node[other].shape != node.output.shape
        for own, other in ("ab", "ba")
    ),
)
def known_zeros_do_not_broadcast(g: ReproducerBuilder) -> Operand:
    """`max` or `min` with `x * 0` becomes a `clamp` of the other operand, which is then not broadcast."""
    return g.max(g.feed(ramp(1, 5, start=-2)), g.mul(g.feed(ramp(4, 5)), g.constant(0.0)))
