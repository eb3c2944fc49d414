"""The command `baseline complete`."""

from pathlib import Path

import click

from ..fixtures.completing import complete_file
from ..report.terminal import Terminal
from ..support.text import counted
from . import options


@click.command()
@click.argument("path", type=options.FILE, metavar="FILE")
@click.option("--out", type=options.FILE, required=True, metavar="FILE", help="The fixture file to write.")
def complete(path: Path, out: Path) -> None:
    """Fill in the expected outputs of hand-written cases, with their tolerances, bounds and levels."""
    options.check_outputs([out], [path])
    completed, kept = complete_file(path, out)
    others = f"; kept {counted(kept, 'case')} that already had expected results" if kept else ""
    Terminal().say(f"completed {counted(completed, 'case')} in {out}{others}")
