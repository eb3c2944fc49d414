"""A fork server, which replaces a worker without the cost of starting Python and importing the engine again.

The server never runs the engine. It forks one child at a time, which takes over the protocol's pipes. If the child
exits during a request, the server answers {"exited": STATUS}, and forks the next child at the next "reset" request.
"""

import contextlib
import enum
import faulthandler
import gc
import mmap
import os
import signal
from collections.abc import Callable
from typing import IO, NoReturn

from .stderr_tail import END_OF_STDERR
from .wire import frame


class Forking(enum.StrEnum):
    """When a worker process forks, if the system is Linux. Elsewhere, system libraries may not survive a fork."""

    NEVER = enum.auto()
    BEFORE_IMPORT = enum.auto()  # of the backend's module, which may start threads or open a device
    AFTER_IMPORT = enum.auto()


def fork_children(requests: IO[bytes], replies: IO[bytes]) -> Callable[[bool], None]:
    """Become the fork server. This returns only in a child, with a function by which it says whether it owes a reply.

    If a child exits at any other time, half of a message may be left in a pipe, so the server exits in the same way.
    """
    owes_reply = mmap.mmap(-1, 1)  # shared with the children

    def set_owes_reply(value: bool) -> None:
        owes_reply[0] = value

    gc.freeze()  # or a child's garbage collector would touch, and so copy, every page
    while child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if not owes_reply[0]:
            _exit_with(status)
        set_owes_reply(False)
        with contextlib.suppress(OSError):
            os.write(2, END_OF_STDERR)
            frame({"exited": status}).write(replies)
        if not requests.readline():
            _exit_with(0)
    return set_owes_reply


def _exit_with(status: int) -> NoReturn:
    """Exit with this status or, if it is negative, by that signal."""
    if status < 0:
        faulthandler.disable()
        if status != -signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    os._exit(status)
