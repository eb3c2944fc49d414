"""GRU and LSTM: their arguments and outputs. The cells themselves are in `cells`."""

from collections.abc import Sequence
from functools import partial

from ..core.definition import Part
from ..core.recurrence import Activation, Cell, Recurrence
from ..core.rules import require
from ..core.tensor import Tensor
from .cells import ACTIVATIONS, gru_step, lstm_step
from .checks import check_length, check_shape
from .registry import operator_with
from .signature import MAX_DIMENSION
from .traits import Traits

_GRU_DEFAULTS = {"activations": ("sigmoid", "tanh")}
_LSTM_DEFAULTS = {"activations": ("sigmoid", "tanh", "tanh")}
_ONE_STEP = [range(1)]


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
) -> Part:
    """One step of a gated recurrent unit. Returns the new hidden state."""
    (cell, functions), states = _gru(reset_after, activations), {"hiddenState": hidden_state}
    weights = weight, recurrent_weight, bias, recurrent_bias, None
    return _outputs(Recurrence(cell, functions, layout, input, _ONE_STEP, *weights, states), hidden_size)[0]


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
) -> list[Part]:
    """A gated recurrent unit. Returns the last hidden state and, if asked, the hidden state at every step."""
    (cell, functions), states = _gru(reset_after, activations), {"initialHiddenState": initial_hidden_state}
    passes = _passes(input, steps, direction)
    weights = weight, recurrent_weight, bias, recurrent_bias, None
    return _outputs(Recurrence(cell, functions, layout, input, passes, *weights, states, return_sequence), hidden_size)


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
) -> list[Part]:
    """One step of a long short-term memory. Returns the new hidden state and cell state."""
    (cell, functions), states = _lstm(activations), {"hiddenState": hidden_state, "cellState": cell_state}
    weights = weight, recurrent_weight, bias, recurrent_bias, peephole_weight
    return _outputs(Recurrence(cell, functions, layout, input, _ONE_STEP, *weights, states), hidden_size)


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
) -> list[Part]:
    """A long short-term memory. Returns the last hidden and cell states and, if asked, every hidden state."""
    (cell, functions), passes = _lstm(activations), _passes(input, steps, direction)
    states = {"initialHiddenState": initial_hidden_state, "initialCellState": initial_cell_state}
    weights = weight, recurrent_weight, bias, recurrent_bias, peephole_weight
    return _outputs(Recurrence(cell, functions, layout, input, passes, *weights, states, return_sequence), hidden_size)


def _gru(reset_after: bool, activations: Sequence[str]) -> tuple[Cell, list[Activation]]:
    check_length("activations", activations, 2)
    return partial(gru_step, reset_after=reset_after), [ACTIVATIONS[name] for name in activations]


def _lstm(activations: Sequence[str]) -> tuple[Cell, list[Activation]]:
    check_length("activations", activations, 3)
    return lstm_step, [ACTIVATIONS[name] for name in activations]


def _passes(input: Tensor, steps: int, direction: str) -> list[range]:
    require(steps == input.shape[0], "steps", f"steps is {steps}, but the input has {input.shape[0]}")
    forward, backward = range(steps), range(steps)[::-1]
    return {"forward": [forward], "backward": [backward], "both": [forward, backward]}[direction]


def _outputs(recurrence: Recurrence, size: int) -> list[Part]:
    input, rows = recurrence.input, len(recurrence.gates) * size
    directions = () if recurrence.passes is _ONE_STEP else (len(recurrence.passes),)
    state_shape = (*directions, input.shape[-2], size)
    message = f"hiddenSize is {size}, but {2 * len(recurrence.gates)} times it must be from 1 to {MAX_DIMENSION}"
    require(1 <= 2 * rows <= MAX_DIMENSION, "hiddenSize.in-range", message)
    check_shape("weight", recurrence.weight, [*directions, rows, input.shape[-1]])
    check_shape("recurrentWeight", recurrence.recurrent_weight, [*directions, rows, size])
    check_shape("bias", recurrence.bias, [*directions, rows])
    check_shape("recurrentBias", recurrence.recurrent_bias, [*directions, rows])
    check_shape("peepholeWeight", recurrence.peephole_weight, [*directions, 3 * size])
    for name, state in recurrence.initial.items():
        check_shape(name, state, state_shape)
    shapes = [state_shape] * len(recurrence.initial)
    if recurrence.keeps_sequence:
        shapes.append((len(recurrence.passes[0]), *state_shape))
    return [Part(input.data_type, shape, recurrence, i) for i, shape in enumerate(shapes)]
