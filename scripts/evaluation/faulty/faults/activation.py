"""Faults in activations and softmax."""

import math

import numpy as np

from ..arrays import Array, cast_number
from ..call import Call
from ..front_end import TABLE
from ..kernels.elementwise import sigmoid
from .helpers import has_type, is_float, is_integer
from .registry import (
    approximation,
    broadcast,
    formula,
    infinity,
    initial_value,
    integer_width,
    option,
    option_pair,
    overflow,
    saturation,
    swap,
    zero_or_empty_option,
)


@zero_or_empty_option("elu leakyRelu linear hardSigmoid gemm", lambda op: op.alpha == 0, each=True)
def zero_alpha_is_default(op: Call) -> Array:
    """An `alpha` of 0 is replaced by the default, as if it were absent."""
    return op.run(alpha=TABLE[op.name]["options"]["alpha"]["default"])


@zero_or_empty_option("hardSigmoid gemm", lambda op: op.beta == 0, each=True)
def zero_beta_is_default(op: Call) -> Array:
    """A `beta` of 0 is replaced by the default, as if it were absent."""
    return op.run(beta=TABLE[op.name]["options"]["beta"]["default"])


@zero_or_empty_option("clamp")
def zero_maximum_is_absent(op: Call) -> Array:
    """`clamp` treats a `maxValue` of 0 as absent."""
    return op.run(maxValue=op.maxValue or math.inf)


@integer_width("clamp", has_type("int64", "uint64"))
def clamp_bounds_as_doubles(op: Call) -> Array:
    """`clamp` rounds 64-bit integer bounds to float64."""
    return op.run(minValue=float(op.minValue), maxValue=float(op.maxValue))


@saturation("clamp", has_type("int8", "uint8"))
def clamp_bounds_wrap(op: Call) -> Array:
    """`clamp` bounds outside the data type's range wrap around instead of saturating."""
    bounds = {key: op.arguments[key] for key in ("minValue", "maxValue") if math.isfinite(op.arguments[key])}
    return op.run(**{key: cast_number(x, np.dtype("int64")).astype(op.dtype).item() for key, x in bounds.items()})


@infinity("clamp", is_float)
def clamp_defaults_are_finite(op: Call) -> Array:
    """`clamp` uses the largest finite values for absent bounds, so infinities become finite."""
    largest = float(np.finfo(op.dtype).max)
    return op.run(minValue=max(op.minValue, -largest), maxValue=min(op.maxValue, largest))


@option_pair("clamp", lambda op: op.minValue == 0 and op.maxValue != 6)
def clamp_from_zero_is_relu(op: Call) -> Array:
    """A `clamp` with a minimum of 0 ignores its maximum, unless that is 6."""
    return op.run(maxValue=math.inf)


@infinity("relu", is_float)
def relu_by_mask(op: Call) -> Array:
    """`relu` is computed as x * (x > 0), which is NaN at negative infinity."""
    return op.input * (op.input > 0)


@overflow("relu", is_float)
def relu_by_absolute_value(op: Call) -> Array:
    """`relu` is computed as (x + |x|) / 2, which overflows in the top half of the range."""
    return (op.input + abs(op.input)).astype(op.dtype) / 2


@formula("leakyRelu prelu", each=True)
def leak_by_maximum(op: Call) -> Array:
    """The result is computed as max(x, slope * x), which is right only for slopes up to 1."""
    return np.maximum(op.input, op.input * (op.slope if op.name == "prelu" else op.number("alpha")))


@broadcast("prelu", lambda op: op.input.shape != op.output_shape)
def prelu_input_not_broadcast(op: Call) -> Array:
    """`prelu` broadcasts only its slope, and reads a smaller input cyclically."""
    return op.run(input=np.resize(op.input, op.output_shape))


@integer_width("prelu", is_integer)
def prelu_in_float32(op: Call) -> Array:
    """Integer `prelu` is computed in float32."""
    return op.run(input=op.input.astype(np.float32), slope=op.slope.astype(np.float32))


@overflow("elu")
def elu_masks_overflow(op: Call) -> Array:
    """`elu` also computes exp(x) for positive x and multiplies it by 0, which gives NaN if it overflows."""
    return op.run() + 0 * np.exp(op.input)


@formula("elu", lambda op: op.alpha != 0)
def elu_is_celu(op: Call) -> Array:
    """`elu` divides the exponent by `alpha`, as CELU does."""
    return op.run(input=np.where(op.input < 0, op.input / abs(op.alpha), op.input))


@option_pair("linear", lambda op: op.alpha == 1)
def linear_unit_alpha_is_identity(op: Call) -> Array:
    """`linear` ignores `beta` when `alpha` is 1."""
    return op.input


@option("hardSigmoid", lambda op: op.alpha < 0)
def hard_sigmoid_assumes_rising(op: Call) -> Array:
    """`hardSigmoid` compares its input with precomputed breakpoints, which are right only for a positive `alpha`."""
    return np.where(op.input <= -op.beta / op.alpha, 0, 1)


@approximation("hardSwish")
def hard_swish_short_sixth(op: Call) -> Array:
    """`hardSwish` uses 0.16667 for one sixth."""
    return op.input * np.clip(op.input + 3, 0, 6) * 0.16667


@overflow("hardSwish", has_type("float16"))
def hard_swish_divides_last(op: Call) -> Array:
    """float16 `hardSwish` multiplies before it divides by 6, so the product can overflow."""
    return (op.input * np.clip(op.input + 3, 0, 6)).astype(np.float16) / 6


@approximation("gelu")
def gelu_by_tanh(op: Call) -> Array:
    """`gelu` uses the tanh approximation instead of erf."""
    return op.input * sigmoid(2 * math.sqrt(2 / math.pi) * (op.input + 0.044715 * op.input**3))


@saturation("gelu")
def gelu_cut_at_three(op: Call) -> Array:
    """`gelu` returns relu(x) where |x| exceeds 3."""
    return np.where(abs(op.input) > 3, np.maximum(op.input, 0), op.run())


@overflow("sigmoid")
def sigmoid_overflows(op: Call) -> Array:
    """`sigmoid` is computed as exp(x) / (1 + exp(x)), which is NaN for large x."""
    return np.exp(op.input) / (1 + np.exp(op.input))


@saturation("sigmoid tanh", each=True)
def table_ends_early(op: Call) -> Array:
    """The input is clamped to the range of a lookup table: |x| <= 8 for `sigmoid`, and |x| <= 4 for `tanh`."""
    limit = 8 if op.name == "sigmoid" else 4
    return op.run(input=np.clip(op.input, -limit, limit))


@overflow("tanh")
def tanh_overflows(op: Call) -> Array:
    """`tanh` is computed as (exp(2x) - 1) / (exp(2x) + 1), which is NaN for large x."""
    return np.expm1(2 * op.input) / (np.exp(2 * op.input) + 1)


@overflow("softplus")
def softplus_overflows(op: Call) -> Array:
    """`softplus` is computed as log(1 + exp(x)), which is infinite for x of 89 and above."""
    return np.log1p(np.exp(op.input))


@approximation("softplus")
def softplus_linear_too_soon(op: Call) -> Array:
    """`softplus` returns x itself for x above 8."""
    return np.where(op.input > 8, op.input, op.run())


@formula("softsign", has_type("float16"))
def half_softsign_lacks_abs(op: Call) -> Array:
    """float16 `softsign` divides by 1 + x instead of 1 + |x|."""
    return op.input / (1 + op.input)


def _softmax(op: Call, shift: Array) -> Array:
    weights = np.exp(op.input - shift)
    return weights / weights.sum(op.axis, keepdims=True)


@overflow("softmax")
def softmax_unshifted(op: Call) -> Array:
    """`softmax` does not subtract the maximum, so exp can overflow."""
    return _softmax(op, 0)


@overflow("softmax")
def softmax_global_shift(op: Call) -> Array:
    """`softmax` subtracts the whole tensor's maximum, so rows with much lower values underflow to 0 / 0."""
    return _softmax(op, op.input.max())


@initial_value("softmax")
def softmax_maximum_from_zero(op: Call) -> Array:
    """The running maximum of `softmax` starts at 0, so very negative rows underflow."""
    return _softmax(op, op.input.max(op.axis, keepdims=True, initial=0))


@infinity("softmax")
def online_softmax_starts_masked(op: Call) -> Array:
    """Online `softmax` computes exp(-inf - -inf), which is NaN, when a row starts with negative infinity."""
    return np.where(np.take(op.input, [0], op.axis) == -np.inf, np.nan, op.run())


@swap("softmax", lambda op: 0 < op.axis < op.input.ndim - 1)
def softmax_flattens_from_axis(op: Call) -> Array:
    """`softmax` along a middle axis also normalizes over all later axes, as in early ONNX."""
    return op.run(input=op.input.reshape(*op.input.shape[: op.axis], -1)).reshape(op.input.shape)


@zero_or_empty_option("softmax", lambda op: op.axis == 0)
def softmax_axis_zero_is_last(op: Call) -> Array:
    """`softmax` treats axis 0 as absent, and uses the last axis."""
    return op.run(axis=op.input.ndim - 1)
