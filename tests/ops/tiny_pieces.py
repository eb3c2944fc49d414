"""Makes small tensors take the paths of large ones: probes, many tiles and boxes, bit tricks and analysed reads."""

from contextlib import contextmanager

import pytest

from baseline.core.fast import (
    contraction,
    elementwise,
    estimate,
    extremes,
    grid,
    halves,
    kept_weights,
    lanes,
    logarithms,
    pairing,
    reading,
    recurring,
    residues,
    rounding,
    substitutes,
    sums,
    tiling,
    views,
    weight_cuts,
)

SIZES = [
    (tiling, "_MAX_ELEMENTS", [2, 5, 16, 1000]),
    (tiling, "_MAX_FACTOR", [3, 20, 1000, 1000]),
    (tiling, "_WORTH_PROBING", [0]),
    (tiling, "_MAX_OVERHANG", [1.5, 10]),
    (pairing, "_WORTH_SWAPPING", [1, 16]),
    (tiling, "_GOOD_SIDE", [1, 3]),
    (contraction, "RUN", [2, 1000]),
    (elementwise, "_MAX_ELEMENTS", [5, 1000]),
    (elementwise, "_WORTH_SCALING", [2, 1000]),
    (extremes, "_MANY_POINTS", [1, 1000]),
    (grid, "_MAX_PLACED", [2, 16, 1000]),
    (halves, "_WORTH_IT", [2]),
    (lanes, "_MAX_ELEMENTS", [3, 20, 1000]),
    (lanes, "_LONGEST_KEPT", [2, 1000]),
    (logarithms, "_WORTH_A_LOOK", [0]),
    (logarithms, "_MAX_REFINED", [3, 1000]),
    (weight_cuts, "_IN_CACHE", [4]),
    (kept_weights, "_FEW_USES", [0, 1000]),
    (weight_cuts, "_FEW_COLUMNS", [1, 32]),
    (kept_weights, "_MAX_AT_ONCE", [4, 1000]),
    (weight_cuts, "_WORTH_SPARSE", [1, 1000]),
    (weight_cuts, "_MAX_SHARE", [0, 1]),
    (reading, "_WORTH_ANALYSING", [1]),
    (recurring, "_MAX_ROWS", [2, 40, 1000]),
    (recurring, "_MAX_KEPT", [0, 1000]),
    (residues, "_RUN", [2, 1000]),
    (rounding, "_MANY", [2]),
    (substitutes, "_MANY", [2]),
    (estimate, "_WORTH_FORESIGHT", [0]),
    (sums, "_MAX_LISTED", [0, 4096]),
    (sums, "_FEW_PARTS", [0, 4]),
    (sums, "_MAX_PICKED", [3, 1000]),
    (contraction, "_LONG_ROW", [1]),
    (contraction, "_FEW_TAPS", [0, 64]),
    (contraction, "_MAX_SLICES", [0, 3]),
    (estimate, "_MAX_FOR_A_CEILING", [0, 1e9]),
    (views, "_WORTH_ARRANGING", [2]),
]


@contextmanager
def tiny_pieces(draw):
    with pytest.MonkeyPatch.context() as patch:
        for module, name, sizes in SIZES:
            patch.setattr(module, name, draw.choice(sizes))
        yield
