"""A view of one node and its neighbours, which triggers inspect and emulations use to compute wrong results."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from faulty import Float32Backend
from faulty.arrays import Array

from baseline.core.tensor import Tensor
from baseline.graph.model import CaseGraph
from baseline.graph.program import Node, run

CORRECT_BACKEND = Float32Backend(order="pairwise")


@dataclass(frozen=True, slots=True)
class NodeView:
    """A node, together with its graph and the data computed so far.

    A method that takes the name of a parameter uses the node's first operand if the name is left out.
    """

    graph: CaseGraph
    raw: Node
    values: Mapping[str, Array]  # the data of the operands that have been computed so far

    @property
    def name(self) -> str:
        """The name of the node's operator."""
        return self.raw.name

    def __getitem__(self, parameter: str) -> Any:
        """Return an argument, or its default. An operand is returned as its `Tensor`, or as None if it is absent."""
        return self.raw.resolved(self.graph.tensors)[parameter]

    def operand(self, parameter: str = "") -> str:
        """Return the name of the operand that is passed as `parameter`."""
        return next(name for key, name in self.raw.operands() if parameter in ("", key))

    @property
    def input(self) -> Tensor:
        """The data type and shape of the first operand."""
        return self.graph.tensors[self.operand()]

    @property
    def output(self) -> Tensor:
        """The data type and shape of the first output."""
        return self.graph.tensors[self.raw.outputs[0]]

    def is_constant(self, parameter: str = "") -> bool:
        """Return whether the operand passed as `parameter` is a constant."""
        return self.operand(parameter) in self.graph.constants

    def data(self, parameter: str = "") -> Array:
        """Return the data of the operand passed as `parameter`. The reference computes it if it is not known yet."""
        name = self.operand(parameter)
        if name in self.values:
            return self.values[name]
        return run(self.graph.nodes, self.graph.inputs, [name], "clamp")[name]

    def producer_of(self, operand: str) -> "NodeView | None":
        """Return the node that computes the named operand, or None if it is an input or a constant."""
        return next((replace(self, raw=node) for node in self.graph.nodes if operand in node.outputs), None)

    def producer(self, operators: str, parameter: str = "") -> "NodeView | None":
        """Return the node that computes `parameter`, if its operator is one of the space-separated `operators`."""
        if parameter and self[parameter] is None:
            return None
        producer = self.producer_of(self.operand(parameter))
        return producer if producer and producer.name in operators.split() else None

    def consumers(self) -> list["NodeView"]:
        """Return the nodes that read an output of this node."""
        nodes = [node for node in self.graph.nodes if any(name in self.raw.outputs for _, name in node.operands())]
        return [replace(self, raw=node) for node in nodes]

    def consumer(self, operators: str) -> "NodeView | None":
        """Return a node that reads this node's output and has one of the space-separated `operators`, or None."""
        return next((consumer for consumer in self.consumers() if consumer.name in operators.split()), None)

    def results(self, **changes: Any) -> list[Array]:
        """Run this node alone on the correct backend, and return its outputs.

        Keyword arguments replace the node's own. Pass an array to replace an operand, or None to remove an argument.
        """
        inputs = {name: self.values[name] for _, name in self.raw.operands()}
        for parameter in changes.keys() & self.raw.operator.operands:
            if changes[parameter] is not None:
                inputs[f"changed {parameter}"] = np.asarray(changes[parameter])
                changes[parameter] = f"changed {parameter}"
        arguments = {key: value for key, value in {**self.raw.arguments, **changes}.items() if value is not None}
        one_node = CaseGraph(inputs, frozenset(), [replace(self.raw, arguments=arguments)], self.raw.outputs)
        return list(CORRECT_BACKEND.run(one_node).values())

    def result(self, **changes: Any) -> Array:
        """Return the first output of `results`."""
        return self.results(**changes)[0]


def node_views(graph: CaseGraph, values: Mapping[str, Array] | None = None) -> Iterator[NodeView]:
    """Yield a view of each node that the graph's outputs depend on, in execution order."""
    return (NodeView(graph, node, graph.inputs if values is None else values) for node in graph.needed_nodes)
