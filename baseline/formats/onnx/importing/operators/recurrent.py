"""Recurrent networks."""

from collections.abc import Sequence
from typing import Any

from ..converters import converts
from ..emitter import Emitter
from ..values import Value, integers, known, refuse_unless

_DIRECTIONS = {"forward": "forward", "reverse": "backward", "bidirectional": "both"}
_ATTRIBUTES = ("activations", "direction", "hidden_size", "layout")


class _Network:
    """What the three operators share. With layout=1, ONNX puts the batch first."""

    def __init__(
        self,
        emit: Emitter,
        x: Value,
        r: Value,
        bias: Value | None,
        lengths: Value | None,
        *,
        direction: str,
        activations: Sequence[str] = (),
        hidden_size: int = 0,
        layout: int = 0,
    ) -> None:
        self.emit, self.layout, self.direction = emit, layout, _DIRECTIONS[direction]
        self.input = self.swapped(x)
        self.steps, self.ways, self.size = self.input.shape[0], r.shape[0], hidden_size or r.shape[2]
        self.activations = [name.lower() for name in activations]
        self.biases = emit.many("split", bias, 2, axis=1) if bias else []
        refuse_unless(set(integers(lengths)) <= {self.steps}, "its sequences differ in length")
        refuse_unless(set(self.activations) <= {"relu", "sigmoid", "tanh"}, f"its activations are {activations}")

    def swapped(self, x: Value) -> Value:
        return self.emit.transpose(x, [1, 0, 2]) if self.layout else x

    def run(self, operator: str, w: Value, r: Value, wanted: list[bool], **options: Any) -> list[Value | None]:
        activations = self.activations[: len(self.activations) // self.ways]
        refuse_unless(activations * self.ways == self.activations, "its directions have different activations")
        options |= dict(zip(("bias", "recurrentBias"), self.biases)) | {"activations": activations or None}
        options |= {"direction": self.direction, "returnSequence": wanted[0]}
        states = self.emit.many(operator, self.input, w, r, self.steps, self.size, **options)
        return self.outputs(states.pop() if wanted[0] else None, states)

    def outputs(self, sequence: Value | None, states: Sequence[Value]) -> list[Value | None]:
        if sequence and self.layout:
            sequence = self.emit.transpose(sequence, [2, 0, 1, 3])
        return [sequence, *map(self.swapped, states)]


@converts("GRU", also=_ATTRIBUTES)
def gru(
    emit: Emitter,
    x: Value,
    w: Value,
    r: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    hidden: Value | None = None,
    *,
    linear_before_reset: int,
    wanted: list[bool],
    **attributes: Any,
) -> list[Value | None]:
    network = _Network(emit, x, r, bias, lengths, **attributes)
    hidden = hidden and network.swapped(hidden)
    return network.run("gru", w, r, wanted, initialHiddenState=hidden, resetAfter=bool(linear_before_reset))


@converts("LSTM", also=_ATTRIBUTES)
def lstm(
    emit: Emitter,
    x: Value,
    w: Value,
    r: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    hidden: Value | None = None,
    cell: Value | None = None,
    peepholes: Value | None = None,
    *,
    wanted: list[bool],
    **attributes: Any,
) -> list[Value | None]:
    network = _Network(emit, x, r, bias, lengths, **attributes)
    if peepholes:
        reason = "the output gate's peephole sees the new cell state, where WebNN's sees the old"
        refuse_unless(not known(peepholes)[:, network.size : 2 * network.size].any(), reason)
    hidden, cell = hidden and network.swapped(hidden), cell and network.swapped(cell)
    return network.run("lstm", w, r, wanted, initialHiddenState=hidden, initialCellState=cell, peepholeWeight=peepholes)


@converts("RNN", also=_ATTRIBUTES)
def rnn(
    emit: Emitter,
    x: Value,
    w: Value,
    r: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    hidden: Value | None = None,
    **attributes: Any,
) -> list[Value | None]:
    network = _Network(emit, x, r, bias, lengths, **attributes)
    steps, batches, _ = network.input.shape
    initial = network.swapped(hidden) if hidden else emit.full([network.ways, batches, network.size], 0, x.dtype)
    sequences, lasts = [], []
    for way in range(network.ways):
        drive = emit("matmul", network.input, emit.transpose(emit.slice(w, 0, way, 1), [0, 2, 1]))
        for part in network.biases:
            drive = emit("add", drive, emit.slice(part, 0, way, 1))
        recurrent = emit.transpose(emit.slice(r, 0, way, 1), [0, 2, 1])
        state, states = emit.slice(initial, 0, way, 1), {}
        for step in range(steps)[:: -1 if way or network.direction == "backward" else 1]:
            total = emit("add", emit.slice(drive, 0, step, 1), emit("matmul", state, recurrent))
            state = states[step] = emit(network.activations[way], total)
        sequence = emit("concat", [states[step] for step in range(steps)], 0)
        sequences.append(emit.reshape(sequence, [steps, 1, batches, network.size]))
        lasts.append(state)
    return network.outputs(emit("concat", sequences, 1), [emit("concat", lasts, 0)])
