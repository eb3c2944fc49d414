"""Runs a GRU or LSTM on a batch of samples at a time, multiplying the inputs of many time steps at once."""

from collections.abc import Sequence

from ..data_types import Array
from ..location import blocks
from ..recurrence import ByGate, PreActivations, Recurrence, Units
from .rounding import narrow_into
from .settings import settings
from .split_weights import SplitWeights
from .views import as_float64


def run_recurrence(form: Recurrence) -> list[Array]:
    """Return all outputs of a recurrence."""
    results = form.empty_results()
    for index in range(len(form.time_orders)):
        _run_direction(form, index, results)
    return results


def _run_direction(form: Recurrence, index: int, results: list[Array]) -> None:
    """Compute the direction with this index, and store its outputs in `results`."""
    direction, (steps, samples, _) = form.direction(index), form.sequence.shape
    max_vectors = max(1, settings().cache_elements // max(form.weight.shape[-2:]))  # in one product
    has_many_products = steps * samples > max_vectors
    room = settings().max_kept_weights - direction.from_hidden.matrix.data.size
    hidden_weights = SplitWeights(direction.from_hidden, keep=(steps > 1 or has_many_products) and room >= 0)
    room -= direction.from_input.matrix.data.size
    input_weights = SplitWeights(direction.from_input, keep=has_many_products and room >= 0)

    def from_hidden(hidden: Units) -> ByGate:
        return form.by_gate(hidden_weights.project(hidden))

    for (batch,) in blocks([samples], max_vectors):
        states: Sequence[Units] = [as_float64(state[batch]) for state in direction.initial]
        for (some_steps,) in blocks([steps], max_vectors // (batch.stop - batch.start)):
            times = direction.times[some_steps]
            inputs = form.sequence[min(times) : max(times) + 1][:: times.step, batch]
            for time, from_input in zip(times, input_weights.project(inputs)):
                sums = PreActivations(form.by_gate(from_input), from_hidden, direction.peephole)
                states = form.cell(sums, form.activations, *states)
                if form.keeps_sequence:
                    narrow_into(results[-1][time, index, batch], states[0])
        for result, state in zip(results, states):
            narrow_into(result[index, batch], state)
