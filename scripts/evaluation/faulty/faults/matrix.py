"""Faults in matmul and gemm."""

import numpy as np

from baseline.support.integers import ceil_div

from ..arrays import Array, zeroed
from ..call import Call
from .helpers import has, without_tail
from .registry import broadcast, constant_path, infinity, option_pair, swap, tail


@broadcast("matmul", lambda op: op.b.ndim > 2)
def matmul_batches_by_modulo(op: Call) -> Array:
    """`matmul` broadcasts the second operand by taking the flat batch index modulo its number of matrices."""
    return op.run(b=np.resize(op.b, op.output_shape[:-2] + op.b.shape[-2:]))


@broadcast("matmul", lambda op: op.a.ndim < op.b.ndim)
def matmul_batch_from_first_operand(op: Call) -> Array:
    """If its first operand has the lower rank, `matmul` computes only index 0 of the outermost batch axis."""
    return zeroed(op.run(), 0, 1)


@tail("matmul gemm", each=True)
def edge_columns_unwritten(op: Call) -> Array:
    """Columns after the last whole tile of 16 are not written."""
    return without_tail(op.run(), -1, 16)


@tail("matmul gemm", each=True)
def edge_rows_unwritten(op: Call) -> Array:
    """Rows after the last whole tile of 32 are not written."""
    return without_tail(op.run(), -2, 32)


@tail("matmul", lambda op: op.a.shape[-2] == 1 and op.a.shape[-1] > 4)
def row_vector_path_drops_remainder(op: Call) -> Array:
    """`matmul` of a single row sums in groups of 4 terms, and drops the remaining terms."""
    return op.run(a=without_tail(op.a, -1, 4))


@constant_path("matmul", lambda op: "b" in op.constants and op.b.ndim > 2)
def packed_weights_have_no_batch(op: Call) -> Array:
    """`matmul` uses the first matrix of a constant second operand for the whole batch."""
    return op.run(b=np.broadcast_to(op.b[(0,) * (op.b.ndim - 2)], op.b.shape))


@infinity("matmul", lambda op: op.a.shape[-1] % 4 and op.a.shape[-2] > 1)
def padded_lanes_read_next_row(op: Call) -> Array:
    """`matmul` reads past the end of a row and multiplies by zero, so an infinity in the next row gives NaN."""
    return op.run() + 0 * zeroed(np.roll(op.a[..., :1], -1, -2), -2, op.a.shape[-2] - 1)


@option_pair("gemm", has("c"))
def gemm_alpha_scales_c(op: Call) -> Array:
    """`gemm` also multiplies `c` by `alpha`."""
    return op.run(beta=op.alpha * op.beta)


@option_pair("gemm", lambda op: op.c is None)
def gemm_alpha_needs_c(op: Call) -> Array:
    """`gemm` ignores `alpha` if `c` is absent."""
    return op.run(alpha=1)


@option_pair("gemm", lambda op: op.aTranspose and op.bTranspose)
def gemm_both_transposed(op: Call) -> Array:
    """`gemm` writes the transpose of the product if both operands are transposed."""
    product = op.run(c=None).T.reshape(op.output_shape)
    return product if op.c is None else product + op.number("beta") * op.c


@constant_path("gemm", lambda op: op.bTranspose and "b" in op.constants)
def packed_weights_ignore_transpose(op: Call) -> Array:
    """`gemm` ignores `bTranspose` if `b` is a constant."""
    return op.run(b=op.b.reshape(op.b.shape[::-1]), bTranspose=False)


@constant_path("gemm", lambda op: "c" in op.constants and op.c.ndim == 1)
def constant_bias_ignores_beta(op: Call) -> Array:
    """`gemm` ignores `beta` if `c` is a constant vector."""
    return op.run(beta=1)


@broadcast("gemm", lambda op: op.c is not None and op.c.shape == (op.output_shape[0], 1))
def gemm_column_c_read_as_row(op: Call) -> Array:
    """`gemm` broadcasts a column vector `c` as if it were a row vector."""
    return op.run(c=np.resize(op.c, op.output_shape[1]))


@swap("gemm", lambda op: op.aTranspose and op.a.shape[0] != op.a.shape[1])
def gemm_transposed_leading_dimension(op: Call) -> Array:
    """`gemm` with `aTranspose` uses the wrong dimension of `a` as its row length."""
    return op.run(a=op.a.reshape(op.a.shape[::-1]).ravel("F").reshape(op.a.shape[::-1]).T)


@tail("gemm", lambda op: op.c is not None and op.a.shape[0 if op.aTranspose else 1] > 64)
def gemm_adds_c_for_each_block(op: Call) -> Array:
    """`gemm` adds `c` once for each block of 64 along the inner dimension."""
    return op.run(beta=op.beta * ceil_div(op.a.shape[0 if op.aTranspose else 1], 64))
