"""The spec's MLOpSupportLimits for the reference."""

from collections.abc import Sequence
from typing import Any

from ..core.data_types import SPEC_TYPES
from ..ops import OPERATORS
from ..ops.signature import MAX_DIMENSION, MAX_RANK


def op_support_limits() -> dict[str, Any]:
    """Return the data types and ranks that the reference supports, as `MLContext.opSupportLimits()` does.

    Returns:
        A new dictionary with the spec's keys. For example, `["conv2d"]["filter"]` has "dataTypes" and "rankRange".
        Operators and data types that are not part of WebNN are left out.
    """
    limits: dict[str, Any] = {"preferredInputLayout": "nchw", "maxTensorByteLength": 8 * MAX_DIMENSION}
    for role in ("input", "constant", "output"):
        limits[role] = _tensor_limits(SPEC_TYPES, range(MAX_RANK + 1))
    for name, operator in sorted(OPERATORS.items()):
        if not operator.is_extension:
            limits[name] = {key: _tensor_limits(row.data_types, row.ranks) for key, row in operator.limits.items()}
    return limits


def _tensor_limits(data_types: Sequence[str], ranks: range) -> dict[str, Any]:
    return {"dataTypes": list(data_types), "rankRange": {"min": ranks[0], "max": ranks[-1]}}
