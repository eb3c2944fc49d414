"""Heat maps of where in a tensor the wrong elements lie. They make a fault at a tile's edge easy to see."""

from typing import Any

import numpy as np

from ..core.data_types import Array

_PLANE_BLOCKS = 64  # along each side
_STRIP_BLOCKS = 256
_MAX_NAMED_RANGES = 4


def error_map(wrong: Array) -> dict[str, Any]:
    """Return heat maps of a mask of wrong elements, as JSON.

    There is a 1-D map along each axis, and a 2-D map over the two axes on which the errors are spread most unevenly.
    """
    axes = [axis for axis, size in enumerate(wrong.shape) if size > 1]
    strips, unevenness = [], {}
    for axis in axes:
        along = _wrong_shares(wrong, [axis])
        unevenness[axis] = round(float(along.std()), 2), along.size
        shades = _digits(_downsampled(along, _STRIP_BLOCKS))
        strips.append({"axis": axis, "size": along.size, "shades": shades, "where": _describe_ranges(along > 0)})
    if len(axes) < 2:
        return {"axes": strips}
    plane_axes = sorted(sorted(axes, key=unevenness.__getitem__)[-2:])
    rows = [_digits(row) for row in _downsampled(_wrong_shares(wrong, plane_axes), _PLANE_BLOCKS)]
    return {"axes": strips, "plane": {"axes": plane_axes, "rows": rows}}


def _wrong_shares(wrong: Array, kept: list[int]) -> Array:
    """Return the share of wrong elements at each index of the `kept` axes."""
    others = tuple(axis for axis in range(wrong.ndim) if axis not in kept)
    return np.asarray(wrong.mean(others, np.float32)) if others else wrong


def _downsampled(shares: Array, max_blocks: int) -> Array:
    """Average neighbouring elements so that no axis is longer than `max_blocks`."""
    for axis, size in enumerate(shares.shape):
        count = min(size, max_blocks)
        edges = np.arange(count + 1) * size // count
        widths = np.diff(edges).reshape([-1] + [1] * (shares.ndim - 1 - axis))
        shares = np.add.reduceat(shares, edges[:-1], axis, np.float32) / widths
    return shares


def _digits(shares: Array) -> str:
    """Return one digit for each share: 0 only if no element is wrong, and up to 9 if nearly all are."""
    return "".join(map(str, np.ceil(np.minimum(shares, 1) * 9).astype(int).tolist()))


def _describe_ranges(has_wrong: Array) -> str:
    """Say at which indices of an axis there are wrong elements, as in "only at 24 to 39"."""
    if has_wrong.all():
        return "all along"
    ranges = np.flatnonzero(np.diff(has_wrong, prepend=False, append=False)).reshape(-1, 2)
    if len(ranges) > _MAX_NAMED_RANGES:
        return f"at {np.count_nonzero(has_wrong)} places from {ranges[0, 0]} to {ranges[-1, 1] - 1}"
    return "only at " + ", ".join(f"{start}" if end == start + 1 else f"{start} to {end - 1}" for start, end in ranges)
