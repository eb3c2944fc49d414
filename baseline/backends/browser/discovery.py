"""Finding the executable of the user's Chrome, Edge or Chromium."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from ..interface import Unavailable

# Chromium comes last: a distribution's build often has no WebNN backend.
_COMMANDS = (
    "google-chrome",
    "google-chrome-stable",
    "google-chrome-beta",
    "google-chrome-unstable",
    "chrome",
    "microsoft-edge",
    "microsoft-edge-stable",
    "msedge",
    "chromium",
    "chromium-browser",
)
_LINUX_PATHS = ("/opt/google/chrome/chrome", "/opt/microsoft/msedge/msedge", "/snap/bin/chromium")
_MACOS_APPLICATIONS = ("Google Chrome", "Google Chrome Canary", "Microsoft Edge", "Chromium")
_WINDOWS_PATHS = (
    "Google/Chrome/Application/chrome.exe",
    "Google/Chrome SxS/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
    "Chromium/Application/chrome.exe",
)


def find_browser(executable: str = "") -> str:
    """Return the absolute path of the browser to use, or raise Unavailable.

    The first choice is `executable`, then BASELINE_BROWSER, then a browser on PATH, then one in its default folder.
    """
    if chosen := executable or os.environ.get("BASELINE_BROWSER"):
        if found := shutil.which(os.path.expanduser(chosen)):
            return os.path.abspath(found)
        source = "executable" if executable else "BASELINE_BROWSER"
        raise Unavailable(f"{source}={chosen} is not a program that can be run")
    for candidate in (*_COMMANDS, *_default_install_paths()):
        if found := shutil.which(candidate):
            return os.path.abspath(found)
    raise Unavailable(
        "no Chrome, Edge or Chromium was found. Install one, or name it with --set executable=PATH or BASELINE_BROWSER"
    )


def _default_install_paths() -> Iterator[str]:
    if sys.platform == "darwin":
        for name in _MACOS_APPLICATIONS:
            for root in (Path("/"), Path.home()):
                yield str(root / "Applications" / f"{name}.app" / "Contents" / "MacOS" / name)
    elif sys.platform == "win32":
        for place in _WINDOWS_PATHS:
            for variable in ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"):
                if variable in os.environ:
                    yield str(Path(os.environ[variable], place))
    else:
        yield from _LINUX_PATHS
