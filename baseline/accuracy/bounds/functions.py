"""Rules for element-wise float operators.

Each radius is the error propagated from the inputs, plus the error of the usual ways to compute the function.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.data_types import Values, cast_number
from ..parts import finite_magnitude
from .call import Call
from .rules import UNSPECIFIED, Radius, rule, unspecified_where


def _affine_error(call: Call, x: Values) -> Values:
    """Return the error of `alpha * x + beta`: the product rounds, and a kernel may keep the options in float32."""
    return 2 * call.epsilon * (abs(call.node["alpha"]) * x + abs(call.node["beta"]))


def _affine_underflow(call: Call, x: Values) -> Values:
    """Return what `alpha * x + beta` loses if an option or the product underflows."""
    alpha = abs(call.node["alpha"])
    product = call.may_be_below("input", call.smallest_normal / alpha) if alpha else False
    return call.option_underflow("alpha") * x + call.option_underflow("beta") + product * call.arithmetic.underflow


def _angle_error(call: Call, x: Values) -> Values:
    """Return the error of range reduction, which grows with the angle. Some kernels give up on huge angles."""
    return unspecified_where(x > 1e5, call.tail_error * x / 2)


def _saturating_affine_error(call: Call, x: Values, y: Values) -> Values:
    rounding = np.minimum(_affine_error(call, x), 4 * call.epsilon * (1 + abs(call.node["beta"])))
    return rounding + _affine_underflow(call, x)


def _hard_swish_error(call: Call, x: Values, y: Values) -> Values:
    # If x / 6 underflows, the loss is multiplied by x + 3.
    underflow = 3 * call.arithmetic.underflow * call.may_be_below("input", 7 * call.smallest_normal)
    return unspecified_where(6 * x > call.largest, 2 * call.epsilon * x * (x < 4) + underflow)


def _reciprocal_underflows(call: Call, divisor: Values) -> Values:
    """Return a mask of the divisors whose reciprocal is subnormal. A backend may divide by multiplying with it."""
    return (divisor > 1 / call.smallest_normal) & (divisor < np.inf)


def _may_be_negative(call: Call) -> Values:
    return call.value("input") < call.radius("input")


class _OwnError(NamedTuple):
    """The absolute error that a function may add to an exact input, as text for the docs and as code."""

    bound: str
    at: Callable[[Call, Values, Values], Values]  # takes the magnitudes x of the input and y of the result


_ANGLE = _OwnError(
    "`F |x| / 2`, the error of range reduction; unspecified beyond 100,000", lambda call, x, y: _angle_error(call, x)
)
_OWN_ERROR = {
    "exp": _OwnError(
        "`ε y (|x| + 2)`: an exponent's absolute error is the result's relative error",
        lambda call, x, y: call.epsilon * y * (x + 2) + (y == 0) * call.arithmetic.underflow,
    ),
    "log": _OwnError("`2 ε |y|`", lambda call, x, y: 2 * call.epsilon * y),
    "sin": _ANGLE,
    "cos": _ANGLE,
    "tan": _OwnError(
        "`(F |x| / 2 + 2 ε |y|) (1 + y²)`; unspecified beyond 100,000",
        lambda call, x, y: (_angle_error(call, x) + 2 * call.epsilon * y) * (1 + y * y),
    ),
    "tanh": _OwnError("`F`: the spec's formula subtracts 1", lambda call, x, y: call.tail_error),
    "sigmoid": _OwnError("`F / 2`: it may be computed from `tanh`", lambda call, x, y: call.tail_error / 2),
    "softplus": _OwnError("`F`: the spec's formula adds 1", lambda call, x, y: call.tail_error),
    "elu": _OwnError(
        "`F |alpha|` below zero: the spec's formula subtracts 1",
        lambda call, x, y: call.tail_error * abs(call.node["alpha"]) * _may_be_negative(call),
    ),
    "gelu": _OwnError("`F |x| / 2`: the spec's formula adds 1 to `erf`", lambda call, x, y: call.tail_error * x / 2),
    "hardSwish": _OwnError("`2 ε |x|` where `|x| < 4`; unspecified if 6 x overflows", _hard_swish_error),
    "hardSigmoid": _OwnError("As `linear`, up to `4 ε (1 + |beta|)`", _saturating_affine_error),
    "linear": _OwnError(
        "`2 ε (|alpha x| + |beta|)`: a rounded product may cancel",
        lambda call, x, y: _affine_error(call, x) + _affine_underflow(call, x),
    ),
    "softsign": _OwnError(
        "0; unspecified if `1 / (1 + |x|)` underflows",
        lambda call, x, y: unspecified_where(_reciprocal_underflows(call, 1 + x)),
    ),
    "leakyRelu": _OwnError(
        "`2 ε |y|` below zero: `alpha` may be kept in float32",
        lambda call, x, y: (2 * call.epsilon * y + call.option_underflow("alpha") * x) * (call.value("input") < 0),
    ),
}
_NAN_AT_INFINITY = ("tanh", "softsign", "gelu", "hardSwish")  # the spec's formulas give NaN there
_MAX_SLOPE = {"abs": 1.0, "neg": 1.0, "sin": 1.0, "cos": 1.0, "gelu": 1.13, "hardSwish": 1.5}


def _function_rule(*operators: str) -> Callable[[Radius], Radius]:
    """Return a decorator that registers a rule for one-input functions, with their text from `_OWN_ERROR`."""

    def register(radius: Radius) -> Radius:
        for name in operators:
            rule(name, bound=_OWN_ERROR[name].bound if name in _OWN_ERROR else "0", pointwise=True)(radius)
        return radius

    return register


def _own_error(call: Call, propagated: Values) -> Values:
    """Return the error that computing the function adds to the `propagated` error of its input."""
    error = _OWN_ERROR.get(call.node.name)
    own = error.at(call, call.max_abs("input"), finite_magnitude(call.output) + propagated) if error else 0.0
    return unspecified_where(np.isinf(call.raw("input")), own) if call.node.name in _NAN_AT_INFINITY else own


@_function_rule(*_MAX_SLOPE, "leakyRelu", "elu")
def _bounded_slope(call: Call) -> Values:
    """Bound a function by its Lipschitz constant, which is its largest slope."""
    propagated = call.radius("input") * (_MAX_SLOPE.get(call.node.name) or max(1, abs(call.node["alpha"])) * 1.001)
    return propagated + _own_error(call, propagated)


@_function_rule("exp", "log", "sqrt", "erf", "tanh", "sigmoid", "softplus", "softsign", "hardSigmoid", "linear", "relu")
def _monotonic(call: Call) -> Values:
    propagated = call.monotonic_error()
    return propagated + _own_error(call, propagated)


_DISTANCE_TO_POLE: dict[str, Callable[[Values], Values]] = {"tan": lambda x: np.abs(np.cos(x)), "reciprocal": np.abs}


@_function_rule(*_DISTANCE_TO_POLE)
def _monotonic_between_poles(call: Call) -> Values:
    """Return the error radius of `tan` or `reciprocal`. It is unspecified where the input's interval holds a pole."""
    radius, to_pole = call.radius("input"), _DISTANCE_TO_POLE[call.node.name](call.value("input"))
    return unspecified_where((radius != 0) & (radius >= to_pole), _monotonic(call))


@rule("clamp", pointwise=True)
def _clamp(call: Call) -> Values:
    limits = {name: call.node[name] for name in ("minValue", "maxValue") if call.given(name)}
    limits = {name: cast_number(limit, call.output_type.name).item() for name, limit in limits.items()}
    if any(limit != limit for limit in limits.values()):
        return UNSPECIFIED
    return call.monotonic_error(**limits)


@rule("max", "min", pointwise=True)
def _extreme(call: Call) -> Values:
    if call.exact_inputs:
        return 0.0
    return call.distance(*(call.apply(a=a, b=b) for a, b in zip(call.interval("a"), call.interval("b"))))


@rule("add", "sub", bound="0; in a graph `ε (|a| + |b|)`, so that sums may be reordered", pointwise=True)
def _sum(call: Call) -> Values:
    if not call.chained:
        return call.radius("a") + call.radius("b")
    return _as_addend(call, "a", to="b") + _as_addend(call, "b", to="a")


def _as_addend(call: Call, addend: str, to: str) -> Values:
    """Return the error that one operand of an addition in a graph contributes. `to` names the other operand.

    A backend may reassociate sums, and then rounds at the magnitude of the operands, not of their sum.
    """
    # A kernel's sum may start from a bias or a residual, which then takes part in each of its roundings.
    arithmetic = call.arithmetic
    relative = call.epsilon + call.origin(to).sum_terms * arithmetic.accumulator.epsilon * arithmetic.rounding
    return call.radius(addend) + relative * call.magnitude(addend) + 2 * call.epsilon * call.origin(addend).is_mask_sum


def _product_error(call: Call, a: str, b: str) -> Values:
    """Return the error that the radii of two operands cause in their product."""
    return call.max_abs(a) * call.radius(b) + call.magnitude(b) * call.radius(a)


@rule("mul", pointwise=True)
def _product(call: Call) -> Values:
    return _product_error(call, "a", "b")


@rule("prelu", pointwise=True)
def _prelu(call: Call) -> Values:
    may_be_negative = ~(call.value("input") >= call.radius("input"))
    propagated = call.radius("input") + may_be_negative * _product_error(call, "input", "slope")
    return unspecified_where(np.isinf(call.raw("slope")), propagated)  # the spec's formula multiplies it by zero


@rule("div", bound="0; unspecified if `1 / b` underflows", pointwise=True)
def _quotient(call: Call) -> Values:
    least = np.abs(call.value("b")) - call.radius("b")
    propagated = (
        0.0 if call.exact_inputs else (call.radius("a") + finite_magnitude(call.output) * call.radius("b")) / least
    )
    return unspecified_where(~(least >= 0) | _reciprocal_underflows(call, least), propagated)


@rule("pow", bound="`2 ε |y| (|b log |a|| + 1)`, for kernels built on `exp2`", pointwise=True)
def _power(call: Call) -> Values:
    a, b = call.value("a"), call.value("b")
    propagated = 0.0
    if not call.exact_inputs:
        propagated = call.distance(*(np.float_power(x, y) for x in call.interval("a") for y in call.interval("b")))
    near_zero = np.abs(a) <= call.radius("a")
    is_polynomial = (b >= 1) & (b == np.floor(b)) & (call.radius("b") == 0)
    undefined = near_zero & ~is_polynomial & ((call.radius("a") != 0) | (np.abs(b) < call.radius("b")))
    undefined |= (a < 0) & (call.radius("b") != 0)
    # The base's interval may contain 0, where a polynomial is not monotonic.
    propagated = np.maximum(propagated, near_zero * finite_magnitude(call.output) * is_polynomial)
    # As exp(b * log|a|), the result's relative error is the exponent's absolute error.
    base = np.where(near_zero, call.max_abs("a"), np.abs(a))
    exponent = np.where(base == 0, 0.0, np.abs(b * np.log(base)))
    own = 2 * call.epsilon * (exponent + 1) * (finite_magnitude(call.output) + near_zero * propagated)
    return unspecified_where(undefined, propagated + own + 0.0 * (call.radius("a") + call.radius("b")))
