"""Nodes that check an inferred shape. An engine may compute a result rightly, yet infer a wrong shape for it."""

import math

import numpy as np

from ...core.data_types import TYPES
from ...graph.model import CaseGraph
from ...graph.program import Node


def with_shape_consumers(graph: CaseGraph) -> CaseGraph:
    """Return the graph with a `concat` and a `reshape` after each output.

    The first is invalid if the inferred rank or inner sizes are wrong, and the second if the element count is.
    """
    inputs, nodes, outputs = dict(graph.inputs), list(graph.nodes), []
    for name in graph.outputs:
        tensor, last = graph.tensors[name], name
        count = math.prod(tensor.shape)
        if tensor.rank:
            row = inputs[f"{name}_row"] = np.ones((1, *tensor.shape[1:]), TYPES[tensor.data_type].dtype)
            last, count = f"{name}_joined", count + row.size
            nodes.append(Node("concat", {"inputs": [name, f"{name}_row"], "axis": 0}, (last,)))
        else:
            last = f"{name}_scalar"  # only a scalar has this permutation
            nodes.append(Node("transpose", {"input": name, "permutation": []}, (last,)))
        outputs.append(f"{name}_flat")
        nodes.append(Node("reshape", {"input": last, "newShape": [count]}, (outputs[-1],)))
    return graph.changed(inputs=inputs, nodes=nodes, outputs=outputs)
