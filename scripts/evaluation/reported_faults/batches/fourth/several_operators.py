"""Faults that need several operators."""

import numpy as np

from baseline.graph.operand import Operand

from ...node_view import NodeView, node_views
from ...registry import OnRelease, in_optimizer
from ...releases import OLD_NUMPY, Release, onnxruntime
from ...reproducer import ReproducerBuilder, ramp
from ...triggers import depends_only_on_constants, is_float, raises_rank_with_one_constant, zero_pad_before
from .collected import IN_OPENVINO_2025, ONNXSLIM_2024, ONNXSLIM_2025, batch

_ONNXSIM_2022 = Release(
    "onnxsim",
    "0.4.10",
    (("opset", "13"),),
    ("numpy==1.23.4", "onnx==1.13.0", "protobuf==3.20.3", "onnxruntime==1.13.1", "rich==12.6.0", "typing_extensions"),
    "3.10",
)
_BORDER = [0, 0, 1, 1]


def _rearranges_a_reduction(node: NodeView) -> bool:
    source = node.producer_of(node.operand())
    drops_axes = source and source.name.startswith("reduce") and not source["keepDimensions"]
    return bool(drops_axes and node.input.rank == node.output.rank and node.input.shape != node.output.shape)


@batch("openvinotoolkit/openvino#37959", IN_OPENVINO_2025, "reshape transpose", _rearranges_a_reduction)
def reshape_after_reduction_is_dropped(g: ReproducerBuilder) -> Operand:
    """A `transpose` or `reshape` that moves an axis of size 1 is dropped after a reduction that removes its axis."""
    return g.transpose(g.reduce_max(g.feed(ramp(1, 1, 2, 2)), axes=[2]), permutation=[0, 2, 1])


@batch(
    "openvinotoolkit/openvino#38166",
    IN_OPENVINO_2025,
    "abs",
    lambda node: node.input.rank == 1 and not node.is_constant() and depends_only_on_constants(node),
)
def abs_of_computed_constant_is_dropped(g: ReproducerBuilder) -> Operand:
    """`abs` is dropped if its input is a vector that is computed from constants."""
    return g.add(g.abs(g.sub(g.constant(ramp(3)), g.constant(ramp(3, start=5)))), g.feed(ramp(3)))


def _follows_a_lossy_cast_of_one_kind(node: NodeView) -> bool:
    first = node.producer("cast")
    if not first or is_float(first.input) != is_float(first.output):
        return False
    return not np.can_cast(first.input.data_type, first.output.data_type)


@batch(
    "microsoft/onnxruntime#17953",
    OnRelease(Release("onnxruntime", "1.16.3", requirements=OLD_NUMPY), onnxruntime("1.22.0")),
    "cast",
    _follows_a_lossy_cast_of_one_kind,
)
def narrowing_cast_and_its_inverse_cancel(g: ReproducerBuilder) -> Operand:
    """A `cast` to a narrower or unsigned type and the `cast` back are both removed."""
    return g.cast(g.cast(g.feed([-1, 2, 300], "int32"), "uint8"), "int32")


@batch(
    "microsoft/onnxruntime#24492",
    in_optimizer(onnxruntime("1.22.0")),
    "mul div",
    lambda node: (
        raises_rank_with_one_constant(node)
        and (node.consumer("matmul") or node.producer("matmul", "a") or node.producer("matmul", "b"))
    ),
)
def fused_scale_loses_its_axes(g: ReproducerBuilder) -> Operand:
    """A one-element scale of higher rank is fused into `matmul`, and the result loses its leading axes."""
    return g.matmul(g.mul(g.feed(ramp(2, 3)), g.constant(ramp(1, 1, 1, start=2))), g.feed(ramp(3, 2)))


@batch(
    "microsoft/onnxruntime#29196",
    in_optimizer(onnxruntime("1.22.0")),
    "add",
    lambda node: node.is_constant("a") and node.producer("reduceMean", "b") and node.consumer("sqrt"),
)
def fused_normalization_misses_epsilon(g: ReproducerBuilder) -> Operand:
    """A decomposed RMS normalization is fused with the default epsilon if its own is the first operand of `add`."""
    x = g.feed(ramp(2, 4))
    mean_square = g.reduce_mean(g.pow(x, g.constant(2.0)), axes=[1], keep_dimensions=True)
    return g.mul(g.div(x, g.sqrt(g.add(g.constant(0.5), mean_square))), g.constant(ramp(4)))


@batch("onnxsim/onnxsim#290", in_optimizer(Release("onnxsim", "0.6.5")), "maxPool2d", zero_pad_before)
def simplified_max_pool_ignores_zeros(g: ReproducerBuilder) -> Operand:
    """A `pad` with zeros becomes the padding of `maxPool2d`, which ignores it."""
    return g.max_pool2d(g.pad(g.feed(-ramp(1, 1, 2, 2)), _BORDER, _BORDER), window_dimensions=[3, 3])


@batch("onnx/optimizer#108", in_optimizer(_ONNXSIM_2022), "averagePool2d", zero_pad_before)
def simplified_average_ignores_zeros(g: ReproducerBuilder) -> Operand:
    """A `pad` with zeros becomes the padding of `averagePool2d`, which leaves it out of the divisor."""
    return g.average_pool2d(g.pad(g.feed(ramp(1, 1, 2, 2)), _BORDER, _BORDER), window_dimensions=[3, 3])


@batch(
    "inisis/OnnxSlim#53",
    in_optimizer(ONNXSLIM_2024),
    "conv2d",
    lambda node: node.producer("pad") and not zero_pad_before(node),
)
def any_pad_becomes_zero_padding(g: ReproducerBuilder) -> Operand:
    """A `pad` is fused into `conv2d` as zeros, whatever its mode and value."""
    return g.conv2d(g.pad(g.feed(ramp(1, 1, 3, 3)), _BORDER, _BORDER, mode="edge"), g.constant(ramp(1, 1, 3, 3)))


@batch(
    "inisis/OnnxSlim#304",
    in_optimizer(ONNXSLIM_2025),
    "conv2d",
    lambda node: zero_pad_before(node) and any(node["padding"]),
)
def fused_pad_replaces_padding(g: ReproducerBuilder) -> Operand:
    """A `pad` that is fused into `conv2d` replaces the convolution's own padding."""
    padded = g.pad(g.feed(ramp(1, 1, 3, 3)), _BORDER, _BORDER)
    return g.conv2d(padded, g.constant(ramp(1, 1, 3, 3)), padding=[1, 1, 1, 1])


def _has_a_twin(node: NodeView) -> bool:
    return sum(other.name == node.name and other.operand() == node.operand() for other in node_views(node.graph)) > 1


@batch("inisis/OnnxSlim#67", in_optimizer(ONNXSLIM_2024), "split gru lstm lstmCell", _has_a_twin)
def merged_splits_give_first_output(g: ReproducerBuilder) -> list[Operand]:
    """When two equal `split` nodes are merged, every reader of the second gets the first output."""
    x = g.feed(ramp(4))
    return [g.add(*g.split(x, 2)), g.sub(*g.split(x, 2))]


def _follows_a_convolution_with_a_shared_filter(node: NodeView) -> bool:
    convolution = node.producer("conv2d convTranspose2d")
    if not convolution:
        return False
    operands = [name for other in node_views(node.graph) for _, name in other.raw.operands()]
    return operands.count(convolution.operand("filter")) > 1


@batch(
    "inisis/OnnxSlim#136",
    OnRelease(ONNXSLIM_2024, ONNXSLIM_2025),
    "batchNormalization",
    _follows_a_convolution_with_a_shared_filter,
)
def folding_changes_shared_filter(g: ReproducerBuilder) -> Operand:
    """`batchNormalization` is folded into a filter that a second `conv2d` also reads."""
    weights = g.constant(ramp(2, 2, 1, 1))
    first, second = (g.conv2d(g.feed(ramp(1, 2, 2, 2, start=start)), weights) for start in (1, 2))
    return g.add(g.batch_normalization(first, g.constant(ramp(2)), g.constant(ramp(2, start=4))), second)
