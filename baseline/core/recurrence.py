"""The form of an operator that carries states through time, and so has several outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .data_types import Array, Values, wide
from .location import Location
from .reductions import Dot
from .tensor import Tensor

Units: TypeAlias = Values  # a float64 for each hidden unit of a sample
ByGate: TypeAlias = Mapping[str, Units]


@dataclass(frozen=True, slots=True)
class PreActivations:
    """What reaches the gates in one step. Each weighted sum includes its bias, and is exact to float64."""

    from_input: ByGate
    from_hidden: Callable[[Units], ByGate]
    peephole: ByGate | None


Activation: TypeAlias = Callable[[Values], Values]
Cell: TypeAlias = Callable[..., Sequence[Units]]  # maps (PreActivations, activations, *states) to the new states


@dataclass(frozen=True, slots=True)
class Projection:
    matrix: Tensor
    bias: Tensor | None

    def of(self, source: Tensor, at: Location) -> Dot:
        """An element of source @ matrix.T + bias."""
        *sample, row = at
        plus = 0.0 if self.bias is None else self.bias[(row,)]
        return Dot(source.shape[-1:], lambda k: source[(*sample, *k)], lambda k: self.matrix[(row, *k)], plus)


@dataclass(frozen=True, slots=True)
class Direction:
    """The data of one pass through time."""

    times: range
    from_input: Projection
    from_hidden: Projection
    peephole: ByGate | None
    initial: list[Array]  # each [sample, unit]


@dataclass(slots=True)
class Recurrence:
    """Its outputs are the last states, [direction, sample, unit], and if asked the hidden state at every step.

    An operand's axis of steps or of directions may be left out if there is only one.
    """

    cell: Cell
    activations: Sequence[Activation]
    gates: str  # one letter for each, in the order of the weights' rows
    input: Tensor
    passes: Sequence[range]  # the order of the steps in each direction
    weight: Tensor
    recurrent_weight: Tensor
    bias: Tensor | None
    recurrent_bias: Tensor | None
    peephole_weight: Tensor | None
    initial: Mapping[str, Tensor | None]  # the states by name; None stands for zeros
    keeps_sequence: bool = False
    results: list[Array] | None = None  # once evaluated

    @property
    def units(self) -> int:
        return self.recurrent_weight.shape[-1]

    @property
    def sequence(self) -> Array:
        """The input, as [step, sample, feature]."""
        return self.input.data if self.input.rank == 3 else self.input.data[None]

    def empty_results(self) -> list[Array]:
        steps, samples, _ = self.sequence.shape
        shape = (len(self.passes), samples, self.units)
        shapes = [shape] * len(self.initial) + [(steps, *shape)] * self.keeps_sequence
        return [np.empty(each, self.input.data_type) for each in shapes]

    def direction(self, way: int) -> Direction:
        def own(operand: Tensor) -> Array:
            return np.asarray(operand.data[way]) if self.input.rank == 3 else operand.data

        def projection(matrix: Tensor, bias: Tensor | None) -> Projection:
            return Projection(Tensor.of(own(matrix)), None if bias is None else Tensor.of(own(bias)))

        zeros = np.broadcast_to(0.0, (self.input.shape[-2], self.units))
        return Direction(
            self.passes[way],
            projection(self.weight, self.bias),
            projection(self.recurrent_weight, self.recurrent_bias),
            None if self.peephole_weight is None else self.by_gate(wide(own(self.peephole_weight)), "iof"),
            [zeros if state is None else own(state) for state in self.initial.values()],
        )

    def by_gate(self, rows: Array, order: str = "") -> ByGate:
        return {gate: rows[..., i * self.units : (i + 1) * self.units] for i, gate in enumerate(order or self.gates)}
