"""Element-wise formulas: in float32 where that gives the same bytes, and by table for many float16 values."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..data_types import Array, is_float, wide
from ..definition import Elementwise
from ..functions import maximum, minimum
from ..location import Block, blocks
from . import halves
from .rounding import narrow_into
from .views import part, peak, singles

Widen = Callable[[Array], Array]
Store = Callable[[Array, Array], None]

_MAX_ELEMENTS = 1 << 17  # at once, so that the steps of a formula stay in the CPU's cache; twice as many singles
_WORTH_SCALING, _WORTH_A_TABLE = 1 << 13, 1 << 16  # elements
_SCALE_FREE = {np.add, np.subtract, np.negative, np.abs, maximum, minimum}  # and they lose no bit below 2^-24


def apply(form: Elementwise) -> Array:
    output, operands = np.empty(form.shape, form.data_type), [operand.data for operand in form.operands]
    if output.size >= _WORTH_SCALING and operands[0].dtype == np.float16:
        if form.function in _SCALE_FREE and sum(map(peak, operands)) < halves.OVERFLOWS:
            return _fill(output, form, operands, halves.scaled, halves.round_scaled)
        varying = [operand for operand in operands if operand.size > 1]
        is_comparison = form.rounds_once and not is_float(form.data_type)  # quicker than looking up
        if output.size >= _WORTH_A_TABLE and len(varying) == 1 and not is_comparison:
            return _by_table(output, form, operands, varying[0])
    return _fill(output, form, operands, singles if form.rounds_once else wide, narrow_into)


def _fill(output: Array, form: Elementwise, operands: list[Array], widen: Widen, store: Store) -> Array:
    most, filled = _MAX_ELEMENTS * (2 if form.rounds_once else 1), output
    if output.size <= most:
        store(output, form.function(*map(widen, operands)))
        return output
    if all(operand.size == 1 or (operand.size == output.size and operand.flags.c_contiguous) for operand in operands):
        filled, operands = output.reshape(-1), [operand.reshape(-1) for operand in operands]
    for block in blocks(filled.shape, most):
        store(filled[block], form.function(*[widen(_broadcast_part(operand, block)) for operand in operands]))
    return output


def _broadcast_part(data: Array, block: Block) -> Array:
    own = block[len(block) - data.ndim :]
    return part(data, [run if size > 1 else slice(1) for run, size in zip(own, data.shape)])


def _by_table(output: Array, form: Elementwise, operands: list[Array], varying: Array) -> Array:
    """The table is filled as far as the largest value, for either sign."""
    table, used = np.empty((2, 1 << 15), form.data_type), np.s_[:, : halves.largest_bits(varying) + 1]
    operands = [_every_half()[used] if each is varying else each.reshape(()) for each in operands]
    _fill(table[used], form, operands, singles if form.rounds_once else wide, narrow_into)
    bits = varying.view(np.uint16).reshape(output.shape)
    for block in blocks(output.shape, _MAX_ELEMENTS):
        table.take(bits[block], out=output[block], mode="wrap")
    return output


@cache
def _every_half() -> Array:
    every = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32).reshape(2, -1)
    every.flags.writeable = False
    return every
