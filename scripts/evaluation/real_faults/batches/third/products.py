"""Reports on matrix products, attention and recurrences."""

from faulty.arrays import Array

from baseline.graph.operand import Operand

from ...fault import Emulated, unwritten
from ...site import Site
from ...triggers import is_single
from ...witness import Witness, ramp
from .collected import batch


def _is_biased_attention_of_ten(site: Site) -> bool:
    if not is_single(site) or site.input.rank != 4 or site.input.shape[0] < 10 or site["axis"] != 3:
        return False
    biased = site.after("add")
    return bool(biased and biased.after("matmul", "a") and biased.is_constant("b") and site.before("matmul"))


@batch("apple/coremltools#2650", Emulated(unwritten), "softmax", _is_biased_attention_of_ten)
def attention_from_batch_ten(w: Witness) -> Operand:
    """Fused attention with a constant bias, from a batch of 10 (GPU)"""
    x = w.feed(ramp(10, 1, 2, 2) / 32)
    scores = w.add(w.matmul(x, w.transpose(x, permutation=[0, 1, 3, 2])), w.constant(ramp(1, 1, 2, 2) / 4))
    return w.matmul(w.softmax(scores, 3), x)


def _has_one_transposed_column(site: Site) -> bool:
    if site.output.rank != 2 or site.output.shape[1] != 1 or site.output.shape[0] == 1:
        return False
    return bool(site["bTranspose"] if site.name == "gemm" else site.after("transpose", "b"))


@batch("modular/modular#6932", Emulated(unwritten), "gemm matmul", _has_one_transposed_column)
def one_transposed_column_unwritten(w: Witness) -> Operand:
    """A product with a transposed second factor writes nothing if the result has one column (Metal)"""
    return w.gemm(w.feed(ramp(3, 2)), w.feed(ramp(1, 2)), b_transpose=True)


def _backward_steps_in_order_taken(site: Site) -> list[Array]:
    *states, sequence = site.results()
    sequence[:, -1] = sequence[::-1, -1].copy()
    return [*states, sequence]


@batch(
    "webmachinelearning/webnn#801",
    Emulated(_backward_steps_in_order_taken),
    "gru lstm",
    lambda site: site["returnSequence"] and site["direction"] != "forward",
)
def backward_sequence_reversed(w: Witness) -> list[Operand]:
    """The backward direction of `gru` and `lstm` returns its sequence last step first (the spec's emulation)"""
    x, weight, recurrent = w.feed(ramp(2, 1, 1) / 2), w.constant(ramp(1, 3, 1) / 4), w.constant(ramp(1, 3, 1) / 8)
    return w.gru(x, weight, recurrent, 2, 1, direction="backward", return_sequence=True)
