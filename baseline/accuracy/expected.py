"""From a graph's values and radii to what is expected of its outputs."""

import math
from functools import lru_cache

import numpy as np

from ..core.data_types import Array, Values
from ..graph.model import CaseGraph
from .allowance import Expected, Tolerance
from .bounds import Tracker
from .bounds.discrete import contenders

SIGN_OF_ZERO = "sign-of-zero"
ACCURACY = "accuracy"  # an advisory case with this reason gets no absolute allowance


def track(graph: CaseGraph, *, sharp: bool = False) -> Tracker:
    tracker = Tracker(chained=len(graph.nodes) > 1, sharp=sharp)
    for name, array in graph.inputs.items():
        tracker.add_source(name, array)
    for node in graph.nodes:
        tracker.add_node(node)
    return tracker


def expected_output(graph: CaseGraph, name: str, tracker: Tracker, advisory: bool) -> Expected:
    values, radius = tracker.values[name], tracker.radii[name]
    if radius is None:
        return Expected(values)
    alternatives: tuple[tuple[int, int], ...] = ()
    node = next(node for node in graph.nodes if name in node.outputs)
    if node.name in ("argMax", "argMin"):
        source, axis = node["input"], node["axis"]
        doubt = tracker.radii[source]
        rivals = contenders(node.name, tracker.values[source], 0.0 if doubt is None else doubt, axis)
        lanes = np.moveaxis(rivals, axis, -1).reshape(values.size, -1)
        alternatives = tuple((lane, index) for lane, index in np.argwhere(lanes).tolist() if index != values.flat[lane])
        radius = np.where(lanes.any(1), 0.0, np.nan).reshape(values.shape)
    with np.errstate(all="ignore"):
        allowed = _already_allowed(values, tracker.tolerance)
        needed = np.where(radius <= allowed, 0.0, radius)
        most, least = np.fmax.reduce(needed, None), np.fmin.reduce(np.maximum(radius, allowed), None)
        if most <= 2 * least:  # one number is then nearly as sharp
            needed = np.where(np.isnan(needed), needed, most)
    open_value = 0.0 if advisory else math.inf
    bounds = np.array([_round_up(bound) if bound == bound else open_value for bound in needed.ravel().tolist()])
    return Expected(values, bounds.reshape(values.shape) if bounds.any() else None, alternatives)


def _already_allowed(values: Array, tolerance: Tolerance) -> Values:
    if tolerance.metric == "ATOL" or not tolerance.value:
        return tolerance.value
    size = np.abs(values)
    bits = np.asarray(size).view(f"i{values.itemsize}")
    lower = (
        np.asarray(np.maximum(bits.astype(np.int64) - int(tolerance.value), 0)).astype(bits.dtype).view(values.dtype)
    )
    return np.where(np.isfinite(values), size.astype(np.float64) - lower, 0.0)


def _round_up(bound: float) -> float:
    """To one of 16 steps in each octave, written with two digits: short, and blind to the CPU's last bits."""
    if bound == 0 or (bound.is_integer() and bound < 100):
        return bound
    fraction, exponent = math.frexp(bound)
    return _two_digits(math.floor(fraction * 32 + 1.0137), exponent - 5)  # the odd offset avoids round inputs


@lru_cache(maxsize=8192)
def _two_digits(steps: int, exponent: int) -> float:
    value = math.ldexp(steps, exponent)
    rounded = float(f"{value:.1e}")
    return rounded if rounded >= value else float(f"{rounded + 10.0 ** (int(f'{value:.1e}'[4:]) - 1):.1e}")


def judged_elements(expected: Expected) -> int:
    """The elements whose bound is small enough to mean something: a tenth of their own or the typical size."""
    if expected.bounds is None:
        return expected.values.size
    return int(np.count_nonzero(is_judged(expected.values, expected.bounds)))


def is_judged(values: Array, radius: Array) -> Values:
    size = np.abs(values.astype(np.float64))
    size = np.where(size < np.inf, size, 0.0)
    return radius <= 0.1 * np.maximum(size, size.sum() / size.size)
