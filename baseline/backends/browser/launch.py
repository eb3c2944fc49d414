"""Starting a browser with WebNN switched on, and opening a page in a secure context."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from ...support.shell import command_line, split_command
from ..interface import Unavailable
from .scratch import ScratchFolder

if TYPE_CHECKING:
    from playwright.sync_api import Page

_FEATURES = "--enable-features="
_WEBNN = "WebMachineLearningNeuralNetwork"
_OFFLINE = ("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic")
# WebNN needs a secure context, which loopback is. Playwright answers the request itself, so no port is opened.
_PAGE_ADDRESS = "http://127.0.0.1/baseline"
_PAGE = "<!doctype html><input type=file>"  # the way in for large tensors
# In bytes. Chromium binds a Unix socket up to 53 bytes below its temporary folder, and such a path has at most 107.
_MAX_TMPDIR_LENGTH = 50


def webnn_flags(flags: str) -> list[str]:
    """A browser heeds only its last --enable-features, so the user's are merged with WebNN's."""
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
def open_page(executable: str, flags: str = "", scratch: ScratchFolder | None = None) -> Iterator["Page"]:
    from playwright.sync_api import Error, sync_playwright  # an extra

    arguments = [*_OFFLINE, *webnn_flags(flags)]
    with ExitStack() as stack:
        scratch = scratch or stack.enter_context(ScratchFolder())
        with _temporary_files_in(stack.enter_context(_short_path(scratch.path))):
            playwright = stack.enter_context(sync_playwright())
        try:
            # Any other context is incognito, where Chromium keeps no weights file, and refuses a constant over 128 MiB.
            profile = os.path.join(scratch.path, "profile")
            context = playwright.chromium.launch_persistent_context(profile, executable_path=executable, args=arguments)
            page = context.pages[0]
            page.route(_PAGE_ADDRESS, lambda route: route.fulfill(body=_PAGE, content_type="text/html"))
            page.goto(_PAGE_ADDRESS)
        except Error as error:
            raise Unavailable(f"{executable} did not start: {_launch_problem(error.message)}") from None
        try:
            yield page
        finally:
            with suppress(Exception):  # it may have died already
                context.close()


def browser_version(page: "Page") -> str:
    product: str = page.context.new_cdp_session(page).send("Browser.getVersion")["product"]
    return product.partition("/")[2]


def _launch_problem(log: str) -> str:
    """Playwright's first line, and the last things the browser said, such as a missing library."""
    said = dict.fromkeys(line.partition("[err]")[2].strip() for line in log.splitlines() if "[err]" in line)
    return "\n".join([log.partition("\n")[0], *list(said)[-3:]])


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


@contextmanager
def _temporary_files_in(folder: str) -> Iterator[None]:
    """Playwright's driver, and the browser after it, take the place for profiles from the environment."""
    before = {name: os.environ.get(name) for name in ("TMPDIR", "TEMP", "TMP")}
    os.environ.update(dict.fromkeys(before, folder))
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
