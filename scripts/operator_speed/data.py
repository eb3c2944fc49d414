"""The operands of the benchmark's layers, and the kinds of data that fill them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from baseline.core.data_types import Array, Shape

Random = np.random.Generator
Fill = Callable[[Random, Shape], Array]


@dataclass(frozen=True)
class Data:
    """An operand that is filled with whichever kind of data is being timed. `scale` applies to random data."""

    shape: Shape
    scale: float = 1.0

    def filled(self, random: Random, fill: Fill, data_type: str) -> Array:
        """Return an array for this operand."""
        with np.errstate(over="ignore"):
            return (fill(random, self.shape) * (self.scale if fill is normal else 1)).astype(data_type)


def activations(*shape: int) -> Data:
    """Return an operand whose random data has a standard deviation of 1."""
    return Data(shape)


def weights(*shape: int, terms: int = 0) -> Data:
    """Return an operand whose random data is scaled by 1 / sqrt(fan-in). `terms` gives the fan-in directly."""
    return Data(shape, 1 / math.sqrt(terms or math.prod(shape[1:])))


def normal(random: Random, shape: Shape) -> Array:
    """Return normally distributed float32 values: the benchmark's random data."""
    return random.standard_normal(shape, np.float32)


def _triangle(random: Random, shape: Shape) -> Array:
    return np.tril(normal(random, shape)) if len(shape) > 1 else normal(random, shape)


def _masked(random: Random, shape: Shape) -> Array:
    values = normal(random, shape)
    values[..., shape[-1] // 2 :] = 0
    return values


def _cancelling(span: int) -> Fill:
    """Return a function that makes data from 2^-span to 2^span, whose sums and matrix products cancel exactly.

    In a row, each value is followed by its negative. In a column, each value is followed by a copy.
    """

    def fill(random: Random, shape: Shape) -> Array:
        values = np.ldexp(random.uniform(1, 2, shape), random.integers(-span, span + 1, shape))
        pairs = shape[-1] // 2 * 2
        values[..., 1:pairs:2] = -values[..., 0:pairs:2]
        if len(shape) > 1:
            pairs = shape[-2] // 2 * 2
            values[..., 1:pairs:2, :] = values[..., 0:pairs:2, :]
        return np.asarray(values)

    return fill


def _nearly_cancelling(random: Random, shape: Shape) -> Array:
    """Return cancelling data whose first two rows and columns are random, so that each sum leaves a remainder."""
    values = _cancelling(126)(random, shape)
    values[..., :2] = normal(random, values[..., :2].shape)
    if len(shape) > 1:
        values[..., :2, :] = normal(random, values[..., :2, :].shape)
    return values


def _with_non_finite(random: Random, shape: Shape) -> Array:
    return np.where(random.random(shape) < 0.01, random.choice([np.inf, -np.inf, np.nan], shape), normal(random, shape))


def _log_probabilities(random: Random, shape: Shape) -> Array:
    logits = random.standard_normal(shape)
    return np.asarray(logits - np.log(np.exp(logits).sum(-1, keepdims=True)))


def _near(magnitude: float) -> Fill:
    """Return a fill of normally distributed float64 values, times `magnitude`."""
    return lambda random, shape: normal(random, shape).astype(np.float64) * magnitude


MAGNITUDES: dict[str, Fill] = {f"{size:.0e}": _near(size) for size in (1e-300, 1e-130, 1e130, 1e150)}
STRUCTURED: dict[str, Fill] = {
    "zeros": lambda random, shape: np.zeros(shape),
    "half zeros": lambda random, shape: np.maximum(normal(random, shape), 0),
    "masked": _masked,
    "triangle": _triangle,
    "integers": lambda random, shape: random.integers(-8, 9, shape),
    "quantized": lambda random, shape: np.rint(normal(random, shape) * 30) * 0.0123,
}
HOSTILE: dict[str, Fill] = {
    "non-finite": _with_non_finite,
    "log-probabilities": _log_probabilities,
    "cancelling": _cancelling(0),
    "cancelling, 2^±14": _cancelling(14),
    "cancelling, 2^±126": _cancelling(126),
    "nearly cancelling": _nearly_cancelling,
}
