"""`TileSum`, the description of a sum or dot product at every output element of a tile."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ..data_types import Array, Shape, Values
from .contraction import ProductChunk
from .terms import TermChunk
from .views import as_float64

Chunk: TypeAlias = TermChunk | ProductChunk


@dataclass(slots=True)
class TileSum:
    """The value (scale * the sum of all chunks + plus_scale * plus) / divisor at each output element of a tile.

    With `takes_root`, the square root replaces the division. `chunks()` may be called for each pass over the terms.
    """

    shape: Shape
    chunks: Callable[[], Iterable[Chunk]]
    plus: Values = None
    scale: float = 1.0
    plus_scale: float = 1.0
    divisor: Values = 1
    takes_root: bool = False

    def finish(self, sums: Values) -> Array:
        """Apply the division or the square root. Both are monotonic, so an interval's ends stay its ends."""
        if self.takes_root:
            sums = np.sqrt(sums)
        elif type(self.divisor) is not int or self.divisor != 1:
            sums = sums / self.divisor
        return np.asarray(sums if sums.shape == self.shape else np.broadcast_to(sums, self.shape))

    def addend(self) -> Array:
        """Return `plus` as a float64 array."""
        return as_float64(np.asarray(self.plus))

    def values_at(self, values: Values, points: tuple[Array, ...]) -> Values:
        """Return the elements at `points` of an array that broadcasts to the tile. A scalar is returned as it is."""
        if not getattr(values, "ndim", 0):
            return values
        return (values if values.shape == self.shape else np.broadcast_to(values, self.shape))[points]

    def at(self, points: tuple[Array, ...]) -> "TileSum":
        """Return the sum for some output elements only, as a tile with one axis."""

        def chunks() -> Iterator[Chunk]:
            return (chunk.at(points) for chunk in self.chunks())

        plus, divisor = self.values_at(self.plus, points), self.values_at(self.divisor, points)
        return TileSum(points[0].shape, chunks, plus, self.scale, self.plus_scale, divisor, self.takes_root)
