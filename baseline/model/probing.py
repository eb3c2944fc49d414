"""Judging layers again on test data, where their own data could not show a fault.

Each function takes the layers with their own data and their outcome so far. It returns the new outcome, and the layers
with the data that decided it.
"""

from dataclasses import replace

import numpy as np

from ..accuracy.allowance import EXACT, Expected
from ..accuracy.compare import compare
from ..accuracy.tightness import count_judged
from ..failures.verdict import Status
from .bounds import Bounds
from .comparing import disagree
from .distance import Arrays, distance, error_in_roundings
from .node_allowance import ATTENTION, has_coarse_activations
from .noise import NOISE_LIMIT
from .outcome import Outcome, Probe
from .random_probe import with_random_inputs
from .reference import reference_outputs
from .sparse_probe import halves, with_sparse_integers, with_sparse_rows
from .subgraph import Subgraph
from .trials import Trials
from .wiring import is_product

_MAX_HALVINGS = 12


def on_random_inputs(trials: Trials, own: Subgraph, outcome: Outcome) -> tuple[Outcome, Subgraph]:
    """Judge layers that passed on degenerate data again, on random inputs. Also return the data that decided."""
    if outcome.status is not Status.PASS or (probe := with_random_inputs(own)) is None:
        return outcome, own
    if (got := trials.outputs(probe)) is None:
        return replace(outcome, judged=0), own
    if len(own.layers) > 1 and not disagree(reference_outputs(probe), got):  # only a lone layer's `judged` is reported
        return outcome, own
    found = trials.by_bounds(probe, got)
    if found.status is Status.FAIL:
        return _found_on(Probe.RANDOM, found, found), probe
    return replace(outcome, judged=found.judged), own


def on_sparse_integers(trials: Trials, own: Subgraph, outcome: Outcome) -> tuple[Outcome, Subgraph]:
    """Judge long sums on sparse integers, which can prove a fault or judge more elements, but never `differ`."""
    probe = with_sparse_integers(own)
    if probe is None or (got := trials.outputs(probe)) is None:
        return outcome, own
    want = reference_outputs(probe)
    if all(compare(name, Expected(array), got[name], EXACT) is None for name, array in want.items()):
        if all((array == array.round()).all() for array in want.values()):
            return replace(outcome, judged=1.0), own
        if len(own.layers) > 1:  # for a lone layer, the bounds must still say how much was judged
            return outcome, own
    is_float32_product = any(map(is_product, own.layers)) and all(x.dtype == np.float32 for x in want.values())
    if is_float32_product and not disagree(want, got):
        return replace(outcome, judged=1.0), own  # one of so few terms is thousands of times larger than this error
    found = trials.by_bounds(probe, got)
    outcome = replace(outcome, judged=max(outcome.judged, found.judged))
    # Fewer terms do not tighten the allowance for activations that are rounded to 8 bits.
    is_coarse = any(has_coarse_activations(layer, node) for layer in own.layers for node in layer.nodes)
    for seed in range(0 if is_coarse else _MAX_HALVINGS):
        if found.status is not Status.PASS or not _is_off_by_a_term(want, got):
            break
        for half in halves(probe, seed):
            probe, want, got = half, reference_outputs(half), trials.outputs(half)
            if got is None:
                return outcome, own
            if _is_off_by_a_term(want, got):
                break
        found = trials.by_bounds(probe, got)
    if found.status is not Status.FAIL:
        return outcome, own
    return _found_on(Probe.SPARSE_INTEGERS, found, outcome), probe


def on_sparse_rows(trials: Trials, own: Subgraph, outcome: Outcome) -> tuple[Outcome, Subgraph]:
    """Judge a long softmax or normalization on rows in which few terms count, so that its bounds are tight."""
    runs, coverage = with_sparse_rows(own) if outcome.status in (Status.PASS, Status.DIFFERS) else ([], 0)
    if not runs:
        return outcome, own
    judged = 1.0
    # The attention layers of a model's blocks all get the same test data, and their bounds take long.
    all_bounds = trials.remembered_bounds(runs) if own.layers[0].op_type in ATTENTION else map(trials.bounds, runs)
    for probe, reply, bounds in zip(runs, trials.run(*runs), all_bounds):
        if trials.problem(probe, reply):
            return outcome, own
        found = trials.by_bounds(probe, reply.outputs, bounds)
        if found.status is Status.FAIL:
            return _found_on(Probe.SPARSE_ROWS, found, outcome), probe
        judged = min(judged, _judged_among_largest(bounds))
    return replace(outcome, judged=max(outcome.judged, judged * coverage)), own


PROBES = {Probe.RANDOM: on_random_inputs, Probe.SPARSE_INTEGERS: on_sparse_integers, Probe.SPARSE_ROWS: on_sparse_rows}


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


def _is_off_by_a_term(want: Arrays, got: Arrays) -> bool:
    is_far = any(distance(array, got[name]).largest > 0.5 for name, array in want.items())
    return is_far and error_in_roundings(want, got) > NOISE_LIMIT
