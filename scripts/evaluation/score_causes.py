"""Measure whether one real fault gives one cause in the summary of a run of the graphs suite.

    python scripts/evaluation/score_causes.py [--record FILE]

Each case that meets a reported fault's trigger runs on the faulty release, and shows the fault if it fails there and
passes on the control. Every other case counts as passing, so that each failure has a known fault. The faults of one
release are scored together. So are ONNX Runtime's, whose cases are those of testdata/known/graphs.
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

from reported_faults import FAULTS
from reported_faults.registry import OnRelease, ReportedFault
from reported_faults.releases import Release, default_folder, onnxruntime

from baseline.backends.worker import Worker
from baseline.failures.result import Result, result_of
from baseline.failures.trial import Trial
from baseline.failures.verdict import FAILING, Status, Verdict
from baseline.fixtures.case import Case
from baseline.generate.suite import planned_cases
from baseline.report.causes import Causes

_BATCHES = ("context", "fourth")
_TOO_SLOW = ("torch", "tvm")  # they compile each case
_KNOWN_FILE = Path(__file__).resolve().parents[2] / "testdata/known/graphs/onnxruntime.json"
_KNOWN_RELEASE = onnxruntime("1.32.0")

Shown: TypeAlias = Mapping[str, Sequence[Result]]  # for each fault of a release, the results that show it


class Score(NamedTuple):
    """How the cases that show one fault were grouped."""

    fault: str
    sizes: list[int]  # the number of its cases in each cause that has some, the largest first
    merged_with: list[str]  # the other faults that have cases in those causes

    @property
    def is_one_cause(self) -> bool:
        """Whether the fault has exactly one cause, and has it to itself."""
        return len(self.sizes) == 1 and not self.merged_with


def scores(passing: Sequence[Result], shown: Shown) -> Iterator[Score]:
    """Group a run in which `shown` fails and all else passes, and yield each fault's score.

    A case that shows several faults counts for none.
    """
    failing = {result["name"]: result for results in shown.values() for result in results}
    faults_of = defaultdict[str, list[str]](list)
    for fault, results in shown.items():
        for result in results:
            faults_of[result["name"]].append(fault)
    causes = Causes()
    for position, result in enumerate(passing):
        causes.add(failing[result["name"]] | {"finding": True} if result["name"] in failing else result, position)
    labels = ([faults_of[passing[x.position]["name"]] for x in group.members] for group in causes.findings())
    counts = [Counter(faults[0] for faults in each if len(faults) == 1) for each in labels]
    for fault in shown:
        if own := [count for count in counts if count[fault]]:
            yield Score(fault, sorted((x[fault] for x in own), reverse=True), sorted(set().union(*own) - {fault}))


def record(engines: Path) -> tuple[list[Result], dict[str, Shown]]:
    """Return every case as a pass, and for each release the results that show its faults."""
    known = json.loads(_KNOWN_FILE.read_text())["expectations"]
    reasons = {name: entry["reason"] for entry in known for name in entry["names"]}
    passing, shown = [], defaultdict[str, dict[str, list[Result]]](lambda: defaultdict(list))
    with ExitStack() as stack:

        @cache
        def worker(release: Release) -> Worker:
            release.install(engines)
            return stack.enter_context(Worker(release.launch(engines)))

        def run(release: Release, case: Case) -> Trial:
            return Trial.of(case, worker(release).run_all(case.graph, [each.inputs for each in case.later_runs]))

        for planned in planned_cases("graphs", 0):
            case, subject = planned.make(), planned.operator_names[0]
            passing.append(result_of(Trial(case, [], Verdict(Status.PASS)), subject))
            suspects = [(reasons[case.name], OnRelease(_KNOWN_RELEASE))] if case.name in reasons else []
            for fault, source in [*suspects, *_triggered(FAULTS, case)]:
                if (trial := run(source.faulty, case)).verdict.status not in FAILING:
                    continue
                if not source.control or run(source.control, case).verdict.status is Status.PASS:
                    shown[str(source.faulty)][fault].append(result_of(trial, subject))
    return passing, dict(shown)


def _triggered(faults: Sequence[ReportedFault], case: Case) -> Iterator[tuple[str, OnRelease]]:
    """Yield the report and the releases of each scored fault whose trigger a case meets."""
    operators = case.graph.operator_names
    for fault in faults:
        if fault.batch in _BATCHES and isinstance(source := fault.source, OnRelease):
            is_possible = source.faulty.backend not in _TOO_SLOW and not fault.operators.isdisjoint(operators)
            if is_possible and fault.affected_outputs(case.graph):
                yield fault.report, source


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--engines", type=Path, default=default_folder(), help="where releases are installed")
    parser.add_argument("--record", type=Path, metavar="FILE", help="keep the results here, or read them if it exists")
    options = parser.parse_args(arguments)
    if options.record and options.record.exists():
        passing, shown = json.loads(options.record.read_text())
    else:
        passing, shown = record(options.engines)
        if options.record:
            options.record.write_text(json.dumps([passing, shown]))
    outcomes = []
    for release, faults in sorted(shown.items()):
        print(release)
        for score in scores(passing, faults):
            merged = f", merged with {'; '.join(score.merged_with)}" if score.merged_with else ""
            print(f"  {' + '.join(map(str, score.sizes))} cases{merged}: {score.fault}")
            outcomes.append(score.is_one_cause)
    print(f"{sum(outcomes)} of {len(outcomes)} faults give one cause of their own")
    return 0


if __name__ == "__main__":
    sys.exit(main())
