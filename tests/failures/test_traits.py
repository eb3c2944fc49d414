"""A case's traits are true of its types, values and arguments."""

import numpy as np
import pytest
from helpers import f32, graph_of

from baseline.failures.traits import traits_of
from baseline.fixtures.case import Case
from baseline.graph.model import CaseGraph
from baseline.graph.program import Node

IMAGE = np.ones((1, 2, 2, 2), "float32")


@pytest.mark.parametrize(
    ("operator", "arguments", "has", "lacks"),
    [
        ("gather", {"input": f32([1]), "indices": np.int64([-1])}, "negative indices", "negative values"),
        ("abs", {"input": f32([np.nan, -90])}, "NaN; negative values; values beyond 80", "infinities"),
        ("abs", {"input": f32([-np.inf, 1])}, "infinities", "NaN; values beyond 10"),
        ("abs", {"input": np.int64([2**53 + 1])}, "int64; integers beyond 2^53", "floats"),
        ("abs", {"input": np.int64([2**24])}, "signed integers", "integers beyond 2^24"),
        ("add", {"a": f32([1]), "b": f32([1, 2])}, "broadcasting", "over 4 elements"),
        ("matmul", {"a": f32([[1, 2]]), "b": f32([[1], [2]])}, "floats", "broadcasting"),
        ("conv2d", {"input": IMAGE, "filter": IMAGE, "strides": [1, 1], "groups": 1}, "no bias", "strides; groups"),
        ("conv2d", {"input": IMAGE, "filter": IMAGE, "strides": [1, 2]}, "strides; unequal strides", "padding"),
    ],
)
def test_the_traits_of_one_node(operator, arguments, has, lacks):
    traits = set(traits_of(Case("c", graph_of(operator, **arguments), {}), 0))
    assert traits >= set(has.split("; "))
    assert traits.isdisjoint(lacks.split("; "))


def test_the_traits_of_a_graph_name_the_node_that_has_them():
    nodes = [
        Node("reduceMean", {"input": "x", "axes": [1]}, ("mean",)),
        Node("sub", {"a": "mean", "b": "x"}, ("centered",)),
        Node("pow", {"a": "centered", "b": "four"}, ("y",)),
    ]
    graph = CaseGraph({"x": f32([[1, 2], [3, 4]]), "four": f32([[[4]]])}, frozenset(["four"]), nodes, ("y", "mean"))
    traits = set(traits_of(Case("c", graph, {}), 0))
    assert traits >= {
        *("reduceMean with keepDimensions=False", "reduceMean with axes=[1]", "reduceMean feeding sub as a"),
        *("pow with b=4", "pow with a constant of higher rank", "sub with a shared operand"),
        "reduceMean with an output that a node reads",
    }
    assert traits.isdisjoint(["reduceMean feeding sub as b", "sub with a constant b", "a result that two nodes read"])
