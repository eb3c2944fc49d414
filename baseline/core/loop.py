"""The literal evaluator: it computes one output location at a time, and adds every sum in exact fractions.

It is the definition of the reference's results, and the code to audit. The fast evaluator must give the same bytes.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from . import rational, reductions
from .data_types import Array, Values, narrow, wide
from .definition import Definition, Elementwise, Placement, Scan, Staged
from .location import Location, location_from_index, replace, replace_each
from .rational import add, multiply, quotient, rounded, total
from .recurrence import ByGate, PreActivations, Projection, Recurrence, Units
from .reductions import Reduction, Term
from .tensor import Tensor


def locations(shape: Sequence[int]) -> Iterator[Location]:
    """Yield every location of a shape, in row-major order."""
    for index in range(math.prod(shape)):
        yield location_from_index(index, shape)


def run_definition(definition: Definition | Elementwise) -> Array:
    """Compute an output by calling its `element` function at each location."""
    output = np.empty(definition.shape, definition.data_type)
    for at in locations(definition.shape):
        value = definition.element(at)
        if isinstance(value, Reduction):
            value = value_of(value, definition.data_type)
        output[at] = narrow(value, definition.data_type)
    return output


def value_of(reduction: Reduction, data_type: str) -> Values:
    """Return the value of a reduction at one location, in a form that `narrow` rounds correctly to `data_type`."""
    match reduction:
        case reductions.Sum(extent, term, divisor):
            return quotient(total(_terms(extent, term)), _number(divisor), data_type)
        case reductions.Dot(extent, left, right, plus, scale, plus_scale, divisor):
            dot = total(map(multiply, _terms(extent, left), _terms(extent, right)))
            return quotient(add(multiply(scale, dot), multiply(plus_scale, _number(plus))), divisor, data_type)
        case reductions.PairedDot(channels, pairs, a, a_at, b, b_at, plus):
            indices = product(range(channels), [tuple(zip(*chosen)) for chosen in product(*map(_each_pair, pairs))])
            dot = total(multiply(_number(a[a_at(c, *i)]), _number(b[b_at(c, *j)])) for c, (i, j) in indices)
            return rounded(add(dot, _number(plus)), data_type)
        case reductions.Norm(extent, term):
            return rational.square_root(total(multiply(x, x) for x in _terms(extent, term)), data_type)
        case reductions.LogSum(extent, term):
            return rational.logarithm(total(_terms(extent, term)))
        case reductions.LogSumExp(extent, term):
            return rational.log_sum_exp(_terms(extent, term), data_type)
        case reductions.Product(extent, term):
            return rounded(rational.product(_terms(extent, term)), data_type)
        case reductions.Largest(extent, term):
            return rational.extreme(max, _terms(extent, term))
        case reductions.Smallest(extent, term):
            return rational.extreme(min, _terms(extent, term))
        case reductions.IndexOfLargest(extent, term):
            return rational.index_of(max, _terms(extent, term))
        case reductions.IndexOfSmallest(extent, term):
            return rational.index_of(min, _terms(extent, term))
        case reductions.WeightedSum(weights, values):
            weighted = zip(map(math.prod, weights), map(_number, values))
            return rounded(total(multiply(weight, value) for weight, value in weighted if weight), data_type)
        case reductions.Interpolation(tensor, at, axes, neighbours, divisor):
            corners = [zip(*corner) for corner in product(*neighbours)]
            terms = [(_number(math.prod(ws)), _number(tensor[replace_each(at, axes, place)])) for place, ws in corners]
            return quotient(total(multiply(weight, value) for weight, value in terms if weight), divisor, data_type)
        case reductions.Conditional(condition, inner, otherwise):
            return value_of(inner, data_type) if condition else otherwise
    raise NotImplementedError(type(reduction).__name__)


def _terms(extent: Sequence[int], term: Term) -> list[Any]:
    return [_number(term(k)) for k in product(*map(range, extent))]


def _each_pair(pairs: reductions.Pairs) -> list[tuple[int, int]]:
    position, first, second = pairs
    return [(i, second.index(position - offset)) for i, offset in enumerate(first) if position - offset in second]


def _number(value: Values) -> Any:
    """Return a NumPy scalar as a Python number."""
    return np.asarray(value).item()


def run_placement(placement: Placement) -> Array:
    """Compute an output by copying each source element to its destination."""
    output = np.empty(placement.shape, placement.data_type)
    for source, destination in placement.moves:
        for at in locations(source.shape):
            output[destination(at)] = source[at]
    return output


def run_scan(form: Scan) -> Array:
    """Compute a running sum, rounding the exact total at each location."""
    output, steps = np.empty(form.shape, form.data_type), range(form.shape[form.axis])
    for lane in locations(replace(form.shape, form.axis, 1)):
        so_far = 0
        for step in reversed(steps) if form.from_end else steps:
            at = replace(lane, form.axis, step)
            so_far = add(so_far, _number(form.term(at)))
            output[at] = narrow(rounded(so_far, form.data_type), form.data_type)
    return output


class _Lane:
    """The loop's implementation of `definition.Lane`, for the lane that starts at the location `first`."""

    def __init__(self, form: Staged, first: Location) -> None:
        extent = [form.shape[axis] for axis in form.axes]
        self.locations = [replace_each(first, form.axes, k) for k in locations(extent)]

    def cached(self, value: Term) -> Term:
        return value

    def largest(self, value: Term) -> Values:
        return np.float64(rational.extreme(max, [_number(value(at)) for at in self.locations]))

    def sum(self, value: Term) -> Values:
        return np.float64(rounded(total(_number(value(at)) for at in self.locations), "float64"))


def run_staged(form: Staged) -> Array:
    """Compute a staged output, one lane at a time."""
    output = np.empty(form.shape, form.data_type)
    for first in locations(replace_each(form.shape, form.axes, [1] * len(form.axes))):
        lane = _Lane(form, first)
        element = form.stages(lane)
        for at in lane.locations:
            output[at] = narrow(element(at), form.data_type)
    return output


def run_recurrence(form: Recurrence) -> list[Array]:
    """Compute all outputs of a GRU or LSTM, one direction, sample and time step at a time."""

    def project(projection: Projection, source: Units) -> ByGate:
        rows = Definition("float64", projection.matrix.shape[:1], partial(projection.of, Tensor.of(source)))
        return form.by_gate(run_definition(rows))

    results, data_type = form.empty_results(), form.input.data_type
    for index, sample in locations(results[0].shape[:2]):
        direction = form.direction(index)
        states: Sequence[Units] = [wide(state[sample]) for state in direction.initial]
        for time in direction.times:
            from_input = project(direction.from_input, form.sequence[time, sample])
            states = form.cell(
                PreActivations(from_input, partial(project, direction.from_hidden), direction.peephole),
                form.activations,
                *states,
            )
            if form.keeps_sequence:
                results[-1][time, index, sample] = narrow(states[0], data_type)
        for result, state in zip(results, states):
            result[index, sample] = narrow(state, data_type)
    return results
