"""Blockwise linear quantization."""

from fractions import Fraction

import numpy as np

from ..core.data_types import EIGHT_BIT_FLOATS, FORMATS, TYPES, Values, is_float, saturate
from ..core.definition import Definition
from ..core.location import Location
from ..core.rational import rounded
from ..core.rules import require
from ..core.tensor import Tensor
from .checks import check_shape
from .registry import operator_with
from .traits import FOUR_BIT, Traits

_QUANTIZED_EXTENSIONS = (*FOUR_BIT, *EIGHT_BIT_FLOATS)


@operator_with(Traits(quantizes=True, extension_types={"zeroPoint": _QUANTIZED_EXTENSIONS}))
def quantize_linear(input: Tensor, scale: Tensor, zero_point: Tensor) -> Definition:
    """Quantize floats to integers, with one scale and zero point for each block of elements.

        output[*i] = round(input[*i] / scale[*block]) + zero_point[*block]
        block[d] = i[d] // (input.shape[d] / scale.shape[d])

    Ties round to even. The output has the data type of `zero_point`, and saturates to its range. If that is
    float8e4m3, `input / scale + zero_point` is rounded once, to that type and not to an integer.

    Shapes: `scale` and `zero_point` have the same shape, of the input's rank, and each of its sizes divides the
    input's. The output has the input's shape.

    >>> baseline.quantize_linear([1.0, 1.25, 999.0], [0.5], np.uint8([10])).tolist()
    [12, 12, 255]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-quantizelinear
    """
    _check_blocks(input, scale, zero_point)

    # Rounding x / scale to float64 can turn it into a tie. For float32 operands that happens only above 2^28, where
    # a type of at most 16 bits has saturated anyway.
    may_round_to_tie = input.data_type == "float64" or TYPES[zero_point.data_type].bits > 16

    def element(at: Location) -> Values:
        block = _block_of(at, input, scale)
        x, step = input.wide(at), scale.wide(block)
        if is_float(zero_point.data_type):
            return _shifted_quotient(x, step, zero_point.wide(block), input.data_type, zero_point.data_type)
        steps = _nearest_quotient(x, step) if may_round_to_tie else np.rint(x / step)
        return saturate(steps + np.asarray(zero_point[block], np.float64), zero_point.data_type)

    return Definition(zero_point.data_type, input.shape, element)


@operator_with(Traits(dequantizes=True, extension_types={"input": _QUANTIZED_EXTENSIONS}))
def dequantize_linear(input: Tensor, scale: Tensor, zero_point: Tensor) -> Definition:
    """Convert quantized integers to floats, with one scale and zero point for each block of elements.

        output[*i] = (input[*i] - zero_point[*block]) * scale[*block]
        block[d] = i[d] // (input.shape[d] / scale.shape[d])

    The output has the data type of `scale`.

    Shapes: `scale` and `zero_point` have the same shape, of the input's rank, and each of its sizes divides the
    input's. The output has the input's shape.

    >>> baseline.dequantize_linear(np.uint8([11, 12, 1, 2]), [0.5, 3.0], [10, 0]).tolist()
    [0.5, 1.0, 3.0, 6.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-dequantizelinear
    """
    _check_blocks(input, scale, zero_point)

    # float32 holds the difference of two small integers, so the product is still rounded once, in half the time.
    is_small = not is_float(input.data_type) and TYPES[input.data_type].bits <= 8

    def element(at: Location) -> Values:
        working = np.float32 if is_small and scale.data_type == "float32" and scale.all_finite else np.float64
        block = _block_of(at, input, scale)
        difference = np.asarray(input[at], working) - np.asarray(zero_point[block], working)
        return difference * np.asarray(scale[block], working)

    return Definition(scale.data_type, input.shape, element)


def _nearest_quotient(x: Values, y: Values) -> Values:
    """Return x / y rounded to the nearest integer. The exact remainder tells a true tie from a rounded quotient."""
    quotient, excess = x / y, 2 * np.abs(np.fmod(x, y)) - np.abs(y)
    false_tie = (np.abs(np.modf(quotient)[0]) == 0.5) & (excess != 0)
    return np.rint(np.where(false_tie, quotient + np.sign(quotient) * np.sign(excess) / 4, quotient))


def _shifted_quotient(x: Values, y: Values, shift: Values, source: str, target: str) -> Values:
    """Return doubles that round to the same values of the float type `target` as x / y + shift does."""
    estimate = np.array(x / y + shift)
    if source != "float64" and not np.any(shift):  # a quotient of narrower floats cannot round onto a tie
        return estimate
    error = (np.abs(estimate) + np.abs(shift)) * 2.0**-51
    near_tie = FORMATS[target].round(estimate - error) < FORMATS[target].round(estimate + error)
    operands = np.broadcast_arrays(x, y, shift)
    for at in map(tuple, np.argwhere(near_tie)):
        exact_x, exact_y, exact_shift = (Fraction(operand[at]) for operand in operands)
        estimate[at] = rounded(exact_x / exact_y + exact_shift, target)
    return estimate


def _block_of(at: Location, input: Tensor, scale: Tensor) -> Location:
    """Return the location in `scale` of the block that holds an input location."""
    return tuple(i // (size // count) for i, size, count in zip(at, input.shape, scale.shape))


def _check_blocks(input: Tensor, scale: Tensor, zero_point: Tensor) -> None:
    check_shape("zeroPoint", zero_point, scale.shape)
    require(
        all(size % count == 0 for size, count in zip(input.shape, scale.shape)),
        "scale.blocks",
        f"scale has shape {list(scale.shape)}, which must divide the input's shape {list(input.shape)}",
    )
