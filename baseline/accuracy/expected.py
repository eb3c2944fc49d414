"""From a graph's values and radii to what is expected of its outputs."""

import math

import numpy as np

from ..core.data_types import Array, Values, type_of
from ..graph.model import CaseGraph
from ..graph.program import Node
from ..ops.traits import Kind
from .allowance import Expected, Tolerance
from .bounds import Tracker
from .bounds.discrete import contenders
from .parts import parts
from .profile import PERMITTED, Profile
from .rounding import round_up

# Reasons for which a case is advisory.
SIGN_OF_ZERO = "sign-of-zero"
ACCURACY = "accuracy"
PEEPHOLE = "output-peephole"
REQUANTIZING = "requantizing"
SUBNORMAL = "subnormal"
TIGHT_REASONS = frozenset({ACCURACY, PEEPHOLE, REQUANTIZING})  # such a case is tracked with `sharp`


def track(graph: CaseGraph, *, tight: bool = False, profile: Profile = PERMITTED) -> Tracker:
    tracker = Tracker(chained=len(graph.nodes) > 1, tight=tight, profile=profile)
    for name, array in graph.inputs.items():
        tracker.add_source(name, array)
    for node in graph.nodes:
        tracker.add_node(node)
    return tracker


def expected_output(graph: CaseGraph, name: str, tracker: Tracker, advisory: bool) -> Expected:
    """An advisory case compares even the unspecified elements."""
    values, radius = tracker.values[name], tracker.radius_with_flushing(name)
    if radius is None:
        return Expected(values)
    alternatives: tuple[tuple[int, int], ...] = ()
    node = next((node for node in graph.nodes if name in node.outputs), None)
    if node and node.operator.traits.kind is Kind.POSITION:
        radius, alternatives = _other_positions(node, tracker)
    bounds = _bounds(values, radius, tracker.tolerance, unspecified=0.0 if advisory else math.inf)
    return Expected(values, bounds, alternatives)


def _other_positions(node: Node, tracker: Tracker) -> tuple[Array, tuple[tuple[int, int], ...]]:
    """Lists the rivals of each argMax or argMin, which leaves only a lane with no contender unspecified."""
    chosen, source, axis = tracker.values[node.outputs[0]], node["input"], node["axis"]
    rivals = contenders(node.name, tracker.values[source], tracker.radius_with_flushing(source), axis)
    lanes = np.moveaxis(rivals, axis, -1).reshape(chosen.size, -1)
    lane, position = np.nonzero(lanes)
    is_other = position != chosen.ravel()[lane]
    radius = np.where(lanes.any(1), 0.0, np.nan).reshape(chosen.shape)
    return radius, tuple(zip(lane[is_other].tolist(), position[is_other].tolist()))


def _bounds(values: Array, radius: Array, tolerance: Tolerance, unspecified: float) -> Array | None:
    """The radii that the tolerance does not cover, in a form that is short to store."""
    most, least, has_unspecified = 0.0, math.inf, False
    for part in parts(values.shape):
        allowed, is_specified = _within_tolerance(values[part], tolerance), np.isfinite(radius[part])
        most = np.max(radius[part], where=is_specified & (radius[part] > allowed), initial=most)
        least = np.min(np.maximum(radius[part], allowed), where=is_specified, initial=least)
        has_unspecified |= not is_specified.all()
    if not most and not (has_unspecified and unspecified):
        return None
    if most <= 2 * least:  # one number is then nearly as sharp
        shared = round_up(np.array([most]))[0]
        if has_unspecified:
            return np.where(np.isfinite(radius), shared, unspecified)
        return np.broadcast_to(shared, values.shape)
    bounds = np.empty(values.shape)
    for part in parts(values.shape):
        is_specified = np.isfinite(radius[part])
        needed = np.where(is_specified & (radius[part] > _within_tolerance(values[part], tolerance)), radius[part], 0.0)
        bounds[part] = np.where(is_specified, round_up(needed), unspecified)
    return bounds


def _within_tolerance(values: Array, tolerance: Tolerance) -> Values:
    """The absolute error that the tolerance allows on either side. Steps are shortest towards zero."""
    if tolerance.metric == "ATOL" or not tolerance.value:
        return tolerance.value
    size = np.asarray(np.abs(values))
    bits = size.view(f"int{type_of(size).bits}")
    steps = min(int(tolerance.value), np.iinfo(bits.dtype).max)
    lower = np.asarray(np.maximum(bits, steps) - steps, bits.dtype).view(size.dtype)
    with np.errstate(invalid="ignore"):
        return np.where(np.isfinite(size), size.astype(np.float64) - lower, 0.0)
