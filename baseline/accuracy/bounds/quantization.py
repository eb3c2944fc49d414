"""Rules for quantizeLinear and dequantizeLinear, which also allow for integer kernels between the two."""

import numpy as np

from ...core.data_types import Array, Values
from ..parts import assemble, finite_magnitude
from .call import Call
from .rules import Radius, rule, unspecified_where

_FIXED_POINT_ERROR = 1 / 16  # in quantization steps: a fixed-point multiplier rounds twice


def _by_blocks(radius: Radius) -> Radius:
    """Wrap an element-wise rule so that it works with blockwise scales.

    Each axis is split into a block index and an index within the block. The scale then broadcasts against the input.
    """

    def blockwise(call: Call) -> Values:
        counts, shape = call.raw("scale").shape, call.output.shape
        split = [[count, size // count] for count, size in zip(counts, shape)]
        kept = [size > 1 for pair in split for size in pair]

        def reshaped(array: Array) -> Array:
            sizes = [size for count, length in zip(counts, array.shape) for size in (count, length // count)]
            return array.reshape([size for size, keep in zip(sizes, kept) if keep])

        flat = call.map_arrays(reshaped)
        return assemble(flat.output.shape, lambda part: radius(flat.part(part))).reshape(shape)

    return blockwise


@rule("quantizeLinear", bound="Any rounding of `x / scale (1 ± 1.5 ε)`; 0 if the scale is a power of two")
@_by_blocks
def _quantize(call: Call) -> Values:
    scale, zero, output = call.value("scale"), call.value("zeroPoint"), call.output.astype(np.float64)
    quotient = call.value("input") / scale
    # Dividing by a power of two is exact. Otherwise a backend may multiply by a rounded reciprocal.
    rounding = np.where((np.frexp(scale)[0] == 0.5) | np.isinf(quotient), 0.0, 1.5 * call.epsilon * np.abs(quotient))
    uncertainty = call.radius("input") / scale + rounding
    low, high = quotient - uncertainty, quotient + uncertainty

    is_uncertain = call.radius("scale") + call.radius("zeroPoint") != 0
    is_uncertain |= (scale > 1 / call.smallest_normal) | ~(scale > 0)  # a huge scale's reciprocal underflows
    if call.output_type.is_float:
        return unspecified_where(is_uncertain, _float_quantization_error(call, low + zero, high + zero, zero != 0))

    def steps_to(*ends: Values) -> Values:
        return call.distance(*(np.clip(end + zero, *call.output_type.range) for end in ends))

    if not any(origin.dequantized for origin in call.origins.values()):
        steps = steps_to(np.rint(low), np.rint(high))
    elif call.tight:
        steps = steps_to(np.rint(low - _FIXED_POINT_ERROR), np.rint(high + _FIXED_POINT_ERROR))
    else:  # an integer kernel may round either way, and WPT allows it one step
        steps = np.maximum(1, steps_to(np.floor(low), np.ceil(high)))
    # The spec's decomposition adds the zero point in the input's type, which may not hold the sum.
    size = np.abs(zero) + np.abs(output)
    is_wide = call.output_type.bits > 8  # every float type that operators compute in holds all integers of 8 bits
    lost = np.where(is_wide & (size > 2 / call.epsilon), size * call.epsilon, 0.0)
    overflows = is_wide & (np.maximum(size, np.abs(quotient)) > call.largest)
    return unspecified_where(is_uncertain | overflows, steps + lost)


def _float_quantization_error(call: Call, low: Values, high: Values, is_shifted: Values) -> Values:
    """Return the error of quantizing to a float type, given the ends of the interval of `x / scale + zeroPoint`."""
    size = finite_magnitude(np.maximum(np.abs(low), np.abs(high)))
    # A backend may round the sum to the input's type first, or flush it.
    error = is_shifted * call.epsilon * size + (size < call.smallest_normal) * np.minimum(
        size, call.arithmetic.underflow
    )
    return call.distance(*map(call.output_type.format.round, (low - error, high + error)))


@rule("dequantizeLinear", bound="`ε scale (|x| + |zeroPoint|)`: the spec casts to float before it subtracts")
@_by_blocks
def _dequantize(call: Call) -> Values:
    steps_off = call.radius("input") + call.radius("zeroPoint")
    span = call.max_abs("input") + call.max_abs("zeroPoint")
    scale = call.value("scale")
    radius = span * (call.epsilon * scale + call.radius("scale")) + steps_off * scale
    return unspecified_where(~(scale > 0) | (span > call.largest), radius)
