"""Integer results and discontinuities: exact, or unspecified where a radius straddles a jump."""

import numpy as np

from ...core.data_types import Array, Values, type_of
from .call import Call
from .rules import INTEGER_RULES, rule, unspecified_where


def _any_unspecified(call: Call) -> Values:
    """For an element-wise operator."""
    return sum(0.0 * call.radius(parameter) for parameter in call.node.operator.operands)


@rule("logicalAnd", "logicalOr", "logicalXor", "logicalNot", "isNaN", "isInfinite", pointwise=True)
@rule("max", "min", "relu", "clamp", "sign", pointwise=True, table=INTEGER_RULES)
def _exact(call: Call) -> Values:
    return _any_unspecified(call)


@rule("reduceAll", "reduceAny")
@rule("reduceMax", "reduceMin", table=INTEGER_RULES)
def _exact_reduction(call: Call) -> Values:
    return None if call.exact_inputs else call.apply("reduceMax", input=call.radius("input"))


@rule("add", "sub", "mul", "div", "abs", "neg", "prelu", pointwise=True, table=INTEGER_RULES)
def _integer_arithmetic(call: Call) -> Values:
    unbounded = call.apply(**{parameter: call.value(parameter) for parameter in call.node.operator.operands})
    wrapped = ~(np.abs(unbounded - call.output) < 2.0 ** (call.output_type.bits - 1))
    return unspecified_where(wrapped, _any_unspecified(call))


@rule("pow", pointwise=True, table=INTEGER_RULES)
def _integer_power(call: Call) -> Values:
    return unspecified_where(call.raw("b") < 0, _integer_arithmetic(call))


@rule("reduceSum", "reduceL1", "reduceSumSquare", "cumulativeSum", table=INTEGER_RULES)
def _integer_fold(call: Call) -> Values:
    """Unspecified if some order of evaluation overflows."""
    return unspecified_where(~(call.apply(input=call.reach("input")) < call.output_type.highest))


@rule("reduceProduct", table=INTEGER_RULES)
def _integer_product(call: Call) -> Values:
    """A zero may come last."""
    return unspecified_where(~(call.apply(input=np.maximum(call.reach("input"), 1)) < call.output_type.highest))


@rule("equal", "notEqual", "greater", "greaterOrEqual", "lesser", "lesserOrEqual", pointwise=True)
def _comparison(call: Call) -> Values:
    if call.exact_inputs:
        return None
    reach = call.radius("a") + call.radius("b")
    return unspecified_where((reach != 0) & ~(np.abs(call.value("a") - call.value("b")) > reach))


@rule("floor", "ceil", "roundEven", "sign", pointwise=True)
def _staircase(call: Call) -> Values:
    if call.exact_inputs:
        return unspecified_where(np.isnan(call.raw("input")))
    low, high = (call.apply(input=end) for end in call.ends("input"))
    return unspecified_where(low != high, _any_unspecified(call))


@rule("cast", bound="0; either neighbour of a tie; unspecified out of an integer type's range", pointwise=True)
def _cast(call: Call) -> Values:
    """An explicit cast must happen, so only the input's own doubt, a tie or an underflow earns a radius."""
    source, target = type_of(call.raw("input")), call.output_type
    if not target.is_float:
        if not source.is_float:
            return call.radius("input")
        low, high = map(np.trunc, call.ends("input"))
        lowest, highest = target.range
        in_range = (call.ends("input")[0] >= lowest) & (high < float(highest + 1))
        return unspecified_where((low != high) | ~in_range)
    low, high = call.ends("input")
    if source.is_bigint:  # float64 could not hold it
        return call.radius("input") + _tie_allowance(call, low, call.output)
    if source.is_float and source.bits <= target.bits:
        return call.radius("input")
    radius = call.distance(low.astype(target.dtype), high.astype(target.dtype)) + _tie_allowance(
        call, low, low.astype(target.dtype)
    )
    radius = radius + _tie_allowance(call, high, high.astype(target.dtype)) * (low != high)
    tiny = call.arithmetic.stored.smallest_normal * call.arithmetic.flushing
    return radius + tiny * ((np.abs(call.output) < tiny + radius) & ((low != 0) | (high != 0)))


def _tie_allowance(call: Call, exact: Array, rounded: Array) -> Values:
    """The spec says "nearest", and at a tie both neighbours are."""
    gap = 2 * (exact - rounded)
    other = rounded + gap
    is_tie = np.isfinite(other) & (other.astype(rounded.dtype) == other)
    return np.where(is_tie & (not call.tight), np.abs(gap), 0.0)


@rule("argMax", "argMin", bound="0; any position of a tie is right")
def _index_of_extreme(call: Call) -> Values:
    rivals = contenders(call.node.name, call.raw("input"), call.radii[call.node["input"]], call.node["axis"])
    return unspecified_where(rivals.sum(call.node["axis"]).reshape(call.output.shape) != 1)


_EXTREMES: dict[str, tuple[np.ufunc, int]] = {"argMax": (np.maximum, 1), "argMin": (np.minimum, -1)}


def contenders(operator: str, values: Array, radius: Array | None, axis: int) -> Array:
    """The elements that a correct argMax or argMin may point to. A NaN leaves its lane with none."""
    extreme, sign = _EXTREMES[operator]
    with np.errstate(invalid="ignore"):
        if radius is None or not type_of(values).is_float:
            certain = radius is None or (radius == 0).all(axis, keepdims=True)
            return np.asarray((values == extreme.reduce(values, axis, keepdims=True)) & certain)
        signed, radius = values.astype(np.float64) * sign, unspecified_where(radius == np.inf, radius)
        return np.asarray(signed + radius >= (signed - radius).max(axis, keepdims=True))
