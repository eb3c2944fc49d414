"""A backend's worker, as the fuzzer uses it: what it ran is remembered, so that findings can be confirmed."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..accuracy.expected import track
from ..backends.catalog import Launch
from ..backends.protocol import Reply
from ..backends.worker import Worker
from ..core.data_types import Array
from ..fixtures.case import Case, Level
from ..fixtures.making import tracked_case, with_later_runs
from ..generate.invalid import rule_broken_by
from ..graph.model import CaseGraph
from .confirming import REMEMBERED, confirm
from .trial import FAILING, Failure

Request = tuple[CaseGraph, Sequence[Mapping[str, Array]]]

_MAX_REMEMBERED_BYTES = 1 << 27


class Bench:
    """Use it as a context manager: leaving the block ends the worker."""

    def __init__(self, launch: Launch, timeout: float) -> None:
        self.launch, self.timeout = launch, timeout
        self.worker = Worker(launch, timeout)
        self._history: deque[Request] = deque()
        self._bytes = 0
        self._before_last: Sequence[Request] | None = None  # kept when the last request cost the worker its life

    def __enter__(self) -> "Bench":
        return self

    def __exit__(self, *error: object) -> None:
        self.worker.close(grace=0 if error[0] else 2)

    def ask(self, graph: CaseGraph, later_inputs: Sequence[Mapping[str, Array]]) -> list[Reply]:
        replies = self.worker.run_all(graph, later_inputs)
        self._before_last = None
        if replies[-1].kind.is_fatal:
            self._before_last = self._forget()
            return replies
        self._history.append((graph, later_inputs))
        self._bytes += _size(graph)
        while len(self._history) > REMEMBERED or (self._bytes > _MAX_REMEMBERED_BYTES and len(self._history) > 2):
            self._bytes -= _size(self._history.popleft()[0])
        return replies

    def ask_impatiently(self, graph: CaseGraph, later_inputs: Sequence[Mapping[str, Array]]) -> list[Reply]:
        """While a hang is shrunk, most steps hang too, so they get a tenth of the time."""
        self.worker.timeout = max(self.timeout / 10, min(self.timeout, 1))
        try:
            return self.ask(graph, later_inputs)
        finally:
            self.worker.timeout = self.timeout

    def before_last(self) -> Sequence[Request]:
        """What the worker had run before the latest request."""
        return list(self._history)[:-1] if self._before_last is None else self._before_last

    def confirmed(self, failure: Failure, history: Sequence[Request] = ()) -> Failure | None:
        """The failure as a fresh worker shows it, after as little of `history` as it needs. None if it does not."""
        own = (failure.case.graph, ())

        def run(worker: Worker, request: Request) -> Failure | None:
            if request is own:
                return Failure.of(failure.case, worker.run_all)
            worker.run_all(*request)
            return None

        def fails(outcome: Failure | None) -> bool:
            return outcome is not None and outcome.verdict.status in (*FAILING, failure.verdict.status)

        found = confirm(self.launch, self.timeout, own, history, run, fails)
        if found.failure is None or found.earlier:
            self._restart()  # whatever misled this worker may go on doing so
        return found.failure and replace(found.failure, earlier=tuple(map(_as_case, found.earlier)))

    def _restart(self) -> None:
        self.worker.close()
        engine, self.worker = self.worker.engine, Worker(self.launch, self.timeout)
        self.worker.engine = engine
        self._forget()

    def _forget(self) -> Sequence[Request]:
        history, self._history, self._bytes = self._history, deque(), 0
        return history


def _size(graph: CaseGraph) -> int:
    return sum(array.nbytes for array in graph.inputs.values())


def _as_case(request: Request) -> Case:
    graph, later_inputs = request
    if rule_broken_by(graph):
        return Case("", graph, None, level=Level.OPTIONAL)
    runs = [graph, *(graph.with_inputs(inputs) for inputs in later_inputs)]
    return with_later_runs(*(tracked_case("", run, track(run)) for run in runs))
