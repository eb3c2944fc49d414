"""GRU and LSTM operators: their arguments, checks and outputs. `cells` has the arithmetic of one time step."""

from collections.abc import Sequence
from functools import partial

from ..core.definition import RecurrenceOutput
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
_ONE_STEP = [range(1)]  # the time order of a cell, whose operands have no axis of directions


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
) -> RecurrenceOutput:
    """Compute one time step of a gated recurrent unit, and return the new hidden state.

        X[gate] = that gate's part of (input @ weight.T + bias)
        R(h)[gate] = that gate's part of (h @ recurrent_weight.T + recurrent_bias)
        z = f(X[z] + R(h)[z])                  the update gate; h is the hidden state
        r = f(X[r] + R(h)[r])                  the reset gate
        n = g(X[n] + r * R(h)[n])              or g(X[n] + R(r * h)[n]) if reset_after is false
        new h = z * h + (1 - z) * n

    `activations` is [f, g], by default sigmoid and tanh. `layout` is the order of the gates' parts in the weights
    and biases.

    Shapes:
        input                       [batch, input_size]
        weight, recurrent_weight    [3 * hidden_size, input_size] and [3 * hidden_size, hidden_size]
        bias, recurrent_bias        [3 * hidden_size], optional
        hidden_state, output        [batch, hidden_size]

    >>> weight, recurrent_weight = [[0.0], [0.0], [3.0]], [[0.0], [0.0], [1.0]]  # z = r = 0.5, n = 3 * 1 + 0.5 * 4
    >>> baseline.gru_cell([[1.0]], weight, recurrent_weight, [[4.0]], 1, activations=["sigmoid", "relu"]).tolist()
    [[4.5]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-grucell
    """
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
) -> list[RecurrenceOutput]:
    """Run a gated recurrent unit over a sequence. Return a list of the last hidden state and, if asked, all.

        X[gate] = that gate's part of (input[step] @ weight.T + bias)
        R(h)[gate] = that gate's part of (h @ recurrent_weight.T + recurrent_bias)
        z = f(X[z] + R(h)[z])                  the update gate; h is the hidden state
        r = f(X[r] + R(h)[r])                  the reset gate
        n = g(X[n] + r * R(h)[n])              or g(X[n] + R(r * h)[n]) if reset_after is false
        new h = z * h + (1 - z) * n

    `activations` is [f, g], by default sigmoid and tanh. `layout` is the order of the gates' parts in the weights
    and biases. Direction "backward" takes the steps from last to first, and "both" does each with its own weights.
    The sequence is always in the input's order. Absent operands count as zeros.

    Shapes:
        input                                  [steps, batch, input_size]
        weight                                 [D, 3 * hidden_size, input_size]; D is 2 for "both", and otherwise 1
        recurrent_weight                       [D, 3 * hidden_size, hidden_size]
        bias, recurrent_bias                   [D, 3 * hidden_size]
        initial_hidden_state, first output     [D, batch, hidden_size]
        second output, with return_sequence    [steps, D, batch, hidden_size]

    >>> x, weight = [[[8.0]], [[2.0]]], [[[0.0], [0.0], [1.0]]]  # z = 0.5 and n = x, so new h = (h + x) / 2
    >>> options = {"activations": ["sigmoid", "relu"], "return_sequence": True}
    >>> [y.tolist() for y in baseline.gru(x, weight, np.zeros((1, 3, 1)), 2, 1, **options)]
    [[[[3.0]]], [[[[4.0]]], [[[3.0]]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-gru
    """
    (cell, functions), states = _gru(reset_after, activations), {"initialHiddenState": initial_hidden_state}
    time_orders = _time_orders(input, steps, direction)
    weights = weight, recurrent_weight, bias, recurrent_bias, None
    return _outputs(
        Recurrence(cell, functions, layout, input, time_orders, *weights, states, return_sequence), hidden_size
    )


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
) -> list[RecurrenceOutput]:
    """Compute one time step of a long short-term memory. Return a list of the new hidden and cell states.

        X[gate] = that gate's part of (input @ weight.T + bias)
        R(h)[gate] = that gate's part of (h @ recurrent_weight.T + recurrent_bias)
        i = f1(X[i] + R(h)[i] + P[i] * c)      the input gate; h and c are the hidden and cell states
        f = f1(X[f] + R(h)[f] + P[f] * c)      the forget gate; P is peephole_weight
        o = f1(X[o] + R(h)[o] + P[o] * c)      the output gate, which sees the old c
        new c = f * c + i * f2(X[g] + R(h)[g])
        new h = o * f3(new c)

    `activations` is [f1, f2, f3], by default sigmoid, tanh and tanh. `layout` is the order of the gates' parts in
    the weights and biases. In `peephole_weight` it is always i, o, f.

    Shapes:
        input                                [batch, input_size]
        weight, recurrent_weight             [4 * hidden_size, input_size] and [4 * hidden_size, hidden_size]
        bias, recurrent_bias                 [4 * hidden_size], optional
        peephole_weight                      [3 * hidden_size], optional
        hidden_state, cell_state, outputs    [batch, hidden_size]

    >>> weight = [[0.0], [0.0], [0.0], [1.0]]  # i = o = f = 0.5, so new c = (c + x) / 2 and new h = new c / 2
    >>> options = {"activations": ["sigmoid", "relu", "relu"]}
    >>> [y.tolist() for y in baseline.lstm_cell([[8.0]], weight, np.zeros((4, 1)), [[0.0]], [[4.0]], 1, **options)]
    [[[3.0]], [[6.0]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-lstmcell
    """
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
) -> list[RecurrenceOutput]:
    """Run a long short-term memory over a sequence. Return a list of the last h, the last c and, if asked, all h.

        X[gate] = that gate's part of (input[step] @ weight.T + bias)
        R(h)[gate] = that gate's part of (h @ recurrent_weight.T + recurrent_bias)
        i = f1(X[i] + R(h)[i] + P[i] * c)      the input gate; h and c are the hidden and cell states
        f = f1(X[f] + R(h)[f] + P[f] * c)      the forget gate; P is peephole_weight
        o = f1(X[o] + R(h)[o] + P[o] * c)      the output gate, which sees the old c
        new c = f * c + i * f2(X[g] + R(h)[g])
        new h = o * f3(new c)

    `activations` is [f1, f2, f3], by default sigmoid, tanh and tanh. `layout` is the order of the gates' parts in
    the weights and biases. In `peephole_weight` it is always i, o, f. Direction "backward" takes the steps from
    last to first, and "both" does each with its own weights. The sequence is always in the input's order. Absent
    operands count as zeros.

    Shapes:
        input                                 [steps, batch, input_size]
        weight                                [D, 4 * hidden_size, input_size]; D is 2 for "both", and otherwise 1
        recurrent_weight                      [D, 4 * hidden_size, hidden_size]
        bias, recurrent_bias                  [D, 4 * hidden_size]
        peephole_weight                       [D, 3 * hidden_size]
        initial states, first two outputs     [D, batch, hidden_size]
        third output, with return_sequence    [steps, D, batch, hidden_size]

    >>> x, weight = [[[8.0]], [[2.0]]], [[[0.0], [0.0], [0.0], [1.0]]]  # new c = (c + x) / 2 and new h = new c / 2
    >>> options = {"activations": ["sigmoid", "relu", "relu"]}
    >>> [y.tolist() for y in baseline.lstm(x, weight, np.zeros((1, 4, 1)), 2, 1, **options)]
    [[[[1.5]]], [[[3.0]]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-lstm
    """
    (cell, functions), time_orders = _lstm(activations), _time_orders(input, steps, direction)
    states = {"initialHiddenState": initial_hidden_state, "initialCellState": initial_cell_state}
    weights = weight, recurrent_weight, bias, recurrent_bias, peephole_weight
    return _outputs(
        Recurrence(cell, functions, layout, input, time_orders, *weights, states, return_sequence), hidden_size
    )


def _gru(reset_after: bool, activations: Sequence[str]) -> tuple[Cell, list[Activation]]:
    """Check a GRU's activations, and return its cell function and activation functions."""
    check_length("activations", activations, 2)
    return partial(gru_step, reset_after=reset_after), [ACTIVATIONS[name] for name in activations]


def _lstm(activations: Sequence[str]) -> tuple[Cell, list[Activation]]:
    """Check an LSTM's activations, and return its cell function and activation functions."""
    check_length("activations", activations, 3)
    return lstm_step, [ACTIVATIONS[name] for name in activations]


def _time_orders(input: Tensor, steps: int, direction: str) -> list[range]:
    """Check `steps`, and return the order of the time steps in each direction."""
    require(steps == input.shape[0], "steps", f"steps is {steps}, but the input has {input.shape[0]}")
    forward, backward = range(steps), range(steps)[::-1]
    return {"forward": [forward], "backward": [backward], "both": [forward, backward]}[direction]


def _outputs(recurrence: Recurrence, size: int) -> list[RecurrenceOutput]:
    """Check the operands' shapes against the hidden size, and return the outputs."""
    input, rows = recurrence.input, len(recurrence.gates) * size
    directions = () if recurrence.time_orders is _ONE_STEP else (len(recurrence.time_orders),)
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
        shapes.append((len(recurrence.time_orders[0]), *state_shape))
    return [RecurrenceOutput(input.data_type, shape, recurrence, i) for i, shape in enumerate(shapes)]
