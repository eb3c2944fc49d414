"""GRU and LSTM: the spec's own decompositions, in ball arithmetic."""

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
_EXACT_ACTIVATIONS = ("relu",)
_PEEPHOLE_ORDER = "iof"


class _Weights:
    """Those of one direction."""

    def __init__(self, call: Call, pick: Callable[[Array], Array]) -> None:
        self.call, self.units = call, call.node["hiddenSize"]
        self.balls = {name: Ball.of(call, name).moved(pick) for name in _WEIGHTS if call.given(name)}
        x = Ball.of(call, "input").moved(lambda x: x.reshape(-1, x.shape[-1]))
        sources = {"weight": x, "recurrentWeight": x.constant(np.ones((1, self.units)))}
        self.terms = sum(np.max(source.terms_with(self.balls[name])) for name, source in sources.items())  # in a gate

    def gate(self, ball: Ball, letter: str, order: str = "") -> Ball:
        """One gate's share of a ball that has a run of units for each."""
        start = (order or self.call.node["layout"]).index(letter) * self.units
        return ball.moved(lambda x: x[..., start : start + self.units])

    def from_input(self, x: Ball) -> Ball:
        return self._project(x, "weight", "bias")

    def from_hidden(self, hidden: Ball) -> Ball:
        return self._project(hidden, "recurrentWeight", "recurrentBias")

    def _project(self, source: Ball, matrix: str, bias: str) -> Ball:
        product = source.times_transposed(self.balls[matrix])
        if bias not in self.balls:
            return product
        # The biases may be where the sums start, and then take part in every rounding.
        return (product + self.balls[bias]).widened(self.call.arithmetic.gamma(self.terms) * self.balls[bias].size)

    def activate(self, index: int, ball: Ball) -> Ball:
        name = self.call.resolved["activations"][index]
        error = 0.0 if name in _EXACT_ACTIVATIONS else self.call.function_error
        return ball.through(ACTIVATIONS[name], lambda size: error)


def _gru_step(weights: _Weights, x: Ball, state: list[Ball]) -> list[Ball]:
    (hidden,) = state
    from_input, from_hidden = weights.from_input(x), weights.from_hidden(hidden)
    update, reset = (weights.activate(0, weights.gate(from_input + from_hidden, letter)) for letter in "zr")
    if weights.call.node["resetAfter"]:
        remembered = reset * weights.gate(from_hidden, "n")
    else:
        remembered = weights.gate(weights.from_hidden(reset * hidden), "n")
    new = weights.activate(1, weights.gate(from_input, "n") + remembered)
    return [update * hidden + (x.constant(1.0) - update) * new]


def _lstm_step(weights: _Weights, x: Ball, state: list[Ball]) -> list[Ball]:
    hidden, cell = state
    drives = weights.from_input(x) + weights.from_hidden(hidden)

    def gate(letter: str, seen: Ball) -> Ball:
        drive = weights.gate(drives, letter)
        if "peepholeWeight" in weights.balls:
            drive += weights.gate(weights.balls["peepholeWeight"], letter, _PEEPHOLE_ORDER) * seen
        return weights.activate(0, drive)

    new_cell = gate("f", cell) * cell + gate("i", cell) * weights.activate(1, weights.gate(drives, "g"))
    # Only a sample in the spec says that the output gate sees the old state. In ONNX it sees the new one.
    seen = cell if weights.call.tight else cell.joined(new_cell)
    return [gate("o", seen) * weights.activate(2, new_cell), new_cell]


Advance = Callable[[_Weights, Ball, list[Ball]], list[Ball]]


def _once(advance: Advance, call: Call) -> Values:
    state = [Ball.of(call, name) for name in call.node.operator.traits.states]
    state = advance(_Weights(call, lambda x: x), Ball.of(call, "input"), state)
    return [ball.radius_about(output) for ball, output in zip(state, call.outputs)]


def _unrolled(advance: Advance, call: Call) -> Values:
    x, radii = Ball.of(call, "input"), [np.empty(output.shape) for output in call.outputs]
    directions, *state_shape = call.output.shape
    for way in range(directions):
        weights = _Weights(call, itemgetter(way))
        state = [
            Ball.of(call, name).moved(itemgetter(way)) if call.given(name) else x.constant(np.zeros(state_shape))
            for name in call.node.operator.traits.states
        ]
        times = range(call.node["steps"])
        for time in reversed(times) if way or call.node["direction"] == "backward" else times:
            state = advance(weights, x.moved(itemgetter(time)), state)
            if call.node["returnSequence"]:
                radii[-1][time, way] = state[0].radius_about(call.outputs[-1][time, way])
        for radius, output, last in zip(radii, call.outputs, state):
            radius[way] = last.radius_about(output[way])
    return radii


rule("gruCell", bound=_GRU_BOUND)(partial(_once, _gru_step))
rule("gru", bound=_GRU_BOUND)(partial(_unrolled, _gru_step))
rule("lstmCell", bound=_LSTM_BOUND)(partial(_once, _lstm_step))
rule("lstm", bound=_LSTM_BOUND)(partial(_unrolled, _lstm_step))
