"""The Markdown tables of docs/results/real-faults.md."""

from collections.abc import Iterable, Iterator, Sequence

from baseline.failures.verdict import Status

from .registry import OnRelease, ReportedFault
from .scoring import Detections


def _row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def score_table(faults: Sequence[ReportedFault], found: Detections, suites: Sequence[str]) -> Iterator[str]:
    """Yield the lines of a table of detection rates by batch. A suite's column includes the suites before it."""
    groups: dict[str, list[ReportedFault]] = {}
    for fault in faults:
        groups.setdefault(fault.batch, []).append(fault)
    groups["all"] = list(faults)
    if on_release := [fault for fault in faults if isinstance(fault.source, OnRelease)]:
        groups["all on a release"] = on_release
    titles = [f"with {suite}" if i else suite for i, suite in enumerate(suites)]
    yield _row(["Batch", "Faults", *titles, "Only as `differs`"])
    yield "|---|" + "---:|" * (len(suites) + 2)
    for title, group in groups.items():
        final = [found[fault.name][-1] for fault in group if found[fault.name]]
        counts = [sum(detection.suite in suites[: i + 1] for detection in final) for i in range(len(suites))]
        rates = [f"{count} ({count / len(group):.0%})" for count in counts]
        yield _row([title, len(group), *rates, sum(detection.status is Status.DIFFERS for detection in final)])


def report_table(faults: Sequence[ReportedFault], found: Detections) -> Iterator[str]:
    """Yield the lines of a table with a row for each fault: its report, where it runs, and what detects it."""
    yield _row(["Batch", "Report", "Fault", "Run on", "Detected by"])
    yield "|---" * 5 + "|"
    for fault in faults:
        repository, number = fault.report.split("#")
        link = f"[{repository.split('/')[1]} {number}](https://github.com/{repository}/issues/{number})"
        run_on = fault.source.faulty if isinstance(fault.source, OnRelease) else "emulated"
        suites = [
            f"{detection.suite} (`differs`)" if detection.status is Status.DIFFERS else detection.suite
            for detection in found[fault.name]
        ]
        yield _row([fault.batch, link, fault.description, run_on, ", ".join(suites) or "**nothing**"])
