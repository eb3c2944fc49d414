"""The arguments that make another Python interpreter a worker, and the check that it has the same baseline.

`ssh` hands its arguments to a shell and `docker` does not, so no quoting suits both. Each argument is therefore made of
characters that no shell alters. Their form must not change, or another version could not say that it is one.
"""

import base64
import functools
import hashlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from .. import __version__
from ..support.errors import InputError

_MODULE = "baseline.backends.remote"
_SOURCE_SUFFIXES = (".py", ".js", ".mjs")
_INSTALL = "Install this checkout of webnn-baseline there too"


def worker_arguments(name: str, settings: Mapping[str, str]) -> tuple[str, ...]:
    """Return the arguments with which a Python interpreter serves the backend `name`."""
    text = json.dumps({"version": _exact_version(), "backend": name, "settings": dict(settings)})
    # -P: a json.py or onnx/ in the worker's working directory must not shadow the real one.
    return "-P", "-m", _MODULE, base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def decode_argument(argument: str) -> tuple[str, dict[str, str]]:
    """Return the backend's name and settings, given the last of `worker_arguments`. Refuse another version's."""
    given = json.loads(base64.urlsafe_b64decode(argument + "=="))
    if given["version"] != _exact_version():
        raise InputError(f"it has webnn-baseline {_exact_version()}, but this is {given['version']}. {_INSTALL}")
    return given["backend"], given["settings"]


def explain_failed_start(message: str) -> str:
    """Return what to do about an interpreter that exited with this message, if that is known, or else the message."""
    if "No module named 'baseline'" in message:
        return f"it does not have webnn-baseline. {_INSTALL}"
    if re.search(r"No module named '?baseline\.backends", message):
        return f"it has another version of webnn-baseline than this one, {_exact_version()}. {_INSTALL}"
    if "Unknown option: -P" in message:
        return "its Python is too old: webnn-baseline needs 3.11 or later"
    return message


@functools.cache
def _exact_version() -> str:
    """Return the version with a digest of the source code, since the checkouts between two releases share a version."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    files = (Path(folder, name) for folder, _, names in os.walk(package) for name in names if name[0] != ".")
    for file in sorted((file for file in files if file.suffix in _SOURCE_SUFFIXES), key=Path.as_posix):
        digest.update(file.read_bytes().replace(b"\r\n", b"\n"))  # as Git may write them on Windows
    return f"{__version__}+{digest.hexdigest()[:8]}"
