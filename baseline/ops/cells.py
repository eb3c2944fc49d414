"""One time step of a GRU and of an LSTM, computed in float64."""

from collections.abc import Sequence

import numpy as np

from ..core.functions import logistic, rectify
from ..core.recurrence import Activation, PreActivations, Units

ACTIVATIONS: dict[str, Activation] = {"relu": rectify, "sigmoid": logistic, "tanh": np.tanh}


def gru_step(
    sums: PreActivations, activations: Sequence[Activation], hidden: Units, *, reset_after: bool
) -> list[Units]:
    """Return the new hidden state of a GRU, in a list. `gru_cell` documents the equations."""
    gate_function, new_function = activations
    from_input, from_hidden = sums.from_input, sums.from_hidden(hidden)

    update = gate_function(from_input["z"] + from_hidden["z"])
    reset = gate_function(from_input["r"] + from_hidden["r"])
    from_state = reset * from_hidden["n"] if reset_after else sums.from_hidden(reset * hidden)["n"]
    return [update * hidden + (1 - update) * new_function(from_input["n"] + from_state)]


def lstm_step(sums: PreActivations, activations: Sequence[Activation], hidden: Units, cell: Units) -> list[Units]:
    """Return the new hidden state and cell state of an LSTM. `lstm_cell` documents the equations."""
    gate_function, cell_function, output_function = activations
    from_input, from_hidden = sums.from_input, sums.from_hidden(hidden)

    def gate(name: str) -> Units:
        total = from_input[name] + from_hidden[name]
        return gate_function(total if sums.peephole is None else total + sums.peephole[name] * cell)  # the old cell

    new_cell = gate("f") * cell + gate("i") * cell_function(from_input["g"] + from_hidden["g"])
    return [gate("o") * output_function(new_cell), new_cell]
