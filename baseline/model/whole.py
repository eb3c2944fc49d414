"""Judging the whole model, which is built once and run twice."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..accuracy.allowance import EXACT, Expected
from ..accuracy.compare import compare
from ..backends.protocol import Reply, ReplyKind
from ..core.data_types import is_float_array
from ..failures.verdict import Status, Symptom
from ..formats.onnx.importing import ImportedModel
from ..support.errors import InputError
from ..support.text import counted
from .comparing import measured
from .distance import Arrays, error_in_roundings
from .engine import why_not_sent
from .noise import NOISE_LIMIT, noise_ratio
from .outcome import Outcome, Probe
from .reference import reference_outputs
from .second_opinion import is_random
from .subgraph import Subgraph
from .tracing import Traced
from .trials import Trials
from .wiring import Wiring

_MARGIN = 4  # by which the noise of a second run may be lower than that of the first


@dataclass(frozen=True, slots=True)
class WholeRun:
    """All the layers of a model with one run's inputs, and the reference's outputs that can be compared."""

    subgraph: Subgraph
    want: Arrays

    @classmethod
    def of(cls, traced: Traced, as_onnx: bool) -> "WholeRun":
        """Run the reference, unless the import has. Raises InputError if the inputs are out of range for the model."""
        model, inputs = traced
        computed = {name for layer in model.layers for name in layer.outputs}
        names = dict.fromkeys(info.name for info in model.model.graph.output)
        outputs = [name for name in names if name in computed and not why_not_sent(model.values[name])]
        subgraph = Subgraph(
            model, Wiring(model).order, inputs, outputs, _passed_through(traced, as_onnx), is_whole=True
        )
        try:
            want = model.traced_outputs or reference_outputs(subgraph, out_of_bounds="raise")
        except IndexError as error:
            raise InputError(f"the inputs do not suit the model: {error}") from None
        random = _random_values(model)
        return cls(subgraph, {name: want[name] for name in outputs if name not in random and want[name].size})


@dataclass(frozen=True, slots=True)
class WholeResult:
    """The whole model's outcome, which `Judge.concluded` settles once the layers have run alone."""

    outcome: Outcome
    outputs: Arrays  # the backend's, of the first run
    wrong_second: WholeRun | None = None  # the second run, if that is what went wrong


def _passed_through(traced: Traced, as_onnx: bool) -> Arrays:
    """Return the outputs that are inputs or constants. An engine that folds a constant itself may round otherwise."""
    model, passed = traced.model, {}
    for value in (model.values[name] for name in model.graph.aliases.values()):
        if value.data is None:
            passed[value.name] = traced.inputs[value.name]
        elif not as_onnx or value.name in model.initializers or not (value.is_float or model.traced):
            passed[value.name] = value.tensor.data
    return passed


def _random_values(model: ImportedModel) -> set[str]:
    """Return the values that depend on a random node. If a shape or a branch does, any value may."""
    random: set[str] = set()
    for layer in model.layers:
        if layer.refusal and is_random(layer.proto):
            random.update(layer.outputs)
        elif not random.isdisjoint(layer.inputs):
            random.update(layer.outputs)
            if not model.traced.keys().isdisjoint(layer.outputs):
                return set(model.values)
    return random


def judge_whole(trials: Trials, first: WholeRun, seconds: Iterable[WholeRun]) -> WholeResult:
    """Build the model and run it twice. The second run is the first of `seconds` that the backend accepts."""
    if obstacle := _obstacle(trials, first.subgraph):
        return WholeResult(Outcome(Status.UNCHECKED, obstacle), {})
    result = None
    for second in seconds:
        names = [*first.subgraph.outputs, *first.subgraph.passed_through]
        if names != [*second.subgraph.outputs, *second.subgraph.passed_through]:
            continue
        reply, *later = trials.run(first.subgraph, second.subgraph)
        result = result or _first_result(trials, first, reply)
        if not later or result.outcome.status is Status.FAIL:
            return result
        if _is_as_accurate(trials, second, later[0], first, result):
            return result
        again = _compared(trials, second, later[0])
        if again.status in (Status.PASS, Status.UNCHECKED):
            return result
        (fresh,) = trials.run(second.subgraph)
        if again.symptom is Symptom.DECLINED or fresh.kind is not ReplyKind.OUTPUTS:
            continue  # the model may not be meant for these sizes
        again = _failed_if_stale(trials, second, again, later[0], fresh, result)
        if again.status is Status.DIFFERS and result.outcome.status is Status.DIFFERS:
            return result
        message = f"{on_second_run(first.subgraph, second.subgraph)}: {again.message}"
        outcome = replace(again, message=message, probe=Probe.SECOND_RUN, fallback=reply.fallback)
        return WholeResult(outcome, reply.outputs, second)
    return result or _first_result(trials, first, trials.run(first.subgraph)[0])


def on_second_run(first: Subgraph, second: Subgraph) -> str:
    """Return the words that start the message of a fault in the second of two runs."""
    is_resized = any(array.shape != first.inputs[name].shape for name, array in second.inputs.items())
    return f"on {Probe.SECOND_RUN.value}, with other {'sizes' if is_resized else 'inputs'}"


def _obstacle(trials: Trials, whole: Subgraph) -> str:
    """Return why the whole model cannot be sent to the backend, or "" if it can."""
    if not trials.as_onnx and not whole.is_translated:
        return f"WebNN cannot express {counted(sum(bool(layer.refusal) for layer in whole.layers), 'layer')}"
    if not whole.outputs:
        return "it has no output that a backend can return"
    return next(filter(None, (why_not_sent(whole.model.values[name]) for name in whole.inputs)), "")


def _first_result(trials: Trials, run: WholeRun, reply: Reply) -> WholeResult:
    outcome = _compared(trials, run, reply, always_measure=True)
    return WholeResult(replace(outcome, fallback=reply.fallback), reply.outputs)


def _is_as_accurate(trials: Trials, second: WholeRun, reply: Reply, first: WholeRun, result: WholeResult) -> bool:
    """Return whether each output of the second run would pass by a wide margin, given the first run's rounding noise.

    The second run's own noise then need not be measured, which would take another run of the reference.
    """
    ratio, got = result.outcome.over_noise, reply.outputs
    if not ratio or second.subgraph.passed_through or trials.problem(second.subgraph, reply):
        return False
    if not second.want or not second.want.keys() <= first.want.keys():
        return False
    noise = {name: error_in_roundings({name: first.want[name]}, result.outputs) / ratio for name in second.want}
    limit = NOISE_LIMIT / _MARGIN
    return all(error_in_roundings({name: array}, got) <= limit * noise[name] for name, array in second.want.items())


def _compared(trials: Trials, run: WholeRun, reply: Reply, always_measure: bool = False) -> Outcome:
    subgraph, want, got = run.subgraph, run.want, reply.outputs
    if _has_other_sizes(subgraph, got):
        other = "the sizes of its outputs depend on the data, and are not the reference's"
        return Outcome(Status.UNCHECKED, other if want else _why_not_compared(subgraph))
    if problem := trials.problem(subgraph, reply):
        is_certain = subgraph.is_translated or problem.status is not Status.FAIL
        return problem if is_certain else replace(problem, status=Status.DIFFERS)
    for name, array in subgraph.passed_through.items():
        if mismatch := compare(name, Expected(array), got[name], EXACT):
            message = f"an output that is an input or a constant: {mismatch.message}"
            return Outcome(Status.FAIL, message, mismatch.cause, Symptom.WRONG_VALUES)
    if not want:
        return Outcome(Status.UNCHECKED, _why_not_compared(subgraph))
    outcome = measured(want, got)
    if unknown := sum(np.count_nonzero(x != x) for x in want.values()) / sum(x.size for x in want.values()):
        message = f"{max(unknown, 0.01):.0%} of the reference's output is NaN, and was not compared"
        outcome = replace(outcome, message=message)
    return trials.by_noise(outcome, subgraph, want, got, always_measure)


def _why_not_compared(whole: Subgraph) -> str:
    is_empty = not any(whole.model.values[name].size for name in whole.outputs)
    return "the reference's outputs are empty" if is_empty else "it runs, but its outputs depend on random numbers"


def _has_other_sizes(whole: Subgraph, got: Arrays) -> bool:
    """Return whether outputs have sizes that rounding may have changed, as it can a duration or a number of boxes."""
    model = whole.model
    values = [model.values[name] for name in whole.outputs]
    if not model.traced or any(x.name not in got or got[x.name].ndim != x.rank for x in values):
        return False
    return any(got[x.name].shape != x.shape for x in values) and _floats_decide_sizes(model)


def _floats_decide_sizes(model: ImportedModel) -> bool:
    inexact: set[str] = set()
    for layer in model.layers:
        if layer.refusal or any(model.values[name].is_float or name in inexact for name in layer.inputs):
            inexact.update(layer.outputs)
    return not inexact.isdisjoint(model.traced)


def _failed_if_stale(
    trials: Trials, second: WholeRun, outcome: Outcome, reply: Reply, fresh: Reply, first: WholeResult
) -> Outcome:
    """Return the outcome of a wrong second run, as `fail` if it depends on the first. `fresh` is from a new build."""
    subgraph, want = second.subgraph, second.want
    anew = "the outputs are wrong, but right if the model is built anew"
    if trials.problem(subgraph, fresh):
        return outcome
    if outcome.over_noise is None:  # an error or a wrong shape, which a new build does not give
        return replace(outcome, status=Status.FAIL) if outcome.status is Status.DIFFERS else outcome
    for name, array in want.items():
        is_stale = np.array_equal(first.outputs[name], reply.outputs[name], equal_nan=is_float_array(array))
        ratio = noise_ratio(subgraph, {name: array}, reply.outputs, trials.as_onnx) if is_stale else 0
        if ratio > NOISE_LIMIT * max(1, first.outcome.over_noise or 0):
            return replace(outcome, status=Status.FAIL, message=f"{name} is the first run's output again", cause="")
    if outcome.over_noise > NOISE_LIMIT * max(1, noise_ratio(subgraph, want, fresh.outputs, trials.as_onnx)):
        return replace(outcome, status=Status.FAIL, message=anew, cause="")
    return replace(outcome, cause="")  # which layers may overflow on these inputs is not known
