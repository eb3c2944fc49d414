"""Divides a large output into tiles and a long reduction into chunks, in the way that suits the formula.

To learn how a formula reads its operands, it is first called on a *probe*: a location that stands for the whole output
but yields only two positions on each axis, and that records where the formula divides a coordinate.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from ...support.integers import ceil_div
from .. import reductions
from ..data_types import Array
from ..definition import Definition
from ..location import Block, Location, balanced_size, blocks
from .coordinates import Division, coordinates
from .paired_dot import zero_padded_dot
from .settings import settings

_THIN_SIDE, _LONG_ROW = 8, 4096  # a product is thin if it has at most 8 rows or columns


class Tiling:
    """The tiles of one output, and `max_terms`, the most terms in a chunk.

    Tiles are blocks of `grid_shape`. That is the output's shape, except that an axis which the formula divides is split
    in two. Then `channel // group_size` is the coordinate on the first of the two, so reads stay strided views.

    A transposed convolution divides by its stride, and the output's size need not be a multiple of that. A `PairedDot`
    has a value at any position, so its axes are extended to whole strides, and `crop` removes the overhang.
    """

    def __init__(self, definition: Definition) -> None:
        self._shape = definition.shape
        self.extended_shape = list(definition.shape)
        self.grid_shape = list(definition.shape) or [1]
        self._periods: dict[int, int] = {}  # for each output axis that is split, the size of its second part
        self._overhangs = [0] * len(self._shape)  # the positions added before the start of each axis
        self._tile_shape: list[int] | None = None
        self._may_extend = False
        self.max_terms = settings().chunk_elements
        size = math.prod(definition.shape)
        if size * definition.terms > settings().large_array:
            self._plan(definition)
        else:
            self.max_terms = max(1, self.max_terms // size)

    def tiles(self) -> Iterator[Block]:
        """Yield blocks that cover `grid_shape`."""
        if self._tile_shape is None:
            return blocks(self.grid_shape, settings().tile_elements)
        return product(*map(_axis_slices, self.grid_shape, self._tile_shape))

    def location(self, tile: Block, divisions: list[Division] | None = None) -> Location:
        """Return the output location that stands for all output elements of a tile. With `divisions`, it is a probe."""
        parts = coordinates(tile, 0, divisions)
        if not self._periods:
            return parts[: len(self._shape)]
        rest = iter(parts)
        return tuple(
            [
                next(rest) * self._periods[axis] + next(rest) - overhang if axis in self._periods else next(rest)
                for axis, overhang in enumerate(self._overhangs)
            ]
        )

    def crop(self, extended: Array) -> Array:
        """Return the output, given an array of `extended_shape`."""
        if extended.shape == self._shape:
            return extended
        return extended[tuple([slice(start, start + size) for start, size in zip(self._overhangs, self._shape)])].copy()

    def _plan(self, definition: Definition) -> None:
        """Probe the formula, split the axes that it divides, and choose the tiles' shape."""
        divisions: list[Division] = []
        extent, factors = self._probe(definition, divisions)
        for axis, period, phase in divisions:
            if (axis := axis + len(self._shape)) >= 0 and axis not in self._periods:
                self._split_axis(axis, period, phase if self._may_extend else 0)
        if self._periods:
            self.grid_shape = []
            for axis, size in enumerate(self.extended_shape):
                self.grid_shape += [size // period, period] if (period := self._periods.get(axis, 0)) else [size]
            extent, factors = self._probe(definition, [])
        if factors and not self._fits_one_tile(extent):
            self._choose_tile_shape(math.prod(extent), factors)

    def _split_axis(self, axis: int, period: int, overhang: int) -> None:
        """Split an axis into whole periods, unless that would extend it by more than is allowed."""
        size = ceil_div(overhang + self._shape[axis], period) * period
        if size <= self._shape[axis] * (settings().max_overhang if self._may_extend else 1):
            self._periods[axis], self._overhangs[axis], self.extended_shape[axis] = period, overhang, size

    def _probe(self, definition: Definition, divisions: list[Division]) -> tuple[Sequence[int], list[Array]]:
        """Return the extent of the formula's reduction, and a small sample of each factor of its terms."""
        whole_grid = tuple([slice(0, size) for size in self.grid_shape])
        reduction: Any = definition.element(self.location(whole_grid, divisions))
        while isinstance(reduction, reductions.Conditional):
            reduction = reduction.reduction
        if isinstance(reduction, reductions.PairedDot):
            reduction, self._may_extend = zero_padded_dot(reduction), True
        if isinstance(reduction, reductions.Dot):
            terms = list(dict.fromkeys([reduction.left, reduction.right]))
        elif isinstance(reduction, reductions.TermReduction):
            terms = [] if self._fits_one_tile(reduction.extent) else [reduction.term]
        else:
            return (), []
        k = coordinates([slice(0, size) for size in reduction.extent], len(self.grid_shape), divisions)
        factors = [np.asarray(term(k)) for term in terms]
        if len(factors) < 2:  # only a product of two factors gains from split axes
            divisions.clear()
        return reduction.extent, factors

    def _fits_one_tile(self, extent: Sequence[int]) -> bool:
        size = math.prod(self.grid_shape)
        return size <= settings().tile_elements and size * math.prod(extent) <= settings().chunk_elements

    def _choose_tile_shape(self, terms: int, factors: list[Array]) -> None:
        """Make each axis, from the last to the first, as long as the limits allow, leaving each factor a good side.

        A factor's side is the product of the axes along which only it varies: the rows or columns of a matrix product.
        """
        limits, grid = settings(), dict(enumerate(self.grid_shape, -len(self.grid_shape)))
        varying = [{axis for axis in grid if axis >= -each.ndim and each.shape[axis] > 1} for each in factors]
        own = [varying[0] - varying[1], varying[1] - varying[0]] if len(factors) > 1 else varying
        lengths = [math.prod([grid[axis] for axis in axes]) for axes in own]
        sides = [min(limits.matrix_side, length) for length in lengths]
        if len(factors) == 1 or min(lengths) <= _THIN_SIDE:  # reading one factor takes the time, so follow its layout
            longer = lengths.index(max(lengths))
            sides[longer] = min(lengths[longer], _LONG_ROW if _innermost_axis(factors[longer]) in grid else _THIN_SIDE)
        self.max_terms = balanced_size(terms, limits.chunk_elements // max(sides))
        taken, sizes = [1] * len(varying), dict[int, int]()
        for axis in reversed(grid):
            room = tile_room = limits.tile_elements // math.prod(sizes.values())
            for i, axes in enumerate(varying):
                if axis in axes:
                    room = min(room, limits.chunk_elements // self.max_terms // taken[i])
                elif any(earlier < axis for earlier in own[i]):
                    room = min(room, tile_room // max(1, sides[i] // taken[i]))
            sizes[axis] = balanced_size(grid[axis], room)
            taken = [count * sizes[axis] if axis in axes else count for count, axes in zip(taken, varying)]
        self._tile_shape = [sizes[axis] for axis in grid]


def _innermost_axis(view: Array) -> int:
    """Return the axis with the shortest stride, as a negative index, or 0 if every size is 1."""
    moving = [axis for axis in range(-view.ndim, 0) if view.shape[axis] > 1]
    return min(moving, key=lambda axis: abs(view.strides[axis]), default=0)


def _axis_slices(size: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]
