"""Reading which cases failed in an earlier run, for --failed-in."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ..failures.verdict import Status, is_finding
from ..report.json_report import read_reports
from ..support.errors import InputError


@dataclass(frozen=True, slots=True)
class EarlierFailures:
    """The cases that failed in a JSON report, with any cases that had to run before them."""

    report: Path
    names: frozenset[str]
    needs_one_worker: bool  # whether some failure needs an earlier case in the same process

    @classmethod
    def read(cls, report: Path) -> "EarlierFailures":
        """Read a report. Raise InputError if it is unusable, or if nothing failed in it."""
        names: set[str] = set()
        earlier: set[str] = set()
        with ExitStack() as stack:
            for result in read_reports([report], stack)[0].results():
                if is_finding(result["status"]) or (result.get("finding") and result["status"] != Status.PASS):
                    names.add(result["name"])
                    earlier.update(map(str, result.get("after", ())))
        if not names:
            raise InputError(f"no case ran: nothing failed in {report}")
        return cls(report, frozenset(names | earlier), bool(earlier))
