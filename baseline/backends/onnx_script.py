"""Python source code that builds an ONNX model, for reproducer scripts."""

import onnx
from onnx import TensorProto, helper, numpy_helper

from .python_script import arrays_source, assignment_source

IMPORTS = "import onnx\nfrom onnx import TensorProto, helper, numpy_helper"

_MAKE = """\
tensors = [numpy_helper.from_array(array, name) for name, array in initializers.items()]
graph = helper.make_graph(nodes, "case", inputs, outputs, tensors)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", {opset})], ir_version={ir_version})"""


def model_source(model: onnx.ModelProto) -> list[str]:
    """Return Python statements that rebuild the ONNX model in a variable named `model`. They need `IMPORTS`."""
    graph = model.graph
    return [
        assignment_source("inputs", "[]", map(_value_source, graph.input)),
        arrays_source("initializers", {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}),
        assignment_source("nodes", "[]", map(_node_source, graph.node)),
        assignment_source("outputs", "[]", map(_value_source, graph.output)),
        _MAKE.format(opset=model.opset_import[0].version, ir_version=model.ir_version),
    ]


def _type_source(code: int) -> str:
    return f"TensorProto.{TensorProto.DataType.Name(code)}"


def _value_source(value: onnx.ValueInfoProto) -> str:
    if not value.HasField("type"):
        return f"onnx.ValueInfoProto(name={value.name!a})"
    tensor = value.type.tensor_type
    shape = [dimension.dim_value for dimension in tensor.shape.dim]
    return f"helper.make_tensor_value_info({value.name!a}, {_type_source(tensor.elem_type)}, {shape})"


def _node_source(node: onnx.NodeProto) -> str:
    arguments = [ascii(node.op_type), ascii(list(node.input)), ascii(list(node.output))]
    for attribute in node.attribute:
        value = helper.get_attribute_value(attribute)
        arguments.append(f"{attribute.name}={_type_source(value) if attribute.name == 'to' else ascii(value)}")
    return f"helper.make_node({', '.join(arguments)})"
