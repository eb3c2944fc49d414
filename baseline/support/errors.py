"""Errors that are the input's fault, and are shown without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """A file, case or setting that cannot be used. The message names the cause and the place."""


class Unsupported(Exception):
    """The backend declines this graph. The message says why."""


def missing_extra(user: str, extra: str) -> str:
    """Return the message for a feature, named by `user`, whose optional dependencies are not installed."""
    # The project is not on PyPI, so only a command with its path works.
    return f'{user} needs the {extra} extra. In a checkout of this project, run: pip install ".[{extra}]"'


def suggestion(name: str, known: Iterable[str]) -> str:
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name[:100].lower(), by_lower_case, n=1)
    return f"; did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""


def brief(value: object, most: int = 80) -> str:
    try:
        text = repr(value)
    except (ValueError, RecursionError):  # Python refuses to print thousands of digits or brackets
        text = f"a huge {type(value).__name__}"
    return text if len(text) <= most else text[: most - 3] + "..."
