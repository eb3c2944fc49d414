"""Rules for resample2d and cropAndResize. They allow for sample positions that are computed in float32."""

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


def _interpolation_error(call: Call, parameter: str, axes: tuple[int, ...], max_coordinate: float) -> Values:
    """Return one bound on the error of linear interpolation for each image plane.

    A position's error is multiplied by the difference of two pixels, which is at most twice the plane's largest value.
    """
    largest = call.max_abs(parameter).max(axes, keepdims=True)
    propagated = call.full_radius(parameter).max(axes, keepdims=True)
    radius = propagated + largest * (2 * _POSITION_ERROR * max_coordinate + 4 * call.epsilon)
    radius += call.arithmetic.sum_underflow(_INTERPOLATION_STEPS, 2 * largest)
    is_undefined = np.isinf(call.raw(parameter)).any(axes, keepdims=True) | (2 * largest > call.largest)
    return unspecified_where(is_undefined, radius)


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
    box_scale = max(1.0, float(call.magnitude("boxes").max()))
    nearest, (rows, columns) = call.node["method"] == "nearest", call.node["cropSize"]
    in_row = _ambiguous_samples(call.value("boxes")[:, 0::2], rows, height, nearest, box_scale)
    in_column = _ambiguous_samples(call.value("boxes")[:, 1::2], columns, width, nearest, box_scale)
    in_row |= call.full_radius("boxes").any(1, keepdims=True)  # an inexact box leaves its whole crop unspecified
    ambiguous = in_row[:, :, None, None] | in_column[:, None, :, None]
    if nearest:
        radius = 0.0 if call.is_exact("image") else call.apply(image=call.radius("image"), extrapolationValue=None)
    else:
        radius = _interpolation_error(call, "image", (1, 2), box_scale * (height + width))[call.raw("boxIndices")]
    return unspecified_where(ambiguous, radius)


def _ambiguous_samples(ends: Array, count: int, size: int, nearest: bool, box_scale: float) -> Array:
    """Return a [box, sample] mask of the `cropAndResize` samples that float32 rounding could move across a boundary.

    The boundaries are the image's edges and, if `nearest`, the midpoints between pixels.
    """
    ambiguous = []
    for start, end in ends.tolist():
        exact = crop_positions(start, end, count, size)
        positions = np.array(exact, np.float64)
        margin = np.minimum(np.abs(positions), np.abs(positions - (size - 1)))
        if nearest:
            margin = np.minimum(margin, np.abs(positions % 1 - 0.5))
        is_round = [(Fraction(x) * 256).denominator == 1 for x in (start, end, *exact[:2])]
        computed_exactly = np.full(count, all(is_round) or size == 1)
        computed_exactly[0] |= count > 1 and is_round[0]
        ambiguous.append((margin <= _POSITION_ERROR * box_scale * size) & ~computed_exactly)
    return np.array(ambiguous)
