"""The result of an import: the WebNN graph, and which of its nodes each ONNX node became."""

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TypeAlias

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from ....core.data_types import Array
from ....core.tensor import Tensor
from ....graph.model import Graph
from ....graph.program import Node
from ....support.chunks import Chunks, bytes_of
from .column_blocks import in_column_blocks
from .translating import live_nodes
from .values import SampledAxis, Value

NodeEvaluator: TypeAlias = Callable[[Node, Mapping[str, Tensor]], Sequence[Array]]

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
    # Only a model that was traced on its inputs has layers with these two.
    refusal: str = ""  # why WebNN cannot express the node; it then has no `nodes`
    settings: tuple[str, ...] = ()  # run-time inputs, such as a shape, that `nodes` hold as constants

    @property
    def op_type(self) -> str:
        """The name of the ONNX operator."""
        return self.proto.op_type

    def compute(self, operand: Callable[[str], Array], evaluate: NodeEvaluator) -> dict[str, Array]:
        """Evaluate the WebNN nodes, and return the layer's outputs. `operand` gives each input and constant."""
        live: dict[str, Tensor] = {}
        operand = cache(operand)  # it may compute a deferred constant, or read a file
        nodes = in_column_blocks(self.nodes, lambda name: operand(name).shape)
        last_use = {name: node for node in nodes for _, name in node.operands()}
        for node in nodes:
            read = {name for _, name in node.operands()}
            live |= {name: Tensor.of(operand(name)) for name in read - live.keys()}
            try:
                live |= zip(node.outputs, map(Tensor.of, evaluate(node, live)))
            except IndexError as error:
                raise IndexError(f"layer {self.name!r}: {error}") from None
            for name in read.difference(self.outputs):
                if last_use[name] is node:
                    del live[name]
        return {name: live[name].data for name in self.outputs}


@dataclass(frozen=True, slots=True, eq=False)
class ImportedModel:
    """An ONNX model and its translation. Any subset of its layers can be made into a graph or a model."""

    graph: Graph
    model: ModelProto  # without initializers, which are in `values`
    layers: Sequence[Layer]
    values: Mapping[str, Value]  # by ONNX name: every input, output, constant and value between layers
    dims: Mapping[str, int]  # the size given to each symbolic dimension
    initializers: Mapping[str, Array]
    # The shapes that an engine is told, with a name for each size that is not fixed. Only a traced model has these.
    symbolic_shapes: Mapping[str, Sequence[int | str]] = field(default_factory=dict)
    # The run-time values on which the translation rests: settings, conditions, and outputs of layers with a refusal.
    traced: Mapping[str, Array] = field(default_factory=dict)
    traced_outputs: Mapping[str, Array] | None = None  # the reference's, if the trace had to run the model
    control_flow: Sequence[str] = ()  # the If and Loop nodes that the inputs steer; their taken nodes are layers

    def needed_inputs(self) -> list[str]:
        """Return the names of the model's inputs that its outputs depend on, if only through their shapes."""
        read = live_nodes(self.model.graph.node, [info.name for info in self.model.graph.output])[1]
        return [info.name for info in self.model.graph.input if info.name in read]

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
        weights = {name: self.graph.weights[name] for name in dict.fromkeys(read) if name in self.graph.constants}
        return Graph(sources | {name: self.graph.sources[name] for name in weights}, weights, nodes, tuple(outputs))

    def onnx_of(self, layers: Sequence[Layer], outputs: Sequence[str]) -> ModelProto:
        """Return some layers as an ONNX model of the original nodes, with the constants that they read."""
        model = self._without_constants(layers, outputs)
        for name, data in self._constants_of(layers, outputs).items():
            model.graph.initializer.append(numpy_helper.from_array(data, name))
        return model

    def serialized(self, layers: Sequence[Layer], outputs: Sequence[str], fed: Collection[str] = ()) -> Chunks:
        """Return the bytes of `onnx_of`, using less memory. The constants named in `fed` become inputs."""
        model, constants = self._without_constants(layers, outputs), self._constants_of(layers, outputs)
        model.graph.input.extend(map(self.info, fed))
        return _with_initializers(model, {name: data for name, data in constants.items() if name not in fed})

    def serialized_original(self, outputs: Sequence[str]) -> Chunks:
        """Return the bytes of the model as its user runs it, with its shape arithmetic and control flow."""
        source, model = self.model.graph, self._empty_model()
        nodes, read = live_nodes(source.node, [info.name for info in source.output])
        model.graph.node.extend(nodes)
        model.graph.input.extend(info for info in source.input if info.name in read)
        declared = {info.name: info for info in source.output if info.HasField("type")}
        model.graph.output.extend(declared.get(name) or self.info(name, with_sizes=False) for name in outputs)
        model.graph.value_info.extend(info for info in source.value_info if info.name in read)
        return _with_initializers(model, {name: data for name, data in self.initializers.items() if name in read})

    def _constants_of(self, layers: Sequence[Layer], outputs: Sequence[str]) -> dict[str, Array]:
        names = [*(name for layer in layers for name in layer.inputs), *outputs]
        # A node may have a folded output beside computed ones, as Dropout's mask is. The node still defines it.
        defined = {name for layer in layers for name in layer.proto.output}
        return {name: data for name in names if name not in defined and (data := self.values[name].data) is not None}

    def _empty_model(self) -> ModelProto:
        model = ModelProto(ir_version=max(self.model.ir_version, _OLDEST_IR_VERSION))
        model.opset_import.extend(self.model.opset_import)
        model.graph.name = "layers"
        return model

    def _without_constants(self, layers: Sequence[Layer], outputs: Sequence[str]) -> ModelProto:
        model = self._empty_model()
        model.graph.node.extend(layer.proto for layer in layers)
        inputs, results = self.interface_of(layers, outputs)
        model.graph.input.extend(inputs)
        model.graph.output.extend(results)
        return model

    def interface_of(
        self, layers: Sequence[Layer], outputs: Sequence[str]
    ) -> tuple[list[ValueInfoProto], list[ValueInfoProto]]:
        """Return the declarations of the inputs and outputs of some layers. Sizes that can vary are left open."""
        computed = {name for layer in layers for name in layer.outputs}
        passed_on = [name for name in outputs if name not in computed and self.values[name].data is None]
        inputs = dict.fromkeys([*self.inputs_of(layers), *passed_on])
        is_fixed = self.symbolic_shapes.keys().isdisjoint([*inputs, *outputs])
        is_fixed &= not any(layer.refusal or layer.settings for layer in layers)
        return list(map(self.info, inputs)), [self.info(name, with_sizes=is_fixed) for name in outputs]

    def info(self, name: str, with_sizes: bool = True) -> ValueInfoProto:
        """Return the declaration of a value's type and shape. Without sizes, it gives only the shape's rank."""
        value = self.values[name]
        shape = self.symbolic_shapes.get(name, value.shape) if with_sizes else [None] * value.rank
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), shape)


def _with_initializers(model: ModelProto, constants: Mapping[str, Array]) -> Chunks:
    """Serialize a model with these constants, without copying them. Protobuf merges concatenated messages."""
    parts: list[bytes | memoryview] = [model.SerializeToString()]
    for name, data in constants.items():
        if data.dtype.kind in "biuf" and data.dtype.isbuiltin == 1 and sys.byteorder == "little":
            raw = bytes_of(data)
            tensor = TensorProto(name=name, data_type=helper.np_dtype_to_tensor_dtype(data.dtype), dims=data.shape)
            head = tensor.SerializeToString() + _field_start(TensorProto.RAW_DATA_FIELD_NUMBER, len(raw))
        else:
            head, raw = numpy_helper.from_array(data, name).SerializeToString(), memoryview(b"")
        for number in (GraphProto.INITIALIZER_FIELD_NUMBER, ModelProto.GRAPH_FIELD_NUMBER):
            head = _field_start(number, len(head) + len(raw)) + head
        parts += [head, raw]
    return parts


def _field_start(number: int, length: int) -> bytes:
    """Return protobuf's encoding of the start of a field that holds `length` bytes. `number` must be below 16."""
    groups = [length >> shift & 127 for shift in range(0, length.bit_length() or 1, 7)]
    return bytes([number << 3 | 2, *(group | 128 for group in groups[:-1]), groups[-1]])
