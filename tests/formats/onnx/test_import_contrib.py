"""ONNX Runtime's own operators: the cases that its kernels cannot confirm, and the forms that are refused."""

import re

import numpy as np
import pytest

pytest.importorskip("onnxruntime")

from real_models.agreement import runtime_outputs
from real_models.small import model_of, noise

from baseline.formats.onnx.importing import load_onnx
from baseline.support.errors import InputError

f32, u8 = np.float32, np.uint8


def computed(body, inputs, constants, **options):
    return load_onnx(model_of(body, inputs, constants, **options)).compute(inputs)


@pytest.mark.parametrize("quant_type", [0, 1])
def test_each_4_bit_code_has_the_engines_value(quant_type):
    body = f"y = com.microsoft.MatMulBnb4<K=16, N=1, block_size=16, quant_type={quant_type}>(x, b, s)"
    inputs, constants = {"x": np.eye(16, dtype=f32)}, {"b": u8([0x01 + 0x22 * i for i in range(8)]), "s": f32([1])}
    expected = runtime_outputs(model_of(body, inputs, constants), inputs)["y"]
    np.testing.assert_array_equal(computed(body, inputs, constants)["y"], expected)


@pytest.mark.parametrize(("transposes", "expected"), [(1, [[0, 0]]), (0, [[0, 1]])])
def test_bnb4_weights_are_transposed_only_with_trans_b(transposes, expected):
    body = f"y = com.microsoft.MatMulBnb4<K=2, N=2, block_size=16, quant_type=1, transB={transposes}>(x, b, s)"
    weights = {"b": u8([0x7F, 0x77]), "s": f32([1])}  # [[0, 1], [0, 0]]
    assert computed(body, {"x": f32([[1, 0]])}, weights)["y"].tolist() == expected


def test_a_quantized_table_gives_zeros_for_an_index_out_of_range():
    model = model_of(
        "y = com.microsoft.GatherBlockQuantized<block_size=16>(table, x, s)",
        inputs := {"x": np.int64([1, 2, -2, -3])},
        {"table": np.full((2, 8), 0x9A, u8), "s": f32([[1], [-2]])},
    )
    result = load_onnx(model).compute(inputs, out_of_bounds="clamp")["y"]
    assert result[:, :2].tolist() == [[-4, -2], [0, 0], [2, 1], [0, 0]]
    np.testing.assert_array_equal(result, runtime_outputs(model, inputs)["y"])


def test_a_zero_point_that_is_left_out_is_zero_of_the_inputs_type():
    body = 'y = com.microsoft.QLinearAdd(x, one, "", x, two, "", one)'
    result = computed(body, {"x": np.int8([-50, 3])}, {"one": f32(1), "two": f32(2)})["y"]
    assert (result.dtype, result.tolist()) == (np.int8, [-128, 9])


def test_a_prompt_and_then_single_tokens_give_what_one_longer_prompt_does():
    x, angles = noise(1, 5, 4 * 8), noise(5, 4)
    call = "GroupQueryAttention<num_heads=2, kv_num_heads=1, do_rotary=1, local_window_size=3>"
    body = f'y, keys, values = com.microsoft.{call}(x, "", "", k, v, last, total, cos, sin)'

    def step(start, end, cache):
        inputs = {"x": x[:, start:end], "last": np.int32([end - 1])}
        constants = {"k": cache["keys"], "v": cache["values"], "total": np.int32(end)}
        tables = {"cos": np.cos(angles), "sin": np.sin(angles)}
        return computed(body, inputs, constants | tables, outputs=("y", "keys", "values"))

    empty = dict.fromkeys(["keys", "values"], np.empty((1, 1, 0, 8), f32))
    steps = [step(0, 3, empty)]
    for start in (3, 4):
        steps.append(step(start, start + 1, steps[-1]))
    np.testing.assert_array_equal(np.concatenate([each["y"] for each in steps], 1), step(0, 5, empty)["y"])


GROUPED = 'GroupQueryAttention<num_heads=2, kv_num_heads={}>(x, x, x, "", "", last, {})'


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (GROUPED.format('2, k_quant_type="PER_TENSOR"', "three"), "a quantized cache is not translated"),
        (GROUPED.format("2, sliding_window_cache=1", "three"), "sliding_window_cache is not translated"),
        (GROUPED.format("2, do_rotary=1", "three"), "do_rotary needs cos_cache and sin_cache"),
        (GROUPED.format("2, local_window_size=0", "three"), "local_window_size is invalid"),
        (GROUPED.format("2, future_option=1", "three"), "cannot express future_option=1"),
        (GROUPED.format("3", "three"), "16 features cannot be split into 3 heads"),
        (GROUPED.format("2", "nine"), "0 cached and 3 new tokens cannot make 9"),
        (GROUPED.format("2", "three" + ', ""' * 7 + ", row, row"), "its inputs after head_sink are not translated"),
        ("MultiHeadAttention<num_heads=2>(x)", "packed keys and values are not translated"),
        ('MultiHeadAttention<num_heads=2>(x, x, x, "", five)', "a mask of shape [5] is not translated"),
        ("Attention<num_heads=2, do_rotary=1>(x, w)", "does not give the angles of do_rotary"),
        ("Attention<num_heads=2, past_present_share_buffer=1>(x, w)", "shares its buffer"),
        ("RotaryEmbedding<is_packed_batching=1>(x, last, w, w)", "is_packed_batching is not translated"),
        ('FusedGemm<activation="Softsign", transB=1>(w, w)', "activation='Softsign' is not translated"),
    ],
)
def test_what_is_not_translated_is_refused_with_its_reason(call, reason):
    constants = {"last": np.int32([2]), "three": np.int32(3), "nine": np.int32(9), "five": np.ones(5, np.int32)}
    model = model_of(
        f"y = com.microsoft.{call}", {"x": noise(1, 3, 16)}, constants | {"w": noise(16, 48), "row": noise(8)}
    )
    with pytest.raises(InputError, match=re.escape(reason)):
        load_onnx(model)
