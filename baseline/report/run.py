"""The record of one run. Results wait on disk, so memory does not grow with their number."""

import json
import math
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ..failures.private_paths import hide_paths
from ..failures.result import Result
from ..failures.verdict import DECLINED, STATUSES
from ..fixtures.writing import dumps
from .causes import Causes
from .measured import Measured

NOTHING_RAN = "no case ran: the backend declined every one"
NO_REPORT = "no report was given for shard"


class Run:
    def __init__(self, backend: str) -> None:
        self.backend = backend
        self.engine: dict[str, Any] = {}
        self.shards: list[str] = []
        self.selection = ""  # a digest of the cases of all its shards
        self.is_merged = False  # read back from reports, so that every shard should be there
        self.is_partial = False  # nothing was required of the engine
        self.stopped = ""  # why the run ended early, if it did
        self.summary: Counter[str] = Counter(dict.fromkeys(STATUSES, 0))
        self.by_operator: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.findings = self.known = 0
        self.elements, self._judged = 0, 0.0
        self.measured, self.causes = Measured(), Causes()
        self._spool = tempfile.TemporaryFile("w+", encoding="ascii")  # noqa: SIM115

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def add(self, result: Result) -> None:
        self._spool.write(dumps(result) + "\n")
        self.summary[result["status"]] += 1
        for operator in result["operators"] or ["(none)"]:
            self.by_operator[operator][result["status"]] += 1
        self.findings += result.get("finding", False)
        self.known += "known" in result
        self.measured.add(result)
        self.causes.add(result)
        self.elements += result.get("elements", 0)
        self._judged += result.get("elements", 0) * result.get("judged", 0)

    @property
    def judged(self) -> float | None:
        """The share of the output elements compared whose allowance is small enough to mean something."""
        return self._judged / self.elements if self.elements else None

    @property
    def nothing_ran(self) -> bool:
        return 0 < self.summary.total() == sum(self.summary[status] for status in DECLINED)

    @property
    def missing_shards(self) -> list[str]:
        total = self.shards[0].partition("/")[2] if self.shards and self.is_merged else ""
        every = [f"{i + 1}/{total}" for i in range(int(total))] if total.isdecimal() and len(total) < 6 else []
        given = set(self.shards)
        return [shard for shard in every if shard not in given]

    @property
    def incomplete(self) -> str:
        """Why some of its cases have no result."""
        missing = f"{NO_REPORT} {', '.join(self.missing_shards)}" if self.missing_shards else ""
        return "; ".join(filter(None, [hide_paths(self.stopped), missing]))

    @property
    def shortfall(self) -> str:
        """Why it must not be taken for a pass, whatever its results."""
        return self.incomplete or (NOTHING_RAN if self.nothing_ran else "")

    @property
    def scope(self) -> str:
        """What a reader must know before taking its counts for those of a whole, strict run."""
        is_part = self.shards and (self.missing_shards or not self.is_merged)
        return ", ".join([f"only shard {', '.join(self.shards)}"] * bool(is_part) + ["--partial"] * self.is_partial)

    def lines(self) -> Iterator[str]:
        """Each result as JSON. Call it once all have been added."""
        self._spool.seek(0)
        return (line.rstrip("\n") for line in self._spool)

    def results(self) -> Iterator[Result]:
        return map(json.loads, self.lines())

    @property
    def title(self) -> str:
        return engine_title(self.backend, self.engine)


def engine_title(backend: str, engine: Mapping[str, Any]) -> str:
    words = [str(engine.get("name") or backend), str(engine.get("version", ""))]
    settings = engine.get("settings")
    if isinstance(settings, dict) and (given := [f"{key}={value}" for key, value in settings.items() if value]):
        words.append(f"({', '.join(given)})")
    return hide_paths(" ".join(filter(None, words)))


def judged_share(run: Run) -> str:
    if run.judged is None:
        return ""
    share = math.floor(run.judged * 1000 + 1e-9) / 1000  # never rounded up to all
    return f"{share:.1%} of {run.elements:,} output elements were judged"
