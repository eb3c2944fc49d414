"""No-ops, such as a transpose that moves no axis. An optimizer that matches only operator names mishandles them."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.tensor import Tensor
from ...graph.model import CaseGraph
from ...graph.program import Node
from ...ops import OPERATORS

# For each operator, the arguments with which it leaves a tensor unchanged.
NOOP_ARGUMENTS: dict[str, Callable[[Tensor], dict[str, Any]]] = {
    "identity": lambda x: {},
    "transpose": lambda x: {"permutation": list(range(x.rank))},
    "reshape": lambda x: {"newShape": list(x.shape)},
    "expand": lambda x: {"newShape": list(x.shape)},
    "cast": lambda x: {"dataType": x.data_type},
    "slice": lambda x: {"starts": [0] * x.rank, "sizes": list(x.shape)},
    "pad": lambda x: {"beginningPadding": [0] * x.rank, "endingPadding": [0] * x.rank},
    "tile": lambda x: {"repetitions": [1] * x.rank},
    "reverse": lambda x: {"axes": []},
    "reduceSum": lambda x: {"axes": []},
    "split": lambda x: {"splits": 1},
    "clamp": lambda x: {},
}
_NEUTRAL_OPERANDS = {"add": 0, "mul": 1}
NOOPS = (*NOOP_ARGUMENTS, *_NEUTRAL_OPERANDS, "concat")


def with_noops(graph: CaseGraph, position: int, operands: Collection[str], operator: str) -> CaseGraph:
    """Return the graph with a no-op of `operator` between these operands and the node at `position`.

    The result is invalid if that operator does not accept the operands.
    """
    inputs, constants, calls = dict(graph.inputs), set(graph.constants), []
    for name in operands:
        tensor = graph.tensors[name]
        if operator in _NEUTRAL_OPERANDS:
            neutral = f"{name}_neutral"
            inputs[neutral] = np.array(_NEUTRAL_OPERANDS[operator], tensor.data_type)
            constants.add(neutral)
            arguments: dict[str, Any] = {"a": name, "b": neutral}
        elif operator == "concat":
            arguments = {"inputs": [name], "axis": 0}
        else:
            arguments = {OPERATORS[operator].primary_input: name, **NOOP_ARGUMENTS[operator](tensor)}
        calls.append(Node(operator, arguments, (f"{name}_idle",)))
    nodes = list(graph.nodes)
    arguments = nodes[position].with_operands(lambda name: f"{name}_idle" if name in operands else name)
    nodes[position : position + 1] = [*calls, replace(nodes[position], arguments=arguments)]
    return graph.changed(inputs=inputs, constants=frozenset(constants), nodes=nodes)
