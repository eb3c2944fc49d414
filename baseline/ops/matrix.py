"""Matrix products."""

from ..core.definition import Definition
from ..core.location import Location
from ..core.reductions import Dot
from ..core.rules import require
from ..core.tensor import Tensor
from .checks import broadcast_shapes, check_broadcasts_to
from .elementwise import cast_option
from .registry import operator_with
from .traits import Traits


@operator_with(Traits(factors=("a", "b")))
def matmul(a: Tensor, b: Tensor) -> Definition:
    """Multiply two matrices, or two stacks of matrices.

        output[..., m, n] = sum over k of a[..., m, k] * b[..., k, n]

    Shapes: `a` is [..., M, K], `b` is [..., K, N], and the output is [..., M, N]. The leading axes are broadcast.

    >>> baseline.matmul([[1.0, 2.0]], [[10.0, 1.0], [100.0, 1.0]]).tolist()
    [[210.0, 3.0]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-matmul
    """
    (rows, inner), (b_rows, columns) = a.shape[-2:], b.shape[-2:]
    _check_inner(inner, b_rows)
    batch_shape = broadcast_shapes(a=a.shape[:-2], b=b.shape[:-2])

    def element(at: Location) -> Dot:
        *batch, row, column = at
        return Dot([inner], lambda k: a.broadcast((*batch, row, *k)), lambda k: b.broadcast((*batch, *k, column)))

    return Definition(a.data_type, (*batch_shape, rows, columns), element, inner)


@operator_with(Traits(factors=("a", "b", "c")))
def gemm(
    a: Tensor,
    b: Tensor,
    *,
    c: Tensor | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    a_transpose: bool = False,
    b_transpose: bool = False,
) -> Definition:
    """Multiply two matrices, scale the product, and add a scaled third matrix.

        output[m, n] = alpha * (sum over k of a[m, k] * b[k, n]) + beta * c[m, n]

    Shapes:
        a        [M, K], or [K, M] with a_transpose
        b        [K, N], or [N, K] with b_transpose
        c        optional; broadcast to [M, N]
        output   [M, N]

    >>> baseline.gemm([[1.0, 2.0]], [[3.0], [4.0]], c=[1.0], alpha=10, beta=5).tolist()
    [[115.0]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-gemm
    """
    rows, inner = a.shape[::-1] if a_transpose else a.shape
    b_rows, columns = b.shape[::-1] if b_transpose else b.shape
    _check_inner(inner, b_rows)
    if c is not None:
        check_broadcasts_to("c", c, (rows, columns))
    a_scale, c_scale = cast_option(a, alpha), cast_option(a, beta)

    def element(at: Location) -> Dot:
        row, column = at
        return Dot(
            [inner],
            lambda k: a[(*k, row) if a_transpose else (row, *k)],
            lambda k: b[(column, *k) if b_transpose else (*k, column)],
            plus=0.0 if c is None else c.broadcast(at),
            scale=a_scale,
            plus_scale=1.0 if c is None else c_scale,
        )

    return Definition(a.data_type, (rows, columns), element, inner)


def _check_inner(a_columns: int, b_rows: int) -> None:
    require(a_columns == b_rows, "inner-dimensions", f"a has {a_columns} columns, but b has {b_rows} rows")
