"""Whether a failure is a case's own, or needs a case that ran before it in the same process."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from ..backends.catalog import Launch
from ..backends.worker import Worker

Item = TypeVar("Item")  # a case, in whatever form the caller keeps it
Outcome = TypeVar("Outcome")

REMEMBERED = 4096  # earlier cases that a caller need keep
_MAX_TRIALS = 40  # each starts a process
_LEAST_PATIENCE = 5.0  # seconds


@dataclass(frozen=True, slots=True)
class Confirmation(Generic[Item, Outcome]):
    alone: Outcome  # what the case gives in a fresh worker
    earlier: tuple[Item, ...]  # the cases after which it fails, in order; none if it fails alone
    failure: Outcome | None  # what it then gives; None if it could not be made to fail again


def confirm(
    launch: Launch,
    timeout: float,
    item: Item,
    history: Sequence[Item],
    run: Callable[[Worker, Item], Outcome],
    fails: Callable[[Outcome], bool],
) -> Confirmation[Item, Outcome]:
    """Try a failed case in fresh workers. `history` is what its worker had run since it started, oldest first."""
    with Worker(launch, timeout) as worker:
        worker.start()
        start = time.monotonic()
        alone = run(worker, item)
        # It is known to be quick now, so a hang need not be sat out in each trial.
        patience = min(timeout, max(_LEAST_PATIENCE, 20 * (time.monotonic() - start)))
    if fails(alone):
        return Confirmation(alone, (), alone)

    failures: list[Outcome] = []

    def fails_after(earlier: Sequence[Item]) -> bool:
        with Worker(launch, timeout) as worker:
            for other in earlier:
                run(worker, other)
            worker.timeout = patience
            outcome = run(worker, item)
        if failed := fails(outcome):
            failures.append(outcome)
        return failed

    earlier = fewest(list(history), fails_after)
    return Confirmation(alone, tuple(earlier), failures[-1] if earlier else None)


def fewest(history: list[Item], suffices: Callable[[Sequence[Item]], bool]) -> list[Item]:
    """A short subsequence that suffices, which is also the last to have been seen to; or none."""
    length, trials = 1, 0
    while history and not suffices(history[-length:]):  # the culprit is usually recent
        if length >= len(history):
            return []
        length *= 4
    kept = history[-length:]
    size = len(kept)
    while size > 1:
        size, start = (size + 1) // 2, 0
        while start < len(kept) and size < len(kept) and trials < _MAX_TRIALS:
            trials += 1
            if suffices(rest := kept[:start] + kept[start + size :]):
                kept = rest
            else:
                start += size
    return kept
