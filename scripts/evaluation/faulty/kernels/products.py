"""Kernels for matrix products."""

from ..arrays import Array
from ..call import Call, kernel
from ..sums import dot


def product(op: Call, a: Array, b: Array) -> Array:
    """Return the matrix product of `a` and `b`, summed in the call's order and accumulator type."""
    return dot(op.total, a[..., :, None, :], b.swapaxes(-1, -2)[..., None, :, :])


@kernel("matmul")
def matmul(op: Call) -> Array:
    """Return the matrix product of a and b."""
    return product(op, op.a, op.b)


@kernel("gemm")
def gemm(op: Call) -> Array:
    """Return alpha * a @ b + beta * c, with a and b transposed if the options ask for it."""
    scaled = op.number("alpha") * product(op, op.a.T if op.aTranspose else op.a, op.b.T if op.bTranspose else op.b)
    return scaled if op.c is None else scaled + op.number("beta") * op.c
