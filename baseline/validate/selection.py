"""Which cases a run covers."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from ..fixtures.case import Case
from ..fixtures.planned import Planned
from ..fixtures.reading import Entry, core_suite, find_files, read_entries
from ..generate.suite import planned_cases
from ..ops import OPERATORS, find_operator
from ..support.errors import InputError, brief, suggestion
from ..support.shell import unescape_name
from .criteria import Criteria

STORED_SUITE = "core"  # for seed 0, it ships as files
_BY_OPERATOR = ("core", "full")  # a case's name starts with the one operator that it is listed under


@dataclass(frozen=True, slots=True)
class Generated:
    """A case of a suite that is not stored. It is made each time that it is needed."""

    suite: str
    seed: int
    planned: Planned

    @property
    def name(self) -> str:
        return self.planned.name

    @property
    def operator_names(self) -> list[str]:
        return list(self.planned.operator_names)

    @property
    def place(self) -> str:
        return f"the {self.suite} suite"

    def decode(self) -> Case:
        return self.planned.make()


Selected: TypeAlias = Entry | Generated


@dataclass(frozen=True, slots=True)
class Survey:
    total: int  # in this shard
    digest: str  # of the cases of all shards, so that shards of other runs can be told apart


@dataclass(frozen=True)
class Selection:
    files: Sequence[Path]
    operators: frozenset[str] = frozenset()
    names: tuple[str, ...] = ()
    shard: tuple[int, int] = (1, 1)
    suites: tuple[str, ...] = ()  # to generate
    seed: int = 0
    criteria: Criteria = field(default_factory=Criteria)

    @classmethod
    def of(
        cls,
        paths: Sequence[Path],
        operators: Sequence[str] = (),
        names: Sequence[str] = (),
        shard: tuple[int, int] = (1, 1),
        suites: Sequence[str] = (),
        seed: int = 0,
        criteria: Criteria | None = None,
    ) -> "Selection":
        """With neither paths nor suites, the core suite."""
        if seed and paths and not suites:
            raise InputError("--seed goes with --suite: the cases of a file are what they are")
        wanted = frozenset(find_operator(name).name for name in operators)
        generated = dict.fromkeys(suites if suites or paths else [STORED_SUITE])
        if "full" in generated:  # it contains the core suite
            generated.pop(STORED_SUITE, None)
        if STORED_SUITE in generated and not seed:
            del generated[STORED_SUITE]
            paths = [*paths, core_suite()]
        return cls(
            find_files(paths),
            wanted,
            tuple(dict.fromkeys(names)),
            shard,
            tuple(generated),
            seed,
            criteria or Criteria(),
        )

    @property
    def is_whole(self) -> bool:
        return not (self.operators or self.names or self.criteria) and self.shard[1] == 1

    @property
    def has_own_files(self) -> bool:
        return any(file.parent != core_suite() for file in self.files)

    def entries(self) -> Iterator[Selected]:
        return islice(self._chosen(self.all_entries()), self.shard[0] - 1, None, self.shard[1])

    def count(self) -> int:
        return self.survey().total

    def survey(self, notice: Callable[[str], object] = len) -> Survey:
        """Reads every file to its end, so that an unusable one is refused before anything runs.

        `notice` is given the name of each case in the files, selected or not, and of those listed from suites.
        """
        headers: list[dict[str, Any]] = []

        def noticed() -> Iterator[Selected]:
            for entry in self.all_entries(headers):
                notice(entry.name)
                yield entry

        chosen, unseen, digest = 0, set(self.names), hashlib.sha256()
        for entry in self._chosen(noticed()):
            chosen += 1
            unseen.discard(self.names[self._order[entry.name]] if self.names else "")
            digest.update(ascii(entry.name).encode())
        digest.update(ascii([self.seed, [(h.get("provenance"), h.get("sha256")) for h in headers]]).encode())
        if unseen:
            name = min(unseen)
            nearest = suggestion(name, (entry.name for entry in self.all_entries() if entry.name[:4] == name[:4]))
            raise InputError(f"no selected case is named {brief(name, 200)}{nearest}")
        if not (total := len(range(self.shard[0] - 1, chosen, self.shard[1]))):
            wants = [f"use {' or '.join(sorted(self.operators))}"] * bool(self.operators) + self.criteria.describe()
            using = f" that {' and '.join(wants)}" if wants else ""
            if any("*" not in pattern for pattern in self.criteria.patterns.patterns):
                using += "; a pattern must match the whole name, so put * around a part"
            raise InputError(f"no case ran: the {'shard' if chosen else 'selection'} holds no cases{using}")
        return Survey(total, digest.hexdigest()[:16])

    def all_entries(self, headers: list[dict[str, Any]] | None = None) -> Iterator[Selected]:
        for file in self.files:
            header: dict[str, Any] = {}
            yield from read_entries(file, header)
            if headers is not None:
                headers.append(header)
        for suite in self.suites:
            yield from (Generated(suite, self.seed, case) for case in self._planned(suite))

    def _planned(self, suite: str) -> Iterator[Planned]:
        filed_under = _first_words(self.names) or _first_words(self.criteria.patterns.patterns)
        if not (self.operators and suite in _BY_OPERATOR):
            yield from _planned(suite, self.seed, self.operators or filed_under)
            return
        users = self._stored_users
        for case in _planned(suite, self.seed, filed_under or self.operators | _first_words(users)):
            others = users.get(re.sub(r" #\d+$", "", case.name), ())
            yield replace(case, operator_names=list(dict.fromkeys([*case.operator_names, *others])))

    @cached_property
    def _stored_users(self) -> dict[str, list[str]]:
        """A graph's operators are not known until it is made, so those of its stored namesake stand for them."""
        stored = Selection(find_files([core_suite()]), self.operators)
        return {entry.name: entry.operator_names for entry in stored.entries()}

    @cached_property
    def _order(self) -> dict[str, int]:
        """A name may be given as it is, or as a rerun line spells it."""
        return {spell(name): i for spell in (unescape_name, str) for i, name in enumerate(self.names)}

    def _chosen(self, entries: Iterable[Selected]) -> Iterable[Selected]:
        """Named cases run in the order of their names, so that a command can say "this one, and then that"."""
        if self.operators:
            entries = (entry for entry in entries if not self.operators.isdisjoint(entry.operator_names))
        if self.names:
            entries = sorted((e for e in entries if e.name in self._order), key=lambda entry: self._order[entry.name])
        return filter(self.criteria.admits, entries) if self.criteria else entries


def names_in(suites: Iterable[str], like: Iterable[str] = ()) -> Iterator[str]:
    """The names of the suites' cases: at least those that start with the same word as one of `like`."""
    operators = _first_words(like)
    return (planned.name for suite in suites for planned in _planned(suite, 0, operators))


def _first_words(names: Iterable[str]) -> frozenset[str]:
    """Nothing, unless each is an operator."""
    words = frozenset(name.partition(" ")[0] for name in names)
    return words if words <= OPERATORS.keys() else frozenset()


def _planned(suite: str, seed: int, operators: frozenset[str]) -> Iterator[Planned]:
    """Even listing the full suite takes seconds, so it is listed only for the operators given, if any."""
    return planned_cases(suite, seed, operators) if operators and suite in _BY_OPERATOR else planned_cases(suite, seed)
