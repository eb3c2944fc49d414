"""Faults in GRU and LSTM."""

import numpy as np

from ..arrays import Array
from ..call import Call
from .helpers import has, without_tail, wrapped
from .registry import broadcast, constant_path, formula, option, option_pair, saturation, swap, tail

RECURRENT = "gru gruCell lstm lstmCell"


def _is_bidirectional(op: Call) -> bool:
    return bool(op.direction == "both")


def _reordered(values: Array, order: list[int]) -> Array:
    """Split the last axis into one block for each gate, and return the blocks joined in the given order."""
    gates = np.split(values, len(order), -1)
    return np.concatenate([gates[i] for i in order], -1)


@option_pair(RECURRENT, lambda op: op.bias is None, each=True)
def recurrent_bias_needs_bias(op: Call) -> Array:
    """`recurrentBias` is ignored if `bias` is absent."""
    return op.run(recurrentBias=None)


@option_pair(RECURRENT, lambda op: op.layout in ("rzn", "ifgo") and op.recurrentBias is not None, each=True)
def recurrent_bias_not_reordered(op: Call) -> Array:
    """With the `rzn` or `ifgo` layout, `recurrentBias` is still read in the default order of gates."""
    return op.run(recurrentBias=_reordered(op.recurrentBias, [1, 0, 2] if op.layout == "rzn" else [0, 2, 3, 1]))


@formula("gru gruCell", lambda op: op.resetAfter and op.recurrentBias is not None, each=True)
def biases_merged_despite_reset(op: Call) -> Array:
    """A GRU with `resetAfter` adds its two biases first, so the reset gate does not scale the recurrent one."""
    return op.run(bias=op.recurrentBias + (0 if op.bias is None else op.bias), recurrentBias=None)


@option("gru gruCell", each=True)
def reset_always_after(op: Call) -> Array:
    """A GRU ignores `resetAfter: false`."""
    return op.run(resetAfter=True)


@swap("lstm lstmCell", has("peepholeWeight"), each=True)
def peepholes_in_ifo_order(op: Call) -> Array:
    """Peephole weights are read in the order input, forget, output instead of input, output, forget."""
    return op.run(peepholeWeight=_reordered(op.peepholeWeight, [0, 2, 1]))


@formula("lstmCell", has("peepholeWeight"))
def forget_peephole_ignored(op: Call) -> Array:
    """`lstmCell` ignores the peephole weights of the forget gate."""
    return op.run(peepholeWeight=op.peepholeWeight * (np.arange(3 * op.hiddenSize) < 2 * op.hiddenSize))


@option("lstm lstmCell", each=True)
def third_activation_is_second(op: Call) -> Array:
    """An LSTM uses its second activation in place of its third."""
    return op.run(activations=(*op.activations[:2], op.activations[1]))


@option_pair("gru lstm", _is_bidirectional, each=True)
def backward_half_uses_default_activations(op: Call) -> Array:
    """The backward direction of a bidirectional network ignores `activations`."""
    usual = op.run(activations=("sigmoid", "tanh", "tanh")[: len(op.activations)])
    return [np.stack([a[..., 0, :, :], b[..., 1, :, :]], -3) for a, b in zip(op.run(), usual)]


@option_pair("gru lstm", lambda op: op.returnSequence and op.direction == "backward", each=True)
def backward_sequence_in_step_order(op: Call) -> Array:
    """A backward network returns its sequence in the order of processing instead of the order of the input."""
    *states, sequence = op.run()
    return [*states, sequence[::-1]]


@swap("gru lstm", lambda op: op.returnSequence and _is_bidirectional(op))
def sequence_has_batch_before_direction(op: Call) -> Array:
    """A bidirectional network writes its sequence with the direction and batch axes swapped."""
    *states, sequence = op.run()
    return [*states, sequence.swapaxes(1, 2).reshape(sequence.shape)]


@option_pair("gru lstm", lambda op: op.direction != "forward", each=True)
def final_state_is_last_in_time(op: Call) -> Array:
    """The final hidden state is taken from the last time step, even for the backward direction."""
    sequence = op.run(returnSequence=True)[-1]
    return [sequence[-1], *op.run()[1:]]


@option_pair("gru lstm", has("initialHiddenState"), each=True)
def directions_share_initial_state(op: Call) -> Array:
    """Both directions start from the initial hidden state of the first direction."""
    return op.run(initialHiddenState=wrapped(op.initialHiddenState, 0, 1))


@option_pair("lstm", lambda op: op.initialHiddenState is None)
def initial_cell_needs_initial_hidden(op: Call) -> Array:
    """`initialCellState` is ignored if `initialHiddenState` is absent."""
    return op.run(initialCellState=None)


@option_pair("lstm", has("peepholeWeight"))
def directions_share_peepholes(op: Call) -> Array:
    """Both directions of an LSTM use the peephole weights of the first direction."""
    return op.run(peepholeWeight=wrapped(op.peepholeWeight, 0, 1))


@broadcast("lstmCell")
def batch_shares_cell_state(op: Call) -> Array:
    """`lstmCell` reads the first sample's cell state for the whole batch."""
    return op.run(cellState=wrapped(op.cellState, 0, 1))


@swap("gruCell lstm", lambda op: op.hiddenSize > 1, each=True)
def recurrent_weight_transposed(op: Call) -> Array:
    """Each gate's square block of recurrent weights is transposed."""
    blocks = op.recurrentWeight.reshape(-1, op.hiddenSize, op.hiddenSize)
    return op.run(recurrentWeight=blocks.mT.reshape(op.recurrentWeight.shape))


@tail("gru lstmCell", each=True)
def hidden_tail_dropped(op: Call) -> Array:
    """Hidden features after the last whole vector of 8 are left out of the recurrent product."""
    return op.run(recurrentWeight=without_tail(op.recurrentWeight, -1, 8))


@saturation("lstm lstmCell")
def cell_state_clipped(op: Call) -> Array:
    """An LSTM clips the cell state that it returns to [-10, 10], a common default for `cell_clip`."""
    hidden, cell, *rest = op.run()
    return [hidden, np.clip(cell, -10, 10), *rest]


@constant_path("gru lstm", lambda op: "initialHiddenState" in op.constants)
def constant_initial_state_is_zero(op: Call) -> Array:
    """A constant `initialHiddenState` is assumed to be all zeros."""
    return op.run(initialHiddenState=None)
