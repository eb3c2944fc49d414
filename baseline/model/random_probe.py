"""Random test data for layers whose own inputs could not show a fault, such as all zeros or NaN."""

import numpy as np

from ..core.data_types import Array, type_of
from .distance import Arrays
from .inputs import integer_range
from .node_allowance import ATTENTION
from .reference import reference_outputs
from .subgraph import Subgraph

_MAX_NAN_SHARE = 0.01


def is_degenerate(array: Array) -> bool:
    """Return whether a tensor is too uniform, or has too many NaNs, for a wrong computation on it to show."""
    if not type_of(array).is_float:
        return array.size > 1 and bool((array == array.flat[0]).all())
    if np.count_nonzero(np.isnan(array)) > _MAX_NAN_SHARE * array.size:
        return True
    first = array.flat[0]
    return bool((array == first).all()) and (array.size > 1 or first == 0 or not np.isfinite(first))


def has_degenerate_floats(arrays: Arrays) -> bool:
    """Return whether any float tensor among these is constant, or has too many NaNs for a fault to show."""
    return any(type_of(array).is_float and is_degenerate(array) for array in arrays.values())


def with_random_inputs(subgraph: Subgraph) -> Subgraph | None:
    """Return the same layers on seeded random inputs. None if no input can be drawn, or no draw is valid.

    Floats are standard normal. If the outputs are then degenerate, positive values are tried, and then larger ones.
    """
    fallback = None
    for is_positive, scale in ((False, 1), (True, 1), (False, 64)):
        random = np.random.default_rng(0)
        drawn = {name: _draw(subgraph, name, random, is_positive, scale) for name in subgraph.inputs}
        if all(array is subgraph.inputs[name] for name, array in drawn.items()):
            return None
        candidate = subgraph.with_data(drawn)
        try:
            outputs = reference_outputs(candidate, out_of_bounds="raise")
        except (IndexError, ZeroDivisionError):
            continue
        if not any(map(is_degenerate, outputs.values())):
            return candidate
        fallback = fallback or candidate
    return fallback


def _draw(subgraph: Subgraph, name: str, random: np.random.Generator, is_positive: bool, scale: float) -> Array:
    """Return new values for an input, or its own array if it may be a parameter that only some values suit."""
    own = subgraph.inputs[name]
    record = type_of(own)
    if record.is_float:
        values: Array = np.asarray(random.standard_normal(own.shape, np.float32))
        if is_positive or own.size == 1:  # a single number may be a quantization scale
            values = np.abs(values) + 1 / 8
        return np.asarray(values * scale, own.dtype)
    if not is_degenerate(own):
        return own
    limits = integer_range(subgraph.model.values[name], subgraph.graph)
    is_fused = len(subgraph.layers) > 1 or subgraph.layers[0].op_type in ATTENTION
    if limits is None and is_fused:  # a fused kernel may rightly take these for a mask, or lengths
        return own
    return random.integers(*limits or (1, 7), own.shape, endpoint=True).astype(own.dtype)
