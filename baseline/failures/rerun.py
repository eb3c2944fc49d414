"""Building the command line that shows a failure again."""

from collections.abc import Sequence
from pathlib import Path

from ..backends.catalog import Launch
from ..backends.worker import DEFAULT_TIMEOUT
from ..support.shell import command_line, escape_name
from .verdict import Status


def rerun_command(
    arguments: Sequence[str | Path],
    launch: Launch,
    timeout: float,
    status: str,
    *,
    cases: Sequence[str] = (),
    partial: bool = False,
) -> str:
    """Return a quoted `baseline` command that runs on the same backend, and exits with 1 if `status` occurs again.

    `arguments` are the subcommand and its inputs, such as `["validate", path]`. `cases` are names for --case.
    """
    words = ["baseline", *(f"./{x}" if isinstance(x, Path) and str(x).startswith("-") else str(x) for x in arguments)]
    words += launch.options
    for name in cases:
        words += ["--case", escape_name(name)]
    if timeout != DEFAULT_TIMEOUT:
        words += ["--timeout", f"{timeout:g}"]
    if status == Status.DIFFERS:
        words.append("--strict")
    if partial:
        words.append("--partial")
    return command_line(words)
