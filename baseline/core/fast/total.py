"""What is summed over one tile."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from ..data_types import Array, Shape, Values
from .contraction import Products
from .terms import Terms
from .views import doubles

Box: TypeAlias = Terms | Products


@dataclass(slots=True)
class Total:
    """(scale * the sum over all boxes + plus_scale * plus) / divisor, or its square root, at each point of a grid."""

    grid: Shape
    boxes: Callable[[], Iterable[Box]]
    plus: Values = None
    scale: float = 1.0
    plus_scale: float = 1.0
    divisor: Values = 1
    root: bool = False

    def finished(self, sums: Values) -> Array:
        """Monotonic, so that it takes the ends of a range to the ends of a range."""
        if self.root:
            sums = np.sqrt(sums)
        elif type(self.divisor) is not int or self.divisor != 1:
            sums = sums / self.divisor
        return np.asarray(sums if sums.shape == self.grid else np.broadcast_to(sums, self.grid))

    def addend(self) -> Array:
        return doubles(np.asarray(self.plus))

    def at(self, points: tuple[Array, ...]) -> "Total":
        def pick(values: Values) -> Values:
            return np.broadcast_to(values, self.grid)[points] if np.ndim(values) else values

        def boxes() -> Iterator[Box]:
            return (box.at(points) for box in self.boxes())

        return replace(self, grid=points[0].shape, boxes=boxes, plus=pick(self.plus), divisor=pick(self.divisor))
