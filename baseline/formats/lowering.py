"""Shared code for lowering a WebNN graph: translating each node into the operators of an engine's own model format."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from ..core.data_types import Array, cast_number
from ..core.tensor import Tensor
from ..graph.model import Graph
from ..graph.program import Node, needed_nodes
from ..ops.window import Slide, slides
from ..support.errors import Unsupported
from ..support.integers import ceil_div

Value = TypeVar("Value")  # how an engine's model refers to an operand


@dataclass(frozen=True)
class NodeCall(Generic[Value]):
    """One WebNN node with its arguments, as given to the function that lowers it."""

    node: Node
    graph: Graph
    values: Mapping[str, Value]

    def __getitem__(self, parameter: str) -> Any:
        """Return an argument, or None if it is absent and has no default. An operand gives its value in the model."""
        argument, declared = self.node[parameter], self.node.operator.parameters[parameter]
        if argument is None:
            return None
        if not declared.is_operand:
            return declared.convert(argument)
        return self.values[argument] if isinstance(argument, str) else [self.values[name] for name in argument]

    def resolved(self, parameter: str) -> Any:
        """Return a non-operand argument, with any default that depends on the operands' shapes filled in."""
        return self.node.resolved(self.graph.tensors)[parameter]

    def slides(self, taps: Sequence[int]) -> tuple[Slide, Slide]:
        """Return the vertical and horizontal sliding windows for a kernel whose height and width are `taps`."""
        return slides(taps, *map(self.resolved, ("padding", "strides", "dilations")))

    def tensor(self, parameter: str = "input") -> Tensor:
        """Return the data type and shape of an operand."""
        return self.graph.tensors[self.node[parameter]]

    def constant_data(self, parameter: str) -> Array | None:
        """Return an operand's data if it is a constant, and otherwise None."""
        return self.graph.weights.get(self.node[parameter])

    @property
    def output(self) -> Tensor:
        """The data type and shape of the node's first output."""
        return self.graph.tensors[self.node.outputs[0]]

    def number(self, option: str) -> float:
        """Return a float option, rounded to the output's data type as the spec requires."""
        return float(cast_number(self[option], self.output.data_type))


def descriptors_or_decline(graph: Graph) -> dict[str, Tensor]:
    """Return the data type and shape of every operand, or raise Unsupported if the graph is invalid.

    Invalid graphs test WebNN's validation, which an engine with another model format does not have.
    """
    try:
        return graph.tensors
    except TypeError as error:
        raise Unsupported("an invalid graph tests a WebNN front end, which this engine does not have") from error


class Target(Protocol[Value]):
    """An engine's model while it is being built."""

    def feed(self, name: str, tensor: Tensor) -> Value:
        """Add a run-time input, and return its value."""

    def constant(self, values: Any, data_type: str) -> Value:
        """Add a constant, and return its value."""

    def copy(self, value: Value) -> Value:
        """Add an identity operator, and return its result."""


Model = TypeVar("Model", bound=Target[Any])


def lower_graph(
    graph: Graph,
    model: Model,
    lowerings: Mapping[str, Callable[[Model, NodeCall[Value]], Value | list[Value]]],
    refusal_prefix: str,
    fusions: Iterable[tuple[Node, Callable[[Model, NodeCall[Value]], Value | list[Value]]]] = (),
) -> dict[str, Value]:
    """Add to `model` the nodes that the graph's outputs depend on, and return the outputs' values by name.

    `lowerings` has a function for each supported operator. Any other raises Unsupported, with `refusal_prefix` before
    its name. Each of `fusions` is a node and its lowering, and replaces the graph's node that has the same outputs.
    """
    tensors, values, taken = descriptors_or_decline(graph), dict[str, Value](), set[Value]()
    fused = {node.outputs: (node, lower) for node, lower in fusions}
    plan = {node.outputs: fused.get(node.outputs, (node, lowerings.get(node.name))) for node in graph.needed_nodes}
    for node in needed_nodes([node for node, _ in plan.values()], graph.outputs):
        if (lower := plan[node.outputs][1]) is None:
            raise Unsupported(f"{refusal_prefix} {node.name}")
        for _, name in node.operands():
            if name not in values:
                data, tensor = graph.weights.get(name), tensors[name]
                values[name] = model.feed(name, tensor) if data is None else model.constant(data, tensor.data_type)
                taken.add(values[name])
        result = lower(model, NodeCall(node, graph, values))
        for name, value in zip(node.outputs, result if isinstance(result, list) else [result]):
            # A lowering may return its input unchanged, but each output needs a value of its own.
            values[name] = model.copy(value) if value in taken else value
            taken.add(values[name])
    return {name: values[name] for name in graph.outputs}


def reach(slide: Slide, steps: int) -> int:
    """Return the distance from the start of the first of `steps` windows to the end of the last."""
    return (steps - 1) * slide.stride + slide.span


def is_same_padding(windows: Sequence[Slide], sizes: Sequence[int], steps: Sequence[int]) -> bool:
    """Return whether TensorFlow's SAME padding gives these windows, for input `sizes` and output sizes `steps`."""
    return all(
        count == ceil_div(size, slide.stride) and slide.before == max(reach(slide, count) - size, 0) // 2
        for slide, size, count in zip(windows, sizes, steps)
    )


def taps_inside(windows: Sequence[Slide], sizes: Sequence[int], steps: Sequence[int]) -> Array:
    """Return, for each output row and column, how many kernel positions fall on the image and not on its padding."""

    def along(slide: Slide, size: int, count: int) -> Array:
        starts = slide.position(np.arange(count), 0)
        first, end = (np.clip(ceil_div(edge - starts, slide.dilation), 0, slide.taps) for edge in (0, size))
        return np.asarray(end - first)

    return np.outer(*map(along, windows, sizes, steps))
