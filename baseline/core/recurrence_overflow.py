"""Keeps a float64 GRU or LSTM from overflowing on the way to a result that fits. Both evaluators use it.

A sample in which a gate or a state overflows is computed again in decimal arithmetic, whose exponents reach 10^18.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial

import numpy as np

from .data_types import Array, Values
from .functions import logistic, rectify
from .rational import decimal_context
from .recurrence import Activation, ByGate, PreActivations, Projection, Recurrence

_SUM_DIGITS = 1400  # products of two doubles lie between 10^-647 and 10^617, so cancellation loses nothing that counts
_ACTIVATION_DIGITS = 40


def run_without_overflow(run: Callable[[Recurrence], list[Array]], form: Recurrence) -> list[Array]:
    """Return the outputs of `run(form)`, recomputing each float64 sample that overflowed from finite operands."""
    if form.input.data_type != "float64":
        return run(form)
    # An activation would hide an infinite argument by saturating. A NaN lasts until the final states.
    checked = run(replace(form, activations=[partial(_nan_unless_finite, each) for each in form.activations]))
    suspect = ~np.isfinite(checked[: len(form.initial)]).all(axis=(0, 3))
    if not suspect.any():
        return checked
    results = run(form)
    for index, sample in np.argwhere(suspect).tolist():
        if _has_finite_operands(form, index, sample):
            with decimal_context(_SUM_DIGITS):
                _run_in_decimal(form, index, sample, results)
    return results


def _nan_unless_finite(activation: Activation, x: Values) -> Values:
    return np.where(np.isfinite(x), activation(x), np.nan)


def _has_finite_operands(form: Recurrence, index: int, sample: int) -> bool:
    """Return whether everything that one sample reads in the direction `index` is finite."""
    direction = form.direction(index)
    arrays = [form.sequence[:, sample], *(state[sample] for state in direction.initial)]
    arrays += (direction.peephole or {}).values()
    for projection in (direction.from_input, direction.from_hidden):
        arrays += [tensor.data for tensor in (projection.matrix, projection.bias) if tensor is not None]
    return all(np.isfinite(array).all() for array in arrays)


def _run_in_decimal(form: Recurrence, index: int, sample: int, results: list[Array]) -> None:
    """Compute one sample in the direction `index`, and store its outputs in `results`."""

    def projector(projection: Projection) -> Callable[[Array], ByGate]:
        matrix = _decimals(projection.matrix.data)
        bias = 0 if projection.bias is None else _decimals(projection.bias.data)
        return lambda source: form.by_gate(matrix @ source + bias)

    direction = form.direction(index)
    from_input, from_hidden = projector(direction.from_input), projector(direction.from_hidden)
    peephole = direction.peephole and {gate: _decimals(weights) for gate, weights in direction.peephole.items()}
    activations = [np.frompyfunc(_DECIMAL_ACTIVATIONS[each], 1, 1) for each in form.activations]
    states: Sequence[Array] = [_decimals(state[sample]) for state in direction.initial]
    for time in direction.times:
        sums = PreActivations(from_input(_decimals(form.sequence[time, sample])), from_hidden, peephole)
        states = form.cell(sums, activations, *states)
        if form.keeps_sequence:
            results[-1][time, index, sample] = states[0]
    for result, state in zip(results, states):
        result[index, sample] = state


def _decimal_logistic(x: Decimal) -> Decimal:
    with decimal_context(_ACTIVATION_DIGITS):
        smaller = 1 / (1 + abs(x).exp())
    return smaller if x < 0 else 1 - smaller  # with all digits, because a GRU subtracts its update gate from 1


def _decimal_tanh(x: Decimal) -> Decimal:
    return x if abs(x) < 1e-20 else Decimal(math.tanh(x))  # a tiny x may be below the range of float64


_decimals = np.frompyfunc(Decimal, 1, 1)
_DECIMAL_ACTIVATIONS: dict[Activation, Callable[[Decimal], Decimal]] = {
    logistic: _decimal_logistic,
    rectify: lambda x: Decimal(0) if x <= 0 else x,
    np.tanh: _decimal_tanh,
}
