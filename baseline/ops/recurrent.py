"""GRU and LSTM: their arguments and outputs. The cells themselves are in `cells`."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from ..core.data_types import Array, Shape, Values, narrow
from ..core.definition import Composition
from ..core.location import Location, blocks
from ..core.rules import require
from ..core.tensor import Tensor
from .cells import Cell, State, Weights, gru_step, lstm_step
from .checks import check_length, check_shape
from .registry import operator_with
from .signature import MAX_DIMENSION
from .traits import Traits

_GRU_DEFAULTS = {"activations": ("sigmoid", "tanh")}
_LSTM_DEFAULTS = {"activations": ("sigmoid", "tanh", "tanh")}

_MOST_UNITS = 1 << 16  # hidden values computed at once


@operator_with(Traits(states=("hiddenState",), defaults=_GRU_DEFAULTS))
def gru_cell(
    input: Tensor,
    weight: Tensor,
    recurrent_weight: Tensor,
    hidden_state: Tensor,
    hidden_size: int,
    *,
    bias: Tensor | None = None,
    recurrent_bias: Tensor | None = None,
    reset_after: bool = True,
    layout: str = "zrn",
    activations: Sequence[str],
) -> Composition:
    """One step of a gated recurrent unit. Returns the new hidden state."""
    weights = Weights(weight, recurrent_weight, bias, recurrent_bias, None, hidden_size, layout)
    return _one_step(_gru(reset_after, activations), input, weights, hiddenState=hidden_state)[0]


@operator_with(Traits(states=("initialHiddenState",), sequential_steps="steps", defaults=_GRU_DEFAULTS))
def gru(
    input: Tensor,
    weight: Tensor,
    recurrent_weight: Tensor,
    steps: int,
    hidden_size: int,
    *,
    bias: Tensor | None = None,
    recurrent_bias: Tensor | None = None,
    initial_hidden_state: Tensor | None = None,
    reset_after: bool = True,
    return_sequence: bool = False,
    direction: str = "forward",
    layout: str = "zrn",
    activations: Sequence[str],
) -> list[Composition]:
    """A gated recurrent unit. Returns the last hidden state and, if asked, the hidden state at every step."""
    weights = Weights(weight, recurrent_weight, bias, recurrent_bias, None, hidden_size, layout)
    cell = _gru(reset_after, activations)
    return _unroll(cell, input, weights, steps, direction, return_sequence, initialHiddenState=initial_hidden_state)


@operator_with(Traits(states=("hiddenState", "cellState"), defaults=_LSTM_DEFAULTS))
def lstm_cell(
    input: Tensor,
    weight: Tensor,
    recurrent_weight: Tensor,
    hidden_state: Tensor,
    cell_state: Tensor,
    hidden_size: int,
    *,
    bias: Tensor | None = None,
    recurrent_bias: Tensor | None = None,
    peephole_weight: Tensor | None = None,
    layout: str = "iofg",
    activations: Sequence[str],
) -> list[Composition]:
    """One step of a long short-term memory. Returns the new hidden state and cell state."""
    weights = Weights(weight, recurrent_weight, bias, recurrent_bias, peephole_weight, hidden_size, layout)
    return _one_step(_lstm(activations), input, weights, hiddenState=hidden_state, cellState=cell_state)


@operator_with(
    Traits(states=("initialHiddenState", "initialCellState"), sequential_steps="steps", defaults=_LSTM_DEFAULTS)
)
def lstm(
    input: Tensor,
    weight: Tensor,
    recurrent_weight: Tensor,
    steps: int,
    hidden_size: int,
    *,
    bias: Tensor | None = None,
    recurrent_bias: Tensor | None = None,
    peephole_weight: Tensor | None = None,
    initial_hidden_state: Tensor | None = None,
    initial_cell_state: Tensor | None = None,
    return_sequence: bool = False,
    direction: str = "forward",
    layout: str = "iofg",
    activations: Sequence[str],
) -> list[Composition]:
    """A long short-term memory. Returns the last hidden and cell states and, if asked, every hidden state."""
    weights = Weights(weight, recurrent_weight, bias, recurrent_bias, peephole_weight, hidden_size, layout)
    initial = {"initialHiddenState": initial_hidden_state, "initialCellState": initial_cell_state}
    return _unroll(_lstm(activations), input, weights, steps, direction, return_sequence, **initial)


def _gru(reset_after: bool, activations: Sequence[str]) -> Cell:
    check_length("activations", activations, 2)
    return partial(gru_step, activations=activations, reset_after=reset_after)


def _lstm(activations: Sequence[str]) -> Cell:
    check_length("activations", activations, 3)
    return partial(lstm_step, activations=activations)


def _check(weights: Weights, input: Tensor, leading: Sequence[int], states: dict[str, Tensor | None]) -> None:
    size, rows = weights.hidden_size, len(weights.layout) * weights.hidden_size
    message = f"hiddenSize is {size}, but {2 * len(weights.layout)} times it must be from 1 to {MAX_DIMENSION}"
    require(1 <= 2 * rows <= MAX_DIMENSION, "hiddenSize.in-range", message)
    check_shape("weight", weights.weight, [*leading, rows, input.shape[-1]])
    check_shape("recurrentWeight", weights.recurrent_weight, [*leading, rows, size])
    check_shape("bias", weights.bias, [*leading, rows])
    check_shape("recurrentBias", weights.recurrent_bias, [*leading, rows])
    check_shape("peepholeWeight", weights.peephole_weight, [*leading, 3 * size])
    for name, state in states.items():
        check_shape(name, state, [*leading, input.shape[-2], size])


def _one_step(cell: Cell, input: Tensor, weights: Weights, **states: Tensor) -> list[Composition]:
    _check(weights, input, (), dict(states))
    shapes = [(input.shape[0], weights.hidden_size)] * len(states)

    def fill(results: list[Array], samples: slice) -> None:
        state = cell(Tensor.of(input.data[samples]), [Tensor.of(s.data[samples]) for s in states.values()], weights)
        for result, last in zip(results, state):
            result[samples] = narrow(last.data, input.data_type)

    return _outputs(input, weights, shapes, fill)


def _unroll(
    cell: Cell,
    input: Tensor,
    weights: Weights,
    steps: int,
    direction: str,
    return_sequence: bool,
    **initial: Tensor | None,
) -> list[Composition]:
    require(steps == input.shape[0], "steps", f"steps is {steps}, but the input has {input.shape[0]}")
    forward, backward = range(steps), range(steps)[::-1]
    passes = {"forward": [forward], "backward": [backward], "both": [forward, backward]}[direction]
    _check(weights, input, [len(passes)], initial)
    state_shape = (len(passes), input.shape[1], weights.hidden_size)
    shapes = [state_shape] * len(initial) + [(steps, *state_shape)] * return_sequence

    def fill(results: list[Array], samples: slice) -> None:
        zeros = np.zeros((samples.stop - samples.start, weights.hidden_size))
        for way, times in enumerate(passes):
            state: State = [Tensor.of(zeros if s is None else s.data[way, samples]) for s in initial.values()]
            own_weights = weights.of_direction(way)
            for time in times:
                state = cell(Tensor.of(input.data[time, samples]), state, own_weights)
                if return_sequence:
                    results[-1][time, way, samples] = narrow(state[0].data, input.data_type)
            for result, last in zip(results, state):
                result[way, samples] = narrow(last.data, input.data_type)

    return _outputs(input, weights, shapes, fill)


def _outputs(
    input: Tensor, weights: Weights, shapes: Sequence[Shape], fill: Callable[[list[Array], slice], None]
) -> list[Composition]:
    """Outputs that one run computes together, a part of the batch at a time so that its stages stay small."""

    @cache
    def run() -> list[Tensor]:
        results = [np.empty(shape, input.data_type) for shape in shapes]
        for (samples,) in blocks([input.shape[-2]], max(1, _MOST_UNITS // weights.hidden_size)):
            fill(results, samples)
        return [Tensor.of(result) for result in results]

    def element_of(i: int) -> Callable[[Location], Values]:
        return run()[i].__getitem__

    return [Composition(input.data_type, shape, partial(element_of, i)) for i, shape in enumerate(shapes)]
