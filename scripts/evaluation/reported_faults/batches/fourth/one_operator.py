"""Faults of one operator."""

import numpy as np

from baseline.graph.operand import Operand

from ...node_view import NodeView
from ...registry import OnRelease, in_optimizer
from ...releases import Release, opencv
from ...reproducer import ReproducerBuilder, ramp
from ...triggers import is_finite_above, is_float32, raises_rank_with_one_constant
from .collected import IN_OPENVINO_2025, ONNXSLIM_2025, batch

_ONNXSCRIPT = Release("onnxscript", "0.3.2")


def _reduces_some_axes(node: NodeView) -> bool:
    return 0 < len(node["axes"]) < node.input.rank


@batch(
    "openvinotoolkit/openvino#35958",
    IN_OPENVINO_2025,
    "prelu",
    lambda node: node.input.rank > 2 and node["slope"].shape == node.input.shape[1:2],
)
def slope_follows_the_channels(g: ReproducerBuilder) -> Operand:
    """`prelu` broadcasts a rank-1 slope along axis 1 instead of the last axis, if both have its size."""
    return g.prelu(g.feed(-ramp(1, 3, 2, 3)), g.constant(ramp(3)))


@batch("openvinotoolkit/openvino#38238", IN_OPENVINO_2025, "reduceL1 reduceLogSum reduceLogSumExp", _reduces_some_axes)
def reduction_ignores_axes_attribute(g: ReproducerBuilder) -> Operand:
    """`reduceL1`, `reduceLogSum` and `reduceLogSumExp` reduce all axes, whatever their `axes` (opsets 13 to 17)."""
    return g.reduce_l1(g.feed(ramp(2, 3, 4)), axes=[1], keep_dimensions=True)


@batch(
    "openvinotoolkit/openvino#35648",
    IN_OPENVINO_2025,
    "reduceLogSumExp",
    lambda node: np.any(is_finite_above(np.maximum(node.data(), 0), 88)),
)
def log_sum_exp_overflows(g: ReproducerBuilder) -> Operand:
    """`reduceLogSumExp` is infinite for inputs above 88, whose exponential overflows."""
    return g.reduce_log_sum_exp(g.feed([100, 88, 50]))


@batch(
    "opencv/opencv#21078",
    OnRelease(opencv("4.7.0.72")),
    "maxPool2d",
    lambda node: is_float32(node) and max(node["dilations"]) > 1,
)
def max_pool_ignores_dilations(g: ReproducerBuilder) -> Operand:
    """`maxPool2d` ignores `dilations`."""
    return g.max_pool2d(g.feed(ramp(1, 1, 4, 4)), window_dimensions=[2, 2], dilations=[2, 2])


@batch("opencv/opencv#25120", OnRelease(opencv("4.9.0.80"), opencv("4.10.0.84")), "reduceMean", _reduces_some_axes)
def partial_mean_reads_wrong_elements(g: ReproducerBuilder) -> Operand:
    """`reduceMean` over some of its axes reads the wrong elements for part of its output."""
    return g.reduce_mean(g.feed(ramp(2, 3, 4, 5)), axes=[0], keep_dimensions=True)


@batch(
    "apache/tvm#20217",
    OnRelease(Release("tvm", "0.25.0", requirements=("apache-tvm-ffi==0.1.12",)), Release("tvm", "0.27.0.post1")),
    "gatherElements gatherND scatterND",
    lambda node: np.any(node.data("indices") < 0),
)
def negative_indices_do_not_wrap(g: ReproducerBuilder) -> Operand:
    """`gatherElements`, `gatherND` and `scatterND` do not count negative indices from the end."""
    return g.gather_elements(g.feed(ramp(3, 4)), g.feed(np.full((3, 4), -1), "int64"), axis=1)


@batch("microsoft/onnxscript#2478", in_optimizer(_ONNXSCRIPT), "reverse")
def rewriter_removes_reverse(g: ReproducerBuilder) -> Operand:
    """`reverse` is removed as a slice that keeps the shape."""
    return g.reverse(g.feed(ramp(3)))


@batch("microsoft/onnxscript#2672", in_optimizer(_ONNXSCRIPT), "add sub mul div", raises_rank_with_one_constant)
def neutral_constant_loses_its_axes(g: ReproducerBuilder) -> Operand:
    """Adding 0 or multiplying by 1 is removed, although the constant has a higher rank than the other operand."""
    return g.add(g.feed(ramp(3)), g.constant(ramp(1, 1, start=0)))


@batch("inisis/OnnxSlim#252", in_optimizer(ONNXSLIM_2025), "reverse")
def dead_node_pass_removes_reverse(g: ReproducerBuilder) -> Operand:
    """`reverse` is removed as a slice that does nothing."""
    return g.neg(g.reverse(g.feed(ramp(3))))
