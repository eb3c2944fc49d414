"""The error of a model's outputs, measured so that large values cannot hide the loss of small ones beside them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.data_types import Array
from ..distance import Arrays

MASK = -1e30  # a float32 value below this hides an attention score, and its size means nothing
_GAP = 4  # slices whose RMS differs by this factor, with none in between, are measured apart
_MAX_SMALLER_PARTS = 2
_MIN_ELEMENTS = 6  # fewer may lie below such a gap by chance
_MIN_SHARE = 0.05  # of the slices; fewer are dead channels, as trained models often have
_LARGE = 0.25
_NEGLIGIBLE_RMS = 1e-6  # an error in values that are smaller still is taken relative to this


@dataclass(frozen=True, slots=True)
class OutputError:
    """The relative L2 error of the worst output, or of the worst part of one."""

    size: float = 0.0  # infinite for a wrong NaN or infinity
    output: str = ""
    part: str = ""  # such as "indices 4 to 21 of axis 1"; empty for the whole output
    zeroed: float = 0.0  # of the values there, the share that have become zero; measured only if the error is large


@dataclass(frozen=True, slots=True)
class _Part:
    """Some slices of a tensor along one axis."""

    axis: int
    indices: Array

    def __str__(self) -> str:
        first, last, count = self.indices[0], self.indices[-1], self.indices.size
        if last - first >= count:
            return f"{count:,} indices of axis {self.axis} with small values"
        return f"index {first} of axis {self.axis}" if count == 1 else f"indices {first} to {last} of axis {self.axis}"


class ErrorMeasure:
    """Measures outputs against right ones. A part that is much smaller than the rest is measured against its own size.

    A detector, for example, returns box coordinates in the hundreds beside class scores below 1.
    """

    def __init__(self, want: Arrays) -> None:
        self._want = {name: _plain(array) for name, array in want.items() if array.size}
        self._parts: dict[str, list[tuple[_Part | None, float]]] = {}  # each with its sum of squares
        for name, array in self._want.items():
            squares = np.square(np.where(is_compared(array), array, 0), dtype=np.float64)
            parts = [None, *(part for axis in range(array.ndim) for part in _smaller_parts(squares, axis))]
            selected = ((part, _select(squares, part)) for part in parts)
            self._parts[name] = [(part, max(float(x.sum()), x.size * _NEGLIGIBLE_RMS**2)) for part, x in selected]

    def __call__(self, got: Arrays) -> OutputError:
        """Return the worst error. An output that `got` lacks counts as right."""
        errors = (error for name in self._want if name in got for error in self._errors(name, _plain(got[name])))
        return max(errors, key=lambda error: error.size, default=OutputError())

    def _errors(self, name: str, got: Array) -> Iterator[OutputError]:
        want = self._want[name]
        with np.errstate(all="ignore"):
            squares = np.square(np.where(is_compared(want), np.subtract(got, want, dtype=np.float64), 0))
        for part, energy in self._parts[name]:
            size = math.sqrt(float(_select(squares, part).sum()) / energy)
            zeroed = _zeroed(_select(want, part), _select(got, part)) if size > _LARGE else 0.0
            yield OutputError(math.inf if math.isnan(size) else size, name, str(part or ""), zeroed)


def _plain(array: Array) -> Array:
    """Return an array in a type with which NumPy computes quickly and correctly."""
    return array if array.dtype == np.float64 else array.astype(np.float32, copy=False)


def is_compared(want: Array) -> Array:
    """Return a mask of the expected values that errors are measured on: all but NaNs, infinities and masked scores."""
    return np.asarray(np.isfinite(want) & (want > np.float32(MASK)))


def _zeroed(want: Array, got: Array) -> float:
    return int(np.count_nonzero((want != 0) & (got == 0))) / max(1, int(np.count_nonzero(want)))


def _select(array: Array, part: _Part | None) -> Array:
    return array if part is None else array.take(part.indices, part.axis)


def _smaller_parts(squares: Array, axis: int) -> Iterator[_Part]:
    """Yield the groups of slices along an axis that lie below each of the first few gaps in their sizes.

    Values that all lie within 1 are not split. They are usually probabilities, of which the least do not matter.
    """
    larger = squares
    energies = squares.sum(tuple(other for other in range(squares.ndim) if other != axis))
    order = np.argsort(-energies, kind="stable")[: np.count_nonzero(energies)]
    gaps = np.flatnonzero(energies[order[:-1]] >= _GAP**2 * energies[order[1:]])
    for gap in gaps[:_MAX_SMALLER_PARTS]:
        indices = np.sort(order[gap + 1 :])
        if indices.size < _MIN_SHARE * energies.size:
            return
        if larger.max() > 1 and (larger := squares.take(indices, axis)).size >= _MIN_ELEMENTS:
            yield _Part(axis, indices)
