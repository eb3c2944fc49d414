"""Score the suites on faults that people reported in real engines. See docs/results/real-faults.md."""

import argparse
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from real_faults import BATCHES, FAULTS
from real_faults.bench import Bench
from real_faults.scoring import catches
from real_faults.tables import report_table, score_table

from baseline.backends.tfjs.packages import cache_folder
from baseline.fixtures.planned import Planned
from baseline.fixtures.reading import core_suite, find_files, read_entries
from baseline.fuzz.graphs import random_case
from baseline.fuzz.support import Support
from baseline.generate.suite import SUITES, planned_cases
from baseline.support.errors import InputError

FUZZED_GRAPHS = 1000  # as in `baseline fuzz`
DOCUMENT = Path(__file__).resolve().parents[2] / "docs" / "results" / "real-faults.md"
_WRITTEN_PART = re.compile(r"(?<=<!-- scores -->\n).*(?=<!-- end of scores -->)", re.DOTALL)


def stored(folder: Path) -> Iterator[Planned]:
    for path in find_files([folder]):
        for entry in read_entries(path):
            yield Planned(entry.name, entry.operator_names, entry.decode)


def fuzzed() -> Iterator[Planned]:
    support = Support()
    for index in range(FUZZED_GRAPHS):
        if case := random_case(0, index, frozenset(), support):
            yield Planned(case.name, case.graph.operator_names, lambda case=case: case)  # type: ignore[misc]


def plan(suite: str) -> Iterable[Planned]:
    if suite == "fuzz":
        return fuzzed()
    if suite == "core":
        return stored(core_suite())
    return planned_cases(suite) if suite == "large" and suite in SUITES else stored(Path(suite))


def score(options: argparse.Namespace) -> bool:
    """Print the scores, and say whether every fault could be measured."""
    faults = [fault for fault in FAULTS if not options.only or {fault.batch, fault.name} & set(options.only)]
    suites = (options.suite or [name for name in ("core", "large") if name in SUITES]) + ["fuzz"] * options.fuzz
    with Bench(options.engines) as bench:
        hidden = [fault.name for fault in faults if not bench.catch(fault, fault.witness())]
        found = catches(bench, faults, {suite: plan(suite) for suite in suites})
    for fault in faults:
        cases = [f"{catch.status} in {catch.suite}: {catch.case}" for catch in found[fault.name]]
        print(f"{fault.name:<42}{'; '.join(cases) or 'SURVIVED'}")
    scores = list(score_table(faults, found, suites))
    print("", *scores, sep="\n")
    if hidden:
        print(f"error: the witness does not show the fault here: {', '.join(hidden)}", file=sys.stderr)
    elif options.write:
        tables = "\n".join([*scores, "", *report_table(faults, found), ""])
        DOCUMENT.write_text(_WRITTEN_PART.sub(lambda _: tables, DOCUMENT.read_text("utf-8")), "utf-8")
    return not hidden


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", help="core, large or a fixture folder; default: both suites")
    parser.add_argument("--fuzz", action="store_true", help="then the graphs of the fuzzer's default run")
    parser.add_argument(
        "--engines", type=Path, default=cache_folder().with_name("releases"), help="where old releases are installed"
    )
    partial = parser.add_mutually_exclusive_group()
    names = [batch.name for batch in BATCHES] + [fault.name for fault in FAULTS]
    partial.add_argument("--only", action="append", choices=names, metavar="NAME", help="a batch or a fault")
    partial.add_argument("--write", action="store_true", help="put the tables in docs/results/real-faults.md")
    try:
        return 0 if score(parser.parse_args(arguments)) else 1
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
