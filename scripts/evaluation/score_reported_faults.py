"""Measure how many faults reported in real engines the suites detect. See docs/results/real-faults.md."""

import argparse
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from reported_faults import BATCHES, FAULTS
from reported_faults.detector import Detector
from reported_faults.releases import default_folder
from reported_faults.scoring import detections
from reported_faults.tables import report_table, score_table

from baseline.fixtures.planned import Planned
from baseline.fixtures.reading import core_suite, find_files, read_entries
from baseline.fuzz.graphs import random_case
from baseline.fuzz.support import Support
from baseline.generate.suite import planned_cases
from baseline.support.errors import InputError

FUZZED_GRAPHS = 1000  # the default of `baseline fuzz`
DOCUMENT = Path(__file__).resolve().parents[2] / "docs" / "results" / "real-faults.md"
_GENERATED_TABLES = re.compile(r"(?<=<!-- scores -->\n).*(?=<!-- end of scores -->)", re.DOTALL)


def stored_cases(folder: Path) -> Iterator[Planned]:
    """Yield the cases of a fixture folder, without decoding their tensors yet."""
    for path in find_files([folder]):
        for entry in read_entries(path):
            yield Planned(entry.name, entry.operator_names, entry.decode)


def fuzzed_cases() -> Iterator[Planned]:
    """Yield the random cases that `baseline fuzz` runs by default on a backend that supports everything."""
    support = Support()
    for index in range(FUZZED_GRAPHS):
        if case := random_case(0, index, frozenset(), support):
            yield Planned(case.name, case.graph.operator_names, lambda case=case: case)  # type: ignore[misc]


def suite_cases(suite: str) -> Iterable[Planned]:
    """Return the cases of "core", "graphs", "large", "fuzz" or a fixture folder."""
    if suite == "fuzz":
        return fuzzed_cases()
    if suite in ("graphs", "large"):
        return planned_cases(suite)
    return stored_cases(core_suite() if suite == "core" else Path(suite))


def score(options: argparse.Namespace) -> bool:
    """Print the scores, and return whether each fault's reproducer detects it on this machine."""
    faults = [fault for fault in FAULTS if not options.only or {fault.batch, fault.name} & set(options.only)]
    suites = options.suite or ["core", "graphs", "large"]
    if options.fuzz:
        suites.append("fuzz")
    with Detector(options.engines) as detector:
        unreproduced = [fault.name for fault in faults if not detector.detect(fault, fault.reproducer())]
        found = detections(detector, faults, {suite: suite_cases(suite) for suite in suites})
    for fault in faults:
        cases = [f"{detection.status} in {detection.suite}: {detection.case}" for detection in found[fault.name]]
        print(f"{fault.name:<42}{'; '.join(cases) or 'SURVIVED'}")
    scores = list(score_table(faults, found, suites))
    print("", *scores, sep="\n")
    if unreproduced:
        print(f"error: these faults do not reproduce on this machine: {', '.join(unreproduced)}", file=sys.stderr)
    elif options.write:
        tables = "\n".join([*scores, "", *report_table(faults, found), ""])
        DOCUMENT.write_text(_GENERATED_TABLES.sub(lambda _: tables, DOCUMENT.read_text("utf-8")), "utf-8")
    return not unreproduced


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", help="core, graphs, large or a fixture folder (default: all three)")
    parser.add_argument("--fuzz", action="store_true", help="also try the graphs of the fuzzer's default run")
    parser.add_argument("--engines", type=Path, default=default_folder(), help="where old releases are installed")
    exclusive = parser.add_mutually_exclusive_group()
    names = [batch.name for batch in BATCHES] + [fault.name for fault in FAULTS]
    exclusive.add_argument(
        "--only", action="append", choices=names, metavar="NAME", help="score only this batch or fault"
    )
    exclusive.add_argument("--write", action="store_true", help="update the tables in docs/results/real-faults.md")
    try:
        return 0 if score(parser.parse_args(arguments)) else 1
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
