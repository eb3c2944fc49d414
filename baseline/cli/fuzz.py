"""baseline fuzz and baseline shrink"""

import itertools
import time
from pathlib import Path

import click

from ..backends.catalog import choose_launch
from ..backends.worker import BackendDown
from ..failures.findings import Folder, describe_graph, detail_of_failure
from ..failures.result import Result
from ..failures.session import Bench
from ..failures.trial import FAILING, Failure
from ..failures.verdict import Status
from ..fuzz.campaign import Campaign
from ..ops import find_operator
from ..report.run import engine_title
from ..report.terminal import Terminal
from ..support.errors import InputError
from ..support.text import counted, printable
from ..validate.selection import Selection
from . import options

_DEFAULT_CASES = 1000


def findings_folder(out: Path, bench: Bench, terminal: Terminal) -> Folder:
    def announce(failure: Failure, path: Path, rerun: str) -> None:
        lines = [*describe_graph(detail_of_failure(failure)), failure.verdict.message]
        lines += [f"it passes alone, and fails after {', '.join(x.graph.operator_names)}" for x in failure.earlier]
        status = failure.verdict.status
        terminal.failure(Result(name=str(path), operators=[], status=status, message="\n".join(lines), rerun=rerun))

    options.check_outputs([out / "finding.json"], [])
    return Folder(out, bench, announce)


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
    terminal, bench = Terminal(), Bench(choose_launch(backend, command, settings), timeout)
    campaign = Campaign(bench, findings_folder(out, bench, terminal), seed, wanted)
    out.mkdir(parents=True, exist_ok=True)
    try:
        with bench, terminal.progress() as progress:
            task = progress.add_task("fuzzing", total=total)
            for index in itertools.islice(itertools.count(), total):
                campaign.try_graph(index)
                progress.update(task, advance=1, description=f"fuzzing: {len(campaign.findings)} found")
                if time.monotonic() > deadline:
                    break
    finally:
        if campaign.statuses:
            _summarize(campaign, engine_title(bench.launch.title, bench.worker.engine), terminal)
    if not campaign.elements:
        raise InputError("no case ran: the backend declined every graph")
    context.exit(options.FOUND if campaign.found_something else 0)


def _summarize(campaign: Campaign, title: str, terminal: Terminal) -> None:
    counts = ", ".join(f"{count} {status}" for status, count in campaign.statuses.most_common())
    terminal.say(f"{title}: {campaign.statuses.total()} graphs: {counts}")
    if campaign.unbuilt:
        terminal.say(f"{campaign.unbuilt} more were not sent: no graph could be built from what the backend supports")
    if campaign.elements:
        terminal.say(f"{campaign.judged / campaign.elements:.1%} of {campaign.elements} output elements were judged")
    _list_unconfirmed(campaign, terminal)
    terminal.say(counted(len(campaign.findings), "distinct finding"))


def _list_unconfirmed(campaign: Campaign, terminal: Terminal) -> None:
    for failure in campaign.unconfirmed:
        message = failure.verdict.message.partition("\n")[0]
        terminal.say(printable(f"{failure.case.name}: failed once, and never in a fresh worker: {message}"))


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
    terminal, bench = Terminal(), Bench(choose_launch(backend, command, settings), timeout)
    campaign = Campaign(bench, findings_folder(out, bench, terminal), stored=True)
    wanted = (*FAILING, *((Status.DIFFERS, Status.MISSING) if names else ()))
    with bench, terminal.progress() as progress:
        for entry in progress.track(selection.entries(), total, description="shrinking"):
            try:
                failure = Failure.of(entry.decode(), bench.ask)
                if failure.verdict.status in wanted:
                    failed += 1
                    campaign.investigate(failure)
            except BackendDown:
                raise
            except InputError as error:
                failed += 1
                problem = Result(
                    name=entry.name, operators=[], status=Status.INVALID, message=str(error), file=entry.place
                )
                terminal.failure(problem)
    _list_unconfirmed(campaign, terminal)
    terminal.say(f"{failed} of {total} cases fail; {counted(len(campaign.findings), 'distinct finding')}")
    context.exit(options.FOUND if failed else 0)
