"""Grouping results by cause, and finding what the cases of each group have in common."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from ..failures.result import Result
from ..failures.verdict import NAME_OR_NUMBERS, SEVERITY, Status, Symptom, masked

_MAX_LISTED = 3  # values, before a list is cut short
_MIN_CASES_FOR_HINTS = 3


class Key(NamedTuple):
    """What the results of one group have in common."""

    status: str
    is_finding: bool
    is_known: bool
    cause: str
    subject: str  # empty if the group may span operators


def subject_of(result: Result) -> str:
    """Return the operator or operators that a case tests, as a report names them."""
    if "subject" in result:
        return f"{result['subject']} in graphs"
    return "+".join(result["operators"]) or "(none)"


def key_of(result: Result) -> Key:
    """Return the key of a result's group. One error message or known reason may span operators, unlike wrong output."""
    known = result.get("known")
    spans = known or result.get("symptom") in (Symptom.ERROR, Symptom.DECLINED, Symptom.CRASH)
    cause, subject = known or result.get("cause", ""), "" if spans else subject_of(result)
    return Key(result["status"], result.get("finding", False), known is not None, cause, subject)


@dataclass
class Group:
    """A summary of the results that have one key."""

    key: Key
    count: int = 0
    subjects: dict[str, None] = field(default_factory=dict)
    data_types: set[str | None] = field(default_factory=set)
    ranks: set[int | None] = field(default_factory=set)
    options: list[str] = field(default_factory=list)  # those that every case has, such as "inputLayout=nhwc"
    _prefix: str = ""  # what the cause says before the error message
    _wording: list[dict[str, None]] = field(default_factory=list)  # the texts seen in each part of the message

    def add(self, result: Result) -> None:
        """Add one result to the summary."""
        options = result.get("options", [])
        self.options = [option for option in self.options if option in options] if self.count else options
        self.subjects[subject_of(result)] = None
        self.data_types.add(result.get("dataType"))
        self.ranks.add(result.get("rank"))
        headline = result.get("headline", "")
        parts = NAME_OR_NUMBERS.split(headline)
        if not self.count and headline and self.key.cause.endswith(masked(headline)):
            self._prefix, self._wording = self.key.cause.removesuffix(masked(headline)), [{} for _ in parts]
        for seen, part in zip(self._wording, parts):
            if len(seen) <= _MAX_LISTED:
                seen[part] = None
        self.count += 1

    @property
    def title(self) -> str:
        """The cause, with the real names and numbers in place of its placeholders where the cases have few of them."""
        parts = ("|".join(seen) if len(seen) <= _MAX_LISTED else "..." for seen in self._wording)
        return (self._prefix + "".join(parts))[:400] or self.key.cause

    @property
    def named_subjects(self) -> str:
        """The first few operators that the group's cases test, as text."""
        more = len(self.subjects) - _MAX_LISTED
        return ", ".join(list(self.subjects)[:_MAX_LISTED]) + (f" and {more} more" if more > 0 else "")


class Causes:
    """The results of a run, grouped by cause."""

    def __init__(self) -> None:
        self._groups: dict[Key, Group] = {}
        self._indices: dict[Key, int] = {}
        self._passing = defaultdict[str, set[tuple[str, int]]](set)  # data types and ranks, by subject

    def add(self, result: Result) -> None:
        """Add a result to its group."""
        key = key_of(result)
        self._groups.setdefault(key, Group(key)).add(result)
        if result["status"] == Status.PASS and "dataType" in result and "rank" in result:
            self._passing[subject_of(result)].add((result["dataType"], result["rank"]))

    def groups(self) -> list[Group]:
        """Return the groups: new findings first, then by severity, then by size."""
        return sorted(
            self._groups.values(),
            key=lambda g: (not g.key.is_finding, g.key.is_known, SEVERITY.index(Status(g.key.status)), -g.count),
        )

    def index_of(self, result: Result) -> int:
        """Return the position in `groups` of the group that an added result belongs to."""
        self._indices = self._indices or {group.key: index for index, group in enumerate(self.groups())}
        return self._indices[key_of(result)]

    def hints(self, group: Group) -> list[str]:
        """Return phrases that hold for every case of a group, such as "only float16" or "from rank 7".

        A data type or rank is named only if it sets the group apart from the passing cases of the same operators.
        """
        if group.count < _MIN_CASES_FOR_HINTS or group.key.status == Status.PASS:
            return []
        passing = set[tuple[str, int]]().union(*(self._passing[subject] for subject in group.subjects))
        types = sorted(name for name in group.data_types if name is not None)
        ranks = sorted(rank for rank in group.ranks if rank is not None)
        hints = []
        passing_ranks = {rank for data_type, rank in passing if data_type in types}
        # If the failing types pass elsewhere, a list of several only shows which types these cases exist for.
        is_specific = len(types) == len(group.data_types) <= (1 if passing_ranks else _MAX_LISTED)
        if is_specific and any(data_type not in types and rank in ranks for data_type, rank in passing):
            hints.append(f"only {', '.join(types)}")
        if len(ranks) == len(group.ranks) and passing_ranks:
            if max(passing_ranks) < ranks[0]:
                hints.append(f"from rank {ranks[0]}")
            elif len(ranks) <= _MAX_LISTED and passing_ranks.isdisjoint(ranks):
                hints.append(f"only rank {', '.join(map(str, ranks))}")
        if group.options:
            hints.append(f"all with {', '.join(group.options)}")
        return hints
