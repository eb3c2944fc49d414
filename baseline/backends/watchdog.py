"""Ends a worker whose parent was killed. The worker may be hung or not ours, so it cannot be left to notice.

Run as a script, this is the watchdog: it waits for the parent's end of a pipe to close.
"""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterable
from typing import IO, Any, cast

import psutil

# Apart from us, so that Ctrl-C does not reach it. Each system ignores the other's way.
APART: dict[str, Any] = {"start_new_session": True, "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)}


class Watchdog:
    def __init__(self) -> None:
        quiet = subprocess.DEVNULL
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, **APART
        )
        self._lifeline = cast(IO[bytes], self._process.stdin)

    def watch(self, processes: Iterable[psutil.Process]) -> None:
        """The first ever given is the worker."""
        for process in processes:
            with contextlib.suppress(psutil.Error, OSError):
                os.write(self._lifeline.fileno(), f"{process.pid} {process.create_time()!r}\n".encode())

    def dismiss(self) -> None:
        self._process.kill()
        self._process.wait()
        self._lifeline.close()


def kill_all(leader: int, known: Iterable[psutil.Process]) -> None:
    """The leader's process group, the known processes, and their descendants."""
    doomed = set(known)
    for process in list(doomed):
        with contextlib.suppress(psutil.Error):
            doomed.update(process.children(recursive=True))
    if hasattr(os, "killpg"):
        with contextlib.suppress(OSError):
            os.killpg(leader, signal.SIGKILL)
    for process in doomed:
        with contextlib.suppress(psutil.Error):
            process.kill()


def _watch() -> None:
    births = [line.split() for line in sys.stdin]
    alive = []
    for pid, birth in births:
        with contextlib.suppress(psutil.Error):
            if abs((process := psutil.Process(int(pid))).create_time() - float(birth)) < 2:  # or the id was reused
                alive.append(process)
    if births:
        kill_all(int(births[0][0]), alive)


if __name__ == "__main__":
    _watch()
