"""From a case's graph to a validated program."""

from collections.abc import Collection

from baseline.backends import CaseGraph, Node

from ..program import Descriptor, Instruction, Program
from .check import RULES, Check
from .table import TABLE, check_limits, convert


def build(graph: CaseGraph, missing_rule: tuple[Collection[str], str] | None = None) -> Program:
    """Raises TypeError for a graph that the spec refuses. `missing_rule` is (operators, a rule they do not check)."""
    whole = Check("graph", missing_rule)
    descriptors = {name: Descriptor(array.dtype, array.shape) for name, array in graph.inputs.items()}
    for name, descriptor in descriptors.items():
        whole.require(name or name in graph.constants, "input name")
        whole.dimensions(descriptor.shape)
    checks = [Check(node.name, missing_rule) for node in graph.nodes]
    steps = [_step(node, check, descriptors) for node, check in zip(graph.nodes, checks)]
    whole.require(graph.outputs, "output count")
    for name in graph.outputs:
        whole.require(name, "output name")
        whole.require(name not in graph.inputs, "constant output" if name in graph.constants else "input output")
    if any(check.overlooked for check in [whole, *checks]):
        # Running it could allocate without bound, and any outcome but a TypeError is equally wrong.
        raise RuntimeError("the engine cannot compile a graph that its front end accepted")
    steps = [step for step in steps if step.outputs]
    return Program(dict(graph.inputs), set(graph.constants), descriptors, steps, {name: name for name in graph.outputs})


def _step(node: Node, op: Check, descriptors: dict[str, Descriptor]) -> Instruction:
    """Validate a node, and add its outputs to `descriptors`."""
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
        op.dimensions(output.shape)
    descriptors.update(zip(node.outputs, outputs))
    options = {key: value for key, value in op.arguments.items() if key not in operands}
    return Instruction(node.name, operands, options, node.outputs)
