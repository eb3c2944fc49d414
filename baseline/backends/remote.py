"""The main program of a worker that --python starts, perhaps in an emulator, in a container or on another machine.

Its one argument, which `interpreter.py` encodes, names the backend. All else arrives on standard input.
"""

import contextlib
import os
import platform
import select
import stat
import subprocess
import sys
import time

from ..support.errors import InputError
from .catalog import forking_of, is_node_backend, launch_backend, outdated_package_message, python_target
from .forking import Forking
from .interpreter import decode_argument
from .serve import serve
from .wire import frame

_EXIT_TIMEOUT = 5  # seconds that a worker may take to exit after its input has been closed


def main(argument: str) -> None:
    """Serve the backend that `argument` names, or write an "unavailable" line that says why it cannot be."""
    try:
        name, settings = decode_argument(argument)
        if stat.S_ISCHR(os.fstat(0).st_mode) or _input_is_closed():
            raise InputError("its standard input is closed or is a terminal; give docker -i and no -t, and ssh no -n")
        _exit_when_abandoned()
        if is_node_backend(name):
            argv = launch_backend(name, settings).argv
            sys.exit(subprocess.call(argv)) if sys.platform == "win32" else os.execv(argv[0], argv)
        target = python_target(name)
    except InputError as error:
        frame({"unavailable": str(error)}).write(sys.stdout.buffer)
        return
    serve(
        target,
        settings,
        forking_of(name, otherwise=Forking.BEFORE_IMPORT),
        reported={"machine": platform.machine()},
        explain=lambda reason: outdated_package_message(name) or reason,
    )


def _input_is_closed(timeout: float = 0) -> bool:
    """Return whether the other end of standard input is closed within `timeout` seconds. Nothing is read."""
    if sys.platform == "win32":
        return False
    poll = select.poll()
    poll.register(0, select.POLLHUP | getattr(select, "POLLRDHUP", 0))
    return bool(poll.poll(1000 * timeout))


def _exit_when_abandoned() -> None:
    """Fork a process that kills this one and its descendants if it still runs long after its input was closed.

    After a time-out the runner can kill only the local end, such as ssh, and an engine that hangs would run for ever.
    """
    worker = os.getpid()
    if sys.platform == "win32" or os.fork():
        return
    try:
        os.closerange(1, 3)  # the runner must see the worker's output end
        while os.getppid() == worker and not _input_is_closed(0.5):
            pass
        deadline = time.monotonic() + _EXIT_TIMEOUT
        while os.getppid() == worker and time.monotonic() < deadline:
            time.sleep(0.05)
        if os.getppid() == worker:
            _kill_family(worker)
    finally:
        os._exit(0)


def _kill_family(pid: int) -> None:
    """Kill a process and its descendants, except for the calling one."""
    import psutil

    root = psutil.Process(pid)
    for process in (*root.children(recursive=True), root):
        if process.pid != os.getpid():
            with contextlib.suppress(psutil.Error):
                process.kill()


if __name__ == "__main__":
    main(sys.argv[1])
