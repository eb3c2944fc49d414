"""Products of many floats over a tile, and sums with fractions for weights."""

import math
from typing import Any

import numpy as np

from .. import loop, rational
from ..data_types import Array, Shape, Values
from ..reductions import WeightedSum
from .logarithms import Boxes, numbers_at
from .rounding import EPSILON, lowest_bits, narrow_computed, points_of, quantum, settle
from .terms import Terms
from .views import doubles

_SAFE_RUN = 1000  # this many factors in [0.5, 1) cannot underflow


def product(grid: Shape, boxes: Boxes, summed: int, data_type: str, rough: bool) -> Array:
    fraction, exponent, count = np.ones(grid), np.zeros(grid, np.int64), 0
    for box in boxes():
        part, shift = _scaled_product(Terms(box, summed).matrix)
        fraction, carried = np.frexp(fraction * part.reshape(box.shape[summed:]))
        exponent, count = exponent + carried + shift.reshape(box.shape[summed:]), count + math.prod(box.shape[:summed])
    estimate = np.ldexp(fraction, exponent.clip(-5000, 5000).astype(np.int32))
    if rough:
        return narrow_computed(estimate, data_type)
    slack = (count + 2) * EPSILON  # relative, so that zero and infinity are settled
    values, doubt = settle(estimate * (1 - slack), estimate * (1 + slack), data_type)
    if data_type == "float64":
        doubt = np.isfinite(fraction) & (fraction != 0)
    elif doubt.any():
        odd_parts = math.prod(_odd_parts(doubles(box)).prod(tuple(range(summed))) for box in boxes())
        values, doubt = narrow_computed(estimate, data_type), doubt & ~(np.asarray(odd_parts) < 2.0**52)
    for point in zip(*points_of(doubt)):
        values[point] = narrow_computed(rational.product(numbers_at(boxes, summed, point)), data_type)
    return values


def _scaled_product(matrix: Array) -> tuple[Array, Array]:
    """Down the columns, as a fraction and a power of two."""
    try:
        with np.errstate(over="raise", under="raise"):
            fraction, exponent = np.frexp(matrix.prod(0))
            return fraction, exponent
    except FloatingPointError:
        exponent = np.zeros(matrix.shape[1], np.int64)
    while True:
        matrix, exponents = np.frexp(matrix)
        exponent = exponent + exponents.sum(0, np.int64)
        if len(matrix) == 1:
            return matrix[0], exponent
        matrix = np.multiply.reduceat(matrix, np.arange(0, len(matrix), _SAFE_RUN))


def _odd_parts(values: Array) -> Array:
    """At least each value's significand as an odd integer. Where their product is small, float64 is exact."""
    return np.asarray(np.abs(values) / lowest_bits(values))


def weighted_sum(grid: Shape, fold: WeightedSum, data_type: str, rough: bool) -> Array:
    floats = [[np.asarray(weight, np.float64) for weight in factors] for factors in fold.weights]
    samples = [doubles(np.asarray(value)) for value in fold.values]
    estimate: Values = np.zeros(grid)
    magnitude: Values = np.zeros(grid)
    for factors, sample in zip(floats, samples):
        scale: Any = math.prod(factors)
        term = scale * sample if scale.all() else np.where(scale == 0, 0.0, scale * sample)
        estimate += term
        magnitude += np.abs(term)
    if rough:
        return narrow_computed(estimate, data_type)
    error = magnitude * (4 * len(samples) * EPSILON)
    values, doubt = narrow_computed(estimate, data_type), np.ones(grid, bool)
    if data_type != "float64":
        doubt = settle(estimate - error, estimate + error, data_type)[1] & np.isfinite(estimate)
        if doubt.any() and all(np.all(a == b) for pair in zip(floats, fold.weights) for a, b in zip(*pair)):
            step = min(math.prod(map(quantum, [*factors, sample])) for factors, sample in zip(floats, samples))
            doubt &= magnitude >= step * 2.0**52
    if doubt.any():
        points = points_of(doubt)
        weights = [zip(*[np.broadcast_to(weight, grid)[points] for weight in factors]) for factors in fold.weights]
        picks = zip(zip(*weights), zip(*[np.broadcast_to(sample, grid)[points] for sample in samples]))
        values[points] = narrow_computed([loop.value_of(WeightedSum(*pick), data_type) for pick in picks], data_type)
    return values
