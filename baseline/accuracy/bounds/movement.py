"""Data movement: a radius travels with its element."""

import numpy as np

from ...core.data_types import Values
from .step import UNSPECIFIED, Step, rule, unspecified_where

_PLAIN = ("identity", "slice", "split", "expand", "reshape", "transpose", "reverse", "tile", "triangular")
_GATHERS = ("gather", "gatherElements", "gatherND")
_SCATTERS = {"scatterElements": "gatherElements", "scatterND": "gatherND"}
MOVES = frozenset([*_PLAIN, *_GATHERS, *_SCATTERS, "pad", "concat", "where"])


@rule(*_PLAIN)
def _moved(step: Step) -> Values:
    return None if step.exact_inputs else step.apply_all(input=step.radius("input"))


@rule("pad")
def _padded(step: Step) -> Values:
    return None if step.exact_inputs else step.apply(input=step.radius("input"), value=None)


@rule("concat")
def _joined(step: Step) -> Values:
    return None if step.exact_inputs else step.apply(inputs=[step.radius_of(name) for name in step.node["inputs"]])


@rule("where")
def _selected(step: Step) -> Values:
    chosen = np.where(step.raw("condition"), step.radius("trueValue"), step.radius("falseValue"))
    return chosen + step.radius("condition")


@rule(*_GATHERS)
def _gathered(step: Step) -> Values:
    return _moved(step) if step.is_exact("indices") else UNSPECIFIED


@rule(*_SCATTERS)
def _scattered(step: Step) -> Values:
    if not step.is_exact("indices"):
        return UNSPECIFIED
    places = np.arange(step.output.size).reshape(step.output.shape)
    targets = step.apply(_SCATTERS[step.node.name], input=places, updates=None)
    contested = np.bincount(targets.ravel(), minlength=places.size).reshape(places.shape) > 1
    if step.exact_inputs:
        return unspecified_where(contested)
    return unspecified_where(
        contested, step.apply(input=step.full_radius("input"), updates=step.full_radius("updates"))
    )
