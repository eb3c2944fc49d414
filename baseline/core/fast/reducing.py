"""Computes each kind of `Reduction` for an output tile, reading its terms in chunks of bounded size."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TypeVar

import numpy as np

from .. import reductions
from ..data_types import Array, Shape, is_float, is_float_array
from ..location import Block, blocks
from ..reductions import Reduction, Term
from .contraction import ProductChunk
from .coordinates import coordinates, shape_of
from .extremes import extreme, index_of_extreme
from .interpolation import as_dot, interpolate
from .logarithms import log_sum, log_sum_exp
from .paired_dot import non_finite_dot, zero_padded_dot
from .products import product, weighted_sum
from .rounding import narrowed
from .streaming import product_chunk
from .sums import rounded_sum
from .terms import TermChunk
from .tile_sum import TileSum
from .views import as_chunk, max_magnitude

Chunk = TypeVar("Chunk")


@dataclass(slots=True)
class TileReducer:
    """Computes reductions for a tile, which must have at least one axis, with at most `max_terms` terms in a chunk."""

    shape: Shape
    max_terms: int
    data_type: str
    approximate: bool

    def value_of(self, reduction: Reduction) -> Array:
        """Return the reduction's rounded values, as an array that broadcasts to the output tile."""
        match reduction:
            case reductions.Dot():
                return self._dot(reduction)
            case reductions.TermReduction():
                return self._reduce_terms(reduction)
            case reductions.Conditional(condition, inner, otherwise):
                values = self.value_of(inner)
                return values if np.all(condition) else np.where(condition, values, narrowed(otherwise, self.data_type))
            case reductions.WeightedSum():
                return weighted_sum(self.shape, reduction, self.data_type, self.approximate)
            case reductions.PairedDot():
                values = self._dot(zero_padded_dot(reduction))
                if not np.isnan(max_magnitude(values)):
                    return values
                return self._dot(non_finite_dot(reduction, replace(self, data_type="float64", approximate=True)._dot))
            case reductions.Interpolation() if (
                self.approximate or self.data_type == "float64" or not is_float(self.data_type)
            ):
                return self._dot(as_dot(reduction))
            case reductions.Interpolation():
                return interpolate(
                    self.shape, reduction, self.data_type, lambda shape, dot: replace(self, shape=shape)._dot(dot)
                )
        raise NotImplementedError(type(reduction).__name__)

    def _reduce_terms(self, reduction: reductions.TermReduction) -> Array:
        reduced, data_type = len(reduction.extent), self.data_type

        def chunks_of(wrap: Callable[[Array], Chunk]) -> Callable[[], Iterable[Chunk]]:
            return self._chunks(reduction.extent, lambda block: wrap(self._read(reduction.term, block)))

        match reduction:
            case reductions.Largest() | reductions.Smallest():
                largest = isinstance(reduction, reductions.Largest)
                return narrowed(extreme(chunks_of(np.asarray)(), reduced, largest), data_type)
            case reductions.IndexOfLargest() | reductions.IndexOfSmallest():
                largest = isinstance(reduction, reductions.IndexOfLargest)
                return narrowed(index_of_extreme(chunks_of(np.asarray)(), largest), data_type)
            case reductions.Sum() if not is_float(data_type):
                return _reduce_integers(np.add, chunks_of(np.asarray)(), reduced)
            case reductions.Product() if not is_float(data_type):
                return _reduce_integers(np.multiply, chunks_of(np.asarray)(), reduced)
            case reductions.Product():
                return product(self.shape, chunks_of(np.asarray), reduced, data_type, self.approximate)
            case reductions.LogSumExp():
                return log_sum_exp(self.shape, chunks_of(np.asarray), reduced, data_type, self.approximate)
            case reductions.Norm():
                squares = TileSum(self.shape, chunks_of(lambda x: ProductChunk(x, x, reduced)), takes_root=True)
                return rounded_sum(squares, data_type, self.approximate)
            case reductions.Sum(divisor=divisor):
                total = TileSum(self.shape, chunks_of(lambda x: TermChunk(x, reduced)), divisor=divisor)
                return rounded_sum(total, data_type, self.approximate)
            case reductions.LogSum():
                return log_sum(
                    TileSum(self.shape, chunks_of(lambda x: TermChunk(x, reduced))), data_type, self.approximate
                )
        raise NotImplementedError(type(reduction).__name__)

    def _dot(self, dot: reductions.Dot) -> Array:
        reduced = len(dot.extent)
        if not is_float(self.data_type):
            terms = self._chunks(dot.extent, lambda block: self._read(dot.left, block) * self._read(dot.right, block))
            sums = _reduce_integers(np.add, terms(), reduced)
            return narrowed(sums if dot.divisor == 1 else np.rint(sums / dot.divisor), self.data_type)

        def products(block: Block) -> ProductChunk:
            left = _as_floats(self._read(dot.left, block))
            right = left if dot.right is dot.left else _as_floats(self._read(dot.right, block))
            return product_chunk(left, right, reduced)

        plus = None if type(dot.plus) is float and dot.plus == 0 else dot.plus
        total = TileSum(self.shape, self._chunks(dot.extent, products), plus, dot.scale, dot.plus_scale, dot.divisor)
        return rounded_sum(total, self.data_type, self.approximate)

    def _read(self, term: Term, block: Block) -> Array:
        """Return `term(k)` for every k in a block of the extent, and every output element of the tile."""
        return as_chunk(term(coordinates(block, len(self.shape))), shape_of(block), len(self.shape))

    def _chunks(self, extent: Sequence[int], read: Callable[[Block], Chunk]) -> Callable[[], Iterable[Chunk]]:
        """Return a function that iterates over the chunks. If there are several, each pass reads them again."""
        parts = list(blocks(extent, self.max_terms))
        if len(parts) > 1:
            return lambda: map(read, parts)
        only = [read(parts[0])]
        return lambda: only


def _reduce_integers(combine: np.ufunc, chunks: Iterable[Array], reduced: int) -> Array:
    """Add or multiply integers in their own type, so that they wrap around."""
    return np.asarray(reduce(combine, (combine.reduce(terms, tuple(range(reduced)), terms.dtype) for terms in chunks)))


def _as_floats(factor: Array) -> Array:
    """Convert integer weights to the narrower of float32 and float64 that holds them. Floats stay as they are."""
    if is_float_array(factor):
        return factor
    return factor.astype(np.float32 if np.abs(factor).max() <= 2**24 else np.float64)
