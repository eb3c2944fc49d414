"""Rules for matrix products and convolutions, whose error is proportional to the sum of the products' magnitudes."""

# ruff: noqa: RUF001 (the bounds are written with a Greek gamma)

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...core.data_types import Array, Values
from ...core.location import Block
from ..parts import assemble, everywhere, finite_magnitude, part_of
from .call import Call
from .exactness import common_unit, is_exact_in_any_order
from .rules import SumBound, rule, unspecified_where
from .terms import LONG_SUM, is_sparse, nonzero, propagation_factor
from .transforms import transform_error


@dataclass(frozen=True, slots=True)
class _DotProduct:
    """An operator written as `scale * Σ left * right + addend_scale * addend`."""

    total: Callable[[Array, Array], Array]  # computes Σ left * right
    scale: float = 1.0
    addend_scale: float = 1.0
    align: Callable[[Array], Array] = np.asarray  # shapes the addend to broadcast against the output
    other_error: Callable[[int], Values] = lambda terms: 0.0  # takes the most non-zero terms in any sum


@rule("matmul", bound="`γ Σ|a b|`")
def _matmul(call: Call) -> Values:
    return _dot_product(call, _DotProduct(lambda a, b: call.apply(a=a, b=b)))


@rule("gemm", bound="`γ (|alpha| Σ|a b| + |beta c|)`")
def _gemm(call: Call) -> Values:
    def total(a: Array, b: Array) -> Array:
        return call.apply(a=a, b=b, c=None, alpha=None)

    alpha, beta = abs(call.node["alpha"]), abs(call.node["beta"])
    return _dot_product(call, _DotProduct(total, alpha, beta, other_error=partial(_scaling_underflow, call, total)))


def _scaling_underflow(call: Call, total: Callable[[Array, Array], Array], terms: int) -> Values:
    """Return what gemm can lose to underflow because it multiplies by `alpha` and `beta`."""
    alpha, beta, underflow = abs(call.node["alpha"]), abs(call.node["beta"]), call.arithmetic.underflow
    lost: Values = 0.0
    if call.given("c") and beta not in (0, 1):
        product = call.may_be_below("c", call.smallest_normal / beta) * underflow
        lost = np.maximum(product, call.option_underflow("beta") * call.max_abs("c"))
    if alpha > 1:  # it magnifies what the terms lost
        return lost + (alpha - 1) * terms * call.arithmetic.term_underflow
    if alpha in (0, 1):
        return lost
    # A backend may scale either factor first. A subnormal alpha takes all of it.
    limit = np.inf if alpha < call.smallest_normal else call.smallest_normal / alpha
    for factor in "ab":
        if (small := call.may_be_below(factor, limit)).any():
            sizes = {name: call.max_abs(name) for name in "ab"}
            sizes[factor] = small * np.minimum(2 * alpha * sizes[factor], np.inf if limit == np.inf else underflow)
            lost = lost + total(sizes["a"], sizes["b"])
    return lost + underflow  # for the scaled sum


@rule("conv2d", "convTranspose2d", bound="`γ (Σ|x w| + |bias|)`, and the error of Winograd's method or the FFT")
def _convolution(call: Call) -> Values:
    channels = [-1 if letter == "c" else 1 for letter in call.node["inputLayout"]]
    dot = _DotProduct(
        lambda image, weights: call.apply(input=image, filter=weights, bias=None),
        align=lambda bias: bias.reshape(channels),
        other_error=partial(transform_error, call),
    )
    return _dot_product(call, dot)


def _dot_product(call: Call, dot: _DotProduct) -> SumBound:
    """Bound a dot product by its rounding error, the error propagated from its inputs, and `dot.other_error`."""
    left, right, *addends = (name for name in call.node.operator.traits.factors if call.given(name))
    sparse, arithmetic = is_sparse(call, left, right), call.arithmetic
    terms = dot.total(nonzero(call, left), nonzero(call, right)) if sparse else call.terms
    max_terms = int(np.max(terms))
    other_error = dot.other_error(max_terms)
    products = dot.total(call.max_abs(left), call.max_abs(right))
    propagated = _propagated_error(call, dot, left, right) * propagation_factor(sparse)
    added = dot.addend_scale * dot.align(call.max_abs(addends[0])) if addends else 0.0
    addend_error = dot.addend_scale * dot.align(call.full_radius(addends[0])) if addends else 0.0
    unit = _term_unit(call, dot, left, right, addends)
    exact_parts = []

    def radius(part: Block) -> Values:
        count, magnitude = part_of(terms, part), dot.scale * products[part] + part_of(added, part)
        is_exact = is_exact_in_any_order(call, magnitude, unit)
        exact_parts.append(np.all(is_exact))
        rounding = np.where(is_exact, 0.0, arithmetic.dot_gamma(count) * magnitude + count * arithmetic.term_underflow)
        carried = dot.scale * part_of(propagated, part) + part_of(addend_error, part)
        overflows = np.maximum(magnitude, products[part]) > arithmetic.accumulator.largest
        return unspecified_where(overflows, rounding + carried + part_of(other_error, part))

    radii = assemble(products.shape, radius)
    return SumBound(radii, max_terms, sparse or (call.terms > LONG_SUM and all(exact_parts)))


def _propagated_error(call: Call, dot: _DotProduct, left: str, right: str) -> Values:
    """Return the error that the radii of the two factors cause in the sum of their products."""
    propagated = 0.0 if call.is_exact(left) else dot.total(call.radius(left), call.max_abs(right))
    if not call.is_exact(right):
        propagated = propagated + dot.total(call.magnitude(left), call.radius(right))
    for inexact, other in ((left, right), (right, left)):
        # An infinity times a factor that may be zero may be NaN.
        if not call.is_exact(inexact) and not everywhere(call.raw(other), lambda part: ~np.isinf(part)):
            masks = {inexact: call.magnitude(inexact) <= call.radius(inexact), other: np.isinf(call.raw(other))}
            products = dot.total(masks[left].astype(np.float64), masks[right].astype(np.float64))
            propagated = unspecified_where(products > 0, propagated)
    return propagated


def _term_unit(call: Call, dot: _DotProduct, left: str, right: str, addends: list[str]) -> float:
    """Return a power of two that divides every term of the sum, or 0 if none is known."""
    if call.chained or not call.exact_inputs or dot.scale != 1 or (addends and dot.addend_scale != 1):
        return 0.0
    unit = _factor_unit(call, left) * _factor_unit(call, right)
    return min([unit, *(common_unit(call.raw(name)) for name in addends)])


def _factor_unit(call: Call, parameter: str) -> float:
    """Return a power of two that divides every element of a factor, or 0 if the factor may be rounded first."""
    unit = common_unit(call.raw(parameter))
    most = unit * 2 / call.arithmetic.operand.epsilon
    return unit if unit and everywhere(call.raw(parameter), lambda part: finite_magnitude(part) <= most) else 0.0
