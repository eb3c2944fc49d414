"""Removing this machine's folder names from text that goes into reports, which users send to others."""

import os
import re
from typing import Any

_PATH_START = re.compile(r"(?:(?<=file://)|(?<![\w./\\~]))(?:/|[A-Za-z]:[/\\])(?![/\\])")
# A folder's name may hold spaces if a separator follows it.
_NEXT_FOLDER = (re.compile(r"[^/\\\n\0]+[/\\]+"), re.compile(r"[\w.-]*\w"))


def hide_paths(text: str) -> str:
    """Replace the leading folders of each absolute path by "...", as far as they exist on this machine.

    "/home/ann/engine/run.py" becomes ".../run.py". A path that does not exist here stays whole, such as that of the
    source file in an engine's assertion.
    """
    parts, done = [], 0
    while start := _PATH_START.search(text, done):
        end = _end_of_existing_folders(text, start.start(), start.end())
        if end == start.end():
            parts.append(text[done:end])
        else:
            parts += [text[done : start.start()], ".../" if text[end - 1] in "/\\" else "..."]
        done = end
    return "".join(parts) + text[done:]


def _end_of_existing_folders(text: str, start: int, end: int) -> int:
    for pattern in _NEXT_FOLDER:
        while (folder := pattern.match(text, end)) and os.path.isdir(text[start : folder.end()]):
            end = folder.end()
    return end


def hide_paths_in(value: Any) -> Any:
    """Return a JSON value with `hide_paths` applied to each string in it."""
    if isinstance(value, dict):
        return {key: hide_paths_in(item) for key, item in value.items()}
    if isinstance(value, list):
        return [hide_paths_in(item) for item in value]
    return hide_paths(value) if isinstance(value, str) else value
