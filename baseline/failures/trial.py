"""The record of sending one case to a backend."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..backends.protocol import Reply
from ..fixtures.case import Case
from .verdict import Verdict, judge_runs


@dataclass(frozen=True, slots=True)
class Trial:
    """A case, the backend's reply to each of its runs, and the verdict on them."""

    case: Case
    replies: Sequence[Reply]
    verdict: Verdict
    earlier: tuple[Case, ...] = ()  # cases that must run first, in the same process, for it to fail

    @classmethod
    def of(cls, case: Case, replies: Sequence[Reply], *, measure: bool = False) -> "Trial":
        """Judge the replies to a case. With `measure`, also record each output's error."""
        return cls(case, replies, judge_runs(case, replies, measure=measure))

    @property
    def reply(self) -> Reply:
        """The reply to the run that the verdict is about."""
        return self.replies[self.verdict.run]
