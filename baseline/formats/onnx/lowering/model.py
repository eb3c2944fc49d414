"""An ONNX graph while it is being built. It is plain data, from which a model or a script can be made."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ....core.data_types import FORMATS, Array, convert
from ....core.tensor import Tensor
from ....graph.model import Graph
from ....support.errors import Unsupported
from ...lowering import NodeCall, descriptors_or_decline

DEFAULT_OPSET = 21
_BFLOAT16_OPSET = 22  # the first in which convolution, pooling and most functions take bfloat16
OPSETS = range(13, onnx.defs.onnx_opset_version() + 1)
ABSENT = ""  # ONNX's name for an optional input that is left out


class Operation(NamedTuple):
    """One ONNX node."""

    operator: str
    inputs: list[str]
    outputs: list[str]
    attributes: Mapping[str, Any]


def usual_opset(graph: Graph) -> int:
    """Return the opset for a graph when the user chose none. Raise Unsupported if the graph is invalid."""
    has_bfloat16 = any(tensor.data_type == "bfloat16" for tensor in descriptors_or_decline(graph).values())
    return _BFLOAT16_OPSET if has_bfloat16 else DEFAULT_OPSET


@functools.cache
def element_type(data_type: str) -> int:
    """Return ONNX's number for a data type."""
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(data_type)))


def value_info(name: str, tensor: Tensor) -> onnx.ValueInfoProto:
    """Return ONNX's declaration of a tensor with this name, data type and shape."""
    return helper.make_tensor_value_info(name, element_type(tensor.data_type), tensor.shape)


@functools.cache
def _attribute_names(operator: str, opset: int) -> frozenset[str]:
    """Return the names of an operator's attributes, or raise Unsupported if the opset lacks the operator."""
    try:
        return frozenset(onnx.defs.get_schema(operator, opset).attributes)
    except onnx.defs.SchemaError:
        raise Unsupported(f"opset {opset} has no {operator}") from None


@functools.cache
def _empty_model(opset: int) -> onnx.ModelProto:
    opsets, graph = [helper.make_opsetid("", opset)], onnx.GraphProto(name="graph")
    return helper.make_model(graph, opset_imports=opsets, ir_version=helper.find_min_ir_version_for(opsets))


@dataclass
class Model:
    """An ONNX graph under construction. Methods take and return values by their ONNX names.

    Those names are generated, because the name of a WebNN operand may be any text.
    """

    opset: int = DEFAULT_OPSET
    feeds: dict[str, str] = field(default_factory=dict)  # the ONNX name of each input, by its name in the graph
    outputs: dict[str, str] = field(default_factory=dict)  # the same for each output
    fed_tensors: dict[str, Tensor] = field(default_factory=dict)
    initializers: dict[str, Array] = field(default_factory=dict)
    operations: list[Operation] = field(default_factory=list)

    def feed(self, name: str, tensor: Tensor) -> str:
        """Add a run-time input for the operand of this name."""
        value = self.feeds[name] = f"input_{len(self.feeds)}"
        self.fed_tensors[value] = tensor
        return value

    def constant(self, values: Any, data_type: str = "int64") -> str:
        """Add an initializer. Its default type is the one that ONNX uses for shapes and axes."""
        name = f"constant_{len(self.initializers)}"
        self.initializers[name] = convert(values, data_type) if data_type in FORMATS else np.asarray(values, data_type)
        return name

    def copy(self, value: str) -> str:
        """Add an Identity node."""
        return self.add("Identity", value)

    def has_attribute(self, operator: str, attribute: str) -> bool:
        """Return whether an operator has this attribute in the model's opset."""
        return attribute in _attribute_names(operator, self.opset)

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """Add a node that has one output, and return the output."""
        return self.add_many(operator, 1, *inputs, **attributes)[0]

    def add_many(self, operator: str, count: int, *inputs: str, **attributes: Any) -> list[str]:
        """Add a node that has `count` outputs. Raises Unsupported if the opset lacks the operator or an attribute."""
        if unknown := attributes.keys() - _attribute_names(operator, self.opset):
            raise Unsupported(f"{operator} has no {min(unknown)} in opset {self.opset}")
        stem = f"value_{len(self.operations)}"  # names differ only in numbers, which the grouping of errors ignores
        outputs = [stem] if count == 1 else [f"{stem}_{i}" for i in range(count)]
        self.operations.append(Operation(operator, list(inputs), outputs, attributes))
        return outputs

    def split(self, value: str, sizes: Sequence[int], axis: int) -> list[str]:
        """Split a value along an axis into parts of these sizes."""
        return self.add_many("Split", len(sizes), value, self.constant(sizes), axis=axis)

    def cast(self, value: str, data_type: str) -> str:
        """Cast a value to a data type."""
        return self.add("Cast", value, to=element_type(data_type))

    def reshape(self, value: str, shape: Sequence[int]) -> str:
        """Give a value this shape."""
        return self.add("Reshape", value, self.constant(shape))

    def unsqueeze(self, value: str, axis: int) -> str:
        """Insert an axis of size 1."""
        return self.add("Unsqueeze", value, self.constant([axis]))

    def squeeze(self, value: str, axis: int) -> str:
        """Remove an axis of size 1."""
        return self.add("Squeeze", value, self.constant([axis]))

    def rearrange(self, value: str, source: Sequence[Any], target: Sequence[Any]) -> str:
        """Transpose between two orders of the same axes, such as "nhwc" and "nchw"."""
        order = [source.index(axis) for axis in target]
        return value if order == sorted(order) else self.add("Transpose", value, perm=order)

    def used_initializers(self) -> dict[str, Array]:
        """Return the initializers that some node reads. Others were replaced by a copy in another form."""
        read = {name for operation in self.operations for name in operation.inputs}
        return {name: array for name, array in self.initializers.items() if name in read}

    def to_proto(self) -> onnx.ModelProto:
        """Return the ONNX model. Its outputs have no type or shape, so that an engine must infer them."""
        # The parts are made in place. onnx.helper would copy each of them twice.
        model = onnx.ModelProto()
        model.CopyFrom(_empty_model(self.opset))
        graph = model.graph
        for operator, reads, writes, attributes in self.operations:
            node = graph.node.add(op_type=operator, input=reads, output=writes)
            node.attribute.extend(helper.make_attribute(*x) for x in sorted(attributes.items()) if x[1] is not None)
        graph.input.extend(value_info(name, tensor) for name, tensor in self.fed_tensors.items())
        for name in self.outputs.values():
            graph.output.add(name=name)
        for name, array in self.used_initializers().items():  # one at a time, to limit the memory for copies
            graph.initializer.append(numpy_helper.from_array(array, name))
        return model


Call: TypeAlias = NodeCall[str]
Lowering: TypeAlias = Callable[[Model, Call], str | list[str]]
