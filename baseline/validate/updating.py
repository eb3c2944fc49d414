"""Updating an expectation file from the results of a run, for --update-expect."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from ..failures.result import Result
from ..failures.verdict import Status, is_finding
from .declined import Declined
from .expectation_file import Expectation, ExpectationFile
from .name_sets import NameSet
from .selection import Selection, names_in, stored_names


@dataclass(frozen=True, slots=True)
class _Observation:
    """The little that an update needs to keep of one result."""

    status: str
    observed: str = ""
    after_others: bool = False  # it does not fail in a fresh worker


class Update:
    """Collects the results of a run, and then writes them into an expectation file."""

    def __init__(self, path: Path, strict: bool) -> None:
        self._path, self._strict = path, strict
        self.names: set[str] = set()  # of every case that is known to exist
        self._observations = defaultdict[str, list[_Observation]](list)
        self._added: dict[str, Expectation] = {}
        self._failing: set[Expectation] = set()
        self._passing: set[Expectation] = set()

    def read(self) -> ExpectationFile:
        """Return the file as it is now, or an empty one if it does not exist."""
        return ExpectationFile(self._path if self._path.exists() and self._path.stat().st_size else None)

    def observe(self, result: Result) -> None:
        """Record one result."""
        observed = f"{', '.join(result['operators'])}: {result['cause']}" if "cause" in result else ""
        self._observations[result["name"]].append(_Observation(result["status"], observed, "after" in result))

    @property
    def repeated_names(self) -> list[str]:
        """The names that several cases with different statuses share. An expectation file cannot tell those apart."""
        return [name for name, observations in self._observations.items() if len({o.status for o in observations}) > 1]

    def save(self, selection: Selection, whole_run: bool) -> None:
        """Write the file. Entries for cases that did not run stay, and only a `whole_run` removes obsolete patterns."""
        file = self.read()  # again: it may have been edited while the cases ran
        # Recording a few named cases would turn all else that an older file's backend declines into failures.
        if file.declined is not None or not (file.entries and selection.picks_cases):
            self._record_declined(file, selection)
        for name, observations in self._observations.items():
            self._record_failures(file, name, observations)
        for entry in self._passing - self._failing if whole_run else ():
            entry.cases.patterns.clear()
        file.entries += self._added.values()
        file.save(self._path)

    def _record_declined(self, file: ExpectationFile, selection: Selection) -> None:
        """Update the file's list of declined cases, and the operators that the list applies to."""
        operators = selection.operators or selection.only or frozenset()
        record = file.declined = file.declined or Declined(NameSet.of(), operators)
        record.operators = record.operators | operators if record.operators and operators else frozenset()
        is_declined = {
            name: any(observation.status == Status.UNSUPPORTED for observation in observations)
            for name, observations in self._observations.items()
        }
        # The core suite's names are given so that a pattern learned from other cases does not cover them by accident.
        record.update(is_declined, lambda: chain(self.names, stored_names(), names_in(selection.suites)))

    def _record_failures(self, file: ExpectationFile, name: str, observations: list[_Observation]) -> None:
        """Add, move or remove one case name, so that the file expects what was observed."""
        entries = file.matching(name)
        passed = any(observation.status == Status.PASS for observation in observations)
        contradicted = [entry for entry in entries if passed and not entry.flaky]
        failures, is_new = [], False
        for observation in (observation for observation in observations if is_finding(observation.status, strict=True)):
            known = next((entry for entry in entries if entry.covers(observation.status)), None)
            if known is not None:
                self._failing.add(known)
            if known is not None or is_finding(observation.status, self._strict):
                failures.append(observation)
                is_new = is_new or known is None
        if is_new or (failures and contradicted):
            self._remove_from(name, entries)
            self._add_entry(name, failures, passed, entries[0].reason if entries else "")
        elif not failures:
            self._remove_from(name, contradicted)
            for entry in (entry for entry in entries if not entry.flaky):
                entry.cases.names.pop(name, None)

    def _remove_from(self, name: str, entries: list[Expectation]) -> None:
        """Make these entries stop covering a name."""
        for entry in entries:
            entry.cases.names.pop(name, None)
            if entry.cases.matches(name):
                entry.cases.exceptions[name] = None
                self._passing.add(entry)

    def _add_entry(self, name: str, failures: list[_Observation], passed: bool, reason: str) -> None:
        """List a name in a new entry, which it shares with the names that failed in the same way."""
        written: dict[str, Any] = {"reason": reason, "observed": failures[0].observed}
        if any(observation.after_others for observation in failures):  # what it does then depends on what else is run
            written |= {"flaky": True, "restart": True}
        elif len({observation.status for observation in failures}) == 1:
            written["status"] = str(failures[0].status)
        if passed:
            written["flaky"] = True
        if (key := repr(written)) not in self._added:
            self._added[key] = Expectation(NameSet.of(), written=written)
        self._added[key].cases.names[name] = None
