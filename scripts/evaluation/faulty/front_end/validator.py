"""The validator of one node, and the registry of each operator's validation function."""

import math
from collections.abc import Callable, Collection, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from ..program import Descriptor

MAX_DIMENSION = 2**31 - 1
MAX_RANK = 16
MAX_TENSOR_COUNT = 8192

Outputs = Descriptor | list[Descriptor]
Rule = Callable[["Validator"], Outputs]
RULES: dict[str, Rule] = {}


class Validator:
    """The arguments of one node, with methods that check them.

    Arguments are read as attributes, and each operand is a `Descriptor`. Checking also fills in defaults.
    `missing_rule` is a seeded fault: a set of operators, and the name of a rule that they do not enforce.
    """

    def __init__(self, name: str, missing_rule: tuple[Collection[str], str] | None) -> None:
        self.name = name
        self.arguments: dict[str, Any] = {}
        self.skipped_rule = missing_rule[1] if missing_rule and name in missing_rule[0] else None
        self.accepted_invalid = False

    def __getattr__(self, parameter: str) -> Any:
        return self.arguments[parameter]

    @property
    def first(self) -> Descriptor:
        """The first operand's descriptor."""
        operand: Descriptor = next(iter(self.arguments.values()))
        return operand

    def require(self, condition: object, rule: str) -> None:
        """Raise TypeError if the condition is false, unless a seeded fault skips the rule of this name."""
        if not condition:
            if rule != self.skipped_rule:
                raise TypeError(f"{self.name}: invalid {rule}")
            self.accepted_invalid = True

    def output(self, shape: Sequence[int], dtype: Any = None) -> Descriptor:
        """Return an output's descriptor. Its data type defaults to that of the first operand."""
        return Descriptor(self.first.dtype if dtype is None else np.dtype(dtype), tuple(shape))

    def default(self, option: str, value: Sequence[float]) -> Any:
        """Set a list option to `value` if it is absent, and return the option."""
        if self.arguments[option] is None:
            self.arguments[option] = tuple(value)
        return self.arguments[option]

    def sized_list(self, option: str, default: Sequence[float], positive: bool = False) -> Any:
        """Return a list option or its default, after checking that it has the default's length."""
        items = self.default(option, default)
        self.require(len(items) == len(default), f"{option} length")
        self.require(not positive or all(item > 0 for item in items), f"{option} value")
        return items

    def axis_list(self, option: str, default: Sequence[int]) -> Any:
        """Return a list of axes or its default, after checking that the axes are distinct and in range."""
        axes = self.default(option, default)
        self.require(all(axis < self.first.ndim for axis in axes), f"{option} range")
        self.require(len(set(axes)) == len(axes), f"{option} repeat")
        return axes

    def axis_size(self) -> int:
        """Return the first operand's size along `axis`, after checking that the axis is in range."""
        self.require(self.axis < self.first.ndim, "axis")
        return int(self.first.shape[self.axis])

    def require_shape(self, parameters: str, shape: Sequence[int]) -> None:
        """Check that each of the space-separated operands is absent or has this shape."""
        for parameter in parameters.split():
            operand = self.arguments.get(parameter)
            self.require(operand is None or operand.shape == tuple(shape), f"{parameter} shape")

    def broadcast(self, *shapes: Sequence[int]) -> list[int]:
        """Return the shape that the shapes broadcast to, after checking that they are compatible."""
        columns = list(zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1))[::-1]
        self.require(all(len({1, *sizes}) <= 2 for sizes in columns), "broadcast")
        return [max(sizes) for sizes in columns]

    def require_broadcast_to(self, shape: Sequence[int], target: Sequence[int]) -> None:
        """Check that `shape` broadcasts to `target` without changing `target`."""
        self.require(self.broadcast(shape, target) == list(target), "one-way broadcast")

    def require_valid_shape(self, shape: Sequence[int]) -> None:
        """Check that a shape has no zero dimension, and is within the limits on rank and size."""
        self.require(len(shape) <= MAX_RANK, "rank")
        self.require(all(size > 0 for size in shape), "dimension")
        self.require(math.prod(shape) <= MAX_DIMENSION, "element count")


def rule(names: str) -> Callable[[Rule], Rule]:
    """Return a decorator that registers a function as the validation of the space-separated operators."""

    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names.split(), function))
        return function

    return register


def resized(shape: Sequence[int], axis: int, *sizes: int) -> list[int]:
    """Return the shape with the dimension at `axis` replaced by any number of `sizes`."""
    return [*shape[:axis], *sizes, *shape[axis + 1 :]]
