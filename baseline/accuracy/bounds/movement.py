"""Data movement: a radius travels with its element."""

import numpy as np

from ...core.data_types import Values
from .call import Call
from .rules import UNSPECIFIED, rule, unspecified_where

_PLAIN = ("identity", "slice", "split", "expand", "reshape", "transpose", "reverse", "tile", "triangular")
_GATHERS = ("gather", "gatherElements", "gatherND")
_SCATTERS = {"scatterElements": "gatherElements", "scatterND": "gatherND"}


@rule(*_PLAIN)
def _moved(call: Call) -> Values:
    return None if call.exact_inputs else call.apply_all(input=call.radius("input"))


@rule("pad")
def _padded(call: Call) -> Values:
    return None if call.exact_inputs else call.apply(input=call.radius("input"), value=None)


@rule("concat")
def _joined(call: Call) -> Values:
    return None if call.exact_inputs else call.apply(inputs=[call.radius_of(name) for name in call.node["inputs"]])


@rule("where", pointwise=True)
def _selected(call: Call) -> Values:
    chosen = np.where(call.raw("condition"), call.radius("trueValue"), call.radius("falseValue"))
    return chosen + call.radius("condition")


@rule(*_GATHERS)
def _gathered(call: Call) -> Values:
    return _moved(call) if call.is_exact("indices") else UNSPECIFIED


@rule(*_SCATTERS, bound="0; unspecified where two updates meet")
def _scattered(call: Call) -> Values:
    if not call.is_exact("indices"):
        return UNSPECIFIED
    places = np.arange(call.output.size).reshape(call.output.shape)
    targets = call.apply(_SCATTERS[call.node.name], input=places, updates=None)
    contested = np.bincount(targets.ravel(), minlength=places.size).reshape(places.shape) > 1
    if call.exact_inputs:
        return unspecified_where(contested)
    return unspecified_where(
        contested, call.apply(input=call.full_radius("input"), updates=call.full_radius("updates"))
    )
