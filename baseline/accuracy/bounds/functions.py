"""Element-wise float functions: the spread of the inputs, plus what the usual ways of computing them lose."""

from collections.abc import Callable

import numpy as np

from ...core.data_types import Values, cast_number, data_type_of
from .step import UNSPECIFIED, Step, finite_size, rule, unspecified_where


def _affine_error(step: Step, x: Values, y: Values) -> Values:
    """Covers the product's rounding, and options kept more precisely than the input's type."""
    return 2 * step.epsilon * (abs(step.node["alpha"]) * x + abs(step.node["beta"]))


def _angle_error(step: Step, x: Values) -> Values:
    """Reducing an angle loses bits in proportion to it, and some kernels give up on a huge one."""
    return unspecified_where(x > 1e5, step.floor * x / 2)


# The absolute error of each function at an exact input, from the sizes x of that input and y of the result.
_OWN_ERROR: dict[str, Callable[[Step, Values, Values], Values]] = {
    "exp": lambda step, x, y: step.epsilon * y * (x + 2) + (y == 0) * step.precision.tiny,
    "log": lambda step, x, y: 2 * step.epsilon * y,
    "sin": lambda step, x, y: _angle_error(step, x),
    "cos": lambda step, x, y: _angle_error(step, x),
    "tan": lambda step, x, y: (_angle_error(step, x) + 2 * step.epsilon * y) * (1 + y * y),
    "tanh": lambda step, x, y: step.floor,
    "sigmoid": lambda step, x, y: step.floor / 2,
    "softplus": lambda step, x, y: step.floor,
    "elu": lambda step, x, y: step.floor * abs(step.node["alpha"]) * (step.value("input") < step.radius("input")),
    "gelu": lambda step, x, y: step.floor * x / 2,
    "hardSwish": lambda step, x, y: unspecified_where(6 * x > step.precision.largest, 2 * step.epsilon * x * (x < 4)),
    "hardSigmoid": lambda step, x, y: np.minimum(
        _affine_error(step, x, y), 4 * step.epsilon * (1 + abs(step.node["beta"]))
    ),
    "linear": _affine_error,
    "leakyRelu": lambda step, x, y: 2 * step.epsilon * y * (step.value("input") < 0),
}
_NAN_AT_INFINITY = ("tanh", "softsign", "gelu", "hardSwish")  # by the spec's formulas
_STEEPEST = {"abs": 1.0, "neg": 1.0, "sin": 1.0, "cos": 1.0, "gelu": 1.13, "hardSwish": 1.5}


def _own_error(step: Step, spread: Values) -> Values:
    error = _OWN_ERROR.get(step.node.name)
    own = error(step, step.size("input") + step.radius("input"), finite_size(step.output) + spread) if error else 0.0
    return unspecified_where(np.isinf(step.raw("input")), own) if step.node.name in _NAN_AT_INFINITY else own


@rule(*_STEEPEST, "leakyRelu", "elu")
def _bounded_slope(step: Step) -> Values:
    spread = step.radius("input") * (_STEEPEST.get(step.node.name) or max(1, abs(step.node["alpha"])) * 1.001)
    return spread + _own_error(step, spread)


@rule("exp", "log", "sqrt", "erf", "tanh", "sigmoid", "softplus", "softsign", "hardSigmoid", "linear", "relu")
def _monotonic(step: Step) -> Values:
    spread = 0.0 if step.exact_inputs else step.distance(*(step.apply(input=end) for end in step.ends("input")))
    return spread + _own_error(step, spread)


@rule("tan", "reciprocal")
def _monotonic_between_poles(step: Step) -> Values:
    x, radius = step.value("input"), step.radius("input")
    to_pole = np.abs(np.cos(x)) if step.node.name == "tan" else np.abs(x)
    return unspecified_where((radius != 0) & (radius >= to_pole), _monotonic(step))


@rule("clamp")
def _clamp(step: Step) -> Values:
    limits = {name: step.node[name] for name in ("minValue", "maxValue") if step.given(name)}
    limits = {name: cast_number(limit, data_type_of(step.output)).item() for name, limit in limits.items()}
    if any(limit != limit for limit in limits.values()):
        return UNSPECIFIED
    return (
        None if step.exact_inputs else step.distance(*(step.apply(input=end, **limits) for end in step.ends("input")))
    )


@rule("max", "min")
def _extreme(step: Step) -> Values:
    pick = np.maximum if step.node.name == "max" else np.minimum
    return None if step.exact_inputs else step.distance(*map(pick, step.ends("a"), step.ends("b")))


@rule("add", "sub")
def _sum(step: Step) -> Values:
    # In a graph, a backend may reassociate, and then rounds at the size of the operands rather than of their sum.
    reordered = step.epsilon * (step.size("a") + step.size("b")) if step.chained else 0.0
    return step.radius("a") + step.radius("b") + reordered


def _product_spread(step: Step, a: str, b: str) -> Values:
    return (step.size(a) + step.radius(a)) * step.radius(b) + step.size(b) * step.radius(a)


@rule("mul")
def _product(step: Step) -> Values:
    return _product_spread(step, "a", "b")


@rule("prelu")
def _prelu(step: Step) -> Values:
    may_be_negative = ~(step.value("input") >= step.radius("input"))
    spread = step.radius("input") + may_be_negative * _product_spread(step, "input", "slope")
    return unspecified_where(np.isinf(step.raw("slope")), spread)  # the spec's formula multiplies it by zero


@rule("div")
def _quotient(step: Step) -> Values:
    least = np.abs(step.value("b")) - step.radius("b")
    spread = 0.0 if step.exact_inputs else (step.radius("a") + finite_size(step.output) * step.radius("b")) / least
    # A backend may multiply by the reciprocal, which must then be a normal number.
    return unspecified_where(~(least >= 0) | ((least > 1 / step.precision.tiny) & (least < np.inf)), spread)


@rule("pow")
def _power(step: Step) -> Values:
    a, b = step.value("a"), step.value("b")
    spread = 0.0
    if not step.exact_inputs:
        spread = step.distance(*(np.float_power(x, y) for x in step.ends("a") for y in step.ends("b")))
    near_zero = np.abs(a) <= step.radius("a")
    undefined = near_zero & ((step.radius("a") != 0) | (np.abs(b) < step.radius("b")))
    undefined |= (a < 0) & (step.radius("b") != 0)
    # As exp(b * log|a|), the result's relative error is the exponent's absolute error.
    exponent = np.where(near_zero, 0.0, np.abs(b * np.log(np.abs(a))))
    own = 2 * step.epsilon * (exponent + 1) * finite_size(step.output)
    return unspecified_where(undefined, spread + own + 0.0 * (step.radius("a") + step.radius("b")))
