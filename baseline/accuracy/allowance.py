"""What an output should be, and how closely."""

from dataclasses import dataclass

from ..core.data_types import Array


@dataclass(frozen=True, slots=True)
class Tolerance:
    metric: str = "ULP"  # or "ATOL"
    value: float = 0
    signed_zero: bool = False  # whether +0 and -0 differ


EXACT = Tolerance()


@dataclass(frozen=True, slots=True)
class Expected:
    values: Array
    bounds: Array | None = None  # an absolute error allowed for each element; infinite where it is unspecified
    alternatives: tuple[tuple[int, int], ...] = ()  # (flat index, another right value), as for a tie in argMax
