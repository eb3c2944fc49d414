"""Comparing a backend's replies with what a case expects, to get a status and a failure signature."""

import enum
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..accuracy.arithmetics import ARITHMETICS, widened
from ..accuracy.compare import Assessment, Mismatch, assess, compare
from ..backends.protocol import Reply, ReplyKind
from ..core.data_types import TYPES
from ..fixtures.case import Case, Level
from ..ops import OPERATORS
from .private_paths import hide_paths


class Status(enum.StrEnum):
    """How a case ended."""

    PASS = "pass"
    FAIL = "fail"
    DIFFERS = "differs"  # another answer on a point that the spec leaves open
    UNSUPPORTED = "unsupported"  # declined, as the spec allows
    MISSING = "missing"  # declined, though the spec requires it
    CRASH = "crash"
    TIMEOUT = "timeout"
    INVALID = "invalid"  # the case itself is unusable
    UNCHECKED = "unchecked"  # only for a layer of a model: there is nothing to compare it with


class Symptom(enum.StrEnum):
    """What the backend was seen to do wrong, whether or not the spec allows it."""

    NONE = "none"
    WRONG_VALUES = "wrong values"
    WRONG_OUTPUT = "wrong output"  # missing, malformed, of the wrong type or shape, or given for an invalid graph
    ERROR = "error"
    DECLINED = "declined"
    CRASH = "crash"  # or a time-out


class Signature(NamedTuple):
    """A failure signature. Two cases fail in the same way if their signatures are equal."""

    status: Status
    symptom: Symptom
    detail: str  # such as an error message without its names and numbers

    @classmethod
    def of(cls, status: Status, symptom: Symptom, cause: str) -> "Signature":
        """Return the signature for a verdict. It ignores how far off values are, which changes as a case shrinks."""
        if symptom is Symptom.WRONG_VALUES:
            return cls(status, symptom, cause.rpartition(": ")[0])  # what is left says when, such as "on a later run"
        return cls(status, symptom, "" if status is Status.TIMEOUT else cause)

    def broad(self) -> "Signature":
        """Return it without the run, and without operators and data types, since one fault may span those.

        All the ways of not refusing an invalid graph become one.
        """
        if match := _WAYS_OF_NOT_REFUSING.search(self.detail):
            return Signature(self.status, Symptom.WRONG_OUTPUT, self.detail[: match.start()] + NOT_REFUSED)
        detail = self.detail.replace(f"{_LATER_RUN}: ", "").removesuffix(_LATER_RUN).removesuffix(": ")
        return self._replace(detail=_OPERATOR_OR_TYPE.sub("_", detail))


STATUSES = tuple(status for status in Status if status is not Status.UNCHECKED)  # those that a case can have
DECLINED = (Status.UNSUPPORTED, Status.MISSING)
CRASHES = (Status.CRASH, Status.TIMEOUT)
FAILING = (Status.FAIL, *CRASHES)
_FINDINGS = (*FAILING, Status.INVALID, Status.MISSING)
SEVERITY = (*_FINDINGS, Status.DIFFERS, Status.PASS, Status.UNSUPPORTED)  # the most severe first
NOT_REFUSED = "invalid graph not refused with a TypeError"

_MAX_MESSAGE_LENGTH = 4000
_LATER_RUN = "on a later run"
_ACCEPTED, _OTHER_ERROR = "invalid graph accepted", "expected a TypeError, got"
_WAYS_OF_NOT_REFUSING = re.compile(f"{_ACCEPTED}|{_OTHER_ERROR}")
_NUMBER = r"(?<![A-Za-z\d])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_NAME_OR_NUMBERS = re.compile(rf"(?<!\w)'[^']*'|{_NUMBER}(?:[, x]+{_NUMBER})*")
_OPERATOR_OR_TYPE = re.compile(rf"\b(?:{'|'.join([*OPERATORS, *TYPES])})\b")
VARYING_PARTS = re.compile(f"({_NAME_OR_NUMBERS.pattern}|{_OPERATOR_OR_TYPE.pattern})")  # of an error message


@dataclass(frozen=True, slots=True)
class Verdict:
    """The result of running one case, or some layers of a model."""

    status: Status
    message: str = ""
    cause: str = ""  # a short text that similar failures share
    symptom: Symptom = Symptom.NONE
    headline: str = ""  # the first line of the error message, if `cause` was made from one
    wrong: dict[str, tuple[int, ...]] = field(default_factory=dict)  # flat indices of some wrong elements, by output
    run: int = 0  # the index of the case's run that failed
    assessed: tuple[Assessment, ...] = ()  # the error of each compared output, if it was measured
    arithmetic: str = ""  # the backend's arithmetic, if the status is `differs` only because of it

    @property
    def signature(self) -> Signature:
        """The failure signature."""
        return Signature.of(self.status, self.symptom, self.cause)


def severity(signature: Signature) -> tuple[int, int]:
    """Return a broad signature's sort key: wrong values first, then crashes, then errors, then what is missing."""
    status, symptom, detail = signature
    if status is Status.FAIL and (symptom is Symptom.ERROR or detail.endswith(NOT_REFUSED)):
        return SEVERITY.index(Status.TIMEOUT), 1 if symptom is Symptom.ERROR else 2
    return SEVERITY.index(status), int(symptom is Symptom.ERROR)


def is_finding(status: str, strict: bool = False) -> bool:
    """Return whether a status makes the command exit with status 1."""
    return status in _FINDINGS or (strict and status == Status.DIFFERS)


def judge_runs(case: Case, replies: Sequence[Reply], *, measure: bool = False) -> Verdict:
    """Return the verdict on the first of a case's runs that does not pass, or a pass if all do.

    A run that the backend's arithmetic explains does not hide a later one that fails.
    """
    runs = case.runs()
    assessed: tuple[Assessment, ...] = ()
    mildest = Verdict(Status.PASS)
    for index, run in enumerate(runs):
        verdict = judge(run, replies[index], measure=measure)
        assessed += verdict.assessed
        if verdict.status is Status.PASS:
            continue
        if len(runs) == 1 or (verdict.status in DECLINED and not index):
            return verdict
        message = f"run {index + 1} of {len(runs)}: {verdict.message}"
        if not verdict.arithmetic:
            cause = f"{_LATER_RUN}: {verdict.cause}" if index else verdict.cause
            return replace(verdict, message=message, cause=cause, run=index, assessed=assessed)
        if mildest.status is Status.PASS:
            mildest = replace(verdict, message=message, run=index)
    return replace(mildest, assessed=assessed)


def judge(case: Case, reply: Reply, *, measure: bool = False) -> Verdict:
    """Return the verdict on a case's first run. With `measure`, also record each output's error, which is slower."""
    message = hide_paths(reply.message[:_MAX_MESSAGE_LENGTH].rstrip())
    status = Status.DIFFERS if case.level == Level.ADVISORY else Status.FAIL
    if reply.kind.is_fatal:
        return from_message(Status.CRASH if reply.kind is ReplyKind.CRASH else Status.TIMEOUT, message, Symptom.CRASH)
    if reply.kind is ReplyKind.UNSUPPORTED:
        status = Status.MISSING if case.level == Level.REQUIRED else Status.UNSUPPORTED
        return from_message(status, message, Symptom.DECLINED)
    if reply.kind is ReplyKind.ERROR:
        if case.expected is None and reply.error_type == "TypeError":
            return Verdict(Status.PASS)
        problem = _OTHER_ERROR if case.expected is None else "error on a valid graph:"
        return from_message(status, f"{problem} {reply.error_type[:100]}: {message}", Symptom.ERROR)
    if case.expected is None:
        rules = [tag.removeprefix("rule:") for tag in case.tags if tag.startswith("rule:")]
        broken = f" (it breaks rule {', '.join(rules)})" if rules else ""
        message = f"expected a TypeError, but the invalid graph was accepted{broken}"
        return Verdict(status, message, _ACCEPTED, Symptom.WRONG_OUTPUT)
    if reply.kind is ReplyKind.MALFORMED:
        return Verdict(status, message, "malformed output", Symptom.WRONG_OUTPUT)

    mismatches, assessed = {}, []
    for name, expected in case.expected.items():
        if name not in reply.outputs:
            return Verdict(status, f"output {name!r} is missing from the reply", "output missing", Symptom.WRONG_OUTPUT)
        output = name, expected, reply.outputs[name], case.tolerance
        if measure:
            assessed.append(assess(*output))
        if mismatch := assessed[-1].mismatch if measure else compare(*output):
            mismatches[name] = mismatch
    if not mismatches:
        return Verdict(Status.PASS, assessed=tuple(assessed))
    verdict = _mismatch_verdict(status, mismatches)
    if reply.arithmetic and status is Status.FAIL and verdict.symptom is Symptom.WRONG_VALUES:
        allowed = widened(case.graph, {name: case.expected[name] for name in mismatches}, reply.arithmetic)
        compared = {name: compare(name, allowed[name], reply.outputs[name], case.tolerance) for name in allowed}
        if beyond := {name: mismatch for name, mismatch in compared.items() if mismatch}:
            verdict = _mismatch_verdict(status, beyond)
        else:
            message = f"{verdict.message}; {ARITHMETICS[reply.arithmetic].reason}"
            verdict = replace(verdict, status=Status.DIFFERS, message=message, arithmetic=reply.arithmetic)
    return replace(verdict, assessed=tuple(assessed))


def _mismatch_verdict(status: Status, mismatches: Mapping[str, Mismatch]) -> Verdict:
    """Return the verdict that describes the first of the outputs that do not match."""
    first = next(iter(mismatches.values()))
    others = f" (and {len(mismatches) - 1} more outputs)" if len(mismatches) > 1 else ""
    wrong = {name: mismatch.wrong for name, mismatch in mismatches.items()}
    symptom = Symptom.WRONG_VALUES if any(wrong.values()) else Symptom.WRONG_OUTPUT
    return Verdict(status, first.message + others, first.cause, symptom, wrong=wrong)


def from_message(status: Status, message: str, symptom: Symptom) -> Verdict:
    """Return the verdict on a failure of which only an error message is known."""
    headline = message.partition("\n")[0][:600]
    return Verdict(status, message, masked(headline), symptom, headline)


def masked(headline: str) -> str:
    """Return an error message with placeholders for its quoted names and numbers, which vary from case to case."""
    return _NAME_OR_NUMBERS.sub(lambda match: "'_'" if match[0].startswith("'") else "N", headline)[:240]
