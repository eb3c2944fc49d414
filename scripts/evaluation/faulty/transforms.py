"""Fast convolution algorithms: Winograd's minimal filtering, and the FFT."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arrays import Array

_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)  # the usual interpolation points; each transform adds infinity


@cache
def _matrices(points: int, taps: int) -> tuple[Array, Array, Array]:
    """Return the Toom-Cook matrices that transform the input, the filter and the output along one axis."""
    finite = np.array(_POINTS[: points - 1])

    def powers(count: int) -> Array:
        return np.vstack([np.vander(finite, count, increasing=True), np.eye(count)[-1]])

    others = [np.delete(finite, i) for i in range(points - 1)]
    input_transform = np.array([np.append(np.poly(roots)[::-1], 0) for roots in others] + [np.poly(finite)[::-1]])
    divisors = np.array([np.prod(point - roots) for point, roots in zip(finite, others)] + [1])
    return input_transform, powers(taps) / divisors[:, None], powers(points - taps + 1).T


def _transformed(tiles: Array, down: Array, across: Array) -> Array:
    """Apply a matrix along each of the last two axes, rounding to the tiles' data type after each."""
    for matrix in (across, down):
        tiles = (tiles.astype(np.float32) @ matrix.T.astype(np.float32)).astype(tiles.dtype).swapaxes(-1, -2)
    return tiles


def winograd(image: Array, weights: Array, points: int) -> Array:
    """Convolve by Winograd's algorithm. For a 3 x 3 filter, 4, 6 and 8 `points` give F(2x2), F(4x4) and F(6x6)."""
    taps = weights.shape[3:]
    sizes = [size - tap + 1 for size, tap in zip(image.shape[3:], taps)]
    steps = [points - tap + 1 for tap in taps]
    image = np.pad(image, [*[(0, 0)] * 3, *((0, -size % step) for size, step in zip(sizes, steps))])
    tiles = sliding_window_view(image, (points, points), (3, 4))[:, :, :, :: steps[0], :: steps[1]]
    input_transform, filter_transform, output_transform = zip(*(_matrices(points, tap) for tap in taps))
    tiles, filters = _transformed(tiles, *input_transform), _transformed(weights, *filter_transform)
    total = np.zeros((len(image), *weights.shape[:2], *tiles.shape[3:]), image.dtype)
    for channel in range(image.shape[2]):
        total += tiles[:, :, None, channel] * filters[:, :, channel, None, None]
    output = _transformed(total, *output_transform).swapaxes(4, 5)
    return output.reshape(*output.shape[:3], output.shape[3] * steps[0], -1)[..., : sizes[0], : sizes[1]]


def fft(image: Array, weights: Array) -> Array:
    """Convolve by multiplying the single-precision Fourier transforms of whole image planes."""
    shape, taps = image.shape[3:], weights.shape[3:]
    planes, filters = (np.fft.rfft2(x.astype(np.float32), shape) for x in (image, weights))
    output = np.fft.irfft2(np.einsum("ngchw,gochw->ngohw", planes, filters.conj()), shape)
    return output[..., : shape[0] - taps[0] + 1, : shape[1] - taps[1] + 1]


# For each name: the algorithm, and the lengths of a filter's longer side that it supports. Each algorithm convolves an
# image [n, group, c, h, w] with a filter [group, o, c, h, w], without padding.
TRANSFORMS: dict[str, tuple[Callable[[Array, Array], Array], range]] = {
    "winograd-2": (partial(winograd, points=4), range(2, 4)),
    "winograd-4": (partial(winograd, points=6), range(2, 6)),
    "winograd-6": (partial(winograd, points=8), range(2, 8)),
    "fft": (fft, range(1, 2**31)),
}


def transform_applies(transform: str, taps: Sequence[int], strides: Sequence[int], dilations: Sequence[int]) -> bool:
    """Return whether the named algorithm supports a convolution with this filter size, stride and dilation."""
    return transform in TRANSFORMS and max(taps) in TRANSFORMS[transform][1] and max(*strides, *dilations) == 1
