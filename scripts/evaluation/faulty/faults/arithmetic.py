"""Faults in arithmetic and in the elementary functions."""

import math

import numpy as np

from ..arrays import Array
from ..call import Call
from .helpers import ARITHMETIC, has_type, is_float, is_integer, keep_bits, round_half_away, wrapped
from .registry import approximation, broadcast, constant_path, formula, infinity, integer_width, rounding, saturation


@broadcast(ARITHMETIC, lambda op: op.a.shape != op.b.shape and op.a.size == op.b.size == math.prod(op.output_shape))
def equal_counts_keep_first_shape(op: Call) -> Array:
    """If the operands have equally many elements, the output gets the first one's shape even if its rank is lower."""
    return op.run().reshape(op.a.shape)


@broadcast("add mul", lambda op: op.a.size == op.b.size)
def equal_counts_skip_broadcast(op: Call) -> Array:
    """Operands with equally many elements, such as shapes [n, 1] and [1, n], are not broadcast."""
    return np.resize(op.run(a=op.a.ravel(), b=op.b.ravel()), op.output_shape)


@broadcast("add div min", lambda op: op.a.shape == op.output_shape, each=True)
def broadcast_by_modulo(op: Call) -> Array:
    """Broadcasting reads the smaller operand at the output's flat index modulo the operand's size."""
    return op.run(b=np.resize(op.b, op.output_shape))


@broadcast("sub div pow", lambda op: op.a.size == 1 < op.b.size)
def scalar_first_operand_swapped(op: Call) -> Array:
    """The operands are swapped if the first has only one element."""
    return op.run(a=op.b, b=op.a)


@broadcast("mul prelu", lambda op: op.first.ndim == 4, each=True)
def vector_taken_per_channel(op: Call) -> Array:
    """A vector is broadcast along axis 1 of a 4-D operand instead of the last axis, if the two are equally long."""
    key, vector = list(op.operands.items())[1]
    return (
        op.run(**{key: vector[:, None, None]})
        if vector.shape == op.first.shape[1:2] == op.first.shape[3:]
        else op.run()
    )


@broadcast("sub max", lambda op: op.a.ndim == op.b.ndim >= 4, each=True)
def alternating_broadcast_merged(op: Call) -> Array:
    """Broadcasting is wrong if broadcast and full dimensions alternate in more than three groups."""
    runs = [size == 1 for size, full in zip(op.b.shape, op.output_shape) if full > 1]
    if np.count_nonzero(np.diff(runs)) < 3:
        return op.run()
    return op.run(b=np.broadcast_to(wrapped(op.b, int(np.argmax(np.array(op.b.shape) > 1)), 1), op.b.shape))


@constant_path("add mul", lambda op: "b" in op.constants and (op.b.flat[0] == (op.name == "mul")))
def neutral_constant_by_first_element(op: Call) -> Array:
    """An `add` or `mul` is dropped if the first element of its constant is 0 or 1, whatever the others are."""
    return np.broadcast_to(op.a, op.output_shape)


@constant_path("div", lambda op: op.dtype.kind == "i" and "b" in op.constants)
def constant_divisor_becomes_shift(op: Call) -> Array:
    """Signed division by a constant power of two becomes a shift, which rounds down instead of toward zero."""
    return np.where((op.b > 0) & (op.b & (op.b - 1) == 0), op.a // op.b, op.run())


@constant_path("pow", lambda op: is_float(op) and "b" in op.constants and op.b.size == 1 and 0 < op.b.flat[0] < 5)
def constant_exponent_unrolled(op: Call) -> Array:
    """`pow` with a small constant exponent becomes repeated multiplication, even if the exponent is a fraction."""
    return op.run(b=np.trunc(op.b))


@rounding("div", is_integer)
def div_rounds_down(op: Call) -> Array:
    """Integer division rounds down, not toward zero."""
    return op.a // op.b


@integer_width("div", has_type("int64", "uint64"))
def div_in_double(op: Call) -> Array:
    """64-bit integers are divided in float64."""
    return np.trunc(op.a / op.b)


@integer_width("mul", has_type("int32", "uint32"))
def mul_24_bit(op: Call) -> Array:
    """The product of 32-bit integers is rounded to float32."""
    return op.run().astype(np.float32).astype(np.int64)


@integer_width("add", has_type("int64", "uint64"))
def add_loses_carry(op: Call) -> Array:
    """64-bit addition is done in two 32-bit halves, and drops the carry between them."""
    return op.run() - ((((op.a & 0xFFFFFFFF) + (op.b & 0xFFFFFFFF)) >> 32) << 32)


@integer_width("pow", is_integer)
def integer_pow_in_float32(op: Call) -> Array:
    """Integer `pow` is computed in float32."""
    return np.power(op.a.astype(np.float32), op.b.astype(np.float32))


@formula("pow", is_float)
def pow_drops_sign(op: Call) -> Array:
    """`pow` loses the sign of its base, as exp(b * log|a|) does."""
    return op.run(a=abs(op.a))


@formula("pow", is_float)
def pow_of_zero_is_zero(op: Call) -> Array:
    """`pow(0, 0)` returns 0 instead of 1."""
    return np.where((op.a == 0) & (op.b == 0), 0, op.run())


@infinity("max min", is_float)
def extreme_by_arithmetic_select(op: Call) -> Array:
    """`max` and `min` multiply the operand that is not selected by zero, so an infinity there gives NaN."""
    chosen = op.run()
    return chosen + 0 * np.where(chosen == op.a, op.b, op.a)


@rounding("roundEven")
def round_ties_away(op: Call) -> Array:
    """`roundEven` rounds ties away from zero."""
    return round_half_away(op.input)


@rounding("roundEven")
def round_by_magic_number(op: Call) -> Array:
    """`roundEven` adds and subtracts 1.5 * 2^23, which is wrong for large values."""
    return (op.input + 12582912.0) - 12582912.0


@saturation("floor ceil", each=True)
def rounded_through_int32(op: Call) -> Array:
    """The rounded value is converted to int32 and back, so large values saturate."""
    return np.clip(op.run(), -(2.0**31), 2.0**31)


@rounding("floor")
def floor_of_negative_whole(op: Call) -> Array:
    """`floor` truncates a negative value and subtracts 1, even if the value is an integer."""
    return np.trunc(op.input) - (op.input < 0)


@rounding("ceil")
def ceil_by_adding_almost_one(op: Call) -> Array:
    """`ceil` is computed as floor(x + 0.999), which is wrong just above an integer."""
    return np.where(op.input - np.floor(op.input) < 0.001, np.floor(op.input), op.run())


@formula("sign")
def sign_of_zero_is_one(op: Call) -> Array:
    """`sign` returns 1 for zero."""
    return np.where(op.input < 0, -1, 1)


@approximation("reciprocal sqrt div", has_type("float32"), each=True)
def estimate_unrefined(op: Call) -> Array:
    """The result is the hardware's 14-bit estimate, with no Newton step to refine it."""
    return keep_bits(op.run(), 14)


@formula("sqrt")
def sqrt_by_rsqrt(op: Call) -> Array:
    """`sqrt` is computed as x * rsqrt(x), which is NaN at zero."""
    return np.where(op.input == 0, np.nan, op.run())


@saturation("exp", has_type("float32"))
def exp_input_clamped(op: Call) -> Array:
    """`exp` clamps its input to 80, well below where float32 overflows."""
    return op.run(input=np.minimum(op.input, 80))


@approximation("exp")
def exp_short_polynomial(op: Call) -> Array:
    """`exp` uses a polynomial of only degree 4 after range reduction."""
    twos = np.rint(np.clip(op.input, -200, 200) / math.log(2))
    r = np.clip(op.input, -200, 200) - twos * math.log(2)
    return np.ldexp(1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r / 24))), twos.astype(np.int32))


@formula("log")
def log_adds_epsilon(op: Call) -> Array:
    """`log` adds 1e-7 to its input to avoid log(0)."""
    return np.log(op.input + 1e-7)


@approximation("sin cos tan", each=True)
def coarse_range_reduction(op: Call) -> Array:
    """Range reduction uses 6.283 for two pi, so the error grows with the angle."""
    return op.run(input=op.input - np.rint(op.input / 6.283) * 6.283)


@approximation("erf")
def erf_by_tanh(op: Call) -> Array:
    """erf(x) is approximated by tanh(1.2x)."""
    return np.tanh(1.2 * op.input)


@saturation("erf")
def erf_saturates_early(op: Call) -> Array:
    """`erf` returns 1 or -1 where |x| is 2 or more."""
    return np.where(abs(op.input) >= 2, np.sign(op.input), op.run())
