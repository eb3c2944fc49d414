"""ONNX Runtime's part of a reproducer."""

from collections.abc import Callable, Sequence
from typing import Any

from onnx import TensorProto, helper

from ...formats.onnx.lowering.model import Model, Operation, element_type
from ..script_parts import arrays_source, function_source, listing
from .engine import open_session, run_packed

_IMPORTS = """\
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

print("ONNX Runtime", onnxruntime.__version__, flush=True)"""

_BUILD = """\
graph = helper.make_graph(
    nodes,
    "case",
    declared,
    [onnx.ValueInfoProto(name=name) for name in outputs.values()],
    [numpy_helper.from_array(array, name) for name, array in initializers.items()],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", {opset})], ir_version={ir_version})
session = open_session(model.SerializeToString(), {arguments})

def run(feeds):
    results = {call}(session, {{inputs[name]: array for name, array in feeds.items()}}, list(outputs.values()))
    return dict(zip(outputs, results))"""


def preamble(call: Callable[..., Any]) -> list[str]:
    modules = "import ctypes\nimport os" if call is run_packed else "import os"
    return [modules, _IMPORTS, function_source(open_session) + "\n" + function_source(call)]


def build_source(model: Model, session_arguments: Sequence[Any], call: Callable[..., Any]) -> list[str]:
    declared = (
        f"helper.make_tensor_value_info({name!r}, {_type_source(element_type(tensor.data_type))}, {list(tensor.shape)})"
        for name, tensor in model.fed_tensors.items()
    )
    return [
        listing("declared", "[]", declared),
        arrays_source("initializers", model.used_initializers()),
        listing("nodes", "[]", map(_node_source, model.operations)),
        f"inputs, outputs = {model.feeds!a}, {model.outputs!a}",
        _BUILD.format(
            opset=model.opset,
            ir_version=helper.find_min_ir_version_for([helper.make_opsetid("", model.opset)]),
            arguments=", ".join(map(ascii, session_arguments)),
            call=call.__name__,
        ),
    ]


def _type_source(code: int) -> str:
    return f"TensorProto.{TensorProto.DataType.Name(code)}"


def _node_source(operation: Operation) -> str:
    attributes = [
        f"{name}={_type_source(value) if name == 'to' else repr(value)}" for name, value in operation.attributes.items()
    ]
    return f"helper.make_node({', '.join([*map(repr, operation[:3]), *attributes])})"
