"""The guard that stops a command from overwriting a file that the user may still need."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from .errors import InputError
from .files import is_stream, read_start

NOT_OURS = "baseline did not write it or it has been edited; move it, or write somewhere else"


def guard_overwrite(path: Path, objection: Callable[[Path], str | None]) -> None:
    """Raise InputError if `path` exists and must be kept.

    `objection` is called only for an existing path. It returns why the path must be kept and what the user can do, or
    None if it may be replaced.
    """
    if not os.path.lexists(path):
        return
    try:
        reason = objection(path)
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}") from None
    if reason:
        raise InputError(f"{path}: not overwritten, as {reason}")


def guard_report(path: Path, start: re.Pattern[str], option: str) -> None:
    """Raise InputError unless `path` is new, empty, a stream, or an earlier report whose text matches `start`."""

    def objection(path: Path) -> str | None:
        if is_stream(path) or not path.exists() or not path.stat().st_size or start.match(read_start(path)):
            return None
        return f"it is not a report that {option} wrote; {option} takes the name of the file to write"

    guard_overwrite(path, objection)
