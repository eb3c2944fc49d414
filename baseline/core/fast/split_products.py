"""Matrix products with about 30 more bits than float64, by Ozaki's scheme, so that they can be rounded to float64.

The larger factor is split into a head of 34 bits and a tail. The smaller is split into two slices of 18 bits and a
remainder. BLAS multiplies a slice by the head with no rounding error, and the other products are tiny.
"""

import math
from collections.abc import Callable

import numpy as np

from ..data_types import Array, Values
from .exact import DoubleDoubleSum, high_part, split
from .rounding import EPSILON

# Bits are counted down from a vector's norm. By the Cauchy-Schwarz inequality, float64 holds every partial sum of a dot
# product exactly if the two vectors have this many bits between them.
PRODUCT_BITS = 52
HEAD_BITS = 34
MIN_NORM = 2.0**-500  # added to each norm, to cover squares that underflow


def head_of(larger: Array, norms: Values) -> Array:
    """Return the head of the larger factor: its values rounded to `HEAD_BITS` bits below their vector's norm."""
    return high_part(larger, norms * 2.0 ** (53 - HEAD_BITS))


def slices_of(smaller: Array, norms_of: Callable[[Array], Array], terms: int) -> tuple[list[Array], Array]:
    """Split the smaller factor, whose vectors have `terms` values, into two slices and any remainder.

    Also return the inexact norms. Times the larger factor's norms, they bound the sum of the magnitudes of all
    products that are added with rounding: the remainder times the head, and the whole factor times the tail.
    """
    whole_norms = norms_of(smaller) + MIN_NORM
    norms, slices = whole_norms, [smaller]
    for _ in range(2):
        slices[-1:] = split(slices[-1], norms * 2.0 ** (53 - (PRODUCT_BITS - HEAD_BITS)))
        norms = norms_of(slices[-1]) + MIN_NORM
    relative_tail = math.sqrt(terms) * 2.0**-HEAD_BITS
    return slices if slices[-1].any() else slices[:2], norms + whole_norms * (relative_tail + 2 * EPSILON)


def add_products(total: DoubleDoubleSum, products: list[Array], inexact: Array, depth: int) -> None:
    """Add the two exact products and the tiny ones after them to `total`. The arrays are overwritten.

    `inexact` bounds the magnitudes in the tiny products, and `depth` is the most roundings that one term went through.
    """
    first, second, *tiny = products
    high = first + second
    first -= high
    low = np.add(
        first, second, out=second
    )  # Fast2Sum; exact, because `first` is a multiple of the last bit of `second`
    for product in tiny:
        low += product
    total.add(high)
    total.add_estimate(low, inexact * ((depth + 4) * EPSILON))
