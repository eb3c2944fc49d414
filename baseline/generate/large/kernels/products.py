"""Convolutions and matrix products."""

from collections.abc import Iterator
from functools import partial

from ..layers import Convolution, Product
from ..net import Net
from .kernel import IMAGE, Kernel

_MAX_PHASE_TAPS = 128  # of a transposed filter's side that meet one output; XNNPACK keeps a pointer for each such pair


def _convolution(
    window: int, is_transposed: bool, net: Net, batch: int, channels: int, height: int, width: int, outputs: int
) -> None:
    image = height, width
    Convolution(channels, outputs, image, (window, window), batch=batch, is_transposed=is_transposed)(net)


def _depthwise(net: Net, batch: int, channels: int, height: int, width: int) -> None:
    Convolution(channels, channels, (height, width), (3, 3), groups=channels, batch=batch)(net)


def _strided(is_transposed: bool, net: Net, channels: int, filterHeight: int, filterWidth: int) -> None:
    """No transform serves these strides, so the sums can be exact however long they are."""
    window = filterHeight, filterWidth
    image = (2, 2) if is_transposed else (filterHeight + 2, filterWidth + 2)
    down, across = (max(2, side // _MAX_PHASE_TAPS * is_transposed) for side in window)
    Convolution(channels, 2, image, window, (down, across), batch=2, is_padded=False, is_transposed=is_transposed)(net)


def _matmul(is_weighted: bool, net: Net, rows: int, inner: int, columns: int, batch: int = 0) -> None:
    Product(rows, inner, columns, batch=(batch,) if batch else (), is_weighted=is_weighted)(net)


def _gemm(transposes: str, net: Net, rows: int, inner: int, columns: int) -> None:
    Product(rows, inner, columns, "gemm", transposes=transposes, has_bias=True)(net)


def kernels() -> Iterator[Kernel]:
    sizes = {**IMAGE, "height": 3, "outputs": 2}
    for operator, is_transposed in (("conv2d", False), ("convTranspose2d", True)):
        spatial = partial(_convolution, 3, is_transposed)
        yield Kernel(operator, spatial, sizes, "3x3", ("batch", "height", "width", "outputs"), has_layout=True)
        filter_sizes = {"channels": 2, "filterHeight": 2, "filterWidth": 2}
        strided = partial(_strided, is_transposed)
        yield Kernel(operator, strided, filter_sizes, "strided", has_layout=True)
    yield Kernel("conv2d", partial(_convolution, 1, False), {**IMAGE, "outputs": 3}, "1x1", has_layout=True)
    yield Kernel("conv2d", _depthwise, IMAGE, "depthwise", has_layout=True)
    matrices = {"rows": 5, "inner": 3, "columns": 9}
    yield Kernel("matmul", partial(_matmul, True), matrices, "constant")
    yield Kernel("matmul", partial(_matmul, False), {"batch": 2, "rows": 3, "inner": 2, "columns": 3}, "batched")
    yield Kernel("gemm", partial(_gemm, "b"), matrices, "bTranspose")
    yield Kernel("gemm", partial(_gemm, "a"), matrices, "aTranspose")
