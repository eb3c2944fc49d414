"""Faults in comparisons, logical operators and where."""

import numpy as np

from ..arrays import Array
from ..call import Call
from .helpers import COMPARISONS, has_type, is_float, round_trip, run_on_changed_data
from .registry import broadcast, constant_path, formula, infinity, integer_width, overflow, precision, truthiness


@truthiness("logicalAnd")
def and_is_bitwise(op: Call) -> Array:
    """`logicalAnd` tests the bitwise AND of its operands, so 1 and 2 give false."""
    return (op.a & op.b) != 0


@truthiness("logicalOr")
def or_not_normalized(op: Call) -> Array:
    """`logicalOr` returns the bitwise OR of its operands instead of 0 or 1."""
    return op.a | op.b


@truthiness("logicalOr")
def or_by_addition(op: Call) -> Array:
    """`logicalOr` tests the 8-bit sum of its operands, so 128 and 128 give false."""
    return (op.a + op.b) != 0


@truthiness("logicalXor")
def xor_is_inequality(op: Call) -> Array:
    """`logicalXor` is computed as a != b, so two different non-zero values give true."""
    return op.a != op.b


@truthiness("logicalNot where reduceAll reduceAny", each=True)
def truth_is_low_bit(op: Call) -> Array:
    """Only the lowest bit of a condition is tested."""
    return op.run(**{next(iter(op.operands)): op.first & 1})


@truthiness("logicalAnd logicalNot where", each=True)
def truth_is_signed_positive(op: Call) -> Array:
    """A condition is tested as a signed byte above zero, so values from 128 up count as false."""
    return op.run(**{next(iter(op.operands)): op.first.astype(np.int8) > 0})


@formula("equal notEqual", has_type("float32"))
def equality_with_epsilon(op: Call) -> Array:
    """Values within 1e-6 of each other count as equal."""
    return op.run(b=np.where(abs(op.a - op.b) < 1e-6, op.a, op.b))


@formula("greaterOrEqual lesserOrEqual", lambda op: op.a.shape != op.b.shape, each=True)
def broadcast_comparison_is_strict(op: Call) -> Array:
    """If the operands need broadcasting, >= is computed as >, and <= as <."""
    return op.run() & (op.a != op.b)


@overflow("greater lesser", lambda op: op.dtype.kind == "i")
def comparison_by_subtraction(op: Call) -> Array:
    """Integers are compared by the sign of their difference, which can overflow."""
    return op.run(a=op.a - op.b, b=np.zeros((), op.dtype))


@infinity("equal greaterOrEqual lesserOrEqual", is_float)
def infinities_compared_by_difference(op: Call) -> Array:
    """Floats are compared by their difference, so equal infinities compare as unequal."""
    return op.run(a=op.a - op.b, b=np.float32(0))


@precision(COMPARISONS, has_type("float32"))
def comparison_in_half(op: Call) -> Array:
    """float32 operands are compared as float16."""
    return run_on_changed_data(op, round_trip("float16"))


@formula("greater lesser", has_type("float16"))
def half_compared_by_bits(op: Call) -> Array:
    """The bits of float16 values are compared as int16, which reverses the order of two negative values."""
    return run_on_changed_data(op, lambda x: (x + 0).astype(np.float16).view(np.int16))


@infinity("isInfinite")
def only_positive_infinity(op: Call) -> Array:
    """`isInfinite` is false for negative infinity."""
    return op.a == np.inf


@infinity("isInfinite")
def largest_finite_is_infinite(op: Call) -> Array:
    """`isInfinite` is also true for the largest finite value."""
    return abs(op.a) >= np.finfo(op.dtype).max


@infinity("isNaN")
def infinity_is_nan(op: Call) -> Array:
    """`isNaN` tests only the exponent bits, so it is also true for infinities."""
    return ~np.isfinite(op.a)


@infinity("where", lambda op: op.output_dtype.kind == "f")
def where_by_multiplication(op: Call) -> Array:
    """`where` multiplies both values by masks, so an infinity that is not selected gives NaN."""
    return op.trueValue * (op.condition != 0) + op.falseValue * (op.condition == 0)


@formula("where", lambda op: op.output_dtype == "float32")
def where_by_interpolation(op: Call) -> Array:
    """`where` is computed as f + condition * (t - f), which loses the low bits of the true value t."""
    return op.falseValue + (op.condition != 0) * (op.trueValue - op.falseValue)


@broadcast("where", lambda op: op.condition.ndim == 1 and op.condition.shape == op.output_shape[:1])
def where_vector_selects_rows(op: Call) -> Array:
    """`where` applies a vector condition along the first axis instead of the last, as TensorFlow 1 did."""
    condition = op.condition.reshape(-1, *[1] * (len(op.output_shape) - 1))
    return np.broadcast_to(op.run(condition=condition), op.output_shape)


@broadcast("where")
def where_values_set_shape(op: Call) -> Array:
    """`where` takes its output shape from the two values alone, so a larger condition is truncated."""
    shape = np.broadcast_shapes(op.trueValue.shape, op.falseValue.shape)
    return op.run() if shape == op.output_shape else op.run(condition=np.resize(op.condition, shape))


@constant_path("where", lambda op: "condition" in op.constants)
def where_constant_condition_is_uniform(op: Call) -> Array:
    """`where` uses the first element of a constant condition for all elements."""
    return op.run(condition=np.full_like(op.condition, op.condition.flat[0]))


@integer_width("where", lambda op: op.output_dtype in ("int64", "uint64"))
def where_selects_low_words(op: Call) -> Array:
    """64-bit `where` selects with a 32-bit mask, so the high half always comes from the false value."""
    return (op.run() & 0xFFFFFFFF) | (op.falseValue >> 32 << 32)
