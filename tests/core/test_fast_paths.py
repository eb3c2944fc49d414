"""The fast evaluator on large and structured tensors, against NumPy's conversions and exact integer arithmetic."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle_numbers import Rounded, Same, exact
from oracle_reductions import true_reduction

import baseline
from baseline.core.fast import exponentials, float16
from baseline.core.fast.rounding import narrowed
from baseline.core.fast.settings import Settings, using_settings
from baseline.core.fast.split_weights import SplitWeights
from baseline.core.recurrence import Projection
from baseline.core.tensor import Tensor

EVERY_FLOAT16 = np.arange(2**16, dtype=np.uint16).view(np.float16)


def with_plain_nan(values):
    """Return the values with every NaN replaced by the one that the reference returns."""
    return np.where(np.isnan(values), values.dtype.type(np.nan), values)


def test_every_float16_converts_to_float32_as_numpy_does():
    for x in (
        EVERY_FLOAT16,
        EVERY_FLOAT16[np.isfinite(EVERY_FLOAT16)],
        EVERY_FLOAT16[:0x7C01],
        EVERY_FLOAT16[0x8000:0xFC01],
    ):
        with np.errstate(invalid="ignore"):
            Same(x.astype(np.float32)).check(float16.to_float32(x))


@pytest.mark.parametrize("data_type", ["float32", "float64"])
def test_every_tie_and_its_neighbours_round_to_float16_as_numpy_does(data_type):
    steps = np.append(EVERY_FLOAT16[:0x7C00].astype(data_type), 65536).astype(data_type)
    ties = (steps[1:] + steps[:-1]) / 2
    x = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), steps, [1e38, np.inf, np.nan, 1e-45]])
    x = np.concatenate([x, -x]).astype(data_type)
    with np.errstate(all="ignore"):
        for values in (x, x[np.abs(x) < 65519.99]):
            Same(with_plain_nan(values.astype(np.float16))).check(narrowed(values, "float16"))


@pytest.mark.parametrize("name", ["add", "sub", "mul", "div"])
@pytest.mark.parametrize("data_type", ["float32", "float16"])
def test_arithmetic_in_float32_rounds_as_float64_does(name, data_type):
    bits = np.random.default_rng(0).integers(256, size=(2, 200_000 * np.dtype(data_type).itemsize), dtype=np.uint8)
    a, b = bits.view(data_type)
    function = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}[name]
    for other in (b, b[:1]):  # a tensor, and a single value
        with np.errstate(all="ignore"):
            wanted = function(a.astype(np.float64), other.astype(np.float64)).astype(data_type)
        Same(with_plain_nan(wanted)).check(getattr(baseline, name)(a, other))


@pytest.mark.parametrize(
    ("name", "function"), [("add", np.add), ("sub", np.subtract), ("max", np.maximum), ("min", np.minimum)]
)
@pytest.mark.parametrize("largest", [0x0500, 0x77FF])
def test_float16_values_that_cannot_overflow_are_added_as_numpy_does(name, function, largest):
    random = np.random.default_rng(largest)
    a, b = (random.integers(1, largest + 1, (2, 300_000)) + random.choice([0, 0x8000], (2, 300_000))).astype(np.uint16)
    a, b = a.view(np.float16), b.view(np.float16)
    for other in (b, -a, b[:1]):
        Same(function(a.astype(np.float64), other).astype(np.float16)).check(getattr(baseline, name)(a, other))


def test_a_function_of_many_float16_values_is_right_up_to_the_largest_of_either_sign():
    x = np.resize(EVERY_FLOAT16[:0x4401], 70_000)
    for values in (x, -x):
        Same(np.exp(values.astype(np.float64)).astype(np.float16)).check(baseline.exp(values))


def _cancelling(random, span):
    """Return two matrices whose products cancel in pairs, apart from the last two terms of each sum."""
    a, b = (np.ldexp(random.uniform(-2, 2, shape), random.integers(-span, span + 1, shape)) for shape in SHAPES)
    a[:, 8:16], b[8:16] = -a[:, :8], b[:8]
    a[:, 16:], b[16:] = random.standard_normal((70, 2)), random.standard_normal((2, 66))
    return a, b


SHAPES = (70, 18), (18, 66)
FACTORS = {
    "triangles": lambda random: [np.tril(random.standard_normal(shape)) for shape in SHAPES],
    "integers": lambda random: [random.integers(-2, 3, shape) for shape in SHAPES],
    "ties": lambda random: [random.integers(-2047, 2048, shape) / 16 for shape in SHAPES],
    "ternary": lambda random: [random.integers(-1, 2, shape) * 0.0123 for shape in SHAPES],
    "far apart": lambda random: [np.ldexp(random.uniform(-2, 2, s), random.integers(-24, 7, s)) for s in SHAPES],
    "cancelling": lambda random: _cancelling(random, 14),
}


def _exact_product(a, b):
    a, b = (np.frompyfunc(int, 1, 1)(each.astype(np.float64) * 2.0**149) for each in (a, b))
    return (a @ b) * Fraction(1, 2**298)


@pytest.mark.parametrize("data_type", ["float32", "float16"])
@pytest.mark.parametrize("kind", FACTORS)
def test_products_of_structured_data(kind, data_type):
    a, b = (each.astype(data_type) for each in FACTORS[kind](np.random.default_rng(1)))
    Rounded(_exact_product(a, b), data_type).check(baseline.matmul(a, b))


def test_products_that_cancel_over_the_whole_range():
    a, b = (each.astype(np.float32) for each in _cancelling(np.random.default_rng(2), 126))
    a[:9, 0], a[9, 17] = 1e-45, 0  # and some sums that do not cancel
    Rounded(_exact_product(a, b), "float32").check(baseline.matmul(a, b))


@pytest.mark.parametrize("data_type", ["float32", "float16"])
@pytest.mark.parametrize("channels_per_group", [1, 60])
def test_a_convolution_of_sparse_images(channels_per_group, data_type):
    random = np.random.default_rng(4)
    x, w = (random.standard_normal(shape) for shape in ((3, channels_per_group, 400), (3, channels_per_group, 2)))
    x, w = np.where(random.random((3, 1, 400)) < 0.5, x, 0).astype(data_type), w.astype(data_type)
    wanted = [sum(_exact_product(w[g, None, :, k], x[g, :, k : 399 + k]) for k in range(2)) for g in range(3)]
    with using_settings(Settings(cheap_sum=0)):
        Rounded([wanted], data_type).check(baseline.conv2d(x.reshape(1, -1, 1, 400), w[:, :, None], groups=3))


@pytest.mark.parametrize("spread", [0, 1, 5, 40])
def test_a_sum_near_one_is_within_its_error(spread):
    logits = np.random.default_rng(spread).standard_normal((301, 4)) * spread
    x = (logits - np.log(np.exp(logits).sum(0))).astype(np.float32)
    coarse, rest, error = exponentials.sum_near_one(x)
    with mpmath.workprec(120):
        for column, a, b in zip(x.T.tolist(), coarse.tolist(), rest.tolist()):
            assert abs(mpmath.fsum(map(mpmath.exp, column)) - a - b) < error < 2.0**-58


@pytest.mark.parametrize("large_array", [0, 20_000])
@pytest.mark.parametrize("spread", [1, 5, 40])
def test_log_probabilities_give_the_true_result_near_zero(spread, large_array):
    logits = np.random.default_rng(spread).standard_normal((40, 30)) * spread
    logits -= logits.max(1, keepdims=True)
    rest = np.where(logits < 0, np.exp(logits), 0).sum(1, keepdims=True)
    x = (logits - np.log1p(rest)).astype(np.float32)
    wanted = true_reduction("reduceLogSumExp", x, [1])
    with using_settings(Settings(large_array=large_array)):
        wanted.check(baseline.reduce_log_sum_exp(x, axes=[1]))


@pytest.mark.parametrize("share", [0.02, 0.9])
def test_the_sign_of_a_largest_or_smallest_zero(share):
    random = np.random.default_rng(3)
    x = np.where(random.random((3, 3000)) < share, random.choice([0.0, -0.0], (3, 3000)), -1).astype(np.float32)
    wanted = np.float32([max(column, key=lambda v: (v, np.copysign(1, v))) for column in x.T.tolist()])
    Same(wanted).check(baseline.reduce_max(x, axes=[0]))
    Same(-wanted).check(baseline.reduce_min(-x, axes=[0]))


def test_masked_softmax_keeps_its_tail():
    x = np.resize(np.float64([0, -699, -701, -744, -747, -1e9, -np.inf]), (500, 7))
    weights = np.exp(x[0])
    Same(np.resize(weights / float(exact(weights).sum()), x.shape)).check(baseline.softmax(x, 1))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("data_type", ["float32", "float16"])
def test_a_vector_times_a_large_matrix(data_type, order):
    random = np.random.default_rng(0)
    vector, matrix = (random.standard_normal(shape).astype(data_type) for shape in ((1, 700), (700, 433)))
    vector[0, 1] = -vector[0, 0]
    matrix[:2, ::3] = 60000  # these cancel, so that the estimate is hard to round
    matrix[5, 7] = np.inf
    terms = (vector.T.astype(np.float64) * matrix).T  # exact
    want = np.array([[math.fsum(column) for column in terms]]).astype(data_type)
    assert baseline.matmul(vector, np.asarray(matrix, order=order)).tobytes() == want.tobytes()


def test_the_remainder_of_products_that_cancel_over_the_whole_range():
    random = np.random.default_rng(0)
    a, b = (np.ldexp(random.uniform(1, 2, (96, 96)), random.integers(-126, 127, (96, 96))) for _ in range(2))
    a, b = a.astype(np.float32), b.astype(np.float32)
    a[:, 3::2], b[3::2] = -a[:, 2::2], b[2::2]
    a[:, :2], b[:2] = random.standard_normal((96, 2)), random.standard_normal((2, 96))
    b[:2, :48] = 0
    want = [[math.fsum(row[:2].astype(np.float64) * column[:2]) + 0.0 for column in b.T] for row in a]
    assert baseline.matmul(a, b).tobytes() == np.float32(want).tobytes()


def _interpolation_matrix(old, new):
    """Return the integer weights, of shape [new, old], that resize one axis. Each row adds up to 2 * new."""
    matrix = np.zeros((new, old), object)
    for i in range(new):
        low, past = divmod(min(max((2 * i + 1) * old - new, 0), (old - 1) * 2 * new), 2 * new)
        matrix[i, low] += 2 * new - past
        matrix[i, min(low + 1, old - 1)] += past
    return matrix


@pytest.mark.parametrize("sizes", [(24, 40), (31, 23), (5, 47)])
@pytest.mark.parametrize(("data_type", "span"), [("float32", 0), ("float32", 40), ("float32", 140), ("float16", 20)])
def test_linear_resampling_with_ties_and_far_exponents(data_type, span, sizes):
    random = np.random.default_rng(span)
    x = np.ldexp(random.integers(-2047, 2048, (12, 10)), random.choice([0, -span], (12, 10))).astype(data_type)
    x[3:6] = -x[2]
    wanted = (
        _interpolation_matrix(12, sizes[0]) @ exact(x) @ _interpolation_matrix(10, sizes[1]).T / (4 * math.prod(sizes))
    )
    Rounded(wanted, data_type).check(baseline.resample2d(x[None, None], sizes=sizes, mode="linear")[0, 0])


@pytest.mark.parametrize("data_type", ["float32", "float16", "float64"])
@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("kind", ["normal", "integers", "far apart"])
@np.errstate(all="ignore")  # as under evaluate()
@pytest.mark.whole_suite
def test_weighted_sums_of_a_recurrence_are_correctly_rounded(kind, data_type, keep):
    random = np.random.default_rng(0)
    fill = {
        "normal": random.standard_normal,
        "integers": lambda shape: random.integers(-2, 3, shape),
        "far apart": lambda shape: np.ldexp(random.standard_normal(shape), random.integers(-22, 4, shape)),
    }[kind]
    matrix, bias, inputs = (fill(shape).astype(data_type) for shape in ((256, 130), 256, (3, 130)))
    matrix[7], bias[7] = 0, 0
    hidden = np.ldexp(fill((3, 130)) * random.choice([1, 1 + 2.0**-50], (3, 130)), random.choice([0, -600], (3, 130)))
    for source in (inputs, hidden):
        with using_settings(Settings(cache_elements=10_000)):
            weights = SplitWeights(Projection(Tensor.of(matrix), Tensor.of(bias)), keep)
        integers = [
            np.frompyfunc(lambda x: int(Fraction(x) * 2**800), 1, 1)(x.astype(float)) for x in (source, matrix, bias)
        ]
        wanted = (integers[0] @ integers[1].T + integers[2] * 2**800) / 2**1600  # Python rounds this quotient correctly
        assert weights.project(source).tolist() == wanted.tolist()


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**32), st.sampled_from([1, 2, 33, 700]), st.sampled_from([0, 20, 127]), st.booleans())
def test_products_over_any_span_of_exponents_cancel_exactly(seed, terms, span, same_sign):
    random = np.random.default_rng(seed)
    a, b = (
        np.ldexp(random.uniform(1 if same_sign else -1.99, 1.99, shape), random.integers(-span * 1.15, span + 1, shape))
        for shape in ((3, terms), (terms, 4))
    )
    a, b = np.float32(np.hstack([a, -a[:, :0:-1]])), np.float32(np.vstack([b, b[:0:-1]]))  # only the first term is left
    Rounded(_exact_product(a[:, :1], b[:1]), "float32").check(baseline.matmul(a, b))
