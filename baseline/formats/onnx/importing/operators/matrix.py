"""Converters for matrix products and Einsum."""

import math
from collections.abc import Sequence

import numpy as np

from ..converters import converts
from ..emitter import Emitter
from ..values import Value, refuse_unless


@converts("MatMul")
def matmul(emit: Emitter, a: Value, b: Value) -> Value:
    """Convert MatMul to matmul. A vector operand becomes a matrix, and the added axis is dropped from the result."""
    left = emit.reshape(a, [1, a.size]) if a.rank == 1 else a
    right = emit.reshape(b, [b.size, 1]) if b.rank == 1 else b
    product = emit("matmul", left, right)
    *batch, rows, columns = product.shape
    return emit.reshape(product, batch + [size for size, x in ((rows, a), (columns, b)) if x.rank > 1])


@converts("Gemm")
def gemm(
    emit: Emitter, a: Value, b: Value, c: Value | None = None, *, alpha: float, beta: float, transA: int, transB: int
) -> Value:
    """Convert Gemm to gemm. If the rank of `a` is not 2, its leading axes are flattened into rows."""
    c = c if beta else None
    if a.rank == 2:
        return emit("gemm", a, b, c=c, alpha=alpha, beta=beta, aTranspose=bool(transA), bTranspose=bool(transB))
    if transA and a.rank > 2:
        a = emit.transpose(a, [*range(a.rank - 2), a.rank - 1, a.rank - 2])
    rows, shape = a.size // a.shape[-1], [*a.shape[:-1], b.shape[0 if transB else 1]]
    if c and c.rank > 1:
        c = emit.reshape(emit.expand(c, shape), [rows, shape[-1]])
    flat = emit.reshape(a, [rows, a.shape[-1]])
    return emit.reshape(gemm(emit, flat, b, c, alpha=alpha, beta=beta, transA=0, transB=transB), shape)


@converts("Einsum")
def einsum(emit: Emitter, *inputs: Value, equation: str) -> Value:
    """Convert Einsum by contracting its inputs in pairs, from left to right."""
    terms, output = _labels(equation.replace(" ", ""), inputs)
    x, labels = inputs[0], terms[0]
    for i in range(1, len(inputs)):
        x, labels = _contract(emit, x, labels, inputs[i], terms[i], output + "".join(terms[i + 1 :]))
    return _arranged(emit, x, labels, output)


def _labels(equation: str, inputs: Sequence[Value]) -> tuple[list[str], str]:
    """Parse an Einsum equation into a string for each input and one for the output, with one character per axis.

    The axes of an ellipsis are labelled 0, 1 and so on.
    """
    left, arrow, output = equation.partition("->")
    terms = left.split(",")
    spans = [x.rank - len(term) + 3 if "..." in term else 0 for term, x in zip(terms, inputs, strict=True)]
    hidden = "".join(chr(ord("0") + i) for i in range(max(spans)))
    if not arrow:
        output = "..." + "".join(sorted(letter for letter in left if letter.isalpha() and left.count(letter) == 1))
    terms = [term.replace("...", hidden[len(hidden) - span :]) for term, span in zip(terms, spans)]
    refuse_unless(all(len(term) == x.rank for term, x in zip(terms, inputs)), "the equation does not fit the inputs")
    return terms, output.replace("...", hidden)


def _arranged(emit: Emitter, x: Value, labels: str, wanted: str) -> Value:
    """Return `x` with the axes `wanted`: take diagonals of repeated labels, sum over unwanted ones, and transpose."""
    while repeated := [label for label in labels if labels.count(label) > 1]:
        first, last = labels.index(repeated[0]), labels.rindex(repeated[0])
        others, size = [axis for axis in range(x.rank) if axis not in (first, last)], x.shape[first]
        flat = emit.reshape(emit.transpose(x, [*others, first, last]), [*(x.shape[i] for i in others), size * size])
        x = emit.take(flat, np.arange(size) * (size + 1), len(others))
        labels = "".join(labels[axis] for axis in (*others, first))
    if summed := [axis for axis, label in enumerate(labels) if label not in wanted]:
        x = emit("reduceSum", x, axes=summed)
    kept = [label for label in labels if label in wanted]
    return emit.transpose(x, [kept.index(label) for label in wanted])


def _contract(emit: Emitter, a: Value, of_a: str, b: Value, of_b: str, later: str) -> tuple[Value, str]:
    """Multiply two Einsum operands as a batched matmul, and return the product and its labels.

    `of_a` and `of_b` label their axes. Labels in `later` are still needed, and all others are summed over.
    """

    def labels_where(in_a: bool, in_b: bool, is_kept: bool) -> str:
        labels = dict.fromkeys(of_a + of_b)
        return "".join(c for c in labels if (c in of_a, c in of_b, c in later) == (in_a, in_b, is_kept))

    def stacked(x: Value, labels: str, *groups: str) -> Value:
        x = emit.expand(_arranged(emit, x, labels, "".join(groups)), [sizes[c] for c in "".join(groups)])
        return emit.reshape(x, [math.prod(sizes[c] for c in group) for group in groups])

    sizes = dict(sorted([*zip(of_a, a.shape), *zip(of_b, b.shape)]))  # where an axis is broadcast, the larger size wins
    batch, inner = labels_where(True, True, True), labels_where(True, True, False)
    rows, columns = labels_where(True, False, True), labels_where(False, True, True)
    product = emit("matmul", stacked(a, of_a, batch, rows, inner), stacked(b, of_b, batch, inner, columns))
    return emit.reshape(product, [sizes[c] for c in batch + rows + columns]), batch + rows + columns
