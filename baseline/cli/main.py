"""The `baseline` command: its subcommands, its signal handling, and how errors become exit statuses."""

import signal
import sys
from typing import Any

import click

from .. import __version__
from ..support.errors import InputError
from ..support.text import printable
from .check import check
from .complete import complete
from .fuzz import fuzz, shrink
from .generate import generate
from .install import install
from .model import model
from .onnx import export_onnx
from .ops import ops
from .options import INTERRUPTED, UNUSABLE
from .report import report
from .streams import Streams
from .validate import validate
from .wpt import export_wpt, import_wpt


class _Commands(click.Group):
    """A click group that prints expected errors without a traceback, and lists its commands in our order."""

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (InputError, MemoryError, OSError) as error:
            click.echo(f"error: {printable(str(error)) or 'out of memory'}", err=True)
            context.exit(UNUSABLE)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            context.exit(INTERRUPTED)

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="baseline")
def commands() -> None:
    """An exact reference for WebNN: generate fixtures, check them, and validate backends.

    The exit status is 0 if nothing failed, 1 if something failed, and 2 if the command or an input is unusable or no
    case ran.
    """


for _command in (
    generate,
    complete,
    check,
    validate,
    model,
    report,
    fuzz,
    shrink,
    ops,
    import_wpt,
    export_wpt,
    export_onnx,
    install,
):
    _command.short_help = _command.get_short_help_str(limit=200)  # click would cut it to the terminal's width
    commands.add_command(_command)


def main() -> None:
    """Run the command line."""
    streams = Streams()
    for name in ("SIGTERM", "SIGHUP"):  # a cancelled CI job cleans up and reports, as Ctrl-C does
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is not signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    try:
        commands(prog_name="baseline")
    finally:
        if problem := streams.problem():
            click.echo(f"error: {problem}", err=True)
            sys.exit(UNUSABLE)
