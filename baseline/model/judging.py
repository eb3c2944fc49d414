"""Deciding the status of a layer alone, or of several together."""

import copy
import math
from dataclasses import replace

import numpy as np

from ..accuracy.bounds.terms import LONG_SUM
from ..core.data_types import is_float_array
from ..failures.verdict import Status, Symptom
from ..formats.onnx.importing import Layer
from .bounds import Bounds
from .comparing import GROSS_ERROR, disagree, expected_values, measured
from .distance import Arrays, huge_threshold
from .engine import Engine
from .node_allowance import ATTENTION
from .outcome import Outcome
from .probing import PROBES, on_random_inputs, on_sparse_integers, on_sparse_rows
from .random_probe import has_degenerate_floats, is_degenerate
from .reference import reference_outputs
from .sparse_probe import has_zero_channel
from .subgraph import Subgraph
from .trials import Trials
from .untranslated import judge_untranslated
from .wiring import is_product

_WELL_JUDGED = 0.99  # the share of a layer's elements with tight bounds, below which it also runs on sparse data
_MAX_BOUNDED_PRODUCTS = 3  # through more convolutions or matrix products, a worst-case bound admits anything


class Judge:
    """Gives subgraphs their status. Every layer must be judged alone before it is judged with others."""

    def __init__(self, engine: Engine, partial: bool) -> None:
        self.trials = Trials(engine, partial)
        self._loosely_bounded: set[Layer] = set()  # on the model's own data, a lost term of these could go unseen
        self._with_zero_channel: set[Layer] = set()  # on the model's own data, losing that channel changes nothing
        self._degenerate: set[Layer] = set()  # the model's own data says little of these, so they get random inputs
        self._to_probe: set[Layer] = set()  # these need some kind of test data
        self._may_overflow: set[Layer] = set()  # on the model's own data, a correct backend may give NaN for these
        self._unrunnable: list[Layer] = []  # neither the backend nor any other implementation can run these

    def on(self, engine: Engine) -> "Judge":
        """Return a judge for another worker of the same backend. It shares what this one learns about the layers."""
        other = copy.copy(self)
        other.trials = Trials(engine, self.trials.partial)
        return other

    def alone(self, subgraph: Subgraph) -> tuple[Outcome, Arrays]:
        """Judge one layer on its own data. Also return what to feed on: its outputs if it passes, else the reference's.

        The outcome is final unless the layer `needs_test_data`.
        """
        (layer,), trials = subgraph.layers, self.trials
        if layer.refusal:
            outcome = judge_untranslated(trials, subgraph)
            if not layer.outputs or (outcome.status, outcome.symptom) == (Status.UNCHECKED, Symptom.ERROR):
                self._unrunnable.append(layer)
            return outcome, {name: subgraph.model.traced[name] for name in layer.outputs}
        if layer.settings and not trials.as_onnx and not subgraph.graph.runtime_inputs:
            return Outcome(Status.UNCHECKED, "WebNN would be sent only its result"), reference_outputs(subgraph)
        reply, bounds = trials.run_and_bound(subgraph)
        want = expected_values(bounds)
        if problem := trials.problem(subgraph, reply):
            return _excused(problem, subgraph), want
        if _may_overflow(subgraph, bounds):
            self._may_overflow.add(layer)
        outcome = self._compare(subgraph, reply.outputs, bounds)
        if is_zero_channel := has_zero_channel(subgraph):
            self._with_zero_channel.add(layer)
        is_short = subgraph.graph.terms <= LONG_SUM * want[layer.outputs[0]].size  # a long sum gets sparse integers
        if (is_zero_channel and is_short) or any(map(is_degenerate, (*subgraph.inputs.values(), *want.values()))):
            self._degenerate.add(layer)
        if layer in self._degenerate or is_zero_channel or layer.op_type in ATTENTION or _is_inconclusive(outcome):
            self._to_probe.add(layer)
        else:
            outcome = _excused(outcome, subgraph)
        return replace(outcome, fallback=reply.fallback), reply.outputs if outcome.status is Status.PASS else want

    def needs_test_data(self, layer: Layer) -> bool:
        """Return whether a layer that has been judged `alone` must also be judged `on_test_data`."""
        return layer in self._to_probe

    def on_test_data(self, subgraph: Subgraph, own: Outcome) -> Outcome:
        """Return the final outcome of a layer, given its outcome on its own data, which could not show every fault."""
        (layer,), trials = subgraph.layers, self.trials
        outcome = on_random_inputs(trials, subgraph, own)[0] if layer in self._degenerate else own
        if layer in self._with_zero_channel or outcome.judged < _WELL_JUDGED:
            self._loosely_bounded.add(layer)
        outcome = self._on_sparse_data(subgraph, outcome)
        # Sparse integers may leave an index of a row out, and attention's own data may give a key no weight.
        if layer in self._loosely_bounded or layer.op_type in ATTENTION:
            outcome = on_sparse_rows(trials, subgraph, outcome)[0]
        return replace(_excused(outcome, subgraph), fallback=own.fallback)

    def together(self, subgraph: Subgraph, unfused: Arrays) -> Outcome:
        """Judge several layers. `unfused` is what they gave one by one; agreeing with it saves the reference a run."""
        (reply,) = self.trials.run(subgraph)
        if problem := self.trials.problem(subgraph, reply):
            return _excused(problem, subgraph)
        agrees = not disagree(unfused, reply.outputs)
        outcome = Outcome(Status.PASS) if agrees else self._compare(subgraph, reply.outputs)
        if _has_bounds(subgraph) and has_degenerate_floats(subgraph.inputs):
            outcome = on_random_inputs(self.trials, subgraph, outcome)[0]
        elif agrees and self._shows_every_term(subgraph):
            return outcome
        return _excused(self._on_sparse_data(subgraph, outcome), subgraph)

    def twice(self, first: Subgraph, second: Subgraph) -> Outcome:
        """Build some layers once, run them on two sets of inputs, and judge the second run."""
        *earlier, reply = self.trials.run(first, second)
        problem = self.trials.problem(second, reply)
        if not earlier or (problem and problem.symptom is Symptom.DECLINED):
            return Outcome(Status.PASS)
        if (outcome := problem or self._compare(second, reply.outputs)).status is Status.PASS:
            return outcome
        if (anew := self.on_given_data(second)).status is Status.PASS:
            message = f"{outcome.message}\nThe result is right if the model is built anew."
            return replace(
                outcome, status=Status.FAIL if outcome.status is Status.DIFFERS else outcome.status, message=message
            )
        return Outcome(Status.PASS) if anew.symptom is Symptom.ERROR else _excused(outcome, second)

    def concluded(self, outcome: Outcome, subgraph: Subgraph) -> Outcome:
        """Return the whole model's final outcome, now that it is known what its layers do alone."""
        if outcome.symptom is Symptom.ERROR and self._unrunnable:
            return Outcome(Status.UNCHECKED, f"nothing can run layer {self._unrunnable[0].name!r}")
        return _excused(self._failed_if_gross(outcome, subgraph), subgraph)

    def is_within_noise(self, subgraph: Subgraph, want: Arrays, got: Arrays) -> bool:
        """Return whether rounding noise explains the difference between `got` and the reference's outputs."""
        return self.trials.by_noise(measured(want, got), subgraph, want, got).status is Status.PASS

    def on_given_data(self, subgraph: Subgraph) -> Outcome:
        """Judge a subgraph on the data that it holds, and on no test data."""
        if not subgraph.is_translated:
            return judge_untranslated(self.trials, subgraph)
        (reply,) = self.trials.run(subgraph)
        return _excused(self.trials.problem(subgraph, reply) or self._compare(subgraph, reply.outputs), subgraph)

    def with_failing_data(self, subgraph: Subgraph, outcome: Outcome) -> Subgraph:
        """Return the subgraph with the data on which it had this outcome."""
        probe = PROBES.get(outcome.probe) if outcome.probe else None
        return probe(self.trials, subgraph, Outcome(Status.PASS))[1] if probe else subgraph

    def _compare(self, subgraph: Subgraph, got: Arrays, bounds: Bounds | None = None) -> Outcome:
        if _has_bounds(subgraph):
            bounds = bounds or self.trials.bounds(subgraph)
            want, outcome = expected_values(bounds), self.trials.by_bounds(subgraph, got, bounds)
        else:
            want = reference_outputs(subgraph)
            outcome = measured(want, got)
        if len(subgraph.layers) > 1:
            return self._failed_if_gross(self.trials.by_noise(outcome, subgraph, want, got), subgraph)
        if all(is_float_array(array) for array in want.values()):  # an argMax may take any side of a tie
            return self.trials.by_noise(outcome, subgraph, want, got)
        return outcome

    def _failed_if_gross(self, outcome: Outcome, subgraph: Subgraph) -> Outcome:
        """Turn a wrong NaN or infinity, or a lost mask, into `fail` unless an overflow in some layer explains it."""
        if outcome.cause != GROSS_ERROR:
            return outcome
        if layer := next((layer for layer in subgraph.layers if layer in self._may_overflow), None):
            return replace(outcome, message=f"{outcome.message}, but layer {layer.name!r} may overflow or be undefined")
        return replace(outcome, status=Status.FAIL) if subgraph.is_translated else outcome

    def _shows_every_term(self, subgraph: Subgraph) -> bool:
        """Return whether fused layers that lost a term would, on their own data, differ from the layers one by one.

        In float32 a term is far above rounding, unless it is zero or a later layer hides it.
        """
        outputs = (subgraph.model.values[name] for layer in subgraph.layers for name in layer.outputs)
        is_plain = self._with_zero_channel.isdisjoint(subgraph.layers) and self._degenerate.isdisjoint(subgraph.layers)
        return is_plain and all(value.data_type == "float32" for value in outputs)

    def _on_sparse_data(self, subgraph: Subgraph, outcome: Outcome) -> Outcome:
        """Judge again on sparse integers if the layers `differ`, or passed with bounds too loose to show a fault."""
        is_doubtful = outcome.status is Status.PASS and not self._loosely_bounded.isdisjoint(subgraph.layers)
        if is_doubtful or outcome.status is Status.DIFFERS:
            return on_sparse_integers(self.trials, subgraph, outcome)[0]
        return outcome


def _excused(outcome: Outcome, subgraph: Subgraph) -> Outcome:
    """Turn `fail` into `differs` if ONNX leaves the meaning of one of the layers open.

    An error is no fault at all if an index is out of range. That can happen only where the backend's own outputs have
    been fed on in a model with data-dependent shapes.
    """
    if outcome.status is not Status.FAIL:
        return outcome
    if outcome.symptom is Symptom.ERROR and subgraph.model.traced and not subgraph.is_whole:
        try:
            reference_outputs(subgraph, out_of_bounds="raise")
        except IndexError:
            return Outcome(Status.UNCHECKED, "the backend's outputs of earlier layers put an index out of range")
    ambiguity = next((layer.ambiguity for layer in subgraph.layers if layer.ambiguity), "")
    return replace(outcome, status=Status.DIFFERS, message=f"{outcome.message}\n{ambiguity}") if ambiguity else outcome


def _is_inconclusive(outcome: Outcome) -> bool:
    """Return whether test data could prove a fault in a layer that `differs`, or tighten loose bounds."""
    return outcome.status is Status.DIFFERS or outcome.judged < _WELL_JUDGED


def _has_bounds(subgraph: Subgraph) -> bool:
    return sum(map(is_product, subgraph.layers)) <= _MAX_BOUNDED_PRODUCTS


def _may_overflow(subgraph: Subgraph, bounds: Bounds) -> bool:
    """Return whether a layer overflows or has undefined results on its data, or may do so in a correct backend."""
    for expected in bounds.expected.values():
        if not is_float_array(expected.values):
            continue
        if expected.bounds is not None and np.isinf(expected.bounds).any():
            return True
        if np.isinf(expected.values).any():
            # An infinity that was passed in is no overflow, and nor is a mask that becomes -infinity.
            floats = [array for array in subgraph.data.values() if is_float_array(array)]
            was_infinite = any(np.isinf(array).any() for array in floats)
            was_masked = any((array <= -huge_threshold(expected.values)).any() for array in floats)
            if not was_infinite and not (was_masked and expected.values.max() < math.inf):
                return True
    return False
