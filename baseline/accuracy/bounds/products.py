"""Dot products: errors in proportion to the sum of the products' magnitudes."""

# ruff: noqa: RUF001 (the bounds are written with a Greek gamma)

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...core.data_types import Array, Values
from ...core.location import Block
from ..parts import assemble, everywhere, finite_size, part_of
from .call import Call
from .exactness import is_exact_in_any_order, unit_of
from .rules import Summed, rule, unspecified_where
from .terms import LONG_SUM, is_sparse, nonzero
from .transforms import transform_error

_CONVOLUTION = "`γ (Σ|x w| + |bias|)`, and the error of a [transform](#winograd-and-fft)"


@dataclass(frozen=True, slots=True)
class _Form:
    """scale * Σ left * right + addend_scale * addend."""

    total: Callable[[Array, Array], Array]  # the plain sum of products
    scale: float = 1.0
    addend_scale: float = 1.0
    align: Callable[[Array], Array] = np.asarray  # shapes the addend to broadcast against the output
    other_error: Callable[[int], Values] = lambda terms: 0.0  # from the most terms that round in an element


@rule("matmul", bound="`γ Σ|a b|`")
def _matmul(call: Call) -> Values:
    return _dot_product(call, _Form(lambda a, b: call.apply(a=a, b=b)))


@rule("gemm", bound="`γ (|alpha| Σ|a b| + |beta c|)`")
def _gemm(call: Call) -> Values:
    def total(a: Array, b: Array) -> Array:
        return call.apply(a=a, b=b, c=None, alpha=None)

    alpha, beta = abs(call.node["alpha"]), abs(call.node["beta"])
    return _dot_product(call, _Form(total, alpha, beta, other_error=partial(_scaling_underflow, call, total)))


def _scaling_underflow(call: Call, total: Callable[[Array, Array], Array], terms: int) -> Values:
    """Return what gemm can lose to underflow because it multiplies by `alpha` and `beta`."""
    alpha, beta, underflow = abs(call.node["alpha"]), abs(call.node["beta"]), call.arithmetic.underflow
    lost: Values = 0.0
    if call.given("c") and beta not in (0, 1):
        product = call.may_be_below("c", call.smallest_normal / beta) * underflow
        lost = np.maximum(product, call.option_underflow("beta") * call.reach("c"))
    if alpha > 1:  # it magnifies what the terms lost
        return lost + (alpha - 1) * terms * call.arithmetic.term_underflow
    if alpha in (0, 1):
        return lost
    # A backend may scale either factor first. A subnormal alpha takes all of it.
    limit = np.inf if alpha < call.smallest_normal else call.smallest_normal / alpha
    for factor in "ab":
        if (small := call.may_be_below(factor, limit)).any():
            sizes = {name: call.reach(name) for name in "ab"}
            sizes[factor] = small * np.minimum(2 * alpha * sizes[factor], np.inf if limit == np.inf else underflow)
            lost = lost + total(sizes["a"], sizes["b"])
    return lost + underflow  # for the scaled sum


def _convolution(call: Call, *, transposed: bool) -> Values:
    channels = [-1 if letter == "c" else 1 for letter in call.node["inputLayout"]]
    form = _Form(
        lambda image, weights: call.apply(input=image, filter=weights, bias=None),
        align=lambda bias: bias.reshape(channels),
        other_error=partial(transform_error, call, transposed),
    )
    return _dot_product(call, form)


rule("conv2d", bound=_CONVOLUTION)(partial(_convolution, transposed=False))
rule("convTranspose2d", bound=_CONVOLUTION)(partial(_convolution, transposed=True))


def _dot_product(call: Call, form: _Form) -> Summed:
    left, right, *addends = (name for name in call.node.operator.traits.factors if call.given(name))
    sparse, arithmetic = is_sparse(call, left, right), call.arithmetic
    terms = form.total(nonzero(call, left), nonzero(call, right)) if sparse else call.terms
    most_terms = int(np.max(terms))
    other_error = form.other_error(most_terms)
    products = form.total(call.reach(left), call.reach(right))
    spread = _spread(call, form, left, right) * (1 + sparse)  # adding what should have been zero costs its size again
    added = form.addend_scale * form.align(call.reach(addends[0])) if addends else 0.0
    added_spread = form.addend_scale * form.align(call.full_radius(addends[0])) if addends else 0.0
    unit = _common_unit(call, form, left, right, addends)
    exact_parts = []

    def radius(part: Block) -> Values:
        count, magnitude = part_of(terms, part), form.scale * products[part] + part_of(added, part)
        is_exact = is_exact_in_any_order(call, magnitude, unit)
        exact_parts.append(np.all(is_exact))
        rounding = np.where(is_exact, 0.0, arithmetic.dot_gamma(count) * magnitude + count * arithmetic.term_underflow)
        carried = form.scale * part_of(spread, part) + part_of(added_spread, part)
        overflows = np.maximum(magnitude, products[part]) > arithmetic.accumulator.largest
        return unspecified_where(overflows, rounding + carried + part_of(other_error, part))

    radii = assemble(products.shape, radius)
    return Summed(radii, most_terms, sparse or (call.terms > LONG_SUM and all(exact_parts)))


def _spread(call: Call, form: _Form, left: str, right: str) -> Values:
    spread = 0.0 if call.is_exact(left) else form.total(call.radius(left), call.reach(right))
    if not call.is_exact(right):
        spread = spread + form.total(call.size(left), call.radius(right))
    for inexact, other in ((left, right), (right, left)):
        # An infinity times a factor that may be zero may be NaN.
        if not call.is_exact(inexact) and not everywhere(call.raw(other), lambda part: ~np.isinf(part)):
            masks = {inexact: call.size(inexact) <= call.radius(inexact), other: np.isinf(call.raw(other))}
            meetings = form.total(masks[left].astype(np.float64), masks[right].astype(np.float64))
            spread = unspecified_where(meetings > 0, spread)
    return spread


def _common_unit(call: Call, form: _Form, left: str, right: str, addends: list[str]) -> float:
    """A power of two that divides every term, if the operands reach the sum unchanged; or 0."""
    if call.chained or not call.exact_inputs or form.scale != 1 or (addends and form.addend_scale != 1):
        return 0.0
    unit = _factor_unit(call, left) * _factor_unit(call, right)
    return min([unit, *(unit_of(call.raw(name)) for name in addends)])


def _factor_unit(call: Call, parameter: str) -> float:
    unit = unit_of(call.raw(parameter))
    most = unit * 2 / call.arithmetic.operand.epsilon
    return unit if unit and everywhere(call.raw(parameter), lambda part: finite_size(part) <= most) else 0.0
