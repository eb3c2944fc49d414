"""Options and exit statuses that several commands share."""

import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import click

from ..backends.catalog import BUILT_IN
from ..backends.worker import DEFAULT_TIMEOUT
from ..support.errors import InputError
from ..support.files import is_stream

FOUND, UNUSABLE, INTERRUPTED = 1, 2, 130

Command = TypeVar("Command", bound=Callable[..., Any])
FILE = click.Path(path_type=Path, dir_okay=False, readable=False)
FOLDER = click.Path(path_type=Path, file_okay=False)
PATH = click.Path(path_type=Path, readable=False)

paths_argument = click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
operators_option = click.option(
    "--op", "operators", multiple=True, metavar="NAME", help="Only this operator (reduceSum or reduce_sum). Repeatable."
)
only_option = click.option(
    "--only", multiple=True, metavar="NAME", help="An operator that the engine has; no other is sent. Repeatable."
)
skip_tag_option = click.option(
    "--skip-tag", "skipped_tags", multiple=True, metavar="TAG", help="Leave out cases with this tag. Repeatable."
)
jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    metavar="N",
    help="Run N workers in parallel.  [default: the CPU cores for a built-in CPU engine, and otherwise 1]",
)
seed_option = click.option("--seed", default=0, show_default=True, help="The seed for random data.")
out_option = click.option("--out", type=FOLDER, required=True, metavar="DIR", help="The folder to write to.")


def finish(*, found: bool) -> NoReturn:
    """End the command with exit status 1 if it found something, and otherwise with 0."""
    click.get_current_context().exit(FOUND if found else 0)


def _seconds(context: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value <= 1e6:
        raise click.BadParameter("give a number of seconds above 0, and at most 1000000")
    return value


def seconds_option(flag: str, name: str, default: float | None, help: str) -> Callable[[Command], Command]:
    """Return a decorator that adds an option for a positive number of seconds."""
    return click.option(
        flag, name, type=float, default=default, callback=_seconds, metavar="SECONDS", show_default=True, help=help
    )


def _at_most_once(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> str | None:
    """Return an option's value, and refuse a second one, which click would let replace the first."""
    if len(values) > 1:
        raise click.UsageError(f"{parameter.opts[0]} is given {len(values)} times, but a run tests only one backend")
    return values[0] if values else None


_single_option = partial(click.option, multiple=True, callback=_at_most_once)
python_option = _single_option(
    "--python", metavar="CMD", help='Run the backend in the Python that CMD starts, such as "ssh board python3".'
)


def backend_options(command: Command) -> Command:
    """Add --backend, --command, --set and --timeout to a command."""
    choices = ", ".join(BUILT_IN)
    for option in (
        seconds_option("--timeout", "timeout", DEFAULT_TIMEOUT, "The time allowed for one case."),
        click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="A backend setting. Repeatable."),
        _single_option("--command", metavar="CMD", help="A program that speaks the backend protocol."),
        _single_option("--backend", metavar="NAME", help=f"One of {choices}, a plug-in's name, or module:name."),
    ):
        command = option(command)
    return command


def report_options(command: Command) -> Command:
    """Add --json, --junit and --html to a command."""
    for name, what in (("html", "a self-contained HTML report"), ("junit", "JUnit XML"), ("json", "a JSON report")):
        command = click.option(f"--{name}", f"{name}_path", type=FILE, metavar="FILE", help=f"Write {what}.")(command)
    return command


def parse_shard(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int, int]:
    """Parse the I/N of --shard."""
    match = re.fullmatch(r"([0-9]{1,5})/([0-9]{1,5})", "1/1" if text is None else text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("give I/N with I from 1 to N, such as 2/4")
    return int(match[1]), int(match[2])


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Raise InputError, before any work is done, for an output that cannot be written or that is also an input."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.exists() and not path.is_file():  # a device takes any number of outputs
            continue
        if path.resolve() in taken:
            raise InputError(f"{path}: this file is already an input or another output of this command")
        taken.add(path.resolve())
        if is_stream(path):
            continue
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"{path}: cannot write: the file is read-only")
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"{path}: cannot write: {folder} is not a writable folder")
