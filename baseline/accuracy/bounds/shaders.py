"""The further error of operators in a shader, from the section "Floating Point Accuracy" of the WGSL spec.

WGSL gives any value for an infinity or a NaN. That excuses an element only if the operator itself reads or gives one. A
kernel must still avoid them on the way from finite inputs to a finite result, as in `reduceLogSumExp([100, 100])`.
The functions built on `tanh`, `exp` and `log` are covered by the larger `function_error` of the profile.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from ...core.data_types import Array, Values, type_of
from ..parts import finite_magnitude
from .call import Call
from .rules import RULES, unspecified_where

# In ULP. Each has half a ULP more than WGSL's figure, for the rounding of the expected value.
_DIVISION = 3.0
_SQUARE_ROOT = 5.0  # 1 / inverseSqrt(x)
_LOGARITHM = 3.5
_EXPONENTIAL = 3.5  # and 2 |x| more


def _by_type(call: Call, float32: float, float16: float) -> float:
    return float16 if call.output_type.bits == 16 else float32


def _logarithm_error(call: Call, argument: Values, y: Values) -> Values:
    """Return the error of `log` or `log2`, which is absolute for an argument from 0.5 to 2."""
    is_near_one = (argument >= 0.49) & (argument <= 2.01)
    return np.maximum(is_near_one * _by_type(call, 2.0**-21, 2.0**-7), _LOGARITHM * call.epsilon * y)


def _power_error(call: Call, y: Values) -> Values:
    """Return the error of `exp2(b * log2(a))`, where a base of 0 may count as the smallest normal number."""
    base, exponent = call.max_abs("a"), call.max_abs("b")
    logarithm = np.abs(np.log2(np.where(base == 0, 1, base)))
    in_exponent = exponent * (_logarithm_error(call, base, logarithm) + call.epsilon * logarithm)
    at_zero = np.where((base < call.smallest_normal) & (call.value("b") > 0), call.smallest_normal**exponent, 0.0)
    return 2 * at_zero + y * np.expm1(
        np.minimum(math.log(2) * in_exponent + _exponential(call, exponent * logarithm), 100)
    )


def _exponential(call: Call, x: Values) -> Values:
    """Return the relative error of `exp` or `exp2` at an argument of magnitude `x`."""
    return call.epsilon * (_EXPONENTIAL + 2 * x)


def _sine_error(call: Call, y: Values) -> Values:
    """Return the error of `sin` and `cos`, which WGSL limits only from -π to π."""
    return unspecified_where(call.max_abs("input") > math.pi, _by_type(call, 2.0**-11, 2.0**-7) + call.epsilon * y)


def _tangent_error(call: Call, y: Values) -> Values:
    """Return the error of `sin(x) / cos(x)`."""
    error = _sine_error(call, 1.0)
    least_cosine = np.abs(np.cos(call.value("input"))) - call.radius("input") - error
    return unspecified_where(~(least_cosine > 0), error * (1 + y) / least_cosine + _DIVISION * call.epsilon * y)


def _normalization_error(call: Call, y: Values) -> Values:
    """Return the error of dividing by a square root, which comes before the bias is added."""
    bias = float(np.fmax.reduce(call.magnitude("bias"), None)) if call.given("bias") else 0.0
    return (_DIVISION + _SQUARE_ROOT) * call.epsilon * (y + bias)


def _own_bound(call: Call, y: Values) -> Values:
    """Return the operator's usual error bound for exact inputs. Adding it doubles what a shader is allowed."""
    return RULES[call.node.name].radius(replace(call, radii=dict.fromkeys(call.radii)))


def _ulps(count: float) -> Callable[[Call, Values], Values]:
    return lambda call, y: count * call.epsilon * y


_Error: TypeAlias = Callable[[Call, Values], Values]  # takes the largest magnitude y of the result
_ERRORS: dict[str, _Error] = {
    **dict.fromkeys(["div", "reciprocal"], _ulps(_DIVISION)),
    **dict.fromkeys(["softsign", "hardSwish", "softmax"], _ulps(_DIVISION + 2)),
    **dict.fromkeys(["sqrt", "reduceL2", "l2Pool2d"], _ulps(_SQUARE_ROOT)),
    **dict.fromkeys(["reduceLogSum", "reduceLogSumExp", "softplus"], _ulps(_LOGARITHM + 2)),
    **dict.fromkeys(["batchNormalization", "instanceNormalization", "layerNormalization"], _normalization_error),
    **dict.fromkeys(["resample2d", "cropAndResize"], _own_bound),  # their sample positions come from divisions
    "dequantizeLinear": _own_bound,  # its integers may be converted to either neighbouring float
    **dict.fromkeys(["sin", "cos"], _sine_error),
    "tan": _tangent_error,
    "exp": lambda call, y: y * _exponential(call, call.max_abs("input")),
    "log": lambda call, y: _logarithm_error(call, call.value("input"), y),
    "pow": _power_error,
    "erf": lambda call, y: call.function_error,
}


def in_shader(call: Call, output: Array, radius: Array | None) -> Array | None:
    """Return the radius of one of a call's outputs, widened by what WGSL allows beyond the operator's rule."""
    if call.node.name == "quantizeLinear":  # an error in the quotient is as much as the same error in the input
        name, radii = call.node["input"], dict(call.radii)
        radii[name] = call.radius("input") + _DIVISION * call.epsilon * call.magnitude("input")
        return np.asarray(RULES["quantizeLinear"].radius(replace(call, radii=radii)))
    if not call.output_type.is_arithmetic_float or call.is_movement:
        return radius
    before = np.zeros(output.shape) if radius is None else radius
    y = finite_magnitude(output) + before
    if call.node.name == "cast" and (source := type_of(call.raw("input"))).bits > 8:
        is_exact = (call.value("input") == output) & (call.is_exact("input") or source.bits <= call.output_type.bits)
        error = np.where(is_exact, 0.0, call.epsilon * y)  # it may round away from the nearest value
    elif call.node.name in _ERRORS:
        error = _ERRORS[call.node.name](call, y)
    else:
        return radius
    underflow = call.arithmetic.underflow * ((error > 0) & (finite_magnitude(output) - error < call.smallest_normal))
    return np.asarray(unspecified_where(y + error > call.largest, before + error + underflow))
