"""The `baseline` command: its subcommands, its signal handling, and how errors become exit statuses."""

import gc
import signal
import sys
from importlib import import_module
from typing import Any

import click

from .. import __version__
from ..support.errors import InputError
from ..support.text import printable
from .options import INTERRUPTED, UNUSABLE
from .streams import Streams

# The module of each command, in the order of --help. Only the one that runs is imported, so that it starts sooner.
_MODULES = {
    "generate": "generate",
    "complete": "complete",
    "check": "check",
    "validate": "validate",
    "model": "model",
    "report": "report",
    "fuzz": "fuzz",
    "shrink": "shrink",
    "ops": "ops",
    "import-wpt": "wpt",
    "export-wpt": "wpt",
    "export-onnx": "onnx",
    "install": "install",
}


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
        return list(_MODULES)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        for known in [name] if name in _MODULES else _MODULES:  # for a misspelt name, click suggests one of them all
            command = getattr(import_module(f".{_MODULES[known]}", __package__), known.replace("-", "_"))
            command.short_help = command.get_short_help_str(limit=200)  # click would cut it to the terminal's width
            self.add_command(command)
        return self.commands.get(name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="baseline")
def commands() -> None:
    """An exact reference for WebNN: generate fixtures, check them, and validate backends.

    The exit status is 0 if nothing failed, 1 if something failed, and 2 if the command or an input is unusable or no
    case ran.
    """


def main() -> None:
    """Run the command line."""
    streams = Streams()
    for name in ("SIGTERM", "SIGHUP"):  # a cancelled CI job cleans up and reports, as Ctrl-C does
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is not signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    gc.freeze()  # the garbage collector need not scan the imported modules again and again
    try:
        commands(prog_name="baseline")
    finally:
        if problem := streams.problem():
            click.echo(f"error: {problem}", err=True)
            sys.exit(UNUSABLE)
