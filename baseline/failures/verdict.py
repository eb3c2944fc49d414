"""From a backend's reply to a status."""

import enum
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..accuracy.compare import Assessment, assess, compare
from ..backends.protocol import Reply, ReplyKind
from ..backends.worker import Worker
from ..fixtures.case import Case, Level
from .private_paths import hide_paths


class Status(enum.StrEnum):
    PASS = "pass"
    FAIL = "fail"
    DIFFERS = "differs"  # an advisory case gives another answer
    UNSUPPORTED = "unsupported"  # declined, as the spec allows
    MISSING = "missing"  # declined, though the spec requires it
    CRASH = "crash"
    TIMEOUT = "timeout"
    INVALID = "invalid"  # the case itself is unusable


STATUSES = tuple(Status)
DECLINED = (Status.UNSUPPORTED, Status.MISSING)
CRASHES = (Status.CRASH, Status.TIMEOUT)
_FINDINGS = (Status.FAIL, Status.MISSING, *CRASHES, Status.INVALID)
_LONGEST_MESSAGE = 4000
_NUMBER = r"(?<![A-Za-z\d])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
VARYING = re.compile(rf"((?<!\w)'[^']*'|{_NUMBER}(?:[, x]+{_NUMBER})*)")  # a quoted name, or a run of numbers


@dataclass(frozen=True, slots=True)
class Verdict:
    status: Status
    message: str = ""
    cause: str = ""  # what failures of one kind have in common
    wrong: dict[str, tuple[int, ...]] = field(default_factory=dict)  # flat indices, by output
    run: int = 0  # which of a case's runs it is about
    assessed: tuple[Assessment, ...] = ()  # if it was asked for, each output that was compared


def is_finding(status: str, strict: bool = False) -> bool:
    """Whether a status makes the exit status 1."""
    return status in _FINDINGS or (strict and status == Status.DIFFERS)


def ask(worker: Worker, case: Case, *, measure: bool = False) -> tuple[Verdict, list[Reply]]:
    """Run a case. The verdict is about `replies[verdict.run]`."""
    replies = worker.run_all(case.graph, [run.inputs for run in case.later_runs])
    return judge_runs(case, replies, measure=measure), replies


def judge_runs(case: Case, replies: Sequence[Reply], *, measure: bool = False) -> Verdict:
    """The verdict on the first run that does not pass."""
    runs = case.runs()
    assessed: tuple[Assessment, ...] = ()
    for index, run in enumerate(runs):
        verdict = judge(run, replies[index], measure=measure)
        assessed += verdict.assessed
        if verdict.status is Status.PASS:
            continue
        if len(runs) == 1 or (verdict.status in DECLINED and not index):
            return verdict
        cause = f"on a later run: {verdict.cause}" if index else verdict.cause
        return replace(
            verdict,
            message=f"run {index + 1} of {len(runs)}: {verdict.message}",
            cause=cause,
            run=index,
            assessed=assessed,
        )
    return Verdict(Status.PASS, assessed=assessed)


def judge(case: Case, reply: Reply, *, measure: bool = False) -> Verdict:
    """Of the first run alone."""
    message = hide_paths(reply.message[:_LONGEST_MESSAGE].rstrip())
    wrong = Status.DIFFERS if case.level == Level.ADVISORY else Status.FAIL
    if reply.kind.is_fatal:
        return Verdict(Status.CRASH if reply.kind is ReplyKind.CRASH else Status.TIMEOUT, message, gist(message))
    if reply.kind is ReplyKind.UNSUPPORTED:
        return Verdict(Status.MISSING if case.level == Level.REQUIRED else Status.UNSUPPORTED, message, gist(message))
    if reply.kind is ReplyKind.ERROR:
        if case.expected is None and reply.error_type == "TypeError":
            return Verdict(Status.PASS)
        wanted = "expected a TypeError, got" if case.expected is None else "error on a valid graph:"
        message = f"{wanted} {reply.error_type[:100]}: {message}"
        return Verdict(wrong, message, gist(message))
    if case.expected is None:
        rules = [tag.removeprefix("rule:") for tag in case.tags if tag.startswith("rule:")]
        broken = f" (it breaks rule {', '.join(rules)})" if rules else ""
        return Verdict(
            wrong, f"expected a TypeError, but the invalid graph was accepted{broken}", "invalid graph accepted"
        )
    if reply.kind is ReplyKind.MALFORMED:
        return Verdict(wrong, message, "malformed output")

    mismatches, assessed = {}, []
    for name, expected in case.expected.items():
        if name not in reply.outputs:
            return Verdict(wrong, f"output {name!r} is missing from the reply", "output missing")
        output = name, expected, reply.outputs[name], case.tolerance
        if measure:
            assessed.append(assess(*output))
        if mismatch := assessed[-1].mismatch if measure else compare(*output):
            mismatches[name] = mismatch
    if not mismatches:
        return Verdict(Status.PASS, assessed=tuple(assessed))
    first = next(iter(mismatches.values()))
    others = f" (and {len(mismatches) - 1} more outputs)" if len(mismatches) > 1 else ""
    places = {name: mismatch.wrong for name, mismatch in mismatches.items()}
    return Verdict(wrong, first.message + others, first.cause, places, assessed=tuple(assessed))


def gist(message: str) -> str:
    """A message's first line, less the numbers and quoted names that vary from case to case."""
    line = message.partition("\n")[0][:600]
    return VARYING.sub(lambda match: "'_'" if match[0].startswith("'") else "N", line)[:240]
