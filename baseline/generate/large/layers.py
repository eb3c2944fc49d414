"""Convolutions and matrix products of any size, on sparse data, with an optional epilogue."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...accuracy.bounds.transforms import MANY_CHANNELS, TILE, transforms_in
from ...core.data_types import Array
from .epilogues import add_epilogue, operators_of
from .net import Net
from .product_operands import ProductOperands

_TILED_TERMS = 12  # non-zero terms per Winograd tile; its float16 error then stays below half a term
_TILED_BIAS = 8  # in terms; most sums of such a layer are empty, and their error bound is relative to the result


@dataclass(frozen=True, slots=True)
class Convolution:
    """A convolution layer. Calling it with a `Net` adds the layer to that graph, and returns its output."""

    channels: int
    outputs: int
    image: tuple[int, int]
    window: tuple[int, int] = (1, 1)
    strides: tuple[int, int] = (1, 1)
    groups: int = 1
    batch: int = 1
    dilation: int = 1
    is_padded: bool = True  # by half the window
    is_transposed: bool = False
    epilogue: Sequence[str] = ()

    @property
    def operators(self) -> tuple[str, ...]:
        """The operators that the layer and its epilogue call."""
        return "convTranspose2d" if self.is_transposed else "conv2d", *operators_of(self.epilogue)

    def __call__(self, net: Net) -> str:
        depth, (height, width) = self.channels // self.groups, self.window
        may_transform = (
            net.is_narrow and transforms_in(net.format.epsilon) and max(self.strides) == 1 and max(self.window) > 1
        )
        is_tiled = may_transform and height == width and max(depth, self.outputs // self.groups) >= MANY_CHANNELS
        is_tiled &= self.dilation == 1
        operands = ProductOperands(
            net,
            self.batch,
            self.outputs,
            depth,
            height * width,
            is_single_node=not self.epilogue,
            is_transformed=may_transform,
            max_terms=_TILED_TERMS if is_tiled else 0,
        )
        mask = np.tile(operands.row_mask, self.groups)[:, :, None, None]
        if is_tiled:
            mask = mask & self._one_in_a_tile(net, 0)[:, :, :, None] & self._one_in_a_tile(net, 1)[:, :, None, :]
        order = "ohwi" if net.layout == "nhwc" else "iohw" if self.is_transposed else "oihw"
        if net.layout == "nhwc" and depth == 1:
            order = "ihwo"
        y = net.call(
            self.operators[0],
            input=operands.activations(net.image_shape(self.batch, self.channels, *self.image), net.image(mask)),
            filter=operands.weights(
                operands.column_mask.reshape(self.outputs, depth, height, width),
                lambda oihw: oihw.transpose(["oihw".index(letter) for letter in order]),
            ),
            bias=operands.bias(_TILED_BIAS if is_tiled else 1),
            padding=[self._margin(side) for side in (0, 0, 1, 1)],
            strides=list(self.strides),
            dilations=[self.dilation] * 2,
            groups=self.groups,
            inputLayout=net.layout,
            filterLayout=order,
        )
        return add_epilogue(net, y, self.epilogue)

    def _margin(self, side: int) -> int:
        return (self.window[side] - 1) // 2 * self.dilation if self.is_padded else 0

    def _one_in_a_tile(self, net: Net, side: int) -> Array:
        """Return an [image, channel, position] mask that keeps one position of each Winograd tile on one axis.

        One of the kept positions is far enough from the border to meet every filter tap.
        """
        size, margin = self.image[side], self._margin(side)
        inner = net.stream.integers((self.batch, self.channels, 1), margin, size - 1 - margin)
        return np.asarray((np.arange(size) - inner) % TILE == 0)


@dataclass(frozen=True, slots=True)
class Product:
    """A matrix product layer. Calling it with a `Net` adds the layer to that graph, and returns its output."""

    rows: int
    inner: int
    columns: int
    operator: str = "matmul"
    batch: tuple[int, ...] = ()
    is_weighted: bool = True  # False makes the second factor a batched input instead of one constant matrix
    transposes: str = ""  # holds "a" or "b" for each factor that gemm transposes
    has_bias: bool = False
    epilogue: Sequence[str] = ()

    @property
    def operators(self) -> tuple[str, ...]:
        """The operators that the layer and its epilogue call."""
        bias = ["add"] if self.has_bias and self.operator == "matmul" else []
        return self.operator, *bias, *operators_of(self.epilogue)

    def __call__(self, net: Net) -> str:
        operands = ProductOperands(net, self.rows, self.columns, self.inner, is_single_node=len(self.operators) == 1)
        left, right = operands.row_mask.T if "a" in self.transposes else operands.row_mask, operands.column_mask
        a = operands.activations((*self.batch, *left.shape), left)
        b = operands.weights(
            np.broadcast_to(right[..., 0], (*(() if self.is_weighted else self.batch), self.columns, self.inner)),
            lambda columns: columns if "b" in self.transposes else columns.swapaxes(-1, -2),
            is_constant=self.is_weighted,
        )
        bias = operands.bias() if self.has_bias else None
        if self.operator == "gemm":
            y = net.call("gemm", a=a, b=b, c=bias, **{f"{factor}Transpose": True for factor in self.transposes})
        else:
            y = net.call("matmul", a=a, b=b)
            y = net.call("add", a=y, b=bias) if bias else y
        return add_epilogue(net, y, self.epilogue)
