"""Turning failing cases into distinct findings: shrink, confirm, compare with earlier findings, and write."""

import enum
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from ..accuracy.expected import track
from ..fixtures.case import Case
from ..fixtures.making import tracked_case
from ..graph.model import CaseGraph
from .findings import Finding, FindingWriter
from .grouping import essential_operators, same_fault
from .session import CaseSource, Session
from .shrinking.nodes import alone, with_reshape_after
from .shrinking.shrinker import NODE_PASSES, Shrinker, stored_case_shrinker
from .trial import Trial
from .verdict import FAILING

_MAX_SHRINKS_OF_SIMILAR_CASES = 3


class Conclusion(enum.Enum):
    """How the investigation of a failure ended."""

    NEW = enum.auto()  # it is a new finding
    REPEAT = enum.auto()  # it seems to be the fault of an earlier finding
    NOT_REPRODUCED = enum.auto()  # it did not fail in a fresh worker


@dataclass(frozen=True, slots=True)
class Investigation:
    """What came of investigating one failure."""

    conclusion: Conclusion
    finding: Finding | None  # the new finding or the repeated one; None if the failure was not reproduced
    culprit: CaseGraph  # the nodes that the failure needs, before their shapes, types and options were shrunk
    similarity: object = None  # what it shares with similar failures, if it was shrunk to the end


class Investigator:
    """Turns the failures of one session into findings, one for each distinct fault.

    Findings are written to `folder`, if there is one. With `private`, only the end result of shrinking is ever
    written, since a case may hold a user's weights. So a failure that needs an earlier case counts as not reproduced.
    With `deferred`, findings are left for another investigator to `adopt` and write.
    """

    def __init__(
        self, session: Session, folder: Path | None = None, *, private: bool = False, deferred: bool = False
    ) -> None:
        self._session, self._private, self._deferred = session, private, deferred
        self._writer = None if folder is None else FindingWriter(folder, session)
        self.similar = defaultdict[object, list[Finding | None]](list)  # what similar failures led to
        self.findings: list[Finding] = []
        self.not_reproduced: list[Trial] = []

    def investigate(self, failed: Trial, *, stored: bool = False) -> Investigation:
        """Shrink and confirm the session's latest trial, and write it as a finding unless it repeats one.

        Set `stored` if the case's expected values come from a file. InputError is raised if those are wrong.
        """
        history = self._session.earlier_cases()
        shrinker = self._shrinker(failed, stored)
        self._checkpoint(shrinker.best)
        case = shrinker.shrink(NODE_PASSES).case
        if "fuzz" in case.tags and len(case.graph.nodes) > 1 and (root := self._root_cause(case)):
            shrinker, case = self._shrinker(root, stored), root.case
        types = frozenset(tensor.data_type for tensor in case.graph.sources.values())
        similarity: object = shrinker.best.verdict.signature, essential_operators(case.graph), types
        similar, conclusion = self.similar[similarity], Conclusion.REPEAT
        if len(similar) < _MAX_SHRINKS_OF_SIMILAR_CASES:
            self._checkpoint(shrinker.best)
            conclusion, finding = self._conclude(shrinker.shrink(), failed, history)
            similar.append(finding)
        else:
            finding, similarity = next(filter(None, similar), None), None
        self._checkpoint(None)
        return Investigation(conclusion if finding else Conclusion.NOT_REPRODUCED, finding, case.graph, similarity)

    def adopt(self, investigation: Investigation) -> Investigation:
        """Take over what a deferred investigator concluded. Its new finding may repeat one that it did not know."""
        if investigation.conclusion is Conclusion.NEW and investigation.finding:
            conclusion, finding = self._record(investigation.finding.trial)
            investigation = replace(investigation, conclusion=conclusion, finding=finding)
        if investigation.similarity is not None:
            self.similar[investigation.similarity].append(investigation.finding)
        return investigation

    def _conclude(self, shrunk: Trial, failed: Trial, history: list[CaseSource]) -> tuple[Conclusion, Finding | None]:
        """Match a shrunk failure with an earlier finding, or else confirm it and write it."""
        if known := self._known(shrunk):
            return Conclusion.REPEAT, known
        confirmed = self._confirmed(shrunk, [])
        if confirmed is None and not self._private:  # it may have been shrunk in a damaged worker
            confirmed = self._confirmed(failed, history)
        if confirmed is None:
            self.not_reproduced.append(failed)
            return Conclusion.NOT_REPRODUCED, None
        return self._record(confirmed)

    def _record(self, confirmed: Trial) -> tuple[Conclusion, Finding]:
        """Make a confirmed failure a finding, unless it repeats one."""
        if known := self._known(confirmed):
            return Conclusion.REPEAT, known
        writer = None if self._deferred else self._writer
        self.findings.append(writer.write(confirmed) if writer else Finding(confirmed))
        return Conclusion.NEW, self.findings[-1]

    def _known(self, trial: Trial) -> Finding | None:
        return next((finding for finding in self.findings if same_fault(finding.trial, trial)), None)

    def _confirmed(self, trial: Trial, history: list[CaseSource]) -> Trial | None:
        """Return the failure as a fresh worker shows it, even if it fails there in another way."""
        found = self._session.confirm(trial, history)
        if found.alone.verdict.status in FAILING:
            return found.alone
        return found.failure and replace(found.failure, earlier=tuple(source.decode() for source in found.earlier))

    def _checkpoint(self, trial: Trial | None) -> None:
        if self._writer and not self._private:
            self._writer.checkpoint(trial)

    def _shrinker(self, failed: Trial, stored: bool) -> Shrinker:
        return (stored_case_shrinker if stored else Shrinker)(failed, self._session)

    def _root_cause(self, case: Case) -> Trial | None:
        """Return a trial of one node that fails in any way, alone or before a reshape.

        If there is one, the graph's other nodes only change how that node's fault shows.
        """
        graph, values = case.graph, track(case.graph).values
        parts = chain((alone(graph, node, values) for node in graph.nodes), with_reshape_after(graph, values))
        trials = (self._session.run(tracked_case(case.name, part, track(part), tags=case.tags)) for part in parts)
        return next((trial for trial in trials if trial.verdict.status in FAILING), None)
