"""A validated graph, as a list of instructions that an optimizer can rewrite."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array


class Descriptor(NamedTuple):
    """The data type and shape of an operand."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    @property
    def ndim(self) -> int:
        """The operand's rank."""
        return len(self.shape)


@dataclass(eq=False)
class Instruction:
    """One node of a program: an operator's name, its arguments and the names of its outputs."""

    name: str
    operands: dict[str, Any]  # for each parameter: an operand's name, a list of names, or None if it is absent
    options: dict[str, Any]  # all other arguments, with defaults filled in
    outputs: tuple[str, ...]

    @property
    def reads(self) -> list[str]:
        """The names of the operands that the instruction reads, in parameter order."""
        given = [value for value in self.operands.values() if value is not None]
        return [name for value in given for name in ([value] if isinstance(value, str) else value)]

    def replace_with(self, name: str, operands: dict[str, Any], **options: Any) -> None:
        """Replace the instruction's operator and arguments, and keep its outputs."""
        self.name, self.operands, self.options = name, dict(operands), options

    def replace_with_copy_of(self, source: str) -> None:
        """Replace the instruction with an `identity` of the operand `source`."""
        self.replace_with("identity", {"input": source})


@dataclass
class Program:
    """A validated graph with its input data. `steps` are in execution order."""

    values: dict[str, Array]  # the data of the inputs and constants
    constants: set[str]
    descriptors: dict[str, Descriptor]
    steps: list[Instruction]
    outputs: dict[str, str]  # for each graph output, the operand that it is read from

    def chains(self, firsts: str, seconds: str) -> Iterator[tuple[Instruction, Instruction]]:
        """Yield each pair of instructions in which the second's first operand is an output of the first.

        `firsts` and `seconds` are the space-separated operators that each may have.
        """
        producers = {name: step for step in self.steps for name in step.outputs}
        for second in self.steps:
            if second.name in seconds.split():
                first = producers.get(second.reads[0])
                if first and first.name in firsts.split():
                    yield first, second

    def add_constant(self, array: Array, like: str) -> str:
        """Add a constant with the same declared data type as the operand `like`, and return its name."""
        name = like
        while name in self.descriptors:
            name += "'"
        self.values[name] = np.asarray(array)
        self.constants.add(name)
        self.descriptors[name] = Descriptor(self.descriptors[like].dtype, np.shape(array))
        return name

    def overwrite(self, operand: str, writer: Instruction) -> None:
        """Make `writer` reuse an operand's buffer, so that later readers of the operand get `writer`'s result."""

        def renamed(value: Any) -> Any:
            if isinstance(value, list):
                return [renamed(name) for name in value]
            return writer.outputs[0] if value == operand else value

        for step in self.steps[self.steps.index(writer) + 1 :]:
            step.operands = {key: renamed(value) for key, value in step.operands.items()}
        self.outputs = {name: renamed(source) for name, source in self.outputs.items()}
