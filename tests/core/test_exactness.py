"""The documented accuracy of the reference, on the inputs that are most likely to break it."""

import math
from fractions import Fraction
from math import inf, nan

import numpy as np
import pytest
from oracle_elementwise import FUNCTIONS, WITH_OPTIONS, true_cast, true_power, true_values
from oracle_numbers import Near, Rounded, Same, exact, rounded
from oracle_reductions import true_normalization, true_reduction, true_softmax, true_statistics
from oracle_sampling import ALL_TYPES, Draw

import baseline
from baseline.ops import OPERATORS

EVERY_FLOAT16 = np.arange(2**16, dtype=np.uint16).view(np.float16)
FLOATS = ["float32", "float16"]


@pytest.fixture(params=["grid", "loop"])
def either_evaluator(request):
    with baseline.evaluator(request.param):
        yield


def function(name):
    return getattr(baseline, OPERATORS[name].python_name)


def float32_samples():
    """Return float32 values around special points, in the functions' tails, among the subnormals, and at random."""
    random, info = np.random.default_rng(1), np.finfo(np.float32)
    landmarks = [0, 1, 2.5, 3, 13.2, 87.3365, 88.72284, 103.972, 2**23, 2**24, info.tiny, info.max, inf]
    landmarks += [n * math.pi / 2 for n in (1, 2, 3, 161, 10**6)] + [
        7.729179e28
    ]  # the float32 nearest to a multiple of pi/2
    bits = np.array(landmarks, np.float32).view(np.int32)[:, None] + np.arange(-2, 3, dtype=np.int32)
    near = np.abs(bits).view(np.float32).ravel()
    anywhere = random.integers(2**32, size=600, dtype=np.uint32).view(np.float32)
    subnormal = random.integers(2**23, size=30, dtype=np.uint32).view(np.float32)
    tails = np.concatenate([random.uniform(-limit, limit, 200) for limit in (1, 6, 16, 110)]).astype(np.float32)
    return np.concatenate([near, -near, anywhere, subnormal, -subnormal, tails])


def test_the_checks_refuse_a_neighbouring_value():
    third = np.array(1 / 3, np.float32)
    for check in (Near(Fraction(1, 3), "float32"), Rounded(Fraction(1, 3), "float32")):
        check.check(third)
        for wrong in (np.nextafter(third, 0), np.nextafter(third, 1), nan, inf):
            with pytest.raises(AssertionError):
                check.check(np.array(wrong, np.float32))


@pytest.mark.parametrize("name", [*FUNCTIONS, *WITH_OPTIONS])
@pytest.mark.parametrize("x", [EVERY_FLOAT16, float32_samples()], ids=["every-float16", "float32"])
@pytest.mark.whole_suite
def test_one_input_functions(name, x):
    with np.errstate(all="raise"):
        got = function(name)(x)
    Near(true_values(name, x), x.dtype.name).check(got)


@pytest.mark.parametrize("target", ALL_TYPES)
def test_casts_of_floats(target):
    finite = np.sort(EVERY_FLOAT16[np.isfinite(EVERY_FLOAT16)].astype(np.float32))
    halfway = ((finite[1:] + finite[:-1]) / 2)[::61]
    limits = np.float32([65520, 2**31, 2**32, 2**63, 2**64, -(2**31), -(2**63), 128, -129, 256])
    edges = np.concatenate([halfway, limits])
    x = np.concatenate([edges, np.nextafter(edges, inf), np.nextafter(edges, -inf), float32_samples()])
    with np.errstate(invalid="ignore"):
        expected = true_cast(x, target)
    expected.check(baseline.cast(x, target))


@pytest.mark.parametrize("data_type", ["int64", "uint64"])
def test_large_integers_are_cast_with_one_rounding(either_evaluator, data_type):
    top = 63 if data_type == "uint64" else 62
    x = np.array([2**top + 2 ** (top - 24) + nudge for nudge in (-1, 0, 1)], data_type)
    Rounded(exact(x), "float32").check(baseline.cast(x, "float32"))
    for number in x.tolist():
        for signed in (number, -number):
            assert baseline.pad(np.float32([0]), [1], [0], value=signed)[0] == rounded(signed, "float32")


@pytest.mark.parametrize("data_type", ["int64", "uint64"])
def test_integers_stay_exact_past_two_to_the_53(either_evaluator, data_type):
    big = np.array([2**53, 2**53 + 1], data_type)
    assert baseline.reduce_sum(big).item() == 2**54 + 1
    assert baseline.arg_max(big, 0).item() == 1
    assert baseline.equal(big, big[::-1]).tolist() == [0, 0]
    assert baseline.div(big, np.array(1, data_type)).tolist() == big.tolist()
    assert baseline.pow(np.array(3, data_type), np.array(39, data_type)).item() == 3**39
    assert baseline.clamp(big, min_value=2**53 + 1).tolist() == [2**53 + 1] * 2


@pytest.mark.parametrize("data_type", FLOATS)
def test_pow(either_evaluator, data_type):
    random, eps = np.random.default_rng(2), np.finfo(data_type).eps
    special = [0.0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, inf, -inf, nan, 1 + eps, 1 - eps, 1 / float(eps), -149, 128]
    a = np.concatenate([np.repeat(special, len(special)), random.uniform(0, 4, 300)]).astype(data_type)
    b = np.concatenate([np.tile(special, len(special)), random.normal(0, 30, 300)]).astype(data_type)
    Near([true_power(*pair) for pair in zip(a.tolist(), b.tolist())], data_type).check(baseline.pow(a, b))


def hard_sums(data_type):
    """Return rows whose sum is a tie, or misses one by a term too small for float64, beside huge terms that cancel."""
    info = np.finfo(data_type)
    half, least, most = float(info.eps) / 2, float(info.smallest_subnormal), float(info.max)
    rows = [[one, half, nudge, most, -most] for one in (1, 1 + 2 * half) for nudge in (0, least, -least)]
    rows += [
        [most, most, -most, 0, 0],
        [most, most * half / 2, least, 0, 0],
        [most, 2.0**info.maxexp * half / 2, 0, 0, 0],
    ]
    rows += [[most, 2.0**info.maxexp * half / 2, -least, 0, 0], [least, most, -most, least, least], [-0.0] * 5]
    rows += [[inf, 1, 2, 3, most], [inf, -inf, 1, 2, 3], [nan, 1, 2, 3, inf], [-inf, most, most, most, most]]
    rows += [[5, 5 * half, nudge, most, -most] for nudge in (0, least, -least)]  # rows whose mean is a tie
    rows = np.array(rows).astype(data_type)
    return np.concatenate([rows, -rows[:, ::-1], np.roll(rows, 2, 1)])


SUMS = {
    "reduceSum": lambda x, ones: baseline.reduce_sum(x, axes=[1]),
    "cumulativeSum": lambda x, ones: baseline.cumulative_sum(x, 1)[:, -1],
    "matmul": lambda x, ones: baseline.matmul(x, ones.T),
    "gemm": lambda x, ones: baseline.gemm(x[:, 1:], ones[:, 1:], b_transpose=True, c=x[:, :1]),
    "conv2d": lambda x, ones: baseline.conv2d(x[None, None], ones[None, None]),
    "conv2d bias": lambda x, ones: baseline.conv2d(ones[None, None, :, 1:], x[:, None, None, 1:], bias=x[:, 0]),
    "convTranspose2d": lambda x, ones: baseline.conv_transpose2d(x[..., None, None], ones.T[..., None, None]),
}
MEANS = {
    "reduceMean": lambda x, ones: baseline.reduce_mean(x, axes=[1]),
    "averagePool2d": lambda x, ones: baseline.average_pool2d(x[None, None], window_dimensions=[1, 5]),
}


@pytest.mark.parametrize("data_type", FLOATS)
@pytest.mark.parametrize("name", [*SUMS, *MEANS])
@pytest.mark.parametrize("easy_rows", [0, 200], ids=["mostly-hard", "few-hard"])
def test_sums_are_rounded_once(either_evaluator, name, data_type, easy_rows):
    x = np.concatenate([hard_sums(data_type), np.arange(easy_rows * 5).reshape(-1, 5).astype(data_type)])
    with np.errstate(invalid="ignore"):
        expected = Rounded(exact(x).sum(1) / (5 if name in MEANS else 1), data_type)
    expected.check((SUMS | MEANS)[name](x, np.ones((1, 5), data_type)).ravel())


def test_float64_sums_are_correctly_rounded(either_evaluator):
    random = np.random.default_rng(3)
    x = np.ldexp(random.standard_normal((40, 9)), random.integers(-80, 80, (40, 9)))
    x[:3] = [[1, 2**-53, nudge, 1e200, -1e200, 0, 0, 0, 0] for nudge in (0, 5e-324, -5e-324)]
    assert baseline.reduce_sum(x, axes=[1]).tolist() == [math.fsum(row) for row in x]
    Same((exact(x[3:9]) @ exact(x[9:18])).astype(np.float64)).check(baseline.matmul(x[3:9], x[9:18]))


def _probabilities(data_type):
    random = np.random.default_rng(4)
    return np.concatenate([random.dirichlet([1, 1, 1], 40), [[1, 1e-7, 0], [1, 1e-30, 1e-44], [1, 0, 0]]]).astype(
        data_type
    )


@pytest.mark.parametrize("data_type", FLOATS)
def test_logarithms_whose_result_is_near_zero(either_evaluator, data_type):
    x = _probabilities(data_type)
    true_reduction("reduceLogSum", x, [1]).check(baseline.reduce_log_sum(x, axes=[1]))
    with np.errstate(divide="ignore"):
        logs = np.log(x)
    # A further term brings the sum of exponentials much nearer to 1 again.
    rest = 1 - np.exp(logs[:40].astype(np.float64)).sum(1)
    closer = np.column_stack([logs[:40], np.log(np.abs(rest) + 1e-300)]).astype(data_type)
    for y in (logs, closer):
        true_reduction("reduceLogSumExp", y, [1]).check(baseline.reduce_log_sum_exp(y, axes=[1]))


@pytest.mark.parametrize("name", ["reduceProduct", "reduceL2", "reduceLogSumExp", "reduceSumSquare"])
def test_reductions_neither_overflow_nor_underflow_on_the_way(either_evaluator, name):
    x = np.float32([[3e38] * 20 + [1 / 3e38] * 20, [1e-44] * 20 + [3e38] * 20, [1e-44] * 40, [-1e4] * 40, [1e19] * 40])
    true_reduction(name, x, [1]).check(function(name)(x, axes=[1]))


def test_a_long_product():
    x = np.random.default_rng(5).uniform(0.97, 1.03, (2, 2500)).astype(np.float32)
    true_reduction("reduceProduct", x, [1]).check(baseline.reduce_product(x, axes=[1]))


@pytest.mark.parametrize("offset", [0, 1e4, -1e7, 3e38])
def test_softmax_tails(either_evaluator, offset):
    x = (offset + np.random.default_rng(6).uniform(-110, 0, (12, 8))).astype(np.float32)
    x[0, 0] = -inf
    true_softmax(x, 1).check(baseline.softmax(x, 1))


def test_quantize_is_not_misled_by_a_quotient_that_rounds_onto_a_tie(either_evaluator):
    scales = np.arange(2**23 + 1, 2**23 + 400, 2)
    values = [
        (scale + side) // 2 * pow(2**30, -1, scale) % scale << 30 for scale in scales.tolist() for side in (1, -1)
    ]
    x, scale = np.float32(values), np.float32(np.repeat(scales, 2))
    assert (x.astype(np.float64) / scale % 1 == 0.5).any()
    wanted = [round(quotient) for quotient in exact(x) / exact(scale)]
    assert baseline.quantize_linear(x, scale, np.zeros(len(x), np.uint32)).tolist() == wanted


@pytest.mark.parametrize("seed", range(5))
def test_normalization_of_nearly_equal_values_with_a_cancelling_bias(either_evaluator, seed):
    x = np.float32(1e6 + Draw(seed).numpy.integers(-3, 4, (1, 21)) / 16)
    bias = -baseline.layer_normalization(x)[0]
    expected = true_normalization(x, *true_statistics(x, [1]), bias=bias.astype(object))
    expected.check(baseline.layer_normalization(x, bias=bias))


def test_normalization_of_equal_values_is_exactly_the_bias(either_evaluator):
    x, bias = np.full((2, 7), 1e30, np.float32), np.arange(7, dtype=np.float32) / 3
    Same(np.stack([bias, bias])).check(baseline.layer_normalization(x, bias=bias))
