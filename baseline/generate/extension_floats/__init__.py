"""The suites of the float types that WebNN lacks, such as bfloat16. They are made on demand, and are never required.

A type that operators compute in repeats float16's cases. One of 8 bits has only conversions and data movement.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from ...fixtures.planned import Planned
from ..extension_suites import EXTENSION_SUITES
from .conversions import conversion_drafts
from .large import large_designs
from .single_nodes import single_node_drafts


def planned(suite: str, seed: int, operators: Iterable[str]) -> Iterator[Planned]:
    """Yield the cases of one of `EXTENSION_SUITES` for these operators, without making them."""
    data_type, is_large = EXTENSION_SUITES[suite]
    for operator in sorted(operators):
        if is_large:
            for design in large_designs(data_type):
                if design.operators[0] == operator:
                    yield Planned(design.name, design.operators, partial(design.case, seed))
        else:
            for draft in chain(single_node_drafts(operator, data_type), conversion_drafts(operator, data_type)):
                yield Planned(draft.name, [operator], partial(draft.best, seed))
