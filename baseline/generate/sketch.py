"""The generators' builder: it evaluates a graph as it grows, and can take a step back."""

import math
import random
from collections.abc import Sequence
from typing import Any

from ..accuracy.bounds import Tracker
from ..core.data_types import Array
from ..graph.model import CaseGraph
from ..graph.program import Node


class Sketch:
    def __init__(
        self,
        seed: str,
        *,
        chained: bool,
        tight: bool = False,
        explores: bool = False,
        shares: float = 0.0,
        max_elements: float = math.inf,
    ) -> None:
        self.random = random.Random(seed)  # unlike NumPy's Generator, its stream is the same in every release
        self.tracker = Tracker(chained=chained, tight=tight)
        self.values, self.tensors = self.tracker.values, self.tracker.tensors
        self.explores = explores  # whether a choice left open may take a value that was added after the release
        self.shares = shares  # how often a call takes an existing operand in place of a new one
        self.max_elements = max_elements  # in the outputs of one call
        self.most_nodes = math.inf
        self.sources: dict[str, bool] = {}  # whether each is a constant
        self.nodes: list[Node] = []
        self.layout = ""  # of the images in a short graph, unless it is left to the draw
        self.exposed: list[str] = []  # intermediates that are outputs too

    def source(self, hint: str, array: Array, constant: bool = False) -> str:
        name = self._fresh(hint)
        self.sources[name] = constant
        self.tracker.add_source(name, array)
        return name

    def call(self, operator: str, /, **arguments: Any) -> str:
        """Add a node and return its first output. An argument of None is left out."""
        if len(self.nodes) >= self.most_nodes:
            raise OverflowError
        given = {name: value for name, value in arguments.items() if value is not None}
        outputs, terms = self.tracker.compute(Node(operator, given, ()), self.max_elements)
        stem = f"t{len(self.nodes)}" if self.tracker.chained else "y"
        names = (stem,) if len(outputs) == 1 else tuple(f"{stem}_{i}" for i in range(len(outputs)))
        node = Node(operator, given, names)
        self.tracker.add_outputs(node, outputs, terms)
        self.nodes.append(node)
        return names[0]

    def mark(self) -> tuple[int, int]:
        return len(self.values), len(self.nodes)

    def undo(self, mark: tuple[int, int]) -> None:
        for name in list(self.values)[mark[0] :]:
            for table in (self.values, self.tensors, self.tracker.radii, self.sources):
                table.pop(name, None)
        del self.nodes[mark[1] :]

    def outputs(self) -> list[str]:
        """The computed operands that nothing reads, and those exposed."""
        used = {name for node in self.nodes for _, name in node.operands()}
        return [name for node in self.nodes for name in node.outputs if name not in used or name in self.exposed]

    def graph(self, outputs: Sequence[str]) -> CaseGraph:
        constants = frozenset(name for name, is_constant in self.sources.items() if is_constant)
        inputs = {name: self.values[name] for name in self.sources}
        return CaseGraph(inputs, constants, self.nodes, tuple(outputs)).pruned()

    def track(self, graph: CaseGraph) -> Tracker:
        """A graph that was made from this one. What the two have in common is not computed again."""
        tracker = Tracker(chained=len(graph.nodes) > 1)
        same = {name for name, array in graph.inputs.items() if array is self.values.get(name)}
        for name, array in graph.inputs.items():
            tracker.add_source(name, array)
        for node in graph.nodes:
            if tracker.chained and node in self.nodes and same.issuperset(name for _, name in node.operands()):
                tracker.adopt(self.tracker, node.outputs)
                same.update(node.outputs)
            else:
                tracker.add_node(node)
        return tracker

    def _fresh(self, hint: str) -> str:
        return hint if hint not in self.values else f"{hint}{len(self.values)}"
