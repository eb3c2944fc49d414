"""Arithmetic profiles: the precision that error bounds assume a backend has."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..core.data_types import DATA_TYPES, FORMATS, Values
from ..core.float_format import FloatFormat

_SPARE_ROUNDINGS = 4  # one each for a bias, a scale, a division and the result


@dataclass(frozen=True, slots=True)
class Precision:
    """The properties of a floating-point format that error bounds depend on."""

    epsilon: float  # one ULP at 1: twice the error of one rounding
    smallest_normal: float
    largest: float
    function_error: float  # the absolute error allowed to exp, erf, tanh and log where their result is near 1

    @classmethod
    def of(cls, format: FloatFormat) -> "Precision":
        """Return the precision of a format. Kernels compute the functions of a narrow one in float32, and round."""
        ulps = 16 if format.holds(FORMATS["float32"]) else 2
        return cls(format.epsilon, format.smallest_normal, format.largest, ulps * format.epsilon)


PRECISIONS = {name: Precision.of(FORMATS[name]) for name in DATA_TYPES if name in FORMATS}
FLOAT32, FLOAT16, BFLOAT16 = (PRECISIONS[name] for name in ("float32", "float16", "bfloat16"))
TF32 = Precision.of(replace(FORMATS["float32"], precision=11))


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """The precisions in which a backend stores, multiplies and adds tensors of one data type."""

    stored: Precision
    operand: Precision  # of the factors of a dot product
    accumulator: Precision  # of the terms and partial sums of any sum
    flushing: bool
    rounding: float  # the largest error of one rounding, in ULP

    def gamma(self, terms: Values) -> Values:
        """Return the error bound of a sum of `terms` terms in any order, relative to the sum of their magnitudes.

        This is the gamma of standard rounding error analysis, with a few extra roundings.
        """
        roundings = terms * self.accumulator.epsilon + _SPARE_ROUNDINGS * self.stored.epsilon
        return np.expm1(np.minimum(roundings * self.rounding, 100))

    def dot_gamma(self, terms: Values) -> Values:
        """Return `gamma` for a dot product, whose factors may first be truncated to the `operand` precision."""
        gamma = self.gamma(terms)
        if self.operand.epsilon <= self.stored.epsilon:
            return gamma
        return gamma + (1 + gamma) * math.expm1(2 * self.operand.epsilon)

    @property
    def underflow(self) -> float:
        """The largest absolute error that underflow can cause in a stored result."""
        return self._underflow(self.stored)

    @property
    def term_underflow(self) -> float:
        """The largest absolute error that underflow can cause in one term or partial sum."""
        return self._underflow(self.accumulator)

    def sum_underflow(self, terms: Values, magnitude: Values) -> Values:
        """Return what a sum can lose to underflow beyond `gamma`, if its terms' magnitudes add up to `magnitude`.

        Each addition either rounds or underflows, so underflow counts only where it exceeds the rounding error.
        """
        excess = np.maximum(self.term_underflow - magnitude * self.accumulator.epsilon * self.rounding, 0)
        return np.minimum(terms * excess, magnitude)

    def _underflow(self, precision: Precision) -> float:
        return precision.smallest_normal if self.flushing else precision.smallest_normal * precision.epsilon


@dataclass(frozen=True, slots=True)
class Profile:
    """The lowest precision that a backend may use for each data type. Anything more precise also passes.

    A data type that is missing from `stored` is kept in its own precision. One that is missing from `operand` or
    `accumulator` is computed in the precision in which it is stored.
    """

    stored: Mapping[str, Precision] = field(default_factory=dict)
    operand: Mapping[str, Precision] = field(default_factory=dict)
    accumulator: Mapping[str, Precision] = field(default_factory=dict)
    flushing: bool = True  # whether subnormal inputs, intermediates and results may become zero
    rounding: float = 0.5  # the largest error of one rounding, in ULP: 1 if it need not go to the nearest value
    is_shader: bool = False  # whether infinities, NaN and built-in functions are only as reliable as in WGSL

    def arithmetic(self, data_type: str) -> Arithmetic:
        """Return the precisions for tensors of a float data type."""
        stored = self.stored.get(data_type, PRECISIONS[data_type])
        operand, accumulator = self.operand.get(data_type, stored), self.accumulator.get(data_type, stored)
        return Arithmetic(stored, operand, accumulator, self.flushing, self.rounding)

    def narrows(self, data_type: str) -> bool:
        """Return whether tensors of a data type are stored with fewer significant bits than the type has."""
        return data_type in self.stored and self.stored[data_type].epsilon > PRECISIONS[data_type].epsilon


PERMITTED = Profile()  # the profile of fixtures: a backend that exceeds its bounds fails
GRADUAL_UNDERFLOW = Profile(flushing=False)  # for the advisory cases that detect flushing
CAREFUL = Profile(accumulator=dict.fromkeys(PRECISIONS, FLOAT32), flushing=False)  # every type is summed in float32
