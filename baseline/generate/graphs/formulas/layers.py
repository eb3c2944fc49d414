"""Blocks of convolutions and matrix products that optimizers fuse, in floats and quantized."""

from functools import partial

import numpy as np

from ...expressions import Value, concat
from ...quantization import Quantization, packed_matrix
from ..steps import STEPS
from .registry import dense, forms, formulas, like, vector


def _conv(x: Value, setting: str = "") -> Value:
    """Add a convolution that keeps the number of channels."""
    x.builder.new_size = x.size("c")
    return STEPS[f"conv2d:{setting}" if setting else "conv2d"](x)


def _per_channel(x: Value) -> Value:
    return x.builder.weights(x.size("c"), 1, 1)


def _squeeze_and_excite(x: Value) -> Value:
    return x * _conv(x.reduce("Mean", 2, 3), "pointwise").call("sigmoid")


def _grouped_by_hand(x: Value) -> Value:
    return concat([_conv(part) for part in x.split(2, 1)], 1)


def _two_products(x: Value) -> Value:
    return x @ like(x) + like(x) @ like(x)


def _lstm_cell(x: Value) -> Value:
    i, f, g, o = (dense(concat([x, like(x)], 1), 16) + x.builder.weights(16)).split(4, 1)
    cell = f.call("sigmoid") * like(x) + i.call("sigmoid") * g.call("tanh")
    return o.call("sigmoid") * cell.call("tanh")


def _requantized(x: Value, scale: float = 0.0473, zero_point: int = 121) -> Value:
    parameters = Quantization.of(scale, zero_point, "int8" if zero_point < 0 else "uint8", x.tensor.data_type)
    return x.builder.value(parameters.round_trip(x.builder.sketch, x.name))


def _quantized_choice(x: Value) -> Value:
    condition = x.builder.source("condition", (np.arange(64) % 3).astype(np.uint8).reshape(x.shape), constant=False)
    return _requantized(_requantized(x).call("where", condition=condition, falseValue=-1.3), 0.0391, 130)


def _packed_layer(operator: str, x: Value) -> Value:
    """Add a product with 4-bit weights, and a bias. An engine may safely round activations of -1, 0 and 1."""
    weights = packed_matrix(x.builder.sketch, x.tensor.data_type, "int4", (32, 4), (2, 4))
    return x.call("sign").call(operator, b=x.builder.value(weights)) + x.builder.weights(4)


def _per_tensor(x: Value, *, type: str, length: int) -> Value:
    """Dequantize a run-time input with one scale. Kernels read such bytes four at a time if the length allows it."""
    sketch = x.builder.sketch
    integers = sketch.source("integers", sketch.random_array(type, (2, length)))
    return x.builder.value(Quantization.of(0.0473, 7, type).dequantize(sketch, integers))


def _longest_axis(x: Value, *, operator: str, axis: int) -> Value:
    """Take a few windows along an axis whose length float32 cannot hold, so that an inexact output size shows."""
    line = x.reshape(*np.roll([3, 1, 1, 1], axis).tolist())
    line = line.call("tile", repetitions=np.roll([(2**24 + 5) // 3, 1, 1, 1], axis).tolist())
    order = 1 if axis == 2 else -1
    return line.call(operator, windowDimensions=[2, 1][::order], strides=[2**22 + 1, 1][::order])


formulas(
    "conv2d",
    (1, 4, 4, 4),
    residual_block=lambda x: (_conv(x) + x).call("relu"),
    normalized_block=lambda x: (STEPS["batchNormalization"](_conv(x)) + like(x)).call("clamp", minValue=0, maxValue=6),
    affine_after=lambda x: _conv(x) * _per_channel(x) + _per_channel(x),
    affine_before=lambda x: _conv(x * -1.5 + 0.5),  # the padding must not get the offset
    affine_before_pointwise=lambda x: _conv(x * -1.5 + 0.5, "pointwise"),
    grouped_by_hand=_grouped_by_hand,
    parallel_branches=lambda x: concat([_conv(x).call("relu"), _conv(x).call("relu")], 1),
    squeeze_and_excite=_squeeze_and_excite,
)
formulas(
    "conv2d",
    (1, 16, 3, 3),  # enough channels for blocked layouts
    inverted_residual=lambda x: _conv(_conv(x, "pointwise").call("relu"), "depthwise") + x,
    two_branches_summed=lambda x: (_conv(x, "pointwise") + _conv(x, "pointwise")).call("relu"),
)
formulas(
    "matmul",
    linear_layer=lambda x: (dense(x) + vector(x)).call("relu"),
    scaled_on_both_sides=lambda x: ((x * 0.5) @ (like(x) / 3)) * -1.5,
    both_transposed=lambda x: (x.transpose() @ like(x).transpose()).transpose(),
    batch_transposed=lambda x: x.transpose(1, 0, 2) @ like(x).transpose(1, 2, 0),
    flattened_batch=lambda x: (dense(x.reshape(16, 4)) + vector(x)).reshape(4, 4, 4),
    regrouped_batch=lambda x: (x.reshape(2, 2, 4, 4) @ x.builder.input(2, 4, 4).reshape(2, 1, 4, 4)).reshape(4, 4, 4),
    computed_weights=lambda x: x @ (x.builder.weights(4, 4) * vector(x)).transpose(),
    parallel_layers=lambda x: (dense(x) + vector(x)) * (dense(x) + vector(x)) - dense(x),
    low_rank_update=lambda x: dense(x) + dense(dense(x, 2) * 0.5, 4),
)
formulas(
    "matmul",
    (4, 4),
    linear_layer_of_a_matrix=lambda x: (dense(x.transpose()) + vector(x)).call("leakyRelu", alpha=0.3),
    two_products=_two_products,
    lstm_cell=_lstm_cell,
    normalized_product=lambda x: STEPS["batchNormalization"](dense(x).reshape(4, 4).transpose()),
)
formulas(
    "gemm", (4, 4), transposed_result=lambda x: x.call("gemm", b=like(x), c=vector(x), bTranspose=True).transpose()
)
formulas(
    "quantizeLinear",
    requantized_twice=lambda x: _requantized(_requantized(x)),
    requantized_finer=lambda x: _requantized(_requantized(x, 0.31), 0.0391, 30),
    requantized_coarser=lambda x: _requantized(_requantized(x, 0.0391, 30), 0.31),
    clamp_before=lambda x: _requantized(x.call("clamp", minValue=0, maxValue=6), 6 / 255, -128),
    relu_before=lambda x: _requantized(x.call("relu"), 0.0219, -128),
    affine_before=lambda x: _requantized(x * -0.7 + vector(x)),
    table_lookup=lambda x: _requantized(x * _requantized(x).call("sigmoid"), 0.0391, 30),
    choice_of_a_scalar=_quantized_choice,
)
formulas("dequantizeLinear", (3, 32), packed_matmul=partial(_packed_layer, "matmul"))
formulas("dequantizeLinear", (3, 32), packed_gemm=partial(_packed_layer, "gemm"))
for _operator, _axis in (("maxPool2d", 3), ("averagePool2d", 2)):
    forms(_operator, (3,), _longest_axis, [{"operator": _operator, "axis": _axis}])
for _type in ("int8", "uint8"):
    forms("dequantizeLinear", (1,), _per_tensor, [{"type": _type, "length": length} for length in (8, 64)])
