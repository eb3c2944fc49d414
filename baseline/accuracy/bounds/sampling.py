"""Resampling: a backend finds its sample positions in float32, so they may be a little off."""

from fractions import Fraction

import numpy as np

from ...core.data_types import Array, Values
from ...ops.resampling import crop_positions
from ..profile import FLOAT32
from .call import Call
from .rules import UNSPECIFIED, rule, unspecified_where

_POSITION_ERROR = 4 * FLOAT32.epsilon  # relative to the largest coordinate
_INTERPOLATION_STEPS = 6  # a difference, a product and a sum, along each of two axes
_BOUND = "If linear, `M (4 ε + 2^-20 (height + width))`: positions are float32, and neighbours differ by at most 2 M"


def _interpolation_error(call: Call, parameter: str, axes: tuple[int, ...], reach: float) -> Values:
    """For each plane: neighbours differ by at most twice its largest value."""
    largest = call.reach(parameter).max(axes, keepdims=True)
    spread = call.full_radius(parameter).max(axes, keepdims=True)
    radius = spread + largest * (2 * _POSITION_ERROR * reach + 4 * call.epsilon)
    radius += call.arithmetic.sum_underflow(_INTERPOLATION_STEPS, 2 * largest)
    spoiled = np.isinf(call.raw(parameter)).any(axes, keepdims=True) | (2 * largest > call.largest)
    return unspecified_where(spoiled, radius)


@rule("resample2d", bound=_BOUND)
def _resample(call: Call) -> Values:
    axes, old, new = tuple(call.resolved["axes"]), call.raw("input").shape, call.output.shape
    if call.node["mode"] == "linear":
        radius = _interpolation_error(call, "input", axes, sum(old[axis] for axis in axes))
        return radius if call.output_type.is_float else 1 + 0 * radius  # the spec does not say how integers round
    radius = 0.0 if call.exact_inputs else call.apply(input=call.radius("input"))
    for axis in axes:
        ratio = Fraction(old[axis], new[axis])
        if (ratio.numerator * ratio.denominator).bit_count() > 1:  # not a power of two, so a tie may fall either way
            tied = (2 * np.arange(new[axis]) + 1) * old[axis] % (2 * new[axis]) == 0
            radius = unspecified_where(tied.reshape([-1] + [1] * (3 - axis)), radius)
    return radius


@rule("cropAndResize", bound=_BOUND)
def _crop(call: Call) -> Values:
    if not (call.is_exact("boxIndices") and np.isfinite(call.raw("boxes")).all()):
        return UNSPECIFIED
    _, height, width, _ = call.raw("image").shape
    stretch = max(1.0, float(call.size("boxes").max()))
    nearest, (rows, columns) = call.node["method"] == "nearest", call.node["cropSize"]
    doubtful = _doubtful(call.value("boxes")[:, 0::2], rows, height, nearest, stretch)[:, :, None, None]
    doubtful = doubtful | _doubtful(call.value("boxes")[:, 1::2], columns, width, nearest, stretch)[:, None, :, None]
    doubtful |= (call.full_radius("boxes") != 0).any(1)[:, None, None, None]
    if nearest:
        radius = 0.0 if call.is_exact("image") else call.apply(image=call.radius("image"), extrapolationValue=None)
    else:
        radius = _interpolation_error(call, "image", (1, 2), stretch * (height + width))[call.raw("boxIndices")]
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
