"""Listing the cases of a suite, and writing them to files."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from ..fixtures.case import Case
from ..fixtures.planned import Planned
from ..fixtures.writing import write_fixture
from ..ops import OPERATORS
from . import extension_floats, graphs, large
from .contexts.cases import context_drafts
from .drafts import Draft
from .extension_suites import EXTENSION_SUITES, is_large_suite
from .invalid import invalid_cases
from .plan import FULL_DRAWS, single_node_drafts
from .probes import probe_drafts
from .quantized.cases import quantized_drafts
from .rewrites.cases import rewrite_drafts


def planned_cases(suite: str, seed: int = 0, operators: Iterable[str] = OPERATORS) -> Iterator[Planned]:
    """Yield the suite's cases for these operators, without making them. Each depends only on its name and the seed."""
    if suite in EXTENSION_SUITES:
        yield from extension_floats.planned(suite, seed, operators)
        return
    if suite in ("graphs", "large"):
        yield from (graphs if suite == "graphs" else large).planned(seed, frozenset(operators))
        return
    for operator in sorted(operators):
        for draft in drafts_of(operator, suite):
            yield Planned(draft.name, [operator], partial(draft.best, seed))
        for case in invalid_cases(operator, 2 if suite == "core" else 8):
            yield Planned(case.name, [operator], partial(replace, case))


def drafts_of(operator: str, suite: str) -> Iterator[Draft]:
    """Yield a `Draft` for each of an operator's valid cases in the core or the full suite."""
    yield from single_node_drafts(operator, suite)
    graphs = rewrite_drafts(operator, suite), context_drafts(operator), quantized_drafts(operator)
    for draft in chain(*graphs, probe_drafts(operator)):
        yield draft
        if suite == "full" and not draft.is_fixed:
            yield from (replace(draft, name=f"{draft.name} #{again}") for again in range(2, FULL_DRAWS + 1))


def cases_of(operator: str, suite: str = "core", seed: int = 0) -> Iterator[Case]:
    """Make and yield the operator's cases, one at a time."""
    return (planned.make() for planned in planned_cases(suite, seed, [operator]))


def suite_file(folder: Path, operator: str) -> Path:
    """Return the path of the operator's fixture file in a suite's folder."""
    return folder / f"{operator}.json"


def provenance_of(suite: str, seed: int) -> dict[str, Any]:
    """Return the record in a fixture file that says how the file was generated."""
    return {"generator": "baseline", "suite": suite, "seed": seed, "exact": True}


def write_operator(folder: Path, operator: str, suite: str, seed: int) -> int:
    """Write the operator's fixture file, and return the number of cases in it."""
    cases = cases_of(operator, suite, seed)
    binary = None if suite == "graphs" or is_large_suite(suite) else False  # None puts large tensors in side files
    return write_fixture(suite_file(folder, operator), cases, provenance_of(suite, seed), binary=binary)
