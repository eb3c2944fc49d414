"""Running cases on a backend's workers."""

import queue
import shlex
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from ..backends.catalog import Launch
from ..backends.worker import DEFAULT_TIMEOUT, Worker
from ..core.errors import InputError
from ..fixtures.reading import Entry, core_suite
from .result import Result, detail_of, highest_rank, main_data_type
from .verdict import gist, judge


class Runner:
    """Use it as a context manager: leaving the block ends every process that it started."""

    def __init__(self, launch: Launch, timeout: float = DEFAULT_TIMEOUT, jobs: int = 1) -> None:
        self.launch, self._timeout = launch, timeout
        self._workers = [Worker(launch, timeout) for _ in range(jobs)]
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(jobs)
        self._core = core_suite()

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        try:
            for worker in self._workers if error_type is None else ():
                worker.close(grace=2)
        finally:
            for worker in self._workers:
                worker.close()

    @property
    def engine(self) -> dict[str, Any]:
        return next((worker.engine for worker in self._workers if worker.engine), {})

    def results(self, entries: Iterable[Entry]) -> Iterator[Result]:
        """In the order of the entries, with a bounded number in flight."""
        if len(self._workers) == 1:
            yield from map(self.run, entries)
            return
        pending: deque[Future[Result]] = deque()
        try:
            for entry in entries:
                pending.append(self._threads.submit(self.run, entry))
                while pending and (pending[0].done() or len(pending) >= 16 * len(self._workers)):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except KeyboardInterrupt:  # cases that finished behind a slow one have run too
            yield from [future.result() for future in pending if future.done() and not future.exception()]
            raise

    def run(self, entry: Entry) -> Result:
        result = Result(name=entry.name, operators=entry.operator_names, status="invalid", message="")
        result["file"] = str(entry.path)
        try:
            case = entry.decode()
        except InputError as error:
            result.update({"message": str(error), "cause": gist(str(error)), "rerun": self._rerun(entry)})
            return result
        worker = self._idle.get()
        try:
            reply = worker.run(case.graph)
        finally:
            self._idle.put(worker)
        verdict = judge(case, reply)
        result.update({"status": verdict.status, "message": verdict.message, "level": case.level})
        if case.expected is not None:
            result.update({"dataType": main_data_type(case.graph), "rank": highest_rank(case.graph)})
        if verdict.status != "pass":
            open_point = f"{case.advisory}: " if verdict.status == "differs" and case.advisory else ""
            result["cause"] = open_point + verdict.cause
        if verdict.status not in ("pass", "unsupported"):
            result["rerun"] = self._rerun(entry, strict=verdict.status == "differs")
            result["detail"] = detail_of(case, reply, verdict)
        return result

    def _rerun(self, entry: Entry, strict: bool = False) -> str:
        path = str(entry.path)
        words = ["baseline", "validate"]
        if entry.path.parent != self._core:
            words.append(f"./{path}" if path.startswith("-") else path)
        words += [*self.launch.options, "--case", entry.name]
        if self._timeout != DEFAULT_TIMEOUT:
            words += ["--timeout", f"{self._timeout:g}"]
        return shlex.join(words + ["--strict"] * strict)
