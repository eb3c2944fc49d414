"""Coordinates that move in even steps across a grid, kept as a formula so that a read can be a strided view."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..data_types import Array
from ..location import Location

Move: TypeAlias = tuple[int, int, int]  # the grid's axis counted from the end, the step along it, and its size
Division: TypeAlias = tuple[int, int, int]  # an axis, the period of a remainder along it, and where in that it starts


class Affine(NDArrayOperatorsMixin):
    """`origin` plus a step for each position along some axes. Any uneven arithmetic turns it into an array.

    A probe stands for a whole grid but shows only two positions on each axis. It notes each uneven division.
    """

    __slots__ = ("divisions", "moves", "origin")

    def __init__(self, origin: int, moves: tuple[Move, ...], divisions: list[Division] | None = None) -> None:
        self.origin, self.moves, self.divisions = origin, moves, divisions

    @property
    def ends(self) -> tuple[int, int]:
        lowest = highest = self.origin
        for _, step, size in self.moves:
            if step < 0:
                lowest += step * (size - 1)
            else:
                highest += step * (size - 1)
        return lowest, highest

    def shown(self) -> "Affine":
        return Affine(self.origin, tuple([(axis, step, 2) for axis, step, _ in self.moves]))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        result: Any = None
        for axis, step, size in self.moves:
            start, shown = self.origin if result is None else 0, size if self.divisions is None else 2
            run = np.arange(start, start + step * shown, step, dtype=np.int64).reshape((shown,) + (1,) * (-axis - 1))
            result = run if result is None else result + run
        return np.asarray(result, dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        return getattr(ufunc, method)(*[x.__array__() if type(x) is Affine else x for x in inputs], **keywords)

    def __add__(self, other: Any) -> Any:
        if type(other) is int:
            return Affine(self.origin + other, self.moves, self.divisions)
        if type(other) is Affine and len({move[0] for move in self.moves + other.moves}) == len(
            self.moves + other.moves
        ):
            return Affine(self.origin + other.origin, self.moves + other.moves, self.divisions)
        return np.add(self, other)

    def __mul__(self, other: Any) -> Any:
        if type(other) is not int:
            return np.multiply(self, other)
        if other in (0, 1):
            return self if other else 0
        moves = tuple([(axis, step * other, size) for axis, step, size in self.moves])
        return Affine(self.origin * other, moves, self.divisions)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other if type(other) in (int, Affine) else np.subtract(self, other)

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __divmod__(self, divisor: Any) -> Any:
        return self._divided(divisor) or np.divmod(self, divisor)

    def __floordiv__(self, divisor: Any) -> Any:
        return parts[0] if (parts := self._divided(divisor)) else np.floor_divide(self, divisor)

    def __mod__(self, divisor: Any) -> Any:
        return parts[1] if (parts := self._divided(divisor)) else np.remainder(self, divisor)

    def _divided(self, divisor: Any) -> tuple[Any, Any] | None:
        """The quotient and remainder, if both move evenly."""
        if type(divisor) is not int:
            return None
        whole = tuple([(axis, step // divisor, size) for axis, step, size in self.moves if step % divisor == 0])
        rest = tuple([move for move in self.moves if move[1] % divisor])
        lowest, highest = Affine(self.origin, rest).ends
        if (carried := lowest // divisor) == highest // divisor:
            return self._like(carried, whole), self._like(self.origin - carried * divisor, rest)
        if self.divisions is not None and len(rest) == 1:
            axis, step, _ = rest[0]
            self.divisions.append((axis, divisor // math.gcd(step, divisor), self.origin % divisor if step == 1 else 0))
        return None

    def _like(self, origin: int, moves: tuple[Move, ...]) -> Any:
        return Affine(origin, moves, self.divisions) if moves else origin


def coordinates(
    tile: Sequence[range | slice], later_axes: int = 0, divisions: list[Division] | None = None
) -> Location:
    """The location that stands for a whole tile, on the axes before the grid's `later_axes` last."""
    at: list[Any] = []
    for axis, run in enumerate(tile, -len(tile) - later_axes):
        size = run.stop - run.start
        at.append(Affine(run.start, ((axis, 1, size),), divisions) if size > 1 else run.start)
    return tuple(at)


def shape_of(tile: Sequence[slice]) -> tuple[int, ...]:
    return tuple([run.stop - run.start for run in tile])
