"""Dividing failing cases into likely causes, without running anything. It is a heuristic.

Each operator's cases are first split where different traits explain different parts of them. Parts of different
operators are then joined where the same traits explain both. A graph counts toward an operator that also fails alone.
Other graphs are grouped by their patterns, whatever their subjects, since a fault of an optimizer shows in graphs that
are filed under many operators.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..ops import OPERATORS
from .contrast import CaseSet, Contrast, Traits, best_rule, cost, covering
from .failure import Failure, common_traits, contrast_of
from .patterns import across_symptoms, by_pattern, is_explained
from .traits import concerns_shared_code, is_graph, is_structural
from .verdict import Symptom

ANY_GRAPH, ANY_NODE = "any graph", "any node"  # in place of a subject: all cases of several nodes, and of one
_MIN_SHARE_TO_JOIN = 0.5  # of the cases that meet a rule, the share that must fail for it to join two operators
_MIN_SHARE_OF_SHARED_CODE = 0.25  # the same, for it to join operators that have too few cases to judge alone
_MIN_TO_SHARE_A_PATTERN = 5  # fewer failures than this can share one by chance
_FAMILIES_OF_SEPARATE_KERNELS = ("activation", "arithmetic", "movement")


@dataclass
class _Part:
    """Failures of one subject that seem to have one cause."""

    failures: list[Failure]
    contrast: Contrast

    @cached_property
    def cause(self) -> str:
        return Counter(failure.cause for failure in self.failures).most_common(1)[0][0]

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
    others = _attach([failure for failure in failures if is_graph(failure.traits)], parts, passing)
    causes: list[list[_Part]] = []
    for part in parts:
        if same := next((cause for cause in causes if _same_cause(cause, part, is_error)), None):
            same.append(part)
        else:
            causes.append([part])
    causes = _by_shared_code(causes, passing)
    found = [[failure for part in cause for failure in part.failures] for cause in causes]
    for graphs in by_pattern(others, passing(ANY_GRAPH), is_error) if others else ():
        forms, common = _shrunk_forms(graphs), common_traits(graphs)
        alike = [cause for cause in found if forms and forms & _minimal_forms(cause)]
        alike += [found[i] for i, cause in enumerate(causes) if is_error and cause[0].contrast.rule <= common]
        if alike:
            alike[0] += graphs
        else:
            found.append(graphs)
    return found


def _by_shared_code(causes: list[list[_Part]], passing: Callable[[str], CaseSet]) -> list[list[_Part]]:
    """Join the causes that have too few cases for a rule of their own, where a type or shape explains them together."""
    lone = [cause for cause in causes if len(cause) == 1 and not cause[0].contrast.rule]
    if len(lone) < _MIN_TO_SHARE_A_PATTERN:
        return causes
    shared = CaseSet(frozenset(filter(concerns_shared_code, cause[0].contrast.common)) for cause in lone)
    for first, *others in covering(shared, passing(ANY_NODE), _MIN_SHARE_OF_SHARED_CODE):
        for other in others:
            lone[first] += lone[other]
            lone[other].clear()
    return list(filter(None, causes))


def _attach(graphs: Sequence[Failure], parts: Sequence[_Part], passing: Callable[[str], CaseSet]) -> list[Failure]:
    """Add each graph to the likeliest part that would make it fail, and return the graphs that have none."""

    def is_to_blame(part: _Part) -> bool:
        """One unexplained failure of an operator does not account for graphs that have a pattern of their own."""
        if len(part.failures) > 1 or part.contrast.rule:
            return True
        unlike = [x for x in graphs if _would_fail(x, part) and not part.contrast.common <= x.traits]
        return len(unlike) < _MIN_TO_SHARE_A_PATTERN or not is_explained(unlike, passing(ANY_GRAPH), _MIN_SHARE_TO_JOIN)

    blamed, others = list(filter(is_to_blame, parts)), []
    for graph in graphs:
        if suspects := [part for part in blamed if _would_fail(graph, part)]:
            max(suspects, key=lambda part: part.contrast.failing_share(part.contrast.rule)).failures.append(graph)
        else:
            others.append(graph)
    return others


def by_fault(causes: Sequence[tuple[Symptom, list[Failure]]], passing: Callable[[], CaseSet]) -> list[list[int]]:
    """Return the positions of causes of any signature, in groups that seem to be one fault each.

    The first of a group has wrong values or a wrong shape, unless it is alone. The others are failures of graphs, in
    which later nodes turn that result into another symptom. `passing` returns all the graphs that pass.
    """
    of_graphs = [i for i, (_, cause) in enumerate(causes) if all(is_graph(failure.traits) for failure in cause)]
    may_lead = [causes[i][0] is not Symptom.ERROR for i in of_graphs]
    joined = across_symptoms([causes[i][1] for i in of_graphs], may_lead, passing()) if of_graphs else []
    of_nodes = {i: [i] for i in range(len(causes)) if i not in of_graphs}
    faults = list(of_nodes.values())
    for fault in ([of_graphs[i] for i in each] for each in joined):
        common = common_traits([failure for i in fault for failure in causes[i][1]])
        if roots := [i for i in of_nodes if _leads_to(*causes[i], causes[fault[0]][0], common)]:
            of_nodes[max(roots, key=lambda i: len(causes[i][1]))] += fault
        else:
            faults.append(fault)
    return faults


def _leads_to(symptom: Symptom, cause: Sequence[Failure], later: Symptom, graph_traits: Traits) -> bool:
    """Return whether some graphs hold a node like those that fail alone, whose symptom can turn into theirs."""
    if symptom in (later, Symptom.ERROR) or (symptom, later) == (Symptom.WRONG_VALUES, Symptom.ERROR):
        return False
    nodes = [failure for failure in cause if not is_graph(failure.traits)]
    used = [failure for failure in nodes if f"uses {failure.subject}" in graph_traits]
    return bool(used) and common_traits(used) <= graph_traits


def _shrunk_forms(failures: Sequence[Failure]) -> set[object]:
    """Return what some failures were shrunk to: an operator, or the structure of a graph."""
    shrunk = (failure.shrunk for failure in failures if failure.shrunk)
    return {frozenset(filter(is_structural, traits)) if is_graph(traits) else operators for operators, traits in shrunk}


def _minimal_forms(failures: Sequence[Failure]) -> set[object]:
    """Return the shrunk forms of some failures, and the operators of those that have only one node."""
    return _shrunk_forms(failures) | {failure.operators for failure in failures if not is_graph(failure.traits)}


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
    if is_error and not (a.rule and b.rule):
        return a.rule | b.rule <= a.common & b.common
    if any(other.failures[0].subject == part.failures[0].subject for other in cause):
        return False  # they were split for a reason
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
