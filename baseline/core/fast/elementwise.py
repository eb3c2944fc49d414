"""Runs element-wise formulas: in float32 where that gives the same bytes, and from a lookup table for 16 bits."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from .. import functions
from ..data_types import Array, Values, is_float, is_float_array
from ..definition import Elementwise
from ..location import Block, blocks
from . import float16
from .quick_functions import QUICK_FUNCTIONS
from .rounding import narrow_into
from .settings import settings
from .views import at_least_float32, block_of, floats_as_float64, max_magnitude

Function = Callable[..., Values]

_TABLE_SIZE = 1 << 16  # the number of 16-bit values; a table pays off only for an output at least as large

# These give the same result on operands that are scaled by a power of two, and create no bit below their operands'.
_SCALE_INVARIANT = {np.add, np.subtract, np.negative, np.abs, functions.maximum, functions.minimum}
# These are exact, or round in a single + - * / or sqrt. For those operations, rounding first to a type with at least
# 2p + 2 bits and then to p bits equals rounding once. So computing in float32 gives the same results as in float64.
_SAFE_IN_FLOAT32 = {
    *_SCALE_INVARIANT,
    *(np.multiply, np.divide, np.reciprocal, np.sqrt, np.ceil, np.floor, np.rint, np.isnan, np.isinf),
    *(np.equal, np.not_equal, np.greater, np.greater_equal, np.less, np.less_equal),
    *(functions.unchanged, functions.clip, functions.rectify, functions.scale_negatives),
}


def run_elementwise(form: Elementwise) -> Array:
    """Return the output of an element-wise formula."""
    output, operands = np.empty(form.shape, form.data_type), [operand.data for operand in form.operands]
    plain, options = (
        (form.function.func, form.function.keywords) if isinstance(form.function, partial) else (form.function, {})
    )
    function = partial(QUICK_FUNCTIONS.get(plain, plain), **options)
    is_safe_in_float32 = plain in _SAFE_IN_FLOAT32
    widen = at_least_float32 if is_safe_in_float32 else floats_as_float64
    if operands[0].itemsize == 2 and is_float_array(operands[0]) and output.size >= 2 * settings().small_array:
        is_float16 = operands[0].dtype == np.float16  # the one type that is slow to convert
        if is_float16 and plain in _SCALE_INVARIANT and sum(map(max_magnitude, operands)) < float16.OVERFLOW_THRESHOLD:
            return _fill(output, function, operands, float16.to_scaled, float16.round_scaled_into)
        is_quicker_than_lookup = is_safe_in_float32 and not (is_float16 and is_float(form.data_type))
        has_one_variable = sum(operand.size > 1 for operand in operands) == 1
        if output.size >= _TABLE_SIZE and has_one_variable and not is_quicker_than_lookup:
            return _fill_by_table(output, function, operands, widen)
    return _fill(output, function, operands, widen, narrow_into)


def _fill(
    output: Array, function: Function, operands: list[Array], widen: Function, store: Callable[[Array, Array], None]
) -> Array:
    """Fill and return `output`, in blocks that fit the cache: `widen` the operands, call `function`, and `store`."""
    max_elements = settings().cache_elements
    if output.size <= max_elements:
        store(output, function(*map(widen, operands)))
        return output
    for block in blocks(output.shape, max_elements):
        store(output[block], function(*[widen(_broadcast_block(operand, block)) for operand in operands]))
    return output


def _broadcast_block(data: Array, block: Block) -> Array:
    """Return the part of an operand that broadcasts to a block of the output."""
    own = block[len(block) - data.ndim :]
    return block_of(data, [run if size > 1 else slice(1) for run, size in zip(own, data.shape)])


def _fill_by_table(output: Array, function: Function, operands: list[Array], widen: Function) -> Array:
    """Fill and return `output` from a table of the function at every value up to the largest in the one variable."""
    variable = max(operands, key=np.size)
    table, used = np.empty((2, _TABLE_SIZE // 2), output.dtype), np.s_[:, : float16.max_magnitude_bits(variable) + 1]
    operands = [_every_value(variable.dtype)[used] if each is variable else each.reshape(()) for each in operands]
    _fill(table[used], function, operands, widen, narrow_into)
    bits = variable.view(np.uint16).reshape(output.shape)
    for block in blocks(output.shape, settings().cache_elements):
        table.take(bits[block], out=output[block], mode="wrap")
    return output


@cache
def _every_value(dtype: np.dtype[Any]) -> Array:
    """Return every value of a 16-bit float type as float32, indexed by its sign bit and its other 15 bits."""
    every = np.arange(_TABLE_SIZE, dtype=np.uint16).view(dtype).astype(np.float32).reshape(2, -1)
    every.flags.writeable = False
    return every
