"""The result of an import: the WebNN graph, and which of its nodes each ONNX node became."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from onnx import ModelProto, NodeProto, ValueInfoProto, helper, numpy_helper

from ....core.data_types import Array
from ....graph.model import Graph
from ....graph.program import Node
from .schemas import type_proto
from .values import SampledAxis, Value

_OLDEST_IR_VERSION = 4  # before it, every initializer had to be an input too


@dataclass(frozen=True, slots=True, eq=False)
class Layer:
    """An ONNX node that is computed at run time, with the WebNN nodes that it was translated into."""

    name: str  # the node's name, or else that of its first output
    proto: NodeProto
    inputs: tuple[str, ...]  # the ONNX values that it reads, constants included
    outputs: tuple[str, ...]  # the ONNX values that `nodes` compute
    nodes: tuple[Node, ...]
    ambiguity: str = ""  # a sentence on what ONNX leaves open for this node, if engines may read it in several ways
    sampled_axes: tuple[SampledAxis, ...] = ()  # only a Resize has them

    @property
    def op_type(self) -> str:
        """The name of the ONNX operator."""
        return self.proto.op_type


@dataclass(frozen=True, slots=True, eq=False)
class ImportedModel:
    """An ONNX model and its translation. Any subset of its layers can be made into a graph or a model."""

    graph: Graph
    model: ModelProto  # without initializers, which are in `values`
    layers: Sequence[Layer]
    values: Mapping[str, Value]  # by ONNX name: every input, output, constant and value between layers
    dims: Mapping[str, int]  # the size given to each symbolic dimension

    def inputs_of(self, layers: Sequence[Layer]) -> list[str]:
        """Return the names of the run-time inputs of some layers: the non-constant values that they do not compute."""
        computed = {name for layer in layers for name in layer.outputs}
        read = dict.fromkeys(name for layer in layers for name in layer.inputs)
        return [name for name in read if name not in computed and self.values[name].data is None]

    def graph_of(self, layers: Sequence[Layer], outputs: Sequence[str]) -> Graph:
        """Return some layers as a WebNN graph with these outputs."""
        nodes = [node for layer in layers for node in layer.nodes]
        computed = {name for node in nodes for name in node.outputs}
        read = [name for node in nodes for _, name in node.operands() if name not in computed]
        sources = {name: self.values[name].tensor for name in self.inputs_of(layers)}
        weights = {name: self.graph.weights[name] for name in read if name in self.graph.constants}
        return Graph(sources | {name: self.graph.sources[name] for name in weights}, weights, nodes, tuple(outputs))

    def onnx_of(self, layers: Sequence[Layer], outputs: Sequence[str]) -> ModelProto:
        """Return some layers as an ONNX model of the original nodes, with fixed shapes and the constants they read."""
        model = self._without_constants(layers, outputs)
        for name, data in self._constants_of(layers, outputs).items():
            model.graph.initializer.append(numpy_helper.from_array(data, name))
        return model

    def serialized(self, layers: Sequence[Layer], outputs: Sequence[str]) -> bytes:
        """Return the bytes of `onnx_of`, using less memory.

        Constants are serialized one at a time. That works because protobuf merges concatenated messages.
        """
        stream = io.BytesIO()
        stream.write(self._without_constants(layers, outputs).SerializeToString())
        for name, data in self._constants_of(layers, outputs).items():
            part = ModelProto()
            part.graph.initializer.append(numpy_helper.from_array(data, name))
            stream.write(part.SerializeToString())
        return stream.getvalue()

    def _constants_of(self, layers: Sequence[Layer], outputs: Sequence[str]) -> dict[str, Array]:
        names = [*(name for layer in layers for name in layer.inputs), *outputs]
        # A node may have a folded output beside computed ones, as Dropout's mask is. The node still defines it.
        defined = {name for layer in layers for name in layer.proto.output}
        return {name: data for name in names if name not in defined and (data := self.values[name].data) is not None}

    def _without_constants(self, layers: Sequence[Layer], outputs: Sequence[str]) -> ModelProto:
        model = ModelProto(ir_version=max(self.model.ir_version, _OLDEST_IR_VERSION))
        model.opset_import.extend(self.model.opset_import)
        model.graph.name = "layers"
        model.graph.node.extend(layer.proto for layer in layers)
        computed = {name for layer in layers for name in layer.outputs}
        passed_on = [name for name in outputs if name not in computed and self.values[name].data is None]
        model.graph.input.extend(map(self._info, dict.fromkeys([*self.inputs_of(layers), *passed_on])))
        model.graph.output.extend(map(self._info, outputs))
        return model

    def _info(self, name: str) -> ValueInfoProto:
        return helper.make_value_info(name, type_proto(self.values[name]))
