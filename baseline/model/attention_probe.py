"""Test data for an attention layer, on which its bounds are tight even if it adds in float16.

On a model's own data, a worst-case bound hides the part of any one key among hundreds. Here a few keys are *active* in
each run. Their scores are near 0, and each has value features of its own. Every other key has a score near -30 and a
value of zero. An output element is then the weight of a single key, so it shows whether that key was hidden, which
head it was read from, and how far the query was rotated.
"""

import math
from collections.abc import Iterator

import numpy as np

from ..core.data_types import Array
from ..formats.onnx.importing import Layer
from ..graph.program import run
from ..support.integers import ceil_div
from .node_allowance import HIDDEN_SCORE, attribute
from .subgraph import Subgraph

_ACTIVE_KEYS = 8
_INACTIVE_SCORE = -30
_MAX_RUNS, _MAX_RUN_ELEMENTS = 32, 1 << 20  # of one layer, over all its runs
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
# The positions of each operator's inputs: the cached keys and values, and the bias of the projection.
_CACHES = {"Attention": slice(4, 6), "GroupQueryAttention": slice(3, 5), "MultiHeadAttention": slice(6, 8)}
_BIASES = {"Attention": slice(2, 3), "MultiHeadAttention": slice(3, 4)}


def with_few_active_keys(subgraph: Subgraph) -> tuple[list[Subgraph], float]:
    """Return runs of a lone attention layer in which few keys count, and the share of its keys that do in some run."""
    (layer,) = subgraph.layers
    softmax = next((node for node in subgraph.graph.nodes if node.name == "softmax"), None)
    if softmax is None or layer.op_type not in _CACHES:
        return [], 0
    layout = _Layout(subgraph)
    if not layout.can_be_filled:
        return [], 0
    (scores,) = run(subgraph.graph.nodes, subgraph.graph.inputs, [softmax["input"]], "clamp").values()
    orders = [_key_order(each.reshape(-1, scores.shape[-1])[-1], layout.cached, layout.keys) for each in scores]
    elements = scores.size + sum(array.size for array in subgraph.inputs.values())
    count = min(ceil_div(layout.keys, _ACTIVE_KEYS), _MAX_RUNS, max(2, _MAX_RUN_ELEMENTS // elements))
    base, runs = subgraph.with_data(layout.parameters()), []
    for start in range(0, count * _ACTIVE_KEYS, _ACTIVE_KEYS):
        roles = np.zeros((len(scores), layout.keys), int)
        for row, order in zip(roles, orders):
            active = order[start : start + _ACTIVE_KEYS]
            row[active] = 1 + np.arange(active.size)
        runs.append(base.with_data({name: x.astype(subgraph.data[name].dtype) for name, x in layout.inputs(roles)}))
    return runs, min(1, count * _ACTIVE_KEYS / layout.keys)


def _key_order(last_scores: Array, cached: int, keys: int) -> Array:
    """Return the keys in the order in which they become active: those near an edge first, then evenly spread ones.

    The edges are the ends of the cache and of the new keys, and those of what the last query may see.
    """
    is_visible = np.concatenate([[False], last_scores > HIDDEN_SCORE, [False]])
    edges = np.concatenate([np.flatnonzero(is_visible[1:] != is_visible[:-1]), [0, cached, keys]])
    near = np.concatenate([edges + offset for offset in (-1, 0, -2)]).clip(0, keys - 1)
    spread = np.argsort(np.arange(keys) * _GOLDEN_RATIO % 1)
    return np.array(list(dict.fromkeys([*near.tolist(), *spread.tolist()])))


class _Layout:
    """Fills the inputs of an attention layer, given the role of each key: 0 if it is inactive, or else its number."""

    def __init__(self, subgraph: Subgraph) -> None:
        (layer,) = subgraph.layers
        self._data, names = subgraph.data, list(layer.proto.input)
        self._projects = layer.op_type == "Attention" and layer.proto.domain == "com.microsoft"
        self._new = names[:1] if self._projects else list(filter(None, names[:3]))
        self._weights = names[1] if self._projects else None
        caches = names[4:5] if self._projects else names[_CACHES[layer.op_type]]
        self._caches = [name for name in caches if name and self._data[name].size]
        self._biases = list(filter(None, names[_BIASES.get(layer.op_type, slice(0))])) if layer.proto.domain else []
        new_keys = self._data[self._new[-1]]
        self.cached = self._data[self._caches[0]].shape[-2] if self._caches else 0
        self.keys = self.cached + new_keys.shape[-2]
        self._tables = self._draw_tables(layer)
        is_wide_enough = not self._projects or new_keys.shape[-1] > _ACTIVE_KEYS
        self.can_be_filled = is_wide_enough and all(name in subgraph.inputs for name in (*self._new, *self._caches))

    def _head_shapes(self, layer: Layer) -> list[tuple[int, int]]:
        """Return the number of heads and their size, for the queries, the keys and the values."""
        heads = attribute(layer, "num_heads", attribute(layer, "q_num_heads", 0))
        counts = [heads, *[attribute(layer, "kv_num_heads", heads)] * 2]
        shapes = [self._data[name].shape for name in self._new]
        if len(shapes) == 3:
            return [(x[1], x[3]) if len(x) == 4 else (count, x[2] // count) for x, count in zip(shapes, counts)]
        size = self._data[self._weights or self._new[0]].shape[-1] // sum(counts)
        widths = attribute(layer, "qkv_hidden_sizes", [count * size for count in counts])
        return [(count, width // count) for count, width in zip(counts, widths)]

    def _draw_tables(self, layer: Layer) -> list[Array]:
        """Return the query, the key and the value of each role, as [role, head, feature]."""
        random, roles = np.random.default_rng(0), np.arange(1 + _ACTIVE_KEYS)[:, None, None]
        query, key, value = (random.choice([-1.0, 1.0], (roles.size, *shape)) for shape in self._head_shapes(layer))
        size = query.shape[2]
        # A rotary embedding turns the first features quickly, and hardly turns the last one and its partner.
        query[..., [size // 2 - 1, max(size - 2, 0)]], query[..., -1] = 0, 1
        feature = np.where(roles % 2, roles // 2 % size, random.integers(size, size=(*key.shape[:2], 1)))
        key *= np.arange(size) == feature
        key[0], key[0, :, -1] = 0, _INACTIVE_SCORE
        value *= 1 + np.arange(value.shape[2]) % _ACTIVE_KEYS == roles
        return [query, key / (attribute(layer, "scale", 0.0) or 1 / math.sqrt(size)), value]

    def _packed(self) -> Array:
        return np.concatenate([table.reshape(len(table), -1) for table in self._tables], 1)

    def parameters(self) -> dict[str, Array]:
        """Return what all runs share: no bias, and weights that project a one-hot role to its query, key and value."""
        arrays = {name: np.zeros_like(self._data[name]) for name in self._biases}
        if self._weights:
            arrays[self._weights] = np.zeros_like(self._data[self._weights])
            arrays[self._weights][: 1 + _ACTIVE_KEYS] = self._packed()
        return arrays

    def inputs(self, roles: Array) -> Iterator[tuple[str, Array]]:
        """Yield the name and the values of each input that holds tokens. `roles` is [batch, key]."""
        earlier, new, first = roles[:, : self.cached], roles[:, self.cached :], self._data[self._new[0]]
        caches = [table[earlier].transpose(0, 2, 1, 3) for table in self._tables[1:]]
        yield from zip(self._caches, [np.stack(caches)] if self._projects and self._caches else caches)
        if self._projects:
            yield self._new[0], new[..., None] == np.arange(first.shape[-1])
        elif len(self._new) == 1:
            yield self._new[0], self._packed()[new]
        else:
            of_queries = np.resize(new, (len(first), first.shape[-2]))  # any role will do
            for name, table, each in zip(self._new, self._tables, (of_queries, new, new)):
                shape = self._data[name].shape
                yield name, table[each].transpose(0, 2, 1, 3) if len(shape) == 4 else table[each].reshape(shape)
