"""Sweeps over ranks, types, options, sizes and values. They are the same for every operator."""

from collections.abc import Iterator

from ..draw import Recipe
from . import options, ranks, sizes, styles, types
from .subject import Subject

__all__ = ["Subject", "core_recipes", "further_recipes"]


def core_recipes(subject: Subject) -> Iterator[Recipe]:
    yield from ranks.each_rank(subject)
    yield from ranks.each_axis(subject)
    yield from types.each_type(subject)
    yield from options.each_alone(subject)
    yield from options.pairs(subject)
    yield from sizes.ones(subject)
    yield from sizes.equal_sizes(subject)
    yield from styles.each_style(subject)
    yield from sizes.long_ones(subject, sizes.LENGTHS, sizes.NAMED_LENGTHS)
    yield from (subject.recipe(**fields) for fields in subject.family.extras)
    yield from options.later_pairs(subject)
    yield from ranks.real_work_at_each_rank(subject)
    yield from types.real_work_in_each_type(subject)
    if subject.reduces:  # the others would make the stored suite too large, so only the large suite has them
        yield from styles.each_style_at_length(subject, 259)


def further_recipes(subject: Subject) -> Iterator[Recipe]:
    """What the full suite adds."""
    yield from types.each_type_at_each_rank(subject)
    yield from sizes.long_ones(subject, sizes.MORE_LENGTHS, sizes.MORE_NAMED_LENGTHS)
