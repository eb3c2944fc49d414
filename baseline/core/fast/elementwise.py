"""Element-wise formulas: in float32 where that gives the same bytes, and by table for many float16 values."""

from functools import cache

import numpy as np

from ..data_types import Array, is_float, wide
from ..definition import Elementwise
from ..location import Block, blocks
from .rounding import narrow_into
from .views import part, singles

_MOST_ELEMENTS = 1 << 17  # at once, so that the steps of a formula stay in the CPU's cache; twice as many singles
_WORTH_A_TABLE = 1 << 17  # elements


def apply(form: Elementwise) -> Array:
    output, operands = np.empty(form.shape, form.data_type), [operand.data for operand in form.operands]
    if output.size >= _WORTH_A_TABLE:
        varying = [operand for operand in operands if operand.size > 1]
        is_comparison = form.rounds_once and not is_float(form.data_type)  # quicker than looking up
        if len(varying) == 1 and varying[0].dtype == np.float16 and not is_comparison:
            table = np.empty(1 << 16, form.data_type)
            _fill(table, form, [_every_half() if x is varying[0] else x.reshape(()) for x in operands])
            return _looked_up(table, varying[0], output)
    _fill(output, form, operands)
    return output


def _fill(output: Array, form: Elementwise, operands: list[Array]) -> None:
    widen = singles if form.rounds_once else wide
    most = _MOST_ELEMENTS * (2 if form.rounds_once else 1)
    if output.size <= most:
        return narrow_into(output, form.function(*map(widen, operands)))
    if all(operand.size == 1 or (operand.size == output.size and operand.flags.c_contiguous) for operand in operands):
        output, operands = output.reshape(-1), [operand.reshape(-1) for operand in operands]
    operands = [widen(operand) if operand.size <= most else operand for operand in operands]
    for block in blocks(output.shape, most):
        narrow_into(output[block], form.function(*[widen(_broadcast_part(operand, block)) for operand in operands]))


def _broadcast_part(data: Array, block: Block) -> Array:
    own = block[len(block) - data.ndim :]
    return part(data, [run if size > 1 else slice(1) for run, size in zip(own, data.shape)])


@cache
def _every_half() -> Array:
    return np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


def _looked_up(table: Array, halves: Array, output: Array) -> Array:
    bits = halves.view(np.uint16).reshape(output.shape)
    for block in blocks(output.shape, _MOST_ELEMENTS):
        table.take(bits[block], out=output[block], mode="wrap")
    return output
