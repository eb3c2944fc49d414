"""A fuzzing run: generate random graphs, run them, and investigate those that fail.

Graphs are tried in batches, which may run in parallel. What the fuzzer has learned decides which graphs it makes. So
that a seed gives the same results with any number of workers, a batch starts from what a fixed number of earlier
batches learned, whether or not later ones have finished.
"""

import contextlib
import itertools
import math
import operator
import pickle
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from ..accuracy.tightness import count_judged
from ..backends.catalog import Launch
from ..backends.pool import Setup, Wait, run_tasks
from ..failures.investigating import Investigation, Investigator
from ..failures.session import Session
from ..failures.trial import Trial
from ..failures.verdict import DECLINED, FAILING, Status
from ..support.integers import ceil_div
from .graphs import random_case
from .support import Counts, Support

_BATCH_SIZE = 20  # graphs
_MAX_BATCHES_AT_ONCE = 32


@dataclass(frozen=True, slots=True)
class _Batch:
    """Some graphs to try, with all that is needed to make them."""

    indices: range
    seed: int
    operators: frozenset[str]
    skipped_tags: frozenset[str]
    folder: Path | None
    deadline: float  # as `time.time` counts
    knowledge: bytes  # the pickled support counts, findings and similar failures


@dataclass(slots=True)
class _Outcome:
    """What came of one graph."""

    status: Status | None = None  # None if no graph was sent
    engine: dict[str, Any] = field(default_factory=dict)
    elements: int = 0
    judged: int = 0
    investigation: Investigation | None = None
    not_reproduced: list[Trial] = field(default_factory=list)


class Campaign:
    """The state of one fuzzing run. Findings are written to `folder`, if there is one.

    If `operators` are given, each graph uses at least one of them. Graphs with one of `skipped_tags` are not sent.
    """

    def __init__(
        self,
        session: Session,
        folder: Path | None = None,
        seed: int = 0,
        operators: frozenset[str] = frozenset(),
        skipped_tags: frozenset[str] = frozenset(),
    ) -> None:
        self._session, self._options = session, (seed, operators, skipped_tags, folder)
        self._counts = Support().counts
        self._knowledge: dict[int, bytes] = {}  # by the number of batches that it comes from
        self.investigator = Investigator(session, folder)
        self.statuses: Counter[Status] = Counter()  # of the graphs that were sent
        self.unbuilt = 0  # graphs that could not be built from what the backend supports
        self.elements = self.judged = 0  # output elements: all, and those with a tight allowed error

    @property
    def found_something(self) -> bool:
        """Whether anything failed. A time-out that was not reproduced does not count: the machine may be busy."""
        statuses = {trial.verdict.status for trial in self.investigator.not_reproduced}
        return bool(self.investigator.findings or statuses - {Status.TIMEOUT})

    def run(
        self, count: int | None, seconds: float = math.inf, jobs: int = 1
    ) -> Generator[Investigation | None, None, None]:
        """Try `count` graphs, or as many as `seconds` allow. For each, yield its investigation if it failed."""
        setup: Setup[_Batch, _Outcome | Counts] = partial(_in_new_session, self._session.launch, self._session.timeout)
        if jobs == 1:
            setup = lambda: contextlib.nullcontext(partial(_run_batch, self._session))  # noqa: E731
        else:
            self._session.restart()  # this ends a worker that was started to learn the engine's operators
        self._remember(finished := 0)
        with contextlib.closing(run_tasks(setup, self._batches(count, time.time() + seconds), jobs)) as items:
            for item in items:
                if isinstance(item, _Outcome):
                    yield self._add(item)
                    continue
                self._counts = Counts(*map(operator.add, self._counts, item))
                self._remember(finished := finished + 1)

    def _remember(self, finished: int) -> None:
        """Keep what is known after this many batches, for the batches that will start from it."""
        self._knowledge[finished] = pickle.dumps((self._counts, self.investigator.findings, self.investigator.similar))
        self._knowledge.pop(finished - _MAX_BATCHES_AT_ONCE, None)

    def _batches(self, count: int | None, deadline: float) -> Iterator[_Batch | Wait]:
        """Yield the batches. Few run at once in the beginning, when there is most to learn."""
        for number in itertools.count():
            start, known = number * _BATCH_SIZE, max(ceil_div(number, 4), number + 1 - _MAX_BATCHES_AT_ONCE)
            if start >= (count or math.inf) or (number and time.time() > deadline):
                return
            while known not in self._knowledge:
                yield Wait.FOR_OLDEST
            indices = range(start, min(start + _BATCH_SIZE, count or start + _BATCH_SIZE))
            yield _Batch(indices, *self._options, deadline, self._knowledge[known])

    def _add(self, outcome: _Outcome) -> Investigation | None:
        """Add a graph's outcome to the totals, and write its finding if that is new."""
        if outcome.status is None:
            self.unbuilt += 1
            return None
        self._session.engine.update(outcome.engine)
        self.statuses[outcome.status] += 1
        self.elements += outcome.elements
        self.judged += outcome.judged
        self.investigator.not_reproduced += outcome.not_reproduced
        return outcome.investigation and self.investigator.adopt(outcome.investigation)


@contextlib.contextmanager
def _in_new_session(launch: Launch, timeout: float) -> Iterator[Callable[[_Batch], Iterator[_Outcome | Counts]]]:
    """Give a function that runs batches in a session of its own."""
    with Session(launch, timeout) as session:
        session.learn_operators()
        yield partial(_run_batch, session)


def _run_batch(session: Session, batch: _Batch) -> Iterator[_Outcome | Counts]:
    """Yield the outcome of each graph of a batch, and then what the batch has added to the support counts."""
    investigator = Investigator(session, batch.folder, deferred=True)
    before, investigator.findings, investigator.similar = pickle.loads(batch.knowledge)
    support = Support(session, Counts(*map(Counter, before)))
    for index in batch.indices:
        if index and time.time() > batch.deadline:
            break
        case = random_case(batch.seed, index, batch.operators, support)
        if case is None or not batch.skipped_tags.isdisjoint((*case.tags, case.advisory)):
            yield _Outcome()
            continue
        trial = session.run(case)
        status = Status.UNSUPPORTED if trial.verdict.status in DECLINED else trial.verdict.status
        support.learn_from(case.graph, status)
        outcome = _Outcome(status, session.engine)
        if status is not Status.UNSUPPORTED:
            for expected in (case.expected or {}).values():
                outcome.elements += expected.values.size
                outcome.judged += count_judged(expected, case.tolerance)
        if status in FAILING:
            outcome.investigation = investigator.investigate(trial)
            outcome.not_reproduced, investigator.not_reproduced = investigator.not_reproduced, []
            support.avoid(outcome.investigation.culprit)
        yield outcome
    yield Counts(*map(operator.sub, support.counts, before))
