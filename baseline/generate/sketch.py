"""The graph builder of the suites and the fuzzer."""

import math
import random
from collections.abc import Sequence
from typing import Any

from ..accuracy.bounds import Tracker
from ..core.data_types import Array, Shape
from ..core.tensor import Tensor
from ..graph.model import CaseGraph
from ..graph.program import Node
from .values import Domain, as_tensor, ordinary


class Sketch:
    """A graph under construction, with the random generator that its data is drawn from.

    It computes each node's values and error bounds as the node is added, and can undo its last steps.

    Args:
        seed: Determines every random choice.
        chained: Whether the graph may have several nodes, so that errors carry from one to the next.
        evaluates: If false, only shapes are inferred, and `values` holds just the inputs and constants.
        tight: Use the tighter error bounds of the advisory cases that measure accuracy.
        explores: Let random choices take every option value. Otherwise they take only those in released.json, so that
            adding a value changes no existing case.
        shares: The probability that a node reads an existing operand instead of a new one.
        max_elements: The limit on the size of one node's outputs.
    """

    def __init__(
        self,
        seed: str,
        *,
        chained: bool,
        evaluates: bool = True,
        tight: bool = False,
        explores: bool = False,
        shares: float = 0.0,
        max_elements: float = math.inf,
    ) -> None:
        self.random = random.Random(seed)  # unlike NumPy's Generator, it gives the same numbers in every release
        self.tracker = Tracker(chained=chained, tight=tight)
        self.values, self.tensors = self.tracker.values, self.tracker.tensors
        self.evaluates, self.explores, self.shares = evaluates, explores, shares
        self.max_elements, self.max_nodes = max_elements, math.inf
        self.sources: dict[str, bool] = {}  # the graph's inputs and constants, with True for a constant
        self.nodes: list[Node] = []
        self.layout = ""  # of all images, "nchw" or "nhwc"; if empty, each node draws its own
        self.exposed: list[str] = []  # intermediate results that are graph outputs too
        self.unused: list[str] = []  # results that no node reads, and that are not graph outputs either

    def shape(self, name: str) -> Shape:
        """Return the shape of an operand."""
        return self.tensors[name].shape

    def source(self, hint: str, array: Array, constant: bool = False) -> str:
        """Add an input or a constant, and return its name: `hint`, with a number if that is taken."""
        name = hint if hint not in self.tensors else f"{hint}{len(self.tensors)}"
        self.sources[name] = constant
        self.tracker.add_source(name, array)
        return name

    def random_array(self, data_type: str, shape: Sequence[int], domain: Domain | None = None) -> Array:
        """Return an array of distinct random values from the domain."""
        values = ordinary(self.random, data_type, math.prod(shape), domain or Domain())
        return as_tensor(values, data_type, tuple(shape))

    def call(self, operator: str, /, **arguments: Any) -> str:
        """Add a node, and return the name of its first output. An argument of None is left out.

        Raise OverflowError if the graph would get too many nodes, or the node too many elements.
        """
        if len(self.nodes) >= self.max_nodes:
            raise OverflowError
        node = Node(operator, {name: value for name, value in arguments.items() if value is not None}, ())
        if self.evaluates:
            arrays, terms = self.tracker.compute(node, self.max_elements)
            node = self._with_output_names(node, len(arrays))
            self.tracker.add_outputs(node, arrays, terms)
        else:
            outputs = node.define(self.tensors)
            node = self._with_output_names(node, len(outputs))
            self.tensors |= {name: Tensor(y.data_type, y.shape) for name, y in zip(node.outputs, outputs)}
        self.nodes.append(node)
        return node.outputs[0]

    def copy_nodes(self, nodes: Sequence[Node], names: dict[str, str]) -> None:
        """Add a copy of each node. `names` says which operands the copies read instead, and gains their outputs."""
        for node in nodes:
            self.call(node.name, **node.with_operands(lambda name: names.get(name, name)))
            names.update(zip(node.outputs, self.nodes[-1].outputs))

    def include(self, graph: CaseGraph, **given: str) -> list[str]:
        """Add a copy of a graph, and return its outputs. `given` names existing operands that replace some inputs."""
        for name, array in graph.inputs.items():
            given[name] = given.get(name) or self.source(name, array, name in graph.constants)
        self.copy_nodes(graph.nodes, given)
        return [given[name] for name in graph.outputs]

    def mark(self) -> tuple[int, int]:
        """Return a checkpoint for `undo`."""
        return len(self.tensors), len(self.nodes)

    def undo(self, mark: tuple[int, int]) -> None:
        """Remove the operands and nodes that were added since the checkpoint."""
        for name in list(self.tensors)[mark[0] :]:
            for table in (self.values, self.tensors, self.tracker.radii, self.sources):
                table.pop(name, None)
        del self.nodes[mark[1] :]

    def outputs(self) -> list[str]:
        """Return the names of the results that no node reads, except `unused` ones, and of those in `exposed`."""
        used = {name for node in self.nodes for _, name in node.operands()}.union(self.unused)
        return [name for node in self.nodes for name in node.outputs if name not in used or name in self.exposed]

    def graph(self, outputs: Sequence[str] = ()) -> CaseGraph:
        """Return the part of the graph that these outputs need. The default is `outputs()`."""
        constants = frozenset(name for name, is_constant in self.sources.items() if is_constant)
        inputs = {name: self.values[name] for name in self.sources}
        return CaseGraph(inputs, constants, self.nodes, tuple(outputs or self.outputs())).pruned()

    def track(self, graph: CaseGraph) -> Tracker:
        """Compute the values and error bounds of a modified copy of this graph, reusing those of unchanged nodes."""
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

    def _with_output_names(self, node: Node, count: int) -> Node:
        stem = f"t{len(self.nodes)}" if self.tracker.chained else "y"
        return Node(node.name, node.arguments, (stem,) if count == 1 else tuple(f"{stem}_{i}" for i in range(count)))
