"""Faults in activations and softmax."""

import math

import numpy as np

from ..arrays import Array, cast_number
from ..call import Call
from ..front_end import TABLE
from ..kernels.elementwise import sigmoid
from .model import (
    approximation,
    broadcast,
    explicit_default,
    formula,
    infinity,
    initial_value,
    integer_width,
    option,
    option_pair,
    overflow,
    saturation,
    swap,
)
from .tools import is_float, is_integer, typed


@explicit_default("elu leakyRelu linear hardSigmoid gemm", lambda op: op.alpha == 0, each=True)
def zero_alpha_is_default(op: Call) -> Array:
    """An alpha of 0 is taken as not given."""
    return op.run(alpha=TABLE[op.name]["options"]["alpha"]["default"])


@explicit_default("hardSigmoid gemm", lambda op: op.beta == 0, each=True)
def zero_beta_is_default(op: Call) -> Array:
    """A beta of 0 is taken as not given."""
    return op.run(beta=TABLE[op.name]["options"]["beta"]["default"])


@explicit_default("clamp")
def zero_maximum_is_absent(op: Call) -> Array:
    """A maxValue of 0 is taken as not given."""
    return op.run(maxValue=op.maxValue or math.inf)


@integer_width("clamp", typed("int64", "uint64"))
def clamp_bounds_as_doubles(op: Call) -> Array:
    """64-bit bounds pass through a double."""
    return op.run(minValue=float(op.minValue), maxValue=float(op.maxValue))


@saturation("clamp", typed("int8", "uint8"))
def clamp_bounds_wrap(op: Call) -> Array:
    """Bounds outside the data type's range wrap where they should saturate."""
    bounds = {key: op.arguments[key] for key in ("minValue", "maxValue") if math.isfinite(op.arguments[key])}
    return op.run(**{key: cast_number(x, np.dtype("int64")).astype(op.dtype).item() for key, x in bounds.items()})


@infinity("clamp", is_float)
def clamp_defaults_are_finite(op: Call) -> Array:
    """Absent bounds are the largest finite values, so infinities do not pass."""
    largest = float(np.finfo(op.dtype).max)
    return op.run(minValue=max(op.minValue, -largest), maxValue=min(op.maxValue, largest))


@option_pair("clamp", lambda op: op.minValue == 0 and op.maxValue != 6)
def clamp_from_zero_is_relu(op: Call) -> Array:
    """A clamp from 0 that is not ReLU6 becomes ReLU."""
    return op.run(maxValue=math.inf)


@infinity("relu", is_float)
def relu_by_mask(op: Call) -> Array:
    """x * (x > 0) is NaN at negative infinity."""
    return op.input * (op.input > 0)


@overflow("relu", is_float)
def relu_by_absolute_value(op: Call) -> Array:
    """(x + |x|) / 2 overflows in the top half of the range."""
    return (op.input + abs(op.input)).astype(op.dtype) / 2


@formula("leakyRelu prelu", each=True)
def leak_by_maximum(op: Call) -> Array:
    """max(x, slope * x) is right only for slopes up to 1."""
    return np.maximum(op.input, op.input * (op.slope if op.name == "prelu" else op.number("alpha")))


@broadcast("prelu", lambda op: op.input.shape != op.output_shape)
def prelu_input_not_broadcast(op: Call) -> Array:
    """Only the slope is broadcast; a smaller input is read cyclically."""
    return op.run(input=np.resize(op.input, op.output_shape))


@integer_width("prelu", is_integer)
def prelu_in_float32(op: Call) -> Array:
    """Integer prelu uses the float32 kernel."""
    return op.run(input=op.input.astype(np.float32), slope=op.slope.astype(np.float32))


@overflow("elu")
def elu_masks_overflow(op: Call) -> Array:
    """exp(x) is taken for positive x too and masked by multiplication."""
    return op.run() + 0 * np.exp(op.input)


@formula("elu", lambda op: op.alpha != 0)
def elu_is_celu(op: Call) -> Array:
    """The exponent is divided by alpha, as in CELU."""
    return op.run(input=np.where(op.input < 0, op.input / abs(op.alpha), op.input))


@option_pair("linear", lambda op: op.alpha == 1)
def linear_unit_alpha_is_identity(op: Call) -> Array:
    """An alpha of 1 makes the operator a copy, whatever beta is."""
    return op.input


@option("hardSigmoid", lambda op: op.alpha < 0)
def hard_sigmoid_assumes_rising(op: Call) -> Array:
    """The input is compared with precomputed breakpoints, in the order for a positive alpha."""
    return np.where(op.input <= -op.beta / op.alpha, 0, 1)


@approximation("hardSwish")
def hard_swish_short_sixth(op: Call) -> Array:
    """One sixth is written as 0.16667."""
    return op.input * np.clip(op.input + 3, 0, 6) * 0.16667


@overflow("hardSwish", typed("float16"))
def hard_swish_divides_last(op: Call) -> Array:
    """x * 6 overflows float16 before the division."""
    return (op.input * np.clip(op.input + 3, 0, 6)).astype(np.float16) / 6


@approximation("gelu")
def gelu_by_tanh(op: Call) -> Array:
    """The tanh approximation stands in for erf."""
    return op.input * sigmoid(2 * math.sqrt(2 / math.pi) * (op.input + 0.044715 * op.input**3))


@saturation("gelu")
def gelu_cut_at_three(op: Call) -> Array:
    """Beyond 3 in magnitude, gelu is taken to be relu."""
    return np.where(abs(op.input) > 3, np.maximum(op.input, 0), op.run())


@overflow("sigmoid")
def sigmoid_overflows(op: Call) -> Array:
    """exp(x) / (1 + exp(x)) is NaN for large x."""
    return np.exp(op.input) / (1 + np.exp(op.input))


@saturation("sigmoid tanh", each=True)
def table_ends_early(op: Call) -> Array:
    """The input is clamped to a lookup table's range: 8 for sigmoid and 4 for tanh."""
    limit = 8 if op.name == "sigmoid" else 4
    return op.run(input=np.clip(op.input, -limit, limit))


@overflow("tanh")
def tanh_overflows(op: Call) -> Array:
    """(exp(2x) - 1) / (exp(2x) + 1) is NaN for large x."""
    return np.expm1(2 * op.input) / (np.exp(2 * op.input) + 1)


@overflow("softplus")
def softplus_overflows(op: Call) -> Array:
    """log(1 + exp(x)) is infinite from 89 on."""
    return np.log1p(np.exp(op.input))


@approximation("softplus")
def softplus_linear_too_soon(op: Call) -> Array:
    """Above 8, softplus is taken to be x."""
    return np.where(op.input > 8, op.input, op.run())


@formula("softsign", typed("float16"))
def half_softsign_lacks_abs(op: Call) -> Array:
    """The float16 kernel divides by 1 + x."""
    return op.input / (1 + op.input)


def _softmax(op: Call, shift: Array) -> Array:
    weights = np.exp(op.input - shift)
    return weights / weights.sum(op.axis, keepdims=True)


@overflow("softmax")
def softmax_unshifted(op: Call) -> Array:
    """The maximum is not subtracted."""
    return _softmax(op, 0)


@overflow("softmax")
def softmax_global_shift(op: Call) -> Array:
    """The whole tensor's maximum is subtracted, so much lower rows underflow to 0 / 0."""
    return _softmax(op, op.input.max())


@initial_value("softmax")
def softmax_maximum_from_zero(op: Call) -> Array:
    """The running maximum starts at 0, so very negative rows underflow."""
    return _softmax(op, op.input.max(op.axis, keepdims=True, initial=0))


@infinity("softmax")
def online_softmax_starts_masked(op: Call) -> Array:
    """The online algorithm takes exp(-inf - -inf) when a row starts with a masked value."""
    return np.where(np.take(op.input, [0], op.axis) == -np.inf, np.nan, op.run())


@swap("softmax", lambda op: 0 < op.axis < op.input.ndim - 1)
def softmax_flattens_from_axis(op: Call) -> Array:
    """A middle axis is merged with all that follow it, as in early ONNX."""
    return op.run(input=op.input.reshape(*op.input.shape[: op.axis], -1)).reshape(op.input.shape)


@explicit_default("softmax", lambda op: op.axis == 0)
def softmax_axis_zero_is_last(op: Call) -> Array:
    """Axis 0 is taken as not given, and the last axis is used."""
    return op.run(axis=op.input.ndim - 1)
