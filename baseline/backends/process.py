"""A child process that exchanges lines, and that can always be stopped, with everything it started."""

import contextlib
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, TypeAlias, cast

import psutil

from .stderr_tail import LastWords
from .watchdog import APART, Watchdog, kill_all

_LONGEST_WAIT = 0.25  # seconds: on Windows, Ctrl-C does not interrupt a wait for a lock

_Order: TypeAlias = tuple[Sequence[bytes], Callable[[IO[bytes]], bytes]]  # what to write, and how to read


def python_module(module: str, *arguments: str) -> tuple[str, ...]:
    """A command that runs one of this package's modules, whether or not the package is installed."""
    start = "import runpy, sys; sys.path.append(sys.argv.pop(1)); runpy.run_module(sys.argv.pop(1), None, '__main__')"
    # -P: a user's json.py or onnx/ in the working directory must not shadow the real one.
    return sys.executable, "-P", "-c", start, str(Path(__file__).resolve().parents[2]), module, *arguments


class Process:
    def __init__(self, argv: Sequence[str]) -> None:
        pipe = subprocess.PIPE
        self._watchdog = Watchdog()
        try:
            # Its own session also lets one signal reach the whole group.
            self._child = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, **APART)
        except BaseException:
            self._watchdog.dismiss()
            raise
        self._root: list[psutil.Process] = []
        with contextlib.suppress(psutil.Error):  # outside Linux, one that has already exited may not be found
            self._root.append(psutil.Process(self._child.pid))
        self._watchdog.watch(self._root)
        self._orders: queue.SimpleQueue[_Order | None] = queue.SimpleQueue()
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._last_words = LastWords()
        self._descendants: set[psutil.Process] = set()
        self._stopping = threading.Lock()
        self._stopped = False
        # Daemon threads do all the blocking, so that no pipe can hold up the run.
        self._drain = threading.Thread(target=self._keep_end_of_stderr, daemon=True)
        self._drain.start()
        threading.Thread(target=self._converse, daemon=True).start()

    def exchange(self, parts: Sequence[bytes], longest: int, timeout: float) -> bytes | None:
        """Write `parts` and read a line. It lacks its newline if the output ended or ran on; None is a time-out."""
        if parts:
            self._last_words.begin_request()
        return self._await((parts, lambda stream: stream.readline(longest)), timeout)

    def read(self, count: int, timeout: float) -> bytes | None:
        """It is short if the output ended; None is a time-out."""
        return self._await(((), lambda stream: stream.read(count)), timeout)

    def _await(self, order: _Order, timeout: float) -> bytes | None:
        self._orders.put(order)
        deadline = time.monotonic() + timeout
        while True:
            try:
                return self._lines.get(timeout=min(max(deadline - time.monotonic(), 0), _LONGEST_WAIT))
            except queue.Empty:
                if time.monotonic() >= deadline:
                    return None

    def note_descendants(self) -> None:
        """Remember them now: if the child dies first, nothing leads to those that left its group."""
        with self._stopping:
            if not self._stopped:
                self._note_descendants()

    def _note_descendants(self) -> None:
        with contextlib.suppress(psutil.Error):
            found = {child for root in self._root for child in root.children(recursive=True)} - self._descendants
            self._descendants |= found
            self._watchdog.watch(found)

    def stop(self, grace: float = 0) -> int | None:
        """End the process. Returns its exit status, if it exited by itself within `grace` seconds."""
        with self._stopping:
            if self._stopped:
                return None
            self._note_descendants()
            self._orders.put(None)
            try:
                return self._child.wait(grace)
            except subprocess.TimeoutExpired:
                return None
            finally:
                self._kill()
                self._stopped = True

    @property
    def stderr(self) -> str:
        return self._last_words.end

    @property
    def cause(self) -> str:
        """The line of standard error, since the last request, that names why the process died."""
        return self._last_words.cause

    def _kill(self) -> None:
        kill_all(self._child.pid, [*self._root, *self._descendants])
        self._child.wait()
        self._watchdog.dismiss()
        self._lines.put(b"")
        self._drain.join(1)

    def _converse(self) -> None:
        stdin, stdout = cast(IO[bytes], self._child.stdin), cast(IO[bytes], self._child.stdout)
        while (order := self._orders.get()) is not None:
            with contextlib.suppress(OSError):  # if it has gone, the read says so
                stdin.writelines(order[0])
                stdin.flush()
            self._lines.put(order[1](stdout))
        with contextlib.suppress(OSError):
            stdin.close()
        with stdout:
            while stdout.read(1 << 16):
                pass

    def _keep_end_of_stderr(self) -> None:
        with cast(IO[bytes], self._child.stderr) as stream:
            while chunk := os.read(stream.fileno(), 1 << 16):
                self._last_words.add(chunk)
