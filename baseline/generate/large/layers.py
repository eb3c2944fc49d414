"""Convolutions and matrix products of any size, alone or at the head of a block."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...accuracy.bounds.transforms import MANY_CHANNELS, TILE
from ...core.data_types import Array
from .factors import Factors
from .net import Net
from .tails import finish, operators_of

_TILED_TERMS = 12  # in a whole tile of Winograd's method, which in float16 then stays within half a term
_TILED_BIAS = 8  # units: most of such a layer's sums are empty, and a bias gives their bound something to measure


@dataclass(frozen=True, slots=True)
class Convolution:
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
    tail: Sequence[str] = ()

    @property
    def operators(self) -> tuple[str, ...]:
        return "convTranspose2d" if self.is_transposed else "conv2d", *operators_of(self.tail)

    def __call__(self, net: Net) -> str:
        depth, (height, width) = self.channels // self.groups, self.window
        may_transform = net.is_half and max(self.strides) == 1 and max(self.window) > 1
        is_tiled = may_transform and height == width and max(depth, self.outputs // self.groups) >= MANY_CHANNELS
        is_tiled &= self.dilation == 1
        factors = Factors(
            net,
            self.batch,
            self.outputs,
            depth,
            height * width,
            is_lone=not self.tail,
            is_transformed=may_transform,
            most=_TILED_TERMS * is_tiled,
        )
        used = np.tile(factors.row_pattern, self.groups)[:, :, None, None]
        if is_tiled:
            used = used & self._one_in_a_tile(net, 0)[:, :, :, None] & self._one_in_a_tile(net, 1)[:, :, None, :]
        order = "ohwi" if net.layout == "nhwc" else "iohw" if self.is_transposed else "oihw"
        if net.layout == "nhwc" and depth == 1:
            order = "ihwo"
        y = net.call(
            self.operators[0],
            input=factors.activations(net.image_shape(self.batch, self.channels, *self.image), net.image(used)),
            filter=factors.weights(
                factors.lane_pattern.reshape(self.outputs, depth, height, width),
                lambda oihw: oihw.transpose(["oihw".index(letter) for letter in order]),
            ),
            bias=factors.bias(_TILED_BIAS if is_tiled else 1),
            padding=[self._margin(side) for side in (0, 0, 1, 1)],
            strides=list(self.strides),
            dilations=[self.dilation] * 2,
            groups=self.groups,
            inputLayout=net.layout,
            filterLayout=order,
        )
        return finish(net, y, self.tail)

    def _margin(self, side: int) -> int:
        return (self.window[side] - 1) // 2 * self.dilation * self.is_padded

    def _one_in_a_tile(self, net: Net, side: int) -> Array:
        """By [image, channel, place]. One of the places is far enough from the border to meet every tap."""
        size, margin = self.image[side], self._margin(side)
        inner = net.random.integers((self.batch, self.channels, 1), margin, size - 1 - margin)
        return np.asarray((np.arange(size) - inner) % TILE == 0)


@dataclass(frozen=True, slots=True)
class Product:
    rows: int
    inner: int
    columns: int
    operator: str = "matmul"
    batch: tuple[int, ...] = ()
    is_weighted: bool = True  # the second factor is one constant matrix, and not an input with a batch of its own
    transposes: str = ""  # of gemm's factors, "a" and "b"
    has_bias: bool = False
    tail: Sequence[str] = ()

    @property
    def operators(self) -> tuple[str, ...]:
        return self.operator, *["add"] * (self.has_bias and self.operator == "matmul"), *operators_of(self.tail)

    def __call__(self, net: Net) -> str:
        factors = Factors(net, self.rows, self.columns, self.inner, is_lone=len(self.operators) == 1)
        left, right = factors.row_pattern.T if "a" in self.transposes else factors.row_pattern, factors.lane_pattern
        a = factors.activations((*self.batch, *left.shape), left)
        b = factors.weights(
            np.broadcast_to(right[..., 0], (*(() if self.is_weighted else self.batch), self.columns, self.inner)),
            lambda lanes: lanes if "b" in self.transposes else lanes.swapaxes(-1, -2),
            is_constant=self.is_weighted,
        )
        bias = factors.bias() if self.has_bias else None
        if self.operator == "gemm":
            y = net.call("gemm", a=a, b=b, c=bias, **{f"{factor}Transpose": True for factor in self.transposes})
        else:
            y = net.call("matmul", a=a, b=b)
            y = net.call("add", a=y, b=bias) if bias else y
        return finish(net, y, self.tail)
