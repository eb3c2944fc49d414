"""How the test generators call the gather and scatter operators."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.location import location_from_index, replace
from ...support.integers import ceil_div
from ..draw import FAMILIES, Draw
from ..expressions import Value
from ..settings import SETTINGS, Arguments, Settings, for_each_axis
from ..shapes import AXIS, draw_shape
from .common import movement_family

_INDEX_TYPES = ("int32", "uint32", "int64")
_OUT_OF_RANGE: list[dict[str, Any]] = [
    {"choices": {"signs": "out-of-range", "indexType": index_type, "constants": constants}, "advisory": "clamping"}
    for index_type in _INDEX_TYPES
    for constants in ("none", "weights")
]
_REPEATED = [{"choices": {"signs": "repeated"}, "advisory": "duplicate-indices"}]


def _positions(draw: Draw, size: int, count: int, distinct: bool = False) -> list[int]:
    """Return `count` shuffled positions on an axis of this size, including its first and its last."""
    if draw["signs"] == "repeated":
        return [size - 1] * count
    ends = [size - 1, 0][: min(count, size, 2)]
    rest = count - len(ends)
    inner = draw.random.sample(range(1, size - 1), rest) if distinct else draw.random.choices(range(size), k=rest)
    positions = ends + inner
    draw.random.shuffle(positions)
    return positions


def _set_indices(draw: Draw, shape: Sequence[int], positions: Sequence[int], sizes: Sequence[int]) -> None:
    """Set `indices` to these positions, written as negative or out-of-range ones if the choice "signs" says so.

    `sizes` holds the sizes of the indexed axes, and repeats along `positions`.
    """
    signs, signed = draw["signs"], draw["indexType"] != "uint32"
    indices = []
    for i, position in enumerate(positions):
        size = sizes[i % len(sizes)]
        if signs == "out-of-range" and position in (0, size - 1):
            far = draw.random.choice((1, 7, 2**30))
            indices.append(position + far if position == size - 1 else -size - far if signed else 0)
        else:
            from_end = signed and (signs == "negative" or (signs == "mixed" and draw.random.random() < 0.5))
            indices.append(position - size if from_end else position)
    draw.operand("indices", shape, indices, draw["indexType"])


def _index_shape(draw: Draw, kind: str | int, room: int) -> tuple[int, ...]:
    """Return a shape for the indices. `kind` is a rank, or a word for a shape that gets at most `room` axes."""
    if "count" in draw.recipe.sizes:
        return (draw.recipe.sizes["count"],)
    if isinstance(kind, int):
        return draw_shape(draw.random, "dense" if kind < 7 else "leading", kind)
    rank = min({"scalar": 0, "list": 1, "matrix": 2, "high": draw.random.choice((4, 5))}[kind], max(room, 0))
    if math.prod(draw.shape) > 64:
        return (*[1] * (rank - 1), 3) if rank else ()
    return ((4,), (2, 3), (3, 1, 2))[rank - 1] if 0 < rank < 4 else draw_shape(draw.random, "thin", rank)


def _gather(draw: Draw) -> None:
    axis = draw.axis()
    size = draw.primary_input()[axis]
    shape = _index_shape(draw, draw["indices"], (6 if draw.rank <= 5 else 9) - draw.rank)
    _set_indices(draw, shape, _positions(draw, size, math.prod(shape)), [size])


def _elements(draw: Draw) -> None:
    """Draw a call of `gatherElements` or `scatterElements`."""
    axis, scatters = draw.axis(), "updates" in draw.operator.operands
    shape = draw.primary_input()
    size = shape[axis]
    counts = {"fewer": ceil_div(size, 2), "same": size, "more": size + 1}
    count = draw.recipe.sizes.get("count") or counts[draw["length"]]
    count = min(count, size) if scatters else count
    rows, inner = math.prod(shape) // size, math.prod(shape[axis + 1 :])
    picks = [
        _positions(draw, size, count, scatters) if count > 1 else [draw.random.randrange(size)] for _ in range(rows)
    ]
    positions = [picks[o * inner + i][k] for o in range(rows // inner) for k in range(count) for i in range(inner)]
    _set_indices(draw, replace(shape, axis, count), positions, [size])
    if scatters:
        draw.operand("updates", replace(shape, axis, count))


def _rows(draw: Draw) -> None:
    """Draw a call of `gatherND` or `scatterND`. The choice "depth" sets how many axes are indexed."""
    shape, scatters = draw.primary_input(), "updates" in draw.operator.operands
    depth = {"one": 1, "some": max(1, min(draw.rank - 1, 2 + draw.rank // 5 * 2)), "full": draw.rank}[draw["depth"]]
    slots = math.prod(shape[:depth])
    leading = _index_shape(draw, draw["indices"], min((4 if draw.rank <= 5 else 7), 8 - draw.rank + depth))
    while scatters and math.prod(leading) > max(1, slots - 1):
        leading = replace(leading, leading.index(max(leading)), max(leading) - 1)
    picks = _positions(draw, slots, math.prod(leading), scatters)
    positions = [coordinate for pick in picks for coordinate in location_from_index(pick, shape[:depth])]
    _set_indices(draw, (*leading, depth), positions, shape[:depth])
    if scatters:
        draw.operand("updates", leading + shape[depth:])


_AXIS = (None, *AXIS)
_INDEX_SHAPES = ("scalar", "list", "matrix", "high")
_INDICES = {"signs": ("positive", "negative", "mixed"), "indexType": _INDEX_TYPES}
_ROW_CHOICES = {"depth": ("one", "some", "full"), "indices": _INDEX_SHAPES, **_INDICES}
_DEEP_INDICES = [{"rank": 1, "choices": {"indices": rank, "depth": "one"}} for rank in (3, 4, 5, 6, 8)]
FAMILIES["gather"] = movement_family(
    _gather,
    {"axis": _AXIS, "indices": _INDEX_SHAPES, **_INDICES},
    ["count"],
    extras=_OUT_OF_RANGE + _DEEP_INDICES,
    real_work={"indices": "list"},
)
FAMILIES["gatherElements"] = movement_family(
    _elements,
    {"length": ("fewer", "same", "more"), "axis": _AXIS, **_INDICES},
    ["count"],
    extras=_OUT_OF_RANGE,
    real_work={"length": "same"},
)
FAMILIES["scatterElements"] = movement_family(
    _elements,
    {"length": ("fewer", "same"), "axis": _AXIS, **_INDICES},
    extras=_OUT_OF_RANGE + _REPEATED,
    real_work={"length": "fewer"},
)
FAMILIES["gatherND"] = movement_family(
    _rows, _ROW_CHOICES, ["count"], extras=_OUT_OF_RANGE + _DEEP_INDICES[:3], real_work={"indices": "list"}
)
FAMILIES["scatterND"] = movement_family(
    _rows,
    _ROW_CHOICES,
    extras=[*_OUT_OF_RANGE, *_REPEATED, *_DEEP_INDICES[:2], {"shape": (300,), "sizes": {"count": 259}}],
    real_work={"indices": "list"},
)


def _picked(x: Value, letter: str) -> Arguments:
    """Return the arguments of `gather` that take indices in falling order, the first as a negative one."""
    indices = [-1, *(-i % x.size(letter) for i in range(2, x.new_size(3) + 1))]
    return {"indices": np.array(indices, np.int32), "axis": x.axis(letter)}


def _consecutive(x: Value) -> Arguments:
    """Return the arguments of `gather` that take all channels but the first, which an optimizer turns into a slice."""
    return {"indices": np.arange(min(x.size("c") - 1, 1), x.size("c"), dtype=np.int32), "axis": x.axis("c")}


def _shuffled_channels(x: Value, count: int) -> Arguments:
    """Return the indices and axis that take `count` channels, starting from another one at each position."""
    shape, axis = x.along("c", count, x.shape), x.axis("c")
    return {"indices": (np.indices(shape).sum(0) % x.size("c")).astype(np.int32), "axis": axis}


def _updated(x: Value) -> Arguments:
    return {**_shuffled_channels(x, 1), "updates": x.builder.input(*x.along("c", 1, x.shape))}


SETTINGS["gatherElements"] = Settings("selection", {"": lambda x: _shuffled_channels(x, x.new_size(3))})
SETTINGS["scatterElements"] = Settings("selection", {"": _updated})
SETTINGS["gather"] = Settings(
    "selection",
    {
        **for_each_axis(_picked),
        "range": _consecutive,
        "scalar": lambda x: {"indices": np.array(x.size("c") // 2, np.int32), "axis": x.axis("c")},
        "matrix": lambda x: {"indices": np.array([[-1, 0], [0, 0]], np.int32), "axis": x.axis("c")},
    },
    idle=lambda x: {"indices": np.arange(x.shape[0], dtype=np.int32)},
    leads=True,
    drawn={"indices": "list", "indexType": "int32", "axis": "last"},
)
