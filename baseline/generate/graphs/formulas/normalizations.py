"""Normalizations and softmax that are spelled out, or fused with what comes before them."""

from functools import partial

import numpy as np

from ...expressions import Value
from .registry import dense, formulas, like, vector

_EPSILON = 0.125  # large enough that a wrong or misplaced one shows


def _rms_scaled(x: Value, *axes: int) -> Value:
    return x / ((x**2).reduce("Mean", *axes) + _EPSILON).call("sqrt")


def _standardized(x: Value, *axes: int) -> Value:
    return _rms_scaled(x - x.reduce("Mean", *axes), *axes)


def _by_moments(x: Value) -> Value:
    """Add a layer normalization as TensorFlow's converters write it."""
    mean = x.reduce("Mean")
    scale = (((x - mean) ** 2).reduce("Mean") + _EPSILON).call("sqrt").call("reciprocal") * vector(x)
    return x * scale + (vector(x) - mean * scale)


def _in_float32(x: Value) -> Value:
    """Add an RMS normalization that is computed in float32, as language models do."""
    wide = x.call("cast", dataType="float32")
    return vector(x) * _rms_scaled(wide).call("cast", dataType=x.tensor.data_type)


def layer_norm(x: Value) -> Value:
    """Add a layer normalization over the last axis, with a scale and a bias."""
    return x.call("layerNormalization", axes=[x.rank - 1], scale=vector(x), bias=vector(x), epsilon=_EPSILON)


def _group_norm(x: Value) -> Value:
    weights, data_type = x.builder.weights, x.tensor.data_type
    plain = {"scale": np.ones(2, data_type), "bias": np.zeros(2, data_type), "epsilon": _EPSILON}
    y = x.reshape(x.shape[0], 2, -1, 1).call("instanceNormalization", **plain).reshape(*x.shape)
    return y * weights(x.shape[1], 1, 1) + weights(x.shape[1], 1, 1)


def _embedded(x: Value, *, same_positions: bool) -> Value:
    """Add BERT's sum of word, position and segment embeddings, and its normalization. `x` gives only the sizes."""
    builder, (batch, tokens, width) = x.builder, x.shape

    def looked_up(rows: int) -> Value:
        indices = np.array(builder.sketch.random.choices(range(rows), k=batch * tokens), np.int32)
        return builder.weights(rows, width).call(
            "gather", indices=builder.source("ids", indices.reshape(batch, -1), False)
        )

    positions = np.broadcast_to(builder.random((1 if same_positions else batch, tokens, width)), x.shape).copy()
    return layer_norm(looked_up(7) + positions + looked_up(2))


def _softmax(x: Value, *, is_shifted: bool = True) -> Value:
    powers = (x - x.reduce("Max") if is_shifted else x).call("exp")
    return powers / powers.reduce("Sum")


def _log_softmax(x: Value) -> Value:
    shifted = x - x.reduce("Max")
    return shifted - shifted.call("exp").reduce("Sum").call("log")


formulas(
    "reduceMean",
    layer_norm=lambda x: _standardized(x) * vector(x) + vector(x),
    layer_norm_by_moments=_by_moments,
    rms_norm=lambda x: _rms_scaled(x) * vector(x),
    rms_norm_by_reciprocal=lambda x: x * ((x**2).reduce("Mean") + _EPSILON).call("sqrt").call("reciprocal") * vector(x),
    rms_norm_in_float32=_in_float32,
)
formulas("reduceMean", (2, 4, 4, 4), instance_norm=lambda x: _standardized(x, 2, 3) * x.builder.weights(4, 1, 1))
formulas("instanceNormalization", (2, 4, 4, 4), group_norm=_group_norm)
formulas("sqrt", l2_norm=lambda x: x / (x**2).reduce("Sum").call("max", b=9).call("sqrt"))
formulas("reduceL2", l2_norm_clamped=lambda x: x / x.reduce("L2").call("clamp", minValue=3))
formulas(
    "layerNormalization",
    skip_layer_norm=lambda x: layer_norm(x + like(x)),
    broadcast_skip_layer_norm=lambda x: layer_norm(x + x.builder.input(1, 4, 4)),
    bias_skip_layer_norm=lambda x: layer_norm(dense(x) + vector(x) + like(x)),
    batched_bias_skip_layer_norm=lambda x: layer_norm(like(x) + (x @ like(x) + vector(x))),
    embed_layer_norm=partial(_embedded, same_positions=True),
    embed_layer_norm_by_batch=partial(_embedded, same_positions=False),
)
formulas(
    "exp",
    softmax=_softmax,
    unshifted_softmax=partial(_softmax, is_shifted=False),
    log_softmax=_log_softmax,
    log_sum_exp=lambda x: x.call("exp").reduce("Sum").call("log"),
)
formulas(
    "softmax",
    log_of_softmax=lambda x: x.call("softmax", axis=2).call("log"),
    scaled_softmax=lambda x: (x * -0.7 + vector(x)).call("softmax", axis=2),
)
