"""Lowerings of GRU and LSTM operators to ONNX. A cell is lowered as a sequence of one step in one direction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..names import DIRECTIONS
from .model import ABSENT, Call, Lowering, Model

_GATE_ORDERS = {"GRU": "zrn", "LSTM": "iofg"}


@dataclass(frozen=True, slots=True)
class _Network:
    """A recurrent operator's operands in ONNX's shapes and gate order. Any but the first three may be ABSENT."""

    input: str
    weight: str
    recurrent_weight: str
    bias: str  # the input's biases, then the recurrent ones
    peephole_weight: str
    states: Sequence[str]  # the hidden state and, for an LSTM, the cell state
    activations: Sequence[str]
    direction: str
    steps: int
    batch_size: int
    hidden_size: int

    @property
    def direction_count(self) -> int:
        """2 for a bidirectional network, and otherwise 1."""
        return 2 if self.direction == "both" else 1


def _network(operator: str, model: Model, call: Call, is_cell: bool) -> _Network:
    """Return a node's operands, with the gates reordered and the axes added as ONNX needs them."""
    size, gates, direction = call["hiddenSize"], _GATE_ORDERS[operator], "forward" if is_cell else call["direction"]
    rows = [call["layout"].index(gate) * size + unit for gate in gates for unit in range(size)]

    def operand(name: str) -> str:
        if name not in call.node.operator.parameters or not call[name]:
            return ABSENT
        value: str = call[name]
        return model.unsqueeze(value, 0) if is_cell else value

    def by_gate(name: str) -> str:
        if not call[name]:
            return model.constant(np.zeros((2 if direction == "both" else 1, len(rows))), call.output.data_type)
        if call["layout"] == gates:
            return operand(name)
        return model.add("Gather", operand(name), model.constant(rows), axis=1)

    has_bias = call["bias"] or call["recurrentBias"]
    return _Network(
        input=operand("input"),
        weight=by_gate("weight"),
        recurrent_weight=by_gate("recurrentWeight"),
        bias=model.add("Concat", by_gate("bias"), by_gate("recurrentBias"), axis=1) if has_bias else ABSENT,
        peephole_weight=operand("peepholeWeight"),
        states=[operand(name) for name in call.node.operator.traits.states],
        activations=[name.capitalize() for name in call.resolved("activations")],
        direction=direction,
        steps=1 if is_cell else call["steps"],
        batch_size=call.tensor().shape[-2],
        hidden_size=size,
    )


def _run(operator: str, model: Model, call: Call, network: _Network) -> list[str]:
    """Add the network to the model. Return its last states, and then the sequence of hidden states."""
    if network.peephole_weight:
        return _peephole_lstm(model, network, call.output.data_type)
    sequence, *states = model.add_many(
        operator,
        1 + len(network.states),
        *(network.input, network.weight, network.recurrent_weight, network.bias, ABSENT, *network.states),
        hidden_size=network.hidden_size,
        direction=DIRECTIONS[network.direction],
        activations=[*network.activations] * network.direction_count,
        **({"linear_before_reset": int(call["resetAfter"])} if operator == "GRU" else {}),
    )
    return [*states, sequence]


def _peephole_lstm(model: Model, network: _Network, data_type: str) -> list[str]:
    """Unroll an LSTM with peepholes. In ONNX the output gate reads the new cell state, but in WebNN the old one."""
    size = network.hidden_size
    zeros = np.zeros((network.direction_count, network.batch_size, size))
    hidden, cell = (state or model.constant(zeros, data_type) for state in network.states)
    gate_function, cell_function, output_function = network.activations
    weights = [model.add("Transpose", value, perm=[0, 2, 1]) for value in (network.weight, network.recurrent_weight)]
    peepholes = model.split(model.unsqueeze(network.peephole_weight, 1), [size] * 3, axis=2)
    biases = model.split(model.unsqueeze(network.bias, 1), [4 * size] * 2, axis=2) if network.bias else []

    # The directions advance together: times[i][d] is the time that direction d reads at its i-th step.
    forward = np.arange(network.steps)
    passes = {"forward": [forward], "backward": [forward[::-1]], "both": [forward, forward[::-1]]}
    times = np.stack(passes[network.direction], axis=1)
    history = []
    for time in times:
        sources = (model.add("Gather", network.input, model.constant(time)), hidden)
        preactivations = model.add("Sum", *(model.add("MatMul", *pair) for pair in zip(sources, weights)), *biases)
        *gate_inputs, candidate = model.split(preactivations, [size] * 4, axis=2)
        input_gate, output_gate, forget_gate = (
            model.add(gate_function, model.add("Add", part, model.add("Mul", peephole, cell)))
            for part, peephole in zip(gate_inputs, peepholes)
        )
        kept = model.add("Mul", forget_gate, cell)
        cell = model.add("Add", kept, model.add("Mul", input_gate, model.add(cell_function, candidate)))
        hidden = model.add("Mul", output_gate, model.add(output_function, cell))
        history.append(hidden)
    in_time_order = model.constant(times * network.direction_count + np.arange(network.direction_count))
    return [hidden, cell, model.add("Gather", model.add("Concat", *history, axis=0), in_time_order)]


def _sequence(operator: str, model: Model, call: Call) -> list[str]:
    return _run(operator, model, call, _network(operator, model, call, is_cell=False))


def _cell(operator: str, model: Model, call: Call) -> list[str]:
    *last_states, _ = _run(operator, model, call, _network(operator, model, call, is_cell=True))
    return [model.squeeze(state, 0) for state in last_states]


LOWERINGS: dict[str, Lowering] = {
    "gru": partial(_sequence, "GRU"),
    "gruCell": partial(_cell, "GRU"),
    "lstm": partial(_sequence, "LSTM"),
    "lstmCell": partial(_cell, "LSTM"),
}
