"""Recognizing inputs on which a float operator has no rounding error."""

from collections.abc import Callable

import numpy as np

from ...core.data_types import Array, Values, type_of
from ..parts import everywhere, finite_magnitude
from .call import Call
from .subnormals import is_subnormal

_UNITS = (1.0, 0.25, 0.0625)


def common_unit(values: Array) -> float:
    """Return the first of 1, 1/4 and 1/16 that divides every value, or 0 if none does."""
    return next((unit for unit in _UNITS if _are_multiples(values, unit)), 0.0)


def _are_multiples(values: Array, unit: float) -> bool:
    return everywhere(values, lambda part: (scaled := finite_magnitude(part) / unit) == np.floor(scaled))


def is_exact_in_any_order(call: Call, magnitude: Values, unit: float) -> Values:
    """Return a mask of the sums that are exact in any order.

    All terms are multiples of `unit`, and their absolute values add up to `magnitude`. If that is small enough, the
    accumulator and the result hold every partial sum exactly.
    """
    if call.chained or not unit:  # fusion may scale the terms first
        return False
    return magnitude <= unit * 2 / max(call.epsilon, call.arithmetic.accumulator.epsilon)


def _is_mask(call: Call, parameter: str) -> bool:
    """Return whether an operand holds only zeros and ones."""
    return everywhere(call.raw(parameter), lambda part: (part == 0) | (part == 1))


def _combines_masks(call: Call) -> bool:
    return all(_is_mask(call, parameter) and not call.origin(parameter).sum_terms for parameter in "ab")


def _multiplies_by_mask(call: Call) -> bool:
    return _is_mask(call, "a") or _is_mask(call, "b")


def _is_exact_dequantization(call: Call) -> bool:
    """Return whether every scale is a power of two, and the inputs and their differences fit the float type."""
    quantized, scale = type_of(call.raw("input")), call.value("scale")
    if quantized.is_float:
        span, unit = quantized.highest, quantized.format.smallest_subnormal
        fits = quantized.format.epsilon >= call.epsilon and not call.raw("zeroPoint").any()
    else:
        span = sum(max(abs(int(call.raw(name).min())), int(call.raw(name).max())) for name in ("input", "zeroPoint"))
        unit, fits = 1.0, span <= 2 / call.epsilon
    return bool(
        fits
        and (np.frexp(scale)[0] == 0.5).all()
        and call.smallest_normal <= unit * scale.min()
        and span * scale.max() <= call.largest
    )


_EXACT_IN_GRAPH: dict[str, Callable[[Call], bool]] = {
    "add": _combines_masks,
    "sub": _combines_masks,
    "mul": _multiplies_by_mask,
    "dequantizeLinear": _is_exact_dequantization,
}


def is_exact_in_graph(call: Call) -> bool:
    """Return whether a float result is the same however it is computed or fused, so that it needs no bound."""
    holds = _EXACT_IN_GRAPH.get(call.node.name)
    if not (holds and call.output_type.is_float and call.exact_inputs and holds(call)):
        return False
    return everywhere(call.output, lambda part: np.isfinite(part) & ~is_subnormal(part))
