"""Blockwise linear quantization."""

import numpy as np

from ..core.data_types import TYPES, Values, saturate, wide
from ..core.definition import Definition
from ..core.location import Location
from ..core.rules import require
from ..core.tensor import Tensor
from .checks import check_shape
from .registry import operator_with
from .traits import FOUR_BIT, Traits


@operator_with(Traits(quantizes=True, extension_types={"zeroPoint": FOUR_BIT}))
def quantize_linear(input: Tensor, scale: Tensor, zero_point: Tensor) -> Definition:
    """round_even(x / scale) + zero_point, saturated. One scale and zero point serve each block."""
    _check_blocks(input, scale, zero_point)

    # A quotient of narrow floats rounds onto a tie only above 2^28, where a small type has long saturated.
    ties_mislead = input.data_type == "float64" or TYPES[zero_point.data_type].bits > 16

    def element(at: Location) -> Values:
        block = _block_of(at, input, scale)
        x, step = wide(input[at]), wide(scale[block])
        steps = _nearest_quotient(x, step) if ties_mislead else np.rint(x / step)
        return saturate(steps + np.asarray(zero_point[block], np.float64), zero_point.data_type)

    return Definition(zero_point.data_type, input.shape, element)


@operator_with(Traits(dequantizes=True, extension_types={"input": FOUR_BIT}))
def dequantize_linear(input: Tensor, scale: Tensor, zero_point: Tensor) -> Definition:
    """(x - zero_point) * scale. One scale and zero point serve each block."""
    _check_blocks(input, scale, zero_point)

    def element(at: Location) -> Values:
        block = _block_of(at, input, scale)
        return (np.asarray(input[at], np.float64) - np.asarray(zero_point[block], np.float64)) * wide(scale[block])

    return Definition(scale.data_type, input.shape, element)


def _nearest_quotient(x: Values, y: Values) -> Values:
    """x / y to the nearest integer. A quotient may round onto a tie; the remainder, which is exact, tells."""
    quotient, excess = x / y, 2 * np.abs(np.fmod(x, y)) - np.abs(y)
    false_tie = (np.abs(np.modf(quotient)[0]) == 0.5) & (excess != 0)
    return np.rint(np.where(false_tie, quotient + np.sign(quotient) * np.sign(excess) / 4, quotient))


def _block_of(at: Location, input: Tensor, scale: Tensor) -> Location:
    return tuple(i // (size // count) for i, size, count in zip(at, input.shape, scale.shape))


def _check_blocks(input: Tensor, scale: Tensor, zero_point: Tensor) -> None:
    check_shape("zeroPoint", zero_point, scale.shape)
    require(
        all(size % count == 0 for size, count in zip(input.shape, scale.shape)),
        "scale.blocks",
        f"scale has shape {list(scale.shape)}, which must divide the input's shape {list(input.shape)}",
    )
