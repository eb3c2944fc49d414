"""Integer results and discontinuities: exact, or unspecified where a radius straddles a jump."""

import numpy as np

from ...core.data_types import TYPES, Array, Values, data_type_of, is_float
from .step import INTEGER_RULES, PRECISIONS, Step, rule, unspecified_where


def _any_unspecified(step: Step) -> Values:
    """For an element-wise operator."""
    return sum(0.0 * step.radius(parameter) for parameter in step.node.operator.operands)


@rule("logicalAnd", "logicalOr", "logicalXor", "logicalNot", "isNaN", "isInfinite")
@rule("max", "min", "relu", "clamp", "sign", table=INTEGER_RULES)
def _exact(step: Step) -> Values:
    return _any_unspecified(step)


@rule("reduceAll", "reduceAny")
@rule("reduceMax", "reduceMin", table=INTEGER_RULES)
def _exact_reduction(step: Step) -> Values:
    return None if step.exact_inputs else step.apply("reduceMax", input=step.radius("input"))


@rule("add", "sub", "mul", "div", "pow", "abs", "neg", "prelu", table=INTEGER_RULES)
def _integer_arithmetic(step: Step) -> Values:
    unbounded = step.apply(**{parameter: step.value(parameter) for parameter in step.node.operator.operands})
    wrapped = ~(np.abs(unbounded - step.output) < 2.0 ** (8 * step.output.itemsize - 1))
    if step.node.name == "pow":
        wrapped = wrapped | (step.raw("b") < 0)
    return unspecified_where(wrapped, _any_unspecified(step))


@rule("reduceSum", "reduceL1", "reduceSumSquare", "reduceProduct", "cumulativeSum", table=INTEGER_RULES)
def _integer_fold(step: Step) -> Values:
    """Unspecified if some order of evaluation overflows."""
    size = np.maximum(step.size("input"), step.node.name == "reduceProduct") + step.radius("input")
    return unspecified_where(~(step.apply(input=size) < TYPES[data_type_of(step.output)].highest))


@rule("equal", "notEqual", "greater", "greaterOrEqual", "lesser", "lesserOrEqual")
def _comparison(step: Step) -> Values:
    if step.exact_inputs:
        return None
    reach = step.radius("a") + step.radius("b")
    return unspecified_where((reach != 0) & ~(np.abs(step.value("a") - step.value("b")) > reach))


@rule("floor", "ceil", "roundEven", "sign")
def _staircase(step: Step) -> Values:
    if step.exact_inputs:
        return unspecified_where(np.isnan(step.raw("input")))
    low, high = (step.apply(input=end) for end in step.ends("input"))
    return unspecified_where(low != high, _any_unspecified(step))


@rule("cast")
def _cast(step: Step) -> Values:
    """An explicit cast must happen, so only the input's own doubt, a tie or an underflow earns a radius."""
    source, target = data_type_of(step.raw("input")), data_type_of(step.output)
    if not is_float(target):
        if not is_float(source):
            return step.radius("input")
        low, high = map(np.trunc, step.ends("input"))
        lowest, highest = TYPES[target].range
        in_range = (step.ends("input")[0] >= lowest) & (high < float(highest + 1))
        return unspecified_where((low != high) | ~in_range)
    low, high = step.ends("input")
    if not is_float(source) and step.raw("input").itemsize == 8:  # float64 could not hold it
        return step.radius("input") + _tie_allowance(step, low, step.output)
    if source == target or (source, target) == ("float16", "float32"):
        return step.radius("input")
    radius = step.distance(low.astype(target), high.astype(target)) + _tie_allowance(step, low, low.astype(target))
    radius = radius + _tie_allowance(step, high, high.astype(target)) * (low != high)
    tiny = PRECISIONS[target].tiny
    return radius + tiny * ((np.abs(step.output) < tiny + radius) & ((low != 0) | (high != 0)))


def _tie_allowance(step: Step, exact: Array, rounded: Array) -> Values:
    """The spec says "nearest", and at a tie both neighbours are."""
    gap = 2 * (exact - rounded)
    other = rounded + gap
    is_tie = np.isfinite(other) & (other.astype(rounded.dtype) == other)
    return np.where(is_tie & (not step.sharp), np.abs(gap), 0.0)


@rule("quantizeLinear")
def _quantize(step: Step) -> Values:
    scale, zero = per_element(step, step.value("scale")), per_element(step, step.value("zeroPoint"))
    doubt = per_element(step, step.full_radius("scale") + step.full_radius("zeroPoint"))
    quotient = step.value("input") / scale
    # Dividing by a power of two is exact. Otherwise a backend may multiply by a rounded reciprocal.
    rounding = np.where((np.frexp(scale)[0] == 0.5) | np.isinf(quotient), 0.0, 1.5 * step.epsilon * np.abs(quotient))
    reach = step.radius("input") / scale + rounding
    lowest, highest = TYPES[data_type_of(step.output)].range
    low, high = (np.clip(np.rint(end) + zero, lowest, highest) for end in (quotient - reach, quotient + reach))
    # The spec's decomposition adds the zero point in the input's type, which may not hold the sum.
    size = np.abs(zero) + np.abs(step.output.astype(np.float64))
    lost = np.where(size > 2 / step.epsilon, size * step.epsilon, 0.0)
    overflows = (step.output.itemsize > 1) & (np.maximum(size, np.abs(quotient)) > step.precision.largest)
    return unspecified_where((doubt != 0) | ~(scale > 0) | overflows, high - low + lost)


@rule("dequantizeLinear")
def _dequantize(step: Step) -> Values:
    steps_off = step.radius("input") + per_element(step, step.full_radius("zeroPoint"))
    span = step.size("input") + per_element(step, step.size("zeroPoint")) + steps_off
    scale = per_element(step, step.value("scale"))
    radius = span * (step.epsilon * scale + per_element(step, step.full_radius("scale")))
    radius = radius + steps_off * scale
    return unspecified_where(~(scale > 0) | (span > step.precision.largest), radius)


def per_element(step: Step, by_block: Array) -> Array:
    for axis, size in enumerate(step.output.shape):
        if by_block.shape[axis] not in (1, size):
            by_block = by_block.repeat(size // by_block.shape[axis], axis)
    return by_block


@rule("argMax", "argMin")
def _index_of_extreme(step: Step) -> Values:
    rivals = contenders(step.node.name, step.raw("input"), step.radius("input"), step.node["axis"])
    return unspecified_where(rivals.sum(step.node["axis"]).reshape(step.output.shape) != 1)


def contenders(operator: str, values: Array, radius: Values, axis: int) -> Array:
    """The elements that a correct argMax or argMin may point to. A NaN leaves its lane with none."""
    if values.dtype.kind != "f":
        best = (values.max if operator == "argMax" else values.min)(axis, keepdims=True)
        certain = (radius + np.zeros(values.shape) == 0).all(axis, keepdims=True)
        return np.asarray((values == best) & certain)
    signed = values.astype(np.float64) * (1 if operator == "argMax" else -1)
    return np.asarray(signed + radius >= (signed - radius).max(axis, keepdims=True))
