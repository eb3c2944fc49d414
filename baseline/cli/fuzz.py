"""baseline fuzz and baseline shrink"""

import itertools
import time
from pathlib import Path

import click

from ..backends.catalog import choose_launch
from ..backends.protocol import Reply
from ..backends.worker import BackendDown, Worker
from ..core.errors import InputError
from ..fuzz.campaign import FAILING, Campaign
from ..fuzz.findings import Folder, describe_graph
from ..fuzz.shrink import Ask, Failure, Shrinker
from ..graph.model import CaseGraph
from ..ops import find_operator
from ..report.run import engine_title
from ..report.terminal import Terminal
from ..report.text import counted
from ..validate.result import Result, detail_of
from ..validate.selection import Selection
from ..validate.verdict import judge
from . import options

_DEFAULT_CASES = 1000


def _folder(out: Path, worker: Worker, terminal: Terminal) -> Folder:
    def announce(failure: Failure, path: Path, rerun: str) -> None:
        lines = [*describe_graph(detail_of(failure.case, failure.reply, failure.verdict)), failure.verdict.message]
        status = failure.verdict.status
        terminal.failure(Result(name=str(path), operators=[], status=status, message="\n".join(lines), rerun=rerun))

    options.check_outputs([out / "finding.json"], [])
    return Folder(out, worker.launch, lambda: worker.engine, announce)


def _impatient(worker: Worker) -> Ask:
    """While a hang is shrunk, most steps hang too, so they get a tenth of the time."""

    def ask(graph: CaseGraph) -> Reply:
        return worker.run(graph, max(worker.timeout / 10, min(worker.timeout, 1)))

    return ask


def _shrinker(failure: Failure, worker: Worker, keep_tolerance: bool = False) -> Shrinker:
    quick = _impatient(worker) if failure.verdict.status == "timeout" else None
    return Shrinker(failure, worker.run, quick_ask=quick, keep_tolerance=keep_tolerance)


@click.command()
@options.backend_options
@options.out_option
@options.operators_option
@options.seed_option
@click.option("--cases", type=click.IntRange(1), metavar="N", help=f"Try N graphs.  [default: {_DEFAULT_CASES}]")
@options.seconds_option("--time", "seconds", None, "Start no graph after this long.")
@click.pass_context
def fuzz(
    context: click.Context,
    backend: str | None,
    command: str | None,
    settings: tuple[str, ...],
    timeout: float,
    out: Path,
    operators: tuple[str, ...],
    seed: int,
    cases: int | None,
    seconds: float | None,
) -> None:
    """Run random graphs on a backend, and shrink each distinct failure to a bug report.

    With --op, every graph uses one of the named operators.
    """
    wanted = frozenset(find_operator(name).name for name in operators)
    total = cases or (None if seconds else _DEFAULT_CASES)
    deadline = time.monotonic() + (seconds or float("inf"))
    terminal, worker = Terminal(), Worker(choose_launch(backend, command, settings), timeout)
    campaign = Campaign(worker.run, _folder(out, worker, terminal), seed, wanted, lambda f: _shrinker(f, worker))
    out.mkdir(parents=True, exist_ok=True)
    try:
        with worker, terminal.progress() as progress:
            task = progress.add_task("fuzzing", total=total)
            for index in itertools.islice(itertools.count(), total):
                campaign.try_graph(index)
                progress.update(task, advance=1, description=f"fuzzing: {len(campaign.findings)} found")
                if time.monotonic() > deadline:
                    break
    finally:
        if campaign.statuses:
            _summarize(campaign, engine_title(worker.launch.title, worker.engine), terminal)
    if not campaign.elements:
        raise InputError("no case ran: the backend declined every graph")
    context.exit(options.FOUND if campaign.findings else 0)


def _summarize(campaign: Campaign, title: str, terminal: Terminal) -> None:
    counts = ", ".join(f"{count} {status}" for status, count in campaign.statuses.most_common())
    terminal.say(f"{title}: {campaign.statuses.total()} graphs: {counts}")
    if campaign.elements:
        terminal.say(f"{campaign.judged / campaign.elements:.1%} of {campaign.elements} output elements were judged")
    terminal.say(counted(len(campaign.findings), "distinct finding"))


@click.command()
@click.argument("paths", nargs=-1, type=options.PATH, metavar="[PATH]...")
@options.backend_options
@options.out_option
@options.operators_option
@options.names_option
@click.pass_context
def shrink(
    context: click.Context,
    paths: tuple[Path, ...],
    backend: str | None,
    command: str | None,
    settings: tuple[str, ...],
    timeout: float,
    out: Path,
    operators: tuple[str, ...],
    names: tuple[str, ...],
) -> None:
    """Shrink the failing cases of fixture files to bug reports. With no PATH, those of the core suite.

    Advisory and declined cases are shrunk only when named with --case.
    """
    selection = Selection.of(paths, operators, names)
    total, failed = selection.count(), 0
    terminal, worker = Terminal(), Worker(choose_launch(backend, command, settings), timeout)
    campaign = Campaign(worker.run, _folder(out, worker, terminal), shrinker=lambda f: _stored_shrinker(f, worker))
    wanted = (*FAILING, *(("differs", "missing") if names else ()))
    with worker, terminal.progress() as progress:
        for entry in progress.track(selection.entries(), total, description="shrinking"):
            try:
                failure = Failure.of(entry.decode(), worker.run)
                if failure.verdict.status in wanted:
                    failed += 1
                    campaign.investigate(failure)
            except BackendDown:
                raise
            except InputError as error:
                failed += 1
                problem = Result(
                    name=entry.name, operators=[], status="invalid", message=str(error), file=str(entry.path)
                )
                terminal.failure(problem)
    terminal.say(f"{failed} of {total} cases fail; {counted(len(campaign.findings), 'distinct finding')}")
    context.exit(options.FOUND if failed else 0)


def _stored_shrinker(failure: Failure, worker: Worker) -> Shrinker:
    """A stored case is judged afresh: by derived bounds if it still fails, and otherwise by its own tolerance."""
    for keep_tolerance in (False, True):
        case = _shrinker(failure, worker, keep_tolerance).rederived(failure.case.graph)
        if case and (fresh := Failure(case, failure.reply, judge(case, failure.reply))).manner == failure.manner:
            return _shrinker(fresh, worker, keep_tolerance)
    raise InputError("the backend agrees with the reference, so the stored expectation is wrong; see baseline check")
