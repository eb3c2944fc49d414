"""Large cases from the layers and blocks of ViT, BERT, Whisper and GPT-2."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from ...accuracy.allowance import Tolerance
from ...core.data_types import TYPES
from ..sparse import cycled, prioritized_positions, sparse_rows
from . import quantizing
from .design import Design
from .epilogues import add_epilogue
from .layers import Product
from .net import FLOATS, INT4_WEIGHTS, INT8, INT8_WEIGHTS, UINT8, Net
from .operators.normalization import layer_normalized, sparse_softmax
from .operators.reduction import along_axis

_HEAD = 64
_FLOAT16_ATTENTION = Tolerance("ATOL", 2**-8)  # 4 ULP of the values that the attention weights average


def _linear(tokens: int, inner: int, columns: int, epilogue: str = "") -> Product:
    return Product(tokens, inner, columns, batch=(1,), has_bias=True, epilogue=epilogue.split())


# Each linear layer, with the epilogue that it has in its model.
_LINEARS = {
    "ViT query, key and value": _linear(197, 384, 1152),
    "ViT feed-forward in": _linear(197, 192, 768, "gelu"),
    "ViT feed-forward out": _linear(197, 1536, 384, "residual"),
    "BERT attention out": _linear(128, 768, 768, "residual"),
    "BERT feed-forward in": _linear(64, 768, 3072, "gelu"),
    "BERT pooler": replace(_linear(2, 768, 768, "tanh"), operator="gemm", batch=(), transposes="b"),
    "Whisper encoder value": _linear(1500, 384, 384),
    "Whisper decoder feed-forward": _linear(1, 384, 1536, "gelu"),
    "GPT-2 next token's query, key and value": replace(_linear(1, 768, 2304), operator="gemm", batch=()),
    "GPT-2 feed-forward out": _linear(19, 3072, 768, "residual"),
    "feed-forward of 4608": _linear(9, 4608, 256, "relu"),
}
# The numbers of heads, queries and keys.
_ATTENTIONS = {
    "ViT": (3, 197, 197),
    "BERT": (12, 128, 128),
    "Whisper cross": (6, 4, 1500),
    "GPT-2": (12, 67, 67),
    "GPT-2 next token's": (12, 1, 1024),
}
_MASKS = {"BERT": "padding", "GPT-2": "causal"}
_WIDTHS = {"ViT": (197, 384), "BERT": (128, 768), "Whisper": (1500, 384), "GPT-2": (19, 1600)}  # tokens, features
_VOCABULARIES = {"BERT": 30_522, "GPT-2": 50_257, "Whisper": 51_865}


def _attention(heads: int, queries: int, keys: int, mask: str, net: Net) -> None:
    """Add multi-head attention, with a "causal" or "padding" mask or none. Its scores are exact in float16."""

    def split(tokens: int, permutation: list[int]) -> str:
        x = net.input(net.stream.signs((1, tokens, heads * _HEAD)) * (net.stream.signs((tokens, heads * _HEAD)) > 0))
        by_head = net.call("reshape", input=x, newShape=[1, tokens, heads, _HEAD])
        return net.call("transpose", input=by_head, permutation=permutation)

    scores = net.call("matmul", a=split(queries, [0, 2, 1, 3]), b=split(keys, [0, 2, 3, 1]))
    scores = net.call("mul", a=scores, b=net.scalar(1 / 2))  # larger than the usual scale, so that a few keys decide
    if mask:
        is_seen = np.tri(queries, keys) if mask == "causal" else np.arange(keys)[None] < keys * 3 // 4
        hidden = np.where(is_seen, 0, TYPES[net.data_type].range[0])
        scores = net.call("add", a=scores, b=net.input(hidden[None, None], hint="mask"))
    net.mark_dense_sum(keys)
    mixed = net.call("matmul", a=net.call("softmax", input=scores, axis=3), b=split(keys, [0, 2, 1, 3]))
    if net.is_narrow:
        net.tolerance = _FLOAT16_ATTENTION
    by_token = net.call("transpose", input=mixed, permutation=[0, 2, 1, 3])
    net.call("reshape", input=by_token, newShape=[1, queries, heads * _HEAD])


def _dense_tokens(net: Net, tokens: int, features: int) -> str:
    net.mark_dense_sum(features)
    return net.input(net.distinct((1, tokens, features)))


def _dense_sum(net: Net, tokens: int, features: int) -> str:
    return net.call("add", a=_dense_tokens(net, tokens, features), b=_dense_tokens(net, tokens, features))


def _sparse_tokens(net: Net, tokens: int, features: int) -> str:
    return net.input(sparse_rows(net.stream, tokens, features, net.inner_terms)[None])


def _sparse_sum(net: Net, tokens: int, features: int) -> str:
    """Add two inputs that are non-zero at the same few positions, and return their sum."""
    total = sparse_rows(net.stream, tokens, features, net.inner_terms)[None]
    part = total * (net.stream.magnitudes(total.shape) - 1)
    return net.call("add", a=net.input(part), b=net.input(total - part))


def _sparse_pairs(net: Net, tokens: int, features: int) -> str:
    """Add an input with each value's negative beside it. The mean is zero, so the deviations from it are sparse too."""
    halves = sparse_rows(net.stream, tokens, features // 2, net.inner_terms) / 2
    return net.input(np.stack([halves, -halves], 2).reshape(1, tokens, features))


def _spell_out_normalization(net: Net, x: str) -> None:
    features, mean = net.shape(x)[2], partial(net.call, "reduceMean", axes=[2], keepDimensions=True)
    centred = net.call("sub", a=x, b=mean(input=x))
    variance = mean(input=net.call("pow", a=centred, b=net.scalar(2)))
    y = net.call("div", a=centred, b=net.call("sqrt", input=net.call("add", a=variance, b=net.scalar(2**-13))))
    y = net.call("mul", a=y, b=net.constant("scale", net.stream.magnitudes((features,))))
    net.call("add", a=y, b=net.constant("bias", net.distinct((features,)) / 4))


def _spell_out_gelu(net: Net, x: str) -> None:
    gate = net.call(
        "add",
        a=net.call("erf", input=net.call("div", a=x, b=net.scalar(1.4142135))),
        b=net.scalar(1),
    )
    net.call("mul", a=net.call("mul", a=x, b=gate), b=net.scalar(0.5))


_NORMALIZATION_STEPS = "reduceMean sub pow add sqrt div mul"
# Each block's operators, the function that adds its input, and the function that adds the rest.
_PER_TOKEN: dict[str, tuple[str, Callable[[Net, int, int], str], Callable[[Net, str], object]]] = {
    "normalization": ("layerNormalization", _dense_tokens, layer_normalized),
    "residual + normalization": ("layerNormalization add", _dense_sum, layer_normalized),
    "normalization spelled out": (_NORMALIZATION_STEPS, _dense_tokens, _spell_out_normalization),
    "sparse normalization": ("layerNormalization", _sparse_tokens, layer_normalized),
    "sparse residual + normalization": ("layerNormalization add", _sparse_sum, layer_normalized),
    "sparse normalization spelled out": (_NORMALIZATION_STEPS, _sparse_pairs, _spell_out_normalization),
    "gelu spelled out": ("erf div add mul", lambda net, *sizes: net.input(net.distinct((1, *sizes))), _spell_out_gelu),
}


def _per_token(block: str, tokens: int, features: int, net: Net) -> None:
    _, add_input, add_block = _PER_TOKEN[block]
    add_block(net, add_input(net, tokens, features))


def _embedding(words: int, net: Net) -> None:
    tokens, features = 128, 32
    chosen = net.input(cycled(prioritized_positions(net.stream, words), tokens)[None], "int32", "tokens")
    y = net.call("gather", input=net.constant("table", net.distinct((words, features))), indices=chosen)
    net.call("add", a=y, b=net.constant("positions", net.distinct((tokens, features))))


def _probabilities(words: int, net: Net) -> None:
    net.mark_dense_sum(words)
    net.call("softmax", input=net.input(net.distinct((2, words))), axis=1)


def _biased_reduction(operator: str, net: Net) -> None:
    y = net.call(operator, input=net.input(net.distinct((2, 1536, 4))), axes=[2])
    net.call("add", a=y, b=net.constant("bias", net.distinct((1536,))))


def _range_ends(operator: str, net: Net) -> None:
    """Add a quantized product of extreme integers. Two neighbouring terms overflow a 16-bit sum."""
    rows, inner, columns = 67, 768, 131
    low, high = TYPES[net.precision.activations].range
    x = quantizing.dequantized_input(net, np.where(net.stream.signs((rows, inner)) > 0, high, low))
    weights, scale = net.stream.signs((inner, columns)) * np.int8(127), np.full((1, 1), 2.0**-12)
    b = quantizing.dequantized_constant(net, "weights", weights, scale, net.precision.weights)
    add_epilogue(net, net.call(operator, a=x, b=b))


def _linear_designs() -> Iterator[Design]:
    for about, layer in _LINEARS.items():
        alone, block = replace(layer, has_bias=False, epilogue=()), " + ".join([about, "bias", *layer.epilogue])
        yield from (Design(about, alone.operators, alone, precision) for precision in (*FLOATS, UINT8, INT4_WEIGHTS))
        yield from (Design(block, layer.operators, layer, precision) for precision in (*FLOATS, INT8_WEIGHTS))
        biased = replace(layer, epilogue=())
        yield from (Design(f"{about} + bias", biased.operators, biased, precision) for precision in (UINT8, INT8))
    closing = _linear(128, 768, 768, "residual layerNorm")
    for precision in FLOATS:
        yield Design("BERT attention out + bias + residual + layerNorm", closing.operators, closing, precision)
    for operator, precision in product(("matmul", "gemm"), (UINT8, INT8)):
        yield Design("ends of the range", [operator], partial(_range_ends, operator), precision)


def designs() -> Iterator[Design]:
    """Yield the cases of the transformer models."""
    yield from _linear_designs()
    for precision in FLOATS:
        for model, (heads, queries, keys) in _ATTENTIONS.items():
            mask = _MASKS.get(model, "")
            operators = ["matmul", "softmax", "reshape", "transpose", "mul", *(["add"] if mask else [])]
            yield Design(f"{model} attention", operators, partial(_attention, heads, queries, keys, mask), precision)
            for part, sizes in (("scores", (queries, _HEAD, keys)), ("mixing", (queries, keys, _HEAD))):
                layer = Product(*sizes, batch=(1, heads), is_weighted=False)
                yield Design(f"{model} attention {part}", layer.operators, layer, precision)
        for (model, widths), (about, (calls, *_)) in product(_WIDTHS.items(), _PER_TOKEN.items()):
            yield Design(f"{model} {about}", calls.split(), partial(_per_token, about, *widths), precision)
        for model, words in _VOCABULARIES.items():
            yield Design(f"{model} embedding", ["gather", "add"], partial(_embedding, words), precision)
            yield Design(f"{model} probabilities", ["softmax"], partial(_probabilities, words), precision)
            yield Design(
                f"{model} sparse probabilities", ["softmax"], partial(sparse_softmax, rows=9, axis=words), precision
            )
            yield Design(
                f"{model} next token",
                ["argMax"],
                partial(along_axis, "argMax", rows=9, axis=words),
                precision,
            )
        for operator in ("reduceSum", "reduceMean", "reduceMax"):
            yield Design("1536 features + bias", [operator, "add"], partial(_biased_reduction, operator), precision)
