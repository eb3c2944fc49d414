"""Reductions and pooling: errors in proportion to the sum of the terms' magnitudes."""

# ruff: noqa: RUF001 (the bounds are written with a Greek gamma)

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ...core.data_types import Array, Values
from ...core.location import Block
from ..parts import assemble, everywhere, finite_size, part_of
from ..profile import FLOAT32
from .call import Call
from .exactness import is_exact_in_any_order, unit_of
from .rules import INTEGER_RULES, Summed, rule, unspecified_where
from .subnormals import is_subnormal, selection_error
from .terms import LONG_SUM, RESCALING, has_narrow_long_sum, if_few, is_sparse, nonzero, weighty_terms

_EMPTY = "unspecified for a window wholly in padding"


def _unless_overflowing(call: Call, radius: Values, largest_sum: Values) -> Values:
    return unspecified_where(largest_sum > call.arithmetic.accumulator.largest, radius)


def _each(call: Call, function: Callable[[Array, Values], Values]) -> Array:
    """An element-wise function of the input's magnitude and radius."""
    values, radius = call.raw("input"), call.radius("input")
    return assemble(values.shape, lambda part: function(finite_size(values[part]), part_of(radius, part)))


def _rounding_terms(call: Call, total: Callable[..., Array]) -> tuple[Values, Values, bool]:
    """For each element of `total`: how many terms round, and the spread of them all. Then whether they are sparse."""
    spread = 0.0 if call.exact_inputs else total(input=call.radius("input"))
    if not is_sparse(call, "input"):
        return call.terms, spread, False
    # Adding what should have been zero costs at most its own size again.
    return total(input=nonzero(call, "input")), 2 * spread, True


@rule("reduceSum", "reduceL1", bound="`γ Σ|x|`")
def _sum(call: Call) -> Values:
    return _summed(call, call.apply)


def _summation_error(call: Call, terms: Values, magnitude: Values, may_cancel: bool) -> Values:
    """Return the error of adding the terms. A partial sum of normal numbers underflows only if they cancel."""
    rounding = call.arithmetic.gamma(terms) * magnitude
    return rounding + call.arithmetic.sum_underflow(terms, magnitude) if may_cancel else rounding


def _may_cancel(call: Call) -> bool:
    return call.node.name != "reduceL1" and not everywhere(call.raw("input"), lambda part: ~(part < 0))


def _summed(call: Call, total: Callable[..., Array]) -> Summed:
    magnitude = total(input=call.reach("input"))
    terms, spread, sparse = _rounding_terms(call, total)
    is_exact = call.exact_inputs and is_exact_in_any_order(call, magnitude, unit_of(call.raw("input")))
    may_cancel = _may_cancel(call)

    def radius(part: Block) -> Values:
        rounding = _summation_error(call, part_of(terms, part), magnitude[part], may_cancel)
        rounding *= ~part_of(np.bool_(is_exact), part)
        return _unless_overflowing(call, rounding + part_of(spread, part), magnitude[part])

    replaces_budget = sparse or (call.terms > LONG_SUM and bool(np.all(is_exact)))
    return Summed(assemble(magnitude.shape, radius), int(np.max(terms)), replaces_budget)


@rule("cumulativeSum", bound="`γ Σ|x|`, with the current value even in an exclusive scan, which may subtract it")
def _scan(call: Call) -> Values:
    return _summed(call, partial(call.apply, exclusive=None))


@rule("reduceMean", bound="`γ mean|x|`")
@rule("averagePool2d", bound=f"`γ mean|x|`; {_EMPTY}")
def _mean(call: Call) -> Values:
    magnitude = call.apply(input=call.reach("input"))
    terms, spread, sparse = _rounding_terms(call, call.apply)
    relative = call.arithmetic.gamma(call.terms)
    if sparse:  # a running mean rounds at every term, but is kept in float32
        terms = np.ceil(terms * call.terms)
        relative = np.minimum(relative, call.arithmetic.gamma(terms) + call.terms * FLOAT32.epsilon / 2)
    radius = spread + relative * magnitude + _lost_to_scaling(call, terms)
    radius = _unless_overflowing(call, radius, call.terms * magnitude) + _empty_windows(call)
    return Summed(radius, int(np.max(terms)), sparse)


def _lost_to_scaling(call: Call, terms: Values) -> Values:
    """Terms may be divided before they are added, and underflow. So may a partial sum that nearly cancels."""
    arithmetic = call.arithmetic
    smallest = arithmetic.accumulator.smallest_normal
    unit = unit_of(call.raw("input")) if call.exact_inputs and call.terms > LONG_SUM else 0.0
    if unit / call.terms >= 2 * smallest:  # whatever does not cancel is a normal number, and the rest is rounding
        return terms * smallest * arithmetic.accumulator.epsilon
    return terms * arithmetic.term_underflow


def _lost_squares(call: Call, size: Array, radius: Values) -> Values:
    """What underflow takes from each square."""
    may_underflow = np.square(np.maximum(size - radius, 0)) < call.arithmetic.accumulator.smallest_normal
    return may_underflow * np.minimum(np.square(size + radius), call.arithmetic.term_underflow)


@rule("reduceL2", bound="`γ y`, and the squares that underflow")
@rule("l2Pool2d", bound=f"`γ y`, and the squares that underflow; {_EMPTY}")
def _norm(call: Call) -> Values:
    norm, sparse = finite_size(call.output), is_sparse(call, "input")
    terms = np.rint(np.square(call.apply(input=nonzero(call, "input")))) if sparse else call.terms
    spread = 0.0 if call.exact_inputs else call.apply(input=call.radius("input")) * (1 + sparse)
    lost = np.square(call.apply(input=_each(call, lambda size, radius: np.sqrt(_lost_squares(call, size, radius)))))
    by_underflow = np.where(lost > 0, lost / np.maximum(norm, np.sqrt(lost)), 0.0)
    radius = spread + call.arithmetic.gamma(terms) * (norm + spread) + by_underflow
    radius = _unless_overflowing(call, radius, np.square(norm + radius)) + _empty_windows(call)
    return Summed(radius, 0, sparse)


@rule("reduceSumSquare", bound="`γ y`, and the squares that underflow")
def _sum_of_squares(call: Call) -> Values:
    total, size = partial(call.apply, "reduceSum"), finite_size(call.output)
    sparse = is_sparse(call, "input")
    terms = total(input=nonzero(call, "input")) if sparse else call.terms
    spread = 0.0 if call.exact_inputs else total(input=_each(call, lambda x, r: (2 * x + r) * r)) * (1 + sparse)
    lost = total(input=_each(call, partial(_lost_squares, call)))
    is_exact = call.exact_inputs and is_exact_in_any_order(call, size, unit_of(call.raw("input")) ** 2)
    radius = np.where(is_exact, 0.0, spread + call.arithmetic.gamma(terms) * (size + spread) + lost)
    return Summed(radius, int(np.max(terms)), sparse or (call.terms > LONG_SUM and bool(np.all(is_exact))))


@rule("reduceLogSum", bound="`-log(1 - γ Σ|x| / Σx) + F + 2 ε |y|`: the sum's relative error, made absolute")
def _log_of_sum(call: Call) -> Values:
    total = partial(call.apply, "reduceSum")
    magnitude = total(input=call.reach("input"))
    terms, spread, sparse = _rounding_terms(call, total)
    error = spread + _summation_error(call, terms, magnitude, _may_cancel(call))
    relative = error / np.abs(total(input=call.value("input")))
    own = call.function_error + 2 * call.epsilon * finite_size(call.output)
    return Summed(_unless_overflowing(call, own - np.log1p(-relative), magnitude), 0, sparse)


@rule("reduceLogSumExp", bound="`γ + 2 F + 2 ε (|y| + log n)`: one `exp`, one `log`, and adding the maximum back")
def _log_sum_exp(call: Call) -> Values:
    spread = 0.0 if call.exact_inputs else call.apply("reduceMax", input=call.radius("input"))
    terms = _exponential_terms(call) if has_narrow_long_sum(call.arithmetic, call.terms) else call.terms
    own = call.arithmetic.gamma(terms) + 2 * call.function_error
    radius = spread + own + 2 * call.epsilon * (finite_size(call.output) + math.log(call.terms))
    return Summed(radius, 0, np.max(terms) < call.terms)


def _exponential_terms(call: Call) -> Values:
    axes, (low, high) = tuple(call.resolved["axes"]), call.ends("input")
    peak = low.max(axes, keepdims=True)
    shares = np.exp(high - peak) / np.exp(low - peak).sum(axes, keepdims=True)
    return weighty_terms(call.arithmetic, shares, axes, RESCALING).reshape(call.output.shape)


@rule("reduceProduct", bound="`γ |y|`, and the partial products that underflow")
def _product(call: Call) -> Values:
    spread: Values = 0.0
    if not call.exact_inputs:
        farthest = call.distance(np.copysign(call.apply(input=call.reach("input")), call.output))
        spread = np.where(call.apply("reduceSum", input=call.radius("input")) == 0, 0.0, farthest)
    highest = call.apply(input=_each(call, lambda size, radius: np.maximum(size + radius, 1)))
    lowest = call.apply(input=_each(call, lambda size, radius: np.where(size > 0, np.minimum(size, 1), 1)))
    rounding = _each(call, lambda size, radius: (size != 1) | (radius != 0))  # a factor of 1 or -1 does not round
    terms = if_few(call.apply("reduceSum", input=rounding), call.terms)
    total = spread + call.arithmetic.gamma(terms) * (finite_size(call.output) + spread)
    may_underflow = lowest < call.arithmetic.accumulator.smallest_normal
    radius = _unless_overflowing(call, total + may_underflow * call.arithmetic.term_underflow * highest, highest)
    return Summed(radius, 0, np.max(terms) < call.terms)


@rule("reduceMax", "reduceMin")
def _extreme(call: Call) -> Values:
    if call.exact_inputs:
        return None
    spread = call.distance(*(call.apply(input=end) for end in call.ends("input")))
    if call.flushes_inputs and (subnormal := is_subnormal(call.raw("input"))).any():
        sign = -1.0 if call.node.name == "reduceMin" else 1.0
        spread = np.maximum(spread, (call.apply(input=sign * subnormal) != 0) * selection_error(call))
    return spread


@rule("maxPool2d", bound=f"0; {_EMPTY}")
def _largest_in_window(call: Call) -> Values:
    return _empty_windows(call) + (0.0 if call.exact_inputs else _extreme(call))


@rule("maxPool2d", table=INTEGER_RULES)
def _largest_integer_in_window(call: Call) -> Values:
    return _empty_windows(call) + (0.0 if call.exact_inputs else call.apply(input=call.radius("input")))


def _empty_windows(call: Call) -> Values:
    """Platforms disagree about a window that lies wholly in padding."""
    if not any(map(call.given, ("padding", "outputShapeRounding", "outputSizes"))):
        return 0.0
    plane = [size if letter in "hw" else 1 for letter, size in zip(call.node["layout"], call.raw("input").shape)]
    return unspecified_where(call.apply("maxPool2d", input=np.ones(plane, np.uint8)) == 0)
