"""The expected values of an output, and the errors that a backend is allowed."""

from dataclasses import dataclass

from ..core.data_types import Array


@dataclass(frozen=True, slots=True)
class Tolerance:
    """The error allowed to every output element of a case, in ULP or as an absolute difference ("ATOL")."""

    metric: str = "ULP"  # or "ATOL"
    value: float = 0
    signed_zero: bool = False  # whether +0 and -0 differ


EXACT = Tolerance()


@dataclass(frozen=True, slots=True)
class Expected:
    """The expected values of one output, with error bounds that may allow an element more than the case's tolerance."""

    values: Array
    bounds: Array | None = None  # the absolute error allowed to each element; infinite if any value is right
    alternatives: tuple[tuple[int, int], ...] = ()  # (flat index, another right value), as for a tie in argMax
