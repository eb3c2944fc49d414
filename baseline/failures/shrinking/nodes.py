"""Shrinking passes that remove, replace and rename the nodes of a graph."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from ...core.data_types import Array
from ...graph.model import CaseGraph
from ...graph.program import Node, needed_nodes

PLACEHOLDERS = ("neg", "add")  # they replace any operator that a failure does not depend on


def rebuilt(
    graph: CaseGraph, nodes: Sequence[Node], outputs: Sequence[str], more_inputs: Mapping[str, Array] | None = None
) -> CaseGraph:
    """Return a graph with these nodes and outputs, without any node or input that the outputs do not need."""
    nodes = needed_nodes(nodes, outputs)
    used = {name for node in nodes for _, name in node.operands()}
    inputs = {name: array for name, array in {**graph.inputs, **(more_inputs or {})}.items() if name in used}
    return CaseGraph(inputs, graph.constants.intersection(inputs), nodes, tuple(dict.fromkeys(outputs)))


def with_node(graph: CaseGraph, position: int, node: Node) -> CaseGraph:
    """Return the graph with the node at `position` replaced."""
    return rebuilt(graph, [*graph.nodes[:position], node, *graph.nodes[position + 1 :]], graph.outputs)


def with_flipped(graph: CaseGraph, inputs: Sequence[str]) -> CaseGraph:
    """Return the graph with the elements of these inputs reversed, which gives new data within the same range."""
    return graph.with_inputs({name: np.array(np.flip(graph.inputs[name]), order="C") for name in inputs})


def _redirected(graph: CaseGraph, names: Mapping[str, str]) -> list[Node]:
    """Return the graph's nodes with their operands renamed according to `names`."""
    return [replace(node, arguments=node.with_operands(lambda name: names.get(name, name))) for node in graph.nodes]


def alone(graph: CaseGraph, node: Node, values: Mapping[str, Array]) -> CaseGraph:
    """Return a graph of just one node, whose inputs are taken from `values`."""
    return rebuilt(graph, [node], node.outputs, values)


def with_reshape_after(graph: CaseGraph, values: Mapping[str, Array]) -> Iterator[CaseGraph]:
    """Yield each node whose output is read, followed only by a reshape, which fails if its inferred shape is wrong."""
    read = {name for node in graph.nodes for _, name in node.operands()}
    for node in graph.nodes:
        for name in sorted(read.intersection(node.outputs)):
            flat = Node("reshape", {"input": name, "newShape": [values[name].size]}, (f"{name} flat",))
            yield alone(graph, node, values).changed(nodes=[node, flat], outputs=flat.outputs)


def fewer_operators(graph: CaseGraph, values: Mapping[str, Array]) -> Iterator[CaseGraph]:
    """Yield graphs with fewer nodes or outputs, starting with the largest reductions."""
    if len(graph.nodes) == 1:
        return
    yield from (alone(graph, node, values) for node in graph.nodes)
    for node in graph.nodes:
        if node.outputs != tuple(graph.outputs):
            yield rebuilt(graph, graph.nodes, node.outputs)
    for output in graph.outputs if len(graph.outputs) > 1 else ():
        yield rebuilt(graph, graph.nodes, [name for name in graph.outputs if name != output])
    for node in reversed(graph.nodes):
        others = [other for other in graph.nodes if other is not node]
        outputs = [name for name in graph.outputs if name not in node.outputs]
        if outputs:  # remove the node, and feed its results as inputs
            yield rebuilt(graph, others, outputs, {name: values[name] for name in node.outputs})
        for _, operand in node.operands():  # bypass the node
            names = dict.fromkeys(node.outputs, operand)
            kept = [names.get(name, name) for name in graph.outputs]
            yield rebuilt(graph, _redirected(graph, names), [name for name in kept if name not in graph.inputs])


def simpler_operators(graph: CaseGraph, values: Mapping[str, Array]) -> Iterator[CaseGraph]:
    """Yield graphs in which one node is replaced by `neg` or `add`, or a `concat` loses an input.

    This way one optimizer fault shrinks to one graph, whichever operators happened to show it.
    """
    for position, node in enumerate(graph.nodes):
        operands = [name for _, name in node.operands()]
        if len(graph.nodes) > 1 and node.name != PLACEHOLDERS[0]:
            for operand in dict.fromkeys(operands):
                yield with_node(graph, position, Node("neg", {"input": operand}, node.outputs[:1]))
            # If only the node's results matter, a neg of new inputs can produce the same ones.
            sources = {f"minus {name}": np.asarray(np.negative(values[name])) for name in node.outputs}
            negations = [Node("neg", {"input": source}, (name,)) for source, name in zip(sources, node.outputs)]
            nodes = [*graph.nodes[:position], *negations, *graph.nodes[position + 1 :]]
            smaller = rebuilt(graph, nodes, graph.outputs, sources)
            if len(smaller.nodes) <= len(graph.nodes):
                yield smaller
            if node.name not in PLACEHOLDERS and len(operands) > 1:
                # An operand may be there only to rename this operator a type or a shape that it takes.
                earlier = [other.primary_input for other in graph.nodes if not set(operands).isdisjoint(other.outputs)]
                for a, b in combinations(operands[:3] + earlier[:3], 2):
                    yield with_node(graph, position, Node("add", {"a": a, "b": b}, node.outputs[:1]))
        for i in range(len(operands)) if "inputs" in node.arguments and len(operands) > 1 else ():
            fewer = {**node.arguments, "inputs": operands[:i] + operands[i + 1 :]}
            yield with_node(graph, position, replace(node, arguments=fewer))


def plain_names(graph: CaseGraph, values: Mapping[str, Array]) -> Iterator[CaseGraph]:
    """Yield the graph with inputs named for their parameter, intermediate results t0, t1, ..., and the output y."""
    names: dict[str, str] = {}

    def rename(old: str, new: str) -> None:
        names.setdefault(old, f"{new}{len(names)}" if new in names.values() else new)

    for i, node in enumerate(graph.nodes):
        for parameter, name in node.operands():
            rename(name, "x" if parameter in ("input", "inputs") else parameter)
        for name in node.outputs:
            rename(name, "y" if name in graph.outputs else f"t{i}")
    if names.keys() >= set(graph.outputs):
        nodes = [
            replace(node, outputs=tuple(names[name] for name in node.outputs)) for node in _redirected(graph, names)
        ]
        inputs = {names[name]: array for name, array in graph.inputs.items() if name in names}
        constants = frozenset(names[name] for name in graph.constants if name in names)
        yield CaseGraph(inputs, constants, nodes, tuple(names[name] for name in graph.outputs))
