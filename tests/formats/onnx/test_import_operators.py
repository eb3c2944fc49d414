"""The importer against ONNX Runtime, on what ONNX's node tests omit: old opsets, rare attributes and long sums."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytest.importorskip("onnxruntime")

from real_models.agreement import runtime_outputs
from real_models.small import model_of, noise

from baseline.formats.onnx.importing import load_onnx
from baseline.support.errors import InputError
from baseline.support.integers import ceil_div

quick = settings(max_examples=40)
f32 = np.float32


def check(body, x, constants=None, *, tolerance=1e-5, **options):
    """Assert that the imported model gives ONNX Runtime's outputs for the input `x`, and return its graph."""
    model = model_of(body, {"x": x}, constants, **options)
    graph = load_onnx(model)
    actual = graph.compute({"x": x})
    for name, expected in runtime_outputs(model, {"x": x}).items():
        assert (actual[name].dtype, actual[name].shape) == (expected.dtype, expected.shape)
        allowed = tolerance if expected.dtype.kind == "f" else 0
        np.testing.assert_allclose(actual[name], expected, rtol=allowed, atol=allowed)
    return graph


def lists(count, low, high):
    return st.lists(st.integers(low, high), min_size=count, max_size=count)


@pytest.mark.parametrize(
    ("opset", "body"),
    [
        (9, "y = Softmax(x)"),
        (11, "y = LogSoftmax<axis=2>(x)"),
        (11, "y = Hardmax<axis=-3>(x)"),
        (9, "y = Slice<starts=[1, -3], ends=[1000, -1], axes=[1, 3]>(x)"),
        (9, "y = Clip<min=-0.5>(x)"),
        (9, "y = Pad<pads=[0, 1, 0, 2, 0, -1, 1, 0], value=2.0>(x)"),
        (9, "a = Unsqueeze<axes=[0, 3]>(x) y = Squeeze<axes=[3]>(a)"),
        (11, "a, y = Split<axis=-1, split=[2, 4]>(x)"),
        (11, "y = ReduceSum<axes=[-1, 1], keepdims=0>(x)"),
        (9, 's = Constant<value=float[4] {1, 1, 2, 1.5}>() y = Upsample<mode="linear">(x, s)'),
        (10, "s = Constant<value=float[4] {1, 1, 2, 3}>() y = Resize(x, s)"),
        (10, 's = Constant<value=float[4] {1, 1, 0.5, 0.33333334}>() y = Resize<mode="linear">(x, s)'),
        (9, "y = LRN<size=3, alpha=0.5, beta=0.6, bias=2.0>(x)"),
        (9, "y = Dropout<ratio=0.3>(x)"),
        (18, "y = LpPool<p=3, kernel_shape=[2, 3]>(x)"),
        (21, 'y = Einsum<equation="abcd,ebcd,ebfd->fa">(x, x, x)'),
        (21, 'y = Einsum<equation="...c,...d">(x, x)'),
        (21, "y = com.microsoft.Gelu(x)"),
    ],
)
def test_old_opsets_and_rare_attributes(opset, body):
    check(body, noise(2, 3, 4, 6), opset=opset)


@quick
@given(st.data(), st.integers(1, 3), st.sampled_from(["MaxPool", "AveragePool"]), st.integers(0, 1), st.integers(0, 1))
def test_pooling(data, rank, operator, ceil_mode, counts_padding):
    kernel = data.draw(lists(rank, 1, 4))
    pads = [data.draw(st.integers(0, size - 1)) for size in kernel * 2]
    attributes = f"kernel_shape={kernel}, pads={pads}, strides={data.draw(lists(rank, 1, 3))}, ceil_mode={ceil_mode}"
    attributes += f", count_include_pad={counts_padding}" if operator == "AveragePool" else ""
    check(f"y = {operator}<{attributes}>(x)", noise(2, 2, *data.draw(lists(rank, 4, 7))))


@quick
@given(
    st.data(), st.integers(1, 2), st.integers(1, 2), st.booleans(), st.sampled_from(["", "SAME_UPPER", "SAME_LOWER"])
)
def test_convolution(data, rank, groups, transposed, auto_pad):
    strides, kernel = data.draw(lists(rank, 1, 2)), data.draw(lists(rank, 2, 3))
    attributes = f"group={groups}, strides={strides}, "
    if auto_pad:
        attributes += f'auto_pad="{auto_pad}"'
    else:
        attributes += f"pads={data.draw(lists(2 * rank, 0, 2))}, dilations={data.draw(lists(rank, 1, 2))}"
        if transposed:
            attributes += f", output_padding={[stride - 1 for stride in strides]}"
    constants = {"w": noise(4, 4 // groups, *kernel), "b": noise(4)}
    x = noise(1, 4, *data.draw(lists(rank, 5, 7)))
    check(f"y = {'ConvTranspose' if transposed else 'Conv'}<{attributes}>(x, w, b)", x, constants)


@quick
@given(
    st.sampled_from(["nearest", "linear", "cubic"]),
    st.sampled_from(["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners", "half_pixel_symmetric"]),
    st.sampled_from(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
    st.lists(st.sampled_from([0.25, 0.5, 2, 4]), min_size=2, max_size=2),
)
def test_resize(mode, transformation, rounding, scales):
    attributes = f'mode="{mode}", coordinate_transformation_mode="{transformation}", nearest_mode="{rounding}"'
    check(f'y = Resize<{attributes}>(x, "", s)', noise(1, 2, 8, 9), {"s": f32([1, 1, *scales])})


@pytest.mark.parametrize(
    "attributes", ['mode="linear"', 'coordinate_transformation_mode="asymmetric", nearest_mode="floor"']
)
def test_the_usual_resizes_are_one_resample2d(attributes):
    graph = check(f'y = Resize<{attributes}>(x, "", s)', noise(1, 2, 3, 5), {"s": f32([1, 1, 2, 2])})
    assert graph.operator_names == ["resample2d"]


@pytest.mark.parametrize("scale", [1 / 3, 0.6, 0.7, 1.1, 5 / 3])
def test_the_rounding_of_a_resize_scale_moves_no_sample(scale):
    body = 'y = Resize<coordinate_transformation_mode="asymmetric", nearest_mode="floor">(x, "", s)'
    check(body, noise(1, 1, 2, 10), {"s": f32([1, 1, 1, scale])})


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_tf_half_pixel_for_nn_leaves_the_batch_and_channels_alone(mode):
    attributes = f'mode="{mode}", coordinate_transformation_mode="tf_half_pixel_for_nn", nearest_mode="ceil"'
    check(f"y = Resize<{attributes}>(x, r, s)", noise(2, 3, 4, 4), {"r": f32([]), "s": f32([1, 1, 2, 2])}, opset=11)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.float32])
def test_shrink(dtype):
    x = np.arange(0 if dtype == np.uint8 else -5, 6).astype(dtype)
    check("y = Shrink<lambd=1.5, bias=1.0>(x)", x)


def test_integer_shrink_with_a_fractional_bias_is_refused():
    with pytest.raises(InputError, match="fractional bias"):
        load_onnx(model_of("y = Shrink<bias=1.5>(x)", {"x": np.int32([4])}))


@pytest.mark.parametrize(("opset", "body"), [(9, "Clip<min=0.0>(x)"), (13, "Clip(x, zero)"), (13, "Clip(x)")])
def test_a_bound_that_clip_leaves_out_is_finite(opset, body):
    check(f"y = {body}", f32([-np.inf, -1, 1, np.inf]), {"zero": f32(0)}, opset=opset)


@quick
@given(st.integers(-7, 7), st.integers(-7, 7), st.sampled_from([-3, -1, 1, 2]))
def test_slice(start, end, step):
    constants = {"s": [start], "e": [end], "a": [-1], "t": [step]}
    check("p = Slice(x, s, e, a, t) y = Concat<axis=1>(x, p)", noise(2, 5), constants)


@pytest.mark.parametrize("operator", ["RNN", "GRU", "LSTM"])
@pytest.mark.parametrize(("direction", "ways"), [("reverse", 1), ("bidirectional", 2)])
def test_recurrent(operator, direction, ways):
    rows = 2 * {"RNN": 1, "GRU": 3, "LSTM": 4}[operator]
    constants = {
        "w": noise(ways, rows, 5),
        "r": noise(ways, rows, 2),
        "b": noise(ways, 2 * rows),
        "h": noise(ways, 3, 2),
    }
    body = f'y, z = {operator}<hidden_size=2, direction="{direction}">(x, w, r, b, "", h)'
    check(body, noise(4, 3, 5), constants, outputs=("y", "z"))


def test_scatter_and_gather_with_indices_smaller_than_the_input():
    constants = {"i": [[1, -1], [0, 2]], "u": noise(2, 2)}
    body = "y = ScatterElements<axis=1>(x, i, u) z = GatherElements<axis=1>(x, i)"
    check(body, noise(3, 4), constants, outputs=("y", "z"))


def test_integer_products_are_exact_beyond_float32():
    a, b = noise(3, 2000, dtype=np.uint8) | 192, noise(2000, 4, dtype=np.uint8) | 192
    zero = np.uint8([0, 1, 2, 3])
    graph = load_onnx(model_of('y = MatMulInteger(x, b, "", z)', {"x": a}, {"b": b, "z": zero}))
    expected = a.astype(int) @ (b.astype(int) - zero)
    assert (expected.astype(f32).astype(int) != expected).any()
    np.testing.assert_array_equal(graph.compute({"x": a})["y"], expected)
    x, w = noise(1, 200, 4, 4, dtype=np.uint8) | 192, noise(4, 100, 3, 3, dtype=np.uint8) | 192
    check("y = ConvInteger<group=2, pads=[1, 0, 0, 1]>(x, w, z)", x, {"w": w, "z": np.uint8(3)})


def test_small_integer_weights_need_one_product():
    graph = check("y = MatMulInteger(x, b)", noise(3, 2000, dtype=np.uint8), {"b": noise(2000, 4, dtype=np.int8) // 8})
    assert [node.name for node in graph.nodes].count("matmul") == 1


def test_quantized_convolution_with_a_bias_and_a_scale_for_each_channel():
    constants = {
        "xs": f32(0.02),
        "xz": np.uint8(120),
        "w": noise(3, 2, 2, 2, dtype=np.uint8),
        "b": np.int32([9, -900, 4]),
    }
    constants |= {"ws": f32([0.011, 0.023, 0.007]), "wz": np.uint8([128] * 3), "ys": f32(0.07), "yz": np.uint8(99)}
    check("y = QLinearConv(x, xs, xz, w, ws, wz, ys, yz, b)", noise(1, 2, 4, 4, dtype=np.uint8), constants)


@pytest.mark.parametrize("x", [noise(50), np.abs(noise(50)), np.zeros(3, f32)])
def test_dynamic_quantization(x):
    check("y, s, z = DynamicQuantizeLinear(x)", x, outputs=("y", "s", "z"))


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("inner", [96, 72])
@pytest.mark.parametrize("has_zero_points", [False, True])
def test_n_bit_weights_stay_quantized(bits, inner, has_zero_points):
    constants = {"b": noise(5, 3, 4 * bits, dtype=np.uint8), "s": noise(15) / 2**bits}
    constants |= {"z": noise(5, ceil_div(3 * bits, 8), dtype=np.uint8), "c": noise(5)}
    zero_points = "z" if has_zero_points else '""'
    body = f'y = com.microsoft.MatMulNBits<K={inner}, N=5, bits={bits}, block_size=32>(x, b, s, {zero_points}, "", c)'
    graph = check(body, noise(2, 3, inner), constants)
    assert graph.operator_names == ["dequantizeLinear", "matmul", "add"]
    assert graph.sources[graph.nodes[0].primary_input].data_type == "uint8"


def test_blocks_that_do_not_divide_the_axis():
    body = "q = QuantizeLinear<axis=1, block_size=4>(x, s, z) y = DequantizeLinear<axis=1, block_size=4>(q, s, z)"
    check(body, noise(2, 10), {"s": np.abs(noise(2, 3)) / 50, "z": noise(2, 3, dtype=np.int8) // 4})


def test_an_epsilon_below_float16_is_kept():
    x, constants = np.float16([[1, 1, 1, 1], [1, 2, 3, 5]]), {"s": noise(4, dtype=np.float16)}
    check("y = LayerNormalization<epsilon=1e-12>(x, s)", x, constants, tolerance=1e-3)
    graph = check("y = LayerNormalization(x, s)", x, constants, tolerance=1e-3)
    assert graph.operator_names == ["layerNormalization"]


def test_float16_squares_do_not_overflow():
    check("y = LRN<size=3>(x)", noise(1, 4, 2, 2, dtype=np.float16) * 500, tolerance=1e-3)


def test_shape_arithmetic_is_folded_also_in_types_that_webnn_lacks():
    body = """s = Shape(x) d = Cast<to=11>(s) r = Sqrt(d) q = Mul(r, r) h = Round(q) t = Cast<to=7>(h)
        n = NonZero(t) m = ReduceMax<keepdims=0>(n) f = Cast<to=1>(m) z = Reshape(x, t) y = Add(z, f)"""
    assert check(body, noise(2, 3)).operator_names == ["reshape", "add"]


def test_bools_keep_their_type_through_movement():
    body = "a = Greater(x, c) b = Transpose(a) d = Transpose(x) e = CastLike(d, b) f = Xor(b, e) y = Cast<to=6>(f)"
    check(body, noise(2, 3) * 3, {"c": f32(0)})


@pytest.mark.parametrize("rows", [1, 2])
def test_a_branch_on_shapes_is_taken(rows):
    body = """s = Shape<end=1>(x) c = Equal(s, one) r = Relu(x)
        y = If(c) <then_branch = t () => (float[?, ?] a) { a = Neg(r) },
                   else_branch = e () => (float[?, ?] b) { b = Add(r, x) }>"""
    check(body, noise(rows, 3), {"one": [1]})
