"""float64 sums of tiny and huge values are exact, and are computed on whole arrays, not element by element."""

import sys

import numpy as np
import pytest
from oracle_numbers import Rounded, Same, exact

import baseline

# Powers of two. Products of values near 2^-520 are subnormal, and some of those near 2^511 overflow.
EXPONENTS = [-1060, -1022, -520, -432, 432, 511, 1020]

CALLS = {
    "matmul": lambda x, y: baseline.matmul(x, y.T),
    "matmul by ordinary values": lambda x, y: baseline.matmul(x, np.frexp(y.T)[0]),
    "gemm": lambda x, y: baseline.gemm(x, y, b_transpose=True, c=x[:, :1], alpha=0.3, beta=1e-200),
    "conv2d": lambda x, y: baseline.conv2d(x[None, None], y[None, None, :2, :2], padding=[1] * 4, bias=[0.0]),
    "convTranspose2d": lambda x, y: baseline.conv_transpose2d(x[None, None], y[None, None, :2, :2]),
    "averagePool2d": lambda x, y: baseline.average_pool2d(x[None, None], window_dimensions=[2, 3], padding=[1] * 4),
    "resample2d": lambda x, y: baseline.resample2d(x[None, None], sizes=[len(x) * 3 // 2, 9], mode="linear"),
    "reduceSum": lambda x, y: baseline.reduce_sum(x, axes=[1]),
    "reduceMean": lambda x, y: baseline.reduce_mean(x, axes=[1]),
    "reduceL2": lambda x, y: baseline.reduce_l2(x, axes=[1]),
    "reduceSumSquare": lambda x, y: baseline.reduce_sum_square(x, axes=[1]),
    "cumulativeSum": lambda x, y: baseline.cumulative_sum(x, 1),
    "layerNormalization": lambda x, y: baseline.layer_normalization(x, epsilon=0),
}


def operands(exponent, few_bits):
    """Return two matrices of values near 2^exponent. Values of few bits give sums that are often ties."""
    random = np.random.default_rng(abs(exponent))
    values = random.integers(-9, 10, (2, 6, 5)) / 4 if few_bits else random.standard_normal((2, 6, 5))
    return np.ldexp(values, exponent)


def count_calls(function, *arguments):
    """Return the number of Python function calls that a call makes, as a measure of work that needs no clock."""
    events = []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    try:
        function(*arguments)
    finally:
        sys.setprofile(None)
    return events.count("call")


@pytest.mark.parametrize("name", CALLS)
def test_ten_times_as_many_extreme_values_take_no_more_python_calls(name):
    for exponent in EXPONENTS:
        x, y = operands(exponent, few_bits=False)
        few, many = (count_calls(CALLS[name], np.tile(x, (copies, 1)), y) for copies in (2, 20))
        assert many < 1.5 * few, exponent


@pytest.mark.parametrize("few_bits", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_extreme_values_give_the_bytes_of_the_loop(name, few_bits):
    for exponent in EXPONENTS:
        x, y = operands(exponent, few_bits)
        with baseline.evaluator("loop"):
            wanted = Same(CALLS[name](x, y))
        wanted.check(CALLS[name](x, y))


@pytest.mark.parametrize("seed", range(4))
def test_rows_and_columns_of_different_magnitudes(seed):
    random = np.random.default_rng(seed)
    a, b = np.ldexp(random.standard_normal((2, 20, 9)), random.choice([0, -537, *EXPONENTS], (2, 20, 1)))
    Rounded(exact(a) @ exact(b.T), "float64").check(baseline.matmul(a, b.T))


@pytest.mark.parametrize("name", CALLS)
def test_sums_that_span_the_whole_range_or_are_not_finite(name):
    random = np.random.default_rng(0)
    for values in ([0, 5e-324, 1e-300, 1, 1e300, 1.7e308], [1e-200, 3e-200, 1e-190, 0, 0, np.inf]):
        x, y = random.choice(values, (2, 6, 5)) * random.choice([-1, 1], (2, 6, 5))
        with baseline.evaluator("loop"):
            wanted = Same(CALLS[name](x, y))
        wanted.check(CALLS[name](x, y))


@pytest.mark.parametrize("exponent", [-1074, -949, -920, -900])
def test_the_mean_of_what_huge_values_leave(exponent):
    x = np.array([[1.7e308, 2.0**exponent * n, -1.7e308] for n in range(1, 50)])
    Rounded(exact(x).sum(1) / 3, "float64").check(baseline.reduce_mean(x, axes=[1]))
