"""Running parts of a search in other threads. Most of their time is spent in NumPy or in waiting for a backend."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

Result = TypeVar("Result")


class SerialQueue:
    """Runs actions one after another, in a daemon thread that exists only while there are some.

    A ThreadPoolExecutor would make an interrupted command wait for the running action, which can take minutes.
    """

    def __init__(self) -> None:
        self._waiting = deque[tuple[Callable[[], Any], Future[Any]]]()  # the first is running
        self._lock = threading.Lock()

    def submit(self, action: Callable[[], Result]) -> Future[Result]:
        """Add an action, and return the future of its result."""
        with self._lock:
            self._waiting.append((action, future := Future[Result]()))
            if len(self._waiting) == 1:
                threading.Thread(target=self._run, daemon=True).start()
        return future

    def _run(self) -> None:
        while True:
            action, future = self._waiting[0]
            try:
                future.set_result(action())
            except BaseException as error:
                future.set_exception(error)
            with self._lock:
                self._waiting.popleft()
                if not self._waiting:
                    return


def in_background(action: Callable[[], Result]) -> Future[Result]:
    """Start an action in a thread of its own."""
    return SerialQueue().submit(action)


def finished(result: Result) -> Future[Result]:
    """Return a future that already holds this result."""
    future = Future[Result]()
    future.set_result(result)
    return future


def has_result(future: Future[Any]) -> bool:
    """Return whether a future's action has ended without an exception."""
    return future.done() and not future.exception()
