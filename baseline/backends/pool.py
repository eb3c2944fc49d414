"""A pool of helper processes, which lets baseline's own Python code use several cores.

Tasks go to the helpers, and their results come back, as pickles over pipes. Unlike `multiprocessing`, the pool streams
a task's results, lets helpers clean up after Ctrl-C, and imports nothing from the working directory. Run as a script,
this file is a helper.
"""

import _thread
import contextlib
import enum
import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import IO, Any, TypeAlias, TypeVar, cast

import psutil

from ..support.errors import InputError
from .interface import usable_cores
from .process import python_module
from .watchdog import OWN_PROCESS_GROUP

Task = TypeVar("Task")
Item = TypeVar("Item")
# Called once in each helper. Its context manager gives the function that turns a task into results.
Setup: TypeAlias = Callable[[], AbstractContextManager[Callable[[Task], Iterable[Item]]]]

_BYTES_PER_JOB, _BYTES_PER_LARGE_JOB = 1 << 29, 1 << 31  # for a helper with its worker
_TASKS_AHEAD = 8  # for each helper, so that one slow task does not leave the others idle
_FLUSH_INTERVAL = 0.2  # seconds for which a helper may collect results before it sends them
_POLL_INTERVAL = 0.25  # seconds; waits are short because on Windows Ctrl-C does not interrupt them
_EXIT_TIMEOUT = 10.0  # seconds
# A helper has one core. OpenBLAS would start a thread for each core in each of them.
BLAS_THREADS = "OPENBLAS_NUM_THREADS"


class Wait(enum.Enum):
    """A stand-in for a task that cannot be made until the results of the oldest running task have been used."""

    FOR_OLDEST = enum.auto()


def affordable_jobs(*, has_large_tensors: bool = False) -> int:
    """Return the number of usable cores, or fewer if there is not enough free memory for a job on each."""
    needed = _BYTES_PER_LARGE_JOB if has_large_tensors else _BYTES_PER_JOB
    return max(1, min(usable_cores(), psutil.virtual_memory().available // needed))


def run_tasks(setup: Setup[Task, Item], tasks: Iterable[Task | Wait], jobs: int) -> Generator[Item, None, None]:
    """Run tasks in `jobs` helpers, and yield their results in order. Closing the generator ends the helpers.

    Each helper gets its tasks in order. An exception from a task is raised here. After Ctrl-C, the results that are
    finished are yielded first. With one job, the tasks run in this process.
    """
    if jobs == 1:
        with setup() as work:
            for task in tasks:
                yield from () if isinstance(task, Wait) else work(task)
        return
    waiting: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
    running: deque[_Job] = deque()
    helpers: list[_Helper] = []
    try:
        pickled = pickle.dumps(setup)
        for task in tasks:
            if not isinstance(task, Wait):
                running.append(_Job(task))
                waiting.put(running[-1])
                if len(helpers) < jobs:
                    helpers.append(_Helper(pickled, waiting))
            if isinstance(task, Wait) or len(running) >= _TASKS_AHEAD * jobs:
                yield from running[0].results()
                running.popleft()
        while running:
            yield from running[0].results()
            running.popleft()
    except KeyboardInterrupt:
        _stop(helpers, waiting)
        for job in running:
            yield from job.finished_results()
        raise
    finally:
        _stop(helpers, waiting)


class _Job:
    """A task with the messages that have come for it: lists of results, and then None or an exception."""

    def __init__(self, task: object) -> None:
        self.request = pickle.dumps(task)
        self.messages: queue.SimpleQueue[list[Any] | BaseException | None] = queue.SimpleQueue()

    def results(self) -> Iterator[Any]:
        """Yield the task's results as they come."""
        while True:
            try:
                message = self.messages.get(timeout=_POLL_INTERVAL)
            except queue.Empty:
                continue
            if message is None:
                return
            if isinstance(message, BaseException):
                raise message
            yield from message

    def finished_results(self) -> Iterator[Any]:
        """Yield the results that have come, without waiting."""
        while not self.messages.empty():
            if isinstance(message := self.messages.get(), list):
                yield from message


class _Helper:
    """A helper process, with the thread that gives it waiting jobs and collects their results."""

    def __init__(self, setup: bytes, waiting: "queue.SimpleQueue[_Job | None]") -> None:
        added = {} if BLAS_THREADS in os.environ else {BLAS_THREADS: "1"}
        argv, pipe = python_module(__name__, *added), subprocess.PIPE
        self.process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, env=os.environ | added, **OWN_PROCESS_GROUP)
        self.requests = cast(IO[bytes], self.process.stdin)
        self.thread = threading.Thread(target=self._feed, args=(setup, waiting), daemon=True)
        self.thread.start()

    def _feed(self, setup: bytes, waiting: "queue.SimpleQueue[_Job | None]") -> None:
        with cast(IO[bytes], self.process.stdout) as replies:
            while job := waiting.get():
                try:
                    self.requests.write(setup + job.request)
                    self.requests.flush()
                    setup = b""
                    while isinstance(message := pickle.load(replies), list):
                        job.messages.put(message)
                except Exception:  # a closed pipe raises many kinds
                    message = InputError("a helper process ended early; if memory ran out, give a smaller --jobs")
                job.messages.put(message)
                if message is not None:
                    return


def _stop(helpers: list[_Helper], waiting: "queue.SimpleQueue[_Job | None]") -> None:
    """End the helpers by closing their input, and kill any that does not exit in time."""
    for helper in helpers:
        waiting.put(None)
        with contextlib.suppress(OSError):
            helper.requests.close()
    deadline = time.monotonic() + _EXIT_TIMEOUT
    for helper in helpers:
        try:
            helper.process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            helper.process.kill()
            helper.process.wait()
        helper.thread.join(1)


class _Server:
    """The helper's side. A running task is interrupted when the input ends, as it does if the parent is killed."""

    def __init__(self) -> None:
        self._replies = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._results: list[Any] = []
        self._is_busy = self._has_ended = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._interrupt)
        threading.Thread(target=self._read, args=(os.fdopen(os.dup(0), "rb"),), daemon=True).start()

    def serve(self) -> None:
        """Run tasks until the input ends or one of them raises an exception, which is then sent to the parent."""
        try:
            if (setup := self._requests.get()) is None:
                return
            gc.freeze()  # the garbage collector need not scan the imported modules again and again
            with setup() as work:
                while (task := self._requests.get()) is not None:
                    self._run(work, task)
        except BaseException as error:
            self._is_busy = False
            error.add_note(traceback.format_exc())
            with contextlib.suppress(OSError):
                self._send(error)

    def _run(self, work: Callable[[Any], Iterable[Any]], task: Any) -> None:
        self._is_busy, last_sent = True, time.monotonic()
        if self._has_ended:
            raise KeyboardInterrupt
        for result in work(task):
            self._results.append(result)
            if time.monotonic() > last_sent + _FLUSH_INTERVAL:
                self._send()
                last_sent = time.monotonic()
        self._is_busy = False
        self._send(None)

    def _send(self, *last: BaseException | None) -> None:
        """Send the results that have been collected, and then any message that ends the task."""
        data = b"".join(map(pickle.dumps, (self._results, *last)))
        self._results = []
        self._replies.write(data)
        self._replies.flush()

    def _read(self, requests: IO[bytes]) -> None:
        try:
            with contextlib.suppress(EOFError, pickle.UnpicklingError):
                while True:
                    self._requests.put(pickle.load(requests))
        finally:
            self._has_ended = True
            self._requests.put(None)
            _thread.interrupt_main()

    def _interrupt(self, *_: object) -> None:
        if self._is_busy:
            self._is_busy = False  # a second signal must not interrupt the clean-up
            raise KeyboardInterrupt


if __name__ == "__main__":
    for variable in sys.argv[1:]:  # NumPy has read it by now, and an engine must not inherit it
        del os.environ[variable]
    _Server().serve()
