"""Keeping the paths of the user's machine out of reports, which are written to be sent to other people."""

import os
import re

_ABSOLUTE_PATH = re.compile(r"(?<![\w./\\])(?:file://)?((?:~|[A-Za-z]:)?(?:[/\\][^\s/\\:;,'\"`()\[\]<>]+){2,})")


def abbreviate_home(text: str) -> str:
    """Return `text` with `~` in place of the user's home folder, wherever a path starts with it."""
    home = os.path.expanduser("~").rstrip("/\\")
    if not home:
        return text
    return re.sub(rf"(?<![\w./\\])(?:file://)?{re.escape(home)}(?![\w.-])", "~", text)


def hide_local_paths(message: str) -> str:
    """Return an engine's message with each absolute path that exists on this machine shortened to `.../NAME`.

    Other paths stay, since they are source files of the engine or names of ONNX nodes, which help to find a fault.
    """

    def shorten(match: re.Match[str]) -> str:
        path = match[1].rstrip(".")  # it may end a sentence
        return f".../{os.path.basename(match[1])}" if os.path.lexists(os.path.expanduser(path)) else match[0]

    # The home folder goes first, because its name may hold a space, which would end a match.
    return _ABSOLUTE_PATH.sub(shorten, abbreviate_home(message))
