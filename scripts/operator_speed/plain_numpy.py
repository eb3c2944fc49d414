"""Each operator as a NumPy user would write it in float64, with the reference's names and options.

Where there are two obvious ways, the quicker is used. Like the reference, each function returns a new contiguous array.
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

Array = Any
Sizes = Sequence[int]

add, sub, mul, div, matmul = np.add, np.subtract, np.multiply, np.divide, np.matmul
sqrt, tanh, erf, where, greater, concat = np.sqrt, np.tanh, special.erf, np.where, np.greater, np.concatenate


def _windows(x: Array, window: Sizes, padding: Sizes, strides: Sizes, fill: float = 0) -> Array:
    if any(padding):
        x = np.pad(x, [(0, 0), (0, 0), padding[:2], padding[2:]], constant_values=fill)
    return sliding_window_view(x, tuple(window), (2, 3))[:, :, :: strides[0], :: strides[1]]


def _shifts(windows: Array) -> list[Array]:
    return [windows[..., i, j] for i, j in np.ndindex(windows.shape[-2:])]


def conv2d(
    x: Array,
    w: Array,
    *,
    padding: Sizes = (0, 0, 0, 0),
    strides: Sizes = (1, 1),
    groups: int = 1,
    bias: Array = None,
    input_layout: str = "nchw",
    filter_layout: str = "oihw",
) -> Array:
    """Convolve by im2col and one matrix product for each group."""
    if input_layout == "nhwc":
        x = np.pad(x, [(0, 0), padding[:2], padding[2:], (0, 0)]) if any(padding) else x
        patches = sliding_window_view(x, w.shape[1:3], (1, 2))[:, :: strides[0], :: strides[1]]
        if filter_layout == "ihwo":  # depthwise
            y = np.einsum("nhwcij,ijc->nhwc", patches, w[0])
        else:
            rows = patches.transpose(0, 1, 2, 4, 5, 3).reshape(-1, w[0].size)
            y = (rows @ w.reshape(len(w), -1).T).reshape(*patches.shape[:3], -1)
        return y if bias is None else y + bias
    windows = _windows(x, w.shape[2:], padding, strides)
    n, _, height, width = windows.shape[:4]
    columns = windows.transpose(0, 1, 4, 5, 2, 3).reshape(n, groups, -1, height * width)
    y = (w.reshape(groups, len(w) // groups, -1) @ columns).reshape(n, -1, height, width)
    return y if bias is None else y + bias[:, None, None]


def conv_transpose2d(x: Array, w: Array, *, strides: Sizes, padding: Sizes = (0, 0, 0, 0)) -> Array:
    """Apply a transposed convolution by one matrix product and col2im."""
    (n, channels, height, width), (_, outputs, rows, columns), (down, across) = x.shape, w.shape, strides
    patches = (w.reshape(channels, -1).T @ x.reshape(n, channels, -1)).reshape(n, outputs, rows, columns, height, width)
    y = np.zeros((n, outputs, (height - 1) * down + rows, (width - 1) * across + columns))
    for i, j in np.ndindex(rows, columns):
        y[:, :, i : i + height * down : down, j : j + width * across : across] += patches[:, :, i, j]
    return np.ascontiguousarray(y[:, :, padding[0] : y.shape[2] - padding[1], padding[2] : y.shape[3] - padding[3]])


def gemm(a: Array, b: Array, *, c: Array, b_transpose: bool = False) -> Array:
    return a @ (b.T if b_transpose else b) + c


def max_pool2d(x: Array, *, window_dimensions: Sizes, strides: Sizes, padding: Sizes = (0, 0, 0, 0)) -> Array:
    return reduce(np.maximum, _shifts(_windows(x, window_dimensions, padding, strides, -np.inf)))


def average_pool2d(x: Array, *, window_dimensions: Sizes | None = None, strides: Sizes = (1, 1)) -> Array:
    if window_dimensions is None:
        return x.mean((2, 3), keepdims=True)
    return reduce(np.add, _shifts(_windows(x, window_dimensions, (0, 0, 0, 0), strides))) / math.prod(window_dimensions)


def _standardized(x: Array, axes: Sizes) -> Array:
    deviation = x - x.mean(tuple(axes), keepdims=True)
    return deviation / np.sqrt(np.square(deviation).mean(tuple(axes), keepdims=True) + 1e-5)


def layer_normalization(x: Array, *, axes: Sizes, scale: Array, bias: Array) -> Array:
    return _standardized(x, axes) * scale + bias


def instance_normalization(x: Array, *, scale: Array, bias: Array) -> Array:
    return _standardized(x, (2, 3)) * scale[:, None, None] + bias[:, None, None]


def batch_normalization(x: Array, mean: Array, variance: Array, *, scale: Array, bias: Array) -> Array:
    mean, variance, scale, bias = (each[:, None, None] for each in (mean, variance, scale, bias))
    return (x - mean) / np.sqrt(variance + 1e-5) * scale + bias


def softmax(x: Array, axis: int) -> Array:
    weights = np.exp(x - x.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def reduce_log_sum_exp(x: Array, *, axes: Sizes) -> Array:
    peak = x.max(tuple(axes), keepdims=True)
    return np.log(np.exp(x - peak).sum(tuple(axes))) + peak.squeeze(tuple(axes))


def reduce_sum(x: Array, *, axes: Sizes) -> Array:
    return x.sum(tuple(axes))


def reduce_mean(x: Array, *, axes: Sizes) -> Array:
    return x.mean(tuple(axes))


def reduce_max(x: Array, *, axes: Sizes) -> Array:
    return x.max(tuple(axes))


def reduce_l2(x: Array, *, axes: Sizes) -> Array:
    return np.sqrt(np.square(x).sum(tuple(axes)))


arg_max, cumulative_sum = np.argmax, np.cumsum


def relu(x: Array) -> Array:
    return np.maximum(x, 0)


def clamp(x: Array, *, min_value: float, max_value: float) -> Array:
    return np.clip(x, min_value, max_value)


def leaky_relu(x: Array, *, alpha: float) -> Array:
    return np.maximum(x, alpha * x)


def sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def hard_swish(x: Array) -> Array:
    return x * np.clip(x + 3, 0, 6) / 6


def gelu(x: Array) -> Array:
    return x * (1 + special.erf(x / math.sqrt(2))) / 2


def transpose(x: Array, *, permutation: Sizes) -> Array:
    return x.transpose(permutation).copy()


def reshape(x: Array, shape: Sizes) -> Array:
    return x.reshape(shape).copy()


def split(x: Array, parts: int, *, axis: int) -> list[Array]:
    return [part.copy() for part in np.split(x, parts, axis)]


def pad(x: Array, before: Sizes, after: Sizes, *, mode: str) -> Array:
    return np.pad(x, list(zip(before, after)), "reflect" if mode == "reflection" else "constant")


def triangular(x: Array, *, upper: bool) -> Array:
    return np.triu(x) if upper else np.tril(x)


def gather(x: Array, indices: Array) -> Array:
    return x.take(indices, 0)


def gather_elements(x: Array, indices: Array, *, axis: int) -> Array:
    return np.take_along_axis(x, indices, axis)


def scatter_nd(x: Array, indices: Array, updates: Array) -> Array:
    y = x.copy()
    y[tuple(indices.T)] = updates
    return y


def resample2d(x: Array, *, scales: Sizes, mode: str = "nearest-neighbor") -> Array:
    for axis, scale in zip((3, 2), scales):
        if mode != "linear":
            x = x.repeat(scale, axis)
            continue
        positions = np.clip((np.arange(x.shape[axis] * scale) + 0.5) / scale - 0.5, 0, x.shape[axis] - 1)
        low, past = positions.astype(int), (positions % 1).reshape(-1, *[1] * (3 - axis))
        x = x.take(low, axis) * (1 - past) + x.take(np.ceil(positions).astype(int), axis) * past
    return x


def quantize_linear(x: Array, scale: Array, zero_point: Array) -> Array:
    return np.clip(np.rint(x / scale) + zero_point, -128, 127).astype(np.int8)


def dequantize_linear(x: Array, scale: Array, zero_point: Array) -> Array:
    blocks = x.reshape(*scale.shape, -1).astype(np.float64)
    return ((blocks - zero_point[..., None].astype(np.float64)) * scale[..., None]).reshape(x.shape)


def lstm_cell(x: Array, w: Array, r: Array, hidden: Array, cell: Array, size: int, *, bias: Array) -> list[Array]:
    i, o, f, g = np.split(x @ w.T + hidden @ r.T + bias, 4, 1)
    cell = sigmoid(f) * cell + sigmoid(i) * np.tanh(g)
    return [sigmoid(o) * np.tanh(cell), cell]


def lstm(x: Array, w: Array, r: Array, steps: int, size: int, *, bias: Array) -> list[Array]:
    hidden = cell = np.zeros((x.shape[1], size))
    for step in range(steps):
        hidden, cell = lstm_cell(x[step], w[0], r[0], hidden, cell, size, bias=bias[0])
    return [hidden[None], cell[None]]


def gru(x: Array, w: Array, r: Array, steps: int, size: int, *, bias: Array) -> list[Array]:
    hidden = np.zeros((x.shape[1], size))
    for step in range(steps):
        (xz, xr, xn), (hz, hr, hn) = np.split(x[step] @ w[0].T + bias[0], 3, 1), np.split(hidden @ r[0].T, 3, 1)
        update = sigmoid(xz + hz)
        hidden = update * hidden + (1 - update) * np.tanh(xn + sigmoid(xr + hr) * hn)
    return [hidden[None]]
