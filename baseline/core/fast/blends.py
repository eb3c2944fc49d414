"""A blend of neighbours, one axis after the other, so that the first works on an image that is still small."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..data_types import Array, Shape, Values
from ..location import Location, replace_each
from ..reductions import Blend, Dot
from .rounding import EPSILON, are_multiples, narrow_computed, points_of, settle
from .views import doubles, peak, spread

Exactly = Callable[[Shape, Dot], Array]


def as_dot(fold: Blend) -> Dot:
    def chosen(k: Location, field: int) -> list[Values]:
        return [np.where(far, pair[1][field], pair[0][field]) for far, pair in zip(k, fold.neighbours)]

    def weight(k: Location) -> Values:
        return math.prod(chosen(k, 1))

    def value(k: Location) -> Values:
        found = fold.tensor[replace_each(fold.at, fold.axes, chosen(k, 0))]
        return found if fold.tensor.all_finite else np.where(weight(k) == 0, 0, found)

    return Dot([2] * len(fold.axes), weight, value, divisor=fold.divisor)


def blend(grid: Shape, fold: Blend, data_type: str, exactly: Exactly) -> Array:
    """Of float32 or float16."""
    source, steps, divisor = _prepared(grid, fold)
    if not (largest := peak(source)) < np.inf:
        return exactly(grid, as_dot(fold))
    sums = _weighted(source, steps)
    if largest == 0 or are_multiples(source, largest * divisor * 2.0**-52):  # then nothing was rounded
        sums += 0.0
        return narrow_computed(np.divide(sums, divisor, out=sums), data_type)
    error = _weighted(np.abs(doubles(source)) * (4 * len(steps) * EPSILON), steps)
    values, doubt = settle((sums - error + 0.0) / divisor, (sums + error) / divisor, data_type)
    if doubt.any():
        points = points_of(doubt)
        values[points] = exactly(points[0].shape, as_dot(_at(fold, lambda x: np.broadcast_to(x, grid)[points])))
    return values


def _prepared(grid: Shape, fold: Blend) -> tuple[Array, dict[int, tuple[Array, Array]], int]:
    """The part of the tensor that is read; by axis, places in it and their weights in lowest terms; and the divisor."""
    needed, steps, divisor = [], {}, fold.divisor
    for axis, pair in zip(fold.axes, fold.neighbours):
        along = (-1,) + (1,) * (len(grid) - axis - 1)
        coordinates, weights = (np.reshape(column, (2, -1)) for column in zip(*pair))
        common = math.gcd(int(np.gcd.reduce(weights, None)), divisor)
        unique = np.unique(coordinates)
        needed.append(unique.reshape(along))
        steps[axis], divisor = (
            (unique.searchsorted(coordinates), (weights / common).reshape(2, *along)),
            divisor // common,
        )
    return spread(fold.tensor[replace_each(fold.at, fold.axes, needed)], (), len(grid)), steps, divisor


def _weighted(source: Array, steps: dict[int, tuple[Array, Array]]) -> Array:
    values = doubles(source)
    for axis in sorted(steps, reverse=True):
        places, weights = steps[axis]
        values, far = (values.take(each, axis, mode="wrap") for each in places)
        values *= weights[0]
        values += np.multiply(far, weights[1], out=far)
    return values


def _at(fold: Blend, pick: Callable[[Values], Array]) -> Blend:
    neighbours = [[(pick(place), pick(weight)) for place, weight in pair] for pair in fold.neighbours]
    return replace(fold, at=tuple(map(pick, fold.at)), neighbours=neighbours)
