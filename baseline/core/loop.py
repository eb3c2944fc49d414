"""The literal evaluator, and the one to audit: one location at a time, with every sum in exact fractions."""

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
    for index in range(math.prod(shape)):
        yield location_from_index(index, shape)


def define(definition: Definition | Elementwise) -> Array:
    output = np.empty(definition.shape, definition.data_type)
    for at in locations(definition.shape):
        value = definition.element(at)
        if isinstance(value, Reduction):
            value = value_of(value, definition.data_type)
        output[at] = narrow(value, definition.data_type)
    return output


def value_of(fold: Reduction, data_type: str) -> Values:
    match fold:
        case reductions.Sum(extent, term, divisor):
            return quotient(total(_each(extent, term)), _number(divisor), data_type)
        case reductions.Dot(extent, left, right, plus, scale, plus_scale, divisor):
            dot = total(map(multiply, _each(extent, left), _each(extent, right)))
            return quotient(add(multiply(scale, dot), multiply(plus_scale, _number(plus))), divisor, data_type)
        case reductions.Overlap(extent, a, a_at, b, b_at, plus):
            inside = [k for k in locations(extent) if a.contains(a_at(k)) and b.contains(b_at(k))]
            dot = total(multiply(_number(a[a_at(k)]), _number(b[b_at(k)])) for k in inside)
            return rounded(add(dot, _number(plus)), data_type)
        case reductions.Norm(extent, term):
            return rational.square_root(total(multiply(x, x) for x in _each(extent, term)), data_type)
        case reductions.LogSum(extent, term):
            return rational.logarithm(total(_each(extent, term)))
        case reductions.LogSumExp(extent, term):
            return rational.log_sum_exp(_each(extent, term), data_type)
        case reductions.Product(extent, term):
            return rounded(rational.product(_each(extent, term)), data_type)
        case reductions.Largest(extent, term):
            return rational.extreme(max, _each(extent, term))
        case reductions.Smallest(extent, term):
            return rational.extreme(min, _each(extent, term))
        case reductions.IndexOfLargest(extent, term):
            return rational.index_of(max, _each(extent, term))
        case reductions.IndexOfSmallest(extent, term):
            return rational.index_of(min, _each(extent, term))
        case reductions.WeightedSum(weights, values):
            pairs = zip(map(math.prod, weights), map(_number, values))
            return rounded(total(multiply(weight, value) for weight, value in pairs if weight), data_type)
        case reductions.Blend(tensor, at, axes, neighbours, divisor):
            corners = [zip(*corner) for corner in product(*neighbours)]
            terms = [(_number(math.prod(ws)), _number(tensor[replace_each(at, axes, place)])) for place, ws in corners]
            return quotient(total(multiply(weight, value) for weight, value in terms if weight), divisor, data_type)
        case reductions.Either(condition, inner, otherwise):
            return value_of(inner, data_type) if condition else otherwise
    raise NotImplementedError(type(fold).__name__)


def _each(extent: Sequence[int], term: Term) -> list[Any]:
    return [_number(term(k)) for k in product(*map(range, extent))]


def _number(value: Values) -> Any:
    return np.asarray(value).item()


def place(placement: Placement) -> Array:
    output = np.empty(placement.shape, placement.data_type)
    for source, destination in placement.moves:
        for at in locations(source.shape):
            output[destination(at)] = source[at]
    return output


def scan(form: Scan) -> Array:
    output, steps = np.empty(form.shape, form.data_type), range(form.shape[form.axis])
    for lane in locations(replace(form.shape, form.axis, 1)):
        so_far = 0
        for step in reversed(steps) if form.from_end else steps:
            at = replace(lane, form.axis, step)
            so_far = add(so_far, _number(form.term(at)))
            output[at] = narrow(rounded(so_far, form.data_type), form.data_type)
    return output


class _Lane:
    def __init__(self, form: Staged, first: Location) -> None:
        extent = [form.shape[axis] for axis in form.axes]
        self.locations = [replace_each(first, form.axes, k) for k in locations(extent)]

    def stage(self, value: Term) -> Term:
        return value

    def largest(self, value: Term) -> Values:
        return np.float64(rational.extreme(max, [_number(value(at)) for at in self.locations]))

    def sum(self, value: Term) -> Values:
        return np.float64(rounded(total(_number(value(at)) for at in self.locations), "float64"))


def stage(form: Staged) -> Array:
    output = np.empty(form.shape, form.data_type)
    for first in locations(replace_each(form.shape, form.axes, [1] * len(form.axes))):
        lane = _Lane(form, first)
        element = form.stages(lane)
        for at in lane.locations:
            output[at] = narrow(element(at), form.data_type)
    return output


def recur(form: Recurrence) -> list[Array]:
    def project(projection: Projection, source: Units) -> ByGate:
        rows = Definition("float64", projection.matrix.shape[:1], partial(projection.of, Tensor.of(source)))
        return form.by_gate(define(rows))

    results, data_type = form.empty_results(), form.input.data_type
    for way, sample in locations(results[0].shape[:2]):
        direction = form.direction(way)
        states: Sequence[Units] = [wide(state[sample]) for state in direction.initial]
        for time in direction.times:
            from_input = project(direction.from_input, form.sequence[time, sample])
            states = form.cell(
                PreActivations(from_input, partial(project, direction.from_hidden), direction.peephole),
                form.activations,
                *states,
            )
            if form.keeps_sequence:
                results[-1][time, way, sample] = narrow(states[0], data_type)
        for result, state in zip(results, states):
            result[way, sample] = narrow(state, data_type)
    return results
