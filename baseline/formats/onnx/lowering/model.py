"""An ONNX graph under construction, as plain data that both a session and a script can be made from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ....core.data_types import Array
from ...lowering import NodeCall

OPSET = 21
IR_VERSION = 10
ABSENT = ""  # ONNX's name for an optional input that is left out


@dataclass(frozen=True, slots=True)
class Step:
    operator: str
    inputs: list[str]
    outputs: list[str]
    attributes: Mapping[str, Any]


@dataclass
class Model:
    """A value is its ONNX name. The names are ours, since an operand's may be any text."""

    feeds: dict[str, Array] = field(default_factory=dict)
    initializers: dict[str, Array] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    outputs: dict[str, str] = field(default_factory=dict)  # by the case's name for each

    def feed(self, array: Array) -> str:
        name = f"input_{len(self.feeds)}"
        self.feeds[name] = np.asarray(array, order="C")
        return name

    def constant(self, values: Any, data_type: str = "int64") -> str:
        name = f"constant_{len(self.initializers)}"
        self.initializers[name] = np.asarray(values, data_type)
        return name

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        return self.add_many(operator, 1, *inputs, **attributes)[0]

    def add_many(self, operator: str, count: int, *inputs: str, **attributes: Any) -> list[str]:
        stem = f"value_{len(self.steps)}"  # errors quote names, and are grouped by their text less the numbers
        outputs = [stem] if count == 1 else [f"{stem}_{i}" for i in range(count)]
        self.steps.append(Step(operator, list(inputs), outputs, attributes))
        return outputs

    def cast(self, value: str, data_type: str) -> str:
        return self.add("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(data_type)))

    def reshape(self, value: str, shape: Sequence[int]) -> str:
        return self.add("Reshape", value, self.constant(shape))

    def unsqueeze(self, value: str, axis: int) -> str:
        return self.add("Unsqueeze", value, self.constant([axis]))

    def squeeze(self, value: str, axis: int) -> str:
        return self.add("Squeeze", value, self.constant([axis]))

    def rearrange(self, value: str, source: Sequence[Any], target: Sequence[Any]) -> str:
        """Transpose between two orders of the same axes, such as "nhwc" and "nchw"."""
        order = [source.index(axis) for axis in target]
        return value if order == sorted(order) else self.add("Transpose", value, perm=order)

    def serialize(self) -> bytes:
        graph = helper.make_graph(
            [helper.make_node(step.operator, step.inputs, step.outputs, **step.attributes) for step in self.steps],
            "case",
            [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
                for name, array in self.feeds.items()
            ],
            [onnx.ValueInfoProto(name=name) for name in self.outputs.values()],  # the engine infers type and shape
            [numpy_helper.from_array(array, name) for name, array in self.initializers.items()],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
        serialized: bytes = model.SerializeToString()
        return serialized


Call: TypeAlias = NodeCall[str]
Lowering: TypeAlias = Callable[[Model, Call], str | list[str]]
