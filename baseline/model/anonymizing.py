"""Replacing a user's weights and inputs by seeded random values, as far as a fault still shows."""

from collections.abc import Callable

import numpy as np

from ..core.data_types import TYPES, Array, convert, data_type_of, is_float_array
from ..support.errors import InputError
from .distance import huge_threshold
from .subgraph import Subgraph

_MAX_SETTING_LENGTH = 16


def anonymized(
    subgraph: Subgraph, private: list[str], shows_fault: Callable[[Subgraph], bool]
) -> tuple[Subgraph, list[str]]:
    """Return the subgraph with the tensors in `private` replaced, and the names of those that the fault needs."""
    random, data = np.random.default_rng(0), subgraph.data
    private = [name for name in private if data[name].size and not _is_setting(subgraph, name)]
    kept = [name for name in private if name in subgraph.settings]  # these cannot be replaced
    substitutes = {name: _similar(data[name], random) for name in private if name not in kept}

    def attempt(start: Subgraph, names: list[str]) -> Subgraph | None:
        try:
            changed = start.with_data({name: substitutes[name] for name in names})
        except InputError:  # the operator takes the tensor as a setting, and these values are not valid
            return None
        old, new = subgraph.model.values, changed.model.values
        is_alike = not subgraph.is_translated or all(
            new[name].data is None and new[name].shape == old[name].shape for name in subgraph.outputs
        )
        return changed if is_alike and shows_fault(changed) else None

    if all_replaced := attempt(subgraph, list(substitutes)):
        return all_replaced, kept
    best, needed = subgraph, kept
    for name in substitutes:
        if changed := attempt(best, [name]):
            best = changed
        else:
            needed.append(name)
    return best, needed


def _is_setting(subgraph: Subgraph, name: str) -> bool:
    """Return whether a tensor is a constant that describes the operation: one number, or a few sizes or axes."""
    array = subgraph.inputs[name] if name in subgraph.settings else subgraph.model.values[name].data
    if array is None:
        return False
    is_short_list = array.dtype == np.int64 and array.ndim == 1 and array.size <= _MAX_SETTING_LENGTH
    return array.size <= 1 or (is_short_list and name not in subgraph.model.graph.constants)


def _similar(array: Array, random: np.random.Generator) -> Array:
    """Return random values that share only their sign, and their size to a power of two, with `array`."""
    if is_float_array(array):
        sizes = np.abs(array.astype(np.float64))
        ordinary = sizes[sizes < huge_threshold(array)]  # not a mask or NaN
        rms = np.sqrt(np.mean(np.square(ordinary))) if ordinary.any() else 1
        values = np.asarray(random.standard_normal(array.shape, np.float32))
        values = values if (array < 0).any() else np.abs(values) + np.float32(1 / 8)
        return convert(values * 2.0 ** np.floor(np.log2(rms)), data_type_of(array))
    if array.dtype.kind not in "biu" and array.dtype.name not in TYPES:  # WebNN lacks it, so only its type is read
        return np.zeros_like(array)
    low, high = int(array.min()), int(array.max())
    # Indices stay valid between 0 and a power of two below the largest, and give no token away.
    low, high = (-_power_of_two_below(-low) if low < 0 else 0), _power_of_two_below(min(high, 2**62))
    return np.asarray(random.integers(low, high, array.shape, endpoint=True)).astype(array.dtype)


def _power_of_two_below(number: int) -> int:
    return 1 << (number.bit_length() - 1) if number > 0 else 0
