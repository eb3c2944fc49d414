"""How a large output is cut into tiles, and a long fold into boxes. A probe of the formula shows what suits it."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from .. import reductions
from ..data_types import Array
from ..definition import Definition
from ..location import Block, Location, blocks, even_part
from .coordinates import Division, coordinates
from .overlaps import zero_padded

_MAX_ELEMENTS = 1 << 18  # of a tile
_MAX_FACTOR = 1 << 20  # elements that one term gives for a tile and a box
_WORTH_PROBING = 1 << 15  # terms in all
_GOOD_SIDE = 256  # of a matrix, for BLAS to be quick
_THIN, _LONG_ROW = 8, 4096
_MAX_OVERHANG = 1.5  # of an axis, in whole periods


class Tiling:
    """The grid is the output's shape, except that an axis which the formula divides is split in two.

    So `channel // group_size` moves evenly along the first of the two, and not at all along the second. If the formula
    extends, the grid may overhang the output to make whole periods.
    """

    def __init__(self, definition: Definition) -> None:
        self._shape = definition.shape
        self.covered = list(definition.shape)  # the output's shape, with any overhang
        self.grid = list(definition.shape) or [1]
        self._periods: dict[int, int] = {}  # by axis of the output
        self._before = [0] * len(self._shape)  # the overhang at the start of each axis
        self._sizes: list[int] | None = None
        self._most_terms = _MAX_FACTOR
        size = math.prod(definition.shape)
        if size * definition.terms > _WORTH_PROBING:
            self._plan(definition)
        else:
            self._most_terms = max(1, _MAX_FACTOR // size)

    def tiles(self) -> Iterator[Block]:
        if self._sizes is None:
            return blocks(self.grid, _MAX_ELEMENTS)
        return product(*map(_runs, self.grid, self._sizes))

    def boxes(self, extent: Sequence[int]) -> list[Block]:
        return list(blocks(extent, self._most_terms))

    def location(self, tile: Block, divisions: list[Division] | None = None) -> Location:
        parts = coordinates(tile, 0, divisions)
        if not self._periods:
            return parts[: len(self._shape)]
        rest = iter(parts)
        return tuple(
            [
                next(rest) * self._periods[axis] + next(rest) - before if axis in self._periods else next(rest)
                for axis, before in enumerate(self._before)
            ]
        )

    def cropped(self, covered: Array) -> Array:
        if covered.shape == self._shape:
            return covered
        return covered[tuple([slice(start, start + size) for start, size in zip(self._before, self._shape)])].copy()

    @property
    def _axes(self) -> range:
        return range(-len(self.grid), 0)

    def _plan(self, definition: Definition) -> None:
        divisions: list[Division] = []
        extent, factors = self._probe(definition, divisions)
        for axis, period, start in divisions:
            if (axis := axis + len(self._shape)) >= 0 and axis not in self._periods:
                self._split(
                    axis, period, start if definition.extends else 0, _MAX_OVERHANG if definition.extends else 1
                )
        if self._periods:
            parts = [
                (size // p, p) if (p := self._periods.get(axis)) else (size,) for axis, size in enumerate(self.covered)
            ]
            self.grid = [size for part in parts for size in part]
            extent, factors = self._probe(definition, [])
        if factors and not self._fits_one_tile(extent):
            self._fit(math.prod(extent), factors)

    def _split(self, axis: int, period: int, before: int, most_overhang: float) -> None:
        whole = -(-(before + self._shape[axis]) // period) * period
        if whole <= self._shape[axis] * most_overhang:
            self._periods[axis], self._before[axis], self.covered[axis] = period, before, whole

    def _probe(self, definition: Definition, divisions: list[Division]) -> tuple[Sequence[int], list[Array]]:
        """The extent of the fold, and a corner of each of its factors."""
        fold: Any = definition.element(self.location(tuple([slice(0, size) for size in self.grid]), divisions))
        while isinstance(fold, reductions.Either):
            fold = fold.fold
        if isinstance(fold, reductions.Overlap):
            fold = zero_padded(fold)
        if not isinstance(fold, reductions.Over | reductions.Dot):
            return (), []
        if isinstance(fold, reductions.Over) and self._fits_one_tile(fold.extent):
            divisions.clear()
            return (), []
        k = coordinates([slice(0, size) for size in fold.extent], len(self.grid), divisions)
        terms = [fold.term] if isinstance(fold, reductions.Over) else list(dict.fromkeys([fold.left, fold.right]))
        factors = [np.asarray(term(k)) for term in terms]
        if len(factors) == 1:
            divisions.clear()
        return fold.extent, factors

    def _fits_one_tile(self, extent: Sequence[int]) -> bool:
        size = math.prod(self.grid)
        return size <= _MAX_ELEMENTS and size * math.prod(extent) <= _MAX_FACTOR

    def _fit(self, terms: int, factors: list[Array]) -> None:
        """From the last axis to the first, take all that the limits leave, but keep a good side for each factor."""
        grid = dict(zip(self._axes, self.grid))
        varying = [{axis for axis in self._axes if axis >= -each.ndim and each.shape[axis] > 1} for each in factors]
        own = [varying[0] - varying[1], varying[1] - varying[0]] if len(factors) > 1 else varying
        lengths = [math.prod([grid[axis] for axis in axes]) for axes in own]
        sides = [min(_GOOD_SIDE, length) for length in lengths]
        if len(factors) == 1 or min(lengths) <= _THIN:  # the time goes in reading one factor, best in its own order
            longer = lengths.index(max(lengths))
            sides[longer] = min(lengths[longer], _LONG_ROW if _innermost_axis(factors[longer]) in grid else _THIN)
        self._most_terms = even_part(terms, _MAX_FACTOR // max(sides))
        taken, sizes = [1] * len(varying), dict[int, int]()
        for axis in reversed(self._axes):
            room = _MAX_ELEMENTS // math.prod(sizes.values())
            for i, axes in enumerate(varying):
                if axis in axes:
                    room = min(room, _MAX_FACTOR // self._most_terms // taken[i])
                elif any(earlier < axis for earlier in own[i]):
                    room = min(room, _MAX_ELEMENTS // math.prod(sizes.values()) // max(1, sides[i] // taken[i]))
            sizes[axis] = even_part(grid[axis], room)
            taken = [count * sizes[axis] if axis in axes else count for count, axes in zip(taken, varying)]
        self._sizes = [sizes[axis] for axis in self._axes]


def _innermost_axis(view: Array) -> int:
    moving = [axis for axis in range(-view.ndim, 0) if view.shape[axis] > 1]
    return min(moving, key=lambda axis: abs(view.strides[axis]), default=0)


def _runs(size: int, most: int) -> list[slice]:
    return [slice(start, min(start + most, size)) for start in range(0, size, most)]
