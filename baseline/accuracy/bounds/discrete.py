"""Rules for integer results and discontinuous functions.

A result is exact, unless an input's interval contains a jump of the function. Then it is unspecified.
"""

import numpy as np

from ...core.data_types import Array, Values, convert, type_of
from .call import Call
from .rules import INTEGER_RULES, rule, unspecified_where


@rule("logicalAnd", "logicalOr", "logicalXor", "logicalNot", "isNaN", "isInfinite", pointwise=True)
@rule("max", "min", "relu", "clamp", "sign", pointwise=True, table=INTEGER_RULES)
def _any_unspecified(call: Call) -> Values:
    """Return NaN where any input of an element-wise operator is unspecified, and 0 elsewhere."""
    return sum(0.0 * call.radius(parameter) for parameter in call.node.operator.operands)


@rule("reduceAll", "reduceAny")
@rule("reduceMax", "reduceMin", table=INTEGER_RULES)
def _exact_reduction(call: Call) -> Values:
    return 0.0 if call.exact_inputs else call.apply("reduceMax", input=call.radius("input"))


@rule("add", "sub", "mul", "div", "abs", "neg", "prelu", pointwise=True, table=INTEGER_RULES)
def _integer_arithmetic(call: Call) -> Values:
    """Mark an integer result unspecified where it overflows."""
    unbounded = call.apply(**{parameter: call.value(parameter) for parameter in call.node.operator.operands})
    wrapped = ~(np.abs(unbounded - call.output) < 2.0 ** (call.output_type.bits - 1))
    return unspecified_where(wrapped, _any_unspecified(call))


@rule("pow", pointwise=True, table=INTEGER_RULES)
def _integer_power(call: Call) -> Values:
    return unspecified_where(call.raw("b") < 0, _integer_arithmetic(call))


@rule("reduceSum", "reduceL1", "reduceSumSquare", "cumulativeSum", table=INTEGER_RULES)
def _integer_sum(call: Call) -> Values:
    """Mark an integer sum unspecified if it overflows in some order of evaluation."""
    return unspecified_where(~(call.apply(input=call.max_abs("input")) < call.output_type.highest))


@rule("reduceProduct", table=INTEGER_RULES)
def _integer_product(call: Call) -> Values:
    """Mark an integer product unspecified if a partial product can overflow.

    Zeros count as 1, since a zero may be multiplied last.
    """
    return unspecified_where(~(call.apply(input=np.maximum(call.max_abs("input"), 1)) < call.output_type.highest))


@rule("equal", "notEqual", "greater", "greaterOrEqual", "lesser", "lesserOrEqual", pointwise=True)
def _comparison(call: Call) -> Values:
    if call.exact_inputs:
        return 0.0
    uncertainty = call.radius("a") + call.radius("b")
    return unspecified_where((uncertainty != 0) & ~(np.abs(call.value("a") - call.value("b")) > uncertainty))


@rule("floor", "ceil", "roundEven", "sign", pointwise=True)
def _step_function(call: Call) -> Values:
    if call.exact_inputs:
        return unspecified_where(np.isnan(call.raw("input")))
    low, high = (call.apply(input=end) for end in call.interval("input"))
    return unspecified_where(low != high, _any_unspecified(call))


@rule("cast", bound="0; either neighbour of a tie; unspecified out of an integer type's range", pointwise=True)
def _cast(call: Call) -> Values:
    """Bound a cast. A backend may not skip it, so only the input's radius, a tie or an underflow allows an error."""
    source, target = type_of(call.raw("input")), call.output_type
    if not target.is_float:
        if not source.is_float:
            return call.radius("input")
        low, high = map(np.trunc, call.interval("input"))
        lowest, highest = target.range
        in_range = (call.interval("input")[0] >= lowest) & (high < float(highest + 1))
        return unspecified_where((low != high) | ~in_range)
    low, high = call.interval("input")
    if source.is_bigint:  # `low` and `high` are float64, which cannot hold every 64-bit integer
        return call.radius("input") + _tie_allowance(call, low, call.output)
    if source.is_float and target.format.holds(source.format):
        return call.radius("input")
    rounded_low, rounded_high = convert(low, target.name), convert(high, target.name)
    radius = call.distance(rounded_low, rounded_high)
    radius = radius + _tie_allowance(call, low, rounded_low) + _tie_allowance(call, high, rounded_high) * (low != high)
    tiny = call.smallest_normal if call.arithmetic.flushing and target.is_arithmetic_float else 0.0
    return radius + tiny * ((np.abs(call.output) < tiny + radius) & ((low != 0) | (high != 0)))


def _tie_allowance(call: Call, exact: Array, rounded: Array) -> Values:
    """Return the distance to the other neighbour where `exact` is halfway between two floats, and 0 elsewhere.

    The spec asks for the nearest value, and at a tie both neighbours are nearest.
    """
    gap = 2 * (exact - rounded)
    other = rounded + gap
    is_tie = np.isfinite(other) & (convert(other, type_of(rounded).name) == other)
    return np.where(is_tie & (not call.tight), np.abs(gap), 0.0)


@rule("argMax", "argMin", bound="0; any index of a tie is right")
def _index_of_extreme(call: Call) -> Values:
    axis = call.node["axis"]
    candidates = extreme_candidates(call.node.name, call.raw("input"), call.radii[call.node["input"]], axis)
    return unspecified_where(candidates.sum(axis).reshape(call.output.shape) != 1)


_EXTREMES: dict[str, tuple[np.ufunc, int]] = {"argMax": (np.maximum, 1), "argMin": (np.minimum, -1)}


def extreme_candidates(operator: str, values: Array, radius: Array | None, axis: int) -> Array:
    """Return a mask of the elements whose index a correct argMax or argMin may return.

    A row along `axis` that holds a NaN has no such element.
    """
    extreme, sign = _EXTREMES[operator]
    with np.errstate(invalid="ignore"):
        if radius is None or not type_of(values).is_float:
            certain = radius is None or (radius == 0).all(axis, keepdims=True)
            return np.asarray((values == extreme.reduce(values, axis, keepdims=True)) & certain)
        signed, radius = values.astype(np.float64) * sign, unspecified_where(radius == np.inf, radius)
        return np.asarray(signed + radius >= (signed - radius).max(axis, keepdims=True))
