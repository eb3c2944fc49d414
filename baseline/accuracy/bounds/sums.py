"""Rules for reductions and pooling. The error of a sum is proportional to the sum of its terms' magnitudes."""

# ruff: noqa: RUF001 (the bounds are written with a Greek gamma)

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ...core.data_types import Array, Values
from ...core.location import Block
from ..parts import assemble, everywhere, finite_magnitude, part_of
from ..profile import FLOAT32
from .call import Call
from .exactness import common_unit, is_exact_in_any_order
from .rules import INTEGER_RULES, SumBound, rule, unspecified_where
from .subnormals import is_subnormal, selection_error
from .terms import (
    LONG_SUM,
    ONLINE_SOFTMAX_ROUNDINGS,
    effective_terms,
    is_long_narrow_sum,
    is_sparse,
    nonzero,
    propagation_factor,
    sparse_count_or_all,
)

_EMPTY = "unspecified for a window wholly in padding"


def _unspecified_on_overflow(call: Call, radius: Values, largest_sum: Values) -> Values:
    return unspecified_where(largest_sum > call.arithmetic.accumulator.largest, radius)


def _map_input(call: Call, function: Callable[[Array, Values], Values]) -> Array:
    """Return `function(magnitude, radius)` for each element of the input."""
    values, radius = call.raw("input"), call.radius("input")
    return assemble(values.shape, lambda part: function(finite_magnitude(values[part]), part_of(radius, part)))


def _rounding_terms(call: Call, total: Callable[..., Array]) -> tuple[Values, Values, bool]:
    """Return how many terms of each sum can round, the error propagated from them, and whether they are sparse.

    `total` computes the sums from an input.
    """
    propagated = 0.0 if call.exact_inputs else total(input=call.radius("input"))
    sparse = is_sparse(call, "input")
    terms = total(input=nonzero(call, "input")) if sparse else call.terms
    return terms, propagated * propagation_factor(sparse), sparse


def _summation_error(call: Call, terms: Values, magnitude: Values, may_cancel: bool) -> Values:
    """Return the error of adding the terms. A partial sum of normal numbers underflows only if they cancel."""
    rounding = call.arithmetic.gamma(terms) * magnitude
    return rounding + call.arithmetic.sum_underflow(terms, magnitude) if may_cancel else rounding


def _may_cancel(call: Call) -> bool:
    return call.node.name != "reduceL1" and not everywhere(call.raw("input"), lambda part: ~(part < 0))


@rule("reduceSum", "reduceL1", bound="`γ Σ|x|`")
@rule("cumulativeSum", bound="`γ Σ|x|`, including the current element, since an exclusive scan may subtract it")
def _sum(call: Call) -> Values:
    total = partial(call.apply, exclusive=None)
    magnitude = total(input=call.max_abs("input"))
    terms, propagated, sparse = _rounding_terms(call, total)
    is_exact = call.exact_inputs and is_exact_in_any_order(call, magnitude, common_unit(call.raw("input")))
    may_cancel = _may_cancel(call)

    def radius(part: Block) -> Values:
        rounding = _summation_error(call, part_of(terms, part), magnitude[part], may_cancel)
        rounding *= ~part_of(np.bool_(is_exact), part)
        return _unspecified_on_overflow(call, rounding + part_of(propagated, part), magnitude[part])

    replaces_budget = sparse or (call.terms > LONG_SUM and bool(np.all(is_exact)))
    return SumBound(assemble(magnitude.shape, radius), int(np.max(terms)), replaces_budget)


@rule("reduceMean", bound="`γ mean|x|`")
@rule("averagePool2d", bound=f"`γ mean|x|`; {_EMPTY}")
def _mean(call: Call) -> Values:
    magnitude = call.apply(input=call.max_abs("input"))
    terms, propagated, sparse = _rounding_terms(call, call.apply)
    relative = call.arithmetic.gamma(call.terms)
    if sparse:  # a running mean rounds even at a zero term, but engines keep it in float32
        terms = np.ceil(terms * call.terms)
        relative = np.minimum(relative, call.arithmetic.gamma(terms) + call.terms * FLOAT32.epsilon / 2)
    radius = propagated + relative * magnitude + _scaling_underflow(call, terms)
    radius = _unspecified_on_overflow(call, radius, call.terms * magnitude) + _empty_windows(call)
    return SumBound(radius, int(np.max(terms)), sparse)


def _scaling_underflow(call: Call, terms: Values) -> Values:
    """Return what a mean can lose to underflow, in terms that are divided first or in sums that nearly cancel."""
    arithmetic = call.arithmetic
    smallest = arithmetic.accumulator.smallest_normal
    unit = common_unit(call.raw("input")) if call.exact_inputs and call.terms > LONG_SUM else 0.0
    if unit / call.terms >= 2 * smallest:  # each partial sum is then a normal number or a mere rounding error
        return terms * smallest * arithmetic.accumulator.epsilon
    return terms * arithmetic.term_underflow


def _square_underflow(call: Call, size: Array, radius: Values) -> Values:
    """Return what the square of each element can lose to underflow."""
    may_underflow = np.square(np.maximum(size - radius, 0)) < call.arithmetic.accumulator.smallest_normal
    return may_underflow * np.minimum(np.square(size + radius), call.arithmetic.term_underflow)


@rule("reduceL2", bound="`γ y`, and the squares that underflow")
@rule("l2Pool2d", bound=f"`γ y`, and the squares that underflow; {_EMPTY}")
def _norm(call: Call) -> Values:
    norm = finite_magnitude(call.output)
    terms, propagated, sparse = _rounding_terms(call, call.apply)
    terms = np.rint(np.square(terms)) if sparse else terms  # the norm of n ones is sqrt(n)
    lost_roots = _map_input(call, lambda size, radius: np.sqrt(_square_underflow(call, size, radius)))
    lost = np.square(call.apply(input=lost_roots))
    by_underflow = np.where(lost > 0, lost / np.maximum(norm, np.sqrt(lost)), 0.0)
    radius = propagated + call.arithmetic.gamma(terms) * (norm + propagated) + by_underflow
    radius = _unspecified_on_overflow(call, radius, np.square(norm + radius)) + _empty_windows(call)
    return SumBound(radius, 0, sparse)


@rule("reduceSumSquare", bound="`γ y`, and the squares that underflow")
def _sum_of_squares(call: Call) -> Values:
    total, size = partial(call.apply, "reduceSum"), finite_magnitude(call.output)
    sparse = is_sparse(call, "input")
    terms = total(input=nonzero(call, "input")) if sparse else call.terms
    propagated = 0.0 if call.exact_inputs else total(input=_map_input(call, lambda x, r: (2 * x + r) * r))
    propagated *= propagation_factor(sparse)
    lost = total(input=_map_input(call, partial(_square_underflow, call)))
    is_exact = call.exact_inputs and is_exact_in_any_order(call, size, common_unit(call.raw("input")) ** 2)
    radius = np.where(is_exact, 0.0, propagated + call.arithmetic.gamma(terms) * (size + propagated) + lost)
    return SumBound(radius, int(np.max(terms)), sparse or (call.terms > LONG_SUM and bool(np.all(is_exact))))


@rule("reduceLogSum", bound="`-log(1 - γ Σ|x| / Σx) + F + 2 ε |y|`: the sum's relative error, made absolute")
def _log_of_sum(call: Call) -> Values:
    total = partial(call.apply, "reduceSum")
    magnitude = total(input=call.max_abs("input"))
    terms, propagated, sparse = _rounding_terms(call, total)
    error = propagated + _summation_error(call, terms, magnitude, _may_cancel(call))
    relative = error / np.abs(total(input=call.value("input")))
    own = call.function_error + 2 * call.epsilon * finite_magnitude(call.output)
    return SumBound(_unspecified_on_overflow(call, own - np.log1p(-relative), magnitude), 0, sparse)


@rule("reduceLogSumExp", bound="`γ + 2 F + 2 ε (|y| + log n)`: one `exp`, one `log`, and adding the maximum back")
def _log_sum_exp(call: Call) -> Values:
    propagated = 0.0 if call.exact_inputs else call.apply("reduceMax", input=call.radius("input"))
    terms = _exponential_terms(call) if is_long_narrow_sum(call.arithmetic, call.terms) else call.terms
    own = call.arithmetic.gamma(terms) + 2 * call.function_error
    radius = propagated + own + 2 * call.epsilon * (finite_magnitude(call.output) + math.log(call.terms))
    return SumBound(radius, 0, np.max(terms) < call.terms)


def _exponential_terms(call: Call) -> Values:
    """Return the effective number of roundings in each sum of exponentials."""
    axes, (low, high) = tuple(call.resolved["axes"]), call.interval("input")
    peak = low.max(axes, keepdims=True)
    shares = np.exp(high - peak) / np.exp(low - peak).sum(axes, keepdims=True)
    return effective_terms(call.arithmetic, shares, axes, ONLINE_SOFTMAX_ROUNDINGS).reshape(call.output.shape)


@rule("reduceProduct", bound="`γ |y|`, and the partial products that underflow")
def _product(call: Call) -> Values:
    propagated: Values = 0.0
    if not call.exact_inputs:
        farthest = call.distance(np.copysign(call.apply(input=call.max_abs("input")), call.output))
        propagated = np.where(call.apply("reduceSum", input=call.radius("input")) == 0, 0.0, farthest)
    highest = call.apply(input=_map_input(call, lambda size, radius: np.maximum(size + radius, 1)))
    lowest = call.apply(input=_map_input(call, lambda size, radius: np.where(size > 0, np.minimum(size, 1), 1)))
    rounding = _map_input(call, lambda size, radius: (size != 1) | (radius != 0))  # a factor of 1 or -1 does not round
    terms = sparse_count_or_all(call.apply("reduceSum", input=rounding), call.terms)
    total = propagated + call.arithmetic.gamma(terms) * (finite_magnitude(call.output) + propagated)
    may_underflow = lowest < call.arithmetic.accumulator.smallest_normal
    radius = _unspecified_on_overflow(call, total + may_underflow * call.arithmetic.term_underflow * highest, highest)
    return SumBound(radius, 0, np.max(terms) < call.terms)


@rule("reduceMax", "reduceMin")
def _extreme(call: Call) -> Values:
    propagated = call.monotonic_error()
    if call.flushes_inputs and not call.exact_inputs and (subnormal := is_subnormal(call.raw("input"))).any():
        sign = -1.0 if call.node.name == "reduceMin" else 1.0
        propagated = np.maximum(propagated, (call.apply(input=sign * subnormal) != 0) * selection_error(call))
    return propagated


@rule("maxPool2d", bound=f"0; {_EMPTY}")
def _largest_in_window(call: Call) -> Values:
    return _empty_windows(call) + _extreme(call)


@rule("maxPool2d", table=INTEGER_RULES)
def _largest_integer_in_window(call: Call) -> Values:
    return _empty_windows(call) + (0.0 if call.exact_inputs else call.apply(input=call.radius("input")))


def _empty_windows(call: Call) -> Values:
    """Mark the pooling windows that lie wholly in padding as unspecified, since engines disagree about them."""
    if not any(map(call.given, ("padding", "outputShapeRounding", "outputSizes"))):
        return 0.0
    plane = [size if letter in "hw" else 1 for letter, size in zip(call.node["layout"], call.raw("input").shape)]
    return unspecified_where(call.apply("maxPool2d", input=np.ones(plane, np.uint8)) == 0)
