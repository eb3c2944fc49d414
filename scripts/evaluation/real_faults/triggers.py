"""Conditions that several faults share."""

import math

import numpy as np
from faulty.arrays import Array

from baseline.core.data_types import TYPES
from baseline.core.tensor import Tensor

from .site import Site


def is_float(tensor: Tensor) -> bool:
    return TYPES[tensor.data_type].is_float


def is_single(site: Site) -> bool:
    return site.input.data_type == "float32"


def is_finite_above(values: Array, magnitude: float) -> Array:
    return np.isfinite(values) & (abs(values) > magnitude)


def terms(site: Site) -> int:
    """How many elements a reduction takes for each result."""
    return math.prod(site.input.shape) // math.prod(site.output.shape)


def size(site: Site, parameter: str, axis: str) -> int:
    """Of a convolution's "input" or "filter", along the axis with this letter."""
    return int(site[parameter].shape[site[f"{parameter}Layout"].index(axis)])


def zero_pad_before(site: Site) -> Site | None:
    pad = site.after("pad")
    return pad if pad and pad["mode"] == "constant" and pad["value"] == 0 else None


def has_quantized_factors(site: Site) -> bool:
    factors = [parameter for parameter, _ in site.node.operands()][:2]
    return all(site.after("dequantizeLinear", factor) for factor in factors)


def is_requantized(site: Site) -> bool:
    return bool(site.after("dequantizeLinear") and site.before("quantizeLinear"))


def is_strided_line_filter(site: Site) -> bool:
    """A depthwise convolution whose filter has one row or one column."""
    depthwise = site["groups"] == size(site, "input", "c")
    return depthwise and max(site["strides"]) > 1 and min(size(site, "filter", axis) for axis in "hw") == 1
