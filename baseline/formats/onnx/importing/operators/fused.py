"""Converters for the operators into which ONNX Runtime's optimizers fuse normalizations, activations and products."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from .....support.errors import brief
from ..converters import MICROSOFT, converts
from ..emitter import Emitter
from ..values import Value, axis_of, refuse_unless
from .convolution import conv
from .elementwise import gelu
from .indexing import gather
from .matrix import gemm, matmul
from .windows import slides_of

_BERT_EPSILON = 1e-12
# The activations that a product can be fused with: each one's WebNN operator, and the options that it is given.
_ACTIVATIONS = {
    "Clip": ("clamp", "minValue", "maxValue"),
    "HardSigmoid": ("hardSigmoid", "alpha", "beta"),
    "LeakyRelu": ("leakyRelu", "alpha"),
    "Relu": ("relu",),
    "Sigmoid": ("sigmoid",),
    "Tanh": ("tanh",),
}


def _wide_sum(emit: Emitter, *terms: Value | None) -> Value:
    """Return the float32 sum of the terms that are given."""
    return reduce(partial(emit, "add"), [emit.widened(term) for term in terms if term])


@converts("SimplifiedLayerNormalization")
def rms_normalization(
    emit: Emitter, x: Value, scale: Value, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Value:
    """Convert SimplifiedLayerNormalization, x / sqrt(mean(x * x) + epsilon) * scale, in float32."""
    wide, axes = emit.widened(x), range(axis_of(axis, x.rank), x.rank)
    mean_square = emit("reduceMean", emit("mul", wide, wide), axes=axes, keepDimensions=True)
    normalized = emit("div", wide, emit("sqrt", emit("add", mean_square, epsilon)))
    return emit.cast(emit("mul", normalized, emit.widened(scale)), scale.dtype)


@converts("SkipSimplifiedLayerNormalization", domain=MICROSOFT)
def skip_rms_normalization(
    emit: Emitter, x: Value, skip: Value, scale: Value, bias: Value | None = None, *, epsilon: float = _BERT_EPSILON
) -> list[Value | None]:
    """Convert SkipSimplifiedLayerNormalization, which normalizes x + skip + bias, and also returns that sum."""
    total = _wide_sum(emit, x, skip, bias)
    return [rms_normalization(emit, total, scale, epsilon=epsilon), None, None, emit.cast(total, x.dtype)]


def _layer_normalized(emit: Emitter, wide: Value, scale: Value, shift: Value | None, epsilon: float) -> Value:
    """Normalize the last axis of a float32 tensor, and return the result in the type of `scale`."""
    parameters = {"scale": emit.widened(scale), "bias": shift and emit.widened(shift)}
    return emit.cast(emit("layerNormalization", wide, axes=[wide.rank - 1], epsilon=epsilon, **parameters), scale.dtype)


@converts("SkipLayerNormalization", domain=MICROSOFT)
def skip_layer_normalization(
    emit: Emitter,
    x: Value,
    skip: Value,
    scale: Value,
    shift: Value | None = None,
    bias: Value | None = None,
    *,
    epsilon: float = _BERT_EPSILON,
) -> list[Value | None]:
    """Convert SkipLayerNormalization, which normalizes x + skip + bias, and also returns that sum."""
    total = _wide_sum(emit, x, skip, bias)
    return [_layer_normalized(emit, total, scale, shift, epsilon), None, None, emit.cast(total, x.dtype)]


@converts("EmbedLayerNormalization", domain=MICROSOFT)
def embed_layer_normalization(
    emit: Emitter,
    words: Value,
    segments: Value | None,
    word_table: Value,
    position_table: Value,
    segment_table: Value | None,
    scale: Value,
    shift: Value,
    mask: Value | None = None,
    positions: Value | None = None,
    *,
    epsilon: float = _BERT_EPSILON,
    mask_index_type: int = 1,  # only guides shape inference
) -> list[Value]:
    """Convert EmbedLayerNormalization: the normalized sum of BERT's embeddings, each sequence's length, and the sum."""
    batch, tokens = words.shape
    positions = positions or emit.constant(np.arange(tokens), np.int32)
    lookups = (word_table, words), (position_table, positions), (segment_table, segments)
    total = _wide_sum(emit, *(gather(emit, table, ids, axis=0) for table, ids in lookups if table and ids))
    if mask:
        lengths = emit("reduceSum", emit.cast(emit("equal", mask, 1), np.int32), axes=[1])
    else:
        lengths = emit.full([batch], 0, np.dtype(np.int32))
    return [_layer_normalized(emit, total, scale, shift, epsilon), lengths, emit.cast(total, scale.dtype)]


@converts("BiasGelu", domain=MICROSOFT, in_float32=True)
def bias_gelu(emit: Emitter, x: Value, bias: Value) -> Value:
    """Convert BiasGelu to an addition and gelu."""
    return gelu(emit, emit("add", x, bias))


@converts("FastGelu", domain=MICROSOFT, in_float32=True)
def fast_gelu(emit: Emitter, x: Value, bias: Value | None = None) -> Value:
    """Convert FastGelu, the tanh approximation of gelu(x + bias). Its schema prints the constants to six places."""
    return gelu(emit, _wide_sum(emit, x, bias), approximate="tanh")


@converts("QuickGelu", domain=MICROSOFT, in_float32=True)
def quick_gelu(emit: Emitter, x: Value, *, alpha: float = 1.702) -> Value:
    """Convert QuickGelu to x * sigmoid(alpha * x)."""
    return emit("mul", x, emit("sigmoid", x if alpha == 1 else emit("mul", x, alpha)))


@converts("FusedMatMul", domain=MICROSOFT)
def fused_matmul(
    emit: Emitter,
    a: Value,
    b: Value,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> Value:
    """Convert FusedMatMul. `transBatch` moves an operand's first axis behind its batch axes, before any transpose."""

    def arranged(x: Value, transposes: int, moves_first_axis: int) -> Value:
        axes = [*range(1, x.rank - 1), 0, x.rank - 1] if moves_first_axis and x.rank > 2 else list(range(x.rank))
        return emit.transpose(x, [*axes[:-2], *axes[:-3:-1]] if transposes else axes)

    # The unscaled product may overflow float16.
    left, right = emit.widened(arranged(a, transA, transBatchA)), emit.widened(arranged(b, transB, transBatchB))
    product = matmul(emit, left, right)
    return emit.cast(product if alpha == 1 else emit("mul", product, alpha), a.dtype)


def _activated(emit: Emitter, x: Value, activation: str, parameters: Sequence[float]) -> Value:
    """Apply the activation that a fused product names, if it names one."""
    if not activation:
        return x
    refuse_unless(activation in _ACTIVATIONS, f"activation={brief(activation)} is not translated")
    operator, *options = _ACTIVATIONS[activation]
    refuse_unless(len(parameters) >= len(options), f"its {activation} lacks a parameter")
    return emit(operator, x, **dict(zip(options, parameters)))


@converts("FusedGemm", domain=MICROSOFT)
def fused_gemm(
    emit: Emitter,
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    activation: str = "",
    activation_alpha: float | None = None,
    activation_beta: float | None = None,
) -> Value:
    """Convert FusedGemm to gemm and an activation."""
    product = gemm(emit, a, b, c, alpha=alpha, beta=beta, transA=transA, transB=transB)
    return _activated(emit, product, activation, [x for x in (activation_alpha, activation_beta) if x is not None])


@converts("FusedConv", domain=MICROSOFT, passes_to=slides_of)
def fused_conv(
    emit: Emitter,
    x: Value,
    w: Value,
    bias: Value | None = None,
    addend: Value | None = None,
    *,
    group: int = 1,
    activation: str = "",
    activation_params: Sequence[float] = (),
    **window: Any,
) -> Value:
    """Convert FusedConv to a convolution, an addition and an activation."""
    result = conv(emit, x, w, bias, group=group, **window)
    return _activated(emit, emit("add", result, addend) if addend else result, activation, activation_params)
