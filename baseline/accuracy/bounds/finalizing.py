"""The additions that every rule's radius gets: WPT's budget, underflow, overflow and NaN."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.data_types import Array, Values, type_of
from ...core.location import Block
from ..allowance import Tolerance
from ..compare import past_largest
from ..parts import everywhere, finite_magnitude, part_of, parts
from .call import Call
from .rules import UNSPECIFIED, Rule, unspecified_where
from .subnormals import reads_subnormal, selection_error, with_flushed_inputs


def finalize(call: Call, output: Array, radius: Values, budget: Tolerance | None) -> Array | None:
    """Return the final radius of an output from the radius that its rule gave, or None if the output is exact."""
    if call.is_movement and np.shape(radius) == output.shape:
        return np.asarray(radius) if np.any(radius) else None
    return _assembled(output, lambda part: _finalized(call, part_of(output, part), part_of(radius, part), budget))


def finalize_pointwise(call: Call, rule: Rule, budget: Tolerance | None) -> Array | None:
    """Run an element-wise rule block by block, and return the final radius, or None if the output is exact."""

    def radius_of(part: Block) -> Values:
        block = call.part(part)
        radius = _finalized(block, block.output, rule.radius(block), budget)
        if call.flushes_inputs and (mask := reads_subnormal(block)) is not None:
            # Only these elements are bounded again, so the others keep the tighter rules for exact inputs.
            flushed = with_flushed_inputs(block.map_arrays(lambda array: np.broadcast_to(array, mask.shape)[mask]))
            # As in a graph, the operator's budget comes on top of the error of its inputs.
            widened = _finalized(replace(flushed, chained=True), flushed.output, rule.radius(flushed), budget)
            radius = np.array(np.broadcast_to(radius, mask.shape), np.float64)
            radius[mask] = np.maximum(widened, selection_error(flushed))
        return radius

    return _assembled(call.output, radius_of)


def _assembled(output: Array, radius_of: Callable[[Block], Values]) -> Array | None:
    """Return the radius of an output from those of its blocks, or None if they are all zero."""
    whole = None
    for part in parts(output.shape):
        radius = radius_of(part)
        if np.count_nonzero(radius):
            whole = np.zeros(output.shape) if whole is None else whole
            whole[part] = radius
    return whole


def _finalized(call: Call, output: Array, radius: Values, budget: Tolerance | None) -> Values:
    """Return the final radius of one block of an output."""
    if call.is_movement:
        return radius
    radius = unspecified_where(radius == np.inf, radius)
    if budget is None:
        return unspecified_where(np.isnan(output), radius) if call.output_type.is_float else radius
    size, underflow = finite_magnitude(output), 0.0 if call.tight else call.arithmetic.underflow
    if call.chained:
        radius = _with_budget(call, output, size, radius, budget)
    elif not np.isfinite(output).all():
        radius = unspecified_where(np.isnan(output) | np.isnan(radius), np.where(np.isinf(output), 0.0, radius))
    # A result that rounds up to the smallest normal number is flushed too, by CPUs that check before rounding.
    may_underflow = (size <= call.smallest_normal + radius) & (call.chained | (size + radius > 0))
    return radius + underflow * may_underflow if may_underflow.any() else radius


def _with_budget(call: Call, output: Array, size: Array, radius: Values, budget: Tolerance) -> Values:
    """Add WPT's budget to a radius, and mark the elements that may overflow as unspecified."""
    ulps = 1 + (budget.value if budget.metric == "ULP" else 0)  # one more, since a backend may skip this rounding
    radius = radius + (size + radius) * math.expm1(min(ulps * call.epsilon, 100))
    radius = radius + (budget.value if budget.metric == "ATOL" else 0)
    may_overflow = ~np.isfinite(output) | (size + radius > call.largest)
    if call.node.name == "add" and may_overflow.any():  # attention hides a score by adding a huge negative number
        is_masked = output + radius < -call.largest / 2
        return np.where(may_overflow, np.where(is_masked, np.inf, UNSPECIFIED), radius)
    return unspecified_where(may_overflow, radius)


def allow_borderline_overflow(
    call: Call, rule: Rule, budget: Tolerance, radii: list[Array | None]
) -> list[Array | None]:
    """Widen the radii of a single operator's infinite results so that a finite result can pass.

    This applies only where the unrounded value overflows by less than the allowed error.
    """
    if all(everywhere(output, lambda part: ~np.isinf(part)) for output in call.outputs):
        return radii
    floats = {parameter for parameter, name in call.node.operands() if type_of(call.values[name]).is_arithmetic_float}
    unrounded = call.apply_all(**{parameter: call.value(parameter) for parameter in floats})
    own_radii = rule.evaluate(replace(call, outputs=unrounded))[0]
    limit = past_largest(call.output)
    ulp, widened = limit - call.largest, []
    for output, value, own, radius in zip(call.outputs, unrounded, own_radii, radii):
        allowance = np.maximum(own, budget.value * (ulp if budget.metric == "ULP" else 1))
        lowest = np.abs(value) - allowance
        if (may_be_finite := np.isinf(output) & (lowest < call.largest)).any():
            extra = np.where(may_be_finite, limit - lowest + ulp / 2, 0.0)
            radius = extra if radius is None else np.asarray(radius + extra)
        widened.append(radius)
    return widened
