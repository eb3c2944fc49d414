"""`FloatFormat`, the record of a binary floating-point format, and the definition of rounding to one."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt


@dataclass(frozen=True, slots=True)
class FloatFormat:
    """The values that a float format holds. Rounding, error bounds and test values all derive from these fields."""

    precision: int  # the bits of the significand, counting the leading one
    min_exponent: int  # the smallest normal number is 2 to this power
    largest: float  # the largest finite number
    has_infinity: bool = True
    saturates: bool = False  # whether converting a larger number or an infinity gives `largest`

    @property
    def epsilon(self) -> float:
        """One ULP at 1, which is twice the largest relative error of one rounding."""
        return math.ldexp(1, 1 - self.precision)

    @property
    def smallest_normal(self) -> float:
        """The smallest positive number that has the full precision."""
        return math.ldexp(1, self.min_exponent)

    @property
    def smallest_subnormal(self) -> float:
        """The smallest positive number. Every finite value is a multiple of it."""
        return self.smallest_normal * self.epsilon

    @property
    def max_exponent(self) -> int:
        """The exponent of the largest finite number, such as 15 for float16."""
        return math.frexp(self.largest)[1] - 1

    def holds(self, other: "FloatFormat") -> bool:
        """Return whether converting any value of `other` to this format leaves it unchanged."""
        return (
            self.precision >= other.precision
            and self.smallest_subnormal <= other.smallest_subnormal
            and self.largest >= other.largest
            and (not other.has_infinity or (self.has_infinity and not self.saturates))
        )

    def spacing(self, values: npt.ArrayLike) -> npt.NDArray[np.float64]:
        """Return the distance from each magnitude to the next larger value of the format, which is one ULP."""
        size = np.fmax(np.abs(np.asarray(values, np.float64)), self.smallest_normal)
        return np.asarray(np.ldexp(1.0, np.frexp(size)[1] - self.precision))

    def round(self, values: npt.ArrayLike) -> npt.NDArray[np.float64]:
        """Return doubles rounded to the nearest values of the format, with ties to even, and still as doubles."""
        with np.errstate(all="ignore"):
            step = self.spacing(values)
            rounded: Any = np.rint(np.asarray(values, np.float64) / step) * step  # only rint rounds
            beyond = self.largest if self.saturates else math.inf if self.has_infinity else math.nan
            return np.asarray(np.where(np.abs(rounded) > self.largest, np.copysign(beyond, rounded), rounded))
