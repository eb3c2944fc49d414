"""Running layers on a backend and deciding their status, on their own data and on test data where that is needed."""

import math
from dataclasses import replace

import numpy as np

from ..accuracy.allowance import EXACT, Expected
from ..accuracy.compare import compare
from ..accuracy.tightness import count_judged
from ..backends.protocol import Reply
from ..core.data_types import is_float
from ..failures.verdict import Status, Symptom
from ..formats.onnx.importing import Layer
from .bounds import Bounds, bounds_of
from .comparing import GROSS_ERROR, compare_by_bounds, compare_by_noise, expected_values, measured, reply_problem
from .distance import Arrays, distance, error_in_roundings, huge_threshold
from .engine import Engine, run_each, run_once
from .node_allowance import weight_only_products
from .noise import NOISE_LIMIT, noise_ratio, reference_outputs
from .outcome import Outcome, Probe
from .random_probe import has_degenerate_floats, is_degenerate, with_random_inputs
from .sparse_probe import halves, has_zero_channel, with_sparse_integers, with_sparse_rows
from .subgraph import Subgraph
from .wiring import is_product

_WELL_JUDGED = 0.99  # the share of a layer's elements with tight bounds, below which it also runs on sparse data
_MAX_HALVINGS = 12
_MAX_BOUNDED_PRODUCTS = 3  # through more convolutions or matrix products, a worst-case bound admits anything


class Judge:
    """Gives subgraphs their status. Every layer must be judged alone before it is judged with others."""

    def __init__(self, engine: Engine, partial: bool) -> None:
        self._engine, self._partial = engine, partial
        self._loosely_bounded: set[Layer] = set()  # on the model's own data, a lost term of these could go unseen
        self._may_overflow: set[Layer] = set()  # on the model's own data, a correct backend may give NaN for these

    @property
    def _as_onnx(self) -> bool:
        return self._engine.reads_onnx()

    def alone(self, subgraph: Subgraph) -> tuple[Outcome, Arrays]:
        """Judge one layer. Also return the values to feed on: the backend's if it passes, else the reference's."""
        reply = run_once(self._engine, subgraph)
        if problem := self._problem(subgraph, reply):
            return _excused(problem, subgraph), reference_outputs(subgraph)
        bounds = bounds_of(subgraph, self._as_onnx)
        want = expected_values(bounds)
        if _may_overflow(subgraph, bounds):
            self._may_overflow.update(subgraph.layers)
        outcome = self._compare(subgraph, reply.outputs, bounds)
        is_zero_channel = has_zero_channel(subgraph)
        if is_zero_channel or any(map(is_degenerate, (*subgraph.inputs.values(), *want.values()))):
            outcome = self._on_random_inputs(subgraph, outcome)[0]
        if is_zero_channel or outcome.judged < _WELL_JUDGED:
            self._loosely_bounded.update(subgraph.layers)
        outcome = self._on_sparse_data(subgraph, outcome)
        if outcome.judged < _WELL_JUDGED:
            outcome = self._on_sparse_rows(subgraph, outcome)[0]
        return _excused(outcome, subgraph), reply.outputs if outcome.status is Status.PASS else want

    def together(self, subgraph: Subgraph, unfused: Arrays) -> Outcome:
        """Judge several layers. `unfused` is what they gave one by one; agreeing with it saves the reference a run."""
        reply = run_once(self._engine, subgraph)
        if problem := self._problem(subgraph, reply):
            return _excused(problem, subgraph)
        outcome = self._compare(subgraph, reply.outputs) if _disagree(unfused, reply.outputs) else Outcome(Status.PASS)
        if _has_bounds(subgraph) and has_degenerate_floats(subgraph.inputs):
            outcome = self._on_random_inputs(subgraph, outcome)[0]
        return _excused(self._on_sparse_data(subgraph, outcome), subgraph)

    def whole(self, first: Subgraph, want: Arrays, second: tuple[Subgraph, Arrays] | None) -> Outcome:
        """Build the whole model once, run it twice, and return a provisional outcome for `concluded` to settle.

        `first` is the model with the first run's inputs, and `want` the reference's outputs for them. `second` is the
        same pair for the second run.
        """
        reply, *later = run_each(self._engine, [first, second[0]] if second else [first])
        outcome = self._compare_whole(first, want, reply, always_measure=True)
        if second and later and outcome.status is not Status.FAIL:
            again = self._second_run(*second, later[0], reply.outputs, outcome.over_noise or 0)
            if again and (again.status is not Status.DIFFERS or outcome.status is Status.PASS):
                return replace(again, message=f"on a second run, with other inputs: {again.message}")
        return outcome

    def concluded(self, outcome: Outcome, subgraph: Subgraph) -> Outcome:
        """Return the whole model's final outcome, now that it is known which of its layers may overflow."""
        return _excused(self._failed_if_gross(outcome, subgraph), subgraph)

    def is_within_noise(self, subgraph: Subgraph, want: Arrays, got: Arrays) -> bool:
        """Return whether rounding noise explains the difference between `got` and the reference's outputs."""
        return compare_by_noise(measured(want, got), subgraph, want, got, self._as_onnx).status is Status.PASS

    def on_given_data(self, subgraph: Subgraph) -> Outcome:
        """Judge a subgraph on the data that it holds, and on no test data."""
        reply = run_once(self._engine, subgraph)
        return _excused(self._problem(subgraph, reply) or self._compare(subgraph, reply.outputs), subgraph)

    def with_failing_data(self, subgraph: Subgraph, outcome: Outcome) -> Subgraph:
        """Return the subgraph with the data on which it had this outcome."""
        probes = {
            Probe.RANDOM: self._on_random_inputs,
            Probe.SPARSE_INTEGERS: self._on_sparse_integers,
            Probe.SPARSE_ROWS: self._on_sparse_rows,
        }
        return probes[outcome.probe](subgraph, Outcome(Status.PASS))[1] if outcome.probe else subgraph

    def _problem(self, subgraph: Subgraph, reply: Reply) -> Outcome | None:
        return reply_problem(subgraph, reply, must_support=not (self._partial or self._as_onnx))

    def _outputs(self, subgraph: Subgraph) -> Arrays | None:
        """Return the backend's outputs on test data. An error there is no fault, since the data may not suit it."""
        reply = run_once(self._engine, subgraph)
        return None if self._problem(subgraph, reply) else reply.outputs

    def _compare(self, subgraph: Subgraph, got: Arrays, bounds: Bounds | None = None) -> Outcome:
        if _has_bounds(subgraph):
            bounds = bounds or bounds_of(subgraph, self._as_onnx)
            want, outcome = expected_values(bounds), self._by_bounds(subgraph, got, bounds)
        else:
            want = reference_outputs(subgraph)
            outcome = measured(want, got)
        if len(subgraph.layers) > 1:
            return self._failed_if_gross(compare_by_noise(outcome, subgraph, want, got, self._as_onnx), subgraph)
        if all(is_float(array.dtype.name) for array in want.values()):  # an argMax may take any side of a tie
            return compare_by_noise(outcome, subgraph, want, got, self._as_onnx)
        return outcome

    def _by_bounds(self, subgraph: Subgraph, got: Arrays, bounds: Bounds | None = None) -> Outcome:
        """Compare with error bounds. Rounding the activations of a product with quantized weights only `differs`."""
        outcome = compare_by_bounds(subgraph, bounds or bounds_of(subgraph, self._as_onnx), got)
        if outcome.status is Status.FAIL and (products := weight_only_products(subgraph.layers)):
            looser = compare_by_bounds(subgraph, bounds_of(subgraph, self._as_onnx, products), got)
            if looser.status is Status.PASS:
                message = f"{outcome.message}\nThat is within the error of rounding the activations to 8 bits."
                return replace(outcome, status=Status.DIFFERS, message=message)
        return outcome

    def _failed_if_gross(self, outcome: Outcome, subgraph: Subgraph) -> Outcome:
        """Turn a wrong NaN or infinity, or a lost mask, into `fail` unless an overflow in some layer explains it."""
        if outcome.cause != GROSS_ERROR:
            return outcome
        if layer := next((layer for layer in subgraph.layers if layer in self._may_overflow), None):
            return replace(outcome, message=f"{outcome.message}, but layer {layer.name!r} may overflow or be undefined")
        return replace(outcome, status=Status.FAIL)

    def _compare_whole(self, subgraph: Subgraph, want: Arrays, reply: Reply, always_measure: bool = False) -> Outcome:
        if problem := self._problem(subgraph, reply):
            return problem
        got = reply.outputs
        for name, array in subgraph.passed_through.items():
            if mismatch := compare(name, Expected(array), got[name], EXACT):
                message = f"an output that is an input or a constant: {mismatch.message}"
                return Outcome(Status.FAIL, message, mismatch.cause, Symptom.WRONG_VALUES)
        outcome = measured(want, got)
        if unknown := sum(np.count_nonzero(x != x) for x in want.values()) / sum(x.size for x in want.values()):
            message = f"{max(unknown, 0.01):.0%} of the reference's output is NaN, and was not compared"
            outcome = replace(outcome, message=message)
        return compare_by_noise(outcome, subgraph, want, got, self._as_onnx, always_measure=always_measure)

    def _second_run(
        self, subgraph: Subgraph, want: Arrays, reply: Reply, first_outputs: Arrays, first_ratio: float
    ) -> Outcome | None:
        """Return what is wrong with a built model's second run, if anything. It fails if it depends on the first."""
        outcome = self._compare_whole(subgraph, want, reply)
        if outcome.status is Status.PASS or (fresh := self._outputs(subgraph)) is None:
            return None
        if outcome.over_noise is None:
            return outcome
        for name, array in want.items():
            is_stale = np.array_equal(first_outputs[name], reply.outputs[name], equal_nan=array.dtype.kind == "f")
            ratio = noise_ratio(subgraph, {name: array}, reply.outputs, self._as_onnx) if is_stale else 0
            if ratio > NOISE_LIMIT * max(1, first_ratio):
                return replace(outcome, status=Status.FAIL, message=f"{name} is the first run's output again", cause="")
        if outcome.over_noise > NOISE_LIMIT * max(1, noise_ratio(subgraph, want, fresh, self._as_onnx)):
            message = "the outputs are wrong, but right if the model is built anew"
            return replace(outcome, status=Status.FAIL, message=message, cause="")
        return replace(outcome, cause="")  # which layers may overflow on these inputs is not known

    def _on_random_inputs(self, own: Subgraph, outcome: Outcome) -> tuple[Outcome, Subgraph]:
        """Judge layers that passed on degenerate data again, on random inputs. Also return the data that decided."""
        if outcome.status is not Status.PASS or (probe := with_random_inputs(own)) is None:
            return outcome, own
        if (got := self._outputs(probe)) is None:
            return replace(outcome, judged=0), own
        found = self._by_bounds(probe, got)
        if found.status is Status.FAIL:
            return _found_on(Probe.RANDOM, found, found), probe
        return replace(outcome, judged=found.judged), own

    def _on_sparse_data(self, subgraph: Subgraph, outcome: Outcome) -> Outcome:
        """Judge again on sparse integers if the layers `differ`, or passed with bounds too loose to show a fault."""
        is_doubtful = outcome.status is Status.PASS and not self._loosely_bounded.isdisjoint(subgraph.layers)
        if is_doubtful or outcome.status is Status.DIFFERS:
            return self._on_sparse_integers(subgraph, outcome)[0]
        return outcome

    def _on_sparse_integers(self, own: Subgraph, outcome: Outcome) -> tuple[Outcome, Subgraph]:
        """Judge long sums on sparse integers, which can prove a fault or judge more elements, but never `differ`."""
        probe = with_sparse_integers(own)
        if probe is None or (got := self._outputs(probe)) is None:
            return outcome, own
        want = reference_outputs(probe)
        if all(compare(name, Expected(array), got[name], EXACT) is None for name, array in want.items()):
            are_integers = all((array == array.round()).all() for array in want.values())
            return replace(outcome, judged=1.0) if are_integers else outcome, own
        found = self._by_bounds(probe, got)
        outcome = replace(outcome, judged=max(outcome.judged, found.judged))
        for seed in range(_MAX_HALVINGS):
            if found.status is not Status.PASS or not _is_off_by_a_term(want, got):
                break
            for half in halves(probe, seed):
                probe, want, got = half, reference_outputs(half), self._outputs(half)
                if got is None:
                    return outcome, own
                if _is_off_by_a_term(want, got):
                    break
            found = self._by_bounds(probe, got)
        if found.status is not Status.FAIL:
            return outcome, own
        return _found_on(Probe.SPARSE_INTEGERS, found, outcome), probe

    def _on_sparse_rows(self, own: Subgraph, outcome: Outcome) -> tuple[Outcome, Subgraph]:
        """Judge a long softmax or normalization on rows in which few terms count, so that its bounds are tight."""
        runs, coverage = with_sparse_rows(own) if outcome.status in (Status.PASS, Status.DIFFERS) else ([], 0)
        if not runs:
            return outcome, own
        judged = 1.0
        for probe, reply in zip(runs, run_each(self._engine, runs)):
            if self._problem(probe, reply):
                return outcome, own
            found = self._by_bounds(probe, reply.outputs, bounds := bounds_of(probe, self._as_onnx))
            if found.status is Status.FAIL:
                return _found_on(Probe.SPARSE_ROWS, found, outcome), probe
            judged = min(judged, _judged_among_largest(bounds))
        return replace(outcome, judged=max(outcome.judged, judged * coverage)), own


def _found_on(probe: Probe, found: Outcome, own: Outcome) -> Outcome:
    """Return a failure on test data, with the size of the error that `own` measured, if it measured one."""
    sized = found if own.error is None else own
    return replace(
        found,
        message=f"on {probe.value}, {found.message}",
        error=sized.error,
        largest_error=sized.largest_error,
        judged=own.judged,
        probe=probe,
    )


def _judged_among_largest(bounds: Bounds) -> float:
    """Return the share with tight bounds among the first output's largest elements, where a lost term would show."""
    expected = next(iter(bounds.expected.values()))
    sizes = np.abs(expected.values)
    is_large = sizes >= sizes.max() / 4
    largest = Expected(expected.values[is_large], None if expected.bounds is None else expected.bounds[is_large])
    return count_judged(largest, bounds.tolerance) / max(1, largest.values.size)


def _excused(outcome: Outcome, subgraph: Subgraph) -> Outcome:
    """Turn `fail` into `differs` if ONNX leaves the meaning of one of the layers open."""
    ambiguity = next((layer.ambiguity for layer in subgraph.layers if layer.ambiguity), "")
    if ambiguity and outcome.status is Status.FAIL:
        return replace(outcome, status=Status.DIFFERS, message=f"{outcome.message}\n{ambiguity}")
    return outcome


def _has_bounds(subgraph: Subgraph) -> bool:
    return sum(map(is_product, subgraph.layers)) <= _MAX_BOUNDED_PRODUCTS


def _may_overflow(subgraph: Subgraph, bounds: Bounds) -> bool:
    """Return whether a layer overflows or has undefined results on its data, or may do so in a correct backend."""
    for expected in bounds.expected.values():
        if not is_float(expected.values.dtype.name):
            continue
        if expected.bounds is not None and np.isinf(expected.bounds).any():
            return True
        if np.isinf(expected.values).any():
            # An infinity that was passed in is no overflow, and nor is a mask that becomes -infinity.
            floats = [array for array in subgraph.data.values() if array.dtype.kind == "f"]
            was_infinite = any(np.isinf(array).any() for array in floats)
            was_masked = any((array <= -huge_threshold(expected.values)).any() for array in floats)
            if not was_infinite and not (was_masked and expected.values.max() < math.inf):
                return True
    return False


def _disagree(unfused: Arrays, got: Arrays) -> bool:
    """Return whether fused outputs are far from unfused ones. Integers may be one step apart, as their bounds allow."""
    return error_in_roundings(unfused, got) > NOISE_LIMIT or any(
        not is_float(array.dtype.name) and distance(array, got[name]).largest > 1 for name, array in unfused.items()
    )


def _is_off_by_a_term(want: Arrays, got: Arrays) -> bool:
    is_far = any(distance(array, got[name]).largest > 0.5 for name, array in want.items())
    return is_far and error_in_roundings(want, got) > NOISE_LIMIT
