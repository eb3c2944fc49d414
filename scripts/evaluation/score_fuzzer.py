"""Measure the fuzzer: it must accuse no correct backend, and find and shrink the faults that need a graph."""

import argparse
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from faulty import FAULTS, Float32Backend
from score_seeded_faults import CORRECT_BACKENDS, settings_matter

from baseline.accuracy.tightness import count_judged
from baseline.backends.catalog import Launch
from baseline.backends.protocol import call_all
from baseline.backends.worker import Worker
from baseline.failures.session import Session
from baseline.failures.trial import Trial
from baseline.failures.verdict import Status
from baseline.fuzz.campaign import Campaign
from baseline.fuzz.graphs import random_case
from baseline.fuzz.support import Support


class InProcess(Session):
    """A session with a Python backend in this process, which is much quicker than a worker process."""

    def __init__(self, backend: Any) -> None:
        self._backend = backend
        super().__init__(Launch("in process", (), False, ()))

    def new_worker(self) -> Any:
        """Return a stand-in for a worker, which calls the backend directly."""
        worker = Worker(self.launch)
        vars(worker).update(start=lambda: None, run_all=partial(call_all, self._backend))
        return worker


def accusations(graphs: int, seed: int) -> tuple[list[str], float]:
    """Fuzz the correct backends. Return their failures, and the share of output elements with a tight error bound."""
    found, judged, elements, support = [], 0, 0, Support()
    for index in range(graphs):
        case = random_case(seed, index, frozenset(), support)
        assert case is not None and case.expected is not None
        judged += sum(count_judged(expected, case.tolerance) for expected in case.expected.values())
        elements += sum(expected.values.size for expected in case.expected.values())
        for backend in (backend for name, backend in CORRECT_BACKENDS.items() if settings_matter(name, case)):
            verdict = InProcess(backend).run(case).verdict
            if verdict.status is not Status.PASS:
                found.append(f"{case.name}: {verdict.message}")
    return found, judged / elements


def hunt(fault: str, graphs: int, seed: int, operators: frozenset[str] = frozenset()) -> tuple[int, Trial | None]:
    """Fuzz a backend with one seeded fault. Return the number of graphs tried, and the shrunk failure if any."""
    campaign = Campaign(InProcess(Float32Backend(fault=fault)), seed=seed, operators=operators)
    for index, investigation in enumerate(campaign.run(graphs)):
        if investigation and investigation.finding:
            return index + 1, investigation.finding.trial
    return graphs, None


def hunts(graphs: int, seed: int) -> Iterator[tuple[str, int, Trial | None]]:
    """Yield the name and the result of `hunt` for each seeded fault that needs several operators."""
    return ((name, *hunt(name, graphs, seed)) for name, fault in FAULTS.items() if fault.needs_graph)


def main() -> int:
    """Print the scores, and return 1 if they are too low."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=20_000, help="run on the correct backends")
    parser.add_argument("--budget", type=int, default=5_000, help="graphs allowed for each fault")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    accused, share = accusations(options.graphs, options.seed)
    print(
        *accused,
        f"{options.graphs} graphs, {len(CORRECT_BACKENDS)} correct backends: {len(accused)} accusations",
        sep="\n",
    )
    print(f"{share:.1%} of output elements had an allowed error small enough to reveal a fault", flush=True)
    small = 0
    for name, tried, failure in hunts(options.budget, options.seed):
        operators = [node.name for node in failure.case.graph.nodes] if failure else []
        small += 0 < len(operators) <= 3
        print(f"{name:50} {tried:5} graphs  {', '.join(operators) or 'not found'}", flush=True)
    print(f"{small} faults were found and shrunk to at most 3 operators")
    return int(bool(accused) or share < 0.9 or small < 10)


if __name__ == "__main__":
    sys.exit(main())
