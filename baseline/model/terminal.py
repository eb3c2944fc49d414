"""The text that reports a search on the terminal. The page repeats much of it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from ..failures.verdict import DECLINED, FAILING, Status
from ..formats.onnx.importing import Layer
from ..report.terminal import Terminal
from ..support.text import counted, printable
from .comparing import ABOVE_NOISE, times
from .diagnosis import Diagnosis
from .outcome import Blame, Outcome
from .precision.describing import (
    MAX_NAMED,
    describe_advice,
    describe_consequence,
    describe_error,
    describe_out_of_range,
    effect_text,
    layers_to_widen,
    loss_title,
)
from .precision.losses import Comparison
from .wording import count_operators, listed

_MOSTLY_JUDGED = 0.9
_MAX_ALIKE = 3  # layers printed with the same operators and the same problem; the rest are counted
_MAX_LOSSES = 8


def show(diagnosis: Diagnosis, title: str, terminal: Terminal) -> None:
    """Print what is wrong with the model itself, then the blamed layers with the worst first, and then a summary."""
    _show_out_of_range(diagnosis, terminal)
    if diagnosis.comparison:
        _show_comparison(diagnosis.comparison, terminal)
    _show_blames(diagnosis, terminal)
    if diagnosis.sent_webnn and (obstacles := webnn_obstacles(diagnosis)):
        terminal.say("what keeps the model from running as one WebNN graph:")
        for reason, names in obstacles.items():
            terminal.say(printable(f"  {len(names)} {reason}", one_line=True))
    for note in notes(diagnosis):
        terminal.say(printable(note, one_line=True), "dim")
    if fallback := describe_fallback(diagnosis):
        terminal.problem("fallback", fallback, listed(fallen_back(diagnosis)) or "each layer alone ran on the device")
    if diagnosis.whole:
        terminal.say(printable(f"whole model: {describe_whole(diagnosis.whole)}"))
    counts = ", ".join(f"{count} {status}" for status, count in diagnosis.summary.items() if count)
    stopped = "" if diagnosis.is_complete else " (stopped early)"
    terminal.say(f"{title}: {counted(len(diagnosis.alone), 'layer')}: {counts}{stopped}")


def _show_out_of_range(diagnosis: Diagnosis, terminal: Terminal) -> None:
    if not (found := diagnosis.ranges.found):
        return
    for x in found[:_MAX_ALIKE]:
        name = f"{x.layer.name} ({x.layer.op_type}, layer {diagnosis.numbers[x.layer]})"
        terminal.problem("overflow" if x.is_overflow else "underflow", name, describe_out_of_range(x))
    if more := found[_MAX_ALIKE:]:
        operators = count_operators(x.layer.op_type for x in more)
        terminal.say(f"... and more: {operators}; --json or --html lists them all")
    _show_advice(describe_consequence(diagnosis.ranges), layers_to_widen(diagnosis.ranges), terminal)


def _show_comparison(comparison: Comparison, terminal: Terminal) -> None:
    terminal.say(printable(f"Against the original, {describe_error(comparison.error)}.", one_line=True), "bold")
    if losses := comparison.losses[:_MAX_LOSSES]:
        rows = ([loss_title(x), x.cause, f"{x.share:.1%}", effect_text(x.effect)] for x in losses)
        terminal.table(["layer", "cause", "share", "error if alone"], rows, left=2)
    _show_advice(describe_advice(comparison), comparison.keep, terminal)


def _show_advice(lines: Sequence[str], layers_to_keep: Sequence[Layer], terminal: Terminal) -> None:
    for line in lines:
        terminal.say(printable(line, one_line=True))
    if len(layers_to_keep) > MAX_NAMED:
        terminal.say("--json or --html names the layers to keep", "dim")
    terminal.say()


def _show_blames(diagnosis: Diagnosis, terminal: Terminal) -> None:
    seen: Counter[tuple[Status, str]] = Counter()
    for blame in diagnosis.ranked():
        outcome, operators = blame.outcome, listed([layer.op_type for layer in blame.layers])
        seen[outcome.status, operators] += 1
        if seen[outcome.status, operators] > _max_shown(outcome.status):
            continue
        where = listed([str(diagnosis.numbers[layer]) for layer in blame.layers])
        where = f"layer {where}" if len(blame.layers) == 1 else f"layers {where}, only together"
        details = ", ".join(filter(None, [operators, where, outcome.error_text]))
        name = f"{listed([layer.name for layer in blame.layers])} ({details})"
        message = "\n".join(filter(None, [outcome.message, describe_effect(diagnosis, blame)]))
        terminal.problem(outcome.status, name, message)
    for (status, operators), count in seen.items():
        if (more := count - _max_shown(status)) > 0:
            terminal.say(f"... and {more} more {operators}: {status}; --json or --html lists them all")


def _max_shown(status: Status) -> int:
    return 1 if status in DECLINED else _MAX_ALIKE


def next_steps(diagnosis: Diagnosis, command: Callable[[Sequence[str]], str]) -> Iterator[tuple[str, str]]:
    """Yield the commands to give next, each with its purpose. `command` repeats this one with more arguments."""
    statuses = {blame.outcome.status for blame in diagnosis.blames}
    if any(x.changes_values for x in diagnosis.ranges.found) and not diagnosis.comparison:
        yield "To see what the conversion lost, and where", command(["--against", "ORIGINAL.onnx"])
    if not statuses.isdisjoint((*FAILING, Status.DIFFERS)) and not diagnosis.findings:
        yield "To write each fault up as a small reproduction", command(["--out", "findings"])


def describe_effect(diagnosis: Diagnosis, blame: Blame) -> str:
    """Return a line on how far one blame's error moves the model's output, or "" if that was not measured."""
    effect = diagnosis.effects.get(blame)
    return f"with this error alone, {describe_error(effect)}" if effect else ""


def describe_whole(whole: Outcome) -> str:
    """Return one line on how the whole model's output compares with the reference's."""
    overall = _describe_overall(whole)
    return f"{describe_error(whole.worst_part)}; overall, {overall}" if whole.worst_part else overall


def _describe_overall(whole: Outcome) -> str:
    message = whole.message.partition("\n")[0]
    if whole.negligible:
        return f"a negligible error in {message}"
    if whole.over_noise is None or (whole.status is not Status.PASS and whole.cause != ABOVE_NOISE):
        return f"{whole.status}: {message}"
    size = f"{whole.error_text}, {times(whole.over_noise)} rounding noise"
    if whole.status is Status.PASS and message:  # it says how much was left out
        return f"{message}; the rest is {size if whole.error else 'exact'}"
    return size if whole.error else "exactly the reference's output"


def notes(diagnosis: Diagnosis) -> list[str]:
    """Return a line for each kind of layer that is not blamed, but did not simply pass either."""
    lines = describe_negligible, _describe_judged, _describe_second_opinions, _describe_unchecked
    return [line for describe in lines if (line := describe(diagnosis))]


def describe_negligible(diagnosis: Diagnosis) -> str:
    """Return one line on the layers whose error is larger than expected but cannot matter, or "" if there are none."""
    operators = count_operators(layer.op_type for layer in diagnosis.layers if diagnosis.outcome(layer).negligible)
    return operators and f"less accurate than expected, but by too little to matter: {operators}"


def _describe_judged(diagnosis: Diagnosis) -> str:
    compared = ((layer, x) for layer, x in diagnosis.alone.items() if x.error is not None and not x.second_opinion)
    operators = count_operators(layer.op_type for layer, x in compared if x.judged < _MOSTLY_JUDGED)
    return operators and f"only partly checked, since their error bounds are loose: {operators}"


def _describe_second_opinions(diagnosis: Diagnosis) -> str:
    compared = ((layer, x.second_opinion) for layer, x in diagnosis.alone.items() if x.second_opinion)
    operators = count_operators(f"{layer.op_type} ({source})" for layer, source in compared)
    return operators and f"compared only with a second opinion, since the reference lacks them: {operators}"


def _describe_unchecked(diagnosis: Diagnosis) -> str:
    unchecked = ((layer, x.message) for layer, x in diagnosis.alone.items() if x.status is Status.UNCHECKED)
    operators = count_operators(f"{layer.op_type} ({why.splitlines()[0] if why else ''})" for layer, why in unchecked)
    return operators and f"unchecked: {operators}"


def webnn_obstacles(diagnosis: Diagnosis) -> dict[str, list[str]]:
    """Return what keeps the whole model from running as one WebNN graph: each reason, with the names of its nodes."""
    model, obstacles = diagnosis.model, defaultdict[str, list[str]](list)
    for layer in model.layers:
        if layer.refusal:
            obstacles[f"{layer.op_type}: {layer.refusal}"].append(layer.name)
        elif layer.settings:
            obstacles[f"{layer.op_type}: a shape or setting depends on the input's values"].append(layer.name)
    for name in model.control_flow:
        obstacles["If or Loop: it depends on the inputs, and WebNN has no control flow"].append(name)
    for blame in diagnosis.blames if diagnosis.sent_webnn else ():
        if blame.outcome.status in DECLINED:
            operators, reason = listed([x.op_type for x in blame.layers]), blame.outcome.cause or blame.outcome.status
            obstacles[f"{operators}: this engine declines it ({reason})"].append(listed([x.name for x in blame.layers]))
    return obstacles


def fallen_back(diagnosis: Diagnosis) -> list[str]:
    """Return the names of the layers that ran on the CPU instead of the chosen device."""
    return [layer.name for layer in diagnosis.layers if diagnosis.alone[layer].fallback]


def describe_fallback(diagnosis: Diagnosis) -> str:
    """Return one line on the layers that ran on the CPU instead of the chosen device, or "" if there are none."""
    operators = [layer.op_type for layer, outcome in diagnosis.alone.items() if outcome.fallback]
    if operators:
        layers = f"{len(operators)} of {counted(len(diagnosis.alone), 'layer')}"
        return f"{layers} fell back to the CPU, so the device was not tested on them: {count_operators(operators)}"
    if diagnosis.whole and diagnosis.whole.fallback:
        return f"in the whole model, these fell back to the CPU: {', '.join(dict.fromkeys(diagnosis.whole.fallback))}"
    return ""
