"""Sparse whole numbers, on which a long sum does not round, so that one lost term shows even in float16."""

import math
from collections.abc import Iterator

import numpy as np

from ..accuracy.bounds.terms import LONG_SUM
from ..core.data_types import Array, Shape, is_float, type_of
from ..formats.onnx.importing import Layer
from .piece import Piece

_TERMS_ALONE, _TERMS_FUSED = 128, 12  # that are not zero, in one element; only a lone sum is known to be exact
_MAX_REDRAWN = 1 << 24  # weights; more are not worth their memory for a few idle channels
_PLAIN_PRODUCTS = ("Conv", "ConvTranspose", "MatMul", "Gemm")  # whose constants are weights and a bias, and no scale


def _long_sums(piece: Piece) -> list[tuple[Layer, int]]:
    """The layers that sum many floats, each with the number of terms."""
    tensors, found = piece.graph.tensors, {}
    for layer, node, _ in piece.steps():
        terms = node.define(tensors)[0].terms
        if terms > LONG_SUM and is_float(tensors[node.outputs[0]].data_type):
            found[layer] = terms
    return list(found.items())


def hides_terms(piece: Piece) -> bool:
    """Whether a lone product's input is zero throughout some channel, as after a relu, so that its loss cannot show."""
    layer = piece.layers[0]
    if layer.op_type not in _PLAIN_PRODUCTS or (array := piece.inputs.get(layer.inputs[0])) is None:
        return False
    if piece.model.values[layer.inputs[1]].size > _MAX_REDRAWN:
        return False
    channels = np.moveaxis(array, 1 if layer.op_type.startswith("Conv") else -1, 0)
    return not channels.any(tuple(range(1, array.ndim))).all()


def sharpened(piece: Piece) -> Piece | None:
    """The same layers on other data. None if that would not help."""
    sums, data = _long_sums(piece), piece.data
    products = [(layer, terms) for layer, terms in sums if layer.op_type in _PLAIN_PRODUCTS]
    fed = [name for name, array in piece.inputs.items() if type_of(array).is_float]
    if not sums or not fed or len(products) > 1:
        return None
    layer, terms = (products or sums)[0]
    wanted = _TERMS_ALONE if products and len(piece.graph.nodes) == 1 else _TERMS_FUSED
    share = min(wanted / terms, 1 / 5)
    shares = dict.fromkeys(fed, share)
    if products and (weights := layer.inputs[1]) in data:
        # Split the share so that each place in the sum is met as often among the filters as among the rows.
        filters = max(1, data[weights].size / terms)
        rows = math.prod(piece.model.values[layer.outputs[0]].shape) / filters
        of_inputs = min(1, max(share, math.sqrt(share * filters / rows)))
        shares = dict.fromkeys(fed, of_inputs) | {weights: share / of_inputs}
        shares |= {bias: 1 for bias in layer.inputs[2:] if bias in data}
    random = np.random.default_rng(0)
    return piece.with_data(
        {name: _sparse(data[name].shape, share, random).astype(data[name].dtype) for name, share in shares.items()}
    )


def _sparse(shape: Shape, share: float, random: np.random.Generator) -> Array:
    draws = np.asarray(random.random(shape, np.float32))
    return np.asarray((draws < share).astype(np.int8) - 2 * (draws < share / 2).astype(np.int8))


def halves(piece: Piece, seed: int) -> Iterator[Piece]:
    """The two pieces that share out the input values. The allowance for Winograd's method falls with their number."""
    random = np.random.default_rng(seed)
    floats = {name: array for name, array in piece.inputs.items() if type_of(array).is_float}
    name = max(floats, key=lambda name: (name == piece.layers[0].inputs[0], floats[name].size))
    is_first = random.random(floats[name].shape, np.float32) < 0.5
    for side in (is_first, ~is_first):
        yield piece.with_data({name: np.where(side, floats[name], 0).astype(floats[name].dtype)})
