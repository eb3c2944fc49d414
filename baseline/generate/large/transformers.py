"""The layers and blocks of ViT, BERT, Whisper and GPT-2."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from ...accuracy.allowance import Tolerance
from ...core.data_types import TYPES
from . import quantizing
from .dealing import in_turn, places
from .design import Design
from .forms import FLOATS, INT4_WEIGHTS, INT8, INT8_WEIGHTS, UINT8
from .kernels.folding import along_axis
from .kernels.normalizing import layer_normalized, sparse_lanes, sparse_softmax
from .layers import Product
from .net import Net

_HEAD = 64
_HALF_MIXING = Tolerance("ATOL", 2**-8)  # 4 ULP of the values mixed; the scores are exact


def _linear(tokens: int, inner: int, columns: int, tail: str = "") -> Product:
    return Product(tokens, inner, columns, batch=(1,), has_bias=True, tail=tail.split())


# Each in its usual block.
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
# heads, queries, keys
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
    def split(tokens: int, permutation: list[int]) -> str:
        x = net.input(net.random.signs((1, tokens, heads * _HEAD)) * (net.random.signs((tokens, heads * _HEAD)) > 0))
        by_head = net.call("reshape", input=x, newShape=[1, tokens, heads, _HEAD])
        return net.call("transpose", input=by_head, permutation=permutation)

    scores = net.call("matmul", a=split(queries, [0, 2, 1, 3]), b=split(keys, [0, 2, 3, 1]))
    scores = net.call("mul", a=scores, b=net.scalar(1 / 2))  # sharper than usual, so that few keys decide
    if mask:
        is_seen = np.tri(queries, keys) if mask == "causal" else np.arange(keys)[None] < keys * 3 // 4
        hidden = np.where(is_seen, 0, TYPES[net.data_type].range[0])
        scores = net.call("add", a=scores, b=net.input(hidden[None, None], hint="mask"))
    net.sums_densely(keys)
    mixed = net.call("matmul", a=net.call("softmax", input=scores, axis=3), b=split(keys, [0, 2, 1, 3]))
    if net.is_half:
        net.tolerance = _HALF_MIXING
    by_token = net.call("transpose", input=mixed, permutation=[0, 2, 1, 3])
    net.call("reshape", input=by_token, newShape=[1, queries, heads * _HEAD])


def _tokens(net: Net, tokens: int, features: int) -> str:
    return net.input(net.distinct((1, tokens, features)))


def _normalization(tokens: int, features: int, net: Net) -> None:
    net.sums_densely(features)
    layer_normalized(net, _tokens(net, tokens, features))


def _sparse_normalization(tokens: int, features: int, net: Net) -> None:
    layer_normalized(net, net.input(sparse_lanes(net, tokens, features)[None]))


def _sparse_skip_normalization(tokens: int, features: int, net: Net) -> None:
    total = sparse_lanes(net, tokens, features)[None]
    part = total * (net.random.magnitudes(total.shape) - 1)
    layer_normalized(net, net.call("add", a=net.input(part), b=net.input(total - part)))


def _skip_normalization(tokens: int, features: int, net: Net) -> None:
    net.sums_densely(features)
    layer_normalized(net, net.call("add", a=_tokens(net, tokens, features), b=_tokens(net, tokens, features)))


def _spelled_out_normalization(tokens: int, features: int, net: Net) -> None:
    net.sums_densely(features)
    _spell_out_normalization(net, _tokens(net, tokens, features))


def _sparse_spelled_out_normalization(tokens: int, features: int, net: Net) -> None:
    """Each value has its negative beside it. With a mean of zero, the squared deviations are sparse too."""
    halves = sparse_lanes(net, tokens, features // 2) / 2
    _spell_out_normalization(net, net.input(np.stack([halves, -halves], 2).reshape(1, tokens, features)))


def _spell_out_normalization(net: Net, x: str) -> None:
    features, mean = net.shape(x)[2], partial(net.call, "reduceMean", axes=[2], keepDimensions=True)
    centred = net.call("sub", a=x, b=mean(input=x))
    variance = mean(input=net.call("pow", a=centred, b=net.scalar(2)))
    y = net.call("div", a=centred, b=net.call("sqrt", input=net.call("add", a=variance, b=net.scalar(2**-13))))
    y = net.call("mul", a=y, b=net.constant("scale", net.random.magnitudes((features,))))
    net.call("add", a=y, b=net.constant("bias", net.distinct((features,)) / 4))


def _spelled_out_gelu(tokens: int, features: int, net: Net) -> None:
    x = _tokens(net, tokens, features)
    gate = net.call("add", a=net.call("erf", input=net.call("div", a=x, b=net.scalar(1.4142135))), b=net.scalar(1))
    net.call("mul", a=net.call("mul", a=x, b=gate), b=net.scalar(0.5))


_PER_TOKEN: dict[str, tuple[str, Callable[[int, int, Net], None]]] = {
    "normalization": ("layerNormalization", _normalization),
    "residual + normalization": ("layerNormalization add", _skip_normalization),
    "normalization spelled out": ("reduceMean sub pow add sqrt div mul", _spelled_out_normalization),
    "sparse normalization": ("layerNormalization", _sparse_normalization),
    "sparse residual + normalization": ("layerNormalization add", _sparse_skip_normalization),
    "sparse normalization spelled out": ("reduceMean sub pow add sqrt div mul", _sparse_spelled_out_normalization),
    "gelu spelled out": ("erf div add mul", _spelled_out_gelu),
}


def _embedding(words: int, net: Net) -> None:
    tokens, features = 128, 32
    chosen = net.input(in_turn(places(net.random, words), tokens)[None], "int32", "tokens")
    y = net.call("gather", input=net.constant("table", net.distinct((words, features))), indices=chosen)
    net.call("add", a=y, b=net.constant("positions", net.distinct((tokens, features))))


def _probabilities(words: int, net: Net) -> None:
    net.sums_densely(words)
    net.call("softmax", input=net.input(net.distinct((2, words))), axis=1)


def _biased_reduction(operator: str, net: Net) -> None:
    y = net.call(operator, input=net.input(net.distinct((2, 1536, 4))), axes=[2])
    net.call("add", a=y, b=net.constant("bias", net.distinct((1536,))))


def _range_ends(operator: str, net: Net) -> None:
    """Two neighbouring products of these overflow 16 bits."""
    rows, inner, columns = 67, 768, 131
    low, high = TYPES[net.form.activations].range
    x = quantizing.dequantized_input(net, np.where(net.random.signs((rows, inner)) > 0, high, low))
    weights, scale = net.random.signs((inner, columns)) * np.int8(127), np.full((1, 1), 2.0**-12)
    b = quantizing.dequantized_constant(net, "weights", weights, scale, net.form.weights)
    quantizing.quantized(net, net.call(operator, a=x, b=b))


def _linear_designs() -> Iterator[Design]:
    for about, layer in _LINEARS.items():
        alone, block = replace(layer, has_bias=False, tail=()), " + ".join([about, "bias", *layer.tail])
        yield from (Design(about, alone.operators, alone, form) for form in (*FLOATS, UINT8, INT4_WEIGHTS))
        yield from (Design(block, layer.operators, layer, form) for form in (*FLOATS, INT8_WEIGHTS))
        biased = replace(layer, tail=())
        yield from (Design(f"{about} + bias", biased.operators, biased, form) for form in (UINT8, INT8))
    closing = _linear(128, 768, 768, "residual layerNorm")
    for form in FLOATS:
        yield Design("BERT attention out + bias + residual + layerNorm", closing.operators, closing, form)
    for operator, form in product(("matmul", "gemm"), (UINT8, INT8)):
        yield Design("ends of the range", [operator], partial(_range_ends, operator), form)


def designs() -> Iterator[Design]:
    yield from _linear_designs()
    for form in FLOATS:
        for model, (heads, queries, keys) in _ATTENTIONS.items():
            mask = _MASKS.get(model, "")
            operators = ["matmul", "softmax", "reshape", "transpose", "mul", *["add"] * bool(mask)]
            yield Design(f"{model} attention", operators, partial(_attention, heads, queries, keys, mask), form)
            for part, sizes in (("scores", (queries, _HEAD, keys)), ("mixing", (queries, keys, _HEAD))):
                layer = Product(*sizes, batch=(1, heads), is_weighted=False)
                yield Design(f"{model} attention {part}", layer.operators, layer, form)
        for (model, widths), (about, (calls, build)) in product(_WIDTHS.items(), _PER_TOKEN.items()):
            yield Design(f"{model} {about}", calls.split(), partial(build, *widths), form)
        for model, words in _VOCABULARIES.items():
            yield Design(f"{model} embedding", ["gather", "add"], partial(_embedding, words), form)
            yield Design(f"{model} probabilities", ["softmax"], partial(_probabilities, words), form)
            yield Design(
                f"{model} sparse probabilities", ["softmax"], partial(sparse_softmax, rows=9, axis=words), form
            )
            yield Design(
                f"{model} next token", ["argMax"], partial(along_axis, "argMax", outer=9, axis=words, inner=1), form
            )
        for operator in ("reduceSum", "reduceMean", "reduceMax"):
            yield Design("1536 features + bias", [operator, "add"], partial(_biased_reduction, operator), form)
