"""Sharing the work of a search among several workers of one backend."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import cycle

from .engine import Engine
from .judging import Judge
from .threads import Result, SerialQueue, finished


class Helpers:
    """Judges for the further workers of a backend, each with a thread. If there are none, `judge` does their work.

    Tasks go to them in turn, and not to whichever is free. So each worker gets the same requests on every run, and a
    fault that depends on earlier requests shows in the same place.
    """

    def __init__(self, judge: Judge, engines: Sequence[Engine]) -> None:
        self.count, self._judge = len(engines), judge
        self._turns = cycle([(judge.on(engine), SerialQueue()) for engine in engines])

    def submit(self, task: Callable[[Judge], Result]) -> Future[Result]:
        """Give a task to the next helper, and return the future of its result. Without helpers, do it now."""
        if self.count:
            judge, queue = next(self._turns)
            return queue.submit(partial(task, judge))
        return finished(task(self._judge))
