"""Comparing a backend's reply for a subgraph with the reference: by error bounds, and by rounding noise."""

import math
from dataclasses import replace

import numpy as np

from ..accuracy.allowance import Expected, Tolerance
from ..accuracy.compare import Assessment, assess, compare
from ..accuracy.profile import FLOAT32
from ..backends.protocol import Reply, ReplyKind
from ..core.data_types import Array, data_type_of, is_float_array
from ..failures.private_paths import hide_paths
from ..failures.verdict import Status, Symptom, judge
from ..fixtures.case import Case, Level, level_of
from ..graph.disputes import disputed_point
from ..graph.model import CaseGraph
from ..ops.traits import Kind
from .bounds import Bounds
from .distance import Arrays, absolute_errors, distance, error_in_roundings, error_sizes, has_gross_error
from .engine import TOO_LARGE
from .noise import NOISE_LIMIT, is_like_activation_rounding, noise_ratio
from .outcome import ErrorHistogram, Negligible, Outcome
from .subgraph import Subgraph

ABOVE_NOISE, GROSS_ERROR = "far above rounding noise", "wrong NaN, infinity or mask"  # causes
_NO_GRAPH = CaseGraph({}, frozenset(), [], [])  # judging a reply without outputs needs none
_NEGLIGIBLE_ULPS = {32: 8, 16: 2}  # by the bits of a float
# These are usually computed from a term near 1, so their error is absolute, however small the result.
_SATURATING = ("sigmoid", "tanh", "softplus", "elu", "gelu", "erf")
_NEGLIGIBLE_IN_TAIL = FLOAT32.function_error / 2


def reply_problem(subgraph: Subgraph, reply: Reply, must_support: bool) -> Outcome | None:
    """Return what is wrong with a reply other than its values, or None if it has outputs of the right type and shape.

    With `must_support`, declining what WebNN requires is `missing`, and not just `unsupported`.
    """
    if reply.error_type == "NotSupportedError":
        return Outcome(Status.UNSUPPORTED, hide_paths(reply.message), reply.error_type, Symptom.DECLINED)
    if reply.kind is not ReplyKind.OUTPUTS:
        level = level_of(subgraph.graph) if must_support and reply is not TOO_LARGE else Level.OPTIONAL
        verdict = judge(Case("", _NO_GRAPH, {}, level=level), reply)
        return Outcome(verdict.status, verdict.message, verdict.cause, verdict.symptom)
    for name in (*subgraph.outputs, *subgraph.passed_through):
        if name not in reply.outputs:
            return Outcome(
                Status.FAIL, f"output {name!r} is missing from the reply", "output missing", Symptom.WRONG_OUTPUT
            )
        got, value = reply.outputs[name], subgraph.model.values[name]
        if (data_type_of(got), got.shape) != (value.data_type, value.shape):
            message = f"{name}: expected {value.data_type} {list(value.shape)}, got {got.dtype} {list(got.shape)}"
            return Outcome(Status.FAIL, message, "wrong type or shape", Symptom.WRONG_OUTPUT)
    return None


def measured(want: Arrays, got: Arrays) -> Outcome:
    """Return a passing outcome that holds the size of the error, for a comparison to start from."""
    relative, largest = error_sizes(want, got)
    return Outcome(Status.PASS, error=relative, largest_error=largest)


def compare_by_bounds(subgraph: Subgraph, bounds: Bounds, got: Arrays) -> Outcome:
    """Return `fail` if an element is beyond its error bound, unless only by a few ULP or on a disputed point."""
    want = expected_values(bounds)
    assessed = {name: assess(name, expected, got[name], bounds.tolerance) for name, expected in bounds.expected.items()}
    first = subgraph.outputs[0]  # a later one, such as attention's cache, may be a far larger copy of an input
    outcome = replace(
        measured(want, got),
        over_allowed=max(map(_over_allowed, assessed.values())),
        judged=assessed[first].judged / want[first].size,
    )
    for name, each in assessed.items():
        if not each.mismatch:
            continue
        if _over_allowed(each) < math.inf and _is_within_last_bits(bounds.expected[name], got[name]):
            outcome = replace(outcome, message=each.mismatch.message, negligible=Negligible.LAST_BITS)
            continue
        disputed = disputed_point(subgraph.graph)
        return replace(
            outcome,
            status=Status.DIFFERS if disputed else Status.FAIL,
            message=f"{disputed}: {each.mismatch.message}" if disputed else each.mismatch.message,
            cause=each.mismatch.cause,
            symptom=Symptom.WRONG_VALUES,
            negligible=None,
            histogram=ErrorHistogram.of(name, want[name], got[name]),
        )
    return outcome


def disagree(want: Arrays, got: Arrays) -> bool:
    """Return whether outputs are far enough apart to be worth bounding. Integers may be one step apart."""
    return error_in_roundings(want, got) > NOISE_LIMIT or any(
        not is_float_array(array) and distance(array, got[name]).largest > 1 for name, array in want.items()
    )


def expected_values(bounds: Bounds) -> Arrays:
    """Return the reference's outputs by name, without their error bounds."""
    return {name: expected.values for name, expected in bounds.expected.items()}


def _over_allowed(assessment: Assessment) -> float:
    """Return the worst error divided by its bound: infinite for an exact operator, or a wrong NaN or infinity."""
    worst = assessment.worst
    ratio = 0.0 if worst is None else worst.error / worst.allowed if worst.allowed else math.inf
    return math.inf if assessment.mismatch and ratio <= 1 else ratio


def _is_within_last_bits(expected: Expected, got: Array) -> bool:
    ulps = _NEGLIGIBLE_ULPS.get(8 * got.itemsize) if is_float_array(got) else None
    return ulps is not None and compare("", expected, got, Tolerance("ULP", ulps)) is None


def compare_by_noise(
    outcome: Outcome,
    subgraph: Subgraph,
    want: Arrays,
    got: Arrays,
    as_onnx: bool,
    *,
    limit: float = NOISE_LIMIT,
    always_measure: bool = False,
) -> Outcome:
    """Turn a passing outcome into `differs` if the error is over `limit` times the rounding noise.

    Measuring the noise costs a run of the reference, so by default it is skipped where the error is clearly small.
    """
    if outcome.status is not Status.PASS or (not always_measure and error_in_roundings(want, got) <= limit):
        return outcome
    if as_onnx and not always_measure and is_like_activation_rounding(subgraph, want, got):
        return outcome
    ratio = noise_ratio(subgraph, want, got, as_onnx)
    outcome = replace(outcome, over_noise=ratio)
    if ratio <= limit:
        return outcome
    name = max(want, key=lambda name: error_in_roundings({name: want[name]}, got))
    forgiven = _without_tail_errors(subgraph, want, got)
    if forgiven is not got and noise_ratio(subgraph, want, forgiven, as_onnx) <= limit:
        message = f"{name}: off by up to {outcome.largest_error:.3g}, where the result is near zero"
        return replace(outcome, message=message, negligible=Negligible.FUNCTION_TAIL)
    message, cause = f"the error is {times(ratio)} rounding noise, but within every bound", ABOVE_NOISE
    if gross := [name for name in want if is_float_array(want[name]) and has_gross_error(want[name], got[name])]:
        name, cause = gross[0], GROSS_ERROR
        message = "it has lost a mask or an infinity" if ratio < math.inf else "it holds a wrong NaN or infinity"
    return replace(
        outcome,
        status=Status.DIFFERS,
        message=f"{name}: {message}",
        cause=cause,
        symptom=Symptom.WRONG_VALUES,
        negligible=None,
        histogram=ErrorHistogram.of(name, want[name], got[name]),
    )


def times(ratio: float) -> str:
    """Return a ratio as text, such as "0.53 times" or "80,240 times"."""
    return "over a billion times" if ratio > 1e9 else f"{ratio:,.0f} times" if ratio >= 10 else f"{ratio:.2g} times"


def _without_tail_errors(subgraph: Subgraph, want: Arrays, got: Arrays) -> Arrays:
    """Return `got` with the tiny absolute errors of saturating functions removed, or `got` itself if it has none."""
    saturating: set[str] = set()
    for node in (node for layer in subgraph.layers for node in layer.nodes):
        moves = node.operator.traits.kind is Kind.MOVEMENT
        if node.name in _SATURATING or (moves and any(name in saturating for _, name in node.operands())):
            saturating.update(node.outputs)
    forgiven = {
        name: np.where(absolute_errors(want[name], got[name]) <= _NEGLIGIBLE_IN_TAIL, want[name], got[name])
        for name in saturating.intersection(want)
    }
    return {**got, **forgiven} if forgiven else got
