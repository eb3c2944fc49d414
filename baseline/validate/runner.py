"""Running cases in one worker, and confirming new failures."""

import functools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, cast

from ..backends.catalog import Launch
from ..backends.worker import DEFAULT_TIMEOUT, BackendDown
from ..failures.private_paths import hide_paths
from ..failures.rerun import rerun_command
from ..failures.result import Result, confirmation_key, plain_result, result_of
from ..failures.session import Session, bytes_of
from ..failures.trial import Trial
from ..failures.verdict import CRASHES, DECLINED, Status, Symptom, from_message
from ..fixtures.case import Case
from ..support.errors import InputError
from .confirmations import Confirmations
from .entries import STORED_SUITE, Generated, Selected, filed_under, origin_of, suite_of
from .expectations import Expectations
from .selection import Selection

_MAX_BATCH_CASES, _MAX_BATCH_BYTES = 32, 1 << 18


class Runner:
    """Runs cases in one worker. Use it as a context manager: leaving the block ends every process.

    With `partial`, or if its operators are listed, the engine does not claim to implement WebNN. No case that it
    declines is then `missing`.
    """

    def __init__(
        self,
        launch: Launch,
        timeout: float = DEFAULT_TIMEOUT,
        expectations: Expectations | None = None,
        *,
        partial: bool = False,
        confirmations: Confirmations | None = None,
    ) -> None:
        self.session, self._partial = Session(launch, timeout), partial
        self._expectations = expectations or Expectations()
        self._confirmations = confirmations or Confirmations()
        self._ran_ahead: Result | None = None  # the first case's result, if `narrow` had to run it

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *error: Any) -> None:
        self.session.__exit__(*error)

    def copier(self, jobs: int, folder: Path) -> Callable[[], "Runner"]:
        """Return a picklable function that makes one of `jobs` runners like this one. They share the empty `folder`."""
        arguments = self.session.launch, self.session.timeout, self._expectations
        return functools.partial(Runner, *arguments, partial=self._partial, confirmations=Confirmations(jobs, folder))

    def narrow(self, selection: Selection) -> Selection:
        """Return the part of a selection that suits the operators which the backend lists, if it lists any.

        A user's own backend also gets the suites of the extension floats that it lists.
        """
        if not self.session.learn_operators():  # a program's first reply shows whether it has an `engine` line
            self._ran_ahead = self.run(next(selection.entries()))
        listed = () if self.session.launch.is_built_in else self.session.extension_types
        return selection.for_engine(self.session.operators).with_types(listed)

    def run_each(self, entries: Iterator[Selected]) -> Iterator[Result]:
        """Run cases in order, and yield their results. A built-in CPU engine, which answers quickly, gets batches."""
        if not self.session.launch.runs_on_cpu:
            yield from map(self.run, entries)
            return
        while batch := _decoded_batch(entries):
            self.session.run_ahead([case for _, case in batch if case])
            while batch:
                yield self.run(*batch.popleft())

    def run(self, entry: Selected, decoded: Case | None = None) -> Result:
        """Run one case, and return its result."""
        ran, self._ran_ahead = self._ran_ahead, None
        if ran and (ran["name"], ran["file"]) == (entry.name, origin_of(entry)):
            return ran
        result, earlier = self._run_on(self.session, entry, decoded)
        result["file"] = origin_of(entry)
        if result["status"] not in (Status.PASS, Status.UNSUPPORTED) or self._expectations.is_new_failure(result):
            result["rerun"] = self._rerun([*earlier, entry], result["status"])
        return result

    def _run_on(self, session: Session, entry: Selected, decoded: Case | None) -> tuple[Result, Sequence[Selected]]:
        """Return a case's result, and the earlier cases without which it does not fail."""
        try:
            case = decoded or entry.decode()
        except InputError as error:
            verdict = from_message(Status.INVALID, hide_paths(str(error)), Symptom.ERROR)
            return plain_result(entry.name, entry.operator_names, verdict), ()
        trial = session.run(case, source=entry, measure=True)
        result = result_of(trial, filed_under(entry))
        if result["status"] == Status.MISSING and (self._partial or session.operators is not None):
            result["status"] = Status.UNSUPPORTED
        if self._expectations.is_new_failure(result) and self._needs_confirming(result) and session.earlier_cases():
            return result, self._confirm(session, trial, result)
        if (known := self._expectations.known(result)) and known.restart:
            session.reset()
        return result, ()

    def _needs_confirming(self, result: Result) -> bool:
        """Return whether a new failure is worth the start of a fresh worker."""
        status, done = result["status"], self._confirmations
        return status in CRASHES or (done.are_few and status not in DECLINED) or not done.has(confirmation_key(result))

    def _confirm(self, session: Session, trial: Trial, result: Result) -> Sequence[Selected]:
        """Return the earlier cases that a failure needs. Unless it fails alone, `result` is changed to say so."""
        self._confirmations.count += 1
        try:
            found = session.confirm(trial, session.earlier_cases())
        except BackendDown as error:  # an engine may allow only one process at a time
            result["message"] += f"\nIt could not be confirmed in a fresh worker: {hide_paths(str(error))}"
            return ()
        if found.failure is found.alone:
            self._confirmations.add(confirmation_key(result))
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
        launch, timeout = self.session.launch, self.session.timeout
        return rerun_command(arguments, launch, timeout, status, cases=names, partial=self._partial)


def _decoded_batch(entries: Iterator[Selected]) -> deque[tuple[Selected, Case | None]]:
    """Return the next few entries, each with its case, or with None if it is unusable."""
    batch, size = deque[tuple[Selected, Case | None]](), 0
    while len(batch) < _MAX_BATCH_CASES and size < _MAX_BATCH_BYTES and (entry := next(entries, None)):
        try:
            batch.append((entry, case := entry.decode()))
            size += bytes_of(case)
        except InputError:
            batch.append((entry, None))
    return batch
