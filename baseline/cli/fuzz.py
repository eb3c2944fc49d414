"""The command `baseline fuzz`."""

import math
import sys
from contextlib import closing
from pathlib import Path

import click

from ..backends.catalog import choose_launch
from ..backends.pool import affordable_jobs
from ..failures.session import Session
from ..fuzz.campaign import Campaign
from ..ops import find_operator
from ..report.run import describe_judged
from ..report.terminal import Terminal
from ..support.errors import InputError
from ..support.text import counted
from . import options
from .shrink import list_not_reproduced

_DEFAULT_CASES = 1000
_MIN_GRAPHS_PER_JOB = 100  # fewer take less time than starting a helper and a worker


@click.command()
@options.backend_options
@options.python_option
@options.out_option
@options.only_option
@options.operators_option
@options.skip_tag_option
@options.seed_option
@click.option("--cases", type=click.IntRange(1), metavar="N", help=f"Try N graphs.  [default: {_DEFAULT_CASES}]")
@options.seconds_option("--time", "seconds", None, "Stop starting new graphs after this long.")
@options.jobs_option
def fuzz(
    backend: str | None,
    command: str | None,
    settings: tuple[str, ...],
    timeout: float,
    python: str | None,
    out: Path,
    only: tuple[str, ...],
    operators: tuple[str, ...],
    skipped_tags: tuple[str, ...],
    seed: int,
    cases: int | None,
    seconds: float | None,
    jobs: int | None,
) -> None:
    """Run random graphs on a backend, and shrink each distinct failure to a bug report.

    With --op, every graph uses one of the named operators.
    """
    wanted = frozenset(find_operator(name).name for name in operators)
    total = cases or (None if seconds else _DEFAULT_CASES)
    terminal, session = Terminal(), Session(choose_launch(backend, command, settings, only, python), timeout)
    campaign = Campaign(session, out, seed, wanted, frozenset(skipped_tags))
    options.check_outputs([out / "finding.json"], [])
    out.mkdir(parents=True, exist_ok=True)
    try:
        with session, terminal.progress() as progress:
            session.learn_operators()
            if wanted and session.operators is not None and wanted.isdisjoint(session.operators):
                raise InputError(f"--op names none of the engine's operators: {', '.join(sorted(session.operators))}")
            task = progress.add_task("fuzzing", total=total)
            if jobs is None and session.launch.runs_on_cpu:
                jobs = min(affordable_jobs(), (total or sys.maxsize) // _MIN_GRAPHS_PER_JOB)
            with closing(campaign.run(total, seconds or math.inf, jobs or 1)) as investigations:
                for investigation in investigations:
                    if investigation:
                        terminal.investigation(investigation)
                    found = len(campaign.investigator.findings)
                    progress.update(task, advance=1, description=f"fuzzing: {found} found")
    finally:
        if campaign.statuses:
            _summarize(campaign, session.title, terminal)
    if not campaign.elements:
        raise InputError("no case ran: the backend declined every graph")
    options.finish(found=campaign.found_something)


def _summarize(campaign: Campaign, title: str, terminal: Terminal) -> None:
    counts = ", ".join(f"{count} {status}" for status, count in campaign.statuses.most_common())
    terminal.say(f"{title}: {counted(campaign.statuses.total(), 'graph')}: {counts}")
    if campaign.unbuilt:
        terminal.say(f"{campaign.unbuilt} more were not sent: no graph could be built from what the backend supports")
    if campaign.elements:
        terminal.say(describe_judged(campaign.judged / campaign.elements, campaign.elements), "dim")
    list_not_reproduced(campaign.investigator, terminal)
    terminal.say(counted(len(campaign.investigator.findings), "distinct finding"))
