"""Each kind of fold, over a tile of output locations and in boxes of bounded size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Generic, TypeVar

import numpy as np

from .. import reductions
from ..data_types import FLOAT_TYPES, Array, Shape, is_float
from ..location import Block
from ..reductions import Reduction, Term
from . import sums
from .blends import as_dot, blend
from .contraction import Products
from .coordinates import coordinates, shape_of
from .extremes import extreme, index_of_extreme
from .logarithms import log_sum, log_sum_exp
from .overlaps import without_padding, zero_padded
from .products import product, weighted_sum
from .rounding import narrow_computed
from .streaming import products_of
from .terms import Terms
from .total import Total
from .views import peak, spread

Box = TypeVar("Box")


@dataclass(slots=True)
class Folding:
    grid: Shape  # of at least one axis
    boxes_of: Callable[[Sequence[int]], list[Block]]
    data_type: str
    rough: bool

    def value_of(self, fold: Reduction) -> Array:
        if isinstance(fold, reductions.Either):
            values = self.value_of(fold.fold)
            otherwise = narrow_computed(fold.otherwise, self.data_type)
            return values if np.all(fold.condition) else np.where(fold.condition, values, otherwise)
        if isinstance(fold, reductions.WeightedSum):
            return weighted_sum(self.grid, fold, self.data_type, self.rough)
        if isinstance(fold, reductions.Overlap):
            values = self._dot(zero_padded(fold))
            roughly = replace(self, data_type="float64", rough=True)
            return self._dot(without_padding(fold, roughly._dot)) if np.isnan(peak(values)) else values
        if isinstance(fold, reductions.Blend):
            if self.rough or self.data_type not in FLOAT_TYPES:
                return self._dot(as_dot(fold))
            return blend(self.grid, fold, self.data_type, lambda grid, dot: replace(self, grid=grid)._dot(dot))
        if isinstance(fold, reductions.Dot):
            return self._dot(fold)
        assert isinstance(fold, reductions.Over)
        return self._over(fold)

    def _over(self, fold: reductions.Over) -> Array:
        summed, data_type = len(fold.extent), self.data_type
        arrays = self._each(fold.extent, lambda box: self._read(fold.term, box))
        match fold:
            case reductions.Largest() | reductions.Smallest():
                return narrow_computed(extreme(arrays(), summed, isinstance(fold, reductions.Largest)), data_type)
            case reductions.IndexOfLargest() | reductions.IndexOfSmallest():
                return narrow_computed(
                    index_of_extreme(arrays(), isinstance(fold, reductions.IndexOfLargest)), data_type
                )
            case reductions.Sum() if not is_float(data_type):
                return _whole(np.add, arrays(), summed)
            case reductions.Product() if not is_float(data_type):
                return _whole(np.multiply, arrays(), summed)
            case reductions.Product():
                return product(self.grid, arrays, summed, data_type, self.rough)
            case reductions.LogSumExp():
                return log_sum_exp(self.grid, arrays, summed, data_type, self.rough)
            case reductions.Norm():
                squares = self._each(fold.extent, lambda box: Products(x := self._read(fold.term, box), x, summed))
                return sums.rounded(Total(self.grid, squares, root=True), data_type, self.rough)
        total = Total(self.grid, self._each(fold.extent, lambda box: Terms(self._read(fold.term, box), summed)))
        if isinstance(fold, reductions.Sum):
            total.divisor = fold.divisor
            return sums.rounded(total, data_type, self.rough)
        assert isinstance(fold, reductions.LogSum)
        return log_sum(total, data_type, self.rough)

    def _dot(self, fold: reductions.Dot) -> Array:
        summed = len(fold.extent)
        if not is_float(self.data_type):
            terms = self._each(fold.extent, lambda box: self._read(fold.left, box) * self._read(fold.right, box))
            whole = _whole(np.add, terms(), summed)
            return narrow_computed(whole if fold.divisor == 1 else np.rint(whole / fold.divisor), self.data_type)

        def products(box: Block) -> Products | None:
            left = _as_floats(self._read(fold.left, box))
            right = left if fold.right is fold.left else _as_floats(self._read(fold.right, box))
            return None if _cancels(left, right) or _cancels(right, left) else products_of(left, right, summed)

        plus = None if type(fold.plus) is float and fold.plus == 0 else fold.plus
        total = Total(self.grid, self._each(fold.extent, products), plus, fold.scale, fold.plus_scale, fold.divisor)
        return sums.rounded(total, self.data_type, self.rough)

    def _read(self, term: Term, box: Block) -> Array:
        return spread(term(coordinates(box, len(self.grid))), shape_of(box), len(self.grid))

    def _each(self, extent: Sequence[int], make: Callable[[Block], Box | None]) -> Callable[[], Iterable[Box]]:
        return _Boxes(self.boxes_of(extent), make)


class _Boxes(Generic[Box]):
    """Boxes are made afresh on each pass, to bound memory. An only box is kept, and an empty one is forgotten."""

    def __init__(self, blocks: list[Block], make: Callable[[Block], Box | None]) -> None:
        self._blocks, self._make = blocks, make
        self._only: list[Box] | None = None

    def __call__(self) -> Iterable[Box]:
        return self._made() if self._only is None else self._only

    def _made(self) -> Iterator[Box]:
        needed, last = [], []
        for block in self._blocks:
            if (box := self._make(block)) is not None:
                needed.append(block)
                last = [box]
                yield box
        self._blocks, self._only = needed, last if len(needed) <= 1 else None


def _whole(combine: np.ufunc, arrays: Iterable[Array], summed: int) -> Array:
    return np.asarray(reduce(combine, (combine.reduce(terms, tuple(range(summed)), terms.dtype) for terms in arrays)))


def _as_floats(factor: Array) -> Array:
    if factor.dtype.kind == "f":
        return factor
    return factor.astype(np.float32 if np.abs(factor).max() <= 2**24 else np.float64)


def _cancels(factor: Array, other: Array) -> bool:
    """Whether a factor is one zero throughout, as it is wholly in the padding, and so are the products."""
    is_one_value = factor.size > 1 and not any(stride for stride, size in zip(factor.strides, factor.shape) if size > 1)
    return is_one_value and factor.flat[0] == 0 and peak(other) < np.inf
