"""What is summed over one tile."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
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

    def pick(self, values: Values, points: tuple[Array, ...]) -> Values:
        if not getattr(values, "ndim", 0):
            return values
        return (values if values.shape == self.grid else np.broadcast_to(values, self.grid))[points]

    def at(self, points: tuple[Array, ...]) -> "Total":
        def boxes() -> Iterator[Box]:
            return (box.at(points) for box in self.boxes())

        plus, divisor = self.pick(self.plus, points), self.pick(self.divisor, points)
        return Total(points[0].shape, boxes, plus, self.scale, self.plus_scale, divisor, self.root)
