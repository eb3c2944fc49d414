"""Lowerings of GRU and LSTM operators to ONNX. A cell is lowered as a sequence of one step in one direction."""

from functools import partial

import numpy as np

from ..names import DIRECTIONS
from .model import ABSENT, Call, Lowering, Model

_GATE_ORDERS = {"GRU": "zrn", "LSTM": "iofg"}


class _Network:
    """A recurrent node's operands, with ONNX's axes and order of gates. Any but the first three may be ABSENT."""

    def __init__(self, operator: str, model: Model, call: Call) -> None:
        self.is_cell = not call.node.operator.traits.sequential_steps
        self.direction = "forward" if self.is_cell else call["direction"]
        self.direction_count = 2 if self.direction == "both" else 1
        self.activations = [name.capitalize() for name in call.resolved("activations")]
        size, gates = call["hiddenSize"], _GATE_ORDERS[operator]
        rows = [call["layout"].index(gate) * size + unit for gate in gates for unit in range(size)]

        def operand(name: str) -> str:
            if name not in call.node.operator.parameters or not call[name]:
                return ABSENT
            value: str = call[name]
            return model.unsqueeze(value, 0) if self.is_cell else value

        def by_gate(name: str) -> str:
            if not call[name]:
                return model.constant(np.zeros((self.direction_count, len(rows))), call.output.data_type)
            if call["layout"] == gates:
                return operand(name)
            return model.add("Gather", operand(name), model.constant(rows), axis=1)

        self.input, self.weight, self.recurrent_weight = operand("input"), by_gate("weight"), by_gate("recurrentWeight")
        has_bias = call["bias"] or call["recurrentBias"]
        self.bias = model.add("Concat", by_gate("bias"), by_gate("recurrentBias"), axis=1) if has_bias else ABSENT
        self.peephole_weight = operand("peepholeWeight")
        self.states = [operand(name) for name in call.node.operator.traits.states]  # hidden, then an LSTM's cell


def _recurrent(operator: str, model: Model, call: Call) -> list[str]:
    """Lower a node to GRU or LSTM. Return its last states and then, unless it is a cell, all of its hidden states."""
    network = _Network(operator, model, call)
    if network.peephole_weight:
        sequence, *states = _peephole_lstm(model, call, network)
    else:
        sequence, *states = model.add_many(
            operator,
            1 + len(network.states),
            *(network.input, network.weight, network.recurrent_weight, network.bias, ABSENT, *network.states),
            hidden_size=call["hiddenSize"],
            direction=DIRECTIONS[network.direction],
            activations=network.activations * network.direction_count,
            **({"linear_before_reset": int(call["resetAfter"])} if operator == "GRU" else {}),
        )
    return [model.squeeze(state, 0) for state in states] if network.is_cell else [*states, sequence]


def _peephole_lstm(model: Model, call: Call, network: _Network) -> list[str]:
    """Unroll an LSTM with peepholes, and return the outputs that ONNX's LSTM would have.

    That operator's output gate reads the new cell state, but WebNN's reads the old one.
    """
    size, data_type = call["hiddenSize"], call.output.data_type
    zeros = np.zeros((network.direction_count, call.tensor().shape[-2], size))
    hidden, cell = (state or model.constant(zeros, data_type) for state in network.states)
    gate_function, cell_function, output_function = network.activations
    weights = [model.add("Transpose", value, perm=[0, 2, 1]) for value in (network.weight, network.recurrent_weight)]
    peepholes = model.split(model.unsqueeze(network.peephole_weight, 1), [size] * 3, axis=2)
    biases = model.split(model.unsqueeze(network.bias, 1), [4 * size] * 2, axis=2) if network.bias else []

    # The directions advance together: times[i][d] is the time that direction d reads at its i-th step.
    forward = np.arange(1 if network.is_cell else call["steps"])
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
    return [model.add("Gather", model.add("Concat", *history, axis=0), in_time_order), hidden, cell]


LOWERINGS: dict[str, Lowering] = {
    **dict.fromkeys(("gru", "gruCell"), partial(_recurrent, "GRU")),
    **dict.fromkeys(("lstm", "lstmCell"), partial(_recurrent, "LSTM")),
}
