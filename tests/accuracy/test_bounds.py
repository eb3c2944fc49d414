"""The error bounds admit correct algorithms, and are tight enough to reject wrong results."""

import numpy as np
import pytest
from accuracy.small_cases import case_of, node, passes, widest
from faulty import Float32Backend
from hypothesis import given, settings
from hypothesis import strategies as st
from score_seeded_faults import false_positives

from baseline.accuracy.expected import PEEPHOLE, REQUANTIZING, track
from baseline.accuracy.parts import PART_ELEMENTS
from baseline.accuracy.profile import CAREFUL, TF32, Profile
from baseline.accuracy.rounding import round_up
from baseline.graph.program import Node

SEEDED = settings(derandomize=True, deadline=None, max_examples=40, database=None)


def normal(seed, *shape, data_type="float32"):
    return np.random.default_rng(seed).normal(size=shape).astype(data_type)


def test_a_finite_result_passes_only_where_the_true_one_barely_overflows():
    x = np.float16([11.09375, 12])  # exp gives 65759, whose allowance reaches below 65504, and 162755
    case = case_of(node("exp", input="x"), inputs={"x": x})
    assert passes(case, [np.inf, np.inf]) and passes(case, [65504, np.inf])
    assert not passes(case, [np.inf, 65504]) and not passes(case, [60000, np.inf])


def test_float16_softmax_of_large_inputs_has_a_tight_bound():
    case = case_of(node("softmax", input="x", axis=0), inputs={"x": np.float16([1000, 999, 995])})
    assert widest(case) == 0.023


def test_a_wpt_budget_that_spans_a_factor_of_two_is_replaced_by_the_derived_bound():
    case = case_of(node("instanceNormalization", input="x"), inputs={"x": normal(0, 1, 2, 3, 4, data_type="float16")})
    assert not passes(case, case.expected["y"].values * 1.1)


@SEEDED
@given(
    st.sampled_from(["float32", "float16"]),
    st.sampled_from([1, 3, 16]),
    st.sampled_from([(1, 1), (2, 2), (3, 3), (1, 3), (5, 5)]),
    st.sampled_from(["normal", "offset", "spiky", "sparse", "alike"]),
    st.integers(0, 1000),
)
def test_winograd_and_fft_convolutions_pass(data_type, channels, taps, style, seed):
    def draw(seed, *shape):
        x, y = normal(seed, 2, *shape)
        styles = {"normal": x, "offset": x / 8 + 1, "spiky": x * np.exp(2 * y) / 16, "sparse": np.sign(x) * (y > 1.5)}
        return styles.get(style, np.broadcast_to(x[:, :1], shape) / 2).astype(data_type)

    inputs = {"x": draw(seed, 1, channels, 10, 11), "w": draw(seed + 1, 2, channels, *taps)}
    assert list(false_positives([case_of(node("conv2d", input="x", filter="w"), inputs=inputs)])) == []


@pytest.mark.parametrize("data_type", ["float32", "float16"])
@pytest.mark.parametrize("taps", [2, 3])
def test_winograd_passes_with_one_product_at_any_position_of_a_tile(data_type, taps):
    def impulses(side, copies):
        places = np.tile(np.eye(side * side), (copies, 1))
        sizes = np.random.default_rng(side).uniform(1, 2, (len(places), 1))
        return (places * sizes).reshape(-1, 1, side, side).astype(data_type)

    case = case_of(node("conv2d", input="x", filter="w"), inputs={"x": impulses(8, 3), "w": impulses(taps, 20)})
    assert list(false_positives([case], ["convolution=winograd-6 accumulator=own"])) == []


@pytest.mark.parametrize(("taps", "strides", "is_wide"), [(3, 1, True), (1, 1, True), (1, 2, False), (3, 3, False)])
def test_a_large_neighbour_matters_only_where_a_transform_could_be_used(taps, strides, is_wide):
    x = normal(0, 1, 1, 9, 9)
    x[0, 0, 0, 0] = 1e6
    convolution = node("conv2d", input="x", filter="w", strides=[strides] * 2)
    case = case_of(convolution, inputs={"x": x, "w": normal(1, 1, 1, taps, taps)})
    assert (case.expected["y"].bounds[0, 0, -1, -1] > 1e-4) == is_wide


@pytest.mark.parametrize(("advisory", "admitted"), [("", True), (PEEPHOLE, False)])
def test_only_an_advisory_case_holds_the_output_peephole_to_the_old_state(advisory, admitted):
    shapes = {"input": (2, 3), "weight": (8, 3), "recurrentWeight": (8, 2), "peepholeWeight": (6,)}
    shapes |= {"hiddenState": (2, 2), "cellState": (2, 2)}
    cell = Node("lstmCell", {name: name for name in shapes} | {"hiddenSize": 2}, ("y", "cell"))
    inputs = {name: normal(seed, *shape) for seed, (name, shape) in enumerate(shapes.items())}
    case = case_of(cell, inputs=inputs, advisory=advisory, tight=bool(advisory))
    assert passes(case, Float32Backend().run(case.graph)["y"])
    assert passes(case, Float32Backend(peephole="new").run(case.graph)["y"]) == admitted
    assert widest(case, "cell") == 5.8e-6


def test_the_accumulator_of_a_profile_decides_whether_a_sum_may_stall():
    x = np.full(4096, 1.1, np.float16)
    stalled, careful = np.add.accumulate(x)[-1], x.astype(np.float32).sum()
    total, inputs = node("reduceSum", input="x"), {"x": x}
    assert passes(case_of(total, inputs=inputs), stalled)
    strict = case_of(total, inputs=inputs, profile=CAREFUL)
    assert passes(strict, careful) and not passes(strict, stalled)


def test_the_operand_of_a_profile_decides_whether_tf32_passes():
    inputs = {"a": normal(0, 4, 16), "b": normal(1, 16, 4)}
    a, b = ((x.view(np.uint32) & 0xFFFFE000).view(np.float32) for x in inputs.values())
    product = node("matmul", a="a", b="b")
    assert not passes(case_of(product, inputs=inputs), a @ b)
    assert passes(case_of(product, inputs=inputs, profile=Profile(operand={"float32": TF32})), a @ b)


@pytest.mark.parametrize("flushing", [True, False])
def test_a_profile_decides_whether_squares_may_be_flushed(flushing):
    inputs = {"x": np.float16([0.005, 0.006])}
    assert (
        passes(case_of(node("reduceL2", input="x"), inputs=inputs, profile=Profile(flushing=flushing)), 0) == flushing
    )


@pytest.mark.parametrize("data_type", ["float32", "float16"])
def test_masked_attention_has_a_tight_bound(data_type):
    inputs = {
        "mask": np.array([[1, 1, 1, 0, 0], [0, 0, 0, 0, 0]], data_type),
        "one": np.ones((), data_type),
        "lowest": np.array(np.finfo(data_type).min),
        "scores": normal(0, 2, 5, data_type=data_type),
    }
    nodes = [
        node("sub", "hidden", a="one", b="mask"),
        node("mul", "penalty", a="hidden", b="lowest"),
        node("add", "masked", a="scores", b="penalty"),
        node("reshape", "rows", input="masked", newShape=[2, 1, 5]),
        node("softmax", input="rows", axis=2),
    ]
    case = case_of(*nodes, inputs=inputs)
    assert list(false_positives([case])) == []
    assert case.expected["y"].bounds[0].max() == {"float32": 2.8e-6, "float16": 0.016}[data_type]
    assert np.isinf(case.expected["y"].bounds[1]).all()  # every score of that row may overflow
    assert np.isinf(case_of(*nodes[:3], node("neg", input="masked"), inputs=inputs).expected["y"].bounds[0, 3])


def test_a_square_near_zero_has_a_tight_bound():
    inputs = {"x": np.float32([1, 2, 3]), "two": np.float32([2])}
    nodes = node("reduceMean", "mean", input="x"), node("sub", "d", a="x", b="mean"), node("pow", a="d", b="two")
    assert widest(case_of(*nodes, inputs=inputs)) == 1.2e-5


def quantized_layer(**tracking):
    """Return the case of a quantized gemm, its exact integer sums, and the requantization factor of each column."""
    random = np.random.default_rng(0)
    x, w = random.integers(0, 256, (16, 256), np.uint8), random.integers(-127, 128, (256, 8), np.int8)
    bias, x_scale = random.integers(-50000, 50000, (1, 8), np.int32), np.float32([[0.013]])
    w_scale, y_scale = random.uniform(0.002, 0.004, (1, 8)).astype(np.float32), np.float32([[0.11]])
    operands = {
        "x": (x, x_scale, np.uint8([[120]])),
        "w": (w, w_scale, np.zeros((1, 8), np.int8)),
        "c": (bias, x_scale * w_scale, np.zeros((1, 8), np.int32)),
    }
    inputs, nodes = {"ys": y_scale, "yz": np.int8([[-3]])}, []
    for name, (steps, scale, zero) in operands.items():
        inputs |= {f"{name}q": steps, f"{name}s": scale, f"{name}z": zero}
        nodes.append(node("dequantizeLinear", name, input=f"{name}q", scale=f"{name}s", zeroPoint=f"{name}z"))
    nodes += [node("gemm", "t", a="x", b="w", c="c"), node("quantizeLinear", input="t", scale="ys", zeroPoint="yz")]
    sums = (x.astype(np.int64) - 120) @ w.astype(np.int64) + bias
    return case_of(*nodes, inputs=inputs, **tracking), sums, x_scale * w_scale / y_scale


def stored(steps):
    """Add the output's zero point, and saturate to int8."""
    return np.clip(steps - 3, -128, 127)


def fixed_point(sums, multiplier):
    """Requantize as integer kernels do: by a 31-bit multiplier and a shift, each of which rounds."""
    fraction, exponent = np.frexp(multiplier.astype(np.float64))
    high = (sums * np.rint(fraction * 2**31).astype(np.int64) + 2**30) >> 31
    return np.sign(high) * ((np.abs(high) + (1 << (-exponent - 1))) >> -exponent)


def test_a_quantized_layer_passes_integer_kernels_and_fails_an_error_of_two_steps():
    case, sums, multiplier = quantized_layer()
    assert passes(case, stored(fixed_point(sums, multiplier))) and passes(case, stored(np.floor(sums * multiplier)))
    assert (case.expected["y"].bounds == 1).all()
    assert not passes(case, stored(fixed_point(sums, multiplier) + 2))


def test_an_advisory_case_shows_a_requantization_that_truncates():
    case, sums, multiplier = quantized_layer(advisory=REQUANTIZING, tight=True)
    assert passes(case, stored(fixed_point(sums, multiplier))) and passes(case, stored(np.rint(sums * multiplier)))
    assert not passes(case, stored(np.trunc(sums * multiplier)))


@pytest.mark.parametrize("data_type", ["int4", "uint4"])
def test_four_bit_quantization_by_powers_of_two_is_exact(data_type):
    inputs = {"x": normal(0, 3, 6) * 3, "s": np.float32([[0.5, 0.25]] * 3), "z": np.full((3, 2), 2, data_type)}
    quantize = node("quantizeLinear", input="x", scale="s", zeroPoint="z")
    steps = case_of(quantize, inputs=inputs)
    joined = node("concat", "j", inputs=["y", "y"], axis=0), node("reshape", "r", input="j", newShape=[3, 12])
    back = case_of(quantize, *joined, node("dequantizeLinear", "f", input="r", scale="s", zeroPoint="z"), inputs=inputs)
    assert list(false_positives([steps, back])) == []
    assert not passes(steps, steps.expected["y"].values.astype(np.int8) ^ 1)
    assert widest(back, "f") == 0


@pytest.mark.parametrize(
    "last",
    [
        node("mul", a="t", b="row"),
        node("gelu", input="t"),
        node("softmax", input="t", axis=1),
        node("layerNormalization", input="t", axes=[2], scale="row"),
        node("cumulativeSum", input="t", axis=1),
        node("matmul", a="t", b="matrix"),
        node("quantizeLinear", input="t", scale="scale", zeroPoint="zero"),
    ],
    ids=lambda last: last.name,
)
def test_a_tensor_that_is_processed_in_parts_gets_the_radii_of_its_slices(last):
    inputs = {"row": normal(1, 60), "matrix": normal(2, 60, 60)}
    inputs |= {"scale": abs(normal(3, 1, 2, 3)) * 1e-6, "zero": np.zeros((1, 2, 3), np.int32)}

    def radii(x):
        return track(case_of(node("exp", "t", input="x"), last, inputs=inputs | {"x": x}).graph).radii["y"]

    x = normal(0, 24, 50, 60)
    assert x[:8].size < PART_ELEMENTS < x.size / 2
    by_slices = np.concatenate([radii(batch) for batch in np.split(x, 3)])
    np.testing.assert_allclose(radii(x), by_slices, rtol=1e-9)
    assert by_slices.any()


@SEEDED
@given(st.lists(st.floats(1e-45, 1e39), min_size=1, max_size=8))
def test_bounds_round_up_a_little_to_two_digits(bounds):
    for bound, rounded in zip(bounds, round_up(np.array(bounds))):
        assert bound <= rounded <= 1.17 * bound
        assert rounded == float(f"{rounded:.1e}")
