"""Coordinates that are affine functions of a tile's axes. Reading a tensor at them needs only a strided view."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..data_types import Array
from ..location import Location

Step: TypeAlias = tuple[int, int, int]  # a tile axis counted from the end, the increment along it, and its size
Division: TypeAlias = tuple[int, int, int]  # a tile axis, the period of a remainder along it, and its first phase


class Affine(NDArrayOperatorsMixin):
    """The integer array `origin + sum(increment * position on axis)`, kept as that expression.

    Integer arithmetic keeps it affine where they can. Anything else turns it into an array.

    With a list in `divisions` it is a probe (see `tiling`). As an array it then has only two positions on each axis,
    and it records in that list each division whose result is not affine.
    """

    __slots__ = ("divisions", "origin", "steps")

    def __init__(self, origin: int, steps: tuple[Step, ...], divisions: list[Division] | None = None) -> None:
        self.origin, self.steps, self.divisions = origin, steps, divisions

    @property
    def bounds(self) -> tuple[int, int]:
        """The lowest and the highest value."""
        lowest = highest = self.origin
        for _, step, size in self.steps:
            if step < 0:
                lowest += step * (size - 1)
            else:
                highest += step * (size - 1)
        return lowest, highest

    def truncated(self) -> "Affine":
        """Return an ordinary coordinate that has only the first two positions on each axis."""
        return Affine(self.origin, tuple([(axis, step, 2) for axis, step, _ in self.steps]))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        result: Any = None
        for axis, step, size in self.steps:
            start, count = self.origin if result is None else 0, size if self.divisions is None else 2
            run = np.arange(start, start + step * count, step, dtype=np.int64).reshape((count,) + (1,) * (-axis - 1))
            result = run if result is None else result + run
        return np.asarray(result, dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        return getattr(ufunc, method)(*[x.__array__() if type(x) is Affine else x for x in inputs], **keywords)

    def __add__(self, other: Any) -> Any:
        if type(other) is int:
            return Affine(self.origin + other, self.steps, self.divisions)
        if type(other) is Affine and {each[0] for each in self.steps}.isdisjoint([each[0] for each in other.steps]):
            return Affine(self.origin + other.origin, self.steps + other.steps, self.divisions)
        return np.add(self, other)

    def __mul__(self, other: Any) -> Any:
        if type(other) is not int:
            return np.multiply(self, other)
        if other in (0, 1):
            return self if other else 0
        steps = tuple([(axis, step * other, size) for axis, step, size in self.steps])
        return Affine(self.origin * other, steps, self.divisions)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other if type(other) in (int, Affine) else np.subtract(self, other)

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __divmod__(self, divisor: Any) -> Any:
        return self._even_divmod(divisor) or np.divmod(self, divisor)

    def __floordiv__(self, divisor: Any) -> Any:
        return parts[0] if (parts := self._even_divmod(divisor)) else np.floor_divide(self, divisor)

    def __mod__(self, divisor: Any) -> Any:
        return parts[1] if (parts := self._even_divmod(divisor)) else np.remainder(self, divisor)

    def _even_divmod(self, divisor: Any) -> tuple[Any, Any] | None:
        """Return the quotient and the remainder if both are affine, or else None."""
        if type(divisor) is not int:
            return None
        divisible = tuple([(axis, step // divisor, size) for axis, step, size in self.steps if step % divisor == 0])
        rest = tuple([each for each in self.steps if each[1] % divisor])
        lowest, highest = Affine(self.origin, rest).bounds
        if (carry := lowest // divisor) == highest // divisor:
            return self._with_steps(carry, divisible), self._with_steps(self.origin - carry * divisor, rest)
        if self.divisions is not None and len(rest) == 1:
            axis, step, _ = rest[0]
            self.divisions.append((axis, divisor // math.gcd(step, divisor), self.origin % divisor if step == 1 else 0))
        return None

    def _with_steps(self, origin: int, steps: tuple[Step, ...]) -> Any:
        return Affine(origin, steps, self.divisions) if steps else origin


def coordinates(
    tile: Sequence[range | slice], later_axes: int = 0, divisions: list[Division] | None = None
) -> Location:
    """Return the location that stands for every location of a tile. As arrays, `later_axes` more axes follow."""
    at: list[Any] = []
    for axis, run in enumerate(tile, -len(tile) - later_axes):
        size = run.stop - run.start
        at.append(Affine(run.start, ((axis, 1, size),), divisions) if size > 1 else run.start)
    return tuple(at)


def shape_of(tile: Sequence[slice]) -> tuple[int, ...]:
    """Return the shape of an output tile."""
    return tuple([run.stop - run.start for run in tile])
