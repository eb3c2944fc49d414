"""Mistakes that a kernel makes, as edits to the ONNX node that an engine is about to load."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

from baseline.core.data_types import Array
from baseline.formats.onnx.importing.values import Value


@dataclass
class Edit:
    graph: GraphProto
    node: NodeProto
    values: Mapping[str, Value]

    def __post_init__(self) -> None:
        self.output = self.values[self.node.output[0]]
        self.inputs = [self.values[name] for name in self.node.input if name]
        self._count = 0

    def _fresh(self) -> str:
        self._count += 1
        return f"{self.output.name} edit {self._count}"

    def _emit(self, place: int, op_type: str, *operands: str | Array, **attributes: Any) -> str:
        names = []
        for operand in operands:
            names.append(operand if isinstance(operand, str) else self._fresh())
            if not isinstance(operand, str):
                self.graph.initializer.append(numpy_helper.from_array(operand, names[-1]))
        self.graph.node.insert(place, helper.make_node(op_type, names, [result := self._fresh()], **attributes))
        return result

    def _place(self, output: str) -> int:
        return next(i for i, node in enumerate(self.graph.node) if output in node.output)

    def before(self, index: int, op_type: str, *operands: Array, **attributes: Any) -> None:
        place = self._place(self.node.output[0])
        self.node.input[index] = self._emit(place, op_type, self.node.input[index], *operands, **attributes)

    def after(self, op_type: str, *operands: Array, **attributes: Any) -> None:
        place, inner = self._place(self.output.name), self._fresh()
        self.graph.node[place].output[0] = inner
        self._emit(place + 1, op_type, inner, *operands, **attributes)
        self.graph.node[place + 1].output[0] = self.output.name

    def scale(self, index: int, factor: Any) -> None:
        self.before(index, "Mul", np.asarray(factor, self.inputs[index].dtype))

    def zero(self, index: int, where: tuple[Any, ...]) -> None:
        mask = np.ones(self.inputs[index].shape)
        mask[where] = 0
        self.scale(index, mask)

    def get(self, name: str, default: Any = None) -> Any:
        return next((helper.get_attribute_value(x) for x in self.node.attribute if x.name == name), default)

    def set(self, **attributes: Any) -> None:
        kept = [
            helper.make_attribute(x.name, self.get(x.name)) for x in self.node.attribute if x.name not in attributes
        ]
        self.become(self.node.op_type, **attributes)
        self.node.attribute.extend(kept)

    def become(self, op_type: str, **attributes: Any) -> None:
        self.node.op_type = op_type
        del self.node.attribute[:]
        self.node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())


@dataclass(frozen=True, slots=True)
class Mistake:
    name: str
    make: Callable[[Edit], None]
    suits: Callable[[Edit], Any] = lambda edit: True


def _summed_axes(edit: Edit) -> tuple[Any, ...]:
    """The last term of every sum, as an index into the weights."""
    if edit.node.op_type == "Conv":
        return slice(None), *[-1] * (edit.inputs[1].rank - 1)
    return (..., -1) if edit.get("transB") else (..., -1, slice(None))


def _to_half(edit: Edit, index: int) -> None:
    edit.before(index, "Cast", to=TensorProto.FLOAT16)
    edit.before(index, "Cast", to=TensorProto.FLOAT)


def _flip(edit: Edit) -> None:
    for axis in (2, 3):
        edit.before(1, "Gather", np.arange(edit.inputs[1].shape[axis])[::-1].copy(), axis=axis)


def _shift_padding(edit: Edit) -> None:
    top, left, bottom, right = edit.get("pads")
    edit.set(pads=[top, left - 1, bottom, right + 1])


def _repeat_last(edit: Edit) -> None:
    size = edit.output.shape[-1]
    edit.after("Gather", np.minimum(np.arange(size), size - 2), axis=edit.output.rank - 1)


def _spoil_one(edit: Edit) -> None:
    extra = np.zeros(edit.output.shape, edit.output.dtype)
    extra.flat[extra.size // 2] = 1
    edit.after("Add", extra)


def _scaled_by(factor: Callable[[Edit], float]) -> Callable[[Edit], None]:
    return lambda edit: edit.after("Mul", np.asarray(factor(edit), edit.output.dtype))


def _erf_by_tanh(edit: Edit) -> None:
    edit.scale(0, 1.2028)
    edit.become("Tanh")


def _is_float32(edit: Edit) -> bool:
    return all(value.dtype == np.float32 for value in edit.inputs)


def _is_padded(edit: Edit) -> bool:
    return len(pads := edit.get("pads", [])) == 4 and min(pads) > 0 and pads[3] + 1 < edit.get("kernel_shape", [9])[-1]


def _has_window(edit: Edit) -> bool:
    return edit.inputs[1].rank == 4 and edit.inputs[1].shape[3] > 1


def _is_float(edit: Edit) -> bool:
    return edit.output.is_float and edit.output.rank > 0


LAST_TERM = Mistake("the last term is dropped", lambda edit: edit.zero(1, _summed_axes(edit)))
NO_BIAS = Mistake("the bias is lost", lambda edit: edit.scale(2, 0), lambda edit: len(edit.inputs) > 2)
TWO_BIASES = Mistake("the bias is added twice", lambda edit: edit.scale(2, 2), lambda edit: len(edit.inputs) > 2)
HALF_INPUT = Mistake("the input is rounded to float16", lambda edit: _to_half(edit, 0), _is_float32)
HALF_WEIGHTS = Mistake("the weights are rounded to float16", lambda edit: _to_half(edit, 1), _is_float32)
FLIPPED = Mistake("the filter is flipped", _flip, _has_window)
SHIFTED = Mistake("the padding is on the wrong side", _shift_padding, _is_padded)
STALE_TAIL = Mistake(
    "the last column repeats", _repeat_last, lambda edit: _is_float(edit) and edit.output.shape[-1] > 1
)
ONE_ELEMENT = Mistake("one element is off by 1", _spoil_one, _is_float)
EPSILON = Mistake("epsilon is 0.01", lambda edit: edit.set(epsilon=0.01))
NO_MEAN = Mistake("the mean is not subtracted", lambda edit: edit.scale(3, 0))
LEAKY = Mistake("negative values leak", lambda edit: edit.become("LeakyRelu", alpha=0.01))
NO_ACTIVATION = Mistake("the activation is lost", lambda edit: edit.become("Identity"))
COUNTS_PADDING = Mistake("padding is counted", lambda edit: edit.set(count_include_pad=1), _is_padded)
BY_ONE_LESS = Mistake(
    "it divides by n - 1", _scaled_by(lambda edit: (n := edit.inputs[0].size / edit.output.size) / (n - 1))
)
NO_ADDEND = Mistake("the second operand is lost", lambda edit: edit.scale(1, 0), lambda edit: edit.inputs[1].size > 1)
LOST_TAIL = Mistake(
    "the second operand's last column is lost",
    lambda edit: edit.zero(1, (..., -1)),
    lambda edit: edit.inputs[1].size > 1,
)
CRUDE_ERF = Mistake("erf is a scaled tanh", _erf_by_tanh)
BASE_TWO = Mistake("it uses powers of 2", lambda edit: edit.scale(0, np.log(2)))
LARGER_EPSILON = Mistake(
    "epsilon is 1e-5",
    lambda edit: edit.after("Add", np.asarray(1e-5, edit.output.dtype)),
    lambda edit: _is_float32(edit) and edit.inputs[1].size == 1,
)
