"""Converters for Resize and Upsample.

A node becomes resample2d if that samples the same positions. Otherwise each axis in turn is resampled as a weighted sum
of gathers.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial, reduce
from typing import Any

import numpy as np

from .....core.data_types import Array
from ..converters import converts
from ..emitter import Emitter
from ..values import SampledAxis, Value, axes_of, constant_data, integers, refuse_unless, vector_shape, with_sizes

_HALF = Fraction(1, 2)
_ROUNDINGS: dict[str, Callable[[Fraction], int]] = {
    "round_prefer_floor": lambda position: math.ceil(position - _HALF),
    "round_prefer_ceil": lambda position: math.floor(position + _HALF),
    "floor": math.floor,
    "ceil": math.ceil,
}
_MAX_SAMPLES = 1 << 20  # on one axis
_POSITION_ERROR = 2.0**-21  # of a position computed in float32, relative to the largest coordinate
_MAX_SLOPE = 3  # bounds the sum of the absolute derivatives of the weights; linear weights reach 2


@dataclass(frozen=True, slots=True)
class _Axis:
    """One axis of a Resize: its old and new lengths, its scale, and the part of it that is cropped."""

    index: int
    old: int
    new: int
    scale: Fraction
    start: Fraction = Fraction(0)  # of the region of interest
    end: Fraction = Fraction(1)

    @property
    def is_untouched(self) -> bool:
        """Whether the axis is neither scaled nor cropped, as a batch axis is. Engines then copy along it."""
        return self.scale == 1 and self.new == self.old and self.start == 0 and self.end == 1

    def positions(self, transformation: str) -> list[Fraction]:
        """Return the exact input coordinate of each output index, under a coordinate_transformation_mode."""
        refuse_unless(0 < self.new <= _MAX_SAMPLES, f"an axis would have {self.new} elements")
        last, is_single = self.old - 1, self.new == 1
        step, first = 1 / self.scale, (1 / self.scale - 1) / 2
        match transformation:
            case "half_pixel":
                pass
            case "half_pixel_symmetric":
                first += (self.old - self.new * step) / 2
            case "pytorch_half_pixel":
                first = Fraction(0) if is_single else first
            case "tf_half_pixel_for_nn":
                first = step / 2
            case "asymmetric":
                first = Fraction(0)
            case "align_corners":
                first, step = Fraction(0), Fraction(last, max(self.new - 1, 1))
            case "tf_crop_and_resize":
                first = last * ((self.start + self.end) / 2 if is_single else self.start)
                step = last * (self.end - self.start) / max(self.new - 1, 1)
            case _:
                raise ValueError(f"coordinate_transformation_mode={transformation!r} is unknown")
        return [first + i * step for i in range(self.new)]

    def clamped(self, positions: Sequence[Fraction], rounding: str | None) -> list[Fraction | int]:
        """Return the positions limited to the axis, after rounding them by a nearest_mode if one is given."""
        rounded = [_ROUNDINGS[rounding](position) if rounding else position for position in positions]
        return [min(max(position, 0), self.old - 1) for position in rounded]

    def webnn_samples(self, is_nearest: bool) -> list[Fraction | int]:
        """Return the input coordinates that resample2d would sample for the same lengths."""
        positions = replace(self, scale=Fraction(self.new, self.old)).positions("half_pixel")
        return self.clamped(positions, "round_prefer_floor" if is_nearest else None)


def _intended_scale(scale: float) -> Fraction:
    """Return the simple fraction that a float32 scale stands for, such as 1/3, or else its exact value.

    The rounding of the scale must not move a sample to another pixel.
    """
    simple = Fraction(scale).limit_denominator(1000)
    return simple if np.float32(float(simple)) == scale else Fraction(scale)


def _resized_axes(x: Value, chosen: list[int], scales: list[float], sizes: list[int], policy: str) -> list[_Axis]:
    """Return the `chosen` axes with their new lengths and scales, from the node's `scales` or `sizes`."""
    olds = [x.shape[axis] for axis in chosen]
    if not sizes:
        factors = [_intended_scale(scale) for scale in scales]
        sizes = [int(np.float32(old) * np.float32(scale)) for old, scale in zip(olds, scales)]  # 10 * 0.7 is 7
    else:
        factors = [Fraction(new, old) for new, old in zip(sizes, olds)]
        if policy != "stretch":
            factors = [{"not_larger": min, "not_smaller": max}[policy](factors)] * len(factors)
            sizes = [math.floor(old * factors[0] + _HALF) for old in olds]
    return [_Axis(*fields) for fields in zip(chosen, olds, sizes, factors, strict=True)]


def _resize(
    emit: Emitter,
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    *,
    mode: str,
    coordinate_transformation_mode: str,
    nearest_mode: str,
    antialias: int = 0,
    axes: Sequence[int] = (),
    cubic_coeff_a: float = 0,
    exclude_outside: int = 0,
    extrapolation_value: float = 0,
    keep_aspect_ratio_policy: str = "stretch",
) -> Value:
    """Convert Resize of opset 11 or later."""
    chosen, factors = axes_of(axes or range(x.rank), x.rank), constant_data(scales).tolist() if scales else []
    resized = _resized_axes(x, chosen, factors, integers(sizes), keep_aspect_ratio_policy)
    crops = coordinate_transformation_mode == "tf_crop_and_resize"
    if crops and roi:
        starts, ends = constant_data(roi).reshape(2, -1).tolist()
        resized = [
            replace(a, start=Fraction(s), end=Fraction(e)) for a, s, e in zip(resized, starts, ends, strict=True)
        ]
    positions = {axis: axis.positions(coordinate_transformation_mode) for axis in resized if not axis.is_untouched}
    positions = {axis: samples for axis, samples in positions.items() if samples != list(range(axis.old))}
    is_nearest = mode == "nearest"
    emit.ambiguity = _ambiguity(resized, coordinate_transformation_mode, nearest_mode if is_nearest else None)
    taps = {
        axis: partial(_taps, axis, mode, cubic_coeff_a, bool(antialias), bool(exclude_outside)) for axis in positions
    }
    for axis, places in positions.items():
        emit.sampled_axes.append(_sensitivity(axis, places, nearest_mode if is_nearest else taps[axis], crops))
    samples = {axis: axis.clamped(positions[axis], nearest_mode if is_nearest else None) for axis in positions}
    is_plain = is_nearest or (mode == "linear" and not (antialias and any(axis.scale < 1 for axis in samples)))
    refuse_unless(is_nearest or x.is_float, "ONNX does not say how interpolated integers are rounded")
    fits = x.rank == 4 and x.is_float and len(samples) <= 2 and is_plain and not crops
    if fits and all(samples[axis] == axis.webnn_samples(is_nearest) for axis in samples):
        shape = with_sizes(x.shape, [axis.index for axis in samples], [axis.new for axis in samples])
        pair = sorted(list(dict.fromkeys([*(axis.index for axis in samples), 2, 3]))[:2])
        webnn_mode = "nearest-neighbor" if is_nearest else "linear"
        return emit("resample2d", x, mode=webnn_mode, axes=pair, sizes=[shape[axis] for axis in pair])
    result = x if is_nearest else emit.widened(x)
    for axis in positions:
        if is_nearest:
            result = emit.take(result, np.array(samples[axis]), axis.index)
        else:
            result = _weighted(emit, result, axis.index, *taps[axis](np.array(positions[axis], np.float64)))
    for axis in positions if crops else ():
        inside = np.array([0 <= position <= axis.old - 1 for position in positions[axis]])
        result = emit("where", inside.reshape(vector_shape(axis.index, x.rank)), result, extrapolation_value)
    return emit.cast(result, x.dtype)


@converts("Resize", passes_to=_resize)
def resize(emit: Emitter, x: Value, *inputs: Value | None, version: int, **attributes: Any) -> Value:
    """Convert Resize. In opset 10 it has the inputs and the meaning of Upsample."""
    return upsample(emit, x, *inputs, **attributes) if version < 11 else _resize(emit, x, *inputs, **attributes)


@converts("Upsample")
def upsample(emit: Emitter, x: Value, scales: Any, *, mode: str) -> Value:
    """Convert Upsample as a Resize with asymmetric coordinates."""
    scales = emit.constant(constant_data(scales), np.float32)
    refuse_unless(mode != "nearest" or scales.data.min() >= 1, "this opset does not say which pixel is nearest")
    return _resize(emit, x, None, scales, mode=mode, coordinate_transformation_mode="asymmetric", nearest_mode="floor")


def _ambiguity(axes: Sequence[_Axis], transformation: str, rounding: str | None) -> str:
    """Return what ONNX leaves open about a Resize, or an empty string."""
    if transformation != "half_pixel_symmetric" and any(axis.old * axis.scale != axis.new for axis in axes):
        return "ONNX does not say whether sample positions use the output's length before or after it is rounded"
    shifts = transformation == "tf_half_pixel_for_nn" and rounding not in ("floor", "round_prefer_floor")
    if shifts and any(axis.is_untouched and axis.old > 1 for axis in axes[2:]):
        return "ONNX's formula for tf_half_pixel_for_nn shifts an axis of scale 1, which engines leave alone"
    return ""


def _sensitivity(
    axis: _Axis, positions: Sequence[Fraction], sampling: str | Callable[[Array], tuple[Array, Array]], crops: bool
) -> SampledAxis:
    """Return the effect of float32 positions on an axis. `sampling` is a nearest_mode, or gives taps for positions."""
    centres = np.array(positions, np.float64)
    error = _POSITION_ERROR * max(axis.old, float(np.abs(centres).max()))
    below, above = centres - error, centres + error
    borderline = np.zeros(axis.new, bool)
    if crops:
        borderline |= ((below < 0) & (above > 0)) | ((below < axis.old - 1) & (above > axis.old - 1))
    if isinstance(sampling, str):
        borderline |= np.array(axis.clamped(below.tolist(), sampling)) != axis.clamped(above.tolist(), sampling)
        slope, gain = 0.0, 1.0
    else:
        weights = sampling(centres)[1]
        gain = float(np.abs(weights).sum(axis=0).max())
        slope = _MAX_SLOPE * gain**2
    # Steps that are a power of two, from a start of few bits, are exact in float32 however an engine computes them.
    step = positions[1] - positions[0] if axis.new > 1 else 1 / axis.scale
    if (positions[0] * 256).denominator == 1 and abs(step.numerator * step.denominator).bit_count() <= 1 and not crops:
        borderline[:] = False
    borderline[0] &= positions[0] != 0
    return SampledAxis(axis.index, error, slope, gain, borderline)


def _taps(
    axis: _Axis, mode: str, a: float, antialias: bool, exclude_outside: bool, centres: Array
) -> tuple[Array, Array]:
    """Return the input indices and the weights that interpolate at `centres`, each with shape [taps, outputs].

    `a` is the coefficient of Keys' cubic kernel.
    """
    shrink = min(float(axis.scale), 1.0) if antialias else 1.0
    reach = math.ceil({"linear": 1, "cubic": 2}[mode] / shrink)
    indices = np.floor(centres) + np.arange(1 - reach, reach + 1)[:, None]
    d = np.abs(indices - centres) * shrink
    if mode == "linear":
        weights = np.maximum(1 - d, 0)
    else:
        weights = np.select([d <= 1, d < 2], [((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4)])
    if exclude_outside:
        weights = weights * ((indices >= 0) & (indices < axis.old))
    totals = weights.sum(axis=0)
    return indices.clip(0, axis.old - 1), weights / np.where(totals == 0, 1, totals)


def _weighted(emit: Emitter, x: Value, axis: int, indices: Array, weights: Array) -> Value:
    """Return the weighted sum of gathers along one axis, for the indices and weights from `_taps`."""
    terms = [
        emit("mul", emit.take(x, index, axis), weight.astype(x.dtype).reshape(vector_shape(axis, x.rank)))
        for index, weight in zip(indices, weights)
        if weight.any()
    ]
    return reduce(partial(emit, "add"), terms)
