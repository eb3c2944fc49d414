"""Turning the values and error radii of a graph into the expected outputs that a fixture stores."""

import math

import numpy as np

from ..core.data_types import Array, Values, type_of
from ..graph.model import CaseGraph
from ..graph.program import Node
from ..ops.traits import Kind
from .allowance import Expected, Tolerance
from .bounds import Tracker
from .bounds.discrete import extreme_candidates
from .parts import parts
from .profile import PERMITTED, Profile
from .rounding import round_up

# Tags of advisory cases. Each names a point that the spec leaves open; see spec_notes.md.
SIGN_OF_ZERO = "sign-of-zero"
ACCURACY = "accuracy"
PEEPHOLE = "output-peephole"
REQUANTIZING = "requantizing"
SUBNORMAL = "subnormal"
TIGHT_REASONS = frozenset({ACCURACY, PEEPHOLE, REQUANTIZING})  # these cases are tracked with `tight=True`


def track(graph: CaseGraph, *, tight: bool = False, profile: Profile = PERMITTED) -> Tracker:
    """Evaluate a graph, and return the tracker that holds the value and error radius of every operand."""
    tracker = Tracker(chained=len(graph.nodes) > 1, tight=tight, profile=profile)
    for name, array in graph.inputs.items():
        tracker.add_source(name, array)
    for node in graph.nodes:
        tracker.add_node(node)
    return tracker


def expected_output(graph: CaseGraph, name: str, tracker: Tracker, advisory: bool) -> Expected:
    """Return the expected values and error bounds of the tracked operand `name`.

    An unspecified element normally gets an infinite bound. With `advisory` it gets 0, so that it is compared too.
    """
    values, radius = tracker.values[name], tracker.radius_with_flushing(name)
    if radius is None:
        return Expected(values)
    alternatives: tuple[tuple[int, int], ...] = ()
    node = next((node for node in graph.nodes if name in node.outputs), None)
    if node and node.operator.traits.kind is Kind.POSITION:
        radius, alternatives = _alternative_positions(node, tracker)
    bounds = _stored_bounds(values, radius, tracker.tolerance, unspecified=0.0 if advisory else math.inf)
    return Expected(values, bounds, alternatives)


def _alternative_positions(node: Node, tracker: Tracker) -> tuple[Array, tuple[tuple[int, int], ...]]:
    """Return the radius of an argMax or argMin result, and the other indices that are also right.

    Only a row that holds a NaN or an unspecified element is then left unspecified.
    """
    chosen, source, axis = tracker.values[node.outputs[0]], node["input"], node["axis"]
    candidates = extreme_candidates(node.name, tracker.values[source], tracker.radius_with_flushing(source), axis)
    rows = np.moveaxis(candidates, axis, -1).reshape(chosen.size, -1)
    row, position = np.nonzero(rows)
    is_other = position != chosen.ravel()[row]
    radius = np.where(rows.any(1), 0.0, np.nan).reshape(chosen.shape)
    return radius, tuple(zip(row[is_other].tolist(), position[is_other].tolist()))


def _stored_bounds(values: Array, radius: Array, tolerance: Tolerance, unspecified: float) -> Array | None:
    """Return the radii rounded up for storage, or None if the case's tolerance already covers them all.

    Elements without a finite radius get the bound `unspecified`.
    """
    widest, tightest, has_unspecified = 0.0, math.inf, False
    for part in parts(values.shape):
        allowed, is_specified = _tolerated_error(values[part], tolerance), np.isfinite(radius[part])
        widest = np.max(radius[part], where=is_specified & (radius[part] > allowed), initial=widest)
        tightest = np.min(np.maximum(radius[part], allowed), where=is_specified, initial=tightest)
        has_unspecified |= not is_specified.all()
    if not widest and not (has_unspecified and unspecified):
        return None
    if widest <= 2 * tightest:  # one shared bound is shorter to store, and at most doubles any element's
        shared = round_up(np.array([widest]))[0]
        if has_unspecified:
            return np.where(np.isfinite(radius), shared, unspecified)
        return np.broadcast_to(shared, values.shape)
    bounds = np.empty(values.shape)
    for part in parts(values.shape):
        is_specified = np.isfinite(radius[part])
        needed = np.where(is_specified & (radius[part] > _tolerated_error(values[part], tolerance)), radius[part], 0.0)
        bounds[part] = np.where(is_specified, round_up(needed), unspecified)
    return bounds


def _tolerated_error(values: Array, tolerance: Tolerance) -> Values:
    """Return the absolute error that the tolerance allows both above and below each value.

    ULPs are counted towards zero, where they are smallest.
    """
    if tolerance.metric == "ATOL" or not tolerance.value:
        return tolerance.value
    size = np.asarray(np.abs(values))
    bits = size.view(f"int{type_of(size).bits}")
    steps = min(int(tolerance.value), np.iinfo(bits.dtype).max)
    lower = np.asarray(np.maximum(bits, steps) - steps, bits.dtype).view(size.dtype)
    with np.errstate(invalid="ignore"):
        return np.where(np.isfinite(size), size.astype(np.float64) - lower, 0.0)
