"""Where in a tensor the wrong elements lie. A tile's edge or one channel tells the cause at a glance."""

from typing import Any

import numpy as np

from ..core.data_types import Array

_PLANE_BLOCKS = 64  # along each side
_STRIP_BLOCKS = 256
_RANGES_NAMED = 4


def places_of(wrong: Array) -> dict[str, Any]:
    """Of a mask: a strip along each axis, and a plane over the two that tell most. Other axes are summed over."""
    axes = [axis for axis, size in enumerate(wrong.shape) if size > 1]
    strips, interest = [], {}
    for axis in axes:
        along = _shares(wrong, [axis])
        interest[axis] = round(float(along.std()), 2), along.size
        shades = _digits(_in_blocks(along, _STRIP_BLOCKS))
        strips.append({"axis": axis, "size": along.size, "shades": shades, "where": _where(along > 0)})
    if len(axes) < 2:
        return {"axes": strips}
    telling = sorted(sorted(axes, key=interest.__getitem__)[-2:])
    rows = [_digits(row) for row in _in_blocks(_shares(wrong, telling), _PLANE_BLOCKS)]
    return {"axes": strips, "plane": {"axes": telling, "rows": rows}}


def _shares(wrong: Array, kept: list[int]) -> Array:
    others = tuple(axis for axis in range(wrong.ndim) if axis not in kept)
    return np.asarray(wrong.mean(others, np.float32)) if others else wrong


def _in_blocks(shares: Array, most: int) -> Array:
    for axis, size in enumerate(shares.shape):
        count = min(size, most)
        edges = np.arange(count + 1) * size // count
        widths = np.diff(edges).reshape([-1] + [1] * (shares.ndim - 1 - axis))
        shares = np.add.reduceat(shares, edges[:-1], axis, np.float32) / widths
    return shares


def _digits(shares: Array) -> str:
    """0 only where none is wrong, and 9 where nearly all are."""
    return "".join(map(str, np.ceil(np.minimum(shares, 1) * 9).astype(int).tolist()))


def _where(has_wrong: Array) -> str:
    if has_wrong.all():
        return "all along"
    ranges = np.flatnonzero(np.diff(has_wrong, prepend=False, append=False)).reshape(-1, 2)
    if len(ranges) > _RANGES_NAMED:
        return f"at {np.count_nonzero(has_wrong)} places from {ranges[0, 0]} to {ranges[-1, 1] - 1}"
    return "only at " + ", ".join(f"{start}" if end == start + 1 else f"{start} to {end - 1}" for start, end in ranges)
