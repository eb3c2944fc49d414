"""Recurrences, for a batch of samples at a time, with the inputs of many steps projected at once."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from ..data_types import Array
from ..definition import Definition
from ..location import blocks
from ..recurrence import ByGate, PreActivations, Projection, Recurrence, Units
from ..tensor import Tensor
from .kept_weights import KeptWeights
from .rounding import narrow_computed
from .views import doubles

Define = Callable[[Definition], Array]
Project = Callable[[Array], Array]

_MAX_ROWS = 1 << 17  # weighted sums at once
_MAX_KEPT = 9 << 20  # weights that are held as float64 from step to step


def recur(form: Recurrence, define: Define, rough: bool) -> list[Array]:
    results, data_type, rows = form.empty_results(), form.input.data_type, form.weight.shape[-2]
    uses = math.prod(form.sequence.shape[:2])
    for way in range(len(form.passes)):
        direction = form.direction(way)
        hidden_size, input_size = direction.from_hidden.matrix.data.size, direction.from_input.matrix.data.size
        project_hidden: Project = partial(_project, define, direction.from_hidden)
        project_input: Project = partial(_project, define, direction.from_input)
        if hidden_size <= _MAX_KEPT:
            project_hidden = KeptWeights(direction.from_hidden, uses, rough).project
        if hidden_size + input_size <= _MAX_KEPT:
            project_input = KeptWeights(direction.from_input, uses, rough).project

        def from_hidden(hidden: Units, project: Project = project_hidden) -> ByGate:
            return form.by_gate(project(hidden))

        for (samples,) in blocks([form.input.shape[-2]], max(1, _MAX_ROWS // rows)):
            states: Sequence[Units] = [doubles(state[samples]) for state in direction.initial]
            steps_at_once = max(1, _MAX_ROWS // (max(rows, form.input.shape[-1]) * (samples.stop - samples.start)))
            for (steps,) in blocks([len(direction.times)], steps_at_once):
                times = direction.times[steps]
                inputs = form.sequence[min(times) : max(times) + 1][:: times.step, samples]
                for time, from_input in zip(times, project_input(inputs)):
                    states = form.cell(
                        PreActivations(form.by_gate(from_input), from_hidden, direction.peephole),
                        form.activations,
                        *states,
                    )
                    if form.keeps_sequence:
                        results[-1][time, way, samples] = narrow_computed(states[0], data_type)
            for result, state in zip(results, states):
                result[way, samples] = narrow_computed(state, data_type)
    return results


def _project(define: Define, projection: Projection, source: Array) -> Array:
    rows, terms = projection.matrix.shape
    return define(Definition("float64", (*source.shape[:-1], rows), partial(projection.of, Tensor.of(source)), terms))
