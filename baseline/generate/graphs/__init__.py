"""The graphs suite: what optimizers rewrite, enumerated by rule and made on demand. See docs/graphs-suite.md."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, partial

from ...accuracy.tightness import count_judged
from ...fixtures.case import Case
from ...fixtures.planned import Planned
from ...ops import OPERATORS
from ..drafts import DrawCase
from .chain import Chain
from .formulas import FORMULAS
from .near_misses import variants
from .rules import chains

_MAX_ATTEMPTS = 4


@cache
def _chains_by_operator() -> dict[str, dict[str, Chain]]:
    """Return the chains by their first operator and name. Several rules may give the same chain."""
    filed = defaultdict[str, dict[str, Chain]](dict)
    for chain in chains():
        filed[chain.steps[0].operator][chain.name] = chain
    return dict(filed)


def _made(name: str, draw: DrawCase, seed: int) -> Case:
    """Draw a case, and draw it again while it expects only zeros, or an output has mostly wide error bounds."""
    cases = []
    for attempt in range(_MAX_ATTEMPTS):
        cases.append(draw(name, f"{seed} {name} {attempt}"))
        if _is_telling(cases[-1]):
            return cases[-1]
    return cases[0]


def _is_telling(case: Case) -> bool:
    outputs = (case.expected or {}).values()
    is_tight = all(2 * count_judged(y, case.tolerance) >= y.values.size for y in outputs)
    return is_tight and any(y.values.any() for y in outputs)


def planned(seed: int = 0, operators: Collection[str] = OPERATORS) -> Iterator[Planned]:
    """Yield the cases whose names start with one of these operators, without making them."""
    for operator in sorted(operators):
        for name, chain in _chains_by_operator().get(operator, {}).items():
            yield Planned(name, chain.operators, partial(_made, name, chain.case, seed))
        for formula in FORMULAS:
            for variant in variants(formula) if formula.operator == operator else ():
                yield Planned(variant.name, variant.operators, partial(_made, variant.name, variant.case, seed))
