"""A call that is written as for another library gets an error that says what to write."""

import ml_dtypes
import numpy as np
import pytest

import baseline

ARRAYS = {
    "x": np.ones((2, 3), "float32"),
    "image": np.ones((1, 1, 4, 4), "float32"),
    "w": np.ones((1, 1, 2, 2), "float32"),
    "b": np.ones(1, "float32"),
}


@pytest.fixture(params=["direct", "builder"])
def call(request):
    """Return a function that evaluates the source of a call, with functions or with the methods of a builder."""
    if request.param == "direct":
        return lambda source: eval(f"api.{source}", {"api": baseline, "np": np, **ARRAYS})
    builder = baseline.GraphBuilder()
    operands = {name: builder.constant(array) for name, array in ARRAYS.items()}
    return lambda source: eval(f"api.{source}", {"api": builder, "np": np, **operands})


@pytest.mark.parametrize(
    ("start", "wrong", "right"),
    [
        ("reduce_sum(x", "axis=1", "axes=[1]"),
        ("reduce_sum(x", "dim=(0, 1), keepdim=True", "axes=[0, 1], keep_dimensions=True"),
        ("reduce_sum(x", "keepdims=True", "keep_dimensions=True"),
        ("reduce_sum(x", "keepDimensions=True", "keep_dimensions=True"),
        ("reduce_sum(x", "{'axes': [1], 'keepDimensions': True}", "axes=[1], keep_dimensions=True"),
        ("reduce_sum(x", "1", "axes=[1]"),
        ("reduce_sum(x", "axes=1", "axes=[1]"),
        ("reduce_sum(x", "axes=[0, -1]", "axes=[0, 1]"),
        ("softmax(x", "-1", "axis=1"),
        ("softmax(x", "dim=1", "axis=1"),
        ("softmax(x", "axis=[1]", "axis=1"),
        ("concat([x, x]", "-2", "axis=0"),
        ("transpose(x", "(1, 0)", "permutation=[1, 0]"),
        ("transpose(x", "axes=(1, 0)", "permutation=[1, 0]"),
        ("transpose(x", "permutation=[-1, -2]", "permutation=[1, 0]"),
        ("clamp(x", "0, 1", "min_value=0, max_value=1"),
        ("clamp(x", "min=0, max=1", "min_value=0, max_value=1"),
        ("reshape(x", "[-1, 2]", "new_shape=[3, 2]"),
        ("cast(x", "dtype=np.int8", "data_type='int8'"),
        ("conv2d(image, w", "stride=2", "strides=[2, 2]"),
        ("conv2d(image, w", "strides=2", "strides=[2, 2]"),
        ("conv2d(image, w", "padding=(1, 2)", "padding=[1, 1, 2, 2]"),
        ("conv2d(image, w", "inputLayout='nchw'", "input_layout='nchw'"),
        ("max_pool2d(image", "kernel_size=2", "window_dimensions=[2, 2]"),
        ("layer_normalization(x", "eps=0.1", "epsilon=0.1"),
    ],
)
def test_the_error_gives_arguments_that_work(call, start, wrong, right):
    with pytest.raises(TypeError) as error:
        call(f"{start}, {wrong})")
    assert f"; write {right}" in str(error.value)
    call(f"{start}, {right})")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("conv2d(image, w, b)", "write bias=..."),
        ("conv2d(image, w, [2, 2])", "by keyword (the signature is conv2d(input, filter, *, padding, strides,"),
        ("conv2d(image, w, input_layout='NHWC')", "did you mean 'nhwc'?"),
        ("relu(x, inplace=True)", "no keyword 'inplace' (the signature is relu(input, *, label)"),
        ("softmax(x)", "axis is missing"),
        ("softmax(x, 1, axis=1)", "axis is given twice"),
        ("softmax(x, -3)", "not -3 (rule"),
        ("reshape(x, [-1, 4])", "not -1 (rule"),
        ("cast(x, np.complex64)", "not 'complex64'"),
    ],
)
def test_other_errors_say_what_is_known_and_guess_nothing(call, source, message):
    with pytest.raises(TypeError) as error:
        call(source)
    assert message in str(error.value)


def test_a_rule_error_is_public_and_names_its_rule(call):
    with pytest.raises(baseline.RuleError) as error:
        call("softmax(x, 2)")
    assert error.value.rule == "softmax.axis.in-range"


@pytest.mark.parametrize("spell", [np.dtype, lambda name: np.dtype(name).type])
def test_numpy_types_are_taken_wherever_a_data_type_is(spell, tmp_path):
    assert baseline.cast(ARRAYS["x"], spell("float16")).dtype == "float16"
    assert baseline.arg_max(ARRAYS["x"], 0, output_data_type=spell("int64")).dtype == "int64"
    builder = baseline.GraphBuilder()
    y = builder.add(builder.input("x", spell("float16"), [1]), builder.constant([2], spell("float16")))
    case = baseline.make_case("a", builder.build({"y": builder.cast(y, spell("int8"))}), {"x": [1]})
    assert baseline.write_cases(tmp_path / "a.json", [case]) == 1
    assert builder.input("q", ml_dtypes.int4, [1]).data_type == "int4"
