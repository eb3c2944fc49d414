"""What a search shows on the terminal."""

import math
from collections import Counter

from ..failures.result import Result
from ..failures.verdict import DECLINED, Status
from ..report.terminal import Terminal
from ..support.text import counted
from .diagnosis import Diagnosis, listed
from .outcome import Blame, Outcome

_SHOWN_OF_ONE_KIND = 3
_GRAVEST_FIRST = (Status.FAIL, Status.CRASH, Status.TIMEOUT, Status.DIFFERS, Status.MISSING, Status.UNSUPPORTED)


def show(diagnosis: Diagnosis, title: str, terminal: Terminal) -> None:
    places = {layer: place for place, layer in enumerate(diagnosis.model.layers, 1)}
    kinds: Counter[tuple[Status, str]] = Counter()
    for blame in ranked(diagnosis):
        outcome, operators = blame.outcome, listed([layer.op_type for layer in blame.layers])
        kinds[outcome.status, operators] += 1
        if kinds[outcome.status, operators] > (1 if outcome.status in DECLINED else _SHOWN_OF_ONE_KIND):
            continue
        numbers = listed([str(places[layer]) for layer in blame.layers])
        where = f"layer {numbers}" if len(blame.layers) == 1 else f"layers {numbers}, only together"
        size = f", {share(outcome.error)} off" if outcome.error and outcome.error < math.inf else ""
        name = f"{listed([layer.name for layer in blame.layers])} ({operators}, {where}{size})"
        terminal.failure(Result(name=name, operators=[], status=outcome.status, message=outcome.message))
    for (status, operators), count in kinds.items():
        if (more := count - (1 if status in DECLINED else _SHOWN_OF_ONE_KIND)) > 0:
            terminal.say(f"... and {more} more {operators}: {status}; --json or --html lists them all")
    if diagnosis.whole:
        terminal.say(f"whole model: {describe_whole(diagnosis.whole)}")
    if judged := describe_judged(diagnosis):
        terminal.say(judged, "dim")
    counts = ", ".join(f"{count} {status}" for status, count in diagnosis.summary.items() if count)
    stopped = "" if diagnosis.is_complete else " (stopped early)"
    terminal.say(f"{title}: {counted(len(diagnosis.alone), 'layer')}: {counts}{stopped}")


def ranked(diagnosis: Diagnosis) -> list[Blame]:
    return sorted(diagnosis.blames, key=lambda blame: _GRAVEST_FIRST.index(blame.outcome.status))


def share(value: float) -> str:
    return f"{value:,.0%}" if value >= 0.0995 else f"{value:.1%}" if value >= 1e-3 else f"{value:.1e}"


def describe_whole(whole: Outcome) -> str:
    if whole.error is None or whole.noise is None:
        return f"{whole.status}: {whole.message.partition(chr(10))[0]}"
    if whole.error == math.inf:
        return "its output holds a NaN or an infinity where the reference's does not"
    times = f"{whole.noise:,.0f}" if whole.noise >= 10 else f"{whole.noise:.2g}"
    return (
        f"{share(whole.error)} off, {times} times rounding noise" if whole.error else "exactly the reference's output"
    )


def describe_judged(diagnosis: Diagnosis) -> str:
    compared = {layer: outcome.judged for layer, outcome in diagnosis.alone.items() if outcome.error is not None}
    if not compared:
        return ""
    mean = math.floor(1000 * sum(compared.values()) / len(compared)) / 1000
    blunt = Counter(layer.op_type for layer, judged in compared.items() if judged < 0.5)
    kinds = ", ".join(f"{count} {op_type}" for op_type, count in blunt.most_common())
    return f"bounds judged {mean:.1%} of the average layer" + (f", and under half of {kinds}" if blunt else "")
