"""Sweeps over sizes: axes of size 1, equal sizes, and long axes."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

from ..covering import each_value
from ..draw import Recipe
from .subject import Subject

_WITH_REMAINDER, _OVER_8_BITS = 19, 259  # 19 leaves a remainder after any SIMD width; 259 overflows an 8-bit index
# Lengths with and without a remainder after SIMD vectors and tiles. Named sizes get fewer, since their cases are
# larger.
LENGTHS, NAMED_LENGTHS = (8, _WITH_REMAINDER, 67, 128, _OVER_8_BITS), (8, _WITH_REMAINDER, _OVER_8_BITS)
MORE_NAMED_LENGTHS = (3, 4, 5, 7, 9, 15, 16, 17, 31, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257)
MORE_LENGTHS = (*MORE_NAMED_LENGTHS, 1025)

_EQUAL_BROADCASTS = [((3, 3), "both"), ((3, 3), "vector"), ((2, 2, 2, 2), "vector"), ((2, 2, 2), "lower-rank")]


def ones(subject: Subject) -> Iterator[Recipe]:
    """Yield case recipes in which each size in turn is 1, and one in which all are."""
    for role in subject.family.sizes:
        yield subject.recipe(sizes={role: 1})
    yield subject.recipe(rank=subject.nearest_rank(3), form="single")
    if subject.takes_any_rank and subject.family.positional:
        for shape, end in product([(1, 3, 4), (3, 1, 4), (3, 4, 1)], ("first", "middle", "last")):
            yield subject.recipe(shape=shape, choices=subject.usual_choices(axis=end, axes=end))
    elif _has_fixed_unnamed_axes(subject):
        axes = range(subject.base.rank)
        for thin in axes:
            yield subject.recipe(shape=tuple(1 if axis == thin else axis + 2 for axis in axes))


def equal_sizes(subject: Subject) -> Iterator[Recipe]:
    """Yield case recipes with equal sizes, which mislead a kernel that tells axes or operands apart by size."""
    if subject.broadcasts:
        others = {key: values for key, values in subject.choices.items() if key != "broadcast"}
        for (shape, kind), row in product(_EQUAL_BROADCASTS, each_value(others)):
            sides = row if kind == "vector" else {}
            yield subject.recipe(shape=shape, choices=subject.offered(broadcast=kind) | sides)
    elif subject.family.positional:
        sizes = dict.fromkeys(subject.family.sizes, 3)
        cube = (3, 3, 3) if subject.takes_any_rank else None if sizes else (2,) * subject.base.rank
        for row in islice(each_value(subject.choices), 5):
            yield subject.recipe(shape=cube, sizes=sizes, choices=row)


def long_axes(subject: Subject, lengths: Sequence[int], named_lengths: Sequence[int]) -> Iterator[Recipe]:
    """Yield case recipes with one long axis. Named sizes like "channels" take `named_lengths`, others `lengths`."""
    _, short, *_ = lengths
    yield from _long_named_sizes(subject, named_lengths)
    if _has_fixed_unnamed_axes(subject):
        yield from _long_image_axes(subject, (short, _OVER_8_BITS))
    if subject.takes_any_shape:
        yield from (subject.recipe(shape=subject.line(length), choices=subject.usual_choices()) for length in lengths)
        yield from _long_matrix_axes(subject, lengths)
        for swap in subject.choices.get("swap", ()):
            yield subject.recipe(shape=(short,), choices={"broadcast": "scalar", "swap": swap})


def _has_fixed_unnamed_axes(subject: Subject) -> bool:
    return not subject.takes_any_rank and not subject.family.sizes


def _long_named_sizes(subject: Subject, lengths: Sequence[int]) -> Iterator[Recipe]:
    for role, length in product(subject.family.sizes, lengths):
        yield subject.recipe(sizes={role: length}, choices=subject.usual_choices(), plain=length == _OVER_8_BITS)
        if length == _WITH_REMAINDER:
            channels_last = subject.usual_choices(layout="nhwc", inputLayout="nhwc")
            yield subject.recipe(sizes={role: length}, choices=channels_last, plain=True)


def _long_image_axes(subject: Subject, lengths: Sequence[int]) -> Iterator[Recipe]:
    axes = range(subject.base.rank)
    for long_axis, length in product(axes, lengths):
        others = 1 if length == _OVER_8_BITS else 2
        shape = [length if axis == long_axis else others for axis in axes]
        shape[2] = max(shape[2], 2)  # axis 2 is spatial in both layouts, so there is something to reduce
        yield subject.recipe(shape=tuple(shape), choices=subject.usual_choices(), plain=length == _OVER_8_BITS)


def _long_matrix_axes(subject: Subject, lengths: Sequence[int]) -> Iterator[Recipe]:
    ragged = [length for length in lengths if 8 < length < 100 and length % 8]
    for length in ragged if subject.family.positional else ragged[:1]:
        for shape, end in product([(2, length), (length, 2)], ("first", "last")):
            broadcast = "inner" if end == "last" else "lower-rank"
            yield subject.recipe(shape=shape, choices=subject.usual_choices(axis=end, axes=end, broadcast=broadcast))
    if subject.family.positional:  # for an 8-bit counter on an outer axis, and for two-dimensional tiles
        yield subject.recipe(
            shape=(_OVER_8_BITS, 2), choices=subject.usual_choices(axis="first", axes="first"), plain=True
        )
        yield subject.recipe(shape=(9, _WITH_REMAINDER), choices=subject.usual_choices())
