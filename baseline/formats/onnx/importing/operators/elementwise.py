"""Converters for element-wise arithmetic, logic, casts and activations."""

import math
from functools import partial, reduce
from typing import Any

import ml_dtypes
import numpy as np
from onnx.helper import tensor_dtype_to_np_dtype

from ...names import ELEMENTWISE, LOGICAL, PREDICATES, WITH_COEFFICIENTS, by_onnx_name
from ..converters import MICROSOFT, converts, converts_each
from ..emitter import Emitter
from ..values import BOOL, Number, Value, number, refuse_unless
from .quantization import check_saturates

_DIRECT = by_onnx_name(ELEMENTWISE | PREDICATES | LOGICAL) | {
    "HardSwish": "hardSwish",
    "PRelu": "prelu",
    "Where": "where",
}
_VARIADIC = {"Max": "max", "Min": "min", "Sum": "add"}


def _direct(operator: str, emit: Emitter, *inputs: Value) -> Value:
    return emit(operator, *inputs)


def _with_options(operator: str, emit: Emitter, x: Value, *, alpha: float, beta: float | None = None) -> Value:
    return emit(operator, x, alpha=alpha, beta=beta)


def _variadic(operator: str, emit: Emitter, *inputs: Value) -> Value:
    return reduce(partial(emit, operator), inputs)


converts_each(_DIRECT, _direct)  # Max, Min and IsInf are replaced below
converts_each(by_onnx_name(WITH_COEFFICIENTS), _with_options)
converts_each(_VARIADIC, _variadic)


@converts("Mean", in_float32=True)
def mean(emit: Emitter, *inputs: Value) -> Value:
    """Convert Mean to a sum and a division."""
    return emit("div", _variadic("add", emit, *inputs), len(inputs))


@converts("Pow")
def power(emit: Emitter, base: Value, exponent: Value) -> Value:
    """Convert Pow. Its exponent may have another type than its base, which WebNN does not allow."""
    if base.dtype == exponent.dtype:
        return emit("pow", base, exponent)
    with np.errstate(all="ignore"):
        fits = exponent.data is not None and np.array_equal(exponent.data.astype(base.dtype), exponent.data)
    if fits or np.can_cast(exponent.dtype, base.dtype):
        return emit("pow", base, emit.cast(exponent, base.dtype))
    refuse_unless(base.is_narrow and exponent.is_float, f"its exponent may not fit {base.dtype}")
    return emit.cast(emit("pow", emit.widened(base), emit.cast(exponent, np.float32)), base.dtype)


@converts("Mod")
def modulo(emit: Emitter, a: Value, b: Value, *, fmod: int) -> Value:
    """Convert integer Mod. The remainder has the sign of `a` with `fmod`, and otherwise that of `b`."""
    refuse_unless(not a.is_float, "WebNN has no exact remainder of floats")
    remainder = emit("sub", a, emit("mul", emit("div", a, b), b))
    if fmod or a.dtype.kind == "u":
        return remainder
    opposite = emit("lesser", emit("mul", emit("sign", remainder), emit("sign", b)), 0)
    return emit("where", opposite, emit("add", remainder, b), remainder)


@converts("Cast")
def cast(emit: Emitter, x: Value, *, to: int, saturate: int = 1, round_mode: str = "") -> Value:
    """Convert Cast. A cast to bool becomes a comparison with zero."""
    check_saturates(dtype := tensor_dtype_to_np_dtype(to), saturate)
    return emit.cast(x, dtype)  # `round_mode` applies only to a type that WebNN lacks


@converts("CastLike")
def cast_like(emit: Emitter, x: Value, like: Value, *, saturate: int = 1, round_mode: str = "") -> Value:
    """Convert CastLike. A float64 constant, as function bodies have, is cast during the import."""
    check_saturates(like.dtype, saturate)
    if x.data is not None and x.dtype == np.float64:
        return emit.constant(x.data, like.dtype)
    return emit.cast(x, like.dtype)


@converts("Clip")
def clip(emit: Emitter, x: Value, min: Number | None = None, max: Number | None = None) -> Value:
    """Convert Clip. A bound that is left out is the type's lowest or highest finite number, not an infinity."""
    limits: Any = ml_dtypes.finfo(x.dtype) if x.is_float else np.iinfo(x.dtype)
    low, high = limits.min if min is None else min, limits.max if max is None else max
    if any(isinstance(bound, Value) and bound.data is None for bound in (low, high)):
        return emit("min", emit("max", x, low), high)
    low, high = number(low), number(high)
    return emit("clamp", x, minValue=high if low > high else low, maxValue=high)


@converts("Shrink", in_float32=True)
def shrink(emit: Emitter, x: Value, *, bias: float, lambd: float) -> Value:
    """Convert Shrink directly, because ONNX's own expansion casts both attributes to an integer input's type."""
    if not x.is_float:
        refuse_unless(bias.is_integer(), "ONNX does not say how integers less a fractional bias are rounded")
        highest = np.iinfo(x.dtype).max
        refuse_unless(0 <= lambd <= highest and 0 <= bias <= highest, f"lambd or bias is outside 0 to {highest}")
        lambd, bias = math.floor(lambd), int(bias)
    result = emit("where", emit("greater", x, lambd), emit("sub", x, bias), 0)
    return result if x.dtype.kind == "u" else emit("where", emit("lesser", x, -lambd), emit("add", x, bias), result)


@converts("IsInf")
def is_infinite(emit: Emitter, x: Value, *, detect_negative: int, detect_positive: int) -> Value:
    """Convert IsInf, which can detect either sign of infinity, both or neither."""
    if detect_negative and detect_positive:
        return emit("isInfinite", x)
    if detect_negative or detect_positive:
        return emit("equal", x, math.inf if detect_positive else -math.inf)
    return emit.full(x.shape, False, BOOL)


@converts("Dropout")
def dropout(
    emit: Emitter,
    x: Value,
    ratio: Number | None = None,
    training_mode: Value | None = None,
    *,
    seed: int = 0,
    wanted: list[bool],
    version: int,
) -> list[Value]:
    """Convert Dropout at inference: the input is unchanged, and the mask is all ones."""
    is_training = training_mode is not None and number(training_mode)
    refuse_unless(not is_training or (ratio is not None and number(ratio) == 0), "it is random in training mode")
    return [x, emit.full(x.shape, 1, BOOL if version >= 10 else x.dtype)] if any(wanted[1:]) else [x]


@converts("Gelu")
@converts("Gelu", domain=MICROSOFT)
def gelu(emit: Emitter, x: Value, *, approximate: str = "none") -> Value:
    """Convert Gelu, either exact or in its tanh approximation."""
    if approximate == "none":
        return emit("gelu", x)
    refuse_unless(approximate == "tanh", f"approximate={approximate!r} is unknown")
    wide, slope = emit.widened(x), math.sqrt(8 / math.pi)  # (1 + tanh(y)) / 2 is sigmoid(2 y), which does not cancel
    factor = emit("linear", emit("mul", wide, wide), alpha=0.044715 * slope, beta=slope)
    return emit.cast(emit("mul", wide, emit("sigmoid", emit("mul", wide, factor))), x.dtype)


@converts("Selu", in_float32=True)
def selu(emit: Emitter, x: Value, *, alpha: float, gamma: float) -> Value:
    """Convert Selu through elu, because ONNX's own expansion computes exp(x) - 1, which cancels near zero."""
    return emit("mul", emit("elu", x, alpha=alpha), gamma)


@converts("Celu", in_float32=True)
def celu(emit: Emitter, x: Value, *, alpha: float) -> Value:
    """Convert Celu through elu, because ONNX's own expansion computes exp(x) - 1, which cancels near zero."""
    refuse_unless(alpha > 0, "alpha is not positive")
    return emit("mul", emit("elu", emit("div", x, alpha)), alpha)


@converts("Expm1", in_float32=True)
def expm1(emit: Emitter, x: Value) -> Value:
    """Convert Expm1 through elu, which computes exp(x) - 1 for negative x without cancellation."""
    below = emit("elu", emit("neg", emit("abs", x)))  # exp(-|x|) - 1
    return emit("where", emit("greater", x, 0), emit("mul", emit("neg", below), emit("exp", x)), below)


@converts("Cosh", in_float32=True)
def cosh(emit: Emitter, x: Value) -> Value:
    """Convert Cosh as (exp(|x|) + exp(-|x|)) / 2."""
    root = emit("exp", emit("mul", emit("abs", x), 0.5))  # exp(|x|) overflows before the result does
    half = emit("mul", emit("mul", root, 0.5), root)
    return emit("add", half, emit("div", 0.25, half))


@converts("Sinh", in_float32=True)
def sinh(emit: Emitter, x: Value) -> Value:
    """Convert Sinh as tanh(x) cosh(x), which does not cancel near zero."""
    return emit("mul", emit("tanh", x), cosh(emit, x))
