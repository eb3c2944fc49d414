"""An ONNX value while a model is translated, and what operators ask of one."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ....core.data_types import Array, Shape
from ....core.tensor import Tensor

BOOL = np.dtype(bool)


class Refusal(Exception):
    """WebNN cannot express this node. The message says why."""


def refuse_unless(condition: object, reason: str) -> None:
    if not condition:
        raise Refusal(reason)


def stored_as(dtype: np.dtype[Any]) -> str:
    """WebNN's name for an ONNX type, even if WebNN lacks it."""
    return "uint8" if dtype == BOOL else dtype.name


@dataclass(frozen=True, slots=True, eq=False)
class Value:
    name: str
    dtype: np.dtype[Any]  # ONNX's, so it may be bool
    shape: Shape
    data: Array | None = None  # if it is a constant

    @classmethod
    def of(cls, name: str, data: Array) -> "Value":
        return cls(name, data.dtype, data.shape, data)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def data_type(self) -> str:
        return stored_as(self.dtype)

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    @property
    def tensor(self) -> Tensor:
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


def known(setting: Value | Sequence[float] | float) -> Array:
    """The data of a setting that WebNN needs when the graph is built."""
    if not isinstance(setting, Value):
        return np.asarray(setting)
    if setting.data is None:
        raise Refusal("an input that WebNN needs as a constant depends on the model's inputs")
    return setting.data


def integers(setting: Integers | None) -> list[int]:
    return [] if setting is None else [int(item) for item in known(setting).flat]


def number(setting: Number) -> Any:
    return known(setting).item()


def axis_of(axis: int, rank: int) -> int:
    refuse_unless(-rank <= axis < rank, f"axis {axis} is outside a tensor of rank {rank}")
    return axis % rank


def axes_of(axes: Integers | None, rank: int) -> list[int]:
    return [axis_of(axis, rank) for axis in integers(axes)]


def along(axis: int, rank: int, size: int = -1) -> list[int]:
    """The shape that lays a vector along one axis, for broadcasting."""
    return [size if i == axis else 1 for i in range(rank)]


def with_sizes(shape: Sequence[int], axes: Iterable[int], sizes: Iterable[int]) -> list[int]:
    changed = dict(zip(axes, sizes, strict=True))
    return [changed.get(axis, size) for axis, size in enumerate(shape)]
