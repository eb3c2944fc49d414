"""An overlap as a dot product, with zeros for what lies outside. Only an infinity or NaN shows the difference."""

from collections.abc import Callable

import numpy as np

from ..data_types import Array, Values
from ..location import Location
from ..reductions import Dot, Overlap, Term
from ..tensor import Tensor
from .views import mapped, singles

Change = Callable[[Array], Array]


def zero_padded(fold: Overlap) -> Dot:
    return Dot(fold.extent, _padded(fold.left, fold.left_at), _padded(fold.right, fold.right_at), fold.plus)


def without_padding(fold: Overlap, add_roughly: Callable[[Dot], Array]) -> Dot:
    """The finite products, plus the infinity or NaN that the others add up to. Counting their signs tells which."""
    sides = (fold.left, fold.left_at), (fold.right, fold.right_at)
    count: Values = 0.0
    signed: Values = 0.0
    for one, (other, other_at) in (sides, sides[::-1]):
        if not one[0].all_finite:
            ones = Tensor.of(np.broadcast_to(np.float32(1), other.shape))
            count += add_roughly(Dot(fold.extent, _changed(_is_wild, *one), _padded(ones, other_at)))
            signed += add_roughly(Dot(fold.extent, _changed(_infinite_sign, *one), _changed(_sign, other, other_at)))
    wild = np.where(count == 0, 0.0, np.where(np.abs(signed) == count, np.copysign(np.inf, signed), np.nan))
    return Dot(fold.extent, _changed(_tamed, *sides[0]), _changed(_tamed, *sides[1]), wild + fold.plus)


def _padded(tensor: Tensor, at: Callable[[Location], Location]) -> Term:
    return lambda k: tensor.padded(at(k), 0)


def _changed(change: Change, tensor: Tensor, at: Callable[[Location], Location]) -> Term:
    return lambda k: mapped(change, singles(np.asarray(tensor.padded(at(k), 0))))


def _is_wild(values: Array) -> Array:
    return np.asarray(~np.isfinite(values), np.float32)


def _sign(values: Array) -> Array:
    return np.asarray(np.subtract(values > 0, values < 0, dtype=np.float32))


def _infinite_sign(values: Array) -> Array:
    return np.asarray(_sign(values) * np.isinf(values))


def _tamed(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0)
