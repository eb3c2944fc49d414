"""Attention, in the forms that models write it and that optimizers fuse into one kernel."""

from functools import partial
from itertools import permutations, product

import numpy as np

from ...expressions import Value, concat
from ...values import Domain
from .normalizations import layer_norm
from .registry import dense, forms, formulas, vector

_DISTINCT = (2, 4, 3, 8)  # batch, heads, tokens, and the size of a head
_HEADS_FIRST, _KEYS_LAST = (0, 2, 1, 3), (0, 1, 3, 2)
_SMALL = Domain(-1.5, 1.5)  # so that the softmax is far from one-hot

Permutation = tuple[int, ...]


def _masked(scores: Value, mask: str) -> Value:
    """Add a bias to the scores, or hide some keys. Every query still sees the first key."""
    builder, (batch, heads, queries, keys) = scores.builder, scores.shape
    shapes = {"bias": (1, 1, queries, keys), "head-bias": (1, heads, queries, keys), "row-bias": (queries, 1)}
    if mask in shapes:
        return scores + builder.weights(*shapes[mask])
    if mask == "input":
        return scores + builder.input(batch, 1, queries, keys)
    visible = np.tri(queries, keys, dtype=np.uint8)
    if mask == "shifted-causal":  # as with a cache of earlier keys
        visible = np.tri(queries, keys, 1, dtype=np.uint8)
    elif mask == "padding":
        visible = (np.arange(keys) <= np.arange(batch).reshape(-1, 1, 1, 1) % keys).astype(np.uint8)
    if mask == "where":
        return scores.call("where", condition=builder.source("mask", visible, constant=False), falseValue=-np.inf)
    hidden = np.where(visible, 0, -10000 if mask == "padding" else -np.inf).astype(scores.tensor.data_type)
    return scores + builder.source("mask", hidden, constant=mask != "padding")


def _attended(query: Value, key: Value, value: Value, scale: str = "mul", mask: str = "none") -> Value:
    """Add attention whose key is transposed already."""
    if scale in ("query", "both"):
        query, key = query * 0.6, key * 0.6 if scale == "both" else key
    scores = query @ key
    if scale in ("mul", "negative", "div"):
        scores = scores / 3 if scale == "div" else scores * (0.5 if scale == "mul" else -0.5)
    elif scale == "heads":
        scores = scores * query.builder.weights(query.shape[1], 1, 1)
    return (scores if mask == "none" else _masked(scores, mask)).call("softmax", axis=3) @ value


def _operands(query: Value, heads: int = 0, keys: int = 0) -> tuple[Value, Value]:
    """Add a key and a value. By default they have as many heads and tokens as the query."""
    batch, own_heads, queries, size = query.shape
    shape = batch, heads or own_heads, keys or queries, size
    return query.builder.input(*shape, domain=_SMALL), query.builder.input(*shape)


def _attention(x: Value, *, scale: str = "mul", mask: str = "none", keys: int = 0) -> Value:
    key, value = _operands(x, keys=keys)
    return _attended(x, key.transpose(), value, scale, mask)


def _permuted_attention(
    x: Value, *, scale: str, query: Permutation = (), key: Permutation = _KEYS_LAST, value: Permutation = ()
) -> Value:
    operands = zip((x, *_operands(x)), (query, key, value))
    q, k, v = (operand.transpose(*order) if order else operand for operand, order in operands)
    return _attended(q, k, v, scale)


def _attention_by_tokens(x: Value, *, order: Permutation = _HEADS_FIRST, operand: str = "key") -> Value:
    """Add attention on operands whose tokens come before their heads. One operand is permuted by `order` instead."""
    named = zip(("query", "key", "value"), (x, *_operands(x)))
    query, key, value = (each.transpose(*(order if name == operand else _HEADS_FIRST)) for name, each in named)
    return _attended(query, key.transpose(), value, "div")


def _grouped_attention(x: Value, *, repeat: str = "expand", heads: int = 2, mask: str = "none") -> Value:
    """Add attention whose query heads share keys and values. `tile` pairs the heads in another order than `expand`."""

    def repeated(shared: Value) -> Value:
        batch, _, tokens, size = shared.shape
        if repeat == "tile":
            return shared.call("tile", repetitions=[1, x.shape[1] // heads, 1, 1])
        if repeat == "broadcast":
            return shared
        groups = (heads, x.shape[1] // heads) if repeat == "expand" else (x.shape[1] // heads, heads)
        unit = (heads, 1) if repeat == "expand" else (1, heads)
        wide = shared.reshape(batch, *unit, tokens, size).call("expand", newShape=[batch, *groups, tokens, size])
        return wide.reshape(batch, -1, tokens, size)

    key, value = map(repeated, _operands(x, heads))
    return _attended(x, key.transpose(), value, mask=mask)


def _cached_attention(x: Value) -> Value:
    (old_key, old_value), (key, value) = _operands(x, keys=3), _operands(x)
    key, value = concat([old_key, key], 2), concat([old_value, value], 2)
    x.builder.sketch.exposed += [key.name, value.name]
    return _attended(x, key.transpose(), value)


def _encoder_attention(x: Value, *, mask: str) -> Value:
    """Add BERT's self-attention, with its projections and residual."""
    x, (batch, tokens, width) = layer_norm(x), x.shape
    query, key, value = ((dense(x) + vector(x)).reshape(batch, tokens, 2, -1) for _ in range(3))
    y = _attended(
        query.transpose(*_HEADS_FIRST), key.transpose(0, 2, 3, 1), value.transpose(*_HEADS_FIRST), "div", mask
    )
    return dense(y.transpose(*_HEADS_FIRST).reshape(batch, tokens, width)) + vector(x) + x


_ORDERS = list(permutations(range(4)))
_SCALES = ("none", "mul", "div", "negative", "query", "both", "heads")
_MASKS = ("none", "bias", "head-bias", "row-bias", "input", "causal", "shifted-causal", "padding", "where")
formulas("softmax", (2, 4, 4, 4), attention=partial(_attention, mask="bias"), cached_attention=_cached_attention)
formulas(
    "softmax",
    (4, 4, 4),
    attention_of_one_head=lambda x: (
        (x @ x.builder.input(4, 4, 4, domain=_SMALL).transpose()).call("softmax", axis=2) @ x
    ),
)
forms("softmax", _DISTINCT, _attention, [{"scale": scale, "mask": mask} for scale, mask in product(_SCALES, _MASKS)])
forms("softmax", _DISTINCT, _attention, [{"keys": keys, "mask": mask} for keys, mask in product((1, 5), _MASKS)])
for _name, _shape in (("batch_of_12", (12, 2, 3, 8)), ("one_query", (2, 4, 1, 8)), ("one_head", (2, 1, 3, 8))):
    forms("softmax", _shape, _attention, [{"keys": 4, "mask": mask} for mask in _MASKS], _name)
    forms("softmax", _shape, _attention, [{"keys": 4, "scale": "query", "mask": mask} for mask in _MASKS], _name)
# At equal sizes any permutation builds. With a batch of 1 more of them are views, and so match a compiler's pattern.
for _name, _shape, _orders in (("", (2, 2, 2, 2), _ORDERS), ("batch_of_1", (1, 3, 3, 3), _ORDERS[:6])):
    _keys = [{"scale": scale, "key": order} for scale, order in product(("mul", "div"), _orders)]
    _others = [{"scale": "mul", operand: order} for operand, order in product(("query", "value"), _orders)]
    forms("softmax", _shape, _permuted_attention, _keys + _others, _name)
    _each = [{"operand": operand, "order": order} for operand, order in product(("query", "key", "value"), _orders)]
    forms("softmax", _shape, _attention_by_tokens, _each, _name)
forms(
    "softmax",
    _DISTINCT,
    _grouped_attention,
    [
        {"repeat": repeat, "heads": heads, "mask": mask}
        for repeat, heads in (("expand", 2), ("expand", 1), ("expand-outer", 2), ("tile", 2), ("broadcast", 1))
        for mask in ("none", "causal", "head-bias")
    ],
)
forms("softmax", (2, 3, 8), _encoder_attention, [{"mask": mask} for mask in ("none", "padding", "where")])
