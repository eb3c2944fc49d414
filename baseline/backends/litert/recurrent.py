"""Lowerings to LiteRT for the GRU and LSTM operators, unrolled into one set of builtins for each time step.

LiteRT has no GRU, and its LSTM has other peephole connections than WebNN's and fixed gate activations.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from .model import Call, Lowering, Model, Value
from .widening import in_float32

_ACTIVATIONS = {"relu": "RELU", "sigmoid": "LOGISTIC", "tanh": "TANH"}
_WEIGHTS = ("weight", "recurrentWeight", "bias", "recurrentBias", "peepholeWeight")


@dataclass(frozen=True, slots=True)
class _Cell:
    """The weights of one direction. A step maps a state to the next: [hidden], or for an LSTM [hidden, cell]."""

    model: Model
    call: Call
    weights: Mapping[str, Value]

    def _part(self, value: Value, gate: str, order: str) -> Value:
        """Return one gate's slice of the last axis. `order` has a letter for each gate."""
        size = self.call["hiddenSize"]
        starts = [0] * (len(value.shape) - 1) + [order.index(gate) * size]
        return self.model.crop(value, starts, [*value.shape[:-1], size])

    def _project(self, source: Value, weight: str, bias: str) -> Callable[[str], Value]:
        """Compute source @ weight.T + bias, and return a function from a gate's letter to its slice of the result."""
        operands = [self.weights[name] for name in (weight, bias) if name in self.weights]
        projection = self.model.add("FULLY_CONNECTED", source, *operands, shape=[source.shape[0], operands[0].shape[0]])
        return partial(self._part, projection, order=self.call["layout"])

    def _activate(self, which: int, value: Value) -> Value:
        """Apply the activation at index `which` of the node's `activations` option."""
        return self.model.add(_ACTIVATIONS[self.call.resolved("activations")[which]], value)

    def gru_step(self, input: Value, state: Sequence[Value]) -> list[Value]:
        """Add one GRU time step, and return the new state."""
        add, (hidden,) = self.model.add, state
        from_input = self._project(input, "weight", "bias")
        from_hidden = self._project(hidden, "recurrentWeight", "recurrentBias")
        update, reset = (self._activate(0, add("ADD", from_input(gate), from_hidden(gate))) for gate in "zr")
        if self.call["resetAfter"]:
            recurrent = add("MUL", reset, from_hidden("n"))
        else:
            recurrent = self._project(add("MUL", reset, hidden), "recurrentWeight", "recurrentBias")("n")
        candidate = self._activate(1, add("ADD", from_input("n"), recurrent))
        complement = add("SUB", self.model.scalar(1, update), update)
        return [add("ADD", add("MUL", update, hidden), add("MUL", complement, candidate))]

    def lstm_step(self, input: Value, state: Sequence[Value]) -> list[Value]:
        """Add one LSTM time step, and return the new state."""
        add, (hidden, cell) = self.model.add, state
        from_input = self._project(input, "weight", "bias")
        from_hidden = self._project(hidden, "recurrentWeight", "recurrentBias")

        def gate(name: str) -> Value:
            pre_activation = add("ADD", from_input(name), from_hidden(name))
            if "peepholeWeight" in self.weights:
                peephole = self._part(self.weights["peepholeWeight"], name, "iof")
                pre_activation = add("ADD", pre_activation, add("MUL", peephole, cell))
            return self._activate(0, pre_activation)

        candidate = self._activate(1, add("ADD", from_input("g"), from_hidden("g")))
        new_cell = add("ADD", add("MUL", gate("f"), cell), add("MUL", gate("i"), candidate))
        return [add("MUL", gate("o"), self._activate(2, new_cell)), new_cell]


_Step = Callable[[_Cell, Value, Sequence[Value]], list[Value]]


def _weights(call: Call) -> dict[str, Value]:
    return {name: call[name] for name in _WEIGHTS if name in call.node.arguments}


def _single_step(step: _Step, model: Model, call: Call) -> list[Value]:
    state = [call[name] for name in call.node.operator.traits.states]
    return step(_Cell(model, call, _weights(call)), call["input"], state)


def _unroll(step: _Step, model: Model, call: Call) -> list[Value]:
    """Add `step` for each time step in each direction, and return the outputs of gru or lstm."""

    def pick(value: Value, index: int) -> Value:
        return model.gather(value, model.constant(index), 0)

    def stack(values: Sequence[Value]) -> Value:
        return model.add("PACK", *values, shape=[len(values), *values[0].shape], valuesCount=len(values))

    forward = range(call["steps"])
    passes = {"forward": [forward], "backward": [forward[::-1]], "both": [forward, forward[::-1]]}[call["direction"]]
    zeros = model.constant(np.zeros(call.output.shape[1:]), call["input"].data_type)
    last_states, histories = [], []
    for direction, times in enumerate(passes):
        cell = _Cell(model, call, {name: pick(value, direction) for name, value in _weights(call).items()})
        state = [pick(call[name], direction) if call[name] else zeros for name in call.node.operator.traits.states]
        history = {}
        for time in times:
            state = step(cell, pick(call["input"], time), state)
            history[time] = state[0]
        last_states.append(state)
        histories.append(history)
    outputs = [stack(directions) for directions in zip(*last_states)]
    if call["returnSequence"]:
        outputs.append(stack([stack([history[time] for history in histories]) for time in forward]))
    return outputs


LOWERINGS: dict[str, Lowering] = {
    "gru": in_float32(partial(_unroll, _Cell.gru_step)),
    "gruCell": in_float32(partial(_single_step, _Cell.gru_step)),
    "lstm": in_float32(partial(_unroll, _Cell.lstm_step)),
    "lstmCell": in_float32(partial(_single_step, _Cell.lstm_step)),
}
