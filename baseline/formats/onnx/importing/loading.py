"""Importing a whole ONNX model: translating its nodes in order, and reporting all refused nodes in one error."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from onnx import ModelProto, NodeProto

from ....core.data_types import Array
from ....core.tensor import Tensor
from ....graph.model import Graph
from ....graph.program import Node, needed_nodes
from ....ops import OPERATORS
from ....support.errors import InputError, brief
from .deferred import Weights
from .dimensions import resolve_inputs
from .emitter import Emitter
from .imported_model import ImportedModel, Layer
from .limits import MemoryBudget
from .reading import domain_of, opsets_of, read_model
from .schemas import check_node, inferred_outputs
from .translating import Scope, check_operator, live_nodes, names_read, translate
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
    with naming_file(path) as source:
        model, weights = read_model(source, budget := MemoryBudget())
        arrays = {name: np.asarray(array) for name, array in (inputs or {}).items()}
        return Import(model, weights, dims or {}, arrays, budget).run()


@contextmanager
def naming_file(path: Source) -> Iterator[Path | ModelProto]:
    """Give the source as a Path unless it is a model, and put that path before the message of any InputError."""
    source = path if isinstance(path, ModelProto) else Path(path)
    try:
        yield source
    except InputError as error:
        raise InputError(f"{source}: {error}" if isinstance(source, Path) else str(error)) from None


class Import:
    """The state of one import: the values defined so far, the layers, and the refused nodes."""

    def __init__(
        self,
        model: ModelProto,
        weights: Mapping[str, Array],
        dims: Mapping[str, int],
        arrays: Mapping[str, Array],
        budget: MemoryBudget,
    ) -> None:
        self.model, self.weights, self.opsets = model, weights, opsets_of(model)
        self.declared, self.dims = resolve_inputs(model.graph.input, dims, arrays)
        self.inputs = [value for value in self.declared if value.data is None]
        self.outputs = list(dict.fromkeys(info.name for info in model.graph.output))
        self.scope = {value.name: value for value in self.declared} | {n: Value.of(n, x) for n, x in weights.items()}
        self.nodes, self.read = live_nodes(model.graph.node, self.outputs)
        self.emit = Emitter([*self.scope, *(name for node in model.graph.node for name in node.output)], budget)
        self.layers: list[Layer] = []
        self._refused = defaultdict[tuple[str, str], list[str]](list)  # nodes' names, by operator and reason
        self._check_order()

    def run(self) -> ImportedModel:
        """Translate every needed node. Raises InputError with a list of all that were refused."""
        for value in self.inputs:
            if value.name in self.read and not value.has_webnn_type:
                self._refused["input", f"WebNN has no {value.data_type}"].append(value.name)
        for node in self.nodes:
            self._add(node)
        copies = self.copies_of_sources()
        if self._refused:
            raise InputError(self._refusals())
        return self.result(self.needed_layers(self.outputs), copies)

    def result(self, layers: Sequence[Layer], copies: Mapping[str, Node]) -> ImportedModel:
        """Return the model of these layers. `copies` comes from `copies_of_sources`."""
        kept = {*self.outputs, *(name for layer in layers for name in (*layer.inputs, *layer.outputs))}
        kept.update(value.name for value in self.declared)
        values = {name: value for name, value in self.scope.items() if name in kept}
        return ImportedModel(self.graph(layers, copies), self.model, layers, values, self.dims, self.weights)

    def _check_order(self) -> None:
        """Raise InputError unless every value is defined exactly once, before it is read."""
        defined = set(self.scope)
        for node in self.model.graph.node:
            for name in names_read(node):
                if name not in defined:
                    raise InputError(f"node {brief(name_of(node))} reads {brief(name)} before anything defines it")
            for name in filter(None, node.output):
                if name in defined:
                    raise InputError(f"{brief(name)} is defined twice")
                defined.add(name)
        for name in self.outputs:
            if name not in defined:
                raise InputError(f"nothing defines the output {brief(name)}")

    def _add(self, node: NodeProto) -> None:
        """Translate one node into a layer or into constants, or note why it is refused."""
        has_inputs = all(name in self.scope for name in names_read(node))  # a refused node may leave them unknown
        try:
            if has_inputs:
                self.define(node, self.translated(node, self.scope))
            else:
                check_node(node, self.opsets)
                check_operator(node, self.opsets)
        except Refusal as refusal:
            operator = ".".join(filter(None, (domain_of(node), node.op_type)))
            self._refused[operator, str(refusal)].append(name_of(node))
            if has_inputs:
                self.scope |= inferred_outputs(node, [self.scope.get(name) for name in node.input], self.opsets)

    def translated(self, node: NodeProto, scope: Scope) -> Scope:
        """Emit the WebNN nodes of a node that reads from `scope`, and return its outputs. May raise Refusal."""
        self.emit.start(next(filter(None, node.output)))
        try:
            check_node(node, self.opsets)
            return translate(self.emit, node, scope, self.opsets, self.read)
        except InputError as error:
            raise InputError(f"node {brief(name_of(node))}: {error}") from None

    def define(self, node: NodeProto, results: Scope, settings: tuple[str, ...] = ()) -> None:
        """Record the outputs of the node that was just translated, and a layer for those that are not constants."""
        self.scope |= {name: replace(value, name=name) for name, value in results.items()}
        if computed := {name: value for name, value in results.items() if value.data is None}:
            parts = name_of(node), node, tuple(names_read(node)), tuple(computed), self._named(computed)
            self.layers.append(Layer(*parts, self.emit.ambiguity, tuple(self.emit.sampled_axes), settings=settings))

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

    def copies_of_sources(self) -> dict[str, Node]:
        """Return an identity node for each output that is an input or a constant, which WebNN cannot return."""
        return {name: copy for name in self.outputs if (copy := self._copy_of_source(name))}

    def _copy_of_source(self, output: str) -> Node | None:
        value = self.scope.get(output)
        if value is None or (value.data is None and value not in self.inputs):
            return None
        self.emit.start(output)
        try:
            limits = OPERATORS["identity"].limits["input"]
            refuse_unless(value.data_type in limits.data_types + limits.extension_types, f"it is {value.dtype}")
            self.emit.copy(value, replace(value, name=self.emit.fresh_name()))
        except Refusal as refusal:
            self._refused["output", str(refusal)].append(output)
            return None
        return self.emit.nodes[0]

    def needed_layers(self, outputs: Iterable[str]) -> list[Layer]:
        """Return the layers that these values depend on. A layer is not needed if only its shape was read."""
        read, needed = set(outputs), []
        for layer in reversed(self.layers):
            if layer.refusal or not read.isdisjoint(layer.outputs):
                needed.append(layer)
                read.update(layer.inputs)
        return needed[::-1]

    def graph(self, layers: Sequence[Layer], copies: Mapping[str, Node]) -> Graph:
        """Return the validated graph of these layers. What they read but do not compute is an input of it."""
        nodes = [node for layer in layers for node in layer.nodes] + list(copies.values())
        read = {name for node in nodes for _, name in node.operands()}
        constants = [value for value in self.emit.constants.values() if value.name in read]
        deferred = {name: each for name, each in self.emit.deferred.items() if name in read}
        weights = Weights({value.name: value.tensor.data for value in constants}, deferred)
        constants += [each.value for each in deferred.values()]
        computed = dict.fromkeys(name for node in nodes for name in node.outputs)
        given = [self.scope[name] for name in sorted(read - computed.keys() - weights.keys())]
        usable = [value for value in (*self.inputs, *given, *constants) if value.has_webnn_type]
        sources = {value.name: Tensor(value.data_type, value.shape) for value in usable}
        outputs = [copies[name].outputs[0] if name in copies else name for name in self.outputs]
        outputs = [name for name in outputs if name in computed] or list(computed)[-1:]
        graph = Graph(sources, weights, nodes, tuple(outputs), {copy.outputs[0]: name for name, copy in copies.items()})
        try:
            if nodes:
                graph.validate()
        except TypeError as error:
            raise InputError(str(error)) from None
        return graph

    def _refusals(self) -> str:
        lines = ["these parts of the model cannot be imported:"]
        for (kind, reason), places in self._refused.items():
            others = f" and {len(places) - 1} more" if places[1:] else ""
            lines.append(f"  {brief(kind)[1:-1]} {brief(places[0])}{others}: {reason}")
        return "\n".join(lines)


def name_of(node: NodeProto) -> str:
    """Return a node's name, or else that of its first output."""
    return node.name or next(filter(None, node.output), "")
