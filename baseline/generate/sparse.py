"""Sparse inputs for long reductions.

Few non-zero terms keep the error bound tight, so that one lost term shows. Every index is non-zero in some output.
"""

import math

import numpy as np

from ..accuracy.bounds.terms import LONG_SUM
from ..core.data_types import FORMATS, Array, Shape
from ..support.integers import ceil_div
from .stream import Stream

# Limits on the non-zero terms of one sum, by data type. With these, the worst rounding error stays well below one term.
ROUNDED_TERMS = {name: math.ceil(0.265 / math.sqrt(own.epsilon)) for name, own in FORMATS.items()}  # 9 in float16
# For terms of 1 and -1, which a single node adds exactly. Of float16's 2,048 integers, some are left for a bias.
EXACT_TERMS = {name: min(1500 * 2**own.precision // 2048, 1 << 22) for name, own in FORMATS.items()}
INNER_TERMS = 6  # for a sum that goes on through a division, a root or a logarithm; see `inner_terms`

_MIN_MASKS = 5  # the error bounds take account of zeros only if at most a quarter of the terms are non-zero
_INDEX_BITS = (16, 15, 8, 24, 11)  # the largest exact index of uint16, int16, uint8, float32 and float16
_NEGLIGIBLE_LOGIT = -60  # its exponential is 0 in float16, and a normal number in float32


def inner_terms(data_type: str) -> int:
    """Return `INNER_TERMS`, or fewer for a type in which the later steps' errors would then hide a lost term."""
    return min(INNER_TERMS, ROUNDED_TERMS[data_type] * 2 // 3)


def prioritized_positions(stream: Stream, length: int) -> Array:
    """Return every index of an axis once: first those that kernels get wrong most, then the others at random.

    The first are the two ends, and the indices around each power of two at which a narrow index type overflows.
    """
    powers = (2**bits + step for step in (0, -1, 1) for bits in _INDEX_BITS)
    first = [i for i in dict.fromkeys([length - 1, 0, *powers, length - 2, 1, length // 2]) if 0 <= i < length]
    shuffled = stream.permutation(length)
    return np.concatenate([first, shuffled[~np.isin(shuffled, first)]])


def cycled(items: Array, count: int) -> Array:
    """Return `count` items, going through the array's first axis again and again."""
    return items[np.arange(count) % len(items)]


def product_masks(
    stream: Stream, rows: int, columns: int, channels: int, taps: int, max_terms: int
) -> tuple[Array, Array]:
    """Return sparsity masks for the two factors of a product that sums over channels and filter taps.

    The first has the shape [at most `rows`, channels], and the second [at most `columns`, channels, taps]. Any row and
    column have at most `max_terms` non-zero terms in common. Every term is non-zero for some row and column, if there
    are enough of them.
    """
    length = channels * taps
    needed = ceil_div(length, max_terms)
    if needed == 1:
        return np.ones((1, channels), bool), np.ones((1, channels, taps), bool)
    needed = max(needed, _MIN_MASKS) if length > LONG_SUM else needed
    columns = min(columns, needed)
    rows = min(rows, channels, ceil_div(needed, columns))
    row_of_channel = stream.permutation(channels) % rows
    order = prioritized_positions(stream, length)
    row_of_term, column_masks = row_of_channel[order // taps], np.zeros((columns, length), bool)
    for row in range(rows):
        terms = order[row_of_term == row][: max_terms * columns]
        column_masks[np.arange(terms.size) % columns, terms] = True
    return row_of_channel == np.arange(rows)[:, None], column_masks.reshape(columns, channels, taps)


def sparse_mask(stream: Stream, rows: int, length: int, max_terms: int) -> Array:
    """Return a [rows, length] array of 0 and 1, with at most `max_terms` ones in a row.

    Each column has a 1, if there are enough rows.
    """
    return cycled(product_masks(stream, 1, rows, length, 1, max_terms)[1][..., 0], rows).view(np.int8)


def sparse_rows(stream: Stream, rows: int, length: int, terms: int = INNER_TERMS, *, logits: bool = False) -> Array:
    """Return a [rows, length] input for a normalization, in which `terms` elements of each row decide the result.

    They are large values among zeros, so that the variance is far from underflow. With `logits`, the input is for a
    softmax, and they are values near 1 among others whose exponentials are negligible.
    """
    if logits:
        values = stream.distinct((rows, length))
        return np.where(sparse_mask(stream, rows, length, terms), values / 32 + 1, values + _NEGLIGIBLE_LOGIT)
    sizes = (stream.magnitudes((rows, length)) + 3) * 16
    return np.asarray(sparse_mask(stream, rows, length, terms) * stream.signs(sizes.shape) * sizes)


def sparse_signs(shape: Shape, density: float, random: np.random.Generator) -> Array:
    """Return int8 zeros, of which a share `density` is 1 or -1. It suits a sum over any axes, but may miss an index."""
    draws = np.asarray(random.random(shape, np.float32))
    return np.asarray((draws < density).astype(np.int8) - 2 * (draws < density / 2).astype(np.int8))
