"""Validating a whole graph, and converting it to a program."""

from collections.abc import Collection

from baseline.backends import CaseGraph, Node

from ..program import Descriptor, Instruction, Program
from .table import TABLE, check_limits, convert
from .validator import RULES, Validator


def build(graph: CaseGraph, missing_rule: tuple[Collection[str], str] | None = None) -> Program:
    """Validate the graph and return it as a program. Raise TypeError if the spec says that it is invalid.

    `missing_rule` is a seeded fault: a set of operators, and the name of a rule that they do not enforce.
    """
    graph_validator = Validator("graph", missing_rule)
    descriptors = {name: Descriptor(array.dtype, array.shape) for name, array in graph.inputs.items()}
    for name, descriptor in descriptors.items():
        graph_validator.require(name or name in graph.constants, "input name")
        graph_validator.require_valid_shape(descriptor.shape)
    validators = [Validator(node.name, missing_rule) for node in graph.nodes]
    steps = [_step(node, validator, descriptors) for node, validator in zip(graph.nodes, validators)]
    graph_validator.require(graph.outputs, "output count")
    for name in graph.outputs:
        graph_validator.require(name, "output name")
        graph_validator.require(
            name not in graph.inputs, "constant output" if name in graph.constants else "input output"
        )
    if any(validator.accepted_invalid for validator in [graph_validator, *validators]):
        # Running an invalid graph could allocate without bound. Any outcome other than a TypeError is equally wrong.
        raise RuntimeError("the engine cannot compile a graph that its front end accepted")
    steps = [step for step in steps if step.outputs]
    return Program(dict(graph.inputs), set(graph.constants), descriptors, steps, {name: name for name in graph.outputs})


def _step(node: Node, op: Validator, descriptors: dict[str, Descriptor]) -> Instruction:
    """Validate a node, add its outputs to `descriptors`, and return it as an instruction."""
    operands = {}
    for parameter, entry in TABLE[node.name]["parameters"].items():
        value = node.arguments.get(parameter, entry.get("default"))
        if entry["type"] == "sequence<MLOperand>":
            operands[parameter] = list(value)
            value = [descriptors[name] for name in value]
        elif entry["type"] == "MLOperand":
            operands[parameter] = value
            value = None if value is None else descriptors[value]
        elif value is not None or parameter in node.arguments:
            value = convert(op, value, entry["type"], entry.get("values"))
        op.arguments[parameter] = value
    check_limits(op)
    outputs = RULES[node.name](op) if node.name in RULES else op.first
    outputs = outputs if isinstance(outputs, list) else [outputs]
    for output in outputs:
        op.require_valid_shape(output.shape)
    descriptors.update(zip(node.outputs, outputs))
    options = {key: value for key, value in op.arguments.items() if key not in operands}
    return Instruction(node.name, operands, options, node.outputs)
