"""The command `baseline complete`."""

from pathlib import Path

import click

from ..generate.completing import complete_file
from ..report.terminal import Terminal
from ..support.errors import brief
from ..support.text import counted
from . import options


@click.command()
@click.argument("path", type=options.FILE, metavar="FILE")
@click.option("--out", type=options.FILE, required=True, metavar="FILE", help="The fixture file to write.")
def complete(path: Path, out: Path) -> None:
    """Fill in the expected outputs of hand-written cases, with their tolerances, bounds and levels.

    An input that has no "data" gets seeded values that suit its use.
    """
    options.check_outputs([out], [path])
    done, terminal = complete_file(path, out), Terminal()
    for name in done.loose:
        terminal.say(f"warning: {brief(name, 200)} checks little: most elements may be any value, or over 10% off")
    drawn = f"; drew values for {counted(done.drawn, 'input')}" if done.drawn else ""
    kept = f"; kept {counted(done.kept, 'case')} that already had expected results" if done.kept else ""
    terminal.say(f"completed {counted(done.completed, 'case')} in {out}{drawn}{kept}")
