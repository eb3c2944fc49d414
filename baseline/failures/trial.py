"""A case with what a backend made of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ..backends.protocol import Reply
from ..core.data_types import Array
from ..fixtures.case import Case
from ..graph.model import CaseGraph
from .verdict import Status, Verdict, judge_runs

# A reply for each run of a graph, given the inputs of its later runs.
Ask = Callable[[CaseGraph, Sequence[Mapping[str, Array]]], Sequence[Reply]]

FAILING = (Status.FAIL, Status.CRASH, Status.TIMEOUT)


@dataclass(frozen=True, slots=True)
class Failure:
    case: Case
    replies: Sequence[Reply]
    verdict: Verdict
    earlier: tuple[Case, ...] = ()  # what must run before it, in the same process, for it to fail

    @classmethod
    def of(cls, case: Case, ask: Ask) -> "Failure":
        replies = ask(case.graph, [run.inputs for run in case.later_runs])
        return cls(case, replies, judge_runs(case, replies))

    @property
    def reply(self) -> Reply:
        """To the run that the verdict is about."""
        return self.replies[self.verdict.run]

    @property
    def manner(self) -> tuple[Status, str]:
        """How it fails. Wrong values are one manner, however they are wrong, but a later run's are another."""
        if self.verdict.status is Status.TIMEOUT:
            return Status.TIMEOUT, ""
        if any(self.verdict.wrong.values()):
            return self.verdict.status, "on a later run" if self.verdict.run else ""
        return self.verdict.status, self.verdict.cause
