"""The tensors of a model during its import, and helpers for reading the axes and other settings of operators."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ....core.data_types import DATA_TYPES, Array, Shape, is_float_array, name_of_dtype
from ....core.tensor import Tensor

BOOL = np.dtype(bool)


class Refusal(Exception):
    """Raised for a node that WebNN cannot express. The message says why."""


class NeedsConstant(Refusal):
    """Raised for a node that WebNN could express if the value called `name` were a constant."""

    def __init__(self, name: str) -> None:
        super().__init__("an input that WebNN needs as a constant depends on the model's inputs")
        self.name = name


def refuse_unless(condition: object, reason: str) -> None:
    """Raise Refusal with this reason if the condition is false."""
    if not condition:
        raise Refusal(reason)


def webnn_type_name(dtype: np.dtype[Any]) -> str:
    """Return the name of the type that holds an ONNX type in WebNN: uint8 for bool, and otherwise its own name."""
    return "uint8" if dtype == BOOL else name_of_dtype(dtype)


@dataclass(frozen=True, slots=True, eq=False)
class Value:
    """A named ONNX tensor with a fixed shape. A constant also has its data."""

    name: str
    dtype: np.dtype[Any]  # ONNX's, so it may be bool
    shape: Shape
    data: Array | None = None  # None unless it is a constant

    @classmethod
    def of(cls, name: str, data: Array) -> "Value":
        """Return a constant with this data."""
        return cls(name, data.dtype, data.shape, data)

    @property
    def rank(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def data_type(self) -> str:
        """The WebNN data type, which is uint8 for bool."""
        return webnn_type_name(self.dtype)

    @property
    def has_webnn_type(self) -> bool:
        """Whether WebNN has the data type. A backend can be sent no other."""
        return self.data_type in DATA_TYPES

    @property
    def is_float(self) -> bool:
        """Whether the elements are floating-point numbers."""
        return is_float_array(self)

    @property
    def is_narrow(self) -> bool:
        """Whether the elements are floats of 16 bits, such as float16."""
        return self.is_float and self.dtype.itemsize == 2

    @property
    def tensor(self) -> Tensor:
        """This value as a WebNN operand, with its data if it is a constant."""
        if self.data is None:
            return Tensor(self.data_type, self.shape)
        return Tensor.of(self.data.view(np.uint8) if self.dtype == BOOL else self.data)


@dataclass(frozen=True, slots=True, eq=False)
class SampledAxis:
    """An axis that a Resize samples, and how much it matters that engines compute the positions in float32."""

    index: int
    position_error: float  # the most by which a position may be off, in input elements
    slope: float  # bounds the change of an output per element moved, over the largest input; 0 for nearest mode
    gain: float  # bounds the sum of an output's absolute weights
    borderline: Array  # for each output index, whether that error can select another element, or leave the image


# Many settings were attributes in one opset and became inputs in a later one.
Integers: TypeAlias = Value | Sequence[int]
Number: TypeAlias = Value | float


def constant_data(setting: Value | Sequence[float] | float) -> Array:
    """Return the data of an attribute or a constant input. Raises Refusal for an input computed at run time."""
    if not isinstance(setting, Value):
        return np.asarray(setting)
    if setting.data is None:
        raise NeedsConstant(setting.name)
    return setting.data


def integers(setting: Integers | None) -> list[int]:
    """Return an attribute or a constant input as a list of integers, which is empty if it is absent."""
    return [] if setting is None else [int(item) for item in constant_data(setting).flat]


def number(setting: Number) -> Any:
    """Return an attribute or a constant input of one element as a Python number."""
    return constant_data(setting).item()


def axis_of(axis: int, rank: int) -> int:
    """Return an axis as a non-negative index. Raises Refusal if it is out of range."""
    refuse_unless(-rank <= axis < rank, f"axis {axis} is outside a tensor of rank {rank}")
    return axis % rank


def axes_of(axes: Integers | None, rank: int) -> list[int]:
    """Return a list of axes as non-negative indices."""
    return [axis_of(axis, rank) for axis in integers(axes)]


def vector_shape(axis: int, rank: int, size: int = -1) -> list[int]:
    """Return a shape of this rank that has `size` on one axis and 1 on the others, for broadcasting a vector."""
    return [size if i == axis else 1 for i in range(rank)]


def with_sizes(shape: Sequence[int], axes: Iterable[int], sizes: Iterable[int]) -> list[int]:
    """Return a copy of `shape` in which `axes` have the given sizes."""
    changed = dict(zip(axes, sizes, strict=True))
    return [changed.get(axis, size) for axis, size in enumerate(shape)]
