"""Faults that show only in a certain context, and that the core and large suites missed. Each runs on its release."""

from baseline.graph.operand import Operand

from ..node_view import NodeView
from ..registry import Batch, OnRelease, in_optimizer
from ..releases import Release, opencv
from ..reproducer import ReproducerBuilder, ramp

batch = Batch("context")
_FIXED_OPENVINO = Release("openvino", "2026.5.1")


def _follows_gemm_with_beta(node: NodeView) -> bool:
    gemm = node.producer("gemm")
    return bool(gemm and gemm["beta"] != 1)


@batch(
    "microsoft/onnxscript#3027",
    in_optimizer(Release("onnxscript", "0.7.1")),
    "batchNormalization",
    _follows_gemm_with_beta,
)
def folded_normalization_ignores_beta(g: ReproducerBuilder) -> Operand:
    """`batchNormalization` is folded into `gemm` as if `beta` were 1."""
    y = g.gemm(g.feed([[1, 2]]), g.constant(ramp(2, 2)), c=g.constant(ramp(2)), beta=2)
    return g.batch_normalization(y, g.constant(ramp(2)), g.constant(ramp(2, start=4)), epsilon=0)


def _adds_to_a_value_read_again(node: NodeView) -> bool:
    addends = (node.producer_of(node.operand(other)) for own, other in ("ab", "ba") if node.producer("conv2d", own))
    return any(addend and len(addend.consumers()) > 1 for addend in addends)


@batch(
    "opencv/opencv#23354",
    in_optimizer(opencv("4.7.0.72")),
    "add",
    _adds_to_a_value_read_again,
)
def fused_sum_overwrites_addend(g: ReproducerBuilder) -> Operand:
    """An `add` that is fused into `conv2d` overwrites its other operand, although a later node reads that."""
    x = g.feed(ramp(1, 1, 2, 2))
    earlier = g.conv2d(x, g.constant(ramp(1, 1, 1, 1, start=3)))
    return g.mul(g.add(g.conv2d(x, g.constant(ramp(1, 1, 1, 1, start=2))), earlier), g.abs(earlier))


def _reduces_the_axis_of_a_concat(node: NodeView) -> bool:
    joined = node.producer("concat")
    return bool(joined and len(joined.raw["inputs"]) == 2 and list(node["axes"]) == [joined["axis"]])


@batch(
    "openvinotoolkit/openvino#33792",
    OnRelease(Release("openvino", "2025.4.0"), _FIXED_OPENVINO),
    "reduceMax reduceMin",
    _reduces_the_axis_of_a_concat,
)
def extreme_of_concat_is_element_wise(g: ReproducerBuilder) -> Operand:
    """`reduceMax` of a `concat` becomes an element-wise `max` of the two parts, whatever their sizes."""
    return g.reduce_max(g.concat([g.feed([2]), g.feed([1, 5, 3])], 0), axes=[0])


@batch(
    "openvinotoolkit/openvino#15819",
    OnRelease(Release("openvino", "2022.3.0", (("opset", "13"),), ("numpy==1.23.4",), "3.10"), _FIXED_OPENVINO),
    "matmul",
    lambda node: node.is_constant("b") and node["b"].rank == 3 and node["b"].shape[0] > 1 == node["b"].shape[1],
)
def batched_weights_become_one_matrix(g: ReproducerBuilder) -> Operand:
    """`matmul` by batched constant weights with an inner size of 1 ignores their batch axis."""
    return g.matmul(g.feed(ramp(2, 1, 1)), g.constant(ramp(2, 1, 3)))


def _attends_to_otherwise_permuted_keys(node: NodeView) -> bool:
    scaled = node.producer("mul div")
    scores = scaled and scaled.producer("matmul")
    key = scores and scores.producer("transpose", "b")
    return bool(key and key.input.rank == 4 and list(key["permutation"]) != [0, 1, 3, 2] and node.consumer("matmul"))


@batch(
    "pytorch/pytorch#195320", in_optimizer(Release("torch", "2.13.0")), "softmax", _attends_to_otherwise_permuted_keys
)
def fused_attention_ignores_permutation(g: ReproducerBuilder) -> Operand:
    """`torch.compile` fuses attention as if its key had only the last two axes swapped, whatever the permutation."""
    query, key, value = (g.feed(ramp(1, 2, 2, 2) / size) for size in (8, 4, 1))
    scores = g.mul(g.matmul(query, g.transpose(key, permutation=[0, 2, 3, 1])), g.constant(0.5))
    return g.matmul(g.softmax(scores, 3), value)
