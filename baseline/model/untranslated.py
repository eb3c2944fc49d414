"""Judging a layer that the reference cannot express. A second opinion can show that it `differs`, but never `fail`."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..accuracy.profile import PRECISIONS
from ..backends.protocol import Reply, ReplyKind
from ..core.data_types import Array, data_type_of, is_float_array
from ..failures.verdict import Status, Symptom
from .comparing import measured
from .distance import Arrays, distance, error_in_roundings, one_rounding
from .engine import why_not_sent
from .outcome import ErrorHistogram, Outcome
from .reference import onnx_inputs
from .second_opinion import NoOpinion, in_webnn_type, is_random, opinion, sources
from .second_opinion_worker import RUNTIME
from .subgraph import Subgraph
from .trials import Trials

_IS_ONNX_RUNTIME = re.compile(r"onnx[ -]?runtime", re.IGNORECASE)
_INJECTED_ROUNDINGS = 8  # nothing is known of the node's own roundings, so its inputs get more than one


def judge_untranslated(trials: Trials, subgraph: Subgraph) -> Outcome:
    """Run a layer with a refusal on the backend, and compare it with the second opinions."""
    (layer,), values = subgraph.layers, subgraph.model.values
    if not layer.outputs or not trials.as_onnx:
        return Outcome(Status.UNCHECKED, layer.refusal)
    for value in (values[name] for name in (*subgraph.inputs, *subgraph.outputs)):
        if obstacle := why_not_sent(value):
            return Outcome(Status.UNCHECKED, obstacle)
    (reply,) = trials.run(subgraph)
    outcome = Outcome(Status.UNCHECKED, "it is random") if is_random(layer.proto) else _judged(trials, subgraph, reply)
    return replace(outcome, fallback=reply.fallback)


def _judged(trials: Trials, subgraph: Subgraph, reply: Reply) -> Outcome:
    problem = None if reply.kind is ReplyKind.OUTPUTS else trials.problem(subgraph, reply)
    if problem and problem.status is not Status.FAIL:
        return problem
    # An ONNX Runtime that has not run the node on another device would only be compared with its own kernel.
    is_same = bool(_IS_ONNX_RUNTIME.search(str(trials.engine.engine.get("name")))) and reply.fallback != ()
    differences = []
    for source, want in _opinions(subgraph, sorted(sources(), key=lambda name: is_same and name == RUNTIME)):
        if problem:
            return replace(problem, status=Status.DIFFERS, message=f"{source} runs it, but here: {problem.message}")
        outcome = replace(_compared(trials, subgraph, source, want, reply.outputs), second_opinion=source)
        if outcome.status is not Status.PASS:
            differences.append(outcome)
        elif not (is_same and source == RUNTIME):
            return outcome
    if problem:
        return Outcome(Status.UNCHECKED, f"nothing can run it: {problem.message}", symptom=Symptom.ERROR)
    return differences[0] if differences else Outcome(Status.UNCHECKED, "no other implementation has it")


def _opinions(subgraph: Subgraph, names: list[str]) -> Iterator[tuple[str, Arrays]]:
    for source in names:
        if (outputs := _outputs(source, subgraph)) is not None:
            yield source, outputs


def _outputs(source: str, subgraph: Subgraph) -> Arrays | None:
    (layer,), model = subgraph.layers, subgraph.model
    try:
        outputs = opinion(source, layer.proto, model.model, onnx_inputs(model, layer, subgraph.inputs))
    except NoOpinion:
        return None
    with np.errstate(all="ignore"):  # ONNX's evaluator gives some results in wider types
        return {name: in_webnn_type(outputs[name].astype(model.values[name].dtype)) for name in subgraph.outputs}


def _compared(trials: Trials, subgraph: Subgraph, source: str, want: Arrays, got: Arrays) -> Outcome:
    """Return `differs` if the outputs are further from an opinion than small changes of the inputs move that."""
    for name, array in want.items():
        if name not in got or (got[name].dtype, got[name].shape) != (array.dtype, array.shape):
            given = f"{got[name].dtype} {list(got[name].shape)}" if name in got else "nothing"
            message = f"{name}: {source} gives {array.dtype} {list(array.shape)}, and the backend {given}"
            return Outcome(Status.DIFFERS, message, "another type or shape", Symptom.WRONG_OUTPUT)
    want = {name: array for name, array in want.items() if array.size}
    outcome, limit = measured(want, got), trials.noise_limit(subgraph)
    far = [name for name, array in want.items() if _is_far(array, got[name], limit)]
    moved = _outputs(source, _perturbed(subgraph)) if far else None
    for name in far:
        if moved and moved[name].shape == want[name].shape and is_float_array(want[name]):
            noise = distance(want[name], moved[name]).at_least(one_rounding(want[name]))
            if distance(want[name], got[name]).ratio_to(noise) <= limit:
                continue
        return replace(
            outcome,
            status=Status.DIFFERS,
            message=f"{name}: it is not what {source} gives. The reference lacks this node, so either may be wrong.",
            cause="another result than a second opinion",
            symptom=Symptom.WRONG_VALUES,
            histogram=ErrorHistogram.of(name, want[name], got[name]),
        )
    return outcome


def _is_far(want: Array, got: Array, limit: float) -> bool:
    """Return whether floats are over `limit` roundings apart, indices differ at all, or 8-bit values by over 1."""
    if is_float_array(want):
        return error_in_roundings({"": want}, {"": got}) > limit
    return distance(want, got).largest > (1 if want.itemsize == 1 and want.max() > 1 else 0)


def _perturbed(subgraph: Subgraph) -> Subgraph:
    random = np.random.default_rng(0)
    moved = {}
    for name, array in subgraph.inputs.items():
        if is_float_array(array):
            error = _INJECTED_ROUNDINGS * PRECISIONS[data_type_of(array)].epsilon * random.uniform(-1, 1, array.shape)
            with np.errstate(all="ignore"):
                moved[name] = np.asarray(array * (1 + error), array.dtype)
    return subgraph.with_data(moved)
