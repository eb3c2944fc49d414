"""Functions of single values, where NumPy's own are missing, slow or depend on the CPU."""

import numpy as np

from .data_types import Values
from .substitution import substitutable


@substitutable
def select(condition: Values, if_true: Values, if_false: Values) -> Values:
    return np.where(condition, if_true, if_false)


@substitutable
def maximum(a: Values, b: Values) -> Values:
    """IEEE 754's maximum: NaN wins, and +0 is larger than -0."""
    larger = np.maximum(a, b)
    return np.where((larger == 0) & (a == b), np.add(a, b), larger)


@substitutable
def minimum(a: Values, b: Values) -> Values:
    smaller = np.minimum(a, b)
    return np.where((smaller == 0) & (a == b), np.where(np.signbit(a), a, b), smaller)


@substitutable
def exponential(x: Values) -> Values:
    return np.exp(x)


@substitutable
def power(x: Values, y: Values) -> Values:
    # Unlike np.power, float_power has no shortcuts that depend on the CPU or on the operands' shapes.
    return np.where(y == 2, np.square(x), np.float_power(x, y))


def logistic(x: Values) -> Values:
    return 1 / (1 + exponential(-x))


def rectify(x: Values) -> Values:
    return maximum(x, 0.0 if x.dtype.kind == "f" else 0)


def error_function(x: Values) -> Values:
    from scipy.special import erf  # slow to load

    return erf(x)


def complementary_error_function(x: Values) -> Values:
    from scipy.special import erfc

    return erfc(x)
