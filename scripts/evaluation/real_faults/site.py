"""A call in its graph: what triggers look at, and what emulations change."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from faulty import Float32Backend
from faulty.arrays import Array

from baseline.core.tensor import Tensor
from baseline.graph.model import CaseGraph
from baseline.graph.program import Node, run

SOUND = Float32Backend(order="pairwise")


@dataclass(frozen=True, slots=True)
class Site:
    """Where a method takes a parameter's name, it defaults to the call's first operand."""

    graph: CaseGraph
    node: Node
    values: Mapping[str, Array]  # the operands computed so far

    @property
    def name(self) -> str:
        return self.node.name

    def __getitem__(self, parameter: str) -> Any:
        """An argument with its default filled in. An operand is its `Tensor`, and an absent one is None."""
        return self.node.resolved(self.graph.tensors)[parameter]

    def operand(self, parameter: str = "") -> str:
        return next(name for key, name in self.node.operands() if parameter in ("", key))

    @property
    def input(self) -> Tensor:
        return self.graph.tensors[self.operand()]

    @property
    def output(self) -> Tensor:
        return self.graph.tensors[self.node.outputs[0]]

    def is_constant(self, parameter: str = "") -> bool:
        return self.operand(parameter) in self.graph.constants

    def data(self, parameter: str = "") -> Array:
        name = self.operand(parameter)
        if name in self.values:
            return self.values[name]
        return run(self.graph.nodes, self.graph.inputs, [name], "clamp")[name]

    def maker_of(self, operand: str) -> "Site | None":
        return next((replace(self, node=node) for node in self.graph.nodes if operand in node.outputs), None)

    def after(self, operators: str, parameter: str = "") -> "Site | None":
        """The call that computes an operand, if it is one of these."""
        if parameter and self[parameter] is None:
            return None
        maker = self.maker_of(self.operand(parameter))
        return maker if maker and maker.name in operators.split() else None

    def readers(self) -> list["Site"]:
        nodes = [node for node in self.graph.nodes if any(name in self.node.outputs for _, name in node.operands())]
        return [replace(self, node=node) for node in nodes]

    def before(self, operators: str) -> "Site | None":
        """A call that reads the result, if it is one of these."""
        return next((reader for reader in self.readers() if reader.name in operators.split()), None)

    def results(self, **changes: Any) -> list[Array]:
        """What the sound backend gives for this call, with some arguments changed. Give an operand as data."""
        inputs = {name: self.values[name] for _, name in self.node.operands()}
        for parameter in changes.keys() & self.node.operator.operands:
            if changes[parameter] is not None:
                inputs[f"changed {parameter}"] = np.asarray(changes[parameter])
                changes[parameter] = f"changed {parameter}"
        arguments = {key: value for key, value in {**self.node.arguments, **changes}.items() if value is not None}
        alone = CaseGraph(inputs, frozenset(), [replace(self.node, arguments=arguments)], self.node.outputs)
        return list(SOUND.run(alone).values())

    def result(self, **changes: Any) -> Array:
        return self.results(**changes)[0]


def sites(graph: CaseGraph, values: Mapping[str, Array] | None = None) -> Iterator[Site]:
    return (Site(graph, node, graph.inputs if values is None else values) for node in graph.needed_nodes)
