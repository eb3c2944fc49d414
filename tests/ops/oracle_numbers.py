"""Exact numbers, their rounding, and the checks that the oracles use. Nothing here uses `baseline`."""

import math
from fractions import Fraction

import ml_dtypes
import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.prec = 500  # sums of float32 values are exact, with bits to spare


def is_float(data_type):
    return "float" in np.dtype(data_type).name


def _each(function, array):
    array = np.asarray(array)
    return np.array([function(x) for x in array.ravel().tolist()], object).reshape(array.shape)


def exact(array):
    """Return an array of Python ints or Fractions. Infinities and NaN stay floats, and so follow IEEE 754."""
    return _each(lambda x: Fraction(x) if isinstance(x, float) and math.isfinite(x) else x, array)


def precise(array):
    """Return an array of mpmath numbers."""
    return _each(mp.mpf, array)


def to_mpf(x):
    return mp.mpf(x.numerator) / x.denominator if isinstance(x, Fraction) else mp.mpf(x)


def rounded(values, data_type):
    """Return exact values rounded once to a data type, ties to even. Integers wrap, and 8-bit floats saturate."""
    if not is_float(data_type):
        info = np.iinfo(data_type)
        return _each(lambda x: (int(x) - info.min) % 2**info.bits + info.min, values).astype(data_type)
    info = ml_dtypes.finfo(data_type)

    def nearest(x):
        if isinstance(x, float) or x == 0:
            return float(x)
        size = abs(Fraction(x))
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        exponent -= size < Fraction(2) ** exponent
        unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
        size = round(size / unit) * unit
        return (1 if x > 0 else -1) * (math.inf if size >= 2**info.maxexp else float(size))

    doubles = _each(nearest, values).astype(np.float64)
    return np.asarray(doubles.clip(float(info.min), float(info.max)) if info.bits == 8 else doubles).astype(data_type)


def as_option(number, data_type):
    """Return a numeric option cast as the spec casts it."""
    if is_float(data_type):
        return rounded(exact(number), data_type).item()
    info = np.iinfo(data_type)
    return 0 if math.isnan(number) else round(sorted([info.min, number, info.max])[1])


def _assert_all(right, got, wanted):
    if not np.all(right):
        at = np.unravel_index(np.argmin(right), got.shape)
        raise AssertionError(f"at {tuple(map(int, at))}: got {got[at]!r}, wanted {wanted[at]!r}")


class Same:
    """Checks that an output has exactly these bytes, including the signs of zeros and the payloads of NaNs."""

    def __init__(self, wanted):
        self.wanted = np.asarray(wanted)

    def check(self, got):
        assert (got.dtype, got.shape) == (self.wanted.dtype, self.wanted.shape)
        bits = f"u{got.itemsize}"
        _assert_all(got.view(bits) == self.wanted.view(bits), got, self.wanted)


class Rounded(Same):
    """Checks that an output equals the exact values rounded once."""

    def __init__(self, values, data_type):
        wanted = rounded(values, data_type)
        super().__init__(np.where(wanted == wanted, wanted, np.nan) if is_float(data_type) else wanted)
        self.wanted = self.wanted.astype(data_type)


class Near:
    """Checks that an output is within `ulps` units in the last place, plus `slack`, of the true values."""

    def __init__(self, values, data_type, slack=0.0, ulps=0.501):
        self.true, self.data_type, self.ulps = _each(float, values).astype(np.float64), data_type, ulps
        self.slack = _each(float, slack).astype(np.float64)

    def check(self, got):
        assert (got.dtype, got.shape) == (self.data_type, self.true.shape)
        info = ml_dtypes.finfo(self.data_type)
        beyond = 2.0**info.maxexp  # infinity counts as the step after the largest number
        with np.errstate(all="ignore"):
            true, value = np.clip(self.true, -beyond, beyond), np.clip(got.astype(np.float64), -beyond, beyond)
            exponent = np.frexp(np.clip(np.abs(true), float(info.tiny), float(info.max)))[1] - 1
            close = np.abs(value - true) <= self.ulps * np.ldexp(1.0, exponent - info.nmant) + self.slack
            _assert_all(np.where(np.isnan(true), np.isnan(got), close), got, self.true)
