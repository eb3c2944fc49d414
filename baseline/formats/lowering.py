"""What the adapters that build a model share."""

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

Value = TypeVar("Value")  # how an engine's model refers to an operand


@dataclass(frozen=True)
class NodeCall(Generic[Value]):
    """One WebNN node, as a lowering sees it."""

    node: Node
    graph: Graph
    values: Mapping[str, Value]

    def __getitem__(self, parameter: str) -> Any:
        """An operand's value in the model, or any other argument. None if it is absent and has no default."""
        argument, declared = self.node[parameter], self.node.operator.parameters[parameter]
        if argument is None:
            return None
        if not declared.is_operand:
            return declared.convert(argument)
        return self.values[argument] if isinstance(argument, str) else [self.values[name] for name in argument]

    def resolved(self, parameter: str) -> Any:
        """An argument that is not an operand, with the default that the spec's steps give it."""
        return self.node.resolved(self.graph.tensors)[parameter]

    def slides(self, taps: Sequence[int]) -> tuple[Slide, Slide]:
        return slides(taps, *map(self.resolved, ("padding", "strides", "dilations")))

    def tensor(self, parameter: str = "input") -> Tensor:
        return self.graph.tensors[self.node[parameter]]

    def constant_data(self, parameter: str) -> Array | None:
        return self.graph.weights.get(self.node[parameter])

    @property
    def output(self) -> Tensor:
        return self.graph.tensors[self.node.outputs[0]]

    def number(self, option: str) -> float:
        """A float option, cast to the operator's data type as the spec demands."""
        return float(cast_number(self[option], self.output.data_type))


def descriptors_or_decline(graph: Graph) -> dict[str, Tensor]:
    """Every operand's data type and shape, for an adapter whose engine has no WebNN front end to test."""
    try:
        return graph.tensors
    except TypeError as error:
        raise Unsupported("an invalid graph tests a WebNN front end, which this engine does not have") from error


class Target(Protocol[Value]):
    """An engine's model under construction."""

    def feed(self, name: str, tensor: Tensor) -> Value: ...

    def constant(self, values: Any, data_type: str) -> Value: ...

    def copy(self, value: Value) -> Value: ...


Model = TypeVar("Model", bound=Target[Any])


def lower_graph(
    graph: Graph,
    model: Model,
    lowerings: Mapping[str, Callable[[Model, NodeCall[Value]], Value | list[Value]]],
    lack: str,
    fusions: Iterable[tuple[Node, Callable[[Model, NodeCall[Value]], Value | list[Value]]]] = (),
) -> dict[str, Value]:
    """Add what the outputs depend on, and return them. `lack` words the refusal of an operator with no lowering.

    A fusion is a node, with a lowering of its own, that stands in for the node with the same outputs.
    """
    tensors, values, taken = descriptors_or_decline(graph), dict[str, Value](), set[Value]()
    fused = {node.outputs: (node, lower) for node, lower in fusions}
    plan = {node.outputs: fused.get(node.outputs, (node, lowerings.get(node.name))) for node in graph.needed_nodes}
    for node in needed_nodes([node for node, _ in plan.values()], graph.outputs):
        if (lower := plan[node.outputs][1]) is None:
            raise Unsupported(f"{lack} {node.name}")
        for _, name in node.operands():
            if name not in values:
                data, tensor = graph.weights.get(name), tensors[name]
                values[name] = model.feed(name, tensor) if data is None else model.constant(data, tensor.data_type)
                taken.add(values[name])
        result = lower(model, NodeCall(node, graph, values))
        for name, value in zip(node.outputs, result if isinstance(result, list) else [result]):
            # A lowering may have had nothing to do, but each output needs a value of its own.
            values[name] = model.copy(value) if value in taken else value
            taken.add(values[name])
    return {name: values[name] for name in graph.outputs}


def reach(slide: Slide, steps: int) -> int:
    """From the start of the first window to the end of the last."""
    return (steps - 1) * slide.stride + slide.span


def is_same_padding(both: Sequence[Slide], sizes: Sequence[int], steps: Sequence[int]) -> bool:
    """Whether TensorFlow's SAME scheme places these windows."""
    return all(
        count == -(-size // slide.stride) and slide.before == max(reach(slide, count) - size, 0) // 2
        for slide, size, count in zip(both, sizes, steps)
    )


def taps_inside(both: Sequence[Slide], sizes: Sequence[int], steps: Sequence[int]) -> Array:
    """For each window, how many of its taps fall on the image."""

    def along(slide: Slide, size: int, count: int) -> Array:
        starts = slide.position(np.arange(count), 0)
        first, end = (np.clip(-((starts - edge) // slide.dilation), 0, slide.taps) for edge in (0, size))
        return np.asarray(end - first)

    return np.outer(*map(along, both, sizes, steps))
