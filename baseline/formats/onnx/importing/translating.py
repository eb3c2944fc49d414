"""Translating one ONNX node: by its converter, by inlining its function body, or by computing it on constants."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from onnx import NodeProto

from ....support.errors import brief
from . import operators, schemas  # noqa: F401 (importing `operators` fills the table)
from .converters import converter_of
from .emitter import Emitter
from .reading import opsets_of, subgraphs, to_array
from .values import Refusal, Value, number, refuse_unless

Scope = dict[str, Value]

# Converters assume that a node fits its schema. A node that does not makes them raise one of these.
_MALFORMED = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError)


def names_read(node: NodeProto) -> list[str]:
    """Return the names of a node's inputs, and of the outer values that its subgraphs read."""
    names = [name for name in node.input if name]
    for graph in subgraphs(node):
        own = {item.name for item in (*graph.input, *graph.initializer)} | {n for i in graph.node for n in i.output}
        inner = [name for inner in graph.node for name in names_read(inner)] + [info.name for info in graph.output]
        names += [name for name in inner if name not in own]
    return list(dict.fromkeys(names))


def live_nodes(nodes: Sequence[NodeProto], outputs: Iterable[str]) -> tuple[list[NodeProto], set[str]]:
    """Return the nodes that the outputs depend on, and the names of those outputs and of all that the nodes read."""
    read, live = set(outputs), []
    for node in reversed(nodes):
        if not read.isdisjoint(node.output):
            live.append(node)
            read.update(names_read(node))
    return live[::-1], read


def check_operator(node: NodeProto, opsets: Mapping[str, int]) -> None:
    """Raise Refusal if a node's operator or attributes cannot be translated, whatever its inputs are."""
    schema = schemas.schema_of(node, opsets)
    converter = converter_of(node)
    if converter is None:
        refuse_unless(schemas.has_body(schema) or (schema and node.op_type == "If"), "WebNN has no such operator")
        return
    defaults = schemas.default_attributes(schema)
    for attribute in node.attribute:
        if attribute.name not in converter.parameters:
            value = schemas.attribute_value(attribute)
            is_default = attribute.name in defaults and value == schemas.attribute_value(defaults[attribute.name])
            refuse_unless(is_default, f"WebNN cannot express {attribute.name}={brief(value, 40)}")


def translate(emit: Emitter, node: NodeProto, scope: Scope, opsets: Mapping[str, int], read: Collection[str]) -> Scope:
    """Emit the WebNN nodes of an ONNX node, and return its outputs by name. Those not in `read` may be missing."""
    inputs = [scope.get(name) for name in node.input]
    wanted = [name in read for name in node.output]
    try:
        results = _converted(emit, node, inputs, wanted, scope, opsets)
    except (Refusal, *_MALFORMED) as error:
        if not schemas.is_foldable(node, inputs):
            raise Refusal(str(error)) from error
        try:
            results = schemas.folded_outputs(emit, node, inputs, opsets)
        except Refusal:
            raise Refusal(str(error)) from error
    outputs = {name: value for name, value in zip(node.output, results) if name and value}
    for i, name in enumerate(node.output):
        refuse_unless(name in outputs or not wanted[i], f"WebNN cannot give its output {i}")
    return outputs


def _converted(
    emit: Emitter,
    node: NodeProto,
    inputs: list[Value | None],
    wanted: list[bool],
    scope: Scope,
    opsets: Mapping[str, int],
) -> Sequence[Value | None]:
    """Translate a node by its converter, by the branch that an If takes, or by its function body."""
    check_operator(node, opsets)
    schema = schemas.schema_of(node, opsets)
    attributes = schemas.default_attributes(schema) | {attribute.name: attribute for attribute in node.attribute}
    if converter := converter_of(node):
        keywords: dict[str, Any] = {name: schemas.attribute_value(item) for name, item in attributes.items()}
        keywords |= {"version": schema.since_version if schema else 1, "wanted": wanted}
        return converter(emit, inputs, keywords)
    if node.op_type == "If":
        branch = attributes["then_branch" if number(scope[node.input[0]]) else "else_branch"].g
        own = {tensor.name: emit.constant(to_array(tensor)) for tensor in branch.initializer}
        return _inlined(emit, branch.node, scope | own, opsets, [info.name for info in branch.output], wanted)
    body = schemas.function_body(schema, node, inputs, opsets[""])
    arguments = {name: value for name, value in zip(body.input, inputs) if value}
    return _inlined(emit, body.node, arguments, {**opsets, **opsets_of(body)}, body.output, wanted)


def _inlined(
    emit: Emitter,
    nodes: Sequence[NodeProto],
    scope: Scope,
    opsets: Mapping[str, int],
    outputs: Sequence[str],
    wanted: Sequence[bool],
) -> list[Value | None]:
    """Translate the nodes of a branch or function body, and return its outputs."""
    live, read = live_nodes(nodes, [name for name, is_wanted in zip(outputs, wanted) if is_wanted])
    for node in live:
        try:
            scope |= translate(emit, node, scope, opsets, read)
        except Refusal as refusal:
            raise Refusal(f"it needs {node.op_type}: {refusal}") from refusal
    return [scope.get(name) for name in outputs]
