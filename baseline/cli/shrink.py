"""The command `baseline shrink`."""

from pathlib import Path
from typing import Any

import click

from ..backends.catalog import choose_launch
from ..backends.worker import BackendDown
from ..failures.investigating import Investigator
from ..failures.verdict import FAILING, Status
from ..report.terminal import Terminal
from ..support.errors import InputError
from ..support.text import counted
from ..validate.runner import Runner
from . import options
from .selecting import selection_of, selection_options


@click.command()
@options.backend_options
@options.python_option
@options.out_option
@selection_options
def shrink(
    backend: str | None,
    command: str | None,
    settings: tuple[str, ...],
    timeout: float,
    python: str | None,
    out: Path,
    **chosen: Any,
) -> None:
    """Shrink failing cases to bug reports. With no PATH and no --suite, use the core suite.

    Cases with the status differs or missing are shrunk only when they are named with --case.
    """
    selection = selection_of(chosen)
    total, failed = selection.count(), 0
    runner = Runner(choose_launch(backend, command, settings, chosen["only"], python), timeout)
    terminal, session = Terminal(), runner.session
    options.check_outputs([out / "finding.json"], [])
    investigator = Investigator(session, out)
    with session, terminal.progress() as progress:
        if (narrowed := runner.narrow(selection)) is not selection:
            selection, total = narrowed, narrowed.count()
        wanted = [*FAILING, Status.DIFFERS] if selection.names else [*FAILING]
        if selection.names and not selection.partial:
            wanted.append(Status.MISSING)
        for entry in progress.track(selection.entries(), total, description="shrinking"):
            try:
                trial = session.run(entry.decode())
                if trial.verdict.status not in wanted:
                    continue
                terminal.investigation(investigator.investigate(trial, stored=True))
            except BackendDown:
                raise
            except InputError as error:
                terminal.problem(Status.INVALID, entry.name, f"{error}\nin {entry.place}")
            failed += 1
    list_not_reproduced(investigator, terminal)
    terminal.say(f"{failed} of {total} cases fail; {counted(len(investigator.findings), 'distinct finding')}")
    options.finish(found=failed > 0)


def list_not_reproduced(investigator: Investigator, terminal: Terminal) -> None:
    """Name the failures that did not happen again in a fresh worker."""
    for trial in investigator.not_reproduced:
        message = trial.verdict.message.partition("\n")[0]
        terminal.say(f"{trial.case.name}: failed once, and never in a fresh worker: {message}")
