"""Results grouped by cause, with what each group's cases have in common."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from ..failures.result import Result
from ..failures.verdict import CRASHES, DECLINED, VARYING, Status, gist

SEVERITY = (*CRASHES, Status.FAIL, Status.INVALID, Status.MISSING, Status.DIFFERS, Status.PASS, Status.UNSUPPORTED)
_NAMED = 3  # values in a list, before it is cut short
_ENOUGH_FOR_A_HINT = 3  # cases
_OWN_PREFIX = re.compile(r"^(run \d+ of \d+|declined, which .*? does not record): ")


class Key(NamedTuple):
    status: str
    is_finding: bool
    is_known: bool
    cause: str
    subject: str  # empty where one cause spans operators


def subject_of(result: Result) -> str:
    operators, first_word = result["operators"], result["name"].partition(" ")[0]
    if len(operators) > 1 and first_word in operators:
        return f"{first_word} in graphs"
    return "+".join(operators) or "(none)"


def key_of(result: Result) -> Key:
    """Wrong values belong to an operator. One error message, or one known reason, may span many."""
    status, cause, known = result["status"], result.get("cause", ""), result.get("known")
    is_message = status in (*CRASHES, *DECLINED, Status.INVALID) or (":" in cause and "elements" not in result)
    spans = bool(known) or (is_message and "wrongValues" not in result)
    subject = "" if spans else subject_of(result)
    return Key(status, result.get("finding", False), known is not None, known or cause, subject)


@dataclass
class Group:
    key: Key
    example: str  # the first case's name
    count: int = 0
    subjects: dict[str, None] = field(default_factory=dict)
    data_types: set[str | None] = field(default_factory=set)
    ranks: set[int | None] = field(default_factory=set)
    options: list[str] = field(default_factory=list)  # the words such as layout=nhwc that every name has
    _prefix: str = ""
    _wording: list[dict[str, None]] = field(default_factory=list)  # the texts seen in each part of the message

    def add(self, result: Result) -> None:
        words = [word for word in result["name"].split(" ") if "=" in word]
        self.options = [word for word in self.options if word in words] if self.count else words
        self.subjects[subject_of(result)] = None
        self.data_types.add(result.get("dataType"))
        self.ranks.add(result.get("rank"))
        if self.key.cause and (self._wording or not self.count):
            self._add_wording(_OWN_PREFIX.sub("", result["message"].partition("\n")[0]))
        self.count += 1

    def _add_wording(self, line: str) -> None:
        parts = VARYING.split(line[:600])
        if not self.count and line and self.key.cause.endswith(masked := gist(line)):
            self._prefix, self._wording = self.key.cause.removesuffix(masked), [{} for _ in parts]
        for seen, part in zip(self._wording, parts):
            if len(seen) <= _NAMED:
                seen[part] = None

    @property
    def title(self) -> str:
        """The cause, with the names and numbers that it masks put back where the cases have few between them."""
        parts = ("|".join(seen) if len(seen) <= _NAMED else "..." for seen in self._wording)
        return (self._prefix + "".join(parts))[:400] or self.key.cause

    @property
    def named_subjects(self) -> str:
        more = len(self.subjects) - _NAMED
        return ", ".join(list(self.subjects)[:_NAMED]) + (f" and {more} more" if more > 0 else "")


class Causes:
    def __init__(self) -> None:
        self._groups: dict[Key, Group] = {}
        self._passing = defaultdict[str, set[tuple[str, int]]](set)  # data types and ranks, by subject

    def add(self, result: Result) -> None:
        if (key := key_of(result)) not in self._groups:
            self._groups[key] = Group(key, result["name"])
        self._groups[key].add(result)
        if result["status"] == Status.PASS and "dataType" in result and "rank" in result:
            self._passing[subject_of(result)].add((result["dataType"], result["rank"]))

    def groups(self) -> list[Group]:
        """What is new comes first, then the gravest, then the largest."""
        return sorted(
            self._groups.values(),
            key=lambda g: (not g.key.is_finding, g.key.is_known, SEVERITY.index(Status(g.key.status)), -g.count),
        )

    def hints(self, group: Group) -> list[str]:
        """What holds for every case of the group, and sets it apart from the passing cases of its operators."""
        if group.count < _ENOUGH_FOR_A_HINT or group.key.status == Status.PASS:
            return []
        passing = set[tuple[str, int]]().union(*(self._passing[subject] for subject in group.subjects))
        types = sorted(name for name in group.data_types if name is not None)
        ranks = sorted(rank for rank in group.ranks if rank is not None)
        hints = []
        passing_ranks = {rank for data_type, rank in passing if data_type in types}
        # Several types that also pass are merely those that such cases were made for.
        is_telling = len(types) == len(group.data_types) <= (1 if passing_ranks else _NAMED)
        if is_telling and any(data_type not in types and rank in ranks for data_type, rank in passing):
            hints.append(f"only {', '.join(types)}")
        if len(ranks) == len(group.ranks) and passing_ranks:
            if max(passing_ranks) < ranks[0]:
                hints.append(f"from rank {ranks[0]}")
            elif len(ranks) <= _NAMED and passing_ranks.isdisjoint(ranks):
                hints.append(f"only rank {', '.join(map(str, ranks))}")
        return hints + [f"all with {' '.join(group.options)}"] * bool(group.options)
