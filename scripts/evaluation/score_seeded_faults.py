"""Measure how many seeded faults a suite detects, and check that it fails no correct backend.

    python scripts/evaluation/score_seeded_faults.py [SUITE_DIR] [--correct-only]
    python scripts/evaluation/score_seeded_faults.py --large [GLOB]
    python scripts/evaluation/score_seeded_faults.py --arithmetic NAME

If BASELINE_WPT_DIR is set, the score of the Web Platform Tests (WPT) is shown beside the suite's.
"""

import argparse
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from faulty import FAULTS, ORDERS, TRANSFORMS, Float32Backend, SeededFault, transform_applies
from faulty.emulation import DIRECTIONS, EmulatedBackend

from baseline.accuracy.arithmetics import ARITHMETICS
from baseline.backends.protocol import call
from baseline.failures.verdict import Status, Verdict, is_finding, judge
from baseline.fixtures.case import Case, Level
from baseline.fixtures.reading import core_suite, read_cases
from baseline.generate.suite import planned_cases
from baseline.graph.model import Graph
from baseline.ops.window import unpack
from baseline.support.errors import InputError

MIN_DETECTION_RATE = 0.98
MAX_INPUT_ELEMENTS = 10**7  # WPT's two larger cases take seconds for each fault, and detect nothing more
_MAX_EMULATED_TERMS = 20_000  # an emulated sum takes a Python step for each term
_WINOGRAD_TRANSFORMS = [name for name in TRANSFORMS if name.startswith("winograd")]
WPT_CONFORMING_SETTINGS = [*(f"order={order}" for order in ORDERS), "fuse=on"]
_CORRECT_SETTINGS = [
    *WPT_CONFORMING_SETTINGS,
    "accumulator=own",
    "peephole=new",
    *(f"convolution={name}" for name in TRANSFORMS),
    *(f"convolution={name} accumulator=own" for name in _WINOGRAD_TRANSFORMS),
]
CORRECT_BACKENDS = {
    name: Float32Backend(**dict(setting.split("=") for setting in name.split())) for name in _CORRECT_SETTINGS
}

Detections = Mapping[str, str | None]  # for each fault's name, the name of a case that detects it, or None


class FalsePositive(NamedTuple):
    """A case that reports a fault in a correct backend."""

    backend: str
    case: str
    message: str


def verdict(backend: Float32Backend, case: Case) -> Verdict:
    """Run the case on the backend in this process, and return the verdict on its outputs."""
    return judge(case, replace(call(backend.run, case.graph), arithmetic=backend.arithmetic))


def _uses_transform(graph: Graph, transform: str) -> bool:
    """Return whether the Winograd or FFT transform applies to any convolution in the graph."""
    convolutions = (node.resolved(graph.tensors) for node in graph.nodes if node.name in ("conv2d", "convTranspose2d"))
    return any(
        transform_applies(
            transform, unpack(conv["filter"].shape, conv["filterLayout"], "hw"), conv["strides"], conv["dilations"]
        )
        for conv in convolutions
    )


# For each setting of Float32Backend: whether a value of it can change the outputs of a valid graph.
_SETTING_MATTERS: dict[str, Callable[[Graph, str], bool]] = {
    "order": lambda graph, _: True,
    "fuse": lambda graph, _: len(graph.nodes) > 1,
    "accumulator": lambda graph, _: any(tensor.data_type == "float16" for tensor in graph.tensors.values()),
    "peephole": lambda graph, _: any("peepholeWeight" in node.arguments for node in graph.nodes),
    "convolution": _uses_transform,
}


def settings_matter(settings: str, case: Case) -> bool:
    """Return whether all of a correct backend's settings matter for the case.

    If one does not, the backend without that setting gives the same outputs, so this backend can be skipped.
    """
    pairs = (setting.split("=") for setting in settings.split())
    return case.expected is None or all(_SETTING_MATTERS[key](case.graph, value) for key, value in pairs)


def false_positives(cases: Iterable[Case], backends: Collection[str] = CORRECT_BACKENDS) -> Iterator[FalsePositive]:
    """Run the cases on the named correct backends, and yield each false positive. Only one case is kept in memory."""
    for case in cases:
        for name in backends:
            if settings_matter(name, case) and is_finding((result := verdict(CORRECT_BACKENDS[name], case)).status):
                yield FalsePositive(name, case.name, result.message)


def _input_elements(case: Case) -> int:
    return sum(array.size for array in case.graph.inputs.values())


def _could_detect(case: Case, fault: SeededFault) -> bool:
    """Return False if the case need not be run on the fault. Only an invalid graph can detect a missing check."""
    if (case.expected is None) != (fault.missing_rule is not None):
        return False
    nodes = case.graph.nodes
    if fault.needs_graph and len(nodes) < 2:
        return False
    return not nodes or any(node.name in fault.operators for node in nodes)


def detections(
    cases: Iterable[Case], faults: Iterable[SeededFault] = FAULTS.values(), arithmetic: str = ""
) -> Detections:
    """Return the smallest case that detects each fault: one that fails with the fault and passes without it.

    Advisory cases do not count. The faulty backend claims to have `arithmetic`, which may excuse the fault.
    """
    correct = Float32Backend()
    smallest_first = sorted(
        (case for case in cases if _input_elements(case) <= MAX_INPUT_ELEMENTS), key=_input_elements
    )
    passing = [
        case
        for case in smallest_first
        if case.level is not Level.ADVISORY and verdict(correct, case).status is Status.PASS
    ]

    def first_detection(fault: SeededFault) -> str | None:
        backend = Float32Backend(fault=fault.name)
        backend.arithmetic = arithmetic
        relevant = (case for case in passing if _could_detect(case, fault))
        return next((case.name for case in relevant if verdict(backend, case).status is Status.FAIL), None)

    return {fault.name: first_detection(fault) for fault in faults}


def survivors(found: Detections) -> list[SeededFault]:
    """Return the faults that no case detects."""
    return [FAULTS[name] for name, case in found.items() if case is None]


def detection_rate(found: Detections) -> float:
    """Return the fraction of the faults that some case detects."""
    return 1 - len(survivors(found)) / len(found)


def score_table(scores: Mapping[str, Detections]) -> Iterator[str]:
    """Yield the lines of a table of detection rates, with a row for each category and a column for each suite."""
    categories = defaultdict(list)
    for fault in FAULTS.values():
        categories[fault.category].append(fault.name)
    yield f"{'category':<28}{'faults':>7}" + "".join(f"{title:>14}" for title in scores)
    for category, names in [*sorted(categories.items()), ("all", list(FAULTS))]:
        counts = [sum(found[name] is not None for name in names) for found in scores.values()]
        yield f"{category:<28}{len(names):>7}" + "".join(f"{count:>7}{count / len(names):>7.1%}" for count in counts)


def score_suite(suite: Path, correct_only: bool) -> bool:
    """Print a suite's false positives, detection rates and survivors, and return whether it meets its targets."""
    cases = read_cases([suite]) if correct_only else list(read_cases([suite]))
    false_positive_count = 0
    for backend, case, message in false_positives(cases):
        false_positive_count += 1
        print(f"false positive on {backend}: {case}: {message}")
    print(f"{false_positive_count} false positives on {len(CORRECT_BACKENDS)} correct backends")
    if correct_only:
        return not false_positive_count

    scores = {"suite": detections(cases)}
    if wpt := os.environ.get("BASELINE_WPT_DIR"):
        scores["WPT"] = detections(read_cases([Path(wpt)]))
    print("", *score_table(scores), "", sep="\n")
    for fault in survivors(scores["suite"]):
        print(f"survived {fault.name} ({fault.category}): {fault.description}")
    return not false_positive_count and detection_rate(scores["suite"]) >= MIN_DETECTION_RATE


def emulated_verdicts(cases: Iterable[Case], arithmetic: str) -> Iterator[tuple[Case, Verdict]]:
    """Run each valid case in an emulation of the arithmetic, which errs in another direction from case to case."""
    for case, direction in zip(cases, cycle(DIRECTIONS)):
        if case.expected is not None and case.graph.terms <= _MAX_EMULATED_TERMS:
            yield case, verdict(EmulatedBackend(arithmetic, direction), case)


def score_arithmetic(suite: Path, arithmetic: str) -> bool:
    """Print how an emulation of the arithmetic fares, and the faults that it excuses. Return whether none failed."""
    cases, counts = list(read_cases([suite])), Counter[str]()
    for case, result in emulated_verdicts(cases, arithmetic):
        counts["excused" if result.arithmetic else result.status] += 1
        if result.status is Status.FAIL:
            print(f"false positive: {case.name}: {result.message}")
    print(f"emulated {arithmetic}:", ", ".join(f"{count} {status}" for status, count in counts.most_common()))
    missed = survivors(detections(cases, arithmetic=arithmetic))
    print(f"{len(FAULTS) - len(missed)} of {len(FAULTS)} seeded faults still fail; not", *(x.name for x in missed))
    return not counts[Status.FAIL]


def check_large_suite(pattern: str, seed: int) -> bool:
    """Run the large cases that match `pattern` on the correct backends, and print each backend's statuses.

    Return whether some case matched and there was no false positive.
    """
    counts: dict[str, Counter[Status]] = {name: Counter() for name in CORRECT_BACKENDS}
    chosen = [planned for planned in planned_cases("large", seed) if fnmatchcase(planned.name, pattern)]
    for case in (planned.make() for planned in chosen):
        for name in (name for name in CORRECT_BACKENDS if settings_matter(name, case)):
            result = verdict(CORRECT_BACKENDS[name], case)
            counts[name][result.status] += 1
            if is_finding(result.status):
                print(f"false positive on {name}: {case.name}: {result.message}", flush=True)
    for name, count in counts.items():
        print(f"{name:<40}", ", ".join(f"{number} {status}" for status, number in count.most_common()))
    total = sum(counts.values(), Counter())
    false_positive_count = sum(number for status, number in total.items() if is_finding(status))
    print(f"{false_positive_count} false positives in {total.total()} runs of {len(chosen)} cases")
    return bool(chosen) and not false_positive_count


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "suite", nargs="?", type=Path, default=core_suite(), help="a fixture folder (default: the core suite)"
    )
    parser.add_argument(
        "--correct-only", action="store_true", help="only look for false positives, which needs little memory"
    )
    parser.add_argument(
        "--large",
        nargs="?",
        const="*",
        metavar="GLOB",
        help="only look for false positives, in the matching large cases",
    )
    parser.add_argument("--seed", type=int, default=0, help="the seed of the large suite's data")
    parser.add_argument("--arithmetic", choices=ARITHMETICS, help="score a backend that names this arithmetic")
    options = parser.parse_args(arguments)
    if options.large:
        return 0 if check_large_suite(options.large, options.seed) else 1
    try:
        if options.arithmetic:
            return 0 if score_arithmetic(options.suite, options.arithmetic) else 1
        return 0 if score_suite(options.suite, options.correct_only) else 1
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
