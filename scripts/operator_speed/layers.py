"""Layers and blocks of real models, at their real sizes or at sizes near those."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .data import activations as x
from .data import weights

Resize = Callable[[int], int]


@dataclass(frozen=True)
class Layer:
    """One direct call of an operator. A `Data` among its arguments stands for an array."""

    name: str
    operator: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]


@dataclass(frozen=True)
class Block:
    """A small graph. `build(ops, *operands)` takes a `GraphBuilder` or `plain_numpy`. Operand 0 is the input."""

    name: str
    build: Callable[..., Any]
    operands: tuple[Any, ...]


def _layer(name: str, operator: str, *arguments: Any, **options: Any) -> Layer:
    return Layer(name, operator, arguments, options)


def layers(n: Resize) -> list[Layer]:
    """Return every single layer, with `n` applied to its sizes."""
    return [*_convolutions(n), *_products(n), *_reductions(n), *_elementwise(n), *_others(n)]


def _convolutions(n: Resize) -> Iterator[Layer]:
    def conv(name: str, inputs: int, outputs: int, side: int, taps: int, stride: int = 1, groups: int = 1) -> Layer:
        group_inputs, group_outputs = inputs // groups, outputs // groups
        if group_inputs == 1:
            groups = n(groups)
        else:
            group_inputs, group_outputs = n(group_inputs) if inputs > 3 else inputs, n(group_outputs)
        image, outputs = x(1, groups * group_inputs, n(side), n(side)), groups * group_outputs
        options = {"padding": [(taps - 1) // 2 * (stride < 16)] * 4, "strides": [stride] * 2, "groups": groups}
        return _layer(name, "conv2d", image, weights(outputs, group_inputs, taps, taps), bias=x(outputs), **options)

    yield conv("ResNet stem 7x7", 3, 64, 224, 7, 2)
    yield conv("ResNet 3x3, 56", 64, 64, 56, 3)
    yield conv("ResNet 3x3, 7", 512, 512, 7, 3)
    yield conv("ResNet 1x1, stride 2", 256, 512, 56, 1, 2)
    yield conv("MobileNet expansion", 24, 144, 56, 1)
    yield conv("MobileNet depthwise, 112", 32, 32, 112, 3, 1, 32)
    yield conv("MobileNet depthwise, 14", 576, 576, 14, 3, 1, 576)
    yield conv("ShuffleNet 1x1, 4 groups", 240, 240, 28, 1, 1, 4)
    yield conv("ResNeXt 3x3, 32 groups", 256, 256, 28, 3, 1, 32)
    yield conv("ViT patches", 3, 768, 224, 16, 16)
    c, side, same = n(144), n(56), {"padding": [1] * 4, "input_layout": "nhwc"}
    depthwise = weights(1, 3, 3, c, terms=9)
    yield _layer(
        "MobileNet depthwise, NHWC", "conv2d", x(1, side, side, c), depthwise, groups=c, filter_layout="ihwo", **same
    )
    c, side = n(128), n(28)
    yield _layer("ResNet 3x3, NHWC", "conv2d", x(1, side, side, c), weights(c, 3, 3, c), filter_layout="ohwi", **same)
    yield _layer("Whisper stem", "conv2d", x(1, 80, 1, n(3000)), weights(n(384), 80, 1, 3), padding=[0, 0, 1, 1])
    c, up = n(128), {"strides": [2, 2]}
    yield _layer("U-Net upsampling 2x2", "conv_transpose2d", x(1, c, n(56), n(56)), weights(c, n(64), 2, 2), **up)
    yield _layer("DCGAN 4x4", "conv_transpose2d", x(1, c, n(32), n(32)), weights(c, n(64), 4, 4), padding=[1] * 4, **up)
    c = n(64)
    yield _layer("DCGAN to RGB", "conv_transpose2d", x(1, c, n(64), n(64)), weights(c, 3, 4, 4), padding=[1] * 4, **up)
    c, triple = n(56), {"strides": [3, 3], "padding": [4] * 4}
    yield _layer("FSRCNN 9x9", "conv_transpose2d", x(1, c, n(64), n(64)), weights(c, 1, 9, 9), **triple)


def _products(n: Resize) -> Iterator[Layer]:
    def matmul(name: str, *batch: int, rows: int, inner: int, columns: int) -> Layer:
        inner = n(inner)
        return _layer(name, "matmul", x(*batch, n(rows), inner), weights(*batch, inner, n(columns), terms=inner))

    yield matmul("BERT projection", rows=128, inner=768, columns=768)
    yield matmul("ViT feed-forward out", rows=197, inner=3072, columns=768)
    yield matmul("BERT scores", 12, rows=128, inner=64, columns=128)
    yield matmul("Whisper context", 6, rows=448, inner=1500, columns=64)
    yield matmul("GPT-2 logits, 64 tokens", rows=64, inner=768, columns=16384)
    yield matmul("GPT-2 feed-forward, 1 token", rows=1, inner=768, columns=3072)
    inner, classes = n(2048), n(1000)
    yield _layer("ResNet classifier", "gemm", x(1, inner), weights(classes, inner), c=x(classes), b_transpose=True)
    steps = n(24)
    for name, gates, batch, size in (("lstm", 4, 16, n(256)), ("gru", 3, 1, n(256)), ("lstm", 4, 1, n(640))):
        w, r = weights(1, gates * size, size, terms=size), weights(1, gates * size, size, terms=size)
        yield _layer(f"batch of {batch}", name, x(steps, batch, size), w, r, steps, size, bias=x(1, gates * size))
    size = n(640)
    w, state = weights(4 * size, size), x(1, size)
    yield _layer("RNN-T predictor", "lstm_cell", state, w, w, state, state, size, bias=x(4 * size))


def _reductions(n: Resize) -> Iterator[Layer]:
    stem, halving = x(1, n(64), n(112), n(112)), {"strides": [2, 2]}
    yield _layer("ResNet", "max_pool2d", stem, window_dimensions=[3, 3], padding=[1] * 4, **halving)
    yield _layer("DenseNet", "average_pool2d", x(1, n(128), n(56), n(56)), window_dimensions=[2, 2], **halving)
    yield _layer("ResNet, global", "average_pool2d", x(1, n(2048), 7, 7))
    c = n(64)
    image, affine = x(1, c, n(112), n(112)), {"scale": x(c), "bias": x(c)}
    yield _layer("ResNet", "batch_normalization", image, x(c), np.linspace(0.5, 2, c), **affine)
    yield _layer("style transfer", "instance_normalization", image, **affine)
    c = n(768)
    yield _layer("ViT", "layer_normalization", x(1, n(197), c), axes=[2], scale=x(c), bias=x(c))
    yield _layer("BERT attention", "softmax", x(1, 12, n(128), n(128)), 3)
    yield _layer("GPT-2 vocabulary", "softmax", x(n(16), n(50257)), 1)
    yield _layer("segmentation", "softmax", x(1, n(21), n(128), n(128)), 1)
    yield _layer("Whisper", "reduce_mean", x(1, n(1500), n(384)), axes=[2])
    yield _layer("sentence pooling", "reduce_sum", x(n(16), n(128), n(384)), axes=[1])
    yield _layer("embeddings", "reduce_l2", x(n(1024), n(768)), axes=[1])
    yield _layer("PointNet", "reduce_max", x(1, n(1024), n(1024)), axes=[2])
    yield _layer("classes", "reduce_log_sum_exp", x(n(100), n(1000)), axes=[1])
    chances = np.log(np.random.default_rng(0).dirichlet(np.ones(n(1000)), n(100)))
    yield _layer("log-probabilities", "reduce_log_sum_exp", chances, axes=[1])
    yield _layer("GPT-2 vocabulary", "arg_max", x(n(16), n(50257)), 1)
    yield _layer("top-p sampling", "cumulative_sum", x(n(8), n(50257)), 1)


def _elementwise(n: Resize) -> Iterator[Layer]:
    image, tokens, scores = x(1, n(256), n(56), n(56)), x(1, n(128), n(3072)), x(1, 12, side := n(256), side)
    yield _layer("ResNet shortcut", "add", image, image)
    yield _layer("BERT bias", "add", tokens, x(tokens.shape[-1]))
    yield _layer("squeeze and excite", "mul", image, x(1, image.shape[1], 1, 1))
    yield _layer("attention scale", "div", scores, np.array(8.0))
    yield _layer("ResNet", "relu", image)
    yield _layer("MobileNet", "clamp", image, min_value=0, max_value=6)
    yield _layer("YOLO", "leaky_relu", image, alpha=0.125)
    yield _layer("MobileNetV3", "hard_swish", image)
    yield _layer("EfficientNet", "sigmoid", image)
    yield _layer("BERT", "gelu", tokens)
    yield _layer("GPT-2", "tanh", tokens)
    yield _layer("threshold", "greater", image, np.array(0.5))
    yield _layer("causal mask", "where", np.tri(side, dtype=bool), scores, np.array(-1e4))


def _others(n: Resize) -> Iterator[Layer]:
    random, tokens, image = np.random.default_rng(0), n(512), x(1, n(64), n(80), n(80))
    yield _layer("attention heads", "transpose", x(1, tokens, 12, 64), permutation=[0, 2, 1, 3])
    yield _layer("to NHWC", "transpose", image, permutation=[0, 2, 3, 1])
    yield _layer("attention heads", "reshape", x(1, tokens, 768), [1, tokens, 12, 64])
    yield _layer("GPT-2 queries and keys", "split", x(1, tokens, 2304), 3, axis=2)
    yield _layer("U-Net skip", "concat", [image, image], 1)
    yield _layer("style transfer", "pad", image, [0, 0, 1, 1], [0, 0, 1, 1], mode="reflection")
    yield _layer("causal mask", "triangular", x(n(1024), n(1024)), upper=False)
    yield _layer("embedding", "gather", x(8192, n(768)), random.integers(8192, size=(1, tokens)))
    yield _layer("sorting logits", "gather_elements", x(8, 50257), random.integers(50257, size=(8, n(50257))), axis=1)
    rows = random.permutation(2048)[: n(128), None]
    yield _layer("key cache", "scatter_nd", x(2048, 768), rows, x(len(rows), 768))
    yield _layer("YOLO", "resample2d", x(1, n(128), n(40), n(40)), scales=[2, 2])
    yield _layer("DeepLab, linear", "resample2d", x(1, n(64), n(32), n(32)), scales=[4, 4], mode="linear")
    yield _layer("activations", "quantize_linear", x(tokens, 768), np.full((1, 1), 0.03125), np.zeros((1, 1), np.int8))
    outputs, groups = n(768), n(96)
    stored = random.integers(-8, 8, (outputs, groups * 32), np.int8).astype("int4")
    yield _layer("int4 weights", "dequantize_linear", stored, x(outputs, groups), stored[:, :groups].copy())


def _residual(ops: Any, image: Any, first: Any, second: Any, bias: Any) -> Any:
    inner = ops.relu(ops.conv2d(image, first, padding=[1] * 4, bias=bias))
    return ops.relu(ops.add(image, ops.conv2d(inner, second, padding=[1] * 4, bias=bias)))


def _inverted_residual(ops: Any, image: Any, expand: Any, depthwise: Any, project: Any) -> Any:
    wide = ops.clamp(ops.conv2d(image, expand), min_value=0, max_value=6)
    wide = ops.clamp(ops.conv2d(wide, depthwise, padding=[1] * 4, groups=wide.shape[1]), min_value=0, max_value=6)
    return ops.add(image, ops.conv2d(wide, project))


def _encoder(ops: Any, tokens: Any, square: Any, up: Any, down: Any, gain: Any, root: Any) -> Any:
    count, width = tokens.shape

    def heads(*permutation: int) -> Any:
        return ops.transpose(ops.reshape(ops.matmul(tokens, square), [count, width // 64, 64]), permutation=permutation)

    attention = ops.softmax(ops.div(ops.matmul(heads(1, 0, 2), heads(1, 2, 0)), root), 2)
    context = ops.reshape(ops.transpose(ops.matmul(attention, heads(1, 0, 2)), permutation=[1, 0, 2]), [count, width])
    mixed = ops.layer_normalization(ops.add(tokens, ops.matmul(context, square)), axes=[1], scale=gain, bias=gain)
    fed = ops.matmul(ops.gelu(ops.matmul(mixed, up)), down)
    return ops.layer_normalization(ops.add(mixed, fed), axes=[1], scale=gain, bias=gain)


def blocks(n: Resize) -> Iterator[Block]:
    """Yield every block of several layers, with `n` applied to its sizes."""
    c = n(128)
    yield Block("ResNet block", _residual, (x(1, c, n(28), n(28)), weights(c, c, 3, 3), weights(c, c, 3, 3), x(c)))
    c = n(32)
    filters = weights(6 * c, c, 1, 1), weights(6 * c, 1, 3, 3), weights(c, 6 * c, 1, 1)
    yield Block("MobileNetV2 block", _inverted_residual, (x(1, c, n(28), n(28)), *filters))
    for name, count, c in (("BERT", n(128), 64 * n(12)), ("MiniLM", n(32), 64 * n(6))):
        matrices = weights(c, c), weights(c, 4 * c, terms=c), weights(4 * c, c, terms=4 * c)
        yield Block(f"{name} encoder layer", _encoder, (x(count, c), *matrices, x(c), np.array(8.0)))
