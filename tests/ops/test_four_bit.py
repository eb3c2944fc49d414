"""int4 and uint4, against Python's own integers and fractions."""

from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from oracle_numbers import Rounded

import baseline

RANGES = {"int4": range(-8, 8), "uint4": range(16)}
pytestmark = pytest.mark.parametrize("name", RANGES)


@pytest.fixture(params=["grid", "loop"], autouse=True)
def either_evaluator(request):
    with baseline.evaluator(request.param):
        yield


def nibbles(name, *shape):
    return np.random.default_rng(shape).choice(RANGES[name], shape).astype(getattr(ml_dtypes, name))


@pytest.mark.parametrize("data_type", ["float32", "float16"])
def test_blocks_of_an_odd_count(name, data_type):
    random, (lowest, *_, highest) = np.random.default_rng(0), RANGES[name]
    x = (random.integers(-40, 40, (3, 15)) / 4).astype(data_type)
    scale, zero = random.choice([0.5, -0.3, 1.7], (3, 5)).astype(data_type), nibbles(name, 3, 5)
    scales, zeros = (np.repeat(np.array(each.tolist(), object), 3, 1).ravel() for each in (scale, zero))
    steps = [round(Fraction(v) / Fraction(s)) + z for v, s, z in zip(x.ravel().tolist(), scales, zeros)]
    wanted = [min(max(step, lowest), highest) for step in steps]
    quantized = baseline.quantize_linear(x, scale, zero)
    assert (quantized.dtype.name, quantized.ravel().tolist()) == (name, wanted)
    real = [(q - z) * Fraction(s) for q, s, z in zip(wanted, scales, zeros)]
    Rounded(real, data_type).check(baseline.dequantize_linear(quantized, scale, zero).ravel() + 0)


def test_movement(name):
    a, b = nibbles(name, 3, 1), nibbles(name, 3, 4)
    joined = baseline.concat([a, b, [[1], [2], [3]]], 1)
    assert joined.tolist() == [[*x, *y, i] for i, (x, y) in enumerate(zip(a.tolist(), b.tolist()), 1)]
    flat = baseline.reshape(joined[:, :5], [15])
    assert (flat.dtype.name, flat.tolist()) == (name, [v for row in joined.tolist() for v in row[:5]])


def test_a_list_takes_the_type_of_the_array_that_it_must_match(name):
    zero = np.array([1], name)
    assert baseline.dequantize_linear([7, 0, 2.0], [0.5], zero).tolist() == [3, -0.5, 0.5]
    assert baseline.dequantize_linear(zero, [0.5], [3]).tolist() == [-1]
    with pytest.raises(TypeError, match=f"does not fit {name}"):
        baseline.dequantize_linear([16], [0.5], zero)


@pytest.mark.parametrize(
    "value", [[-99, 2.5, 99], np.float16([-99, 2.5, 99]), np.int64([-99, 2, 99]), np.array([-8, 2, 7], "int4")]
)
def test_constants_and_inputs(name, value):
    builder, (lowest, *_, highest) = baseline.GraphBuilder(), RANGES[name]
    y = builder.concat([builder.constant(value, name), builder.input("x", name, [2])], 0)
    result = builder.build({"y": y}).compute({"x": [0, 7]})["y"]
    assert (result.dtype.name, result.tolist()) == (name, [lowest, 2, min(highest, int(value[2])), 0, 7])


def test_other_operators_refuse_them(name):
    x = nibbles(name, 3)
    for call in (baseline.identity, lambda x: baseline.add(x, x), lambda x: baseline.cast(x, "int8")):
        with pytest.raises(TypeError, match=f"has data type {name}, but must be float32 or"):
            call(x)
    with pytest.raises(TypeError, match=f"dataType needs one of .*, not '{name}'"):
        baseline.cast([1], name)
