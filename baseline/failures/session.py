"""A worker session: running cases in one backend process, and confirming failures in fresh ones."""

import contextlib
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol
from weakref import WeakSet

from ..backends.catalog import Launch
from ..backends.protocol import Reply
from ..backends.worker import DEFAULT_TIMEOUT, BackendDown, Worker
from ..fixtures.case import Case
from .minimizing import minimize
from .private_paths import hide_paths
from .trial import Trial
from .verdict import CRASHES

_MAX_HISTORY_CASES = 4096
_MAX_HISTORY_BYTES = 1 << 27
_BYTES_PER_LISTED_VALUE = 64  # as parsed JSON
_MAX_REPLAYS = 40  # each needs a fresh worker
_MIN_REPLAY_TIMEOUT = 5.0  # seconds


class CaseSource(Protocol):
    """Something that can make a case again, such as its entry in a fixture file. A history holds these."""

    @property
    def listed_values(self) -> int:
        """The number of tensor elements that it holds as parsed JSON."""

    def decode(self) -> Case:
        """Return the case."""


@dataclass(frozen=True, slots=True)
class _InMemory:
    """The source of a case that exists nowhere else."""

    case: Case
    listed_values = 0

    def decode(self) -> Case:
        return self.case


@dataclass(frozen=True, slots=True)
class Confirmation:
    """What came of trying a failed case again in fresh workers."""

    alone: Trial  # the case as the first one in a fresh worker
    failure: Trial | None  # the failure as it was reproduced, or None if it was not
    earlier: Sequence[CaseSource] = ()  # the cases that had to run first, in order


class Session:
    """A backend's worker process, with the history of the cases that it has run since it started.

    Use it as a context manager: leaving the block ends every process that it started.
    """

    def __init__(self, launch: Launch, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.launch, self.timeout = launch, timeout
        self.engine: dict[str, Any] = {}  # the backend's description of itself, once a case has run
        self.operators = launch.only or None  # those that the backend may be sent, or None for all
        self.extension_types = frozenset[str]()  # those that the backend lists, once it has started
        self._workers: WeakSet[Worker] = WeakSet()
        self._history: deque[tuple[CaseSource, int]] = deque()
        self._history_bytes = 0
        self._ran_ahead: deque[Trial] = deque()
        self._is_closed = self._has_crashed = False
        self._worker = self.new_worker()
        self._spare: Worker | None = None

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self.close(grace=0 if error_type else 2)

    def close(self, grace: float = 0) -> None:
        """End all workers, giving each `grace` seconds to exit. Another thread may call it to interrupt a case."""
        self._is_closed = True
        for worker in list(self._workers):
            worker.close(grace)

    def new_worker(self) -> Worker:
        """Return a worker that has not started, and that ends with the session at the latest."""
        self._workers.add(worker := Worker(self.launch, self.timeout))
        worker.declared = self.operators
        if self._is_closed:
            raise BackendDown("the run has been stopped")
        return worker

    @contextlib.contextmanager
    def fresh_worker(self) -> Iterator[Worker]:
        """Give a second worker, whose engine has run nothing. If the backend can be reset, one process serves all."""
        worker, self._spare = self._spare or self.new_worker(), None
        worker.timeout = self.timeout
        try:
            yield worker
            worker.reset(grace=2)
        except BaseException:
            worker.close()
            raise
        self._spare = worker

    def learn_operators(self) -> bool:
        """Start the backend, and return whether `operators` is now final. If not, it is so after the first case."""
        if self.launch.is_built_in:
            return True
        is_final = self._worker.await_engine_line()
        self._learn_from(self._worker)
        return is_final

    def restart(self) -> None:
        """End the worker's process. The next case starts another."""
        self._worker.close()
        self._worker = self.new_worker()
        self._ran_ahead.clear()
        self._forget(len(self._history))

    def reset(self) -> None:
        """Make the worker fresh, so that what earlier cases did to it cannot affect later ones."""
        self._worker.reset()
        self._ran_ahead.clear()
        self._forget(len(self._history))

    def run_ahead(self, cases: Sequence[Case]) -> None:
        """Run cases up to any crash, and then judge and measure them all. Call `run` for each of them next, in order.

        `run` then returns those trials, unless the worker has been reset since. Doing one step for many small cases is
        quicker than doing all steps for each, since an engine evicts the other steps' code from the CPU's caches.
        """
        self._worker.timeout, replies = self.timeout, []
        for case in cases:
            replies.append(self._replies_of(self._worker, case))
            if replies[-1][-1].kind.is_fatal:
                break
        self._ran_ahead = deque(Trial.of(case, each, measure=True) for case, each in zip(cases, replies))

    def run(
        self, case: Case, *, source: CaseSource | None = None, measure: bool = False, timeout: float | None = None
    ) -> Trial:
        """Run a case and judge it. To save memory, the history keeps `source` in place of the case if it is given."""
        if self._has_crashed:  # not done at the crash, because confirming the crash needs the history
            self._forget(len(self._history))
        self._worker.timeout = timeout or self.timeout
        trial = self._ran_ahead.popleft() if self._ran_ahead else self._run_on(self._worker, case, measure)
        self._has_crashed = trial.replies[-1].kind.is_fatal
        size = source.listed_values * _BYTES_PER_LISTED_VALUE if source else bytes_of(case)
        self._history.append((source or _InMemory(case), size))
        self._history_bytes += size
        self._forget(len(self._history) - _MAX_HISTORY_CASES)
        while self._history_bytes > _MAX_HISTORY_BYTES and len(self._history) > 2:
            self._forget(1)
        return trial

    def earlier_cases(self) -> list[CaseSource]:
        """Return what the worker had run before the latest case, oldest first."""
        return [source for source, _ in self._history][:-1]

    def confirm(self, failed: Trial, history: Sequence[CaseSource] = ()) -> Confirmation:
        """Try to reproduce a failure in a fresh worker: alone, or else after as few cases of `history` as it needs.

        Unless the case fails alone, the session's own worker may be damaged, so it is reset.
        """
        failing = (failed.verdict.status, *CRASHES)
        with self.fresh_worker() as worker:
            worker.start()
            start = time.monotonic()
            alone = self._run_on(worker, failed.case)
            # The case is now known to be quick, so a replay need not wait long for a hang.
            timeout = min(self.timeout, max(_MIN_REPLAY_TIMEOUT, 20 * (time.monotonic() - start)))
        if alone.verdict.status in failing:
            return Confirmation(alone, alone)
        self.reset()
        failures = []

        def fails_after(earlier: Sequence[CaseSource]) -> bool:
            with self.fresh_worker() as worker:
                for source in earlier:
                    self._run_on(worker, source.decode())
                worker.timeout = timeout
                trial = self._run_on(worker, failed.case)
            if trial.verdict.status in failing:
                failures.append(trial)
            return trial.verdict.status in failing

        length = 1
        while history and not fails_after(history[-length:]) and length < len(history):  # the cause is usually recent
            length *= 4
        if not failures:
            return Confirmation(alone, None)
        earlier = minimize(history[-length:], fails_after, _MAX_REPLAYS)
        return Confirmation(alone, failures[-1], earlier)

    @property
    def title(self) -> str:
        """The engine's name, version and settings on one line."""
        return engine_title(self.launch.title, self.engine)

    def _run_on(self, worker: Worker, case: Case, measure: bool = False) -> Trial:
        return Trial.of(case, self._replies_of(worker, case), measure=measure)

    def _replies_of(self, worker: Worker, case: Case) -> list[Reply]:
        try:
            return worker.run_all(case.graph, [run.inputs for run in case.later_runs])
        finally:
            self._learn_from(worker)

    def _learn_from(self, worker: Worker) -> None:
        self.engine.update(worker.engine)
        self.operators = worker.operators
        self.extension_types |= worker.extension_types

    def _forget(self, count: int) -> None:
        """Drop the oldest `count` cases from the history."""
        for _ in range(count):
            self._history_bytes -= self._history.popleft()[1]


def bytes_of(case: Case) -> int:
    """Return about how much memory a case takes. An output element may have an 8-byte error bound."""
    outputs = sum(x.values.nbytes + 8 * x.values.size for x in (case.expected or {}).values())
    return outputs + sum(array.nbytes for array in case.graph.inputs.values())


def engine_title(backend: str, engine: Mapping[str, Any]) -> str:
    """Return an engine's name, version and settings on one line. `backend` is the name to use if it gives none."""
    words = [str(engine.get("name") or backend), str(engine.get("version", ""))]
    settings = engine.get("settings")
    if isinstance(settings, dict) and (given := [f"{key}={value}" for key, value in settings.items() if value]):
        words.append(f"({', '.join(given)})")
    return hide_paths(" ".join(filter(None, words)))
