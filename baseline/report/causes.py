"""A run's results in groups, one for each cause, with the words that reports describe a group in."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from ..failures.causes import ANY_GRAPH, ANY_NODE, by_cause, by_fault
from ..failures.contrast import CaseSet, Contrast, Traits
from ..failures.describing import elements_in
from ..failures.failure import Failure, contrast_of
from ..failures.result import Result, Shrunk, signature_of
from ..failures.traits import implied_traits, is_graph, operators_in
from ..failures.verdict import NOT_REFUSED, VARYING_PARTS, Signature, Status, Symptom, masked, severity
from ..ops import OPERATORS
from ..support.text import counted

_MAX_LISTED = 3  # values, before a list is cut short
_MAX_TITLE_LENGTH = 400
_SOURCE_LOCATION = re.compile(r"\[?[\w./|-]+\.(?:cc|cpp|h):[\d|.]+\]? ?")
_IN_GRAPHS = " in graphs"
_MAX_PASSING_SHARE = 0.25  # traits that more of the passing cases have are not worth a mention
_MIN_FAILING_SHARE = 0.1  # nor are those of graphs, if fewer of the graphs that have them fail
_BY_TRAITS = (Symptom.WRONG_VALUES, Symptom.WRONG_OUTPUT, Symptom.CRASH, Symptom.ERROR)  # divided by cause


class Key(NamedTuple):
    """What the results of one group have in common. Several groups can have the same key."""

    signature: Signature  # for a known failure, its detail is the reason given
    is_finding: bool
    is_known: bool

    @property
    def status(self) -> Status:
        """The status of the results."""
        return self.signature.status


def subject_of(result: Result) -> str:
    """Return the operator or operators that a case tests, as a report names them."""
    if "subject" in result:
        return result["subject"] + _IN_GRAPHS
    return "+".join(result["operators"]) or "(none)"


def _key_of(result: Result) -> Key:
    signature = signature_of(result).broad()
    if reason := result.get("known"):
        signature = Signature(signature.status, Symptom.NONE, reason)
    return Key(signature, result.get("finding", False), "known" in result)


def _has_causes(key: Key) -> bool:
    """Return whether the results with this key are divided by cause."""
    status, symptom, detail = key.signature
    return symptom in _BY_TRAITS and status is not Status.INVALID and not detail.endswith(NOT_REFUSED)


def _is_plain_pass(result: Result) -> bool:
    return result["status"] == Status.PASS and not result.get("finding")


def _traits_of(result: Result | Shrunk, *, is_shrunk: bool = False) -> Traits:
    own = result.get("traits") or ([result["dataType"]] if "dataType" in result else [])  # older reports have no traits
    operators = result["operators"] if is_shrunk or len(result["operators"]) > 1 or is_graph(own) else []
    return frozenset(map(sys.intern, [*own, *implied_traits(result.get("rank"), operators)]))


def _alternatives(texts: Counter[str]) -> str:
    """Return the texts that one part of a message has, as "a|b". Of many, only the commonest words are kept."""
    if len(texts) <= _MAX_LISTED:
        return "|".join(texts)
    return "|".join([*(text for text, _ in texts.most_common(_MAX_LISTED) if text.isidentifier()), "..."])


@dataclass
class Group:
    """Results that seem to have one cause, or the passing results of one subject."""

    key: Key
    subjects: Counter[str]  # the number of cases of each
    failures: Sequence[Failure] = ()
    pattern: Traits = frozenset()  # if all its cases are graphs, the traits that set them apart from the passing ones
    others: "Sequence[Group]" = ()  # the cases in which the same fault seems to have another symptom

    @property
    def count(self) -> int:
        """The number of cases, with those of `others`."""
        return self.subjects.total() + sum(other.count for other in self.others)

    @property
    def members(self) -> list[Failure]:
        """The failures, with those of `others`."""
        return [failure for group in (self, *self.others) for failure in group.failures]

    @cached_property
    def _typical(self) -> Failure:
        """The first of the failures whose cause is the most common."""
        causes = Counter(failure.cause for failure in self.failures)
        return min(self.failures, key=lambda failure: (-causes[failure.cause], failure.size))

    @cached_property
    def example(self) -> Failure:
        """The case to show: one that was shrunk if there is one, and otherwise the smallest typical one."""
        cause, subject = self._typical.cause, self.suspects.most_common(1)[0][0]
        return min(
            self.failures, key=lambda x: (not x.shrunk, x.size[0], x.subject != subject, x.cause != cause, x.size)
        )

    @cached_property
    def title(self) -> str:
        """A description of the cause that is true of most of the cases."""
        _, symptom, detail = self.key.signature
        if symptom is Symptom.NONE or detail.endswith(NOT_REFUSED):
            return detail
        typical = self._typical
        if typical.headline and typical.cause.endswith(masked(typical.headline)):
            return typical.cause.removesuffix(masked(typical.headline)) + self._message()
        if 2 * sum(failure.cause == typical.cause for failure in self.failures) > len(self.failures):
            return typical.cause
        return ": ".join(filter(None, [detail, symptom])) if symptom is Symptom.WRONG_VALUES else typical.cause

    def _message(self) -> str:
        """Return the error message, with the alternatives for each name or number that differs among the cases."""
        typical = VARYING_PARTS.split(self._typical.headline)
        split = [VARYING_PARTS.split(failure.headline) for failure in self.failures]
        seen = [Counter(texts) for texts in zip(*(parts for parts in split if len(parts) == len(typical)))]
        text = _SOURCE_LOCATION.sub("", "".join(map(_alternatives, seen)))
        last_line, count = Counter(failure.last_line for failure in self.failures).most_common(1)[0]
        if last_line and 2 * count > len(self.failures):  # nested errors end with the innermost one
            text = f"{text.rstrip(': ')}: {last_line}"
        half = _MAX_TITLE_LENGTH // 2
        return text if len(text) <= _MAX_TITLE_LENGTH else f"{text[:half]} ... {text[-half:]}"

    @cached_property
    def suspects(self) -> Counter[str]:
        """The number of cases of each subject. A graph is counted for an operator of it that also fails alone."""
        alone = {failure.subject for failure in self.failures if not is_graph(failure.traits)}
        names = (min(alone.intersection(failure.operators), default=failure.subject) for failure in self.failures)
        return Counter(sorted(names)) or self.subjects

    @cached_property
    def shared_operators(self) -> list[str]:
        """For graphs, the operators that the fault seems to need, which say more than those they are filed under."""
        if not self.failures or not all(is_graph(failure.traits) for failure in self.failures):
            return []
        common = [x for x in self._typical.operators if all(x in other.operators for other in self.failures)]
        needed = [name for name in common if name != "neg"]  # the suites put it after the nodes that they test
        if self.example.shrunk and len(shrunk := [x for x in needed if x in self.example.shrunk[0]]) <= _MAX_LISTED:
            return shrunk
        if named := [name for name in needed if name in operators_in(self.pattern)]:
            return named
        return needed if len(self.suspects) > 1 and len(needed) <= _MAX_LISTED else []

    @property
    def operator_counts(self) -> Counter[str]:
        """The number of cases of each suspected operator, in graphs or alone."""
        return Counter(name.removesuffix(_IN_GRAPHS) for name in self.suspects.elements())

    @property
    def named_subjects(self) -> str:
        """The operators that the cases test, those with the most cases first. A long list is cut short."""
        if self.shared_operators:
            return "+".join(self.shared_operators) + _IN_GRAPHS
        suffix = _IN_GRAPHS if all(name.endswith(_IN_GRAPHS) for name in self.suspects) else ""
        families = defaultdict[str, Counter[str]](Counter)
        for name, count in self.suspects.items():
            families[OPERATORS[name].family if name in OPERATORS else name][name.removesuffix(suffix)] = count
        entries: list[tuple[int, int, str]] = []  # the cases, the operators, and the words for them
        for family, own in families.items():
            if len(own) > _MAX_LISTED:
                entries.append((own.total(), len(own), f"{len(own)} {family} operators"))
            else:
                entries += [(count, 1, name) for name, count in own.items()]
        entries.sort(key=lambda entry: -entry[0])
        more = sum(entry[1] for entry in entries[_MAX_LISTED:])
        return ", ".join(entry[2] for entry in entries[:_MAX_LISTED]) + (f" and {more} more" if more else "") + suffix


def _group_of(key: Key, failures: Sequence[Failure]) -> Group:
    return Group(key, Counter(failure.subject for failure in failures), failures)


def _as_one(groups: Sequence[Group]) -> Group:
    """Return the groups of one fault as one with the first key, which has one of `others` for each other key."""
    by_key = defaultdict[Key, list[Failure]](list)
    for group in groups:
        by_key[group.key] += group.failures
    first, *others = (_group_of(key, failures) for key, failures in by_key.items())
    return replace(first, others=others)


class Causes:
    """The results of a run, grouped by cause."""

    def __init__(self) -> None:
        self._failures = defaultdict[Key, list[Failure]](list)
        self._passes = Counter[str]()  # by subject
        self._passing = defaultdict[str, list[Traits]](list)  # of valid graphs, by subject
        self._distinct: dict[Traits, Traits] = {}  # so that equal traits are stored once
        self._case_sets: dict[str, CaseSet] = {}
        self._divided: dict[Key, list[Group]] = {}
        self._faults: dict[bool, list[Group]] = {}  # by whether they are findings
        self._indices: dict[object, int] = {}

    def add(self, result: Result, position: int = 0) -> None:
        """Add a result. `position` is where the caller keeps it, and comes back in each group's example."""
        subject, traits = subject_of(result), _traits_of(result)
        traits = self._distinct.setdefault(traits, traits)
        self._case_sets, self._divided, self._faults, self._indices = {}, {}, {}, {}
        if _is_plain_pass(result):
            self._passes[subject] += 1
            if "rank" in result:
                self._passing[subject].append(traits)
            return
        headline, detail = result.get("headline", ""), result.get("detail", {})
        lines = result["message"].splitlines() if result.get("symptom") == Symptom.ERROR else []
        last_line = lines[-1].strip(" └*") if len(lines) > 1 and "after" not in result else ""
        size = "after" in result, len(detail.get("graph", ())), elements_in(detail), result["name"]
        operators, cause = tuple(result["operators"]), result.get("cause", "")
        failure = Failure(position, subject, operators, traits, cause, headline, last_line[:200], size)
        self._failures[key := _key_of(result)].append(failure)
        if "shrunk" in result:
            self.note_shrunk(key, failure, result["shrunk"])

    def note_shrunk(self, key: Key, failure: Failure, shrunk: Shrunk | None) -> None:
        """Record what a failure shrank to, or forget it. That is evidence of its cause, so the groups may change."""
        failure.shrunk = (tuple(shrunk["operators"]), _traits_of(shrunk, is_shrunk=True)) if shrunk else None
        self._divided.pop(key, None)
        self._faults, self._indices = {}, {}

    def findings(self) -> list[Group]:
        """Return the groups that make the exit status 1, in the order of `groups`."""
        return self._sorted(self._joined(is_finding=True))

    def groups(self) -> list[Group]:
        """Return all groups: new findings first, then by severity, then by size."""
        passed = Key(Signature(Status.PASS, Symptom.NONE, ""), is_finding=False, is_known=False)
        passes = [Group(passed, Counter({subject: count})) for subject, count in self._passes.items()]
        return self._sorted([*self._joined(is_finding=True), *self._joined(is_finding=False), *passes])

    def index_of(self, result: Result) -> int:
        """Return the position in `groups` of the group that an added result belongs to."""
        if not self._indices:
            for index, group in enumerate(self.groups()):
                members = [
                    (x.key, y.subject, y.operators, y.traits) for x in (group, *group.others) for y in x.failures
                ]
                self._indices |= dict.fromkeys(members or group.subjects, index)
        if _is_plain_pass(result):
            return self._indices[subject_of(result)]
        return self._indices[_key_of(result), subject_of(result), tuple(result["operators"]), _traits_of(result)]

    def contrast(self, group: Group) -> Contrast | None:
        """Return a group's cases set against passing ones, if some traits set them apart.

        The passing cases are all graphs for a group of graphs, and otherwise those of the same subjects.
        """
        if not group.failures or group.key.status is Status.PASS:
            return None
        if all(is_graph(failure.traits) for failure in group.failures):
            contrast = contrast_of(group.members, passing := self._passing_cases(ANY_GRAPH))
            if contrast.failing_share(contrast.rule) < _MIN_FAILING_SHARE:
                return None
        else:
            passing = CaseSet(traits for subject in group.suspects for traits in self._passing[subject])
            contrast = contrast_of(group.failures, passing)
        return (
            contrast if contrast.rule and passing.count(contrast.rule) <= _MAX_PASSING_SHARE * passing.count() else None
        )

    def hints(self, group: Group) -> list[str]:
        """Return the traits that every case of a group has and that set it apart, such as "negative indices"."""
        return sorted(contrast.rule) if (contrast := self.contrast(group)) else []

    def describe_traits(self, group: Group) -> str:
        """Return a sentence on what a group's cases share and the passing ones lack, or an empty string."""
        if not (contrast := self.contrast(group)):
            return ""
        also, passing = contrast.passing.count(contrast.rule), counted(contrast.passing.count(), "passing case")
        others = f"as do {also} of {passing}" if also > 1 else f"{'one' if also else 'none'} of {passing} does"
        return f"They all have: {', '.join(sorted(contrast.rule))} ({others})"

    def _joined(self, *, is_finding: bool) -> list[Group]:
        """Return the groups of findings, or of the other results, with the symptoms of one fault in one group."""
        if is_finding not in self._faults:
            groups = [group for key in self._failures if key.is_finding == is_finding for group in self._divide(key)]
            failing = [group for group in groups if group.key.status is Status.FAIL and _has_causes(group.key)]
            causes = [(group.key.signature.symptom, list(group.failures)) for group in failing]
            faults = by_fault(causes, lambda: self._passing_cases(ANY_GRAPH))
            joined = [self._with_pattern(_as_one([failing[i] for i in fault])) for fault in faults]
            self._faults[is_finding] = joined + [x for x in groups if not any(x is other for other in failing)]
        return self._faults[is_finding]

    def _with_pattern(self, group: Group) -> Group:
        is_of_graphs = all(is_graph(failure.traits) for failure in group.failures)
        return replace(group, pattern=frozenset(self.hints(group))) if is_of_graphs else group

    def _divide(self, key: Key) -> list[Group]:
        """Return the groups of the results that have one key."""
        if key not in self._divided:
            causes = [self._failures[key]]
            if _has_causes(key):
                causes = by_cause(self._failures[key], self._passing_cases, key.signature.symptom is Symptom.ERROR)
            self._divided[key] = [_group_of(key, cause) for cause in causes]
        return self._divided[key]

    def _passing_cases(self, subject: str) -> CaseSet:
        if subject not in self._case_sets:
            every = (traits for each in self._passing.values() for traits in each)
            of_size = (traits for traits in every if is_graph(traits) == (subject == ANY_GRAPH))
            self._case_sets[subject] = CaseSet(of_size if subject in (ANY_GRAPH, ANY_NODE) else self._passing[subject])
        return self._case_sets[subject]

    @staticmethod
    def _sorted(groups: Iterable[Group]) -> list[Group]:
        """Return groups by severity and then by size. Equally severe groups of one operator stay together."""
        alike = defaultdict[tuple[object, ...], list[Group]](list)
        for group in sorted(groups, key=lambda group: (-group.count, min(group.subjects), group.key)):
            key = group.key
            alike[not key.is_finding, key.is_known, severity(key.signature), group.named_subjects].append(group)
        return [group for key in sorted(alike, key=lambda key: key[:3]) for group in alike[key]]
