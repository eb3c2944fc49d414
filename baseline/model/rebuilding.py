"""Rebuilding blamed layers from only what defines their computation, so that a finding holds nothing else.

No part of the user's file is copied. A new node gets its operator, names and attribute values. An `If` is replaced by
the branch that it takes, and that branch's weights become ordinary constants, which can then be anonymized.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import onnx
from onnx import GraphProto, NodeProto, helper, numpy_helper

from ..core.data_types import Array
from ..formats.onnx.importing import ImportedModel, Layer, import_model
from ..formats.onnx.importing.values import Value
from .subgraph import Subgraph, imported


def rebuilt(subgraph: Subgraph, keep_ifs: bool = False) -> Subgraph:
    """Return the same computation as a new model.

    `keep_ifs` is for a fault that needs the `If` itself. The branch taken then stays inside a new `If`, whose other
    branch returns zeros.
    """
    builder = _Builder(subgraph.model, keep_ifs)
    nodes = builder.nodes_of(subgraph.model, subgraph.layers, {})
    inputs, outputs = subgraph.model.interface_of(subgraph.layers, subgraph.outputs)
    graph = helper.make_graph(nodes, "layers", inputs, outputs, _initializers(builder.constants))
    return imported(_model_of(graph, subgraph.model, builder.domains), subgraph.inputs)


@dataclass
class _Builder:
    """Makes new nodes for layers, and collects the constants and operator domains that they use."""

    original: ImportedModel
    keep_ifs: bool
    constants: dict[str, Array] = field(default_factory=dict)
    domains: set[str] = field(default_factory=lambda: {""})
    serials: Iterable[int] = field(default_factory=count)

    def nodes_of(self, model: ImportedModel, layers: Sequence[Layer], names: Mapping[str, str]) -> list[NodeProto]:
        """Return new nodes for some layers. `names` renames their tensors."""
        nodes = []
        for layer in layers:
            if layer.op_type == "If":
                nodes += self._branch(model, layer, names)
                continue
            old = layer.proto
            self._add_constants(model, layer.inputs, names)
            self.domains.add(old.domain)
            inputs = [names.get(name, name) for name in old.input]
            # An output that the importer folded or ignored keeps its place, under a name that nothing reads.
            outputs = [names.get(x, x) if x in layer.outputs else x and self._fresh_name() for x in old.output]
            node = helper.make_node(old.op_type, inputs, outputs, None if names else old.name, domain=old.domain)
            for attribute in old.attribute:
                if not attribute.name.startswith("__"):  # ONNX lets tools keep anything under such names
                    value = helper.get_attribute_value(attribute)
                    node.attribute.append(helper.make_attribute(attribute.name, value, attr_type=attribute.type))
            nodes.append(node)
        return nodes

    def _add_constants(self, model: ImportedModel, read: Iterable[str], names: Mapping[str, str]) -> None:
        self.constants |= {names.get(x, x): data for x in read if (data := model.values[x].data) is not None}

    def _fresh_name(self) -> str:
        return next(name for i in self.serials if (name := f"t{i}") not in self.original.values)

    def _branch(self, model: ImportedModel, layer: Layer, names: Mapping[str, str]) -> list[NodeProto]:
        """Return new nodes for the branch that an `If` takes."""
        condition = model.values[layer.proto.input[0]]
        taken, other = ("then_branch", "else_branch")[:: 1 if np.all(condition.data) else -1]
        branch = next(attribute.g for attribute in layer.proto.attribute if attribute.name == taken)
        results = {name: info.name for name, info in zip(layer.proto.output, branch.output) if name in layer.outputs}
        inner = _import_branch(model, layer, branch, {result: model.values[name] for name, result in results.items()})
        renamed = {x: names.get(x, x) if x in layer.inputs else self._fresh_name() for x in inner.values}
        nodes = self.nodes_of(inner, inner.layers, renamed)
        outputs = [names.get(name, name) for name in results]
        copies = [self._fresh_name() for _ in results] if self.keep_ifs else outputs
        nodes += [helper.make_node("Identity", [renamed[x]], [copy]) for x, copy in zip(results.values(), copies)]
        if not self.keep_ifs:
            return nodes
        self._add_constants(model, [condition.name], names)
        values = [model.values[name] for name in results]
        zeros = {self._fresh_name(): np.zeros(value.shape, value.dtype) for value in values}
        fills = [helper.make_node("Constant", [], [x], value=numpy_helper.from_array(a)) for x, a in zeros.items()]
        node = helper.make_node("If", [names.get(condition.name, condition.name)], outputs)
        for name, body, ends in ((taken, nodes, copies), (other, fills, list(zeros))):
            node.attribute.append(
                helper.make_attribute(name, helper.make_graph(body, name, [], [*map(_info, ends, values)]))
            )
        return [node]


def _import_branch(
    model: ImportedModel, layer: Layer, branch: GraphProto, results: Mapping[str, Value]
) -> ImportedModel:
    """Import a branch as a model of its own, which folds its constant nodes and drops its unused ones."""
    read = [model.values[name] for name in layer.inputs]
    inputs = [_info(value.name, value) for value in read if value.data is None]
    outer = _initializers({value.name: value.data for value in read if value.data is not None})
    outputs = [_info(name, value) for name, value in results.items()]
    graph = helper.make_graph(branch.node, "branch", inputs, outputs, [*outer, *branch.initializer])
    return import_model(_model_of(graph, model, {entry.domain for entry in model.model.opset_import}))


def _info(name: str, like: Value) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(like.dtype), like.shape)


def _initializers(constants: Mapping[str, Array]) -> list[onnx.TensorProto]:
    return [numpy_helper.from_array(array, name) for name, array in constants.items()]


def _model_of(graph: GraphProto, original: ImportedModel, domains: set[str]) -> onnx.ModelProto:
    used = [entry for entry in original.model.opset_import if entry.domain in {*domains, "ai.onnx"}]
    opsets = [helper.make_opsetid(entry.domain, entry.version) for entry in used]
    return helper.make_model(graph, opset_imports=opsets, ir_version=original.model.ir_version)
