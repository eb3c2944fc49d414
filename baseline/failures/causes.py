"""Dividing the failing cases of one failure signature into likely causes, without running anything. It is a heuristic.

Each operator's cases are first split where different traits explain different parts of them. Parts of different
operators are then joined where the same traits explain both. A fault of an optimizer shows in graphs that are filed
under many operators, so graphs are first grouped by one trait, such as "pad feeding maxPool2d", whatever their
subjects.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..ops import OPERATORS
from .contrast import CaseSet, Contrast, Traits, best_rule, cost, covering
from .traits import concerns_shared_code, is_graph

ANY_GRAPH = "any graph"  # in place of a subject, it stands for all cases of several nodes
_MIN_SHARE_OF_GRAPHS = 0.1  # of the graphs that have a trait, the share that must fail for it to be a cause
_MIN_SHARE_TO_JOIN = 0.5  # of the cases that meet a rule, the share that must fail for it to join two operators
_FAMILIES_OF_SEPARATE_KERNELS = ("activation", "arithmetic", "movement")


@dataclass(slots=True)
class Failure:
    """What grouping needs to know of a case that did not pass."""

    position: int  # where its result is kept
    subject: str  # the operator that it tests, as reports name it
    operators: tuple[str, ...]
    traits: Traits
    cause: str
    headline: str  # the first line of its error message
    last_line: str  # of an error message of several lines
    size: tuple[bool, int, int, str]  # the lowest makes the best example
    shrunk: "tuple[tuple[str, ...], Traits] | None" = None  # its operators and traits after shrinking


def contrast_of(failures: Sequence[Failure], passing: CaseSet) -> Contrast:
    """Return failures set against passing cases."""
    shrunk = [(failure.traits, failure.shrunk[1]) for failure in failures if failure.shrunk]
    return Contrast((failure.traits for failure in failures), passing, shrunk)


@dataclass
class _Part:
    """Failures of one subject that seem to have one cause."""

    failures: list[Failure]
    contrast: Contrast

    @cached_property
    def cause(self) -> str:
        return Counter(failure.cause for failure in self.failures).most_common(1)[0][0]

    @cached_property
    def operators(self) -> frozenset[str]:
        """The operators that it is known to need: those left after shrinking, or its only one. It may be empty."""
        shrunk = [failure.shrunk[0] for failure in self.failures if failure.shrunk]
        own = self.failures[0].operators
        return frozenset(shrunk[0] if shrunk else own if len(own) == 1 else ())

    @cached_property
    def family(self) -> str:
        """The family of its operator if the operators of that family tend to share a kernel, or else its subject."""
        subject = self.failures[0].subject
        family = OPERATORS[subject].family if subject in OPERATORS else subject
        return subject if family in _FAMILIES_OF_SEPARATE_KERNELS else family


def by_cause(failures: Sequence[Failure], passing: Callable[[str], CaseSet], is_error: bool) -> list[list[Failure]]:
    """Return failures of one signature, divided by cause. `passing` returns the passing cases of a subject.

    With `is_error` they share an error message, and so are taken to have one cause unless their traits say otherwise.
    """
    parts = _parts([failure for failure in failures if not is_graph(failure.traits)], passing)
    others = []
    for failure in (failure for failure in failures if is_graph(failure.traits)):
        suspects = [part for part in parts if _would_fail(failure, part)]
        if suspects:
            max(suspects, key=lambda part: part.contrast.failing_share(part.contrast.rule)).failures.append(failure)
        else:
            others.append(failure)
    shared = [] if is_error else _shared_by_subjects(others, passing(ANY_GRAPH))
    explained = {id(failure) for cause in shared for failure in cause}
    others = [failure for failure in others if id(failure) not in explained]
    causes: list[list[_Part]] = []
    for part in parts + _parts(others, passing):
        if same := next((cause for cause in causes if _same_cause(cause, part, is_error)), None):
            same.append(part)
        else:
            causes.append([part])
    return shared + [[failure for part in cause for failure in part.failures] for cause in causes]


def _shared_by_subjects(graphs: Sequence[Failure], passing: CaseSet) -> list[list[Failure]]:
    """Return the groups of failing graphs that one trait explains, and that have several subjects."""
    found = covering(CaseSet(failure.traits for failure in graphs), passing, _MIN_SHARE_OF_GRAPHS)
    groups = ([graphs[position] for position in positions] for positions in found)
    return [group for group in groups if len({failure.subject for failure in group}) > 1]


def _parts(failures: Sequence[Failure], passing: Callable[[str], CaseSet]) -> list[_Part]:
    """Return the parts of each subject's failures, the largest first."""
    by_subject = defaultdict[str, list[Failure]](list)
    for failure in failures:
        by_subject[failure.subject].append(failure)
    parts = [part for subject, own in sorted(by_subject.items()) for part in _split(own, passing(subject))]
    return sorted(parts, key=lambda part: -len(part.failures))


def _split(failures: list[Failure], passing: CaseSet) -> Iterator[_Part]:
    """Yield one subject's failures in parts, by sequential covering."""
    while rule := contrast_of(failures, passing).rule_of_a_part():
        covered = [failure for failure in failures if rule <= failure.traits]
        failures = [failure for failure in failures if not rule <= failure.traits]
        yield _Part(covered, contrast_of(covered, passing))
    yield _Part(failures, contrast_of(failures, passing))


def _would_fail(graph: Failure, part: _Part) -> bool:
    """Return whether a failing graph holds an operator that fails alone, with the traits that make it fail."""
    needed = part.contrast.rule or part.contrast.common & {"integers", "floats"}
    return part.failures[0].subject in graph.operators and needed <= graph.traits


def _same_cause(cause: Sequence[_Part], part: _Part, is_error: bool) -> bool:
    """Return whether a part seems to have the same cause as some others, of which the first is the largest."""
    first, a, b = cause[0], cause[0].contrast, part.contrast
    if is_error and len(first.failures[0].operators) > 1:
        return True  # a graph's traits come from all of its nodes, so they say less than the message does
    if is_error and not (a.rule and b.rule):
        return a.rule | b.rule <= a.common & b.common
    if any(other.failures[0].subject == part.failures[0].subject for other in cause):
        return False  # they were split for a reason
    if len(part.failures[0].operators) > 1 and part.operators and part.operators in (x.operators for x in cause):
        return True
    if first.cause == part.cause == "low bits lost":  # integers that pass through a float type
        return any(trait.endswith("-bit integers") for trait in a.common & b.common)
    common, are_related = a.common & b.common, (first.family, first.cause) == (part.family, part.cause)
    if are_related and a.rule and a.rule == b.rule:
        return True
    if not (is_error or are_related):
        common = frozenset(filter(concerns_shared_code, common))
    if min(a.failing_share(common), b.failing_share(common)) < _MIN_SHARE_TO_JOIN and not is_error:
        return False

    def bits(rule: Traits) -> float:
        return a.bits(rule) + b.bits(rule)

    rule = best_rule(common, bits)
    return bool(rule) and cost(rule, bits) <= cost(a.rule, a.bits) + cost(b.rule, b.bits)
