"""The command `baseline report`."""

from contextlib import ExitStack
from pathlib import Path

import click

from ..report.destinations import Destinations
from ..report.json_report import guard_shard, read_reports
from ..report.terminal import Terminal
from . import options


@click.command()
@click.argument("paths", nargs=-1, required=True, type=options.FILE, metavar="REPORT.json...")
@options.report_options
@click.option("--verbose", "-v", is_flag=True, help="Show every cause, and a table of all operators.")
def report(
    paths: tuple[Path, ...], json_path: Path | None, junit_path: Path | None, html_path: Path | None, verbose: bool
) -> None:
    """Compare JSON reports from validate, or merge the shards of one run."""
    options.check_outputs([json_path, junit_path, html_path], paths)
    reports = Destinations(json_path, junit_path, html_path)
    terminal = Terminal(verbose, to_stderr=reports.takes_standard_output)
    with ExitStack() as stack:
        runs = read_reports(paths, stack)
        if json_path:
            guard_shard(json_path, runs[0])
        reports.write(runs)
        terminal.comparison(runs)
        for run in runs:
            if run.why_not_a_pass:
                terminal.say(f"{run.title} is incomplete: {run.why_not_a_pass}", "yellow")
