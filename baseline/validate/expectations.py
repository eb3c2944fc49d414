"""Comparing results with an expectation file, to tell new failures from known ones."""

import re
from collections.abc import Iterable
from pathlib import Path

from ..failures.private_paths import hide_paths
from ..failures.result import Result
from ..failures.verdict import Status, is_finding
from ..fixtures.reading import core_suite
from ..generate import SUITES
from ..support.errors import brief
from .expectation_file import Expectation, ExpectationFile
from .selection import Selection, names_in, stored_names
from .updating import Update

_MAX_UNMATCHED_SHOWN = 20


class Expectations:
    """An expectation file as it is used during one run. Without a path, every failure is new.

    With `strict`, the status `differs` counts as a failure. With `updating`, results are collected in `update`.
    """

    def __init__(self, path: Path | None = None, *, strict: bool = False, updating: bool = False) -> None:
        self.path, self._strict = path, strict
        self.update = Update(path, strict) if path is not None and updating else None
        self._file = ExpectationFile(path) if self.update is None else self.update.read()
        self._unmatched_names = {name: None for entry in self._file.entries for name in entry.cases.names}
        self._unmatched_patterns: dict[str, re.Pattern[str]] = {}
        for entry in self._file.entries:
            self._unmatched_patterns |= entry.cases.patterns
        self.newly_supported = 0  # cases that ran, though recorded as declined

    def notice(self, name: str) -> None:
        """Record that a case of this name exists, whether or not it runs."""
        self._unmatched_names.pop(name, None)
        for text in [text for text, pattern in self._unmatched_patterns.items() if pattern.match(name)]:
            del self._unmatched_patterns[text]
        if self.update is not None:
            self.update.names.add(name)

    def unmatched(self, elsewhere: Iterable[str] = ()) -> list[str]:
        """Return the names and patterns that match no case that was noticed, and none of the names in `elsewhere`."""
        names = iter(elsewhere)
        while (self._unmatched_names or self._unmatched_patterns) and (name := next(names, None)) is not None:
            self.notice(name)
        return [*self._unmatched_names, *self._unmatched_patterns]

    def known(self, result: Result) -> Expectation | None:
        """Return the entry that lists this failure, if there is one."""
        entries = self._file.matching(result["name"]) if is_finding(result["status"], strict=True) else ()
        return next((entry for entry in entries if entry.covers(result["status"])), None)

    def is_new_failure(self, result: Result) -> bool:
        """Return whether a result is a failure or a decline that the file does not allow for."""
        if result["status"] == Status.UNSUPPORTED:
            record = self._file.declined
            return not (record is None or self.update or record.allows(result["name"], result["operators"]))
        return is_finding(result["status"], self._strict) and self.known(result) is None

    def apply(self, result: Result) -> None:
        """Mark a result as known, or as a finding. While the file is being updated, nothing is a finding."""
        name, status = result["name"], result["status"]
        if known := self.known(result):
            result["known"] = known.reason
        if self.update is not None:
            self.update.observe(result)
            if self.is_new_failure(result):
                result["known"] = ""
            return
        if self.is_new_failure(result):
            result["finding"] = True
            if status == Status.UNSUPPORTED:
                result["cause"] = f"newly declined: {result.get('cause', '')}"
                result["message"] = f"declined, which {hide_paths(str(self.path))} does not record: {result['message']}"
        elif status == Status.PASS:
            if entry := next((entry for entry in self._file.matching(name) if not entry.flaky), None):
                result["finding"], result["cause"] = True, "unexpected pass"
                reason = entry.reason or "no reason given"
                result["message"] = f"unexpected pass; {hide_paths(str(self.path))} says: {reason}"
            self.newly_supported += self._file.declined is not None and name in self._file.declined.cases


def describe_unmatched(expectations: Expectations, selection: Selection, *, in_full: bool = False) -> str:
    """Return a note on the file's entries that match no case of any suite, or an empty string."""
    suites = selection.suites if selection.has_own_files else SUITES
    has_stored = any(file.parent == core_suite() for file in selection.files)  # --case reads only some of its files
    unmatched = expectations.unmatched(stored_names() if has_stored else ())
    unmatched = expectations.unmatched(names_in(suites, like=unmatched))
    shown = unmatched if in_full else unmatched[:_MAX_UNMATCHED_SHOWN]
    lines = [f"{expectations.path} lists these, which match no case:", *(f"  {brief(text, 300)}" for text in shown)]
    if len(shown) < len(unmatched):
        lines.append(f"  and {len(unmatched) - len(shown)} more; --verbose names them all")
    return "\n".join(lines) if unmatched else ""
