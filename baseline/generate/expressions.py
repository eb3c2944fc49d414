"""Writing a test graph as Python expressions, such as `x * (x + 3).call("relu")`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ..core.data_types import Array, Shape, is_float
from ..core.tensor import Tensor
from ..ops import OPERATORS
from .sketch import Sketch
from .stream import Stream
from .values import Domain

_INPUTS = Domain(integers=(-12, 12))

Operand: TypeAlias = "Value | float | Array"  # a number or an array becomes a constant


class Builder:
    """Adds inputs and constants of one data type to a `Sketch`.

    Attributes:
        layout: That of all images, "nchw" or "nhwc".
        new_size: If not 0, the size of every axis that a node is free to choose, such as a layer's output channels.
        drawn: The random constants so far, in order.
        reused: Constants to return in place of the next random ones, so that two layers share their weights.
    """

    def __init__(self, sketch: Sketch, data_type: str = "float32", layout: str = "nchw", new_size: int = 0) -> None:
        self.sketch, self.data_type, self.layout, self.new_size = sketch, data_type, layout, new_size
        self._is_float = is_float(data_type)
        self.drawn: list[Value] = []
        self.reused: list[Value] = []

    @cached_property
    def _stream(self) -> Stream:
        """The source of random values. A builder that draws none leaves the sketch's generator alone."""
        return Stream(str(self.sketch.random.random()))

    def value(self, name: str) -> "Value":
        """Return an operand that the sketch already has."""
        return Value(self, name, self.layout)

    def source(self, hint: str, array: Array, constant: bool = True) -> "Value":
        """Add a constant, or an input, with these values."""
        return self.value(self.sketch.source(hint, array, constant))

    def random(self, shape: Sequence[int], domain: Domain = _INPUTS) -> Array:
        """Return random short decimals, or integers, that are not 0 and repeat only if the domain has too few."""
        count = math.prod(shape)
        scale = 100 if count <= (domain.high - domain.low) * 100 else 1000
        low, high = (round(x * scale) for x in (domain.low, domain.high)) if self._is_float else domain.integers
        steps = np.resize(self._stream.permutation(high - low), count).reshape(shape) + low
        steps += steps >= 0
        return np.asarray(steps / scale if self._is_float else steps, self.data_type)

    def input(self, *shape: int, domain: Domain = _INPUTS) -> "Value":
        """Add an input with random values."""
        return self.source("x", self.random(shape, domain), constant=False)

    def weights(self, *shape: int, terms: int = 1, positive: bool = False) -> "Value":
        """Add a random constant that has both signs and no value near zero.

        The weights of a sum of `terms` products are smaller, so that its result is about as large as its input.
        """
        if self.reused:
            return self.reused.pop(0)
        sizes = self.random(shape, Domain(0.4, 2, integers=(2, 5)))
        if not positive:  # the first is negative, since a negative factor is what most rewrites cannot move
            signs = np.concatenate([[-1, 1], self._stream.signs((sizes.size,))])[: sizes.size]
            sizes = np.asarray(sizes * np.reshape(signs, shape), sizes.dtype)
        if terms > 1:
            sizes = np.asarray(sizes * 0.5 ** (terms.bit_length() // 2), sizes.dtype)
        self.drawn.append(self.source("weights", sizes))
        return self.drawn[-1]


@dataclass(frozen=True, slots=True, eq=False)
class Value:
    """An operand of the graph under construction. Its methods and arithmetic operators add nodes."""

    builder: Builder
    name: str
    layout: str  # says which axis holds the channels; after a matrix product that is the last, as in "nhwc"

    @property
    def tensor(self) -> Tensor:
        """The data type and shape."""
        return self.builder.sketch.tensors[self.name]

    @property
    def shape(self) -> Shape:
        """The size of each axis."""
        return self.tensor.shape

    @property
    def rank(self) -> int:
        """The number of axes."""
        return len(self.shape)

    def axis(self, letter: str) -> int:
        """Return the axis of the batch "n", channels "c", height "h" or width "w". At a low rank some coincide."""
        last = self.rank - 1
        axes = (0, 1, last - 1, last) if self.layout == "nchw" else (0, last, last - 2, last - 1)
        return min(max(axes["nchw".index(letter)], 0), last)

    def size(self, letter: str) -> int:
        """Return the size of the axis with this letter, such as "c" for the channels."""
        return self.shape[self.axis(letter)]

    def along(self, letters: str, value: int, others: int | Sequence[int] = 0) -> list[int]:
        """Return a list with an item for each axis: `value` on the axes with these letters, and else from `others`."""
        items = [others] * self.rank if isinstance(others, int) else list(others)
        for letter in letters:
            items[self.axis(letter)] = value
        return items

    def new_size(self, usual: int) -> int:
        """Return the size for an axis that the next node is free to choose."""
        return self.builder.new_size or usual

    def call(self, operator: str, /, **arguments: Any) -> "Value":
        """Add a node, and return its last output. This value is its primary input, unless `arguments` gives that."""
        definition, sketch = OPERATORS[operator], self.builder.sketch
        arguments.setdefault(definition.primary_input, [self] if operator == "concat" else self)
        for parameter in definition.operands:
            given = arguments.get(parameter)
            if isinstance(given, list):
                arguments[parameter] = [self._operand(each) for each in given]
            elif given is not None:
                arguments[parameter] = self._operand(given)
        sketch.call(operator, **dict.fromkeys(definition.parameters) | arguments)  # in the spec's order
        return replace(self, name=sketch.nodes[-1].outputs[-1])

    def _operand(self, given: Operand) -> str:
        if isinstance(given, Value):
            return given.name
        array = given if isinstance(given, np.ndarray) else np.array(given, self.tensor.data_type)
        return self.builder.sketch.source("constant", array, constant=True)

    def reshape(self, *shape: int) -> "Value":
        """Add a `reshape`. One size may be -1."""
        rest = math.prod(self.shape) // abs(math.prod(shape))
        return self.call("reshape", newShape=[rest if size < 0 else size for size in shape])

    def transpose(self, *permutation: int) -> "Value":
        """Add a `transpose`, by default of the last two axes."""
        last_two = (*range(self.rank - 2), self.rank - 1, self.rank - 2)
        return self.call("transpose", permutation=list(permutation or last_two))

    def reduce(self, kind: str, *axes: int, keep: bool = True) -> "Value":
        """Add a reduction, such as "Sum", by default over the last axis."""
        return self.call(f"reduce{kind}", axes=list(axes or [self.rank - 1]), keepDimensions=keep)

    def part(self, axis: int, start: int, size: int, stride: int = 1) -> "Value":
        """Add a `slice` along one axis."""
        starts, sizes, strides = [0] * self.rank, list(self.shape), [1] * self.rank
        starts[axis], sizes[axis], strides[axis] = start, size, stride
        return self.call("slice", starts=starts, sizes=sizes, strides=strides if stride > 1 else None)

    def split(self, splits: int | list[int], axis: int | None = None) -> list["Value"]:
        """Add a `split`, and return all of its outputs."""
        self.call("split", splits=splits, axis=axis)
        return [replace(self, name=name) for name in self.builder.sketch.nodes[-1].outputs]

    def __add__(self, other: Operand) -> "Value":
        return self.call("add", b=other)

    def __sub__(self, other: Operand) -> "Value":
        return self.call("sub", b=other)

    def __mul__(self, other: Operand) -> "Value":
        return self.call("mul", b=other)

    def __truediv__(self, other: Operand) -> "Value":
        return self.call("div", b=other)

    def __rtruediv__(self, other: float) -> "Value":
        return self.call("div", a=other, b=self)

    def __pow__(self, other: Operand) -> "Value":
        return self.call("pow", b=other)

    def __matmul__(self, other: Operand) -> "Value":
        return self.call("matmul", b=other)


def concat(values: Sequence[Value], axis: int) -> Value:
    """Add a `concat` of the values."""
    return values[0].call("concat", inputs=list(values), axis=axis)
