"""Scores and reports as Markdown."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from baseline.failures.verdict import Status

from .fault import Fault, Reproduced
from .scoring import Catch

Found = Mapping[str, Sequence[Catch]]


def _row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def score_table(faults: Sequence[Fault], found: Found, suites: Sequence[str]) -> Iterator[str]:
    """Each suite's column counts what it and those before it catch."""
    groups = {batch: [f for f in faults if f.batch == batch] for batch in dict.fromkeys(f.batch for f in faults)}
    groups |= {"all": list(faults), "all on a release": [f for f in faults if isinstance(f.source, Reproduced)]}
    titles = [f"with {suite}" if i else suite for i, suite in enumerate(suites)]
    yield _row(["Batch", "Faults", *titles, "Only as `differs`"])
    yield "|---|" + "---:|" * (len(suites) + 2)
    for title, group in groups.items():
        if caught := [found[fault.name] for fault in group]:
            counts = [sum(bool(c) and c[0].suite in suites[: i + 1] for c in caught) for i in range(len(suites))]
            shares = [f"{count} ({count / len(group):.0%})" for count in counts]
            yield _row([title, len(group), *shares, sum(bool(c) and c[-1].status is Status.DIFFERS for c in caught)])


def report_table(faults: Sequence[Fault], found: Found) -> Iterator[str]:
    yield _row(["Batch", "Report", "Fault", "Run on", "Caught by"])
    yield "|---" * 5 + "|"
    for fault in faults:
        repository, number = fault.report.split("#")
        link = f"[{repository.split('/')[1]} {number}](https://github.com/{repository}/issues/{number})"
        where = fault.source.faulty if isinstance(fault.source, Reproduced) else "emulated"
        how = [c.suite + " (`differs`)" * (c.status is Status.DIFFERS) for c in found[fault.name]]
        yield _row([fault.batch, link, fault.description, where, ", ".join(how) or "**nothing**"])
