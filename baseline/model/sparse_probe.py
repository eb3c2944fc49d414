"""Sparse test data for long sums. With few non-zero terms little rounds, so one lost term shows even in float16."""

import math
from collections.abc import Iterator

import numpy as np

from ..accuracy.bounds.terms import LONG_SUM
from ..core.data_types import Array, Shape, data_type_of, is_float, type_of
from ..core.definition import Staged
from ..formats.onnx.importing import Layer
from ..generate.sparse import ROUNDED_TERMS, inner_terms, sparse_rows, sparse_signs
from ..generate.stream import Stream
from ..support.integers import ceil_div
from .attention_probe import with_few_active_keys
from .node_allowance import ATTENTION
from .subgraph import Subgraph
from .wiring import is_product

# The non-zero terms in one output element. Only a lone sum is known to be exact, so a fused one gets fewer.
_TERMS_ALONE, _TERMS_FUSED = 128, 12
_MAX_REDRAWN_WEIGHTS = 1 << 24  # more are not worth their memory for a few channels of zeros
_MAX_RUNS, _MAX_RUN_ELEMENTS = 256, 1 << 22  # of one softmax or normalization, over all its runs
_PLAIN_PRODUCTS = ("Conv", "ConvTranspose", "MatMul", "Gemm")  # whose constants are weights and a bias, and no scale
_PACKED_PRODUCTS = ("MatMulNBits", "MatMulBnb4")  # whose weights stay, so the input alone must reach every term
_SOFTMAXES = ("Softmax", "LogSoftmax")
# The positions of the inputs that a fused normalization first adds to its main one.
_ADDENDS = {"SkipLayerNormalization": (1, 4), "SkipSimplifiedLayerNormalization": (1, 3)}


def _long_sums(subgraph: Subgraph) -> dict[Layer, int]:
    """Return the layers that sum many floats, each with the number of terms in its longest sum."""
    tensors = subgraph.graph.tensors
    found: dict[Layer, int] = {}
    for layer in subgraph.layers:
        for node in layer.nodes:
            output = tensors.get(node.outputs[0])  # None if the subgraph's outputs do not need it
            if output and is_float(output.data_type) and (terms := node.define(tensors)[0].terms) > LONG_SUM:
                found[layer] = max(terms, found.get(layer, 0))
    return found


def has_zero_channel(subgraph: Subgraph) -> bool:
    """Return whether a lone product's input is zero throughout a channel, so that dropping it would change nothing."""
    layer = subgraph.layers[0]
    is_plain, array = layer.op_type in _PLAIN_PRODUCTS, subgraph.inputs.get(layer.inputs[0])
    if array is None or not (is_plain or layer.op_type in _PACKED_PRODUCTS):
        return False
    if is_plain and subgraph.model.values[layer.proto.input[1]].size > _MAX_REDRAWN_WEIGHTS:
        return False
    channels = np.moveaxis(array, 1 if layer.op_type.startswith("Conv") else -1, 0)
    return not channels.any(tuple(range(1, array.ndim))).all()


def with_sparse_integers(subgraph: Subgraph) -> Subgraph | None:
    """Return the same layers with inputs and weights of mostly 0, and some 1 and -1. None if that would not help."""
    sums, data = _long_sums(subgraph), subgraph.data
    products = [layer for layer in sums if layer.op_type in _PLAIN_PRODUCTS]
    fed = [name for name, array in subgraph.inputs.items() if type_of(array).is_arithmetic_float]
    if not sums or not fed or sum(map(is_product, sums)) > 1:  # only the first would get sparse data
        return None
    layer = (products or list(sums))[0]
    wanted = _TERMS_ALONE if products and len(subgraph.graph.nodes) == 1 else _TERMS_FUSED
    if (own := ROUNDED_TERMS[data_type_of(data[fed[0]])]) < ROUNDED_TERMS["float16"] and wanted == _TERMS_FUSED:
        wanted = own  # with fewer bits than float16, more roundings would hide a lost term
    density = min(wanted / sums[layer], 1 / 5)
    densities = dict.fromkeys(fed, density)
    if products and (weights := layer.proto.input[1]) in data:
        # Split the density so that each term of the sum is non-zero as often among the filters as among the rows.
        filters = max(1, subgraph.model.values[weights].size / sums[layer])
        rows = math.prod(subgraph.model.values[layer.outputs[0]].shape) / filters
        of_inputs = min(1, max(density, math.sqrt(density * filters / rows)))
        densities = dict.fromkeys(fed, of_inputs) | {weights: density / of_inputs}
        densities |= {bias: 1 for bias in layer.proto.input[2:] if bias in data}
    random = np.random.default_rng(0)
    drawn = {name: sparse_signs(data[name].shape, each, random) for name, each in densities.items()}
    if len(subgraph.layers) == 1 and layer.op_type in _PACKED_PRODUCTS and (name := layer.inputs[0]) in drawn:
        drawn[name] = _strided_signs(data[name], random)
    return subgraph.with_data({name: array.astype(data[name].dtype) for name, array in drawn.items()})


def _strided_signs(own: Array, random: np.random.Generator) -> Array:
    """Return sparse rows of 1 and -1 that take turns at the indices, from the last. Enough rows cover all."""
    length = own.shape[-1]
    rows, most = own.size // length, _TERMS_FUSED * (3 if own.itemsize > 2 else 2)
    stride = max(min(rows, length // _TERMS_FUSED), ceil_div(length, most))
    is_set = (np.arange(length)[::-1] - np.arange(rows)[:, None]) % stride == 0
    return np.asarray(is_set.reshape(own.shape) * sparse_signs(own.shape, 1, random))


def halves(subgraph: Subgraph, seed: int) -> Iterator[Subgraph]:
    """Yield two copies of a subgraph that each keep a random half of the main input, with zeros for the other half.

    The allowance for Winograd's method shrinks with the number of non-zero inputs, so a half may prove a fault.
    """
    random = np.random.default_rng(seed)
    floats = {name: array for name, array in subgraph.inputs.items() if type_of(array).is_float}
    name = max(floats, key=lambda name: (name == subgraph.layers[0].inputs[0], floats[name].size))
    is_first = random.random(floats[name].shape, np.float32) < 0.5
    for is_kept in (is_first, ~is_first):
        yield subgraph.with_data({name: np.where(is_kept, floats[name], 0).astype(floats[name].dtype)})


def with_sparse_rows(subgraph: Subgraph) -> tuple[list[Subgraph], float]:
    """Return runs of a lone softmax, normalization or attention in which each row has only a few terms that count.

    Each index of the row counts in some run, as far as the limit on runs allows. Also return the share that does.
    """
    (layer,) = subgraph.layers
    if layer.op_type in ATTENTION:
        return with_few_active_keys(subgraph)
    own = subgraph.inputs.get(layer.inputs[0])
    if own is None or not (layer.op_type in _SOFTMAXES or layer.op_type.endswith("Normalization")):
        return [], 0
    shape, axes = _normalized_axes(subgraph)
    length = math.prod(shape[axis] for axis in axes)
    if length <= LONG_SUM or math.prod(shape) != own.size:
        return [], 0
    order, rows = [*(axis for axis in range(len(shape)) if axis not in axes), *axes], own.size // length
    terms = inner_terms(data_type_of(own))
    count = min(ceil_div(length, rows * terms), _MAX_RUNS, max(1, _MAX_RUN_ELEMENTS // own.size))
    logits = layer.op_type in _SOFTMAXES
    values = sparse_rows(Stream("model"), count * rows, length, terms, logits=logits).astype(own.dtype)
    arranged = (run.transpose(np.argsort(order)) for run in values.reshape(count, *(shape[axis] for axis in order)))
    addends = (name for i, name in enumerate(layer.proto.input) if name and i in _ADDENDS.get(layer.op_type, ()))
    base = subgraph.with_data({name: np.zeros_like(subgraph.data[name]) for name in addends})
    runs = [base.with_data({layer.inputs[0]: np.ascontiguousarray(run).reshape(own.shape)}) for run in arranged]
    return runs, min(1, count * rows * terms / length)


def _normalized_axes(subgraph: Subgraph) -> tuple[Shape, list[int]]:
    """Return the shape in which a layer normalizes its input, perhaps after a reshape, and the axes that it sums."""
    tensors = subgraph.graph.tensors
    for node in subgraph.graph.nodes:
        definition, shape = node.define(tensors)[0], tensors[node.primary_input].shape
        if isinstance(definition, Staged):
            return shape, list(definition.axes)
        if definition.terms > 1 and "axes" in node.operator.parameters:
            return shape, list(node.resolved(tensors)["axes"])
    return (), []
