"""A builder for LiteRT models. It holds plain data, from which both a flatbuffer and a script can be made."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...core.data_types import Array, Shape, cast_number
from ...core.tensor import Tensor
from ...formats.lowering import NodeCall
from ...ops.traits import FOUR_BIT

EIGHT_BIT_TYPES = ("int8", "uint8")
QUANTIZED_TYPES = (*EIGHT_BIT_TYPES, *FOUR_BIT)

# The flatbuffer table that holds each builtin's options.
_OPTIONS_TABLES = {
    "ADD": "AddOptions",
    "ARG_MAX": "ArgMaxOptions",
    "ARG_MIN": "ArgMinOptions",
    "BATCH_MATMUL": "BatchMatMulOptions",
    "CONCATENATION": "ConcatenationOptions",
    "CONV_2D": "Conv2DOptions",
    "CUMSUM": "CumsumOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "DIV": "DivOptions",
    "FULLY_CONNECTED": "FullyConnectedOptions",
    "GATHER": "GatherOptions",
    "GELU": "GeluOptions",
    "LEAKY_RELU": "LeakyReluOptions",
    "MIRROR_PAD": "MirrorPadOptions",
    "MUL": "MulOptions",
    "PACK": "PackOptions",
    "RESIZE_BILINEAR": "ResizeBilinearOptions",
    "RESIZE_NEAREST_NEIGHBOR": "ResizeNearestNeighborOptions",
    "SOFTMAX": "SoftmaxOptions",
    "SPLIT": "SplitOptions",
    "SPLIT_V": "SplitVOptions",
    "STRIDED_SLICE": "StridedSliceOptions",
    "SUB": "SubOptions",
    "TRANSPOSE_CONV": "TransposeConvOptions",
    **dict.fromkeys(["AVERAGE_POOL_2D", "L2_POOL_2D", "MAX_POOL_2D"], "Pool2DOptions"),
    **dict.fromkeys(
        ["MEAN", "REDUCE_ALL", "REDUCE_ANY", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "SUM"], "ReducerOptions"
    ),
}


@dataclass(frozen=True, slots=True, eq=False)
class Value:
    """A tensor of the model, by its index in `Model.tensors`."""

    index: int
    data_type: str
    shape: Shape
    data: Array | None = None  # set only for a constant


class Quantization(NamedTuple):
    """A tensor's quantization parameters: real value = scale * (integer - zero point)."""

    scales: list[float]  # one, or one for each index along `axis`
    zero_points: list[int]
    axis: int = 0

    def shifted(self, offset: int) -> "Quantization":
        """Return these parameters with `offset` added to each zero point."""
        return self._replace(zero_points=[zero_point + offset for zero_point in self.zero_points])


# LiteRT treats 4-bit and 8-bit integers as quantized numbers. With these parameters, they mean their own values.
IDENTITY_QUANTIZATION = Quantization([1.0], [0])


class Operation(NamedTuple):
    """One use of a builtin. Its inputs and outputs are tensor indices."""

    builtin: str
    inputs: list[int]
    outputs: list[int]
    options_table: str | None
    options: dict[str, Any]


@dataclass
class Model:
    """A LiteRT model under construction. Most methods add a builtin, unless it is a no-op, and return its result."""

    tensors: list[dict[str, Any]] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    feeds: dict[str, int] = field(default_factory=dict)  # tensor indices by operand name, as are `outputs`
    outputs: dict[str, int] = field(default_factory=dict)
    _quantizations: dict[int, Quantization] = field(default_factory=dict)  # by tensor index

    def set_quantization(self, index: int, quantization: Quantization) -> None:
        """Set the quantization parameters of the tensor at `index`."""
        self._quantizations[index] = scales, zero_points, axis = quantization
        per_axis = {"quantizedDimension": axis} if len(scales) > 1 else {}
        self.tensors[index]["quantization"] = {"scale": scales, "zeroPoint": zero_points, **per_axis}

    def declare(self, data_type: str, shape: Sequence[int], data: Array | None = None) -> Value:
        """Add a tensor, which is a constant if it has `data`."""
        tensor: dict[str, Any] = {"type": data_type, "shape": list(shape)}
        if data is not None:
            tensor["data"] = data
        self.tensors.append(tensor)
        if data_type in QUANTIZED_TYPES:
            self.set_quantization(len(self.tensors) - 1, IDENTITY_QUANTIZATION)
        return Value(len(self.tensors) - 1, data_type, tuple(shape), data)

    def feed(self, name: str, tensor: Tensor) -> Value:
        """Add an input of the model."""
        value = self.declare(tensor.data_type, tensor.shape)
        self.feeds[name] = value.index
        return value

    def constant(self, values: Any, data_type: str = "int32") -> Value:
        """Add a constant tensor."""
        array = np.asarray(values, data_type)
        return self.declare(data_type, array.shape, array)

    def scalar(self, number: float, like: Value) -> Value:
        """Add a scalar constant with the data type of `like`."""
        return self.constant(cast_number(number, like.data_type), like.data_type)

    def connect(self, builtin: str, inputs: Sequence[Value], outputs: Sequence[Value], **options: Any) -> None:
        """Add a builtin whose output tensors have already been declared."""
        reads, writes = [value.index for value in inputs], [value.index for value in outputs]
        self.operations.append(Operation(builtin, reads, writes, _OPTIONS_TABLES.get(builtin), options))

    def add(
        self,
        builtin: str,
        *inputs: Value,
        shape: Sequence[int] | None = None,
        data_type: str | None = None,
        **options: Any,
    ) -> Value:
        """Add a builtin with one output, and return that output.

        By default the output has the inputs' broadcast shape, and the first input's data type and quantization.
        """
        shape = np.broadcast_shapes(*(value.shape for value in inputs)) if shape is None else shape
        output = self.declare(data_type or inputs[0].data_type, shape)
        if data_type is None and inputs[0].index in self._quantizations:
            self.set_quantization(output.index, self._quantizations[inputs[0].index])
        self.connect(builtin, inputs, [output], **options)
        return output

    def cast(self, value: Value, data_type: str) -> Value:
        """Convert to `data_type`."""
        return value if value.data_type == data_type else self.add("CAST", value, data_type=data_type)

    def as_quantized(self, value: Value, quantization: Quantization) -> Value:
        """Return a tensor with the same stored integers, but other quantization parameters."""
        result = self.add("BITCAST", value) if value.data is None else self.constant(value.data, value.data_type)
        self.set_quantization(result.index, quantization)
        return result

    def requantized(self, value: Value, data_type: str, quantization: Quantization) -> Value:
        """Return a tensor with the same real values, quantized to another type and parameters."""
        result = self.add("QUANTIZE", value, data_type=data_type)
        self.set_quantization(result.index, quantization)
        return result

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        """Choose each element from `if_true` or `if_false`, by a bool condition."""
        return self.add("SELECT_V2", condition, if_true, if_false, data_type=if_true.data_type)

    def clamp(self, value: Value, lowest: float, highest: float) -> Value:
        """Limit the values to the range from `lowest` to `highest`."""
        at_least = self.add("MAXIMUM", value, self.scalar(lowest, value))
        return self.add("MINIMUM", at_least, self.scalar(highest, value))

    def reshape(self, value: Value, shape: Sequence[int]) -> Value:
        """Reshape to `shape`."""
        return value if value.shape == tuple(shape) else self.add("RESHAPE", value, self.constant(shape), shape=shape)

    def copy(self, value: Value) -> Value:
        """Return a new tensor with the same values, by reshaping to the same shape."""
        return self.add("RESHAPE", value, self.constant(value.shape), shape=value.shape)

    def expand(self, value: Value, shape: Shape) -> Value:
        """Broadcast to `shape`."""
        return value if value.shape == shape else self.add("BROADCAST_TO", value, self.constant(shape), shape=shape)

    def gather(self, value: Value, indices: Value, axis: int) -> Value:
        """Gather along `axis`. The indices must be within range."""
        shape = value.shape[:axis] + indices.shape + value.shape[axis + 1 :]
        return self.add("GATHER", value, indices, shape=shape, axis=axis)

    def crop(self, value: Value, starts: Sequence[int], sizes: Sequence[int]) -> Value:
        """Slice with a stride of 1."""
        if value.shape == tuple(sizes):
            return value
        return self.add("SLICE", value, self.constant(starts), self.constant(sizes), shape=sizes)

    def pad(self, value: Value, widths: Sequence[tuple[int, int]], fill: float) -> Value:
        """Pad each axis with `fill`, by its pair of (before, after) widths."""
        shape = tuple(size + sum(width) for size, width in zip(value.shape, widths))
        if shape == value.shape:
            return value
        if fill == 0 and not np.signbit(fill):
            return self.add("PAD", value, self.constant(widths), shape=shape)
        return self.add("PADV2", value, self.constant(widths), self.scalar(fill, value), shape=shape)

    def rearrange(self, value: Value, source: Sequence[Any], target: Sequence[Any]) -> Value:
        """Transpose between two orders of the same axes, such as "nchw" and "nhwc"."""
        order = [source.index(axis) for axis in target]
        if order == sorted(order):
            return value
        return self.add("TRANSPOSE", value, self.constant(order), shape=[value.shape[axis] for axis in order])

    def weights(self, value: Value, source: str, target: str) -> Value:
        """Like `rearrange`, but a constant is stored in the new order: XNNPACK takes only constant weights."""
        if value.data is None or source == target:
            return self.rearrange(value, source, target)
        stored = self.constant(value.data.transpose([source.index(axis) for axis in target]), value.data_type)
        if quantization := self._quantizations.get(value.index):
            self.set_quantization(stored.index, quantization._replace(axis=target.index(source[quantization.axis])))
        return stored

    def zero_bias(self, input: Value, weights: Value, channels: int) -> Value:
        """Add a convolution's bias of zeros. For a quantized input, it is int32 with the accumulator's scale."""
        if input.index not in self._quantizations:
            return self.constant(np.zeros(channels), input.data_type)
        (unit,), scales = (self._quantizations[value.index].scales for value in (input, weights))
        quantization = Quantization([unit * scale for scale in scales], [0] * len(scales))
        return self.as_quantized(self.constant(np.zeros(channels)), quantization)

    def drop_unread_data(self) -> None:
        """Remove the data of constants that no builtin reads, such as weights that were stored again transposed."""
        read = {index for operation in self.operations for index in operation.inputs}
        for index, tensor in enumerate(self.tensors):
            if index not in read:
                tensor.pop("data", None)

    def reduce(self, builtin: str, value: Value, axes: Sequence[int], keep: bool = True) -> Value:
        """Add a reduction over `axes`. With `keep`, those axes stay, with size 1."""
        shape = [1 if axis in axes else size for axis, size in enumerate(value.shape) if keep or axis not in axes]
        return self.add(builtin, value, self.constant(axes), shape=shape, keepDims=keep)


Call: TypeAlias = NodeCall[Value]
Lowering: TypeAlias = Callable[[Model, Call], Value | list[Value]]
