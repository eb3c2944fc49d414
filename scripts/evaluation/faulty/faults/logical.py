"""Faults in comparisons, logical operators and where."""

import numpy as np

from ..arrays import Array
from ..call import Call
from .model import broadcast, constant_path, formula, infinity, integer_width, overflow, precision, truthiness
from .tools import COMPARISONS, is_float, through, typed, with_data


@truthiness("logicalAnd")
def and_is_bitwise(op: Call) -> Array:
    """The bytes are ANDed before the test for zero."""
    return (op.a & op.b) != 0


@truthiness("logicalOr")
def or_not_normalized(op: Call) -> Array:
    """The bitwise OR is returned as it is."""
    return op.a | op.b


@truthiness("logicalOr")
def or_by_addition(op: Call) -> Array:
    """OR is a + b != 0 in 8 bits, so 128 and 128 give false."""
    return (op.a + op.b) != 0


@truthiness("logicalXor")
def xor_is_inequality(op: Call) -> Array:
    """Two different true values count as different."""
    return op.a != op.b


@truthiness("logicalNot where reduceAll reduceAny", each=True)
def truth_is_low_bit(op: Call) -> Array:
    """Only the lowest bit of a condition is tested."""
    return op.run(**{next(iter(op.operands)): op.first & 1})


@truthiness("logicalAnd logicalNot where", each=True)
def truth_is_signed_positive(op: Call) -> Array:
    """A signed comparison with zero makes conditions from 128 up false."""
    return op.run(**{next(iter(op.operands)): op.first.astype(np.int8) > 0})


@formula("equal notEqual", typed("float32"))
def equality_with_epsilon(op: Call) -> Array:
    """Values within 1e-6 of each other count as equal."""
    return op.run(b=np.where(abs(op.a - op.b) < 1e-6, op.a, op.b))


@formula("greaterOrEqual lesserOrEqual", lambda op: op.a.shape != op.b.shape, each=True)
def broadcast_comparison_is_strict(op: Call) -> Array:
    """The broadcasting path leaves out equality."""
    return op.run() & (op.a != op.b)


@overflow("greater lesser", lambda op: op.dtype.kind == "i")
def comparison_by_subtraction(op: Call) -> Array:
    """Integers are compared by the sign of their difference, which wraps."""
    return op.run(a=op.a - op.b, b=np.zeros((), op.dtype))


@infinity("equal greaterOrEqual lesserOrEqual", is_float)
def infinities_compared_by_difference(op: Call) -> Array:
    """Floats are compared by their difference, so equal infinities are unequal."""
    return op.run(a=op.a - op.b, b=np.float32(0))


@precision(COMPARISONS, typed("float32"))
def comparison_in_half(op: Call) -> Array:
    """float32 operands are compared as float16."""
    return with_data(op, through("float16"))


@formula("greater lesser", typed("float16"))
def half_compared_by_bits(op: Call) -> Array:
    """float16 values are compared as int16, which reverses the order of two negatives."""
    return with_data(op, lambda x: (x + 0).astype(np.float16).view(np.int16))


@infinity("isInfinite")
def only_positive_infinity(op: Call) -> Array:
    """Negative infinity is missed."""
    return op.a == np.inf


@infinity("isInfinite")
def largest_finite_is_infinite(op: Call) -> Array:
    """The test is |x| >= the largest finite value."""
    return abs(op.a) >= np.finfo(op.dtype).max


@infinity("isNaN")
def infinity_is_nan(op: Call) -> Array:
    """Only the exponent bits are tested, so infinities count."""
    return ~np.isfinite(op.a)


@infinity("where", lambda op: op.output_dtype.kind == "f")
def where_by_multiplication(op: Call) -> Array:
    """Both sides are multiplied by masks, so an infinity that is not selected gives NaN."""
    return op.trueValue * (op.condition != 0) + op.falseValue * (op.condition == 0)


@formula("where", lambda op: op.output_dtype == "float32")
def where_by_interpolation(op: Call) -> Array:
    """The result is f + c * (t - f), which loses the low bits of t."""
    return op.falseValue + (op.condition != 0) * (op.trueValue - op.falseValue)


@broadcast("where", lambda op: op.condition.ndim == 1 and op.condition.shape == op.output_shape[:1])
def where_vector_selects_rows(op: Call) -> Array:
    """A vector condition as long as the first axis selects along it, as in TensorFlow 1."""
    condition = op.condition.reshape(-1, *[1] * (len(op.output_shape) - 1))
    return np.broadcast_to(op.run(condition=condition), op.output_shape)


@broadcast("where")
def where_values_set_shape(op: Call) -> Array:
    """The output's shape comes from the values alone, so a larger condition is cut."""
    shape = np.broadcast_shapes(op.trueValue.shape, op.falseValue.shape)
    return op.run() if shape == op.output_shape else op.run(condition=np.resize(op.condition, shape))


@constant_path("where", lambda op: "condition" in op.constants)
def where_constant_condition_is_uniform(op: Call) -> Array:
    """A constant condition is folded by its first element."""
    return op.run(condition=np.full_like(op.condition, op.condition.flat[0]))


@integer_width("where", lambda op: op.output_dtype in ("int64", "uint64"))
def where_selects_low_words(op: Call) -> Array:
    """The mask is 32 bits wide, so the high word always comes from the false value."""
    return (op.run() & 0xFFFFFFFF) | (op.falseValue >> 32 << 32)
