"""Selecting the cases of a run from fixture files and suites."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from ..core.data_types import EXTENSION_FLOATS
from ..fixtures.planned import Planned
from ..fixtures.reading import core_suite, find_files, scan_entries
from ..generate.extension_suites import suites_of_types
from ..ops import OPERATORS, find_operator
from ..support.errors import InputError, brief, suggestion
from ..support.shell import unescape_name
from .criteria import Criteria
from .earlier_failures import EarlierFailures
from .entries import STORED_SUITE, Generated, Selected, origin_of

_BY_OPERATOR = ("core", "full")  # suites that can be listed for some operators only


@dataclass(frozen=True, slots=True)
class Survey:
    """What is known of a selection before any case runs."""

    total: int  # the number of cases in this shard
    digest: str  # of the cases of all shards, so that shards of other runs can be told apart
    available: int  # the number of cases before filtering, or 0 if that is not known


@dataclass(frozen=True)
class Selection:
    """The fixture files and suites of a run, with the filters that choose among their cases."""

    files: Sequence[Path]
    operators: frozenset[str] = frozenset()
    names: tuple[str, ...] = ()
    shard: tuple[int, int] = (1, 1)
    suites: tuple[str, ...] = ()  # those that are generated, not read from files
    seed: int = 0
    criteria: Criteria = field(default_factory=Criteria)
    only: frozenset[str] | None = None  # if set, the operators that the engine has: a case may use no other
    partial: bool = False  # whether the engine does not claim WebNN, so that invalid graphs are left out
    failed: EarlierFailures | None = None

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
        """Return the selection for a command's options. With neither paths nor suites, it is the core suite."""
        if seed and paths and not suites:
            raise InputError("--seed goes with --suite: it cannot change the cases of a file")
        wanted = frozenset(find_operator(name).name for name in operators)
        generated = dict.fromkeys(suites if suites or paths else [STORED_SUITE])
        if "full" in generated:  # it contains the core suite
            generated.pop(STORED_SUITE, None)
        if STORED_SUITE in generated and not seed:
            del generated[STORED_SUITE]
            paths = [*paths, core_suite()]
        names = tuple(dict.fromkeys(names))
        selection = cls(find_files(paths), wanted, names, shard, tuple(generated), seed, criteria or Criteria())
        return selection.with_types_in([*selection.criteria.data_types, *names, *selection.criteria.patterns.patterns])

    def with_types_in(self, texts: Collection[str]) -> "Selection":
        """Return `with_types` of the extension floats that some text, such as a case's name, mentions."""
        return self.with_types([name for name in EXTENSION_FLOATS if any(name in text for text in texts)])

    def with_types(self, data_types: Collection[str]) -> "Selection":
        """Return the selection with the suites of those extension floats, if it has a suite that they go with."""
        has_stored = any(file.parent == core_suite() for file in self.files)
        added = suites_of_types(data_types, [*self.suites, STORED_SUITE] if has_stored else self.suites)
        suites = tuple(dict.fromkeys([*self.suites, *added]))
        return self if suites == self.suites else replace(self, suites=suites)

    def for_engine(self, operators: frozenset[str] | None) -> "Selection":
        """Return the selection for an engine that has only these operators. None stands for all of them."""
        return self if operators in (None, self.only) else replace(self, only=operators, partial=True)

    @property
    def is_whole(self) -> bool:
        """Whether no filter or shard leaves any case out."""
        return not (self.operators or self.picks_cases or self.partial) and self.shard[1] == 1

    @property
    def picks_cases(self) -> bool:
        """Whether a filter, such as `--match` or `--tag`, leaves out some cases of the selected operators."""
        return bool(self.names or self.criteria or self.failed)

    @property
    def has_own_files(self) -> bool:
        """Whether it includes a file that is not part of the core suite."""
        return any(file.parent != core_suite() for file in self.files)

    def entries(self) -> Iterator[Selected]:
        """Return an iterator over the selected cases of this shard."""
        return islice(self._chosen(self.all_entries()), self.shard[0] - 1, None, self.shard[1])

    def find(self, name: str, origin: str) -> Selected:
        """Return the case that has this name and this "file" in a report of the selection's run."""
        entries = replace(self, names=(name,)).all_entries()
        return next(entry for entry in entries if entry.name == name and origin_of(entry) == origin)

    def count(self) -> int:
        """Return the number of selected cases. Raise InputError if there are none, or if a file is unusable."""
        return self.survey().total

    def survey(self, notice: Callable[[str], object] = lambda name: None) -> Survey:
        """Read every file to its end, so that a bad file or an empty selection raises InputError before anything runs.

        `notice` is called with the name of each case that is seen, whether or not it is selected.
        """
        headers: list[dict[str, Any]] = []
        absent, available = set(self.failed.names if self.failed else ()), 0

        def noticed() -> Iterator[Selected]:
            nonlocal available
            for entry in self.all_entries(headers):
                notice(name := entry.name)
                absent.discard(name)
                available += 1
                yield entry

        chosen, unseen, digest = 0, set(self.names), hashlib.sha256()
        for entry in self._chosen(noticed()):
            chosen += 1
            unseen.discard(self.names[self._order[entry.name]] if self.names else "")
            digest.update(ascii(entry.name).encode())
        digest.update(ascii([self.seed, [(h.get("provenance"), h.get("sha256")) for h in headers]]).encode())
        lists_all = not (
            _first_words(self.names) or (self.suites and (self.operators or self.only or self.criteria.patterns))
        )
        if self.failed and absent and lists_all:
            name, report = brief(min(absent), 200), self.failed.report
            raise InputError(f"{name} failed in {report}, but is not found; give that run's PATH, --suite and --seed")
        if unseen:
            name = min(unseen)
            similar = [entry.name for entry in self.all_entries() if entry.name[:4] == name[:4]]
            why = f"; selected cases must {self._conditions()}" if name in similar else suggestion(name, similar)
            raise InputError(f"no selected case is named {brief(name, 200)}{why}")
        if not (total := len(range(self.shard[0] - 1, chosen, self.shard[1]))):
            using = f" that {conditions}" if (conditions := self._conditions()) else ""
            if any("*" not in pattern for pattern in self.criteria.patterns.patterns):
                using += "; a pattern must match the whole name, so put * around a part"
            raise InputError(f"no case ran: the {'shard' if chosen else 'selection'} holds no cases{using}")
        return Survey(total, digest.hexdigest()[:16], available if lists_all else 0)

    def _conditions(self) -> str:
        """Return what the filters ask of cases, such as "use add and have level required", for messages."""
        wants = [f"use {' or '.join(sorted(self.operators))}"] if self.operators else []
        if self.only is not None:
            wants.append(f"use only the engine's operators ({', '.join(sorted(self.only)) or 'none of --only'})")
        wants += self.criteria.describe()
        if self.partial:
            wants.append("have a valid graph")
        if self.failed:
            wants.append(f"have failed in {self.failed.report}")
        return " and ".join(wants)

    def all_entries(self, headers: list[dict[str, Any]] | None = None) -> Iterator[Selected]:
        """Yield the cases that may pass the filters, and append each file's header to `headers`."""
        filed_under = _first_words(self.names)
        for file in self.files:
            if filed_under and file.parent == core_suite() and file.stem not in filed_under:
                continue  # a suite's case names start with the name of their file
            header: dict[str, Any] = {}
            yield from scan_entries(file, header)
            if headers is not None:
                headers.append(header)
        for suite in self.suites:
            yield from (Generated(suite, self.seed, case) for case in self._planned(suite))

    def _planned(self, suite: str) -> Iterator[Planned]:
        """Yield a generated suite's cases, skipping those that the filters are sure to reject."""
        filed_under = _first_words(self.names) or _first_words(self.criteria.patterns.patterns)
        wanted = self.operators or self.only or frozenset()
        if not (wanted and suite in _BY_OPERATOR):
            yield from _planned(suite, self.seed, wanted or filed_under)
            return
        stored = self._stored_operators
        for case in _planned(suite, self.seed, filed_under or self.only or wanted | _first_words(stored)):
            others = stored.get(re.sub(r" #\d+$", "", case.name), ())
            yield replace(case, operator_names=list(dict.fromkeys([*case.operator_names, *others])))

    @cached_property
    def _stored_operators(self) -> dict[str, list[str]]:
        """The operators of each stored core case that --op selects, by the case's name.

        A generated case's operators are unknown until it is made, so those of the stored case of that name are used.
        """
        stored = Selection(find_files([core_suite()]), self.operators)
        return {entry.name: entry.operator_names for entry in stored.entries()}

    @cached_property
    def _order(self) -> dict[str, int]:
        """The position of each --case name, both as given and with a rerun command's escapes undone."""
        return {spell(name): i for spell in (unescape_name, str) for i, name in enumerate(self.names)}

    def _chosen(self, entries: Iterable[Selected]) -> Iterable[Selected]:
        """Apply the filters. Cases named with --case come in the order given, so that one can run after another."""
        if self.operators:
            entries = (entry for entry in entries if not self.operators.isdisjoint(entry.operator_names))
        if (only := self.only) is not None:  # an unknown name stays, so that its case is reported as invalid
            entries = (entry for entry in entries if only.issuperset(OPERATORS.keys() & entry.operator_names))
        if self.partial:
            entries = (entry for entry in entries if not entry.expects_error)
        if failed := self.failed:
            entries = (entry for entry in entries if entry.name in failed.names)
        if self.names:
            entries = sorted((e for e in entries if e.name in self._order), key=lambda entry: self._order[entry.name])
        return filter(self.criteria.admits, entries) if self.criteria else entries


def stored_names() -> Iterator[str]:
    """Yield the names of the stored core suite's cases."""
    yield from (entry.name for entry in Selection.of(()).all_entries())


def names_in(suites: Iterable[str], like: Iterable[str] = ()) -> Iterator[str]:
    """Return the names of the suites' cases. Those that start with another word than any of `like` may be omitted."""
    operators = _first_words(like)
    return (planned.name for suite in suites for planned in _planned(suite, 0, operators))


def _first_words(names: Iterable[str]) -> frozenset[str]:
    """Return the first words of the names if all of those are operators, and otherwise an empty set."""
    words = frozenset(name.partition(" ")[0] for name in names)
    return words if words <= OPERATORS.keys() else frozenset()


def _planned(suite: str, seed: int, operators: frozenset[str]) -> Iterator[Planned]:
    """List a suite's cases, only for `operators` if it can be, since listing the full suite takes seconds."""
    from ..generate.suite import planned_cases  # a run of stored cases need not wait for the generators' import

    return planned_cases(suite, seed, operators) if operators and suite in _BY_OPERATOR else planned_cases(suite, seed)
