"""Copying the nodes of an If's branch or a Loop's body into the graph around it, under names that are new there."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from onnx import GraphProto, NodeProto

from ....core.data_types import Array
from .reading import subgraphs, to_array
from .translating import live_nodes


@dataclass(frozen=True, slots=True)
class Inlined:
    """The needed nodes of a subgraph, with its initializers and the names of its outputs, all renamed."""

    nodes: list[NodeProto]
    constants: dict[str, Array]
    outputs: list[str]


def inlined(
    graph: GraphProto, names: Mapping[str, str], unique_name: Callable[[str], str], suffix: str = ""
) -> Inlined:
    """Return a copy of a subgraph. `names` renames some of its values, and `unique_name` those of the rest it defines.

    `suffix` is added to each node's name, to tell the iterations of a loop apart.
    """
    outputs = [info.name for info in graph.output]
    originals, read = live_nodes(graph.node, outputs)
    tensors = [tensor for tensor in graph.initializer if tensor.name in read]
    defined = [*(tensor.name for tensor in tensors), *(name for node in originals for name in node.output if name)]
    names = {name: unique_name(name) for name in defined if name not in names} | dict(names)
    nodes = [NodeProto.FromString(node.SerializeToString()) for node in originals]
    for node in nodes:
        node.name = node.name and node.name + suffix
        _rename(node, names)
    constants = {names[tensor.name]: to_array(tensor) for tensor in tensors}
    return Inlined(nodes, constants, [names.get(name, name) for name in outputs])


def _rename(node: NodeProto, names: Mapping[str, str]) -> None:
    """Rename a node's inputs and outputs in place, and the outer values that its subgraphs read."""
    for side in (node.input, node.output):
        side[:] = [names.get(name, name) for name in side]
    for graph in subgraphs(node):
        own = {item.name for item in (*graph.input, *graph.initializer)} | {n for x in graph.node for n in x.output}
        outer = {old: new for old, new in names.items() if old not in own}
        for inner in graph.node:
            _rename(inner, outer)
        for info in graph.output:
            info.name = outer.get(info.name, info.name)
