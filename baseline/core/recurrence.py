"""`Recurrence`, the form in which GRU and LSTM describe their outputs to an evaluator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .data_types import Array, Shape, Values, wide
from .location import Location
from .reductions import Dot
from .tensor import Tensor

Units: TypeAlias = Values  # float64 values, one for each hidden unit
ByGate: TypeAlias = Mapping[str, Units]  # keyed by a gate's letter


@dataclass(frozen=True, slots=True)
class PreActivations:
    """The weighted sums that feed the gates in one time step, and the peephole weights.

    `from_hidden` computes the sums of a given hidden state. Each sum includes its bias, and is the exact value rounded
    to float64.
    """

    from_input: ByGate
    from_hidden: Callable[[Units], ByGate]
    peephole: ByGate | None


Activation: TypeAlias = Callable[[Values], Values]
Cell: TypeAlias = Callable[..., Sequence[Units]]  # maps (PreActivations, activations, *states) to the new states


@dataclass(frozen=True, slots=True)
class Projection:
    """The weights, of shape [row, term], and the bias that map an input or a hidden state to the gates' sums."""

    matrix: Tensor
    bias: Tensor | None

    def of(self, source: Tensor, at: Location) -> Dot:
        """Return the element of `source @ matrix.T + bias` at a location."""
        *sample, row = at
        plus = 0.0 if self.bias is None else self.bias[(row,)]
        return Dot(source.shape[-1:], lambda k: source[(*sample, *k)], lambda k: self.matrix[(row, *k)], plus)


@dataclass(frozen=True, slots=True)
class Direction:
    """The time order, weights and initial states of one direction of a recurrence."""

    times: range
    from_input: Projection
    from_hidden: Projection
    peephole: ByGate | None
    initial: list[Array]  # the initial states, each of shape [sample, unit]


@dataclass(slots=True)
class Recurrence:
    """A cell function, and the operands that it is applied to at each time step.

    The outputs are the final states, each of shape [direction, sample, unit], and with `keeps_sequence` also the hidden
    state after every step. For a single cell, the operands have no axis of steps or of directions.
    """

    cell: Cell
    activations: Sequence[Activation]
    gates: str  # one letter for each gate, in the order of the weights' rows
    input: Tensor
    time_orders: Sequence[range]  # for each direction, the order in which it takes the time steps
    weight: Tensor
    recurrent_weight: Tensor
    bias: Tensor | None
    recurrent_bias: Tensor | None
    peephole_weight: Tensor | None
    initial: Mapping[str, Tensor | None]  # the states by name; None stands for zeros
    keeps_sequence: bool = False
    results: list[Array] | None = None  # the outputs, once they have been computed

    @property
    def units(self) -> int:
        """The number of hidden units."""
        return self.recurrent_weight.shape[-1]

    @property
    def sequence(self) -> Array:
        """The input, with shape [step, sample, feature]."""
        return self.input.data if self.input.rank == 3 else self.input.data[None]

    def empty_results(self) -> list[Array]:
        """Return an uninitialized array for each output."""
        steps, samples, _ = self.sequence.shape
        shape = (len(self.time_orders), samples, self.units)
        shapes: list[Shape] = [shape] * len(self.initial)
        if self.keeps_sequence:
            shapes.append((steps, *shape))
        return [np.empty(each, self.input.data_type) for each in shapes]

    def direction(self, index: int) -> Direction:
        """Return the operands of the first (0) or the second (1) direction."""

        def select(operand: Tensor) -> Array:
            return np.asarray(operand.data[index]) if self.input.rank == 3 else operand.data

        def projection(matrix: Tensor, bias: Tensor | None) -> Projection:
            return Projection(Tensor.of(select(matrix)), None if bias is None else Tensor.of(select(bias)))

        zeros = np.broadcast_to(0.0, (self.input.shape[-2], self.units))
        return Direction(
            self.time_orders[index],
            projection(self.weight, self.bias),
            projection(self.recurrent_weight, self.recurrent_bias),
            None if self.peephole_weight is None else self.by_gate(wide(select(self.peephole_weight)), "iof"),
            [zeros if state is None else select(state) for state in self.initial.values()],
        )

    def by_gate(self, rows: Array, order: str = "") -> ByGate:
        """Split the last axis of `rows` into one part for each gate. `order` defaults to the weights' order."""
        return {gate: rows[..., i * self.units : (i + 1) * self.units] for i, gate in enumerate(order or self.gates)}
