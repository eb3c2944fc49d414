"""Quantizing and dequantizing, and the integer kernels that may replace what lies between them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.data_types import Values
from ..parts import assemble
from .call import Call
from .rules import Radius, rule, unspecified_where

_FIXED_POINT_ERROR = 1 / 16  # of a step: a fixed-point multiplier rounds twice, and breaks ties its own way


def _by_blocks(radius: Radius) -> Callable[[Call], Values]:
    """Splits each axis into its blocks and the places in one, which makes the call element-wise."""

    def whole(call: Call) -> Values:
        counts, shape = call.raw("scale").shape, call.output.shape
        split = [[count, size // count] for count, size in zip(counts, shape)]
        kept = [size > 1 for pair in split for size in pair]

        def reshaped(array: Values) -> Values:
            if array is None:
                return None
            sizes = [size for count, whole in zip(counts, array.shape) for size in (count, whole // count)]
            return array.reshape([size for size, keep in zip(sizes, kept) if keep])

        flat = replace(
            call,
            values={name: reshaped(array) for name, array in call.values.items()},
            radii={name: reshaped(array) for name, array in call.radii.items()},
            outputs=[reshaped(call.output)],
        )
        return assemble(flat.output.shape, lambda part: radius(flat.part(part))).reshape(shape)

    return whole


@rule("quantizeLinear", bound="The steps that `x / scale (1 ± 1.5 ε)` reaches; 0 if the scale is a power of two")
@_by_blocks
def _quantize(call: Call) -> Values:
    scale, zero, output = call.value("scale"), call.value("zeroPoint"), call.output.astype(np.float64)
    quotient = call.value("input") / scale
    # Dividing by a power of two is exact. Otherwise a backend may multiply by a rounded reciprocal.
    rounding = np.where((np.frexp(scale)[0] == 0.5) | np.isinf(quotient), 0.0, 1.5 * call.epsilon * np.abs(quotient))
    reach = call.radius("input") / scale + rounding

    def steps_to(low: Values, high: Values) -> Values:
        return call.distance(*(np.clip(end + zero, *call.output_type.range) for end in (low, high)))

    if not any(origin.dequantized for origin in call.origins.values()):
        steps = steps_to(np.rint(quotient - reach), np.rint(quotient + reach))
    elif call.tight:
        steps = steps_to(np.rint(quotient - reach - _FIXED_POINT_ERROR), np.rint(quotient + reach + _FIXED_POINT_ERROR))
    else:  # an integer kernel may round either way, and WPT allows it a step
        steps = np.maximum(1, steps_to(np.floor(quotient - reach), np.ceil(quotient + reach)))
    # The spec's decomposition adds the zero point in the input's type, which may not hold the sum.
    size = np.abs(zero) + np.abs(output)
    lost = np.where(size > 2 / call.epsilon, size * call.epsilon, 0.0)
    overflows = (call.output_type.bits > 8) & (np.maximum(size, np.abs(quotient)) > call.largest)
    in_doubt = call.radius("scale") + call.radius("zeroPoint") != 0
    in_doubt |= scale > 1 / call.smallest_normal  # its reciprocal underflows
    return unspecified_where(in_doubt | ~(scale > 0) | overflows, steps + lost)


@rule("dequantizeLinear", bound="`ε scale (|x| + |zeroPoint|)`: the spec casts to float before it subtracts")
@_by_blocks
def _dequantize(call: Call) -> Values:
    steps_off, span = call.radius("input") + call.radius("zeroPoint"), call.reach("input") + call.reach("zeroPoint")
    scale = call.value("scale")
    radius = span * (call.epsilon * scale + call.radius("scale")) + steps_off * scale
    return unspecified_where(~(scale > 0) | (span > call.largest), radius)
