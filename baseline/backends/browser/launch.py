"""Starting a browser with WebNN switched on, and opening a page in it."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING
from unittest.mock import patch

from ...support.shell import command_line, split_command
from ..interface import Unavailable
from .scratch import ScratchFolder

if TYPE_CHECKING:
    from playwright.sync_api import Page

_FEATURES = "--enable-features="
_WEBNN = "WebMachineLearningNeuralNetwork"
_OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
# In bytes. Chromium binds a Unix socket up to 53 bytes below its temporary folder, and such a path has at most 107.
_MAX_TMPDIR_LENGTH = 50


def webnn_flags(flags: str) -> list[str]:
    """Return the user's flags with WebNN switched on. All --enable-features are merged, as only the last counts."""
    given = _split_flags(flags)
    features = [_WEBNN]
    for flag in given:
        if flag.startswith(_FEATURES):
            features += filter(None, flag.removeprefix(_FEATURES).split(","))
    others = [flag for flag in given if not flag.startswith(_FEATURES)]
    return [_FEATURES + ",".join(dict.fromkeys(features)), *others]


def flags_without_paths(flags: str) -> str:
    """Return the `flags` setting as reports show it, with the word PATH for each value that is an absolute path."""
    shown = []
    for flag in _split_flags(flags):
        name, _, value = flag.partition("=")
        shown.append(f"{name}=PATH" if os.path.isabs(value) else flag)
    return command_line(shown)


def _split_flags(flags: str) -> list[str]:
    try:
        return split_command(flags)
    except ValueError as error:
        raise Unavailable(f"flags={flags}: {error}") from None


@contextmanager
def open_page(executable: str, flags: str = "", switches: Sequence[str] = ()) -> Iterator["Page"]:
    """Start the browser with WebNN enabled, yield a blank page, and close the browser afterwards.

    Its command line has `switches`, and then the user's `flags`. Raises Unavailable if it does not start.
    """
    from playwright.sync_api import Error, sync_playwright  # an optional dependency

    arguments = [*_OFFLINE, *switches, *webnn_flags(flags)]
    with ExitStack() as stack:
        scratch = stack.enter_context(ScratchFolder())
        folder = stack.enter_context(_short_path(scratch.path))
        # Playwright's driver takes its temporary folder from the environment, and passes it on to the browser.
        with patch.dict(os.environ, TMPDIR=folder, TEMP=folder, TMP=folder):
            playwright = stack.enter_context(sync_playwright())
        try:
            # A context that is not persistent is incognito, and there Chromium refuses constants over 128 MiB.
            profile = os.path.join(scratch.path, "profile")
            context = playwright.chromium.launch_persistent_context(profile, executable_path=executable, args=arguments)
            page = context.pages[0]
        except Error as error:
            raise Unavailable(f"{executable} did not start: {_launch_error(error.message)}") from None
        try:
            yield page
        finally:
            with suppress(Exception):  # the browser may have crashed
                context.close()


def browser_version(page: "Page") -> str:
    """Return the full version number of the browser that shows `page`."""
    product: str = page.context.new_cdp_session(page).send("Browser.getVersion")["product"]
    return product.partition("/")[2]


def _launch_error(log: str) -> str:
    """Return the first line of Playwright's error and the browser's last three, which may name a missing library."""
    errors = dict.fromkeys(line.partition("[err]")[2].strip() for line in log.splitlines() if "[err]" in line)
    return "\n".join([log.partition("\n")[0], *list(errors)[-3:]])


@contextmanager
def _short_path(folder: str) -> Iterator[str]:
    """Yield a path to `folder` that leaves room for the name of Chromium's socket.

    If the folder's own path is too long, that is a symbolic link in a private folder under /tmp, so the data stays
    where the user wants it. Only on Linux does Chromium put its socket under TMPDIR.
    """
    if sys.platform != "linux" or len(os.fsencode(folder)) <= _MAX_TMPDIR_LENGTH or not os.access("/tmp", os.W_OK):
        yield folder
        return
    with ScratchFolder("/tmp") as short:
        os.symlink(folder, link := os.path.join(short.path, "tmp"))
        yield link
