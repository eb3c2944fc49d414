"""`Grid`, the entry output element of the fast evaluator. It runs a formula on a whole tile of locations at once."""

from dataclasses import dataclass

import numpy as np

from ..data_types import Array
from ..definition import Definition, Elementwise, Placement, Scan, Staged
from ..location import blocks
from ..recurrence import Recurrence
from ..reductions import Reduction
from . import elementwise, lanes, recurrence
from .coordinates import coordinates, shape_of
from .reading import write
from .reducing import TileReducer
from .rounding import narrow_into
from .settings import settings
from .tiling import Tiling
from .views import block_of

# glibc returns each tile's temporary arrays to the system until it has once seen a large block freed, and the page
# faults that follow cost several times the arithmetic. So allocate and free a large block, without touching it.
np.empty(30_000_000, np.uint8)


@dataclass(frozen=True, slots=True)
class Grid:
    """The fast counterpart of the `loop` module. With `approximate`, sums may be left in plain float64."""

    approximate: bool

    def run_definition(self, definition: Definition | Elementwise) -> Array:
        """Compute an output by calling its `element` function once for each tile."""
        if isinstance(definition, Elementwise):
            return elementwise.run_elementwise(definition)
        if 0 in definition.shape:
            return np.empty(definition.shape, definition.data_type)
        tiling = Tiling(definition)
        output = np.empty(tiling.extended_shape, definition.data_type)
        on_grid = output.reshape(tiling.grid_shape)
        for tile in tiling.tiles():
            value = definition.element(tiling.location(tile))
            if isinstance(value, Reduction):
                reducer = TileReducer(shape_of(tile), tiling.max_terms, definition.data_type, self.approximate)
                on_grid[tile] = reducer.value_of(value)
            elif (value := np.asarray(value)).dtype == np.float64:
                narrow_into(on_grid[tile], value)
            else:  # values that were only moved keep their bits, including a NaN's
                on_grid[tile] = value
        return tiling.crop(output)

    def run_placement(self, placement: Placement) -> Array:
        """Compute an output by copying blocks of each source to their destinations."""
        output = np.empty(placement.shape, placement.data_type)
        for source, destination in placement.moves:
            for block in blocks(source.shape, settings().tile_elements):
                write(output, destination(coordinates(block)), block_of(source.data, block))
        return output

    def run_scan(self, form: Scan) -> Array:
        """Compute a running sum."""
        return lanes.run_scan(form, self.approximate)

    def run_staged(self, form: Staged) -> Array:
        """Compute a staged output."""
        return lanes.run_staged(form, self.approximate)

    def run_recurrence(self, form: Recurrence) -> list[Array]:
        """Compute all outputs of a GRU or LSTM. Its sums are exact, even with `approximate`."""
        return recurrence.run_recurrence(form)
