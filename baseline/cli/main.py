"""The `baseline` command, and how its errors end."""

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
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (InputError, MemoryError) as error:
            click.echo(f"error: {printable(str(error)) or 'out of memory'}", err=True)
            context.exit(UNUSABLE)
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            context.exit(INTERRUPTED)
        except OSError as error:
            click.echo(f"error: {printable(str(error))}", err=True)
            context.exit(UNUSABLE)

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="baseline")
def commands() -> None:
    """An exact reference for WebNN: generate fixtures, check them, and validate backends.

    Exit status: 0 all is well, 1 something was found, 2 the call or an input is unusable, or no case ran.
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
