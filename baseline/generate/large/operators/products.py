"""Convolutions and matrix products with given sizes."""

from collections.abc import Iterator
from functools import partial

from ..layers import Convolution, Product
from ..net import Net
from .sized_call import IMAGE, SizedCall

_MAX_PHASE_TAPS = 128  # the taps of a transposed filter's side that reach one output; XNNPACK's memory grows with them


def _convolution(
    window: int, is_transposed: bool, net: Net, batch: int, channels: int, height: int, width: int, outputs: int
) -> None:
    image = height, width
    Convolution(channels, outputs, image, (window, window), batch=batch, is_transposed=is_transposed)(net)


def _depthwise(net: Net, batch: int, channels: int, height: int, width: int) -> None:
    Convolution(channels, channels, (height, width), (3, 3), groups=channels, batch=batch)(net)


def _strided(is_transposed: bool, net: Net, channels: int, filterHeight: int, filterWidth: int) -> None:
    """Add a convolution with a stride of 2 or more. That rules out Winograd and FFT, so even long sums are exact."""
    window = filterHeight, filterWidth
    image = (2, 2) if is_transposed else (filterHeight + 2, filterWidth + 2)
    down, across = (max(2, side // _MAX_PHASE_TAPS) if is_transposed else 2 for side in window)
    Convolution(channels, 2, image, window, (down, across), batch=2, is_padded=False, is_transposed=is_transposed)(net)


def _matmul(is_weighted: bool, net: Net, rows: int, inner: int, columns: int, batch: int = 0) -> None:
    Product(rows, inner, columns, batch=(batch,) if batch else (), is_weighted=is_weighted)(net)


def _gemm(transposes: str, net: Net, rows: int, inner: int, columns: int) -> None:
    Product(rows, inner, columns, "gemm", transposes=transposes, has_bias=True)(net)


def sized_calls() -> Iterator[SizedCall]:
    """Yield the calls of the convolutions and matrix products."""
    sizes = {**IMAGE, "height": 3, "outputs": 2}
    for operator, is_transposed in (("conv2d", False), ("convTranspose2d", True)):
        spatial = partial(_convolution, 3, is_transposed)
        yield SizedCall(operator, spatial, sizes, "3x3", ("batch", "height", "width", "outputs"), has_layout=True)
        filter_sizes = {"channels": 2, "filterHeight": 2, "filterWidth": 2}
        strided = partial(_strided, is_transposed)
        yield SizedCall(operator, strided, filter_sizes, "strided", has_layout=True)
    yield SizedCall("conv2d", partial(_convolution, 1, False), {**IMAGE, "outputs": 3}, "1x1", has_layout=True)
    yield SizedCall("conv2d", _depthwise, IMAGE, "depthwise", has_layout=True)
    matrices = {"rows": 5, "inner": 3, "columns": 9}
    yield SizedCall("matmul", partial(_matmul, True), matrices, "constant")
    yield SizedCall("matmul", partial(_matmul, False), {"batch": 2, "rows": 3, "inner": 2, "columns": 3}, "batched")
    yield SizedCall("gemm", partial(_gemm, "b"), matrices, "bTranspose")
    yield SizedCall("gemm", partial(_gemm, "a"), matrices, "aTranspose")
