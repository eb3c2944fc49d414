"""Kernels for GRU and LSTM."""

import numpy as np

from ..arrays import Array
from ..call import Call, kernel
from .elementwise import FUNCTIONS
from .products import product


def _gates(op: Call, x: Array, weight: Array, bias: Array) -> dict[str, Array]:
    """Return x @ weight.T + bias, split by gate and keyed by the gate's letter in the layout."""
    sums = product(op, x, weight.T)
    sums = sums if bias is None else sums + bias
    return {gate: sums[:, i * op.hiddenSize : (i + 1) * op.hiddenSize] for i, gate in enumerate(op.layout)}


@kernel("gruCell")
def gru_cell(op: Call) -> Array:
    """Compute one GRU step, and return the new hidden state in a list."""
    gate, candidate = (FUNCTIONS[name] for name in op.activations)
    x, h = _gates(op, op.input, op.weight, op.bias), _gates(op, op.hiddenState, op.recurrentWeight, op.recurrentBias)
    update, reset = gate(x["z"] + h["z"]), gate(x["r"] + h["r"])
    if op.resetAfter:
        recurrent_term = reset * h["n"]
    else:
        recurrent_term = _gates(op, reset * op.hiddenState, op.recurrentWeight, op.recurrentBias)["n"]
    return [update * op.hiddenState + (1 - update) * candidate(x["n"] + recurrent_term)]


@kernel("lstmCell")
def lstm_cell(op: Call) -> Array:
    """Compute one LSTM step, and return the new hidden state and cell state."""
    gate, candidate, output_activation = (FUNCTIONS[name] for name in op.activations)
    x, h = _gates(op, op.input, op.weight, op.bias), _gates(op, op.hiddenState, op.recurrentWeight, op.recurrentBias)
    sums = {name: x[name] + h[name] for name in op.layout}

    def gate_value(name: str, seen: Array) -> Array:
        if op.peepholeWeight is None:
            return gate(sums[name])
        return gate(sums[name] + op.peepholeWeight.reshape(3, -1)["iof".index(name)] * seen)

    cell = gate_value("f", op.cellState) * op.cellState + gate_value("i", op.cellState) * candidate(sums["g"])
    return [gate_value("o", cell if op.output_peephole == "new" else op.cellState) * output_activation(cell), cell]


def _one_direction(op: Call, direction: int) -> list[Array]:
    """Run all steps of one direction. Return the final states, followed by the sequence of hidden states."""
    own = {key: value[direction] for key, value in op.operands.items() if key != "input"}
    zeros = np.zeros(op.output_shape[1:], np.float32)
    initial = ["initialHiddenState", "initialCellState"] if op.name == "lstm" else ["initialHiddenState"]
    states, sequence = [own.get(key, zeros) for key in initial], [zeros] * op.steps
    cell = op.with_fields(name=op.name + "Cell")
    for time in range(op.steps)[:: -1 if direction or op.direction == "backward" else 1]:
        states = cell.run(**own, input=op.input[time], **dict(zip(("hiddenState", "cellState"), states)))
        sequence[time] = states[0]
    return [*states, np.stack(sequence)]


@kernel("gru lstm")
def network(op: Call) -> Array:
    """Run a GRU or LSTM over its whole sequence, in each direction."""
    *states, sequences = zip(*(_one_direction(op, direction) for direction in range(len(op.weight))))
    return [np.stack(state) for state in states] + ([np.stack(sequences, 1)] if op.returnSequence else [])
