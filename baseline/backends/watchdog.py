"""A helper process that kills a worker if the worker's parent is killed.

The worker cannot be trusted to exit by itself, because it may hang or be a user's program. The watchdog
reads process ids from a pipe, and kills those processes when the parent's end closes.
"""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterable
from typing import IO, Any, cast

import psutil

# Popen options that keep the terminal's Ctrl-C from reaching a child: the first for POSIX, the second for Windows.
OWN_PROCESS_GROUP: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}

# The watchdog is nearly always ended before it has anything to do, so it imports nothing until its input ends.
_START = "import sys; lines = list(sys.stdin); import runpy; runpy.run_path(sys.argv[1])['_kill_listed'](lines)"


class Watchdog:
    """The parent's handle on a watchdog process."""

    def __init__(self) -> None:
        quiet = subprocess.DEVNULL
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, __file__],
            stdin=subprocess.PIPE,
            stdout=quiet,
            stderr=quiet,
            **OWN_PROCESS_GROUP,
        )
        self._pipe = cast(IO[bytes], self._process.stdin)

    def watch(self, processes: Iterable[psutil.Process]) -> None:
        """Add processes for the watchdog to kill. The first one ever added must be the worker itself."""
        for process in processes:
            with contextlib.suppress(psutil.Error, OSError):
                os.write(self._pipe.fileno(), f"{process.pid} {process.create_time()!r}\n".encode())

    def stop(self) -> None:
        """End the watchdog without letting it kill anything."""
        self._process.kill()
        self._process.wait()
        self._pipe.close()


def kill_all(leader: int, known: Iterable[psutil.Process]) -> None:
    """Kill the process group of the process `leader`, the `known` processes, and the descendants of those."""
    targets = set(known)
    for process in list(targets):
        with contextlib.suppress(psutil.Error):
            targets.update(process.children(recursive=True))
    if hasattr(os, "killpg"):
        with contextlib.suppress(OSError):
            os.killpg(leader, signal.SIGKILL)
    for process in targets:
        with contextlib.suppress(psutil.Error):
            process.kill()


def _kill_listed(lines: list[str]) -> None:
    """Kill the processes that were listed on the watchdog's standard input."""
    watched = [line.split() for line in lines]
    alive = []
    for pid, start_time in watched:
        with contextlib.suppress(psutil.Error):
            # Another start time means that the id now belongs to another process.
            if abs((process := psutil.Process(int(pid))).create_time() - float(start_time)) < 2:
                alive.append(process)
    if watched:
        kill_all(int(watched[0][0]), alive)
