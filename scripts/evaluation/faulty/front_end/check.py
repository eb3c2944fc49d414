"""The validation of one operator, and the rules that many operators share."""

import math
from collections.abc import Callable, Collection, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from ..program import Descriptor

LARGEST_DIMENSION = 2**31 - 1
LARGEST_RANK = 16
LARGEST_TENSOR_COUNT = 8192

Outputs = Descriptor | list[Descriptor]
Rule = Callable[["Check"], Outputs]
RULES: dict[str, Rule] = {}


class Check:
    """Arguments read as attributes, with a Descriptor for each operand. Rules fill in the defaults."""

    def __init__(self, name: str, missing_rule: tuple[Collection[str], str] | None) -> None:
        self.name = name
        self.arguments: dict[str, Any] = {}
        self.skipped = missing_rule[1] if missing_rule and name in missing_rule[0] else None
        self.overlooked = False

    def __getattr__(self, parameter: str) -> Any:
        return self.arguments[parameter]

    @property
    def first(self) -> Descriptor:
        operand: Descriptor = next(iter(self.arguments.values()))
        return operand

    def require(self, condition: object, rule: str) -> None:
        if not condition:
            if rule != self.skipped:
                raise TypeError(f"{self.name}: invalid {rule}")
            self.overlooked = True

    def output(self, shape: Sequence[int], dtype: Any = None) -> Descriptor:
        return Descriptor(self.first.dtype if dtype is None else np.dtype(dtype), tuple(shape))

    def default(self, option: str, value: Sequence[float]) -> Any:
        if self.arguments[option] is None:
            self.arguments[option] = tuple(value)
        return self.arguments[option]

    def sized_list(self, option: str, default: Sequence[float], positive: bool = False) -> Any:
        """A list that must be as long as its default."""
        items = self.default(option, default)
        self.require(len(items) == len(default), f"{option} length")
        self.require(not positive or all(item > 0 for item in items), f"{option} value")
        return items

    def axis_list(self, option: str, default: Sequence[int]) -> Any:
        axes = self.default(option, default)
        self.require(all(axis < self.first.ndim for axis in axes), f"{option} range")
        self.require(len(set(axes)) == len(axes), f"{option} repeat")
        return axes

    def axis_size(self) -> int:
        self.require(self.axis < self.first.ndim, "axis")
        return int(self.first.shape[self.axis])

    def has_shape(self, parameters: str, shape: Sequence[int]) -> None:
        for parameter in parameters.split():
            operand = self.arguments.get(parameter)
            self.require(operand is None or operand.shape == tuple(shape), f"{parameter} shape")

    def broadcast(self, *shapes: Sequence[int]) -> list[int]:
        columns = list(zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1))[::-1]
        self.require(all(len({1, *sizes}) <= 2 for sizes in columns), "broadcast")
        return [max(sizes) for sizes in columns]

    def stretches(self, shape: Sequence[int], target: Sequence[int]) -> None:
        self.require(self.broadcast(shape, target) == list(target), "one-way broadcast")

    def dimensions(self, shape: Sequence[int]) -> None:
        self.require(len(shape) <= LARGEST_RANK, "rank")
        self.require(all(size > 0 for size in shape), "dimension")
        self.require(math.prod(shape) <= LARGEST_DIMENSION, "element count")


def rule(names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names.split(), function))
        return function

    return register


def resized(shape: Sequence[int], axis: int, *sizes: int) -> list[int]:
    """The shape with `sizes` in place of one dimension."""
    return [*shape[:axis], *sizes, *shape[axis + 1 :]]
