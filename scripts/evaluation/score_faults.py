"""Score a suite: it must accuse no correct backend, and should catch the seeded faults.

    python scripts/evaluation/score_faults.py [SUITE_DIR] [--correct-only]
    python scripts/evaluation/score_faults.py --large [GLOB]

With BASELINE_WPT_DIR set, WPT's score is shown beside the suite's.
"""

import argparse
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from faulty import FAULTS, ORDERS, TRANSFORMS, Fault, Float32Backend, takes

from baseline.backends.protocol import call
from baseline.failures.verdict import Status, Verdict, is_finding, judge
from baseline.fixtures.case import Case, Level
from baseline.fixtures.reading import core_suite, read_cases
from baseline.generate.suite import planned_cases
from baseline.graph.model import Graph
from baseline.ops.window import unpack
from baseline.support.errors import InputError

TARGET = 0.98
LARGEST_CASE = 10**7  # input elements; WPT's two larger cases take seconds for each fault, and catch no more
WINOGRADS = [name for name in TRANSFORMS if name.startswith("winograd")]
PLAIN_SETTINGS = [*(f"order={order}" for order in ORDERS), "fuse=on"]  # these also pass WPT
_CORRECT_SETTINGS = [
    *PLAIN_SETTINGS,
    "accumulator=own",
    "peephole=new",
    *(f"convolution={name}" for name in TRANSFORMS),
    *(f"convolution={name} accumulator=own" for name in WINOGRADS),
]
CORRECT_BACKENDS = {
    name: Float32Backend(**dict(setting.split("=") for setting in name.split())) for name in _CORRECT_SETTINGS
}

Catches = Mapping[str, str | None]  # for each fault, the name of a case that catches it


class Accusation(NamedTuple):
    backend: str
    case: str
    message: str


def verdict(backend: Float32Backend, case: Case) -> Verdict:
    return judge(case, call(backend.run, case.graph))


def _is_transformed(graph: Graph, transform: str) -> bool:
    calls = (node.resolved(graph.tensors) for node in graph.nodes if node.name in ("conv2d", "convTranspose2d"))
    return any(
        takes(transform, unpack(call["filter"].shape, call["filterLayout"], "hw"), call["strides"], call["dilations"])
        for call in calls
    )


# Whether a setting's value is ever read on a valid graph.
_IS_READ: dict[str, Callable[[Graph, str], bool]] = {
    "order": lambda graph, _: True,
    "fuse": lambda graph, _: len(graph.nodes) > 1,
    "accumulator": lambda graph, _: any(tensor.data_type == "float16" for tensor in graph.tensors.values()),
    "peephole": lambda graph, _: any("peepholeWeight" in node.arguments for node in graph.nodes),
    "convolution": _is_transformed,
}


def bears_on(settings: str, case: Case) -> bool:
    """If not, it computes just what another of the correct backends does: the one without the idle setting."""
    pairs = (setting.split("=") for setting in settings.split())
    return case.expected is None or all(_IS_READ[key](case.graph, value) for key, value in pairs)


def false_accusations(cases: Iterable[Case], backends: Collection[str] = CORRECT_BACKENDS) -> Iterator[Accusation]:
    """Each finding against a correct backend. Holds one case at a time."""
    for case in cases:
        for name in backends:
            if bears_on(name, case) and is_finding((result := verdict(CORRECT_BACKENDS[name], case)).status):
                yield Accusation(name, case.name, result.message)


def input_size(case: Case) -> int:
    return sum(array.size for array in case.graph.inputs.values())


def can_show(fault: Fault, case: Case) -> bool:
    if (case.expected is None) != (fault.missing_rule is not None):
        return False
    nodes = case.graph.nodes
    if fault.needs_graph and len(nodes) < 2:
        return False
    return not nodes or any(node.name in fault.operators for node in nodes)


def catches(cases: Iterable[Case], faults: Iterable[Fault] = FAULTS.values()) -> Catches:
    """A fault is caught by a case that it fails, and that the same backend passes without it."""
    correct = Float32Backend()
    quickest_first = sorted((case for case in cases if input_size(case) <= LARGEST_CASE), key=input_size)
    fair = [
        case
        for case in quickest_first
        if case.level is not Level.ADVISORY and verdict(correct, case).status is Status.PASS
    ]

    def first_catch(fault: Fault) -> str | None:
        backend = Float32Backend(fault=fault.name)
        relevant = (case for case in fair if can_show(fault, case))
        return next((case.name for case in relevant if verdict(backend, case).status is Status.FAIL), None)

    return {fault.name: first_catch(fault) for fault in faults}


def survivors(caught: Catches) -> list[Fault]:
    return [FAULTS[name] for name, case in caught.items() if case is None]


def share(caught: Catches) -> float:
    return 1 - len(survivors(caught)) / len(caught)


def score_table(scores: Mapping[str, Catches]) -> Iterator[str]:
    """A row for each kind of fault, and a column for each suite."""
    kinds = defaultdict(list)
    for fault in FAULTS.values():
        kinds[fault.kind].append(fault.name)
    yield f"{'kind':<28}{'faults':>7}" + "".join(f"{title:>14}" for title in scores)
    for kind, names in [*sorted(kinds.items()), ("all", list(FAULTS))]:
        counts = [sum(caught[name] is not None for name in names) for caught in scores.values()]
        yield f"{kind:<28}{len(names):>7}" + "".join(f"{count:>7}{count / len(names):>7.1%}" for count in counts)


def report(suite: Path, correct_only: bool) -> bool:
    """Print the findings, and say whether the suite meets its targets."""
    cases = read_cases([suite]) if correct_only else list(read_cases([suite]))
    accusations = 0
    for accusation in false_accusations(cases):
        accusations += 1
        print(f"accused {accusation.backend}: {accusation.case}: {accusation.message}")
    print(f"{accusations} false accusations of {len(CORRECT_BACKENDS)} correct backends")
    if correct_only:
        return not accusations

    scores = {"suite": catches(cases)}
    if wpt := os.environ.get("BASELINE_WPT_DIR"):
        scores["WPT"] = catches(read_cases([Path(wpt)]))
    print("", *score_table(scores), "", sep="\n")
    for fault in survivors(scores["suite"]):
        print(f"survived {fault.name} ({fault.kind}): {fault.description}")
    return not accusations and share(scores["suite"]) >= TARGET


def report_large(pattern: str, seed: int) -> bool:
    """Print what each correct backend gets on the large cases whose names match, and say whether none is accused."""
    counts: dict[str, Counter[Status]] = {name: Counter() for name in CORRECT_BACKENDS}
    chosen = [planned for planned in planned_cases("large", seed) if fnmatchcase(planned.name, pattern)]
    for case in (planned.make() for planned in chosen):
        for name in (name for name in CORRECT_BACKENDS if bears_on(name, case)):
            result = verdict(CORRECT_BACKENDS[name], case)
            counts[name][result.status] += 1
            if is_finding(result.status):
                print(f"accused {name}: {case.name}: {result.message}", flush=True)
    for name, count in counts.items():
        print(f"{name:<40}", ", ".join(f"{number} {status}" for status, number in count.most_common()))
    total = sum(counts.values(), Counter())
    accusations = sum(number for status, number in total.items() if is_finding(status))
    print(f"{accusations} false accusations in {total.total()} runs of {len(chosen)} cases")
    return bool(chosen) and not accusations


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", nargs="?", type=Path, default=core_suite(), help="default: the core suite")
    parser.add_argument("--correct-only", action="store_true", help="only look for false accusations, streaming")
    parser.add_argument("--large", nargs="?", const="*", metavar="GLOB", help="the same, in the large suite")
    parser.add_argument("--seed", type=int, default=0, help="of the large suite")
    options = parser.parse_args(arguments)
    if options.large:
        return 0 if report_large(options.large, options.seed) else 1
    try:
        return 0 if report(options.suite, options.correct_only) else 1
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
