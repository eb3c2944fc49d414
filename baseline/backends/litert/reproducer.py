"""LiteRT's part of a reproducer."""

from collections.abc import Mapping
from typing import Any

from ..script_parts import array_source, function_source, listing
from .engine import load, serialize
from .model import Model

PREAMBLE = (
    "import flatbuffers\n"
    "from ai_edge_litert import schema_py_generated as schema\n"
    "from ai_edge_litert.interpreter import Interpreter, OpResolverType",
    function_source(serialize) + "\n" + function_source(load),
)


def build_source(model: Model, xnnpack: bool, threads: int) -> list[str]:
    return [
        listing("tensors", "{}", (f"{i}: {_tensor_source(tensor)}" for i, tensor in enumerate(model.tensors))),
        "# builtin, input tensors, output tensors, options table, options\n"
        + listing("operators", "[]", (repr(tuple(operation)) for operation in model.operations)),
        f"inputs, outputs = {model.feeds!a}, {model.outputs!a}\n"
        f"run = load(list(tensors.values()), operators, inputs, outputs, xnnpack={xnnpack}, threads={threads})",
    ]


def _tensor_source(tensor: Mapping[str, Any]) -> str:
    members = (f"{key}={array_source(value) if key == 'data' else repr(value)}" for key, value in tensor.items())
    return f"dict({', '.join(members)})"
