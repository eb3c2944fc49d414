"""Linear interpolation over a tile, one axis after the other. The first pass works on the image at its old size."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..data_types import Array, Shape, Values
from ..location import Location, replace_each
from ..reductions import Dot, Interpolation
from .rounding import EPSILON, are_multiples, narrowed, points_of, rounding_test
from .views import as_chunk, as_float64, max_magnitude

Passes = dict[int, tuple[Array, Array]]  # for each axis, the two neighbours' indices and their weights


def as_dot(reduction: Interpolation) -> Dot:
    """Return an interpolation as the dot product of its corners' weights and values."""

    def chosen(k: Location, field: int) -> list[Values]:
        return [np.where(is_second, pair[1][field], pair[0][field]) for is_second, pair in zip(k, reduction.neighbours)]

    def weight(k: Location) -> Values:
        return math.prod(chosen(k, 1))

    def value(k: Location) -> Values:
        found = reduction.tensor[replace_each(reduction.at, reduction.axes, chosen(k, 0))]
        return found if reduction.tensor.all_finite else np.where(weight(k) == 0, 0, found)

    return Dot([2] * len(reduction.axes), weight, value, divisor=reduction.divisor)


def interpolate(
    shape: Shape, reduction: Interpolation, data_type: str, exact_dot: Callable[[Shape, Dot], Array]
) -> Array:
    """Return a tile's results, in float32 or less. `exact_dot` computes the outputs that are hard to round."""
    source, passes, divisor = _plan(shape, reduction)
    if not (largest := max_magnitude(source)) < np.inf:
        return exact_dot(shape, as_dot(reduction))
    sums = _weighted_sums(source, passes)
    if largest == 0 or are_multiples(source, largest * divisor * 2.0**-52):  # then the float64 sums are exact
        sums += 0.0
        return narrowed(np.divide(sums, divisor, out=sums), data_type)
    error = _weighted_sums(np.abs(as_float64(source)) * (4 * len(passes) * EPSILON), passes)
    values, hard = rounding_test((sums - error + 0.0) / divisor, (sums + error) / divisor, data_type)
    if hard.any():
        points = points_of(hard)
        values[points] = exact_dot(points[0].shape, as_dot(_at_points(reduction, shape, points)))
    return values


def _plan(shape: Shape, reduction: Interpolation) -> tuple[Array, Passes, int]:
    """Return the part of the tensor that the output tile reads, the passes over it, and the divisor in lowest terms."""
    needed, passes, divisor = [], {}, reduction.divisor
    for axis, pair in zip(reduction.axes, reduction.neighbours):
        along_axis = (-1,) + (1,) * (len(shape) - axis - 1)
        coordinates, weights = (np.reshape(column, (2, -1)) for column in zip(*pair))
        common = math.gcd(int(np.gcd.reduce(weights, None)), divisor)
        unique = np.unique(coordinates)
        needed.append(unique.reshape(along_axis))
        passes[axis] = unique.searchsorted(coordinates), (weights / common).reshape(2, *along_axis)
        divisor //= common
    source = reduction.tensor[replace_each(reduction.at, reduction.axes, needed)]
    return as_chunk(source, (), len(shape)), passes, divisor


def _weighted_sums(source: Array, passes: Passes) -> Array:
    values = as_float64(source)
    for axis in sorted(passes, reverse=True):
        indices, weights = passes[axis]
        values, second = (values.take(each, axis, mode="wrap") for each in indices)
        values *= weights[0]
        values += np.multiply(second, weights[1], out=second)
    return values


def _at_points(reduction: Interpolation, shape: Shape, points: tuple[Array, ...]) -> Interpolation:
    """Return the interpolation for some output elements of a tile only."""

    def pick(values: Values) -> Values:
        return np.broadcast_to(values, shape)[points]

    neighbours = [[(pick(coordinate), pick(weight)) for coordinate, weight in pair] for pair in reduction.neighbours]
    return replace(reduction, at=tuple(map(pick, reduction.at)), neighbours=neighbours)
