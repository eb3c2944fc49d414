"""A child process with time limits on its pipes, which can be stopped together with all its descendants."""

import contextlib
import os
import queue
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import IO, TypeAlias, cast

import psutil

from ..support.chunks import Chunks
from .stderr_tail import END_OF_STDERR, StderrTail
from .watchdog import OWN_PROCESS_GROUP, Watchdog, kill_all

_POLL_INTERVAL = 0.25  # seconds; waits are short because on Windows Ctrl-C does not interrupt them
_MAX_START_UP_WAIT = 3.0  # seconds
_LARGE_PIPE = 1 << 20  # bytes; the most that Linux usually allows

_Task: TypeAlias = tuple[Chunks, Callable[[IO[bytes]], bytes]]  # bytes to write, and a function that reads


def python_module(module: str, *arguments: str) -> tuple[str, ...]:
    """Return a command line that runs one of this package's modules, whether or not the package is installed."""
    start = "import runpy, sys; sys.path.append(sys.argv.pop(1)); runpy.run_module(sys.argv.pop(1), None, '__main__')"
    # -P: a user's json.py or onnx/ in the working directory must not shadow the real one.
    return sys.executable, "-P", "-c", start, str(Path(__file__).resolve().parents[2]), module, *arguments


class Process:
    """A running child process. Its attribute `stderr` keeps the end of its standard error."""

    def __init__(self, argv: Sequence[str]) -> None:
        pipe = subprocess.PIPE
        self._watchdog = Watchdog()
        try:
            # With its own process group, one signal also ends everything that the child started.
            self._child = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, **OWN_PROCESS_GROUP)
        except BaseException:
            self._watchdog.stop()
            raise
        self._stdin, self._stdout = cast(IO[bytes], self._child.stdin), cast(BufferedReader, self._child.stdout)
        self._root: list[psutil.Process] = []
        with contextlib.suppress(psutil.Error):  # outside Linux, psutil may not find a child that has exited
            self._root.append(psutil.Process(self._child.pid))
        self._watchdog.watch(self._root)
        self._tasks: queue.SimpleQueue[_Task | None] = queue.SimpleQueue()
        self._results: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.stderr = StderrTail()
        self._stderr_ended = threading.Event()
        self._descendants: set[psutil.Process] = set()
        self._stop_lock = threading.RLock()
        self._stopped = False
        # Only daemon threads block on the pipes, so that a stuck child cannot block the caller.
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()
        threading.Thread(target=self._run_tasks, daemon=True).start()

    def exchange(self, parts: Chunks, max_bytes: int, timeout: float) -> bytes | None:
        """Write `parts` to the child, and return the next line of its output, or None after `timeout` seconds.

        The line has no final newline if the output ended, or if it reached `max_bytes`.
        """
        if parts:
            self.stderr.begin_request()
        deadline = time.monotonic() + timeout
        # Going through the I/O thread adds a fifth to a small case's time, so it is avoided while nothing can block.
        with self._stop_lock, contextlib.suppress(OSError, ValueError):  # that thread reports a closed pipe
            is_small = sys.platform != "win32" and 0 < sum(map(len, parts)) <= select.PIPE_BUF
            if is_small and not self._stopped and select.select([], [self._stdin], [], 0)[1]:
                os.write(self._stdin.fileno(), b"".join(parts))
                parts = ()
                if b"\n" in self._peek(min(timeout, _POLL_INTERVAL)):
                    return self._stdout.readline(max_bytes)
        return self._submit((parts, lambda stream: stream.readline(max_bytes)), deadline - time.monotonic())

    def _peek(self, timeout: float) -> bytes:
        """Return some of the output that arrives within `timeout` seconds, without consuming it. Not for Windows."""
        return self._stdout.peek() if select.select([self._stdout], [], [], timeout)[0] else b""

    def read(self, count: int, timeout: float) -> bytes | None:
        """Return the next `count` bytes of output, or fewer if it ends, or None after `timeout` seconds."""
        return self._submit(((), lambda stream: stream.read(count)), timeout)

    def first_line(self) -> bytes:
        """Wait until the child has started up, and return the line that it wrote unasked, without consuming it.

        Start-up counts as over once the child and its descendants sleep. On Windows the result is always empty.
        """
        deadline, idle_checks = time.monotonic() + _MAX_START_UP_WAIT, 0
        while sys.platform != "win32" and idle_checks < 3 and time.monotonic() < deadline:
            if output := self._peek(0.01):
                return output.partition(b"\n")[0]
            idle_checks += 1
            with contextlib.suppress(psutil.Error):
                family = (each for root in self._root for each in chain([root], root.children(recursive=True)))
                is_idle = all(each.status() in (psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE) for each in family)
                idle_checks = idle_checks if is_idle else 0
        return b""

    def _submit(self, task: _Task, timeout: float) -> bytes | None:
        """Give a task to the I/O thread, and return what it read, or None after `timeout` seconds."""
        self._tasks.put(task)
        deadline = time.monotonic() + timeout
        while True:
            try:
                return self._results.get(timeout=min(max(deadline - time.monotonic(), 0), _POLL_INTERVAL))
            except queue.Empty:
                if time.monotonic() >= deadline:
                    return None

    def take_stderr(self) -> StderrTail:
        """Return the standard error of a fork server's child that has exited, and start afresh for the next child."""
        self._stderr_ended.wait(1)
        self._stderr_ended.clear()
        ended, self.stderr = self.stderr, StderrTail()
        return ended

    def record_descendants(self) -> None:
        """Record the child's current descendants, so that they can be killed even if the child exits first."""
        with self._stop_lock, contextlib.suppress(psutil.Error):
            if not self._stopped:
                found = {child for root in self._root for child in root.children(recursive=True)} - self._descendants
                self._descendants |= found
                self._watchdog.watch(found)

    def stop(self, grace: float = 0) -> int | None:
        """Close the child's input, wait up to `grace` seconds, and kill it and its descendants.

        Returns the exit status if the child exited by itself, and otherwise None.
        """
        with self._stop_lock:
            if self._stopped:
                return None
            self.record_descendants()
            self._tasks.put(None)
            try:
                return self._child.wait(grace)
            except subprocess.TimeoutExpired:
                return None
            finally:
                self._kill()
                self._stopped = True

    def _kill(self) -> None:
        kill_all(self._child.pid, [*self._root, *self._descendants])
        self._child.wait()
        self._watchdog.stop()
        self._results.put(b"")
        self._stderr_reader.join(1)

    def _run_tasks(self) -> None:
        """Write and read for each task in turn. At the end, discard the output, so that the child can exit."""
        stdin, stdout = self._stdin, self._stdout
        while (task := self._tasks.get()) is not None:
            if sum(map(len, task[0])) > _LARGE_PIPE:
                _enlarge(stdin)
                _enlarge(stdout)
            # A closed pipe raises EPIPE, or EINVAL on Windows. The read below then reports the end of the output.
            with contextlib.suppress(OSError):
                stdin.writelines(task[0])
                stdin.flush()
            self._results.put(task[1](stdout))
        with contextlib.suppress(OSError):
            stdin.close()
        with stdout:
            while stdout.read(1 << 16):
                pass

    def _read_stderr(self) -> None:
        with cast(IO[bytes], self._child.stderr) as stream:
            while chunk := os.read(stream.fileno(), 1 << 16):
                self.stderr.add(chunk.removesuffix(END_OF_STDERR))
                if chunk.endswith(END_OF_STDERR):
                    self._stderr_ended.set()


def _enlarge(pipe: IO[bytes]) -> None:
    """Give a pipe a larger buffer on Linux, so that its two processes take turns less often. The system may refuse."""
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _LARGE_PIPE)
