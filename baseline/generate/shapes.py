"""Random shapes and axes."""

from collections.abc import Sequence
from random import Random

from ..core.data_types import Shape

LAYOUTS = ("nchw", "nhwc")
_ALL_DIFFERENT = {0: (), 1: (7,), 2: (3, 5), 3: (2, 3, 4), 4: (2, 3, 4, 5), 5: (1, 2, 3, 4, 5)}


def draw_shape(random: Random, form: str, rank: int) -> Shape:
    """Return a shape of this rank in one of five forms.

    "distinct" has different sizes on all axes, so that swapped axes show. "dense" has no axis of size 1. "thin" has at
    most 24 elements. "leading" is thin with its larger axes outermost. "single" has one element.
    """
    if form == "distinct" and rank in _ALL_DIFFERENT:
        sizes = list(_ALL_DIFFERENT[rank])
    elif form in ("distinct", "dense"):
        sizes = ([3] + [2] * rank)[:rank]
    elif form == "single":
        sizes = [1] * rank
    else:
        sizes = ([3, 2, 2, 2 if rank > 4 else 1] + [1] * rank)[:rank]
    if form == "leading":
        return (*sizes[:-1], 3)
    random.shuffle(sizes)
    if form == "thin" and rank > 4 and sizes[0] == 1:  # a kernel with a maximum rank often drops the leading axes
        at = sizes.index(2)
        sizes[0], sizes[at] = 2, 1
    return tuple(sizes)


def with_unit_axes(shape: Sequence[int], axes: Sequence[int]) -> Shape:
    """Return the shape with size 1 on these axes."""
    return tuple(1 if axis in axes else size for axis, size in enumerate(shape))


def factorization(random: Random, count: int, rank: int) -> Shape:
    """Return a random shape of this rank that has `count` elements."""
    sizes, factor = [1] * rank, 2
    axes = random.sample(range(rank), rank)
    placed = 0
    while count > 1:
        if count % factor:
            factor += 1
            continue
        sizes[axes[placed % rank]] *= factor
        count, placed = count // factor, placed + 1
    return tuple(sizes)


def draw_axes(random: Random, kind: str | None, rank: int) -> list[int] | None:
    """Return axes of one of the kinds in `AXES`. The kind None gives None, which omits the option."""
    if kind is None:
        return None
    axes = list(range(rank))
    if kind == "unsorted":
        chosen = sorted(random.sample(axes, min(rank, random.choice((2, 3)))))
        return chosen[1:] + chosen[:1]
    return {
        "empty": [],
        "all": axes,
        "first": axes[:1],
        "last": axes[-1:],
        "middle": [random.choice(axes[1:-1])] if rank > 2 else axes[-1:],
        "leading": axes[:2],
        "trailing": axes[-2:],
        "apart": axes[::-2][::-1] if rank % 2 or random.random() < 0.5 else axes[::2],
    }[kind]


AXES = (None, "empty", "all", "first", "middle", "last", "leading", "trailing", "apart", "unsorted")
AXIS = ("first", "middle", "last")
