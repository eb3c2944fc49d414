"""Rules for data movement. Each applies the operator itself to the radii, so a radius follows its element."""

import numpy as np

from ...core.data_types import Values
from .call import Call
from .rules import UNSPECIFIED, rule, unspecified_where

_SCATTERS = {"scatterElements": "gatherElements", "scatterND": "gatherND"}


@rule("identity", "slice", "split", "expand", "reshape", "transpose", "reverse", "tile", "triangular", "pad")
def _moved(call: Call) -> Values:
    return 0.0 if call.exact_inputs else call.apply_all(input=call.radius("input"), value=None)  # padding is exact


@rule("concat")
def _concatenated(call: Call) -> Values:
    if call.exact_inputs:
        return 0.0
    radii = {name: np.zeros(call.values[name].shape) if own is None else own for name, own in call.radii.items()}
    return call.apply(inputs=[radii[name] for name in call.node["inputs"]])


@rule("where", pointwise=True)
def _selected(call: Call) -> Values:
    chosen = np.where(call.raw("condition"), call.radius("trueValue"), call.radius("falseValue"))
    return chosen + call.radius("condition")


@rule("gather", "gatherElements", "gatherND")
def _gathered(call: Call) -> Values:
    return _moved(call) if call.is_exact("indices") else UNSPECIFIED


@rule(*_SCATTERS, bound="0; unspecified where two updates have the same index")
def _scattered(call: Call) -> Values:
    if not call.is_exact("indices"):
        return UNSPECIFIED
    flat_indices = np.arange(call.output.size).reshape(call.output.shape)
    targets = call.apply(_SCATTERS[call.node.name], input=flat_indices, updates=None)
    has_duplicates = np.bincount(targets.ravel(), minlength=flat_indices.size).reshape(flat_indices.shape) > 1
    radii = {parameter: call.full_radius(parameter) for parameter in ("input", "updates")}
    return unspecified_where(has_duplicates, 0.0 if call.exact_inputs else call.apply(**radii))
