"""The result of running some layers on a backend."""

import enum
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..accuracy.parts import parts
from ..core.data_types import Array
from ..failures.verdict import Verdict
from ..formats.onnx.importing import Layer
from ..support.integers import ceil_div
from .distance import absolute_errors
from .precision.output_error import OutputError
from .wording import percent

_BINS = 64


@dataclass(frozen=True, slots=True)
class ErrorHistogram:
    """Where in an output the error lies, along each axis. It holds none of the output's values."""

    output: str
    shape: tuple[int, ...]
    by_axis: list[list[float]]  # for each bin of indices along each axis, its share of the squared error

    @classmethod
    def of(cls, output: str, want: Array, got: Array) -> "ErrorHistogram":
        sums = [np.zeros(size) for size in want.shape]
        for part in parts(want.shape) if want.ndim else ():
            energy = np.square(np.minimum(absolute_errors(want[part], got[part]), 1e100))
            for axis, total in enumerate(sums):
                total[part[axis]] += energy.sum(tuple(other for other in range(want.ndim) if other != axis))
        binned = [np.add.reduceat(x, np.arange(0, x.size, ceil_div(x.size, _BINS))) / (x.sum() or 1) for x in sums]
        return cls(output, want.shape, [x.tolist() for x in binned])


class Probe(enum.Enum):
    """Test data that replaces a layer's own. The value is its name in messages."""

    RANDOM = "random inputs"
    SPARSE_INTEGERS = "sparse integers"
    SPARSE_ROWS = "sparse rows"
    SECOND_RUN = "a second run"


class Negligible(enum.Enum):
    """Why an error that is larger than expected still passes."""

    LAST_BITS = enum.auto()  # no larger than the rounding noise of any other layer
    FUNCTION_TAIL = enum.auto()  # tiny in absolute terms, where a saturating function's result is near zero


@dataclass(frozen=True, slots=True)
class Outcome(Verdict):
    """The verdict on some layers, with the measurements behind it."""

    error: float | None = None  # relative L2; None if no values came back to be compared
    largest_error: float | None = None  # absolute
    over_allowed: float | None = None  # the worst element's error divided by its error bound
    over_noise: float | None = None  # the error divided by the rounding noise, where that was measured
    judged: float = 0.0  # the share of output elements whose bound is tight enough to catch a wrong value
    probe: Probe | None = None  # the data on which the layers went wrong, if not their own
    negligible: Negligible | None = None
    histogram: ErrorHistogram | None = None
    worst_part: OutputError | None = None  # the smaller values of an output, if `error` hides how wrong they are
    second_opinion: str = ""  # what the backend was compared with, if the reference cannot compute the layers
    fallback: tuple[str, ...] | None = None  # the operators that ran on the CPU instead of the device; None if unknown

    @property
    def error_text(self) -> str:
        """The size of the error in words, such as "4.9% off". It is empty if no error was measured."""
        if not self.error or self.largest_error is None:
            return ""
        if self.largest_error == math.inf:
            return "with a wrong NaN or infinity"
        if self.error >= 10:  # the reference is zero or nearly so, and a percentage would mean nothing
            return f"off by up to {self.largest_error:.3g}"
        return f"{percent(self.error)} off"


@dataclass(frozen=True, slots=True, eq=False)
class Blame:
    """A layer that goes wrong alone, or the fewest layers that go wrong together."""

    layers: Sequence[Layer]
    outcome: Outcome


@dataclass(frozen=True, slots=True, eq=False)
class Finding:
    """The files that were written for one fault, and the command that shows it again."""

    path: Path
    files: Mapping[str, Path]  # by their role, such as "Bug report"; the first is `path`
    rerun: str
