"""Faults in arithmetic and in the elementary functions."""

import math

import numpy as np

from ..arrays import Array
from ..call import Call
from .model import approximation, broadcast, constant_path, formula, infinity, integer_width, rounding, saturation
from .tools import ARITHMETIC, is_float, is_integer, keep_bits, round_half_away, typed, wrapped


@broadcast(ARITHMETIC, lambda op: op.a.shape != op.b.shape and op.a.size == op.b.size == math.prod(op.output_shape))
def equal_counts_keep_first_shape(op: Call) -> Array:
    """Operands with equal element counts give the first one's shape, even if its rank is lower."""
    return op.run().reshape(op.a.shape)


@broadcast("add mul", lambda op: op.a.size == op.b.size)
def equal_counts_skip_broadcast(op: Call) -> Array:
    """Operands with equal element counts, such as [n, 1] and [1, n], take the flat path."""
    return np.resize(op.run(a=op.a.ravel(), b=op.b.ravel()), op.output_shape)


@broadcast("add div min", lambda op: op.a.shape == op.output_shape, each=True)
def broadcast_by_modulo(op: Call) -> Array:
    """The smaller operand is read at the flat index modulo its size."""
    return op.run(b=np.resize(op.b, op.output_shape))


@broadcast("sub div pow", lambda op: op.a.size == 1 < op.b.size)
def scalar_first_operand_swapped(op: Call) -> Array:
    """A one-element first operand uses the kernel for a one-element second operand."""
    return op.run(a=op.b, b=op.a)


@broadcast("mul prelu", lambda op: op.first.ndim == 4, each=True)
def vector_taken_per_channel(op: Call) -> Array:
    """A vector as long as axis 1 of a 4-D operand is applied along that axis."""
    key, vector = list(op.operands.items())[1]
    return (
        op.run(**{key: vector[:, None, None]})
        if vector.shape == op.first.shape[1:2] == op.first.shape[3:]
        else op.run()
    )


@broadcast("sub max", lambda op: op.a.ndim == op.b.ndim >= 4, each=True)
def alternating_broadcast_merged(op: Call) -> Array:
    """Only three runs of broadcast and full dimensions are kept, so a fourth reads its first slice."""
    runs = [size == 1 for size, full in zip(op.b.shape, op.output_shape) if full > 1]
    if np.count_nonzero(np.diff(runs)) < 3:
        return op.run()
    return op.run(b=np.broadcast_to(wrapped(op.b, int(np.argmax(np.array(op.b.shape) > 1)), 1), op.b.shape))


@constant_path("add mul", lambda op: "b" in op.constants and (op.b.flat[0] == (op.name == "mul")))
def neutral_constant_by_first_element(op: Call) -> Array:
    """A constant counts as all zeros, or all ones, if its first element is."""
    return np.broadcast_to(op.a, op.output_shape)


@constant_path("div", lambda op: op.dtype.kind == "i" and "b" in op.constants)
def constant_divisor_becomes_shift(op: Call) -> Array:
    """Division by a constant power of two becomes a shift, which rounds down."""
    return np.where((op.b > 0) & (op.b & (op.b - 1) == 0), op.a // op.b, op.run())


@constant_path("pow", lambda op: is_float(op) and "b" in op.constants and op.b.size == 1 and 0 < op.b.flat[0] < 5)
def constant_exponent_unrolled(op: Call) -> Array:
    """A small constant exponent becomes repeated multiplication, without a check that it is whole."""
    return op.run(b=np.trunc(op.b))


@rounding("div", is_integer)
def div_rounds_down(op: Call) -> Array:
    """Integer division rounds down, not toward zero."""
    return op.a // op.b


@integer_width("div", typed("int64", "uint64"))
def div_in_double(op: Call) -> Array:
    """64-bit integers are divided as doubles."""
    return np.trunc(op.a / op.b)


@integer_width("mul", typed("int32", "uint32"))
def mul_24_bit(op: Call) -> Array:
    """The product of 32-bit integers is rounded to float32."""
    return op.run().astype(np.float32).astype(np.int64)


@integer_width("add", typed("int64", "uint64"))
def add_loses_carry(op: Call) -> Array:
    """64-bit addition in two halves drops the carry."""
    return op.run() - ((((op.a & 0xFFFFFFFF) + (op.b & 0xFFFFFFFF)) >> 32) << 32)


@integer_width("pow", is_integer)
def integer_pow_in_float32(op: Call) -> Array:
    """Integer powers are taken with powf."""
    return np.power(op.a.astype(np.float32), op.b.astype(np.float32))


@formula("pow", is_float)
def pow_drops_sign(op: Call) -> Array:
    """The base's sign is lost, as in exp(b * log|a|)."""
    return op.run(a=abs(op.a))


@formula("pow", is_float)
def pow_of_zero_is_zero(op: Call) -> Array:
    """A base of zero gives zero even when the exponent is zero."""
    return np.where((op.a == 0) & (op.b == 0), 0, op.run())


@infinity("max min", is_float)
def extreme_by_arithmetic_select(op: Call) -> Array:
    """The operand that loses is multiplied by zero, so an infinity there gives NaN."""
    chosen = op.run()
    return chosen + 0 * np.where(chosen == op.a, op.b, op.a)


@rounding("roundEven")
def round_ties_away(op: Call) -> Array:
    """Ties round away from zero."""
    return round_half_away(op.input)


@rounding("roundEven")
def round_by_magic_number(op: Call) -> Array:
    """Adding and subtracting 1.5 * 2^23 rounds, with no guard for large values."""
    return (op.input + 12582912.0) - 12582912.0


@saturation("floor ceil", each=True)
def rounded_through_int32(op: Call) -> Array:
    """Rounding converts to int32 and back, which saturates."""
    return np.clip(op.run(), -(2.0**31), 2.0**31)


@rounding("floor")
def floor_of_negative_whole(op: Call) -> Array:
    """Negative values are truncated and decremented, even whole ones."""
    return np.trunc(op.input) - (op.input < 0)


@rounding("ceil")
def ceil_by_adding_almost_one(op: Call) -> Array:
    """ceil(x) is floor(x + 0.999), wrong just above a whole number."""
    return np.where(op.input - np.floor(op.input) < 0.001, np.floor(op.input), op.run())


@formula("sign")
def sign_of_zero_is_one(op: Call) -> Array:
    """Zero counts as positive."""
    return np.where(op.input < 0, -1, 1)


@approximation("reciprocal sqrt div", typed("float32"), each=True)
def estimate_unrefined(op: Call) -> Array:
    """The hardware's 14-bit estimate is used without a Newton step."""
    return keep_bits(op.run(), 14)


@formula("sqrt")
def sqrt_by_rsqrt(op: Call) -> Array:
    """x * rsqrt(x) is NaN at zero."""
    return np.where(op.input == 0, np.nan, op.run())


@saturation("exp", typed("float32"))
def exp_input_clamped(op: Call) -> Array:
    """The input is clamped to 80, well below where exp overflows."""
    return op.run(input=np.minimum(op.input, 80))


@approximation("exp")
def exp_short_polynomial(op: Call) -> Array:
    """After range reduction, a polynomial of degree 4 is used."""
    twos = np.rint(np.clip(op.input, -200, 200) / math.log(2))
    r = np.clip(op.input, -200, 200) - twos * math.log(2)
    return np.ldexp(1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r / 24))), twos.astype(np.int32))


@formula("log")
def log_adds_epsilon(op: Call) -> Array:
    """1e-7 is added to the input to avoid log(0)."""
    return np.log(op.input + 1e-7)


@approximation("sin cos tan", each=True)
def coarse_range_reduction(op: Call) -> Array:
    """Angles are reduced with 6.283 for two pi, so the error grows with the angle."""
    return op.run(input=op.input - np.rint(op.input / 6.283) * 6.283)


@approximation("erf")
def erf_by_tanh(op: Call) -> Array:
    """erf(x) is approximated by tanh(1.2x)."""
    return np.tanh(1.2 * op.input)


@saturation("erf")
def erf_saturates_early(op: Call) -> Array:
    """erf is taken to be 1 from 2 on."""
    return np.where(abs(op.input) >= 2, np.sign(op.input), op.run())
