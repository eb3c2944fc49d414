"""Writing a standalone Python script that shows a failure in pywebnn."""

import textwrap
from collections.abc import Sequence

from ...fixtures.case import Case
from ...graph.model import CaseGraph
from ..interface import Reproducer
from ..python_script import array_source, function_source, script
from .calls import call_arguments, from_doubles, method_name

_START = """\
import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # importing webnn loads ONNX Runtime
import webnn

print("pywebnn", webnn.__version__, flush=True)
context = webnn.ML().create_context(accelerated=False, device_type="cpu")"""
_RUN = """\
def run(feeds):
    results = context.compute(graph, {feeds})
    return {{name: from_doubles(array, outputs[name].data_type) for name, array in results.items()}}"""
_REFUSAL = '''\
"""Exits with 1 if the builder accepts this invalid graph, and with 0 if it refuses it."""

import sys

import numpy as np
from numpy import inf, nan

{start}

print({name!a}, flush=True)
try:
{calls}
except (TypeError, ValueError, OverflowError) as error:
    print("refused:", error)
else:
    sys.exit("the invalid graph was accepted")
'''


class _Variable(str):
    """A variable's name, which `repr` prints without quotes."""

    def __repr__(self) -> str:
        return str(self)


def reproducer(builder: type, cases: Sequence[Case]) -> Reproducer:
    """Return a script that runs the cases in order, or, if the last is invalid, checks that pywebnn refuses it."""
    if cases[-1].expected is None:
        calls = textwrap.indent(_calls_source(builder, cases[-1].graph), "    ")
        return Reproducer(".py", _REFUSAL.format(start=_START, name=cases[-1].name, calls=calls))

    def build(graph: CaseGraph) -> list[str]:
        unused = [name for name in graph.inputs if name not in graph.constants and name not in graph.needed_inputs]
        feeds = ", ".join(f"{name!a}: {array_source(graph.inputs[name])}" for name in unused)
        return [_calls_source(builder, graph), _RUN.format(feeds=f"{{{feeds}}} | feeds" if unused else "feeds")]

    return script(cases, [_START, function_source(from_doubles)], build)


def _calls_source(builder: type, graph: CaseGraph) -> str:
    """Return the statements that build the graph, in the variables `outputs` and `graph`."""
    names = [*graph.inputs, *(name for node in graph.nodes for name in node.outputs)]
    variables = {name: _Variable(f"v{i}") for i, name in enumerate(names)}  # an operand's name may be any text
    lines = ["builder = context.create_graph_builder()"]
    for name, array in graph.inputs.items():
        if name in graph.constants:
            lines.append(f"{variables[name]} = builder.constant({array_source(array)})")
        else:
            lines.append(f"{variables[name]} = builder.input({name!a}, {list(array.shape)}, {array.dtype.name!a})")
    for node in graph.nodes:
        positional, keywords = call_arguments(builder, node, variables.__getitem__)
        arguments = [*map(ascii, positional), *(f"{keyword}={value!a}" for keyword, value in keywords.items())]
        targets = ", ".join(variables[name] for name in node.outputs)
        if node.operator.returns_list:
            targets += ", *_"
        lines.append(f"{targets} = builder.{method_name(node)}({', '.join(arguments)})")
    outputs = {name: variables[name] for name in graph.outputs}
    return "\n".join([*lines, f"outputs = {outputs!a}", "graph = builder.build(outputs)"])
