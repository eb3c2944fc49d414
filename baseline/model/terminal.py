"""The text that reports a search on the terminal."""

from collections import Counter

from ..failures.verdict import DECLINED, SEVERITY, Status
from ..report.terminal import Terminal
from ..support.text import counted, printable
from .comparing import ABOVE_NOISE, times
from .diagnosis import Diagnosis, listed
from .outcome import Blame, Outcome

_MOSTLY_JUDGED = 0.9


def show(diagnosis: Diagnosis, title: str, terminal: Terminal) -> None:
    """Print the blamed layers, the worst first, and then a summary."""
    numbers = {layer: str(number) for number, layer in enumerate(diagnosis.model.layers, 1)}
    seen: Counter[tuple[Status, str]] = Counter()
    for blame in ranked(diagnosis):
        outcome, operators = blame.outcome, listed([layer.op_type for layer in blame.layers])
        seen[outcome.status, operators] += 1
        if seen[outcome.status, operators] > _max_shown(outcome.status):
            continue
        where = listed([numbers[layer] for layer in blame.layers])
        where = f"layer {where}" if len(blame.layers) == 1 else f"layers {where}, only together"
        details = ", ".join(filter(None, [operators, where, outcome.error_text]))
        name = f"{listed([layer.name for layer in blame.layers])} ({details})"
        terminal.problem(outcome.status, name, outcome.message)
    for (status, operators), count in seen.items():
        if (more := count - _max_shown(status)) > 0:
            terminal.say(f"... and {more} more {operators}: {status}; --json or --html lists them all")
    if negligible := describe_negligible(diagnosis):
        terminal.say(negligible, "dim")
    if diagnosis.whole:
        terminal.say(printable(f"whole model: {describe_whole(diagnosis.whole)}"))
    if judged := describe_judged(diagnosis):
        terminal.say(judged, "dim")
    counts = ", ".join(f"{count} {status}" for status, count in diagnosis.summary.items() if count)
    stopped = "" if diagnosis.is_complete else " (stopped early)"
    terminal.say(f"{title}: {counted(len(diagnosis.alone), 'layer')}: {counts}{stopped}")


def _max_shown(status: Status) -> int:
    """Return how many layers with this status and the same operators are printed. The rest are counted."""
    return 1 if status in DECLINED else 3


def ranked(diagnosis: Diagnosis) -> list[Blame]:
    """Return the blames, the most severe first."""
    return sorted(diagnosis.blames, key=lambda blame: SEVERITY.index(blame.outcome.status))


def describe_whole(whole: Outcome) -> str:
    """Return one line on how the whole model's output compares with the reference's."""
    message = whole.message.partition("\n")[0]
    if whole.negligible:
        return f"a negligible error in {message}"
    if whole.over_noise is None or (whole.status is not Status.PASS and whole.cause != ABOVE_NOISE):
        return f"{whole.status}: {message}"
    size = f"{whole.error_text}, {times(whole.over_noise)} rounding noise"
    if whole.status is Status.PASS and message:  # it says how much was left out
        return f"{message}; the rest is {size if whole.error else 'exact'}"
    return size if whole.error else "exactly the reference's output"


def describe_negligible(diagnosis: Diagnosis) -> str:
    """Return one line on the layers whose error is larger than expected but cannot matter, or "" if there are none."""
    operators = Counter(layer.op_type for layer in diagnosis.layers if diagnosis.outcome(layer).negligible)
    return f"less accurate than expected, but by too little to matter: {_counts(operators)}" if operators else ""


def describe_judged(diagnosis: Diagnosis) -> str:
    """Return one line on the layers whose error bounds are too loose to catch a fault, or "" if there are none."""
    compared = (layer for layer, outcome in diagnosis.alone.items() if outcome.error is not None)
    loose = Counter(layer.op_type for layer in compared if diagnosis.alone[layer].judged < _MOSTLY_JUDGED)
    return f"only partly checked, since their error bounds are loose: {_counts(loose)}" if loose else ""


def _counts(operators: Counter[str]) -> str:
    return ", ".join(f"{count} {op_type}" for op_type, count in operators.most_common())
