"""Spreading the cases of a run over several workers.

Each worker is driven by a `Runner` in a helper process of its own, which also reads, generates and judges the cases.
The main process only hands out ranges of case numbers and collects results, so it can keep many workers busy.
"""

import contextlib
import tempfile
from collections.abc import Callable, Generator, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from ..backends.pool import affordable_jobs, run_tasks
from ..failures.result import Result
from ..generate.extension_suites import is_large_suite
from ..support.integers import ceil_div
from .runner import Runner
from .selection import Selection

_MAX_CASES_PER_TASK = 200  # neighbouring cases tend to fail alike, and in one worker they share a confirmation
_MIN_CASES_PER_JOB = 200  # fewer take less time than starting a helper and a worker


def default_jobs(runner: Runner, selection: Selection, total: int) -> int:
    """Return the number of workers for a run of `total` cases without --jobs."""
    in_order = selection.names or (selection.failed and selection.failed.needs_one_worker)
    if in_order or not runner.session.launch.runs_on_cpu:
        return 1
    if any(map(is_large_suite, selection.suites)) or any(
        file.with_suffix(".tensors").is_dir() for file in selection.files
    ):
        return affordable_jobs(has_large_tensors=True)
    return max(1, min(affordable_jobs(), total // _MIN_CASES_PER_JOB))


def run_all(runner: Runner, selection: Selection, total: int, jobs: int | None) -> Generator[Result, None, None]:
    """Run the `total` cases of a selection, and yield their results in order. With several jobs, copy the runner."""
    jobs = min(jobs or default_jobs(runner, selection, total), total)
    if jobs == 1:
        yield from runner.run_each(selection.entries())
        return
    runner.session.restart()  # this ends a worker that was started to learn the engine's operators
    tasks = _ranges(total, jobs, 4 if any(map(is_large_suite, selection.suites)) else _MAX_CASES_PER_TASK)
    with tempfile.TemporaryDirectory(prefix="baseline-") as folder:
        setup = partial(_helper, runner.copier(jobs, Path(folder)), selection)
        with contextlib.closing(run_tasks(setup, tasks, jobs)) as results:
            for result, engine in results:
                runner.session.engine.update(engine)
                yield result


def _ranges(total: int, jobs: int, max_length: int) -> Iterator[range]:
    """Split the case numbers into ranges that get shorter, so that all workers end together (guided scheduling)."""
    start = 0
    while start < total:
        length = min(max_length, ceil_div(total - start, 4 * jobs))
        yield range(start, start + length)
        start += length


@contextlib.contextmanager
def _helper(
    new_runner: Callable[[], Runner], selection: Selection
) -> Iterator[Callable[[range], Iterator[tuple[Result, dict[str, Any]]]]]:
    """Give a function that runs a range of cases, and yields each result with the engine's description."""
    entries, position = selection.entries(), 0

    def run(numbers: range) -> Iterator[tuple[Result, dict[str, Any]]]:
        nonlocal position
        skipped, position = numbers.start - position, numbers.stop
        for result in runner.run_each(islice(entries, skipped, skipped + len(numbers))):
            yield result, runner.session.engine

    with new_runner() as runner:
        yield run
