"""Sweeps: lists of case recipes that vary the ranks, types, options, sizes or values of any operator."""

from collections.abc import Iterator

from ..draw import Recipe
from . import options, ranks, sizes, styles, types
from .subject import Subject

__all__ = ["Subject", "core_recipes", "further_recipes"]


def core_recipes(subject: Subject) -> Iterator[Recipe]:
    """Yield the case recipes of the operator's single-node cases in the core suite. Some may occur twice."""
    yield from ranks.each_rank(subject)
    yield from ranks.each_axis(subject)
    yield from types.each_type(subject)
    yield from options.each_alone(subject)
    yield from options.pairs(subject)
    yield from sizes.ones(subject)
    yield from sizes.equal_sizes(subject)
    yield from styles.each_style(subject)
    yield from sizes.long_axes(subject, sizes.LENGTHS, sizes.NAMED_LENGTHS)
    yield from (subject.recipe(**fields) for fields in subject.family.extras)
    yield from options.later_pairs(subject)
    yield from ranks.real_work_at_each_rank(subject)
    yield from types.real_work_in_each_type(subject)
    if subject.reduces:  # for other operators only the large suite has these, to keep the stored suite small
        yield from styles.each_style_at_length(subject, 259)


def further_recipes(subject: Subject) -> Iterator[Recipe]:
    """Yield the case recipes that the full suite adds."""
    yield from types.each_type_at_each_rank(subject)
    yield from sizes.long_axes(subject, sizes.MORE_LENGTHS, sizes.MORE_NAMED_LENGTHS)
