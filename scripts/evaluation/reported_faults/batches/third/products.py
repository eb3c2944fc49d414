"""Faults reported in matrix products, attention and recurrent networks."""

from faulty.arrays import Array

from baseline.graph.operand import Operand

from ...node_view import NodeView
from ...registry import Emulated, zero_outputs
from ...reproducer import ReproducerBuilder, ramp
from ...triggers import is_float32
from .collected import batch


def _is_biased_attention_with_large_batch(node: NodeView) -> bool:
    if not is_float32(node) or node.input.rank != 4 or node.input.shape[0] < 10 or node["axis"] != 3:
        return False
    biased = node.producer("add")
    return bool(biased and biased.producer("matmul", "a") and biased.is_constant("b") and node.consumer("matmul"))


@batch("apple/coremltools#2650", Emulated(zero_outputs), "softmax", _is_biased_attention_with_large_batch)
def attention_from_batch_ten(g: ReproducerBuilder) -> Operand:
    """Fused attention with a constant bias is wrong for a batch of 10 or more (GPU)."""
    x = g.feed(ramp(10, 1, 2, 2) / 32)
    scores = g.add(g.matmul(x, g.transpose(x, permutation=[0, 1, 3, 2])), g.constant(ramp(1, 1, 2, 2) / 4))
    return g.matmul(g.softmax(scores, 3), x)


def _has_one_transposed_column(node: NodeView) -> bool:
    if node.output.rank != 2 or node.output.shape[1] != 1 or node.output.shape[0] == 1:
        return False
    return bool(node["bTranspose"] if node.name == "gemm" else node.producer("transpose", "b"))


@batch("modular/modular#6932", Emulated(zero_outputs), "gemm matmul", _has_one_transposed_column)
def one_transposed_column_unwritten(g: ReproducerBuilder) -> Operand:
    """A matrix product with a transposed second operand writes no output if the result has one column (Metal)."""
    return g.gemm(g.feed(ramp(3, 2)), g.feed(ramp(1, 2)), b_transpose=True)


def _backward_sequence_in_processing_order(node: NodeView) -> list[Array]:
    *states, sequence = node.results()
    sequence[:, -1] = sequence[::-1, -1].copy()
    return [*states, sequence]


@batch(
    "webmachinelearning/webnn#801",
    Emulated(_backward_sequence_in_processing_order),
    "gru lstm",
    lambda node: node["returnSequence"] and node["direction"] != "forward",
)
def backward_sequence_reversed(g: ReproducerBuilder) -> list[Operand]:
    """The backward direction of `gru` and `lstm` returns its sequence in reverse (the spec's emulation code)."""
    x, weight, recurrent = g.feed(ramp(2, 1, 1) / 2), g.constant(ramp(1, 3, 1) / 4), g.constant(ramp(1, 3, 1) / 8)
    return g.gru(x, weight, recurrent, 2, 1, direction="backward", return_sequence=True)
