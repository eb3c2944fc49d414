"""Element-wise formulas: in float32 where that gives the same bytes, and by table for many float16 values."""

import math

import numpy as np

from ..data_types import Array, is_float, wide
from ..definition import Elementwise
from ..location import Block, blocks
from ..tensor import Tensor
from .rounding import narrow_computed
from .views import part, singles

_MOST_ELEMENTS = 1 << 17  # at once, so that the steps of a formula stay in the CPU's cache
_MOST_HALVES = 1 << 16  # converting them takes more temporaries
_WORTH_A_TABLE = 3 << 16  # elements


def apply(form: Elementwise) -> Array:
    output = np.empty(form.shape, form.data_type)
    if output.size >= _WORTH_A_TABLE:
        varying = [operand for operand in form.operands if math.prod(operand.shape) > 1]
        is_comparison = form.rounds_once and not is_float(form.data_type)  # quicker than looking up
        if len(varying) == 1 and varying[0].data_type == "float16" and not is_comparison:
            return _by_table(form, varying[0], output)
    widen = singles if form.rounds_once else wide
    if output.size <= _MOST_ELEMENTS:
        output[...] = narrow_computed(form.function(*[widen(each.data) for each in form.operands]), form.data_type)
        return output
    has_halves = any(operand.data_type == "float16" for operand in form.operands)
    for block in blocks(form.shape, _MOST_HALVES if has_halves else _MOST_ELEMENTS):
        arguments = [widen(_broadcast_part(operand.data, block)) for operand in form.operands]
        output[block] = narrow_computed(form.function(*arguments), form.data_type)
    return output


def _broadcast_part(data: Array, block: Block) -> Array:
    own = block[len(block) - data.ndim :]
    return part(data, [run if size > 1 else slice(1) for run, size in zip(own, data.shape)])


def _by_table(form: Elementwise, varying: Tensor, output: Array) -> Array:
    every_half = Tensor.of(np.arange(1 << 16, dtype=np.uint16).view(np.float16))
    operands = [every_half if each is varying else Tensor.of(each.data.reshape(())) for each in form.operands]
    table = np.empty(every_half.shape, form.data_type)
    widen = singles if form.rounds_once else wide
    table[...] = narrow_computed(form.function(*[widen(operand.data) for operand in operands]), form.data_type)
    bits = varying.data.view(np.uint16)
    for block in blocks(form.shape, _MOST_HALVES):
        table.take(_broadcast_part(bits, block).reshape(output[block].shape), out=output[block], mode="wrap")
    return output
