"""Recurrences, for a batch of samples at a time, with the inputs of many steps projected at once."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..data_types import Array
from ..definition import Definition
from ..location import blocks
from ..recurrence import ByGate, Drive, Projection, Recurrence, Units
from ..tensor import Tensor
from . import sums
from .contraction import Cuts, Products, Way, add_closely
from .exact import CloseSum
from .rounding import narrow_computed
from .terms import RUN, depth_of, in_runs
from .total import Total
from .views import doubles

Define = Callable[[Definition], Array]

_MOST_ROWS = 1 << 17  # weighted sums at once
_MOST_KEPT = 1 << 21  # weights that are held as float64 from step to step


def recur(form: Recurrence, define: Define, rough: bool) -> list[Array]:
    results, data_type, rows = form.empty_results(), form.input.data_type, form.weight.shape[-2]
    for way in range(len(form.passes)):
        direction = form.direction(way)
        project: Callable[[Array], Array] = partial(_project, define, direction.from_hidden)
        if direction.from_hidden.matrix.data.size <= _MOST_KEPT:
            project = _KeptWeights(direction.from_hidden, rough).project

        def from_hidden(hidden: Units, project: Callable[[Array], Array] = project) -> ByGate:
            return form.by_gate(project(hidden))

        for (samples,) in blocks([form.input.shape[-2]], max(1, _MOST_ROWS // rows)):
            states: Sequence[Units] = [doubles(state[samples]) for state in direction.initial]
            steps_at_once = max(1, _MOST_ROWS // (max(rows, form.input.shape[-1]) * (samples.stop - samples.start)))
            for (steps,) in blocks([len(direction.times)], steps_at_once):
                times = direction.times[steps]
                inputs = form.sequence[min(times) : max(times) + 1][:: times.step, samples]
                for time, from_input in zip(times, _project(define, direction.from_input, inputs)):
                    states = form.cell(Drive(form.by_gate(from_input), from_hidden, direction.peephole), *states)
                    if form.keeps_sequence:
                        results[-1][time, way, samples] = narrow_computed(states[0], data_type)
            for result, state in zip(results, states):
                result[way, samples] = narrow_computed(state, data_type)
    return results


def _project(define: Define, projection: Projection, source: Array) -> Array:
    rows, terms = projection.matrix.shape
    return define(Definition("float64", (*source.shape[:-1], rows), partial(projection.of, Tensor.of(source)), terms))


class _Rows(Way):
    """A contraction of [sample, term] with [row, term]."""

    def __init__(self, terms: int) -> None:
        self.depth = depth_of(terms, RUN)

    def multiply(self, samples: Array, weights: Array) -> Array:
        return in_runs(samples, weights.T, RUN)

    def multiply_each(self, lefts: list[Array], right: Array) -> list[Array]:
        if len(lefts[0]) == 1:  # BLAS multiplies single rows without first copying the weights
            return super().multiply_each(lefts, right)
        return list(self.multiply(np.concatenate(lefts), right).reshape(len(lefts), -1, len(right)))

    def norms(self, factor: Array) -> Array:
        return np.asarray(np.sqrt(np.vecdot(factor, factor)))[:, None]

    def outer(self, samples: Array, weights: Array) -> Array:
        return np.asarray(samples * weights.T)


class _KeptWeights:
    def __init__(self, projection: Projection, rough: bool) -> None:
        self._weights, self._way = projection.matrix.data, _Rows(projection.matrix.shape[1])
        self._bias = None if projection.bias is None else doubles(projection.bias.data)
        wide_weights = np.ascontiguousarray(doubles(self._weights))
        self._kept = wide_weights if rough else Cuts(self._way, wide_weights)

    def project(self, source: Array) -> Array:
        if not isinstance(self._kept, Cuts):
            return np.asarray(source @ self._kept.T + (0.0 if self._bias is None else self._bias))
        grid, close = (len(source), len(self._weights)), CloseSum()
        if not source.any() and np.isfinite(self._kept.norms).all():
            return np.zeros(grid) + (0.0 if self._bias is None else self._bias)
        add_closely(self._way, source, self._kept, close)
        total = Total(grid, lambda: [Products(source.T[:, :, None], self._weights.T[:, None], 1)], self._bias)
        return sums.nearest_of(total, close)
