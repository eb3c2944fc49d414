"""A subgraph of a model with the inputs of one run: what a backend is asked to compute."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from onnx import ModelProto

from ..core.data_types import Array
from ..formats.onnx.importing import ImportedModel, Layer, import_model
from ..formats.onnx.importing.values import Value
from ..graph.model import CaseGraph
from ..graph.program import Node


@dataclass(frozen=True, eq=False)
class Subgraph:
    """Some layers of a model, the values that they are fed, and the outputs that the backend must return."""

    model: ImportedModel
    layers: Sequence[Layer]
    inputs: Mapping[str, Array]
    outputs: Sequence[str]
    # Further outputs that are the model's own inputs or constants, with their values. Only the whole model has them.
    passed_through: Mapping[str, Array] = field(default_factory=dict)

    @cached_property
    def graph(self) -> CaseGraph:
        """The layers as a WebNN graph."""
        return self.model.graph_of(self.layers, self.outputs).bind(self.inputs)

    def onnx(self) -> ModelProto:
        """Return the layers as an ONNX model."""
        return self.model.onnx_of(self.layers, self.outputs)

    @property
    def data(self) -> dict[str, Array]:
        """The inputs and constants that the layers read, by their ONNX names."""
        read = (self.model.values[name] for layer in self.layers for name in layer.inputs)
        return {**self.inputs, **{value.name: value.data for value in read if value.data is not None}}

    def with_data(self, arrays: Mapping[str, Array]) -> "Subgraph":
        """Return the same layers with other values for some inputs or constants.

        Raises InputError if a constant is a setting, such as a shape, and its new value is not valid.
        """
        constants = {name: Value.of(name, x) for name, x in arrays.items() if self.model.values[name].data is not None}
        inputs = {name: arrays.get(name, array) for name, array in self.inputs.items()}
        if not constants:
            passed_through = {name: arrays.get(name, array) for name, array in self.passed_through.items()}
            return replace(self, inputs=inputs, passed_through=passed_through)
        # The WebNN graph's weights may be derived from ONNX's, so the layers are imported again.
        changed = replace(self.model, values={**self.model.values, **constants})
        model = import_model(changed.onnx_of(self.layers, self.outputs))
        return Subgraph(model, model.layers, inputs, self.outputs)

    def steps(self) -> Iterator[tuple[Layer, Node, list[str]]]:
        """Yield each WebNN node in order, with its layer and the operands that no later node reads."""
        needed = set(map(id, self.graph.nodes))
        nodes = [(layer, node) for layer in self.layers for node in layer.nodes if id(node) in needed]
        last_use = {name: node for _, node in nodes for name in _operand_names(node)}
        for layer, node in nodes:
            yield layer, node, [name for name in _operand_names(node) if last_use[name] is node]


def _operand_names(node: Node) -> set[str]:
    return {*node.outputs, *(name for _, name in node.operands())}
