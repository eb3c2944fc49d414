"""Converters for the recurrent networks GRU, LSTM and RNN."""

from collections.abc import Sequence
from typing import Any

from ...names import DIRECTIONS, by_onnx_name
from ..converters import converts
from ..emitter import Emitter
from ..values import Value, constant_data, integers, refuse_unless

Outputs = list[Value | None]  # None for an output that nothing reads


class _Network:
    """The inputs and attributes that GRU, LSTM and RNN share, in WebNN's layout."""

    def __init__(
        self,
        emit: Emitter,
        x: Value,
        w: Value,
        r: Value,
        bias: Value | None = None,
        lengths: Value | None = None,
        hidden: Value | None = None,
        *,
        direction: str,
        activations: Sequence[str] = (),
        hidden_size: int = 0,
        layout: int = 0,
    ) -> None:
        self.emit, self.layout, self.direction = emit, layout, by_onnx_name(DIRECTIONS)[direction]
        self.input, self.w, self.r, self.hidden = self.swap_layout(x), w, r, hidden and self.swap_layout(hidden)
        self.steps, self.direction_count, self.size = self.input.shape[0], r.shape[0], hidden_size or r.shape[2]
        self.activations = [name.lower() for name in activations]
        self.biases = emit.many("split", bias, 2, axis=1) if bias else []
        refuse_unless(set(integers(lengths)) <= {self.steps}, "its sequences differ in length")
        refuse_unless(set(self.activations) <= {"relu", "sigmoid", "tanh"}, f"its activations are {activations}")

    def swap_layout(self, x: Value) -> Value:
        """Return `x` with its first two axes swapped if the node has layout=1, which puts the batch first."""
        return self.emit.transpose(x, [1, 0, 2]) if self.layout else x

    def run(self, operator: str, wanted: list[bool], **options: Any) -> Outputs:
        """Emit a gru or lstm node, and return the ONNX node's outputs."""
        activations = self.activations[: len(self.activations) // self.direction_count]
        refuse_unless(activations * self.direction_count == self.activations, "each direction has other activations")
        options |= dict(zip(("bias", "recurrentBias"), self.biases)) | {"activations": activations or None}
        options |= {"direction": self.direction, "returnSequence": wanted[0], "initialHiddenState": self.hidden}
        states = self.emit.many(operator, self.input, self.w, self.r, self.steps, self.size, **options)
        return self.outputs(states.pop() if wanted[0] else None, states)

    def outputs(self, sequence: Value | None, states: Sequence[Value]) -> Outputs:
        """Return the sequence of hidden states and then the last states, in the node's layout."""
        if sequence and self.layout:
            sequence = self.emit.transpose(sequence, [2, 0, 1, 3])
        return [sequence, *map(self.swap_layout, states)]


@converts("GRU", passes_to=_Network)
def gru(emit: Emitter, *inputs: Any, linear_before_reset: int, wanted: list[bool], **attributes: Any) -> Outputs:
    """Convert GRU to gru."""
    return _Network(emit, *inputs, **attributes).run("gru", wanted, resetAfter=bool(linear_before_reset))


@converts("LSTM", passes_to=_Network)
def lstm(emit: Emitter, *inputs: Any, wanted: list[bool], **attributes: Any) -> Outputs:
    """Convert LSTM to lstm. Peephole weights are supported only if those of the output gate are zero."""
    network = _Network(emit, *inputs[:6], **attributes)
    cell, peepholes = (*inputs[6:], None, None)[:2]  # the two optional inputs that only an LSTM has
    if peepholes:
        reason = "the output gate's peephole sees the new cell state, where WebNN's sees the old"
        refuse_unless(not constant_data(peepholes)[:, network.size : 2 * network.size].any(), reason)
    return network.run("lstm", wanted, initialCellState=cell and network.swap_layout(cell), peepholeWeight=peepholes)


@converts("RNN", passes_to=_Network)
def rnn(emit: Emitter, *inputs: Any, **attributes: Any) -> Outputs:
    """Convert RNN by unrolling its steps, since WebNN has no such operator."""
    network = _Network(emit, *inputs, **attributes)
    steps, batches, _ = network.input.shape
    initial = network.hidden or emit.full([network.direction_count, batches, network.size], 0, network.input.dtype)
    sequences, lasts = [], []
    for index in range(network.direction_count):
        preactivations = emit("matmul", network.input, emit.transpose(emit.slice(network.w, 0, index, 1), [0, 2, 1]))
        for part in network.biases:
            preactivations = emit("add", preactivations, emit.slice(part, 0, index, 1))
        recurrent = emit.transpose(emit.slice(network.r, 0, index, 1), [0, 2, 1])
        state, states = emit.slice(initial, 0, index, 1), {}
        for step in range(steps)[:: -1 if index or network.direction == "backward" else 1]:
            total = emit("add", emit.slice(preactivations, 0, step, 1), emit("matmul", state, recurrent))
            state = states[step] = emit(network.activations[index], total)
        sequence = emit("concat", [states[step] for step in range(steps)], 0)
        sequences.append(emit.reshape(sequence, [steps, 1, batches, network.size]))
        lasts.append(state)
    return network.outputs(emit("concat", sequences, 1), [emit("concat", lasts, 0)])
