"""Validation steps that several operators share. Each raises `RuleError` if its check fails."""

from collections.abc import Sequence
from itertools import zip_longest

from ..core.data_types import Shape
from ..core.rules import require
from ..core.tensor import Tensor


def check_axis(axis: int, input: Tensor) -> None:
    """Check that `axis` is an axis of the input."""
    require(axis < input.rank, "axis.in-range", lambda: f"axis is {axis}, but must be less than the rank, {input.rank}")


def check_axes(axes: Sequence[int], input: Tensor, name: str = "axes") -> None:
    """Check that `axes` are distinct axes of the input."""
    in_range = all(axis < input.rank for axis in axes)
    require(
        in_range, f"{name}.in-range", lambda: f"{name} is {list(axes)}; each must be less than the rank, {input.rank}"
    )
    require(
        len(set(axes)) == len(axes), f"{name}.distinct", lambda: f"{name} is {list(axes)}, but must not repeat an axis"
    )


def check_length(name: str, values: Sequence[object], length: int) -> None:
    """Check that a list argument has `length` items."""
    require(len(values) == length, f"{name}.length", lambda: f"{name} is {list(values)}, but must have {length} items")


def check_positive(name: str, values: Sequence[float]) -> None:
    """Check that every item of a list argument is above zero."""
    require(
        all(value > 0 for value in values),
        f"{name}.positive",
        lambda: f"{name} is {list(values)}; each must be above 0",
    )


def check_positive_list(name: str, values: Sequence[float], length: int) -> None:
    """Check that a list argument has `length` items, all above zero."""
    check_length(name, values, length)
    check_positive(name, values)


def check_shape(name: str, tensor: Tensor | None, shape: Sequence[int]) -> None:
    """Check that an operand has this shape, unless it was not given."""
    if tensor is not None:
        message = f"{name} has shape {list(tensor.shape)}, but must have shape {list(shape)}"
        require(tensor.shape == tuple(shape), f"{name}.shape", message)


def broadcast_shapes(**shapes: Shape) -> Shape:
    """Return the shape that the named shapes broadcast to, by the spec's bidirectional broadcasting."""
    first, *others = shapes.values()
    columns = list(zip_longest(*map(reversed, shapes.values()), fillvalue=1))
    if others:
        compatible = all(len({1, *column}) <= 2 for column in columns)
        require(compatible, "broadcastable", lambda: f"the shapes of {_listed(shapes)} cannot be broadcast together")
    return tuple(map(max, reversed(columns))) if others else first


def _listed(shapes: dict[str, Shape]) -> str:
    return " and ".join(f"{name} {list(shape)}" for name, shape in shapes.items())


def check_broadcasts_to(name: str, tensor: Tensor, shape: Sequence[int]) -> None:
    """Check that an operand can be broadcast to `shape`, by the spec's unidirectional broadcasting."""
    message = f"{name} has shape {list(tensor.shape)}, which cannot be broadcast to {list(shape)}"
    require(tensor.rank <= len(shape), f"{name}.broadcast-rank", message)
    stretches = all(size in (1, target) for size, target in zip(reversed(tensor.shape), reversed(shape)))
    require(stretches, f"{name}.broadcastable", message)
