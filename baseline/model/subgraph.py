"""A subgraph of a model with the inputs of one run: what a backend is asked to compute."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from onnx import ModelProto

from ..core.data_types import Array
from ..formats.onnx.importing import ImportedModel, Layer
from ..formats.onnx.importing.column_blocks import in_column_blocks
from ..formats.onnx.importing.values import Value
from ..graph.model import CaseGraph
from ..graph.program import Node
from .tracing import trace_model


@dataclass(frozen=True, eq=False)
class Subgraph:
    """Some layers of a model, the values that they are fed, and the outputs that the backend must return."""

    model: ImportedModel
    layers: Sequence[Layer]
    inputs: Mapping[str, Array]
    outputs: Sequence[str]
    # Further outputs that are the model's own inputs or constants, with their values. Only the whole model has them.
    passed_through: Mapping[str, Array] = field(default_factory=dict)
    is_whole: bool = False  # if so, an engine that reads ONNX is sent the user's own graph, with nothing folded

    @property
    def is_translated(self) -> bool:
        """Whether WebNN can express every layer. If not, there is no `graph`, and there are no error bounds."""
        return not any(layer.refusal for layer in self.layers)

    @cached_property
    def graph(self) -> CaseGraph:
        """The layers as a WebNN graph."""
        graph = self.model.graph_of(self.layers, self.outputs)
        return graph.bind({name: array for name, array in self.inputs.items() if name in graph.sources})

    @property
    def settings(self) -> set[str]:
        """The inputs, such as shapes, whose values the translation rests on, so that they cannot be replaced."""
        return {name for layer in self.layers for name in layer.settings}

    def onnx(self) -> ModelProto:
        """Return the layers as an ONNX model."""
        return self.model.onnx_of(self.layers, self.outputs)

    @property
    def data(self) -> dict[str, Array]:
        """The inputs and constants that the layers read, by their ONNX names."""
        read = (self.model.values[name] for layer in self.layers for name in layer.inputs)
        return {**self.inputs, **{value.name: value.data for value in read if value.data is not None}}

    def with_data(self, arrays: Mapping[str, Array]) -> "Subgraph":
        """Return the same layers with other values for some inputs or constants. Its `settings` stay as they are.

        Raises InputError if a constant is a setting, such as a shape, and its new value is not valid.
        """
        settings = self.settings
        arrays = {name: array for name, array in arrays.items() if name not in settings}
        constants = {name: Value.of(name, x) for name, x in arrays.items() if self.model.values[name].data is not None}
        inputs = {name: arrays.get(name, array) for name, array in self.inputs.items()}
        if not constants:
            passed_through = {name: arrays.get(name, array) for name, array in self.passed_through.items()}
            return replace(self, inputs=inputs, passed_through=passed_through)
        # The WebNN graph's weights may be derived from ONNX's, so the layers are imported again.
        changed = replace(self.model, values={**self.model.values, **constants})
        return imported(changed.onnx_of(self.layers, self.outputs), inputs)

    def steps(self) -> Iterator[tuple[Layer, Node, list[str]]]:
        """Yield each WebNN node in order, with its layer and the operands that no later node reads."""
        needed, tensors = set(map(id, self.graph.nodes)), self.graph.tensors
        own = {layer: [node for node in layer.nodes if id(node) in needed] for layer in self.layers}
        nodes = [(x, node) for x in self.layers for node in in_column_blocks(own[x], lambda name: tensors[name].shape)]
        last_use = {name: node for _, node in nodes for name in _operand_names(node)}
        for layer, node in nodes:
            yield layer, node, [name for name in _operand_names(node) if last_use[name] is node]


def imported(onnx_model: ModelProto, inputs: Mapping[str, Array]) -> Subgraph:
    """Return all the layers of a model that was made from some layers of another, with these inputs."""
    model = trace_model(onnx_model, arrays=inputs).model
    return Subgraph(model, model.layers, inputs, [info.name for info in onnx_model.graph.output])


def _operand_names(node: Node) -> set[str]:
    return {*node.outputs, *(name for _, name in node.operands())}
