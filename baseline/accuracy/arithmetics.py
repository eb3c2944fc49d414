"""The arithmetics that a backend may name, which allow more error than the fixtures do."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..graph.model import CaseGraph
from .allowance import EXACT, Expected
from .bounds import Tracker
from .expected import expected_output, track
from .profile import BFLOAT16, FLOAT16, FLOAT32, TF32, Profile

# WGSL's tanh may be off by 1e-5, or by as much as sinh(x) / cosh(x), which is up to 16 ULP at 1 in float16.
_IN_SHADERS = {
    "float32": replace(FLOAT32, function_error=1e-5),
    "float16": replace(FLOAT16, function_error=16 * FLOAT16.epsilon),
}


@dataclass(frozen=True, slots=True)
class NamedArithmetic:
    """The profile of an arithmetic, and the words that tell a user why an error within it is not a failure."""

    profile: Profile
    reason: str


ARITHMETICS = {
    "wgsl": NamedArithmetic(Profile(stored=_IN_SHADERS, rounding=1, is_shader=True), "WGSL allows this of a GPU"),
    # Tensor cores truncate their sums.
    "tf32": NamedArithmetic(Profile(operand={"float32": TF32}, rounding=1), "TF32 products explain this"),
    "float16": NamedArithmetic(Profile(stored={"float32": FLOAT16}), "computing in float16 explains this"),
    "bfloat16": NamedArithmetic(
        Profile(
            stored=dict.fromkeys(["float32", "float16"], BFLOAT16),
            accumulator=dict.fromkeys(["float32", "float16"], FLOAT32),
        ),
        "computing in bfloat16 explains this",
    ),
}


def widened(graph: CaseGraph, expected: Mapping[str, Expected], arithmetic: str) -> dict[str, Expected]:
    """Return the expected outputs of a graph with bounds that also allow the errors of the named arithmetic."""
    tracker = track(graph, profile=ARITHMETICS[arithmetic].profile)
    tracker.tolerance = EXACT  # the case's own may be smaller than the operator's, so the bounds must stand alone
    return {name: _union(stated, name, graph, tracker) for name, stated in expected.items()}


def _union(stated: Expected, name: str, graph: CaseGraph, tracker: Tracker) -> Expected:
    """Return the stated values of an output, allowing whatever either its own bounds or the tracker's allow."""
    derived = expected_output(graph, name, tracker, advisory=False)
    given = [bounds for bounds in (stated.bounds, derived.bounds) if bounds is not None]
    bounds = np.maximum(given[0], given[-1]) if given else None
    return Expected(stated.values, bounds, (*stated.alternatives, *derived.alternatives))
