"""A fuzzing run: generate random graphs, run them, and investigate those that fail."""

from collections import Counter
from pathlib import Path

from ..accuracy.tightness import count_judged
from ..failures.investigating import Investigation, Investigator
from ..failures.session import Session
from ..failures.verdict import DECLINED, FAILING, Status
from .graphs import random_case
from .support import Support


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
        self._session, self._seed, self._operators = session, seed, operators
        self._skipped_tags = skipped_tags
        self._support = Support(session)
        self.investigator = Investigator(session, folder)
        self.statuses: Counter[Status] = Counter()  # of the graphs that were sent
        self.unbuilt = 0  # graphs that could not be built from what the backend supports
        self.elements = self.judged = 0  # output elements: all, and those with a tight allowed error

    @property
    def found_something(self) -> bool:
        """Whether anything failed. A time-out that was not reproduced does not count: the machine may be busy."""
        statuses = {trial.verdict.status for trial in self.investigator.not_reproduced}
        return bool(self.investigator.findings or statuses - {Status.TIMEOUT})

    def try_graph(self, index: int) -> Investigation | None:
        """Generate and run the graph with this number. If it fails, return what came of investigating it."""
        case = random_case(self._seed, index, self._operators, self._support)
        if case is None or not self._skipped_tags.isdisjoint((*case.tags, case.advisory)):
            self.unbuilt += 1
            return None
        trial = self._session.run(case)
        status = Status.UNSUPPORTED if trial.verdict.status in DECLINED else trial.verdict.status
        self.statuses[status] += 1
        self._support.learn_from(case.graph, status)
        if status is not Status.UNSUPPORTED:
            for expected in (case.expected or {}).values():
                self.elements += expected.values.size
                self.judged += count_judged(expected, case.tolerance)
        if status not in FAILING:
            return None
        investigation = self.investigator.investigate(trial)
        self._support.avoid(investigation.culprit)
        return investigation
