"""Faults in cast and quantization.

WPT allows quantizeLinear and casts to floats 1 ULP, so a wrong choice on a tie is not seeded into those.
"""

import numpy as np

from ..arrays import Array, extremes
from ..call import Call
from ..kernels.elementwise import blockwise
from .model import broadcast, constant_path, integer_width, overflow, precision, rounding, saturation, signedness, swap
from .tools import is_float, is_integer, through, typed

QUANTIZATION = "quantizeLinear dequantizeLinear"


def _to_integer(op: Call) -> bool:
    return op.output_dtype.kind != "f"


def _to_half(op: Call) -> bool:
    return bool(op.output_dtype == "float16")


@rounding("cast", lambda op: is_float(op) and _to_integer(op))
def cast_rounds_to_nearest(op: Call) -> Array:
    """Floats are rounded to integers, not truncated."""
    return op.run(input=np.rint(op.input))


@rounding("cast", lambda op: is_float(op) and op.dataType == "int8")
def cast_to_int8_rounds_down(op: Call) -> Array:
    """The int8 path offsets by 128 before it truncates, so negatives round down."""
    return op.run(input=np.floor(op.input))


@saturation("cast", _to_half)
def cast_to_half_overflows_to_nan(op: Call) -> Array:
    """The exponent saturates but the significand is kept, so values out of range give NaN, not infinity."""
    return np.where(np.isinf(op.run()) & np.isfinite(op.input), np.nan, op.run())


@saturation("cast", lambda op: is_integer(op) and _to_integer(op))
def integer_cast_saturates(op: Call) -> Array:
    """Integers out of range saturate where they should keep their low bits."""
    (low, high), (least, most) = map(int, extremes(op.output_dtype)), map(int, extremes(op.dtype))
    return op.run(input=np.clip(op.input, max(low, least), min(high, most)))


@integer_width("cast", lambda op: is_float(op) and op.dataType in ("int64", "uint64", "uint32"))
def cast_through_int32(op: Call) -> Array:
    """Floats are converted to int32 first."""
    return np.clip(op.input.astype(np.float64), -(2**31), 2**31 - 1).astype(np.int32)


@integer_width("cast", lambda op: is_integer(op) and _to_integer(op))
def integer_cast_through_double(op: Call) -> Array:
    """Every cast goes through a double."""
    return op.run(input=through("float64")(op.input))


@signedness("cast", lambda op: op.dtype in ("uint32", "uint64") and not _to_integer(op))
def cast_reads_unsigned_as_signed(op: Call) -> Array:
    """Wide unsigned integers use the signed conversion to float."""
    return op.run(input=op.input.astype(f"i{op.dtype.itemsize}"))


@signedness("cast", lambda op: op.dtype == "int32" and op.dataType in ("int64", "uint64"))
def cast_does_not_extend_sign(op: Call) -> Array:
    """Widening int32 leaves the high word zero."""
    return op.run(input=op.input.astype(np.uint32))


@signedness("cast", lambda op: op.dtype != "uint8" and op.dataType == "uint8")
def cast_to_uint8_is_boolean(op: Call) -> Array:
    """uint8 is mapped to the engine's bool type."""
    return op.input != 0


def _with_steps(op: Call, steps: Array) -> Array:
    """Quantize values that are already divided by the scale."""
    return op.run(input=steps, scale=np.ones_like(op.scale))


def _quotient(op: Call) -> Array:
    return op.input / blockwise(op.scale, op.input.shape)


@saturation("quantizeLinear", lambda op: op.output_dtype == "int8")
def quantize_clamps_before_offset(op: Call) -> Array:
    """The quotient saturates before the zero point is added."""
    return _with_steps(op, np.clip(_quotient(op), -128, 127))


@overflow("quantizeLinear")
def quantize_converts_before_clamp(op: Call) -> Array:
    """The quotient is converted to int32 first, so a huge one becomes the most negative."""
    return _with_steps(op, np.where(_quotient(op) >= 2.0**31, -(2.0**31), _quotient(op)))


@saturation("quantizeLinear", lambda op: op.output_dtype.itemsize == 4)
def quantize_wide_saturates_at_16_bits(op: Call) -> Array:
    """32-bit outputs pass through a saturating 16-bit pack."""
    return np.clip(op.run(), -32768, 32767)


@overflow("dequantizeLinear", typed("int8", "uint8"))
def dequantize_subtracts_in_8_bits(op: Call) -> Array:
    """The zero point is subtracted in the input's own type, which wraps."""
    steps = op.input - blockwise(op.zeroPoint, op.input.shape)
    return op.run(input=steps, zeroPoint=np.zeros_like(op.zeroPoint))


@signedness("dequantizeLinear", typed("uint32"))
def dequantize_uint32_as_signed(op: Call) -> Array:
    """uint32 input is read as int32."""
    return op.run(input=op.input.astype(np.int32))


@integer_width("dequantizeLinear", typed("int32"))
def dequantize_int32_has_no_offset(op: Call) -> Array:
    """The zero point of int32 data is assumed to be 0, as in ONNX."""
    return op.run(zeroPoint=np.zeros_like(op.zeroPoint))


@precision("dequantizeLinear", lambda op: op.scale.size > 1)
def dequantize_block_scales_in_half(op: Call) -> Array:
    """Per-block scales are stored as float16."""
    return op.run(scale=through("float16")(op.scale))


@broadcast(QUANTIZATION, each=True)
def blocks_tiled(op: Call) -> Array:
    """Scales repeat cyclically along an axis, not block by block."""
    repeats = [size // blocks for size, blocks in zip(op.input.shape, op.scale.shape)]
    return op.run(scale=np.tile(op.scale, repeats), zeroPoint=np.tile(op.zeroPoint, repeats))


@swap(QUANTIZATION, lambda op: sum(size > 1 for size in op.scale.shape) > 1)
def blocks_in_column_order(op: Call) -> Array:
    """Scales that vary along several axes are read in column-major order."""
    return op.run(scale=op.scale.ravel().reshape(op.scale.shape, order="F"))


@constant_path(QUANTIZATION, lambda op: "zeroPoint" not in op.constants, each=True)
def runtime_zero_point_is_scalar(op: Call) -> Array:
    """Of a zero point that is not constant, only the first element is read."""
    return op.run(zeroPoint=np.full_like(op.zeroPoint, op.zeroPoint.flat[0]))
