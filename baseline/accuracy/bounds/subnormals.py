"""Widening error bounds for backends that read subnormal numbers as zero ("denormals are zero").

The subnormals of an 8-bit float are a large part of its range, and no backend may flush them.
"""

from dataclasses import replace

import numpy as np

from ...core.data_types import Array, Values, type_of
from ..parts import parts
from .call import Call


def is_subnormal(values: Array) -> Array:
    """Return a mask of the subnormal elements of a float array."""
    # Comparing the bits is several times quicker than comparing narrow floats.
    bits = np.asarray(values).view(f"int{8 * values.itemsize}")
    magnitude_bits = bits & np.iinfo(bits.dtype).max
    return np.asarray((magnitude_bits > 0) & (magnitude_bits < 1 << (type_of(values).format.precision - 1)))


def widen_for_flushing(values: Array, radius: Array | None) -> Array | None:
    """Return a radius with which each subnormal element reaches zero. It is `radius` itself if there is none."""
    widened = radius
    for part in parts(values.shape) if type_of(values).is_arithmetic_float else ():
        if (mask := is_subnormal(values[part])).any():
            if widened is None or widened is radius:
                widened = np.zeros(values.shape) if radius is None else radius.copy()
            block = np.asarray(widened[part])
            block[mask] = np.maximum(block[mask], np.abs(np.asarray(values[part])[mask]))
            widened[part] = block
    return widened


def with_flushed_inputs(call: Call) -> Call:
    """Return the call with input radii that allow each subnormal input to be read as zero."""
    return replace(call, radii={name: widen_for_flushing(call.values[name], call.radii[name]) for name in call.radii})


def selection_error(call: Call) -> Values:
    """Return the error of a kernel that compares subnormals as zeros, but copies the one that it selects."""
    if not call.output_type.is_arithmetic_float:
        return 0.0
    return (np.abs(call.output) < call.smallest_normal) * 2 * call.smallest_normal


def reads_subnormal(call: Call) -> Array | None:
    """Return a mask of the output elements of an element-wise call that read a subnormal, or None if none does."""
    masks = [is_subnormal(values) for values in call.values.values() if type_of(values).is_arithmetic_float]
    masks = [np.broadcast_to(mask, call.output.shape) for mask in masks if mask.any()]
    return np.asarray(np.any(masks, axis=0)) if masks else None
