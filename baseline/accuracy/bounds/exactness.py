"""Data on which an operator that usually rounds does not."""

import math
from collections.abc import Callable

import numpy as np

from ...core.data_types import Array, Values
from ..parts import everywhere, finite_size
from .call import Call

_UNITS = (1.0, 0.25, 0.0625)


def unit_of(values: Array) -> float:
    """A power of two, down to 1/16, that divides every value; or 0."""
    return next((unit for unit in _UNITS if _are_multiples(values, unit)), 0.0)


def _are_multiples(values: Array, unit: float) -> bool:
    return everywhere(values, lambda part: (scaled := finite_size(part) / unit) == np.floor(scaled))


def is_exact_in_any_order(call: Call, magnitude: Values, unit: float) -> Values:
    """Every partial sum is a multiple of `unit`, and small enough for the accumulator and the result to hold."""
    if call.chained or not unit:  # fusion may scale the terms first
        return False
    return magnitude <= unit * 2 / max(call.epsilon, call.arithmetic.accumulator.epsilon)


def _is_mask(call: Call, parameter: str) -> bool:
    return everywhere(call.raw(parameter), lambda part: (part == 0) | (part == 1))


def _combines_masks(call: Call) -> bool:
    return all(_is_mask(call, parameter) and not call.origin(parameter).open_terms for parameter in "ab")


def _multiplies_by_mask(call: Call) -> bool:
    return _is_mask(call, "a") or _is_mask(call, "b")


def _only_moves_the_point(call: Call) -> bool:
    """The integers and their differences fit the float type, and each scale is a power of two."""
    span = sum(max(abs(int(call.raw(name).min())), int(call.raw(name).max())) for name in ("input", "zeroPoint"))
    scale = call.value("scale")
    return bool(
        span <= 2 / call.epsilon
        and (np.frexp(scale)[0] == 0.5).all()
        and call.arithmetic.stored.smallest_normal <= scale.min()
        and span * scale.max() <= call.largest
    )


_EXACT_IN_GRAPH: dict[str, Callable[[Call], bool]] = {
    "add": _combines_masks,
    "sub": _combines_masks,
    "mul": _multiplies_by_mask,
    "dequantizeLinear": _only_moves_the_point,
}


def is_exact_in_graph(call: Call) -> bool:
    """Whether a float result is the same however it is computed or fused, and so earns no budget."""
    holds = _EXACT_IN_GRAPH.get(call.node.name)
    if not (holds and call.output_type.is_float and call.exact_inputs and holds(call)):
        return False
    smallest = call.arithmetic.stored.smallest_normal
    return everywhere(call.output, lambda part: ((size := np.abs(part)) == 0) | (smallest <= size) & (size < math.inf))
