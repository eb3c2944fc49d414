"""Sweeps over an operator's options, alone and in pairs."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...ops.traits import FOUR_BIT
from ..covering import each_pair
from ..draw import Recipe
from ..released import added, added_pairs, released
from .subject import Subject

_PAIRED_TYPES = ("float32", "float16", "int32", *FOUR_BIT)
_CONSTANTS_BY_OPERAND_COUNT = {1: ["none", "all"], 2: ["none", "weights", "all", "data"]}
_CONSTANTS_OF_MORE = ["none", "weights", "all", "data", "odd", "even"]


def each_alone(subject: Subject) -> Iterator[Recipe]:
    """Yield each option value with all other options at their defaults, which is when kernels take fast paths."""
    if len(subject.choices) > 2:
        yield subject.recipe(plain=True)
        for key, (_default, *others) in subject.choices.items():
            yield from (subject.recipe(plain=True, choices={key: value}) for value in others)


def pairs(subject: Subject) -> Iterator[Recipe]:
    """Yield case recipes that cover every pair of option values, data types, ranks and constant operands."""
    return (_recipe_of(subject, row) for row in each_pair(released(subject.name, factors_of(subject))))


def later_pairs(subject: Subject) -> Iterator[Recipe]:
    """Yield what `each_alone` and `pairs` would, for the option values and types that released.json does not list."""
    for key, value in added(subject.name, subject.all_choices):
        yield subject.recipe(plain=True, choices={key: value})
    yield from (_recipe_of(subject, row) for row in added_pairs(subject.name, factors_of(subject)))


def factors_of(subject: Subject) -> dict[str, list[Any]]:
    """Return the factors of the operator's covering array, each with its values."""
    factors = dict(subject.all_choices)
    factors["constants"] = _CONSTANTS_BY_OPERAND_COUNT.get(subject.operand_count, _CONSTANTS_OF_MORE)
    factors["data_type"] = [name for name in subject.data_types if name in _PAIRED_TYPES] or list(subject.data_types)
    if subject.takes_any_rank and (subject.family.positional or subject.broadcasts):
        factors["rank"] = [3 if subject.takes_any_shape else 4, 5, 7]
    return factors


def _recipe_of(subject: Subject, row: Mapping[str, Any]) -> Recipe:
    choices = dict(row)
    rank, data_type = choices.pop("rank", subject.base.rank), choices.pop("data_type", subject.base.data_type)
    return subject.recipe(data_type=data_type, rank=rank, form="thin" if rank > 4 else "distinct", choices=choices)
