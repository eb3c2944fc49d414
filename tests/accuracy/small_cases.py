"""Helpers that build and check a small case in a line or two."""

import numpy as np

from baseline.accuracy.compare import compare
from baseline.accuracy.expected import track
from baseline.fixtures.making import tracked_case
from baseline.graph.model import CaseGraph
from baseline.graph.program import Node


def node(operator, output="y", /, **arguments):
    return Node(operator, arguments, (output,))


def case_of(*nodes, inputs, advisory="", **tracking):
    graph = CaseGraph(inputs, frozenset(), nodes, nodes[-1].outputs).pruned()
    return tracked_case("test", graph, track(graph, **tracking), advisory)


def passes(case, got, output="y"):
    expected = case.expected[output]
    return compare(output, expected, np.asarray(got).astype(expected.values.dtype), case.tolerance) is None


def widest(case, output="y"):
    """Return the largest error bound of an output."""
    bounds = case.expected[output].bounds
    return 0 if bounds is None else bounds.max()
