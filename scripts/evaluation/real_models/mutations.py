"""Mutations: edits to an ONNX node that make a correct engine compute what a faulty kernel would."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

from baseline.core.data_types import Array
from baseline.formats.onnx.importing.values import Value


@dataclass
class NodeEditor:
    """Methods that change one node of an ONNX graph in place. `values` gives each tensor's type and shape."""

    graph: GraphProto
    node: NodeProto
    values: Mapping[str, Value]

    def __post_init__(self) -> None:
        self.output = next(self.values[name] for name in self.node.output if name in self.values)
        self.inputs = [self.values[name] for name in self.node.input if name]
        self._count = 0

    def _new_name(self) -> str:
        self._count += 1
        return f"{self.output.name} edit {self._count}"

    def _insert_node(self, position: int, op_type: str, *operands: str | Array, **attributes: Any) -> str:
        """Insert a node at a position in the graph, and return its output's name. Array operands become constants."""
        names = []
        for operand in operands:
            names.append(operand if isinstance(operand, str) else self._new_name())
            if not isinstance(operand, str):
                self.graph.initializer.append(numpy_helper.from_array(operand, names[-1]))
        self.graph.node.insert(position, helper.make_node(op_type, names, [result := self._new_name()], **attributes))
        return result

    def _producer_index(self, output: str) -> int:
        return next(i for i, node in enumerate(self.graph.node) if output in node.output)

    def insert_before(self, index: int, op_type: str, *operands: Array, **attributes: Any) -> None:
        """Pass the node's input number `index` through a new node of type `op_type`."""
        position = self._producer_index(self.node.output[0])
        self.node.input[index] = self._insert_node(position, op_type, self.node.input[index], *operands, **attributes)

    def insert_after(self, op_type: str, *operands: Array, **attributes: Any) -> None:
        """Pass the node's output through a new node of type `op_type`."""
        position, inner = self._producer_index(self.output.name), self._new_name()
        self.graph.node[position].output[0] = inner
        self._insert_node(position + 1, op_type, inner, *operands, **attributes)
        self.graph.node[position + 1].output[0] = self.output.name

    def scale(self, index: int, factor: Any) -> None:
        """Multiply the node's input number `index` by `factor`."""
        self.insert_before(index, "Mul", np.asarray(factor, self.inputs[index].dtype))

    def zero(self, index: int, where: tuple[Any, ...]) -> None:
        """Set the elements at the NumPy index `where` to zero in the node's input number `index`."""
        mask = np.ones(self.inputs[index].shape)
        mask[where] = 0
        self.scale(index, mask)

    def get(self, name: str, default: Any = None) -> Any:
        """Return the value of one of the node's attributes, or `default` if it is absent."""
        return next((helper.get_attribute_value(x) for x in self.node.attribute if x.name == name), default)

    def set(self, **attributes: Any) -> None:
        """Set some attributes of the node, and keep the others."""
        kept = [
            helper.make_attribute(x.name, self.get(x.name)) for x in self.node.attribute if x.name not in attributes
        ]
        self.replace_with(self.node.op_type, **attributes)
        self.node.attribute.extend(kept)

    def replace_with(self, op_type: str, **attributes: Any) -> None:
        """Change the node's operator, and replace all of its attributes."""
        self.node.op_type = op_type
        del self.node.attribute[:]
        self.node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())


@dataclass(frozen=True, slots=True)
class Mutation:
    """An edit to an ONNX node that imitates a fault in its kernel."""

    description: str
    apply: Callable[[NodeEditor], None]
    trigger: Callable[[NodeEditor], Any] = lambda editor: True  # true of the nodes that it can be applied to


def _last_term_index(editor: NodeEditor) -> tuple[Any, ...]:
    """Return the index of the weights that multiply the last term of each sum in a Conv, Gemm or MatMul."""
    if editor.node.op_type == "Conv":
        return slice(None), *[-1] * (editor.inputs[1].rank - 1)
    return (..., -1) if editor.get("transB") else (..., -1, slice(None))


def _round_to_float16(editor: NodeEditor, index: int) -> None:
    editor.insert_before(index, "Cast", to=TensorProto.FLOAT16)
    editor.insert_before(index, "Cast", to=TensorProto.FLOAT)


def _flip_filter(editor: NodeEditor) -> None:
    for axis in (2, 3):
        editor.insert_before(1, "Gather", np.arange(editor.inputs[1].shape[axis])[::-1].copy(), axis=axis)


def _shift_padding(editor: NodeEditor) -> None:
    top, left, bottom, right = editor.get("pads")
    editor.set(pads=[top, left - 1, bottom, right + 1])


def _repeat_last_column(editor: NodeEditor) -> None:
    size = editor.output.shape[-1]
    editor.insert_after("Gather", np.minimum(np.arange(size), size - 2), axis=editor.output.rank - 1)


def _add_one_to_middle_element(editor: NodeEditor) -> None:
    extra = np.zeros(editor.output.shape, editor.output.dtype)
    extra.flat[extra.size // 2] = 1
    editor.insert_after("Add", extra)


def _scaled_by(factor: Callable[[NodeEditor], float]) -> Callable[[NodeEditor], None]:
    """Return an edit that multiplies the node's output by `factor(editor)`."""
    return lambda editor: editor.insert_after("Mul", np.asarray(factor(editor), editor.output.dtype))


def _erf_by_tanh(editor: NodeEditor) -> None:
    editor.scale(0, 1.2028)
    editor.replace_with("Tanh")


def _is_float32(editor: NodeEditor) -> bool:
    return all(value.dtype == np.float32 for value in editor.inputs)


def _is_padded(editor: NodeEditor) -> bool:
    """Return whether the node pads all four sides, and its window is wide enough for one more column of padding."""
    pads = editor.get("pads", [])
    return len(pads) == 4 and min(pads) > 0 and pads[3] + 1 < editor.get("kernel_shape", [9])[-1]


def _has_window(editor: NodeEditor) -> bool:
    """Return whether the node's filter is 2-D and more than one column wide."""
    return editor.inputs[1].rank == 4 and editor.inputs[1].shape[3] > 1


def _has_float_tensor_output(editor: NodeEditor) -> bool:
    return editor.output.is_float and editor.output.rank > 0


def _has_bias(editor: NodeEditor) -> bool:
    return len(editor.inputs) > 2


def _has_non_scalar_second_input(editor: NodeEditor) -> bool:
    return editor.inputs[1].size > 1


LOST_TERM = Mutation("the last term of each sum is dropped", lambda editor: editor.zero(1, _last_term_index(editor)))
NO_BIAS = Mutation("the bias is lost", lambda editor: editor.scale(2, 0), _has_bias)
TWO_BIASES = Mutation("the bias is added twice", lambda editor: editor.scale(2, 2), _has_bias)
FLOAT16_INPUT = Mutation("the input is rounded to float16", lambda editor: _round_to_float16(editor, 0), _is_float32)
FLOAT16_WEIGHTS = Mutation(
    "the weights are rounded to float16", lambda editor: _round_to_float16(editor, 1), _is_float32
)
FLIPPED_FILTER = Mutation("the filter is flipped", _flip_filter, _has_window)
SHIFTED_PADDING = Mutation("the padding is on the wrong side", _shift_padding, _is_padded)
REPEATED_COLUMN = Mutation(
    "the last column repeats the one before it",
    _repeat_last_column,
    lambda editor: _has_float_tensor_output(editor) and editor.output.shape[-1] > 1,
)
ONE_ELEMENT = Mutation("one element is off by 1", _add_one_to_middle_element, _has_float_tensor_output)
WRONG_EPSILON = Mutation("epsilon is 0.01", lambda editor: editor.set(epsilon=0.01))
NO_MEAN = Mutation("the mean is not subtracted", lambda editor: editor.scale(3, 0))
LEAKY = Mutation("Relu becomes LeakyRelu", lambda editor: editor.replace_with("LeakyRelu", alpha=0.01))
NO_ACTIVATION = Mutation("the activation is lost", lambda editor: editor.replace_with("Identity"))
COUNTS_PADDING = Mutation("the average counts the padding", lambda editor: editor.set(count_include_pad=1), _is_padded)
DIVIDES_BY_N_MINUS_1 = Mutation(
    "the mean divides by n - 1",
    _scaled_by(lambda editor: (n := editor.inputs[0].size / editor.output.size) / (n - 1)),
    lambda editor: editor.inputs[0].size > editor.output.size,
)
NO_ADDEND = Mutation("the second operand is lost", lambda editor: editor.scale(1, 0), _has_non_scalar_second_input)
LOST_COLUMN = Mutation(
    "the second operand's last column is lost",
    lambda editor: editor.zero(1, (..., -1)),
    _has_non_scalar_second_input,
)
ERF_BY_TANH = Mutation("erf is a scaled tanh", _erf_by_tanh)
BASE_TWO = Mutation("softmax uses powers of 2 instead of e", lambda editor: editor.scale(0, np.log(2)))
LARGER_EPSILON = Mutation(
    "1e-5 is added to epsilon",
    lambda editor: editor.insert_after("Add", np.asarray(1e-5, editor.output.dtype)),
    lambda editor: _is_float32(editor) and editor.inputs[1].size == 1,
)


def _rolled(editor: NodeEditor, index: int, axis: int) -> None:
    """Shift the node's input number `index` by one place along an axis."""
    size = editor.values[editor.node.input[index]].shape[axis]
    editor.insert_before(index, "Gather", np.roll(np.arange(size), 1), axis=axis)


def _scaled_input(description: str, index: int, factor: float) -> Mutation:
    """Return the mutation that multiplies a node's input number `index`, which is a float, by `factor`."""

    def apply(editor: NodeEditor) -> None:
        editor.insert_before(index, "Mul", np.asarray(factor, editor.values[editor.node.input[index]].dtype))

    return Mutation(description, apply, lambda editor: any(editor.node.input[index : index + 1]))


def _with_attributes(description: str, **attributes: Any) -> Mutation:
    return Mutation(description, lambda editor: editor.set(**attributes))


LOST_ACTIVATION = Mutation("the last activation of each row is dropped", lambda editor: editor.zero(0, (..., -1)))
SHIFTED_SCALES = Mutation("each block has its neighbour's scale", lambda editor: _rolled(editor, 2, -1))
SHIFTED_KEYS = Mutation("the keys are one token late", lambda editor: _rolled(editor, 0, 1))
INTERLEAVED = _with_attributes("the rotary pairs are interleaved", rotary_interleaved=1)
SHORT_WINDOW = _with_attributes("only the last 4 keys are seen", local_window_size=4)
CAUSAL = _with_attributes("the attention is causal", unidirectional=1)
WRONG_SCALE = _with_attributes("the scores are scaled by 0.1", scale=0.1)
NO_SKIP = _scaled_input("the skip connection is lost", 1, 0)
NO_GATE_BIAS = _scaled_input("the gates' bias is lost", 3, 0)
NO_SECOND_INPUT = _scaled_input("the bias is lost", 1, 0)
INPUT_SCALE = _scaled_input("the input's scale is 5% too large", 1, 1.05)
SLIGHTLY_STEEPER = _scaled_input("the argument is 0.1% too large", 0, 1.001)
NO_SLOPE = _with_attributes("the slope is 0", alpha=0.0)
CORNERS = _with_attributes("boxes are read as corners", center_point_box=0)
SMALLEST = _with_attributes("the smallest values are taken", largest=0)
ALIGNED_CORNERS = _with_attributes("the corners are aligned", align_corners=1)
EXCLUSIVE = _with_attributes("the sum is exclusive", exclusive=1)
