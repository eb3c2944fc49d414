"""The command `baseline generate`."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import click

from ..backends.pool import affordable_jobs, run_tasks
from ..fixtures.reading import core_suite
from ..fixtures.writing import check_replaceable
from ..generate import SUITES
from ..generate.extension_suites import EXTENSION_SUITES, is_large_suite
from ..generate.suite import planned_cases, provenance_of, suite_file, write_operator
from ..ops import OPERATORS, find_operator
from ..report.terminal import Terminal
from ..support.errors import InputError
from ..support.text import counted
from . import options

_MIN_FILES_FOR_HELPERS = 6  # fewer files of the core suite take less time than starting helpers


@click.command()
@options.out_option
@options.operators_option
@click.option("--suite", type=click.Choice(SUITES), default="core", show_default=True, help="The suite to write.")
@options.seed_option
@click.option("--jobs", type=click.IntRange(1, 256), metavar="N", help="Use N processes.  [default: the CPU cores]")
def generate(out: Path, operators: tuple[str, ...], suite: str, seed: int, jobs: int | None) -> None:
    """Write conformance fixtures, one file for each operator."""
    names = sorted({find_operator(name).name for name in operators} or OPERATORS)
    if suite in ("graphs", *EXTENSION_SUITES):  # only some operators have cases
        names = [name for name in names if next(planned_cases(suite, seed, [name]), None)]
        if not names:
            raise InputError(f"the {suite} suite has no case of {' or '.join(operators)}")
    for name in names:  # before anything is written, so that a refusal leaves the folder as it was
        check_replaceable(suite_file(out, name), provenance_of(suite, seed))
    terminal = Terminal()
    is_quick = suite == "core" and len(names) < _MIN_FILES_FOR_HELPERS
    jobs = jobs or (1 if is_quick else affordable_jobs(has_large_tensors=is_large_suite(suite)))
    names.sort(key=_stored_size, reverse=True)  # the slowest first, so that all processes end together
    counts = run_tasks(partial(_writer, out, suite, seed), names, min(jobs, len(names)))
    with closing(counts), terminal.progress() as progress:
        count = sum(progress.track(counts, len(names), description="generating"))
    terminal.say(f"wrote {count} cases in {counted(len(names), 'file')} to {out}")


@contextmanager
def _writer(out: Path, suite: str, seed: int) -> Iterator[Callable[[str], list[int]]]:
    """Give a function that writes an operator's file, and returns its number of cases as the task's one result."""
    yield lambda operator: [write_operator(out, operator, suite, seed)]


def _stored_size(operator: str) -> int:
    """Return the size of an operator's file in the stored core suite, as an estimate of the time to generate it."""
    path = suite_file(core_suite(), operator)
    return path.stat().st_size if path.exists() else 0
