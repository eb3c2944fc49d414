"""Importing a whole ONNX model: translating its nodes in order, and reporting all refused nodes in one error."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from onnx import ModelProto, NodeProto

from ....core.data_types import DATA_TYPES
from ....core.tensor import Tensor
from ....graph.model import Graph
from ....graph.program import Node, needed_nodes
from ....ops import OPERATORS
from ....support.errors import InputError, brief
from .dimensions import resolve_inputs
from .emitter import Emitter
from .imported_model import ImportedModel, Layer
from .limits import MemoryBudget
from .reading import domain_of, opsets_of, read_model
from .schemas import check_node, inferred_outputs
from .translating import check_operator, live_nodes, names_read, translate
from .values import Refusal, Value, refuse_unless

Source = str | os.PathLike[str] | ModelProto


def load_onnx(
    path: Source, dims: Mapping[str, int] | None = None, *, inputs: Mapping[str, ArrayLike] | None = None
) -> Graph:
    """Import an ONNX model as a graph of WebNN operators, which the reference computes exactly.

    Args:
        path: The model's file, or an `onnx.ModelProto`. A model with external data must be given by its path.
        dims: The size of each symbolic dimension, by name. A dimension without a name is called "INPUT:AXIS".
        inputs: Sample input arrays, by name. Their shapes give the sizes that `dims` does not; their values are unused.

    Returns:
        A graph with fixed shapes, whose inputs and outputs have the model's own names. Tensors of type bool are uint8.

    Raises:
        InputError: The file is unreadable, damaged or too large, a dimension has no size, or WebNN cannot express
            some nodes. The message lists all such nodes.
    """
    return import_model(path, dims, inputs=inputs).graph


def import_model(
    path: Source, dims: Mapping[str, int] | None = None, *, inputs: Mapping[str, ArrayLike] | None = None
) -> ImportedModel:
    """Translate an ONNX model into a WebNN graph, and record which WebNN nodes each ONNX node became."""
    source, budget = path if isinstance(path, ModelProto) else Path(path), MemoryBudget()
    try:
        model, weights = read_model(source, budget)
        arrays = {name: np.asarray(array) for name, array in (inputs or {}).items()}
        declared, sizes = resolve_inputs(model.graph.input, dims or {}, arrays)
        constants = [Value.of(name, data) for name, data in weights.items()]
        return _Import(model, declared, constants, budget).run(sizes)
    except InputError as error:
        raise InputError(f"{source}: {error}" if isinstance(source, Path) else str(error)) from None


class _Import:
    """The state of one import: the values defined so far, the layers, and the refused nodes."""

    def __init__(self, model: ModelProto, inputs: list[Value], constants: list[Value], budget: MemoryBudget) -> None:
        self.model, self.opsets = model, opsets_of(model)
        self.inputs = [value for value in inputs if value.data is None]
        self.outputs = list(dict.fromkeys(info.name for info in model.graph.output))
        self.scope = {value.name: value for value in (*inputs, *constants)}
        self.nodes, self.read = live_nodes(model.graph.node, self.outputs)
        self.emit = Emitter([*self.scope, *(name for node in model.graph.node for name in node.output)], budget)
        self.layers: list[Layer] = []
        self.refused = defaultdict[tuple[str, str], list[str]](list)  # nodes' names, by operator and reason

    def run(self, dims: Mapping[str, int]) -> ImportedModel:
        """Translate every needed node. Raises InputError with a list of all that were refused."""
        self._check_order()
        for value in self.inputs:
            if value.name in self.read and value.data_type not in DATA_TYPES:
                self.refused["input", f"WebNN has no {value.data_type}"].append(value.name)
        for node in self.nodes:
            self._add(node)
        copies = {name: copy for name in self.outputs if (copy := self._copy_of_source(name))}
        if self.refused:
            raise InputError(self._refusals())
        layers = self._needed_layers()
        kept = {*self.outputs, *(name for layer in layers for name in (*layer.inputs, *layer.outputs))}
        kept.update(value.name for value in self.inputs)
        values = {name: value for name, value in self.scope.items() if name in kept}
        return ImportedModel(self._graph(layers, copies), self.model, layers, values, dims)

    def _check_order(self) -> None:
        """Raise InputError unless every value is defined exactly once, before it is read."""
        defined = set(self.scope)
        for node in self.model.graph.node:
            for name in names_read(node):
                if name not in defined:
                    raise InputError(f"node {brief(_name_of(node))} reads {brief(name)} before anything defines it")
            for name in filter(None, node.output):
                if name in defined:
                    raise InputError(f"{brief(name)} is defined twice")
                defined.add(name)
        for name in self.outputs:
            if name not in defined:
                raise InputError(f"nothing defines the output {brief(name)}")

    def _add(self, node: NodeProto) -> None:
        """Translate one node into a layer or into constants, or note why it is refused."""
        inputs = names_read(node)
        has_inputs = all(name in self.scope for name in inputs)  # a refused node may leave their shapes unknown
        self.emit.start(next(filter(None, node.output)))
        try:
            check_node(node, self.opsets)
            if not has_inputs:
                return check_operator(node, self.opsets)
            results = translate(self.emit, node, self.scope, self.opsets, self.read)
        except Refusal as refusal:
            operator = ".".join(filter(None, (domain_of(node), node.op_type)))
            self.refused[operator, str(refusal)].append(_name_of(node))
            if has_inputs:
                self.scope |= inferred_outputs(node, [self.scope.get(name) for name in node.input], self.opsets)
            return None
        except InputError as error:
            raise InputError(f"node {brief(_name_of(node))}: {error}") from None
        self.scope |= {name: replace(value, name=name) for name, value in results.items()}
        computed = {name: value for name, value in results.items() if value.data is None}
        if computed:
            notes = self.emit.ambiguity, tuple(self.emit.sampled_axes)
            self.layers.append(
                Layer(_name_of(node), node, tuple(inputs), tuple(computed), self._named(computed), *notes)
            )
        return None

    def _named(self, results: Mapping[str, Value]) -> tuple[Node, ...]:
        """Return the current layer's WebNN nodes, with their results renamed to the ONNX node's outputs."""
        nodes, names = self.emit.nodes, dict[str, str]()
        own = {name for node in nodes for name in node.outputs}
        for name, value in results.items():
            if value.name in own and value.name not in names:
                names[value.name] = name
            else:
                nodes.append(Node("identity", {"input": value.name}, (name,)))
        return tuple(needed_nodes([node.renamed(lambda name: names.get(name, name)) for node in nodes], results))

    def _copy_of_source(self, output: str) -> Node | None:
        """Return an identity node for an output that is an input or a constant, which WebNN cannot return directly."""
        value = self.scope.get(output)
        if value is None or (value.data is None and value not in self.inputs):
            return None
        self.emit.start(output)
        try:
            refuse_unless(value.data_type in OPERATORS["identity"].limits["input"].data_types, f"it is {value.dtype}")
            self.emit.record(OPERATORS["identity"], {"input": value}, [replace(value, name=self.emit.fresh_name())])
        except Refusal as refusal:
            self.refused["output", str(refusal)].append(output)
            return None
        return self.emit.nodes[0]

    def _needed_layers(self) -> list[Layer]:
        """Return the layers that the outputs depend on. A layer is not needed if only its shape was read."""
        read, needed = set(self.outputs), []
        for layer in reversed(self.layers):
            if not read.isdisjoint(layer.outputs):
                needed.append(layer)
                read.update(layer.inputs)
        return needed[::-1]

    def _graph(self, layers: Sequence[Layer], copies: Mapping[str, Node]) -> Graph:
        """Return the validated graph of these layers. `copies` holds the nodes from `_copy_of_source`."""
        nodes = [node for layer in layers for node in layer.nodes] + list(copies.values())
        read = {name for node in nodes for _, name in node.operands()}
        constants = [value for value in self.emit.constants.values() if value.name in read]
        weights = {value.name: value.tensor.data for value in constants}
        usable = [value for value in (*self.inputs, *constants) if value.data_type in DATA_TYPES]
        sources = {value.name: Tensor(value.data_type, value.shape) for value in usable}
        outputs = tuple(copies[name].outputs[0] if name in copies else name for name in self.outputs)
        graph = Graph(sources, weights, nodes, outputs, {copy.outputs[0]: name for name, copy in copies.items()})
        try:
            graph.validate()
        except TypeError as error:
            raise InputError(str(error)) from None
        return graph

    def _refusals(self) -> str:
        lines = ["these parts of the model cannot be imported:"]
        for (kind, reason), places in self.refused.items():
            others = f" and {len(places) - 1} more" if places[1:] else ""
            lines.append(f"  {brief(kind)[1:-1]} {brief(places[0])}{others}: {reason}")
        return "\n".join(lines)


def _name_of(node: NodeProto) -> str:
    return node.name or next(filter(None, node.output), "")
