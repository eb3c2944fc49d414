"""Faults in `cast` and quantization.

WPT allows an error of 1 ULP in `quantizeLinear` and in casts to floats, so no fault here rounds their ties wrongly.
"""

import numpy as np

from ..arrays import Array, extremes
from ..call import Call
from ..kernels.elementwise import blockwise
from .helpers import has_type, is_float, is_integer, round_trip
from .registry import (
    broadcast,
    constant_path,
    integer_width,
    overflow,
    precision,
    rounding,
    saturation,
    signedness,
    swap,
)

QUANTIZATION = "quantizeLinear dequantizeLinear"


def _to_integer(op: Call) -> bool:
    return op.output_dtype.kind != "f"


def _to_float16(op: Call) -> bool:
    return bool(op.output_dtype == "float16")


@rounding("cast", lambda op: is_float(op) and _to_integer(op))
def cast_rounds_to_nearest(op: Call) -> Array:
    """`cast` rounds floats to the nearest integer instead of truncating them."""
    return op.run(input=np.rint(op.input))


@rounding("cast", lambda op: is_float(op) and op.dataType == "int8")
def cast_to_int8_rounds_down(op: Call) -> Array:
    """`cast` to int8 adds an offset of 128 before it truncates, so negative values round down."""
    return op.run(input=np.floor(op.input))


@saturation("cast", _to_float16)
def cast_to_half_overflows_to_nan(op: Call) -> Array:
    """`cast` to float16 gives NaN instead of infinity for values out of range."""
    return np.where(np.isinf(op.run()) & np.isfinite(op.input), np.nan, op.run())


@saturation("cast", lambda op: is_integer(op) and _to_integer(op))
def integer_cast_saturates(op: Call) -> Array:
    """`cast` between integer types saturates instead of keeping the low bits."""
    (low, high), (smallest, largest) = map(int, extremes(op.output_dtype)), map(int, extremes(op.dtype))
    return op.run(input=np.clip(op.input, max(low, smallest), min(high, largest)))


@integer_width("cast", lambda op: is_float(op) and op.dataType in ("int64", "uint64", "uint32"))
def cast_through_int32(op: Call) -> Array:
    """`cast` from a float to a wide integer type converts to int32 first."""
    return np.clip(op.input.astype(np.float64), -(2**31), 2**31 - 1).astype(np.int32)


@integer_width("cast", lambda op: is_integer(op) and _to_integer(op))
def integer_cast_through_double(op: Call) -> Array:
    """`cast` between integer types converts to float64 first."""
    return op.run(input=round_trip("float64")(op.input))


@signedness("cast", lambda op: op.dtype in ("uint32", "uint64") and not _to_integer(op))
def cast_reads_unsigned_as_signed(op: Call) -> Array:
    """`cast` from uint32 or uint64 to a float reads the value as signed."""
    return op.run(input=op.input.astype(f"i{op.dtype.itemsize}"))


@signedness("cast", lambda op: op.dtype == "int32" and op.dataType in ("int64", "uint64"))
def cast_does_not_extend_sign(op: Call) -> Array:
    """`cast` from int32 to a 64-bit integer does not extend the sign."""
    return op.run(input=op.input.astype(np.uint32))


@signedness("cast", lambda op: op.dtype != "uint8" and op.dataType == "uint8")
def cast_to_uint8_is_boolean(op: Call) -> Array:
    """`cast` to uint8 gives only 0 or 1, as a cast to bool would."""
    return op.input != 0


def _quantize_quotients(op: Call, steps: Array) -> Array:
    """Run the correct `quantizeLinear` on values that are already divided by the scale."""
    return op.run(input=steps, scale=np.ones_like(op.scale))


def _quotient(op: Call) -> Array:
    return op.input / blockwise(op.scale, op.input.shape)


@saturation("quantizeLinear", lambda op: op.output_dtype == "int8")
def quantize_clamps_before_offset(op: Call) -> Array:
    """`quantizeLinear` saturates x / scale before it adds the zero point."""
    return _quantize_quotients(op, np.clip(_quotient(op), -128, 127))


@overflow("quantizeLinear")
def quantize_converts_before_clamp(op: Call) -> Array:
    """`quantizeLinear` converts x / scale to int32 before saturating, so a huge value becomes the most negative."""
    return _quantize_quotients(op, np.where(_quotient(op) >= 2.0**31, -(2.0**31), _quotient(op)))


@saturation("quantizeLinear", lambda op: op.output_dtype.itemsize == 4)
def quantize_wide_saturates_at_16_bits(op: Call) -> Array:
    """`quantizeLinear` saturates 32-bit outputs to the range of int16."""
    return np.clip(op.run(), -32768, 32767)


@overflow("dequantizeLinear", has_type("int8", "uint8"))
def dequantize_subtracts_in_8_bits(op: Call) -> Array:
    """`dequantizeLinear` subtracts the zero point in 8 bits, so the difference can wrap around."""
    steps = op.input - blockwise(op.zeroPoint, op.input.shape)
    return op.run(input=steps, zeroPoint=np.zeros_like(op.zeroPoint))


@signedness("dequantizeLinear", has_type("uint32"))
def dequantize_uint32_as_signed(op: Call) -> Array:
    """`dequantizeLinear` reads uint32 input as int32."""
    return op.run(input=op.input.astype(np.int32))


@integer_width("dequantizeLinear", has_type("int32"))
def dequantize_int32_has_no_offset(op: Call) -> Array:
    """`dequantizeLinear` assumes that the zero point of int32 data is 0, as ONNX does."""
    return op.run(zeroPoint=np.zeros_like(op.zeroPoint))


@precision("dequantizeLinear", lambda op: op.scale.size > 1)
def dequantize_block_scales_in_half(op: Call) -> Array:
    """`dequantizeLinear` rounds per-block scales to float16."""
    return op.run(scale=round_trip("float16")(op.scale))


@broadcast(QUANTIZATION, each=True)
def blocks_tiled(op: Call) -> Array:
    """Quantization scales repeat cyclically along an axis, instead of each covering one block."""
    repeats = [size // blocks for size, blocks in zip(op.input.shape, op.scale.shape)]
    return op.run(scale=np.tile(op.scale, repeats), zeroPoint=np.tile(op.zeroPoint, repeats))


@swap(QUANTIZATION, lambda op: sum(size > 1 for size in op.scale.shape) > 1)
def blocks_in_column_order(op: Call) -> Array:
    """Quantization scales that vary along several axes are read in column-major order."""
    return op.run(scale=op.scale.ravel().reshape(op.scale.shape, order="F"))


@constant_path(QUANTIZATION, lambda op: "zeroPoint" not in op.constants, each=True)
def runtime_zero_point_is_scalar(op: Call) -> Array:
    """If the zero point is not a constant, only its first element is read."""
    return op.run(zeroPoint=np.full_like(op.zeroPoint, op.zeroPoint.flat[0]))
