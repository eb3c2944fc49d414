"""baseline report"""

from contextlib import ExitStack
from pathlib import Path

import click

from ..report.destinations import Destinations
from ..report.json_report import read_reports
from ..report.terminal import Terminal
from . import options


@click.command()
@click.argument("paths", nargs=-1, required=True, type=options.FILE, metavar="REPORT.json...")
@options.report_options
@click.option("--verbose", "-v", is_flag=True, help="Show every cause, and a table of all operators.")
def report(
    paths: tuple[Path, ...], json_path: Path | None, junit_path: Path | None, html_path: Path | None, verbose: bool
) -> None:
    """Put JSON reports side by side. The shards of one run are merged."""
    reports = Destinations(json_path, junit_path, html_path)
    options.check_outputs(reports.paths, paths)
    reports.check()
    terminal = Terminal(verbose, to_stderr=reports.takes_standard_output)
    with ExitStack() as stack:
        runs = read_reports(paths, stack)
        reports.check_merge(runs)
        reports.write(runs)
        terminal.comparison(runs)
        for run in runs:
            if run.shortfall:
                terminal.say(f"{run.title} is incomplete: {run.shortfall}", "yellow")
