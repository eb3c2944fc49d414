"""`baseline model` on single ONNX nodes in ONNX Runtime: it passes what ONNX permits, and fails real faults."""

import itertools
import tracemalloc

import numpy as np
import pytest

pytest.importorskip("onnxruntime")

import random_contrib_nodes  # noqa: F401 (adds its recipes)
from onnx import helper, numpy_helper
from onnx_search import outcome_of
from random_onnx_nodes import RECIPES, random_model
from real_models.agreement import runtime_outputs
from real_models.small import model_of, noise

from baseline.formats.onnx.importing import column_blocks, import_model
from baseline.formats.onnx.importing.converters import CONVERTERS
from baseline.model.bounds import bounds_of
from baseline.model.node_allowance import extra_error, weight_only_products
from baseline.model.noise import is_like_activation_rounding, noise_ratio
from baseline.model.reference import reference_outputs
from baseline.model.subgraph import Subgraph
from baseline.support.errors import InputError

f32 = np.float32


def resize(mode, transformation="align_corners", size=64, dtype=f32):
    inputs = {"x": noise(1, 2, 32, 32, dtype=dtype)}
    attributes = f'mode="{mode}", coordinate_transformation_mode="{transformation}", nearest_mode="floor"'
    return model_of(f'y = Resize<{attributes}>(x, "", "", s)', inputs, {"s": [1, 2, size, size]}), inputs


def n_bit_product(level, inner=1024, columns=16):
    """Return a MatMulNBits with scales of both signs and one of zero, as symmetric quantization gives."""
    inputs, scales = {"x": noise(8, inner)}, noise(columns * inner // 32) / 16
    scales[1] = 0
    constants = {"b": noise(columns, inner // 32, 16, dtype=np.uint8), "s": scales}
    attributes = f"K={inner}, N={columns}, bits=4, block_size=32, accuracy_level={level}"
    return model_of(f"y = com.microsoft.MatMulNBits<{attributes}>(x, b, s)", inputs, constants), inputs


def has_wrong_values(outcome):
    return outcome.status == "fail" and "elements wrong" in outcome.message


def set_attribute(name, value):
    def edit(model):
        (attribute,) = [each for each in model.graph.node[0].attribute if each.name == name]
        attribute.CopyFrom(helper.make_attribute(name, value))

    return edit


def round_input_to(data_type):
    """Return an edit that rounds x to a narrower type. The Transposes stop the engine from skipping that."""

    def edit(model):
        nodes = [
            helper.make_node("Cast", ["x"], ["narrow"], to=data_type),
            helper.make_node("Transpose", ["narrow"], ["turned"]),
            helper.make_node("Cast", ["turned"], ["wide"], to=1),
            helper.make_node("Transpose", ["wide"], ["rounded"]),
        ]
        model.graph.node[0].input[0] = "rounded"
        for node in reversed(nodes):
            model.graph.node.insert(0, node)

    return edit


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("size", [64, 94, 333])
def test_resize_may_compute_positions_in_float32(mode, size):
    assert outcome_of(*resize(mode, size=size)).status == "pass"


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_resize_with_other_positions_fails(mode, dtype):
    edit = set_attribute("coordinate_transformation_mode", "asymmetric")
    assert has_wrong_values(outcome_of(*resize(mode, dtype=dtype), edit))


@pytest.mark.parametrize("inner", [32, 1024])
def test_int8_activations_fail_unless_the_accuracy_level_permits_them(inner):
    edit = set_attribute("accuracy_level", 4)
    assert outcome_of(*n_bit_product(4, inner)).status == "pass"
    assert has_wrong_values(outcome_of(*n_bit_product(1, inner), edit))


@pytest.mark.parametrize(
    ("level", "data_type", "is_permitted"), [(1, 10, False), (2, 10, True), (2, 16, False), (3, 16, True)]
)
def test_16_bit_activations_fail_unless_the_accuracy_level_permits_them(level, data_type, is_permitted):
    model, inputs = n_bit_product(level, 32)
    inputs["x"][:, 2:] = 0  # so that the roundings do not average out
    outcome = outcome_of(model, inputs, round_input_to(data_type))
    assert outcome.status == "pass" if is_permitted else has_wrong_values(outcome)


@pytest.mark.parametrize("fault", ["lost block", "swapped halves of a byte", "scales 20% high"])
def test_a_wrong_product_fails_even_with_int8_activations(fault):
    def edit(model):
        tensors = {tensor.name: tensor for tensor in model.graph.initializer}
        b, s = (numpy_helper.to_array(tensors[name]).copy() for name in "bs")
        if fault == "lost block":
            b[:, -1] = 0x88
        elif fault == "scales 20% high":
            s *= 1.2
        else:
            b = b << 4 | b >> 4
        for name, array in (("b", b), ("s", s)):
            tensors[name].CopyFrom(numpy_helper.from_array(array, name))

    assert has_wrong_values(outcome_of(*n_bit_product(4), edit))


def test_a_product_in_blocks_of_columns_has_the_values_and_bounds_of_the_whole(monkeypatch):
    model, inputs = n_bit_product(0, 64, 700)
    imported = import_model(model)
    subgraph = Subgraph(imported, imported.layers, inputs, ["y"])
    whole = bounds_of(subgraph, as_onnx=True).expected["y"]
    monkeypatch.setattr(column_blocks, "_BLOCK_WEIGHTS", 1)
    assert sum(node.name == "matmul" for _, node, _ in subgraph.steps()) == 3
    blockwise = bounds_of(subgraph, as_onnx=True).expected["y"]
    np.testing.assert_array_equal(blockwise.values, imported.graph.compute(inputs)["y"])
    np.testing.assert_array_equal(reference_outputs(subgraph)["y"], whole.values)
    np.testing.assert_array_equal(blockwise.bounds, whole.bounds)
    assert np.isfinite(whole.bounds).all()


@pytest.mark.parametrize("are_constant", [True, False])
def test_only_a_product_with_constant_weights_may_round_its_activations(are_constant):
    inputs, constants = {"x": noise(2, 32)}, {"s": f32(0.1)}
    (constants if are_constant else inputs)["q"] = noise(32, 4, dtype=np.int8)
    imported = import_model(model_of("w = DequantizeLinear(q, s) y = MatMul(x, w)", inputs, constants))
    assert weight_only_products(imported, imported.layers) == ({imported.layers[1]} if are_constant else set())


@pytest.mark.parametrize("operator", ["QLinearConv", "QLinearMatMul", "com.microsoft.QLinearSigmoid"])
def test_a_quantized_result_that_is_three_steps_off_fails(operator):
    def edit(model):
        model.graph.node[0].output[0] = "right"
        model.graph.node.append(helper.make_node("Add", ["right", "three"], ["y0"]))
        model.graph.initializer.append(numpy_helper.from_array(np.array(3, dtype), "three"))

    model, inputs = random_model(operator, 0)
    dtype = runtime_outputs(model, inputs)["y0"].dtype
    assert has_wrong_values(outcome_of(model, inputs, edit))


@pytest.mark.parametrize("example", [resize("linear"), resize("cubic", size=333)])
def test_the_typical_error_is_near_the_engines_own(example):
    model, inputs = example
    imported = import_model(model)
    error = runtime_outputs(model, inputs)["y"] - imported.graph.compute(inputs)["y"]
    typical = extra_error(imported, imported.layers[0], inputs)["y"]
    assert typical.shape == error.shape
    assert 0.5 < np.linalg.norm(typical) / np.linalg.norm(error) < 100


def test_the_noise_of_int8_activations_is_near_the_engines_own_error():
    model, inputs = n_bit_product(4)
    imported = import_model(model)
    subgraph = Subgraph(imported, imported.layers, inputs, ["y"])
    want, got = reference_outputs(subgraph), runtime_outputs(model, inputs)
    assert 0.1 < noise_ratio(subgraph, want, got, as_onnx=True) < 2
    # The shortcut that saves measuring it accepts nothing that is near the limit.
    assert is_like_activation_rounding(subgraph, want, got)
    assert not is_like_activation_rounding(subgraph, want, {"y": want["y"] + 8 * (got["y"] - want["y"])})


@pytest.mark.parametrize("operator", ["MatMulNBits", "MatMulBnb4"])
def test_an_imported_model_holds_no_unpacked_weights(operator):
    size, is_bnb4 = 1024, operator == "MatMulBnb4"
    packed = noise(size, size // 128, 64, dtype=np.uint8)
    constants = {"b": packed.ravel() if is_bnb4 else packed, "s": noise(size * size // 128)}
    attributes = f"K={size}, N={size}, block_size=128, {'quant_type=1' if is_bnb4 else 'bits=4'}"
    model = model_of(f"y = com.microsoft.{operator}<{attributes}>(x, b, s)", {"x": noise(2, size)}, constants)
    import_model(model)  # this fills caches
    tracemalloc.start()
    imported = import_model(model)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 1.5 * packed.nbytes
    assert max(array.shape for array in imported.graph.weights.values()) == (size, size)


def test_ordinary_nodes_have_no_extra_error():
    for model, inputs in (n_bit_product(0), resize("nearest", "asymmetric"), random_model("Gemm", 0)):
        imported = import_model(model)
        assert extra_error(imported, imported.layers[0], inputs) == {}


@pytest.mark.parametrize(("computed_as", "fails"), [(None, False), ("Relu", False), ("Sign", True)])
def test_clip_may_keep_an_infinity_on_the_side_without_a_bound(computed_as, fails):
    def edit(model):
        if computed_as:
            model.graph.node[0].CopyFrom(helper.make_node(computed_as, ["x"], ["y"]))

    inputs = {"x": f32([0, 1, np.inf])}
    model = model_of("y = Clip(x, low)", inputs, {"low": f32(0)})
    outcome = outcome_of(model, inputs, edit)
    assert has_wrong_values(outcome) if fails else outcome.status == "pass"


def test_one_hot_9_may_count_a_negative_index_from_the_end():
    inputs = {"x": np.int64([-1, 2])}
    model = model_of("y = OneHot(x, depth, v)", inputs, {"depth": 3, "v": f32([0, 1])}, opset=9)
    assert import_model(model).graph.compute(inputs)["y"].tolist() == [[0, 0, 0], [0, 0, 1]]
    assert runtime_outputs(model, inputs)["y"].tolist() == [[0, 0, 1], [0, 0, 1]]
    assert outcome_of(model, inputs).status == "pass"


@pytest.mark.parametrize("call", ["ThresholdedRelu<alpha=0.3>", "Shrink<lambd=0.3>"])
def test_a_float16_input_at_a_rounded_threshold_may_fall_on_either_side(call):
    def compare_in_float16(model):
        model.graph.node[0].attribute[0].f = np.float16(0.3)

    inputs = {"x": np.float16([0.3, 0.1, 2])}
    for edit in (None, compare_in_float16):
        assert outcome_of(model_of(f"y = {call}(x)", inputs), inputs, edit).status == "pass"


@pytest.mark.parametrize(
    ("call", "is_ambiguous"),
    [
        ('MaxPool<auto_pad="SAME_UPPER", kernel_shape=[1], strides=[3]>(x)', True),
        ('AveragePool<auto_pad="SAME_LOWER", kernel_shape=[2], strides=[3]>(x)', True),
        ('MaxPool<auto_pad="SAME_UPPER", kernel_shape=[3], strides=[3]>(x)', False),
        ('MaxPool<auto_pad="VALID", kernel_shape=[3], strides=[2], ceil_mode=1>(x)', True),
        ("MaxPool<kernel_shape=[3], strides=[2], ceil_mode=1>(x)", False),
        ("Squeeze(x, none)", True),
        ("Squeeze(x)", False),
        ('Resize(x, "", fractional)', True),
        ('Resize(x, "", halving)', False),
    ],
)
def test_what_onnx_leaves_open_is_marked_on_its_own_layer(call, is_ambiguous):
    constants = {"none": np.int64([]), "fractional": f32([1, 1, 0.7]), "halving": f32([1, 1, 0.5])}
    first, second = import_model(model_of(f"a = {call} y = Neg(a)", {"x": noise(1, 2, 6)}, constants)).layers
    assert (bool(first.ambiguity), second.ambiguity) == (is_ambiguous, "")


def can_show_known_fault(model, inputs):
    """Return whether a node can show a fault of ONNX Runtime 1.32 that a direct call has confirmed."""
    (node,) = model.graph.node
    options = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    arrays = inputs | {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    if options.get("auto_pad", b"").startswith(b"SAME"):  # pooling pads without the dilations, and Conv refuses them
        return max(options.get("dilations", [1])) > 1
    if node.op_type in ("QuantizeLinear", "DequantizeLinear"):  # a single block is taken for a per-tensor scale
        return options["block_size"] > 0 and arrays["x1"].shape == (1,)
    if node.op_type == "MatMulNBits":  # with int8 activations, scales that are not constant give wrong values
        return options["accuracy_level"] == 4 and "x2" in inputs
    if node.op_type == "MatMulBnb4":  # the weights are read as if transB were 1
        return options["transB"] == 0
    if node.op_type == "QLinearAveragePool":  # the part of a window beyond the padding is counted
        return options["ceil_mode"] and options["count_include_pad"]
    if options.get("coordinate_transformation_mode") == b"tf_crop_and_resize":  # an axis of scale 1 is not cropped
        return any(old == new for old, new in zip(arrays["x0"].shape[2:], import_model(model).values["y0"].shape[2:]))
    return False


def run_random_nodes(seeds):
    """Assert that only known faults fail. Return the number of nodes that had to pass."""
    unexplained, checked = [], 0
    for op_type, seed in itertools.product(RECIPES, seeds):
        model, inputs = random_model(op_type, seed)
        try:
            (layer,) = import_model(model).layers
        except InputError as error:
            assert "ONNX does not define" in str(error) or "overhangs differently" in str(error)
            continue
        outcome = outcome_of(model, inputs)
        if not (layer.ambiguity or can_show_known_fault(model, inputs)):
            checked += 1
            if outcome.status != "pass":
                unexplained.append(f"{op_type}, seed {seed}: {outcome.message}")
    assert unexplained == []
    return checked


def test_every_converter_has_random_nodes():
    always_folded = {"Constant", "ConstantOfShape", "EyeLike", "Range", "Shape", "Size"}
    too_new_for_the_engine = {"Expm1"}
    same_as_standard = {"com.microsoft.QuantizeLinear", "com.microsoft.DequantizeLinear"}
    untested = {".".join(filter(None, key)) for key in CONVERTERS} - RECIPES.keys()
    assert untested == always_folded | too_new_for_the_engine | same_as_standard


@pytest.mark.whole_suite
def test_two_random_nodes_of_each_operator_fail_only_for_known_faults():
    assert run_random_nodes(range(2)) == 329


@pytest.mark.whole_suite
def test_thirty_more_random_nodes_of_each_operator_fail_only_for_known_faults():
    assert run_random_nodes(range(52, 82)) == 4909
