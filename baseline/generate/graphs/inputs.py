"""The changes to a built chain's inputs and constants: which are given at run time, and where weights come from."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...core.data_types import Array
from ...graph.model import CaseGraph
from ..contexts.views import VIEWS, View, negation, with_views


def _computed(view: Callable[[Array], View], graph: CaseGraph) -> CaseGraph:
    """Return the graph with each of its weights computed by a node from another constant."""
    changed = with_views(graph, [name for name in graph.constants if name.startswith("weights")], view)
    return changed.changed(constants=frozenset(changed.inputs.keys() - graph.needed_inputs))


def _filled(value: int, parameters: tuple[str, ...], graph: CaseGraph) -> CaseGraph:
    """Return the graph with this value in every element of the first node's constants for these parameters."""
    names = [name for parameter, name in graph.nodes[0].operands() if parameter in parameters]
    return graph.changed(inputs={**graph.inputs, **{name: np.full_like(graph.inputs[name], value) for name in names}})


COMPUTED_WEIGHTS: dict[str, Callable[[Array], View]] = {
    "negated-weights": negation,
    "transposed-weights": VIEWS["transpose"],
    "sliced-weights": VIEWS["slice"],
    "reshaped-weights": lambda x: (x.ravel(), "reshape", {"newShape": list(x.shape)}),
    "expanded-weights": lambda x: (np.array(x.flat[0]), "expand", {"newShape": list(x.shape)}),
    "float16-weights": lambda x: (x.astype(np.float16), "cast", {"dataType": "float32"}),
}
INPUT_CHANGES: dict[str, Callable[[CaseGraph], CaseGraph]] = {
    "no-constants": lambda graph: graph.changed(constants=frozenset()),
    "zero-bias": partial(_filled, 0, ("bias", "c")),
    "unit-scale": partial(_filled, 1, ("scale",)),
    **{name: partial(_computed, view) for name, view in COMPUTED_WEIGHTS.items()},
}
