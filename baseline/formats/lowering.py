"""What the adapters that build a model share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ..core.data_types import Array, cast_number
from ..core.errors import Unsupported
from ..core.tensor import Tensor
from ..graph.model import CaseGraph
from ..graph.program import Node
from ..ops.window import Slide, slides

Value = TypeVar("Value")  # how an engine's model refers to an operand


@dataclass(frozen=True)
class NodeCall(Generic[Value]):
    """One WebNN node, as a lowering sees it."""

    node: Node
    graph: CaseGraph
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
        name = self.node[parameter]
        return self.graph.inputs[name] if name in self.graph.constants else None

    @property
    def output(self) -> Tensor:
        return self.graph.tensors[self.node.outputs[0]]

    def number(self, option: str) -> float:
        """A float option, cast to the operator's data type as the spec demands."""
        return float(cast_number(self[option], self.output.data_type))


def descriptors_or_decline(graph: CaseGraph) -> dict[str, Tensor]:
    """Every operand's data type and shape, for an adapter whose engine has no WebNN front end to test."""
    try:
        return graph.tensors
    except TypeError:
        raise Unsupported("an invalid graph tests a WebNN front end, which this engine does not have") from None
