"""`Product` and `WeightedSum` reductions over a tile. Outputs that are hard to round use the loop's arithmetic."""

import math
from typing import Any

import numpy as np

from .. import loop, rational
from ..data_types import Array, Shape, Values
from ..reductions import WeightedSum
from .logarithms import Chunks, python_terms
from .rounding import EPSILON, lowest_set_bit, narrowed, points_of, rounding_test
from .terms import TermChunk
from .views import as_float64

_MAX_RUN = 1000  # this many factors in [0.5, 1) cannot underflow


def product(shape: Shape, chunks: Chunks, reduced: int, data_type: str, approximate: bool) -> Array:
    """Return the product of the float terms at each output element. It neither overflows nor underflows on the way."""
    fraction, exponent, count = np.ones(shape), np.zeros(shape, np.int64), 0
    for chunk in chunks():
        part, shift = _scaled_product(TermChunk(chunk, reduced).matrix)
        fraction, carried = np.frexp(fraction * part.reshape(chunk.shape[reduced:]))
        exponent += carried + shift.reshape(chunk.shape[reduced:])
        count += math.prod(chunk.shape[:reduced])
    estimate = np.ldexp(fraction, exponent.clip(-5000, 5000).astype(np.int32))
    if approximate:
        return narrowed(estimate, data_type)
    relative_error = (count + 2) * EPSILON  # relative, so that zero and infinity pass the test
    values, hard = rounding_test(estimate * (1 - relative_error), estimate * (1 + relative_error), data_type)
    if data_type == "float64":
        hard = np.isfinite(fraction) & (fraction != 0)
    for point in zip(*points_of(hard)):
        values[point] = narrowed(rational.product(python_terms(chunks, reduced, point)), data_type)
    return values


def _scaled_product(matrix: Array) -> tuple[Array, Array]:
    """Return the product of each column as a fraction and a power of two."""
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
        matrix = np.multiply.reduceat(matrix, np.arange(0, len(matrix), _MAX_RUN))


def weighted_sum(shape: Shape, reduction: WeightedSum, data_type: str, approximate: bool) -> Array:
    """Return the value of a `WeightedSum` at each output element."""
    floats = [[np.asarray(weight, np.float64) for weight in factors] for factors in reduction.weights]
    samples = [as_float64(np.asarray(value)) for value in reduction.values]
    estimate: Values = np.zeros(shape)
    magnitude: Values = np.zeros(shape)
    for factors, sample in zip(floats, samples):
        scale: Any = math.prod(factors)
        term = scale * sample if scale.all() else np.where(scale == 0, 0.0, scale * sample)
        estimate += term
        magnitude += np.abs(term)
    if approximate:
        return narrowed(estimate, data_type)
    error = magnitude * (4 * len(samples) * EPSILON)
    values, hard = narrowed(estimate, data_type), np.ones(shape, bool)
    if data_type != "float64":
        hard = rounding_test(estimate - error, estimate + error, data_type)[1] & np.isfinite(estimate)
        # If the weights are doubles and the terms have few bits, the estimate is exact, even where it is a tie.
        if hard.any() and all(np.all(a == b) for pair in zip(floats, reduction.weights) for a, b in zip(*pair)):
            unit = min(math.prod(map(lowest_set_bit, [*factors, sample])) for factors, sample in zip(floats, samples))
            hard &= magnitude >= unit * 2.0**52
    if hard.any():
        points = points_of(hard)
        weights = [
            zip(*[np.broadcast_to(weight, shape)[points] for weight in factors]) for factors in reduction.weights
        ]
        picks = zip(zip(*weights), zip(*[np.broadcast_to(sample, shape)[points] for sample in samples]))
        values[points] = narrowed([loop.value_of(WeightedSum(*pick), data_type) for pick in picks], data_type)
    return values
