"""The quick evaluator: it runs a formula on a whole tile of locations at once."""

from dataclasses import dataclass

import numpy as np

from ..data_types import Array
from ..definition import Definition, Elementwise, Placement, Scan, Staged
from ..location import blocks
from ..recurrence import Recurrence
from ..reductions import Reduction
from . import elementwise, lanes, recurring
from .coordinates import coordinates, shape_of
from .folding import Folding
from .reading import write
from .rounding import narrow_into
from .tiling import Tiling
from .views import part

_MAX_PLACED = 1 << 18  # elements at once

# Until it has seen a large block freed, glibc returns each tile's temporaries to the system, and faulting them back in
# costs several times the arithmetic. This block is never touched.
np.empty(30_000_000, np.uint8)


@dataclass(frozen=True, slots=True)
class Grid:
    rough: bool  # sums are plain float64, which is enough for an error bound

    def define(self, definition: Definition | Elementwise) -> Array:
        if isinstance(definition, Elementwise):
            return elementwise.apply(definition)
        if 0 in definition.shape:
            return np.empty(definition.shape, definition.data_type)
        tiling = Tiling(definition)
        output = np.empty(tiling.covered, definition.data_type)
        on_grid = output.reshape(tiling.grid)
        for tile in tiling.tiles():
            value = definition.element(tiling.location(tile))
            if isinstance(value, Reduction):
                on_grid[tile] = Folding(shape_of(tile), tiling.boxes, definition.data_type, self.rough).value_of(value)
            elif (value := np.asarray(value)).dtype == np.float64:
                narrow_into(on_grid[tile], value)
            else:  # values that were only moved keep their bits
                on_grid[tile] = value
        return tiling.cropped(output)

    def place(self, placement: Placement) -> Array:
        output = np.empty(placement.shape, placement.data_type)
        for source, destination in placement.moves:
            for block in blocks(source.shape, _MAX_PLACED):
                write(output, destination(coordinates(block)), part(source.data, block))
        return output

    def scan(self, form: Scan) -> Array:
        return lanes.scan(form, self.rough)

    def stage(self, form: Staged) -> Array:
        return lanes.stage(form, self.rough)

    def recur(self, form: Recurrence) -> list[Array]:
        return recurring.recur(form, self.define, self.rough)
