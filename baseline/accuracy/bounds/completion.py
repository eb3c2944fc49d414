"""What holds for every operator, whatever its rule: WPT's budget, underflow, overflow and NaN."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.data_types import Array, Values, type_of
from ...core.location import Block
from ...ops.traits import Kind
from ..allowance import Tolerance
from ..compare import past_largest
from ..parts import everywhere, finite_size, part_of, parts
from .call import Call
from .rules import UNSPECIFIED, Rule, Summed, unspecified_where
from .subnormals import reads_subnormal, selection_error, with_flushed_inputs

_MASKS = "add"  # attention adds a hugely negative number to the scores that it hides


def complete(call: Call, output: Array, radius: Values, budget: Tolerance | None) -> Array | None:
    """A rule's radius, made whole. None if every element is exact."""
    if call.node.operator.traits.kind is Kind.MOVEMENT and (radius is None or np.shape(radius) == output.shape):
        return None if radius is None or not np.any(radius) else np.asarray(radius)
    return _gathered(output, lambda part: _completed(call, part_of(output, part), part_of(radius, part), budget))


def complete_pointwise(call: Call, rule: Rule, budget: Tolerance | None) -> Array | None:
    """Return the radius of an element-wise call."""

    def radius_of(part: Block) -> Values:
        block = call.part(part)
        radius = _completed(block, block.output, rule.radius(block), budget)
        if call.flushes_inputs and (mask := reads_subnormal(block)) is not None:
            # Only these elements are bounded again, so the others keep the tighter rules for exact inputs.
            flushed = with_flushed_inputs(block.elements(mask))
            # As in a graph, the operator's budget comes on top of the error of its inputs.
            widened = _completed(replace(flushed, chained=True), flushed.output, rule.radius(flushed), budget)
            radius = np.array(np.broadcast_to(radius, mask.shape), np.float64)
            radius[mask] = np.maximum(widened, selection_error(flushed))
        return radius

    return _gathered(call.output, radius_of)


def _gathered(output: Array, radius_of: Callable[[Block], Values]) -> Array | None:
    whole = None
    for part in parts(output.shape):
        radius = radius_of(part)
        if np.count_nonzero(radius):
            whole = np.zeros(output.shape) if whole is None else whole
            whole[part] = radius
    return whole


def _completed(call: Call, output: Array, radius: Values, budget: Tolerance | None) -> Values:
    radius = 0.0 if radius is None else radius
    if call.node.operator.traits.kind is Kind.MOVEMENT:
        return radius
    radius = unspecified_where(radius == np.inf, radius)
    if budget is None:
        return unspecified_where(np.isnan(output), radius) if call.output_type.is_float else radius
    size, underflow = finite_size(output), 0.0 if call.tight else call.arithmetic.underflow
    if call.chained:
        radius = _with_budget(call, output, size, radius, budget)
    elif not np.isfinite(output).all():
        radius = unspecified_where(np.isnan(output) | np.isnan(radius), np.where(np.isinf(output), 0.0, radius))
    # A result that rounds up to the smallest normal number is flushed too, by CPUs that check before rounding.
    may_underflow = (size <= call.smallest_normal + radius) & (call.chained | (size + radius > 0))
    return radius + underflow * may_underflow if may_underflow.any() else radius


def _with_budget(call: Call, output: Array, size: Array, radius: Values, budget: Tolerance) -> Values:
    ulps = 1 + (budget.value if budget.metric == "ULP" else 0)  # one more, since a backend may skip this rounding
    radius = radius + (size + radius) * math.expm1(min(ulps * call.epsilon, 100))
    radius = radius + (budget.value if budget.metric == "ATOL" else 0)
    may_overflow = ~np.isfinite(output) | (size + radius > call.largest)
    if call.node.name == _MASKS and may_overflow.any():
        is_masked = output + radius < -call.largest / 2
        return np.where(may_overflow, np.where(is_masked, np.inf, UNSPECIFIED), radius)
    return unspecified_where(may_overflow, radius)


def with_doubtful_overflow(call: Call, rule: Rule, budget: Tolerance, radii: list[Array | None]) -> list[Array | None]:
    """Where a lone result overflows by less than its allowance, a bound reaches back to the finite numbers."""
    if all(everywhere(output, lambda part: ~np.isinf(part)) for output in call.outputs):
        return radii
    floats = {parameter for parameter, name in call.node.operands() if type_of(call.values[name]).is_float}
    unrounded = call.apply_all(**{parameter: call.value(parameter) for parameter in floats})
    found = rule.radius(replace(call, outputs=unrounded))
    found = found.radius if isinstance(found, Summed) else found
    limit = past_largest(call.output)
    ulp, widened = limit - call.largest, []
    for i, (output, value, radius) in enumerate(zip(call.outputs, unrounded, radii)):
        own = found[i] if isinstance(found, list) else found
        allowance = np.maximum(0.0 if own is None else own, budget.value * (ulp if budget.metric == "ULP" else 1))
        lowest = np.abs(value) - allowance
        in_doubt = np.isinf(output) & (lowest < call.largest)
        if in_doubt.any():
            radius = np.asarray((0.0 if radius is None else radius) + np.where(in_doubt, limit - lowest + ulp / 2, 0.0))
        widened.append(radius)
    return widened
