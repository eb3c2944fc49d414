"""The large suite: real models' layers, long axes and huge tensors, made on demand. See docs/large-suite.md."""

from collections.abc import Collection, Iterator
from functools import cache, partial

from ...fixtures.planned import Planned
from ...ops import OPERATORS
from . import advisory, sizes, transformers, vision
from .design import Design


@cache
def designs() -> tuple[Design, ...]:
    return (*vision.designs(), *transformers.designs(), *sizes.designs(), *advisory.designs())


def planned(seed: int = 0, operators: Collection[str] = OPERATORS) -> Iterator[Planned]:
    """The cases that are filed under these operators."""
    for design in sorted(designs(), key=lambda design: design.operators[0]):
        if design.operators[0] in operators:
            yield Planned(design.name, design.operators, partial(design.case, seed))
