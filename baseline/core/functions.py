"""Element-wise functions that formulas use, where NumPy has none or its result depends on the CPU."""

import numpy as np

from .data_types import Values


def unchanged(x: Values) -> Values:
    """Return x."""
    return x


def maximum(a: Values, b: Values) -> Values:
    """Return IEEE 754's maximum: NaN if either operand is NaN, and +0 counts as larger than -0."""
    larger = np.maximum(a, b)
    return np.where((larger == 0) & (a == b), np.add(a, b), larger)


def minimum(a: Values, b: Values) -> Values:
    """Return IEEE 754's minimum: NaN if either operand is NaN, and -0 counts as smaller than +0."""
    smaller = np.minimum(a, b)
    return np.where((smaller == 0) & (a == b), np.where(np.signbit(a), a, b), smaller)


def clip(x: Values, lowest: Values, highest: Values) -> Values:
    """Return x limited to the range from `lowest` to `highest`. NaN stays NaN."""
    return minimum(maximum(x, lowest), highest)


def rectify(x: Values) -> Values:
    """Return max(x, 0). NaN stays NaN."""
    return np.maximum(x, 0) + 0  # adding +0 turns -0 into +0


def scale_negatives(x: Values, slope: Values) -> Values:
    """Return slope * x where x is negative, and x elsewhere."""
    return np.where(x < 0, slope * x, x)


def logistic(x: Values) -> Values:
    """Return 1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))


def power(x: Values, y: Values) -> Values:
    """Return x to the power y, for floats."""
    # Unlike np.power, float_power gives the same result on every CPU and for every shape of operand.
    return np.where(y == 2, np.square(x), np.float_power(x, y))


def error_function(x: Values) -> Values:
    """Return erf(x)."""
    from scipy.special import erf  # imported here because SciPy is slow to load

    return erf(x)


def complementary_error_function(x: Values) -> Values:
    """Return 1 - erf(x), accurately also where erf(x) is close to 1."""
    from scipy.special import erfc

    return erfc(x)
