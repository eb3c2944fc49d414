"""bfloat16 and float8e4m3: every value and every tie, against mpmath and fractions, with both evaluators."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from oracle_elementwise import FUNCTIONS, WITH_OPTIONS, true_cast, true_values
from oracle_numbers import Near, Rounded, Same, exact, mp
from oracle_sampling import ALL_TYPES

import baseline
from baseline.core.data_types import EIGHT_BIT_FLOATS, EXTENSION_FLOATS, FORMATS, TYPES
from baseline.core.fast.settings import Settings, using_settings
from baseline.ops import OPERATORS

pytestmark = pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning:(?!baseline)")  # the oracles read NaNs


def every(data_type):
    """Return every bit pattern of a narrow float type."""
    dtype = TYPES[data_type].dtype
    return np.arange(2 ** (8 * dtype.itemsize)).astype(f"u{dtype.itemsize}").view(dtype)


def ties(data_type):
    """Return the midpoints between neighbouring values from zero up, and the one above the largest, as float64."""
    values = every(data_type).astype(np.float64)
    steps = np.unique(values[np.isfinite(values) & (values >= 0)])
    return steps + np.diff(steps, append=2 * steps[-1] - steps[-2]) / 2


def with_each_evaluator(function, *arguments):
    """Return a direct call's result, after checking that the loop, the grid and its paths for large arrays agree."""
    with np.errstate(all="raise"):
        result = function(*arguments)
        with using_settings(Settings(small_array=2)):
            Same(result).check(function(*arguments))
        with baseline.evaluator("loop"):
            Same(result).check(function(*arguments))
    return result


@pytest.mark.parametrize("data_type", FORMATS)
def test_the_record_of_a_format_agrees_with_ml_dtypes(data_type):
    own, info = FORMATS[data_type], ml_dtypes.finfo(TYPES[data_type].dtype)
    assert (own.epsilon, own.largest, own.max_exponent) == (float(info.eps), float(info.max), info.maxexp - 1)
    assert (own.smallest_normal, own.smallest_subnormal) == (float(info.tiny), float(info.smallest_subnormal))
    assert own.has_infinity == math.isinf(np.float32(np.inf).astype(data_type))


@pytest.mark.parametrize("data_type", ["float32", "float16"])
def test_the_record_rounds_as_numpy_does(data_type):
    random = np.random.default_rng(0)
    x = np.ldexp(random.integers(-(2**26), 2**26, 20_000) >> random.integers(0, 26, 20_000), random.integers(-180, 130))
    x = np.concatenate([x, np.ldexp(x, random.integers(-150, 150, x.size)), [np.inf, -np.inf, -0.0, 65520, 65519.99]])
    with np.errstate(over="ignore"):
        Same(x.astype(data_type).astype(np.float64)).check(FORMATS[data_type].round(x))


def test_a_sum_is_rounded_once():
    x = np.array([1, 2**-8, 2**-40], ml_dtypes.bfloat16)
    assert with_each_evaluator(baseline.reduce_sum, x).item() == 1.0078125
    assert with_each_evaluator(baseline.matmul, x[None], np.ones((3, 1), x.dtype)).item() == 1.0078125
    assert with_each_evaluator(baseline.cumulative_sum, x, 0).tolist() == [1, 1, 1.0078125]


def test_a_large_product_is_rounded_once_beside_every_tie():
    random = np.random.default_rng(0)
    exponents = random.integers(-90, 120, (3000, 1))
    a = np.ldexp(
        [1, 2**-8, 2**-40] * np.column_stack([random.integers(128, 256, 3000) / 128, *np.ones((2, 3000))]), exponents
    )
    b = np.array([[1, 1, 1, -1], [1, 1, 1, -1], [1, 0, -1, -1]])
    a, b = a.astype("bfloat16"), b.astype("bfloat16")
    Rounded(exact(a) @ exact(b), "bfloat16").check(baseline.matmul(a, b))


@pytest.mark.whole_suite
@pytest.mark.parametrize("name", [*FUNCTIONS, *WITH_OPTIONS])
def test_one_input_functions_of_every_bfloat16(name):
    x = every("bfloat16")
    got = getattr(baseline, OPERATORS[name].python_name)(x)
    Near(true_values(name, x), "bfloat16", ulps=0.5).check(got)


@pytest.mark.parametrize("name", [*FUNCTIONS, *WITH_OPTIONS])
def test_the_evaluators_agree_on_one_input_functions(name):
    function, x = getattr(baseline, OPERATORS[name].python_name), every("bfloat16")
    Same(function(x)[::331]).check(with_each_evaluator(function, x[::331]))


@pytest.mark.parametrize("source", ["float64", "float32", "float16", "bfloat16"])
@pytest.mark.parametrize("target", EIGHT_BIT_FLOATS)
def test_every_tie_is_cast_to_an_eight_bit_float(source, target):
    with np.errstate(over="ignore"):
        middle = np.concatenate([ties(target), every(target), [1e4, 3e38, np.inf, 1e-30]]).astype(source)
    bits = middle[np.isfinite(middle) & (middle > 0)].view(f"u{middle.itemsize}")
    x = np.concatenate([middle, (bits - 1).view(source), (bits + 1).view(source)])
    x = np.concatenate([x, -x])
    got = with_each_evaluator(baseline.cast, x, target)
    true_cast(x, target).check(got)
    with mp.workprec(FORMATS[target].precision):  # mpmath rounds to nearest, ties to even, with no subnormals
        is_normal = (abs(x) >= FORMATS[target].smallest_normal) & (abs(x) <= FORMATS[target].largest)
        assert got[is_normal].tolist() == [float(+mp.mpf(number)) for number in x[is_normal].tolist()]


def test_a_cast_to_float8e4m3_saturates():
    got = baseline.cast(np.float32([464, 465, -1e9, np.inf, -np.inf, np.nan]), "float8e4m3")
    assert got.dtype == ml_dtypes.float8_e4m3fn
    assert got.view(np.uint8).tolist() == [0x7E, 0x7E, 0xFE, 0x7E, 0xFE, 0x7F]


@pytest.mark.parametrize("target", [*ALL_TYPES, *EXTENSION_FLOATS])
@pytest.mark.parametrize("source", EXTENSION_FLOATS)
def test_casts_of_an_extension_float(source, target):
    x = every(source)[:: 1 if source in EIGHT_BIT_FLOATS else 257]
    true_cast(x, target).check(with_each_evaluator(baseline.cast, x, target))


@pytest.mark.parametrize("source", ["float64", "float32"])
def test_every_tie_is_cast_to_bfloat16(source):
    middle, values = ties("bfloat16").astype(source), every("bfloat16")[:0x7F81]  # the last is infinity
    even = np.where(np.arange(middle.size) % 2, values[1:], values[:-1])
    for x, wanted in (
        (np.nextafter(middle, 0), values[:-1]),
        (middle, even),
        (np.nextafter(middle, np.inf), values[1:]),
    ):
        for sign in (np.positive, np.negative):
            Same(sign(wanted)).check(baseline.cast(sign(x), "bfloat16"))
            Same(sign(wanted[::255])).check(with_each_evaluator(baseline.cast, sign(x[::255]), "bfloat16"))


@pytest.mark.parametrize("source", ["int32", "uint32", "int64", "uint64"])
def test_integers_are_cast_with_one_rounding(source):
    lowest, highest = TYPES[source].range
    near = [(2**8 + odd << shift) + nudge for odd in (1, 3) for shift in range(56) for nudge in (-1, 0, 1)]
    x = np.array([n for n in (*near, *(-n for n in near), lowest, highest) if lowest <= n <= highest], source)
    for target in EXTENSION_FLOATS:
        Rounded(exact(x), target).check(with_each_evaluator(baseline.cast, x, target))


@pytest.mark.parametrize("source", ["float64", "float32", "float16", "bfloat16"])
@pytest.mark.parametrize("zero", [0, 2**-9, -3.5])
@pytest.mark.parametrize("target", EIGHT_BIT_FLOATS)
def test_quantizing_to_an_eight_bit_float_rounds_once(source, zero, target):
    scale = np.resize([0.1, 0.25, 0.3], ties(target).size).astype(source)
    middle = ((ties(target) - zero) * scale.astype(np.float64)).astype(source)
    bits = middle.view(f"u{middle.itemsize}")
    x, scale = np.concatenate([middle, (bits + 1).view(source), -middle, middle * 2]).astype(source), np.tile(scale, 4)
    got = with_each_evaluator(baseline.quantize_linear, x, scale, np.full(x.shape, zero, target))
    Rounded(exact(x) / exact(scale) + Fraction(zero), target).check(got)


def test_options_lists_and_constants_are_rounded_once():
    number, one = 1 + 2**-8 + 2**-40, np.ones(1, "bfloat16")
    assert baseline.pad(one, [1], [0], value=number)[0] == baseline.mul(one, [number])[0] == 1.0078125
    for value in (number, [number], np.float64(number)):
        builder = baseline.GraphBuilder()
        assert (
            builder.build({"y": builder.identity(builder.constant(value, ml_dtypes.bfloat16))}).compute()["y"]
            == 1.0078125
        )
    assert baseline.pad(np.ones(1, ml_dtypes.float8_e4m3fn), [1], [0], value=-math.inf)[0] == -448


def test_an_eight_bit_float_is_refused_where_it_would_be_computed_with():
    x = np.ones(2, ml_dtypes.float8_e4m3fn)
    with pytest.raises(TypeError, match="a has data type float8e4m3, but must be"):
        baseline.add(x, x)
