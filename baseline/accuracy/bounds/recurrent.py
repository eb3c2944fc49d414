"""Rules for GRU and LSTM, which follow the spec's steps in ball arithmetic."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter

import numpy as np

from ...core.data_types import Array, Values
from ...ops.cells import ACTIVATIONS
from .ball import Ball
from .call import Call
from .rules import rule

_GRU_BOUND = "The spec's decomposition in midpoint-radius arithmetic"
_LSTM_BOUND = f"{_GRU_BOUND}; the output gate's peephole may read the old or the new cell state"
_WEIGHTS = ("weight", "recurrentWeight", "bias", "recurrentBias", "peepholeWeight")
_PEEPHOLE_ORDER = "iof"


class _Weights:
    """The weights and biases of one direction of a recurrent layer. `pick` selects that direction from an array."""

    def __init__(self, call: Call, pick: Callable[[Array], Array]) -> None:
        self.call, self.units = call, call.node["hiddenSize"]
        self.balls = {name: Ball.of(call, name).map_arrays(pick) for name in _WEIGHTS if call.given(name)}
        x = Ball.of(call, "input").map_arrays(lambda x: x.reshape(-1, x.shape[-1]))
        sources = {"weight": x, "recurrentWeight": x.constant(np.ones((1, self.units)))}
        self.terms = sum(np.max(source.terms_with(self.balls[name])) for name, source in sources.items())  # per gate

    def gate(self, ball: Ball, letter: str, order: str = "") -> Ball:
        """Return the columns of the gate `letter`, from a ball that holds all gates side by side."""
        start = (order or self.call.node["layout"]).index(letter) * self.units
        return ball.map_arrays(lambda x: x[..., start : start + self.units])

    def from_input(self, x: Ball) -> Ball:
        """Return the input's contribution to the pre-activations of all gates."""
        return self._project(x, "weight", "bias")

    def from_hidden(self, hidden: Ball) -> Ball:
        """Return the hidden state's contribution to the pre-activations of all gates."""
        return self._project(hidden, "recurrentWeight", "recurrentBias")

    def _project(self, source: Ball, matrix: str, bias: str) -> Ball:
        product = source.times_transposed(self.balls[matrix])
        if bias not in self.balls:
            return product
        # A kernel may start each sum from its bias, which then takes part in every rounding.
        return (product + self.balls[bias]).widened(self.call.arithmetic.gamma(self.terms) * self.balls[bias].max_abs)

    def activate(self, index: int, ball: Ball) -> Ball:
        """Apply the activation function at `index` in the option `activations`."""
        name = self.call.resolved["activations"][index]
        error = 0.0 if name == "relu" else self.call.function_error
        return ball.apply_monotonic(ACTIVATIONS[name], lambda size: error)


def _gru_step(weights: _Weights, x: Ball, state: list[Ball]) -> list[Ball]:
    (hidden,) = state
    from_input, from_hidden = weights.from_input(x), weights.from_hidden(hidden)
    update, reset = (weights.activate(0, weights.gate(from_input + from_hidden, letter)) for letter in "zr")
    if weights.call.node["resetAfter"]:
        recurrent_term = reset * weights.gate(from_hidden, "n")
    else:
        recurrent_term = weights.gate(weights.from_hidden(reset * hidden), "n")
    new = weights.activate(1, weights.gate(from_input, "n") + recurrent_term)
    return [update * hidden + (x.constant(1.0) - update) * new]


def _lstm_step(weights: _Weights, x: Ball, state: list[Ball]) -> list[Ball]:
    hidden, cell = state
    preactivations = weights.from_input(x) + weights.from_hidden(hidden)

    def gate(letter: str, cell_state: Ball) -> Ball:
        preactivation = weights.gate(preactivations, letter)
        if "peepholeWeight" in weights.balls:
            preactivation += weights.gate(weights.balls["peepholeWeight"], letter, _PEEPHOLE_ORDER) * cell_state
        return weights.activate(0, preactivation)

    new_cell = gate("f", cell) * cell + gate("i", cell) * weights.activate(1, weights.gate(preactivations, "g"))
    # Only a sample in the spec says that the output gate sees the old state. In ONNX it sees the new one.
    cell_state = cell if weights.call.tight else cell.hull(new_cell)
    return [gate("o", cell_state) * weights.activate(2, new_cell), new_cell]


Step = Callable[[_Weights, Ball, list[Ball]], list[Ball]]


def _single_step(step: Step, call: Call) -> Values:
    """Bound gruCell or lstmCell."""
    state = [Ball.of(call, name) for name in call.node.operator.traits.states]
    state = step(_Weights(call, lambda x: x), Ball.of(call, "input"), state)
    return [ball.radius_about(output) for ball, output in zip(state, call.outputs)]


def _unrolled(step: Step, call: Call) -> Values:
    """Bound gru or lstm by carrying the states' radii through every time step."""
    x, radii = Ball.of(call, "input"), [np.empty(output.shape) for output in call.outputs]
    directions, *state_shape = call.output.shape
    for direction in range(directions):
        weights = _Weights(call, itemgetter(direction))
        zeros = x.constant(np.zeros(state_shape))
        state = [
            Ball.of(call, name).map_arrays(itemgetter(direction)) if call.given(name) else zeros
            for name in call.node.operator.traits.states
        ]
        times = range(call.node["steps"])
        for time in reversed(times) if direction or call.node["direction"] == "backward" else times:
            state = step(weights, x.map_arrays(itemgetter(time)), state)
            if call.node["returnSequence"]:
                radii[-1][time, direction] = state[0].radius_about(call.outputs[-1][time, direction])
        for radius, output, last in zip(radii, call.outputs, state):
            radius[direction] = last.radius_about(output[direction])
    return radii


rule("gruCell", bound=_GRU_BOUND)(partial(_single_step, _gru_step))
rule("gru", bound=_GRU_BOUND)(partial(_unrolled, _gru_step))
rule("lstmCell", bound=_LSTM_BOUND)(partial(_single_step, _lstm_step))
rule("lstm", bound=_LSTM_BOUND)(partial(_unrolled, _lstm_step))
