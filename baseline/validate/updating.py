"""Bringing an expectation file into line with a run."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from ..failures.result import Result
from ..failures.verdict import Status, is_finding
from .declined import Declined
from .expectation_file import Expectation, ExpectationFile
from .name_sets import NameSet
from .selection import Selection, names_in


@dataclass(frozen=True, slots=True)
class _Outcome:
    status: str
    observed: str = ""
    after_others: bool = False  # it does not fail in a fresh worker


class Update:
    def __init__(self, path: Path, strict: bool) -> None:
        self._path, self._strict = path, strict
        self.names: set[str] = set()  # of every case that is known to exist
        self._outcomes = defaultdict[str, list[_Outcome]](list)
        self._added: dict[str, Expectation] = {}
        self._failing: set[Expectation] = set()
        self._passing: set[Expectation] = set()

    def read(self) -> ExpectationFile:
        return ExpectationFile(self._path if self._path.exists() and self._path.stat().st_size else None)

    def observe(self, result: Result) -> None:
        observed = f"{', '.join(result['operators'])}: {result['cause']}" if "cause" in result else ""
        self._outcomes[result["name"]].append(_Outcome(result["status"], observed, "after" in result))

    @property
    def repeated_names(self) -> list[str]:
        """Those of several cases with different results, which a file cannot tell apart."""
        return [name for name, outcomes in self._outcomes.items() if len({o.status for o in outcomes}) > 1]

    def save(self, selection: Selection, whole_run: bool) -> None:
        """Entries for cases that did not run are kept. Only a whole run can show that a pattern is obsolete."""
        file = self.read()  # again: it may have been edited while the cases ran
        # Recording a few named cases would turn all else that an older file's backend declines into failures.
        if file.declined is not None or not (file.entries and (selection.names or selection.criteria)):
            self._record_declined(file, selection)
        for name, outcomes in self._outcomes.items():
            self._record_failures(file, name, outcomes)
        for entry in self._passing - self._failing if whole_run else ():
            entry.cases.patterns.clear()
        file.entries += self._added.values()
        file.save(self._path)

    def _record_declined(self, file: ExpectationFile, selection: Selection) -> None:
        operators = selection.operators
        record = file.declined = file.declined or Declined(NameSet.of(), operators)
        record.operators = record.operators | operators if record.operators and operators else frozenset()
        is_declined = {
            name: any(outcome.status == Status.UNSUPPORTED for outcome in outcomes)
            for name, outcomes in self._outcomes.items()
        }
        record.update(is_declined, lambda: chain(self.names, _core_names(), names_in(selection.suites)))

    def _record_failures(self, file: ExpectationFile, name: str, outcomes: list[_Outcome]) -> None:
        entries = file.matching(name)
        passed = any(outcome.status == Status.PASS for outcome in outcomes)
        surprised = [entry for entry in entries if passed and not entry.flaky]
        failures, is_new = [], False
        for outcome in (outcome for outcome in outcomes if is_finding(outcome.status, strict=True)):
            known = next((entry for entry in entries if entry.covers(outcome.status)), None)
            if known is not None:
                self._failing.add(known)
            if known is not None or is_finding(outcome.status, self._strict):
                failures.append(outcome)
                is_new = is_new or known is None
        if is_new or (failures and surprised):
            self._forget(name, entries)
            self._learn(name, failures, passed, entries[0].reason if entries else "")
        elif not failures:
            self._forget(name, surprised)
            for entry in (entry for entry in entries if not entry.flaky):
                entry.cases.names.pop(name, None)

    def _forget(self, name: str, entries: list[Expectation]) -> None:
        for entry in entries:
            entry.cases.names.pop(name, None)
            if entry.cases.matches(name):
                entry.cases.exceptions[name] = None
                self._passing.add(entry)

    def _learn(self, name: str, failures: list[_Outcome], passed: bool, reason: str) -> None:
        written: dict[str, Any] = {"reason": reason, "observed": failures[0].observed}
        if any(outcome.after_others for outcome in failures):  # what it does then depends on what else is run
            written |= {"flaky": True, "restart": True}
        elif len({outcome.status for outcome in failures}) == 1:
            written["status"] = str(failures[0].status)
        if passed:
            written["flaky"] = True
        if (key := repr(written)) not in self._added:
            self._added[key] = Expectation(NameSet.of(), written=written)
        self._added[key].cases.names[name] = None


def _core_names() -> Iterator[str]:
    """A pattern that is learned from a few files must not cover core cases that the backend may well run."""
    return (entry.name for entry in Selection.of(()).all_entries())
