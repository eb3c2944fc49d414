"""Running cases on a backend's workers."""

import queue
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any
from weakref import WeakSet

from ..backends.catalog import Launch
from ..backends.worker import DEFAULT_TIMEOUT, BackendDown, Worker
from ..core.data_types import TYPES
from ..failures.confirming import REMEMBERED, confirm
from ..failures.private_paths import hide_paths
from ..failures.result import Result, result_of
from ..failures.verdict import CRASHES, DECLINED, Status, ask, gist
from ..fixtures.reading import Entry, core_suite
from ..ops import OPERATORS
from ..support.errors import InputError
from ..support.shell import command_line, escape_name
from .expectations import Expectations
from .selection import STORED_SUITE, Generated, Selected

_ALWAYS_CONFIRMED = 5  # new failures; after these, only each new kind
_REMEMBERED_VALUES = 1 << 21  # tensor elements that a worker's history may keep in memory


class _Seat:
    """A worker, and the cases that it has run since it started."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.history: deque[Selected] = deque()
        self.is_fresh = True
        self._values = 0

    def remember(self, entry: Selected) -> None:
        self.is_fresh = False
        self.history.append(entry)
        self._values += _values_held(entry)
        while len(self.history) > REMEMBERED or (self._values > _REMEMBERED_VALUES and len(self.history) > 1):
            self._values -= _values_held(self.history.popleft())


def _values_held(entry: Selected) -> int:
    return entry.listed_values if isinstance(entry, Entry) else 0


class Runner:
    """Use it as a context manager: leaving the block ends every process that it started."""

    def __init__(
        self,
        launch: Launch,
        timeout: float = DEFAULT_TIMEOUT,
        jobs: int = 1,
        expectations: Expectations | None = None,
        *,
        partial: bool = False,
    ) -> None:
        self.launch, self._timeout, self._jobs = launch, timeout, jobs
        self._partial = partial  # the engine does not claim WebNN, so nothing is required of it
        self.engine: dict[str, Any] = {}
        self._expectations = expectations or Expectations()
        self._workers: WeakSet[Worker] = WeakSet()
        self._idle: queue.LifoQueue[_Seat] = queue.LifoQueue()
        for _ in range(jobs):
            self._idle.put(_Seat(self._new_worker()))
        self._threads = ThreadPoolExecutor(jobs)
        self._core = core_suite()
        self._own_kinds: set[tuple[str, ...]] = set()  # of failure, seen in a fresh worker
        self._confirmed, self._stopping = 0, False

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._stopping = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        try:
            for worker in list(self._workers) if error_type is None else ():
                worker.close(grace=2)
        finally:
            for worker in list(self._workers):
                worker.close()

    def results(self, entries: Iterable[Selected]) -> Iterator[Result]:
        """In the order of the entries, with a bounded number in flight."""
        if self._jobs == 1:
            yield from map(self.run, entries)
            return
        pending: deque[Future[Result]] = deque()
        try:
            for entry in entries:
                pending.append(self._threads.submit(self.run, entry))
                while pending and (pending[0].done() or len(pending) >= 16 * self._jobs):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except KeyboardInterrupt:  # cases that finished behind a slow one have run too
            yield from [future.result() for future in pending if future.done() and not future.exception()]
            raise

    def run(self, entry: Selected) -> Result:
        seat = self._idle.get()
        try:
            result = self._try(seat.worker, entry)
            earlier: Sequence[Selected] = ()
            if self._wants_confirming(result) and not seat.is_fresh:
                earlier = self._confirm(entry, result, list(seat.history))
            known = self._expectations.known(result)
            if "after" in result or (known and known.restart):  # or the cases to come would be blamed too
                seat.worker.close()
                seat = _Seat(self._new_worker())
            elif result["status"] in CRASHES:
                seat = _Seat(seat.worker)
            elif result["status"] != Status.INVALID:
                seat.remember(entry)
        finally:
            self.engine.update(seat.worker.engine)
            self._idle.put(seat)
        if result["status"] not in (Status.PASS, Status.UNSUPPORTED) or self._expectations.is_new_failure(result):
            result["rerun"] = self._rerun([*earlier, entry], strict=result["status"] == Status.DIFFERS)
        return result

    def _new_worker(self) -> Worker:
        worker = Worker(self.launch, self._timeout)
        self._workers.add(worker)
        return worker

    def _try(self, worker: Worker, entry: Selected) -> Result:
        self._workers.add(worker)
        if self._stopping:
            raise BackendDown("the run has been stopped")
        try:
            case = entry.decode()
        except InputError as error:
            message = hide_paths(str(error))
            result = Result(name=entry.name, operators=entry.operator_names, status=Status.INVALID, message=message)
            result["cause"] = gist(message)
        else:
            result = result_of(case, *ask(worker, case, measure=True))
            self.engine.update(worker.engine)
            if self._partial and result["status"] == Status.MISSING:
                result["status"] = Status.UNSUPPORTED
        is_shipped = isinstance(entry, Entry) and entry.path.parent == self._core
        result["file"] = f"the {STORED_SUITE} suite" if is_shipped else entry.place
        return result

    def _wants_confirming(self, result: Result) -> bool:
        if result["status"] == Status.INVALID or not self._expectations.is_new_failure(result):
            return False
        is_early = self._confirmed < _ALWAYS_CONFIRMED and result["status"] not in DECLINED
        return result["status"] in CRASHES or is_early or _kind(result) not in self._own_kinds

    def _confirm(self, entry: Selected, first: Result, history: list[Selected]) -> tuple[Selected, ...]:
        """The earlier cases that a failure needs. Unless it is the case's own, the result is made to say so."""

        def fails(result: Result) -> bool:
            return result["status"] in (first["status"], *CRASHES)

        self._confirmed += 1
        try:
            found = confirm(self.launch, self._timeout, entry, history, self._try, fails)
        except BackendDown as error:  # an engine may allow only one process at a time
            if self._stopping:
                raise
            first["message"] += f"\nIt could not be confirmed in a fresh worker: {error}"
            return ()
        if found.failure is not None and not found.earlier:
            self._own_kinds.add(_kind(first))
            return ()
        first["after"] = [other.name for other in found.earlier]
        alone = f"In a fresh worker its status is {found.alone['status']}"
        if found.earlier:
            first["cause"] = f"only after an earlier case: {first.get('cause', '')}"
            first["message"] += f"\n{alone}. It goes wrong only after: {'; '.join(first['after'])}"
        else:
            first["cause"] = f"did not happen again: {first.get('cause', '')}"
            first["message"] += f"\n{alone}, and repeating the earlier cases did not bring the failure back."
        return found.earlier

    def _rerun(self, entries: Sequence[Selected], strict: bool) -> str:
        paths = [str(e.path) for e in entries if isinstance(e, Entry) and e.path.parent != self._core]
        suites = [e.suite if isinstance(e, Generated) else STORED_SUITE for e in entries if e.place not in paths]
        words = ["baseline", "validate", *(f"./{p}" if p.startswith("-") else p for p in dict.fromkeys(paths))]
        if paths or set(suites) != {STORED_SUITE}:
            words += [word for suite in dict.fromkeys(suites) for word in ("--suite", suite)]
        if seed := next((entry.seed for entry in entries if isinstance(entry, Generated)), 0):
            words += ["--seed", str(seed)]
        words += [*self.launch.options, *(word for entry in entries for word in ("--case", escape_name(entry.name)))]
        if self._timeout != DEFAULT_TIMEOUT:
            words += ["--timeout", f"{self._timeout:g}"]
        return command_line(words + ["--strict"] * strict + ["--partial"] * self._partial)


def _kind(result: Result) -> tuple[str, ...]:
    """Wrong values belong to an operator. One error message, or one check that is lacking, may span many."""
    status, cause = result["status"], result.get("cause", "")
    if "wrongValues" in result:
        return status, cause, result["operators"][0]
    return (status,) if status in DECLINED else (status, *(w for w in re.findall(r"\w+", cause) if not _varies(w)))


def _varies(word: str) -> bool:
    return word in OPERATORS or word in TYPES
