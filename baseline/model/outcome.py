"""What came of running some layers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..accuracy.parts import parts
from ..core.data_types import Array
from ..failures.verdict import CRASHES, DECLINED, Status
from ..formats.onnx.importing import Layer
from .noise import difference

_BINS = 64


@dataclass(frozen=True, slots=True)
class Spread:
    """Where in an output the error lies. It holds none of the output's values."""

    output: str
    shape: tuple[int, ...]
    by_axis: list[list[float]]  # for each run of indices along each axis, its share of the squared error

    @classmethod
    def of(cls, output: str, want: Array, got: Array) -> "Spread":
        sums = [np.zeros(size) for size in want.shape]
        for part in parts(want.shape) if want.ndim else ():
            energy = np.square(np.minimum(difference(want[part], got[part]), 1e100))
            for axis, total in enumerate(sums):
                total[part[axis]] += energy.sum(tuple(other for other in range(want.ndim) if other != axis))
        binned = [np.add.reduceat(x, np.arange(0, x.size, math.ceil(x.size / _BINS))) / (x.sum() or 1) for x in sums]
        return cls(output, want.shape, [x.tolist() for x in binned])


@dataclass(frozen=True, slots=True)
class Outcome:
    status: Status
    message: str = ""
    cause: str = ""  # what outcomes of one kind have in common
    error: float | None = None  # relative, in the 2-norm; None if no values came back to be compared
    used: float | None = None  # the worst element's error over its proven allowance
    noise: float | None = None  # the error over rounding noise, where that was measured
    judged: float = 0.0  # the share of output elements whose allowance is small enough to mean something
    on_sharp_data: bool = False
    spread: Spread | None = None

    @property
    def manner(self) -> str:
        """What must stay the same while layers are taken away."""
        if self.status is Status.PASS:
            return ""
        if self.status in DECLINED:
            return "declined"
        return "died" if self.status in CRASHES else "refused" if self.error is None else "wrong"


@dataclass(frozen=True, slots=True)
class Blame:
    """One layer, or the fewest that go wrong together."""

    layers: Sequence[Layer]
    outcome: Outcome
