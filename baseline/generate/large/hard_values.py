"""Large cases with each operator's hard values, such as infinities and large offsets, on a long axis."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...fixtures.case import Case
from ...fixtures.planned import Planned
from ..drafts import Draft
from ..plan import draft_of, name_of
from ..sweeps import Subject
from ..sweeps.styles import each_style_at_length

_LENGTH = 4099  # past 2^12, and short enough for the error bound of a dense float32 sum to mean something


def planned(operator: str, seed: int) -> Iterator[Planned]:
    """Yield a case for each of the operator's styles of test data, such as infinities."""
    for recipe in each_style_at_length(Subject(operator), _LENGTH):
        stem = f"{operator} {recipe.data_type} "
        name = name_of(recipe).replace(stem, f"{stem}large: ")
        yield Planned(name, [operator], partial(_case, replace(draft_of(name, recipe), attempts=1), seed))


def _case(draft: Draft, seed: int) -> Case:
    return replace(draft.best(seed), tags=("large",))
