"""Running selected cases on one or more workers, and confirming new failures."""

import queue
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

from ..backends.catalog import Launch
from ..backends.worker import DEFAULT_TIMEOUT, BackendDown
from ..core.data_types import TYPES
from ..failures.private_paths import hide_paths
from ..failures.rerun import rerun_command
from ..failures.result import Result, plain_result, result_of
from ..failures.session import Session
from ..failures.trial import Trial
from ..failures.verdict import CRASHES, DECLINED, Signature, Status, Symptom, from_message
from ..ops import OPERATORS
from ..support.errors import InputError
from .entries import STORED_SUITE, Generated, Selected, filed_under, suite_of
from .expectations import Expectations

_ALWAYS_CONFIRMED = 5  # the first new failures; after them, only those unlike any confirmed one


class Runner:
    """Runs cases on `jobs` workers. Use it as a context manager: leaving the block ends every process.

    With `partial`, the engine does not claim to implement WebNN, so no case that it declines is `missing`.
    """

    def __init__(
        self,
        launch: Launch,
        timeout: float = DEFAULT_TIMEOUT,
        jobs: int = 1,
        expectations: Expectations | None = None,
        *,
        partial: bool = False,
    ) -> None:
        self._launch, self._timeout, self._jobs, self._partial = launch, timeout, jobs, partial
        self._expectations = expectations or Expectations()
        self.engine: dict[str, Any] = {}  # the backend's description of itself, once a case has run
        self._cleanup = ExitStack()
        self._idle: queue.LifoQueue[Session] = queue.LifoQueue()
        for _ in range(jobs):
            self._idle.put(self._cleanup.enter_context(Session(launch, timeout)))
        self._threads = ThreadPoolExecutor(jobs)
        self._failed_alone: set[Signature] = set()
        self._confirmations, self._is_stopping = 0, False

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *error: Any) -> None:
        self._is_stopping = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._cleanup.__exit__(*error)

    def results(self, entries: Iterable[Selected]) -> Iterator[Result]:
        """Run the cases in parallel, and yield their results in the order of `entries`."""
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
        except KeyboardInterrupt:  # keep the results that were waiting behind a slow case
            yield from [future.result() for future in pending if future.done() and not future.exception()]
            raise

    def run(self, entry: Selected) -> Result:
        """Run one case on an idle worker."""
        session = self._idle.get()
        try:
            result, earlier = self._run_on(session, entry)
        finally:
            self.engine.update(session.engine)
            self._idle.put(session)
        result["file"] = f"the {suite} suite" if (suite := suite_of(entry)) else entry.place
        if result["status"] not in (Status.PASS, Status.UNSUPPORTED) or self._expectations.is_new_failure(result):
            result["rerun"] = self._rerun([*earlier, entry], result["status"])
        return result

    def _run_on(self, session: Session, entry: Selected) -> tuple[Result, Sequence[Selected]]:
        """Return a case's result, and the earlier cases without which it does not fail."""
        try:
            case = entry.decode()
        except InputError as error:
            verdict = from_message(Status.INVALID, hide_paths(str(error)), Symptom.ERROR)
            return plain_result(entry.name, entry.operator_names, verdict), ()
        trial = session.run(case, source=entry, measure=True)
        result = result_of(trial, filed_under(entry))
        if self._partial and result["status"] == Status.MISSING:
            result["status"] = Status.UNSUPPORTED
        if self._expectations.is_new_failure(result) and self._needs_confirming(trial) and session.earlier_cases():
            return result, self._confirm(session, trial, result)
        if (known := self._expectations.known(result)) and known.restart:
            session.restart()
        return result, ()

    def _needs_confirming(self, trial: Trial) -> bool:
        """Return whether a new failure is worth the start of a fresh worker."""
        is_early = self._confirmations < _ALWAYS_CONFIRMED and trial.verdict.status not in DECLINED
        return trial.verdict.status in CRASHES or is_early or _broad_signature(trial) not in self._failed_alone

    def _confirm(self, session: Session, trial: Trial, result: Result) -> Sequence[Selected]:
        """Return the earlier cases that a failure needs. Unless it fails alone, `result` is changed to say so."""
        self._confirmations += 1
        try:
            found = session.confirm(trial, session.earlier_cases())
        except BackendDown as error:  # an engine may allow only one process at a time
            if self._is_stopping:
                raise
            result["message"] += f"\nIt could not be confirmed in a fresh worker: {hide_paths(str(error))}"
            return ()
        if found.failure is found.alone:
            self._failed_alone.add(_broad_signature(trial))
            return ()
        earlier = cast(Sequence[Selected], found.earlier)
        result["after"] = [entry.name for entry in earlier]
        result["message"] += f"\nIn a fresh worker its status is {found.alone.verdict.status}"
        if earlier:
            result["cause"] = f"only after an earlier case: {result['cause']}"
            result["message"] += f". It goes wrong only after: {'; '.join(result['after'])}"
        else:
            result["cause"] = f"did not happen again: {result['cause']}"
            result["message"] += ", and repeating the earlier cases did not bring the failure back."
        return earlier

    def _rerun(self, entries: Sequence[Selected], status: str) -> str:
        """Return the command that runs just these cases, in order."""
        paths = dict.fromkeys(Path(entry.place) for entry in entries if not suite_of(entry))
        suites = list(dict.fromkeys(filter(None, map(suite_of, entries))))
        arguments: list[str | Path] = ["validate", *paths]
        if paths or suites != [STORED_SUITE]:
            arguments += [word for suite in suites for word in ("--suite", suite)]
        if seed := next((entry.seed for entry in entries if isinstance(entry, Generated)), 0):
            arguments += ["--seed", str(seed)]
        names = [entry.name for entry in entries]
        return rerun_command(arguments, self._launch, self._timeout, status, cases=names, partial=self._partial)


def _broad_signature(trial: Trial) -> Signature:
    """Return the failure signature, adjusted so that one confirmation covers all cases with the same likely cause.

    Wrong values are confirmed for each operator. An error message is confirmed once, whichever operator and data type
    it names, and declines are confirmed once in all.
    """
    status, symptom, detail = trial.verdict.signature
    if symptom is Symptom.WRONG_VALUES:
        return Signature(status, symptom, f"{trial.case.graph.operator_names[0]}: {trial.verdict.cause}")
    words = [word for word in re.findall(r"\w+", detail) if word not in OPERATORS and word not in TYPES]
    return Signature(status, symptom, "" if symptom is Symptom.DECLINED else " ".join(words))
