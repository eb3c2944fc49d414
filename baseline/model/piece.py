"""Some layers of a model with the data of one run: what a backend is asked to compute."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from onnx import ModelProto

from ..core.data_types import Array
from ..formats.onnx.importing import ImportedModel, Layer, import_model
from ..formats.onnx.importing.values import Value
from ..graph.model import CaseGraph
from ..graph.program import Node


@dataclass(frozen=True, eq=False)
class Piece:
    model: ImportedModel
    layers: Sequence[Layer]
    inputs: Mapping[str, Array]
    outputs: Sequence[str]

    @cached_property
    def graph(self) -> CaseGraph:
        return self.model.graph_of(self.layers, self.outputs).bind(self.inputs)

    def onnx(self) -> ModelProto:
        return self.model.onnx_of(self.layers, self.outputs)

    @property
    def data(self) -> dict[str, Array]:
        """The inputs and constants, by ONNX's names."""
        read = (self.model.values[name] for layer in self.layers for name in layer.inputs)
        return {**self.inputs, **{value.name: value.data for value in read if value.data is not None}}

    def with_data(self, arrays: Mapping[str, Array]) -> "Piece":
        inputs = {name: arrays.get(name, array) for name, array in self.inputs.items()}
        constants = {name: Value.of(name, array) for name, array in arrays.items() if name not in inputs}
        if not constants:
            return replace(self, inputs=inputs)
        # The graph's weights may be derived from ONNX's, so they are derived again.
        changed = replace(self.model, values={**self.model.values, **constants})
        model = import_model(changed.onnx_of(self.layers, self.outputs))
        return Piece(model, model.layers, inputs, self.outputs)

    def steps(self) -> Iterator[tuple[Layer, Node, list[str]]]:
        """Each node in order, with the operands that no later node reads."""
        needed = set(map(id, self.graph.nodes))
        nodes = [(layer, node) for layer in self.layers for node in layer.nodes if id(node) in needed]
        last = {name: node for _, node in nodes for name in _names(node)}
        for layer, node in nodes:
            yield layer, node, [name for name in _names(node) if last[name] is node]


def _names(node: Node) -> set[str]:
    return {*node.outputs, *(name for _, name in node.operands())}
