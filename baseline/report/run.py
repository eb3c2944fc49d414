"""The record of one `validate` run, from which every kind of report is made."""

import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..failures.private_paths import hide_paths
from ..failures.result import Result, Shrunk
from ..failures.session import engine_title
from ..failures.verdict import DECLINED, STATUSES
from ..fixtures.writing import dumps
from ..support.errors import InputError
from .causes import Causes, Group
from .measured import Measured

NOTHING_RAN = "no case ran: the backend declined every one"
NO_REPORT = "no report was given for shard"


class Run:
    """The results of one run, with their totals. They are kept in a temporary file, to save memory."""

    def __init__(self, backend: str) -> None:
        self.backend = backend
        self.engine: dict[str, Any] = {}
        self.shards: list[str] = []
        self.selection = ""  # a digest of the cases of all its shards
        self.selected_by = ""  # the options that left cases out, such as "--op concat"
        self.available = 0  # the number of cases before those options left some out, or 0 if that is not known
        self.is_merged = False  # read back from JSON reports, so no shard should be missing
        self.is_partial = False  # the engine does not claim WebNN: it lists its operators, or --partial was given
        self.stopped = ""  # why the run ended early, if it did
        self.summary: Counter[str] = Counter(dict.fromkeys(STATUSES, 0))
        self.by_operator: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.findings = self.known = 0
        self.elements, self._judged = 0, 0.0
        self.measured, self.causes = Measured(), Causes()
        self._spool = tempfile.TemporaryFile("w+", buffering=1, encoding="ascii", newline="\n")  # noqa: SIM115
        self._spool_size = 0
        self._shrunk: dict[int, Shrunk | None] = {}  # by the position of a result in the spool

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # `add` has already reported a failed write
            self._spool.close()

    def add(self, result: Result) -> None:
        """Record one result."""
        position = self._spool_size
        try:
            self._spool_size += self._spool.write(dumps(result) + "\n")
        except OSError as error:
            raise InputError(f"cannot keep the results in {tempfile.gettempdir()}: {error.strerror}") from None
        self.summary[result["status"]] += 1
        for operator in result["operators"] or ["(none)"]:
            self.by_operator[operator][result["status"]] += 1
        self.findings += result.get("finding", False)
        self.known += "known" in result
        self.measured.add(result)
        self.causes.add(result, position)
        self.elements += result.get("elements", 0)
        self._judged += result.get("elements", 0) * result.get("judged", 0)

    @property
    def judged(self) -> float | None:
        """The share of the compared output elements whose allowed error is at most a tenth of their magnitude."""
        return self._judged / self.elements if self.elements else None

    @property
    def nothing_ran(self) -> bool:
        """Whether the backend declined every case."""
        return 0 < self.summary.total() == sum(self.summary[status] for status in DECLINED)

    @property
    def missing_shards(self) -> list[str]:
        """The shards of a merged run for which no report was given."""
        total = self.shards[0].partition("/")[2] if self.shards and self.is_merged else ""
        every = [f"{i + 1}/{total}" for i in range(int(total))] if total.isdecimal() and len(total) < 6 else []
        given = set(self.shards)
        return [shard for shard in every if shard not in given]

    @property
    def incomplete(self) -> str:
        """Why some cases have no result, or an empty string."""
        missing = f"{NO_REPORT} {', '.join(self.missing_shards)}" if self.missing_shards else ""
        return "; ".join(filter(None, [hide_paths(self.stopped), missing]))

    @property
    def why_not_a_pass(self) -> str:
        """Why the run must not count as a pass even if nothing failed, or an empty string."""
        return self.incomplete or (NOTHING_RAN if self.nothing_ran else "")

    @property
    def scope(self) -> str:
        """A note that the run covers only some cases or shards, or that the engine is partial, or an empty string."""
        notes = ["not tested as a full WebNN engine"] if self.is_partial else []
        if self.selected_by:
            of_all = f"{self.summary.total():,} of {self.available:,} cases " if self.available else ""
            notes.insert(0, f"{of_all}selected by {self.selected_by}")
        if self.shards and (self.missing_shards or not self.is_merged):
            notes.insert(0, f"only shard {', '.join(self.shards)}")
        return ", ".join(notes)

    def lines(self) -> Iterator[str]:
        """Yield each result as a line of JSON. Call it only after all results have been added."""
        self._spool.seek(0)
        position = 0
        for line in self._spool:
            shrunk = self._shrunk.get(position)
            yield dumps(json.loads(line) | {"shrunk": shrunk}) if shrunk else line.rstrip("\n")
            position += len(line)

    def example(self, group: Group) -> Result:
        """Return the result of a group's example. Call it only after all results have been added."""
        self._spool.seek(position := group.example.position)
        result: Result = json.loads(self._spool.readline())
        if shrunk := self._shrunk.get(position):
            result["shrunk"] = shrunk
        return result

    def set_shrunk(self, group: Group, shrunk: Shrunk | None) -> None:
        """Record what a group's example was shrunk to, or with None forget it."""
        self._shrunk[group.example.position] = shrunk
        self.causes.note_shrunk(group.key, group.example, shrunk)

    def results(self) -> Iterator[Result]:
        """Return an iterator over the results."""
        return map(json.loads, self.lines())

    @property
    def title(self) -> str:
        """The engine's name, version and settings on one line."""
        return engine_title(self.backend, self.engine)


def describe_judged(share: float | None, elements: int) -> str:
    """Return a sentence on how many compared elements had an allowed error too large to reveal a fault.

    `share` is the share of the others. It is None if nothing was compared, and the sentence is then empty.
    """
    if share is None:
        return ""
    loose = round((1 - share) * elements)
    note = f"for {loose:,} of them, the allowed error is too large to reveal a fault"
    return f"Output elements compared: {elements:,}" + (f" ({note})" if loose else "")
