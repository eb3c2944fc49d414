"""Errors that are caused by the user's input and shown without a traceback, and helpers to word them."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """Raised for a file, case or setting that cannot be used. The message names the cause and the place."""


class Unsupported(Exception):
    """Raised by a backend to decline a graph that its engine cannot run. The message says what the engine lacks.

    The case then gets the status `unsupported`, or `missing` if WebNN requires it. Any other exception is a `fail`.
    """


class WeakCheckWarning(UserWarning):
    """Issued by `assert_op` and `assert_graph` when an output passes, but its allowed error could hide a fault.

    That is so if most elements may be more than 10% off, or if all zeros would pass too. To make it fail a test, use
    `pytest -W error::baseline.WeakCheckWarning`.
    """


def missing_extra(user: str, extra: str) -> str:
    """Return the message for a feature, named by `user`, whose optional dependencies are not installed."""
    # The project is not on PyPI, so only a command with its path works.
    return f'{user} needs the {extra} extra. In a checkout of this project, run: pip install ".[{extra}]"'


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return "; did you mean ...?" with the known name closest to a misspelt one, or "" if none is close."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name[:100].lower(), by_lower_case, n=1)
    return f"; did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""


def brief(value: object, max_length: int = 80) -> str:
    """Return a value's repr for an error message, cut to `max_length` characters."""
    try:
        text = repr(value)
    except (ValueError, RecursionError):  # Python refuses to print thousands of digits or brackets
        text = f"a huge {type(value).__name__}"
    return text if len(text) <= max_length else text[: max_length - 3] + "..."
