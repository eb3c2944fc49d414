"""Replacing a user's weights and inputs by seeded values, as far as a fault still shows."""

from collections.abc import Callable

import numpy as np

from ..core.data_types import DATA_TYPES, Array, type_of
from ..support.errors import InputError
from .noise import distance
from .piece import Piece


def disguised(piece: Piece, private: list[str], shows: Callable[[Piece], bool]) -> tuple[Piece, list[str]]:
    """The piece on other data, and the names of the tensors that had to stay."""
    random, data = np.random.default_rng(0), piece.data
    others = {name: _like(data[name], random) for name in private if _is_data(piece, name, data[name])}

    def attempt(start: Piece, names: list[str]) -> Piece | None:
        try:
            changed = start.with_data({name: others[name] for name in names})
        except InputError:  # ONNX took the tensor as a setting
            return None
        is_alike = all(changed.graph.tensors[x].shape == piece.graph.tensors[x].shape for x in piece.outputs)
        return changed if is_alike and shows(changed) else None

    if whole := attempt(piece, list(others)):
        return whole, []
    best, kept = piece, []
    for name in others:
        if changed := attempt(best, [name]):
            best = changed
        else:
            kept.append(name)
    return best, kept


def _is_data(piece: Piece, name: str, array: Array) -> bool:
    """Rather than a setting: a constant that is one number, or a short list of sizes or axes."""
    is_setting = array.size <= 1 or (array.dtype == np.int64 and array.ndim == 1 and array.size <= 16)
    return name in piece.inputs or (not is_setting and piece.model.values[name].data_type in DATA_TYPES)


def _like(array: Array, random: np.random.Generator) -> Array:
    """It keeps of floats only whether any is negative, and their size to a power of two; of integers, their range."""
    if array.dtype == bool or not type_of(array).is_float:
        low, high = int(array.min()), int(array.max())
        # Indices stay valid between 0 and a power of two below the largest, and give no token away.
        low, high = (-_power_below(-low) if low < 0 else 0), _power_below(high)
        return np.asarray(random.integers(low, high, array.shape, endpoint=True)).astype(array.dtype)
    values = np.asarray(random.standard_normal(array.shape, np.float32))
    values = values if (array < 0).any() else np.abs(values) + np.float32(1 / 8)
    return np.asarray(values * 2.0 ** np.floor(np.log2(distance(array).rms or 1)), array.dtype)


def _power_below(number: int) -> int:
    return 1 << (number.bit_length() - 1) if number > 0 else 0
