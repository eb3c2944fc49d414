"""The large suite: layers of real models, long axes and huge tensors, made on demand. See docs/large-suite.md."""

from collections.abc import Collection, Iterator
from functools import cache, partial

from ...fixtures.planned import Planned
from ...ops import OPERATORS
from . import advisory, hard_values, sizes, transformers, vision
from .design import Design


@cache
def designs() -> tuple[Design, ...]:
    """Return the descriptions of all large cases, except those of `hard_values`."""
    return (*vision.designs(), *transformers.designs(), *sizes.designs(), *advisory.designs())


def planned(seed: int = 0, operators: Collection[str] = OPERATORS) -> Iterator[Planned]:
    """Yield the large cases whose main operator is one of these, without making them."""
    for operator in sorted(operators):
        for design in designs():
            if design.operators[0] == operator:
                yield Planned(design.name, design.operators, partial(design.case, seed))
        yield from hard_values.planned(operator, seed)
