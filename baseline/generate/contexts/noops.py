"""No-ops, such as a transpose that moves no axis. An optimizer that matches only operator names mishandles them."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from ...graph.model import CaseGraph
from ...graph.program import Node
from ...ops import OPERATORS
from ..families import SETTINGS

# The no-ops of the core suite. Its stored cases depend on their order.
NOOPS = (
    *("identity", "transpose", "reshape", "expand", "cast", "slice", "pad", "tile", "reverse", "reduceSum", "split"),
    *("clamp", "add", "mul", "concat"),
)


def with_noops(graph: CaseGraph, position: int, operands: Collection[str], operator: str) -> CaseGraph:
    """Return the graph with a no-op of `operator` between these operands and the node at `position`.

    The result is invalid if that operator does not accept the operands.
    """
    idle = SETTINGS[operator].idle
    assert idle, operator
    inputs, constants, calls = dict(graph.inputs), set(graph.constants), []
    for name in operands:
        tensor = graph.tensors[name]
        arguments: dict[str, Any] = {OPERATORS[operator].primary_input: [name] if operator == "concat" else name}
        arguments |= idle(tensor)
        if "b" in arguments:
            neutral = f"{name}_neutral"
            inputs[neutral], arguments["b"] = np.array(arguments["b"], tensor.data_type), neutral
            constants.add(neutral)
        calls.append(Node(operator, arguments, (f"{name}_idle",)))
    nodes = list(graph.nodes)
    arguments = nodes[position].with_operands(lambda name: f"{name}_idle" if name in operands else name)
    nodes[position : position + 1] = [*calls, replace(nodes[position], arguments=arguments)]
    return graph.changed(inputs=inputs, constants=frozenset(constants), nodes=nodes)
