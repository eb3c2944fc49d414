"""Resampling: a backend finds its sample positions in float32, so they may be a little off."""

from fractions import Fraction

import numpy as np

from ...core.data_types import Array, Values
from ...ops.resampling import crop_positions
from .step import PRECISIONS, UNSPECIFIED, Step, rule, unspecified_where

_POSITION_ERROR = 4 * PRECISIONS["float32"].epsilon  # relative to the largest coordinate


def _interpolation_error(step: Step, parameter: str, axes: tuple[int, ...], reach: float) -> Values:
    """For each plane: neighbours differ by at most twice its largest value."""
    largest = (step.size(parameter) + step.radius(parameter)).max(axes, keepdims=True)
    spread = step.full_radius(parameter).max(axes, keepdims=True)
    radius = spread + largest * (2 * _POSITION_ERROR * reach + 4 * step.epsilon)
    spoiled = np.isinf(step.raw(parameter)).any(axes, keepdims=True) | (2 * largest > step.precision.largest)
    return unspecified_where(spoiled, radius)


@rule("resample2d")
def _resample(step: Step) -> Values:
    axes, old, new = tuple(step.node["axes"] or (2, 3)), step.raw("input").shape, step.output.shape
    if step.node["mode"] == "linear":
        radius = _interpolation_error(step, "input", axes, sum(old[axis] for axis in axes))
        return radius if step.output.dtype.kind == "f" else 1 + 0 * radius  # the spec does not say how integers round
    radius = 0.0 if step.exact_inputs else step.apply(input=step.radius("input"))
    for axis in axes:
        ratio = Fraction(old[axis], new[axis])
        if (ratio.numerator * ratio.denominator).bit_count() > 1:  # not a power of two, so a tie may fall either way
            tied = (2 * np.arange(new[axis]) + 1) * old[axis] % (2 * new[axis]) == 0
            radius = unspecified_where(tied.reshape([-1] + [1] * (3 - axis)), radius)
    return radius


@rule("cropAndResize")
def _crop(step: Step) -> Values:
    if not (step.is_exact("boxes") and step.is_exact("boxIndices") and np.isfinite(step.raw("boxes")).all()):
        return UNSPECIFIED
    _, height, width, _ = step.raw("image").shape
    stretch = max(1.0, float(step.size("boxes").max()))
    nearest, (rows, columns) = step.node["method"] == "nearest", step.node["cropSize"]
    doubtful = _doubtful(step.value("boxes")[:, 0::2], rows, height, nearest, stretch)[:, :, None, None]
    doubtful = doubtful | _doubtful(step.value("boxes")[:, 1::2], columns, width, nearest, stretch)[:, None, :, None]
    if nearest:
        radius = 0.0 if step.exact_inputs else step.apply(image=step.radius("image"), extrapolationValue=None)
    else:
        radius = _interpolation_error(step, "image", (1, 2), stretch * (height + width))[step.raw("boxIndices")]
    return unspecified_where(doubtful, radius)


def _doubtful(ends: Array, count: int, size: int, nearest: bool, stretch: float) -> Array:
    """Samples so close to the image's edge, or to a tie between pixels, that rounding could move them across."""
    doubtful = []
    for start, end in ends.tolist():
        exact = crop_positions(start, end, count, size)
        positions = np.array(exact, np.float64)
        margin = np.minimum(np.abs(positions), np.abs(positions - (size - 1)))
        if nearest:
            margin = np.minimum(margin, np.abs(positions % 1 - 0.5))
        is_round = [(Fraction(x) * 256).denominator == 1 for x in (start, end, *exact[:2])]
        computed_exactly = np.full(count, all(is_round) or size == 1)
        computed_exactly[0] |= count > 1 and is_round[0]
        doubtful.append((margin <= _POSITION_ERROR * stretch * size) & ~computed_exactly)
    return np.array(doubtful)
