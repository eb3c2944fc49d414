"""A validated graph, in a form that an optimizer can rewrite."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array


class Descriptor(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    @property
    def ndim(self) -> int:
        return len(self.shape)


@dataclass(eq=False)
class Instruction:
    name: str
    operands: dict[str, Any]  # a name, a list of names, or None where an optional operand is absent
    options: dict[str, Any]  # all other arguments, with defaults filled in
    outputs: tuple[str, ...]

    @property
    def reads(self) -> list[str]:
        given = [value for value in self.operands.values() if value is not None]
        return [name for value in given for name in ([value] if isinstance(value, str) else value)]

    def become(self, name: str, operands: dict[str, Any], **options: Any) -> None:
        self.name, self.operands, self.options = name, dict(operands), options

    def copy_from(self, source: str) -> None:
        self.become("identity", {"input": source})


@dataclass
class Program:
    values: dict[str, Array]  # inputs and constants
    constants: set[str]
    descriptors: dict[str, Descriptor]
    steps: list[Instruction]
    outputs: dict[str, str]  # the operand that each output is read from

    def chains(self, firsts: str, seconds: str) -> Iterator[tuple[Instruction, Instruction]]:
        """Each pair of these operators in which the second takes the first's result as its first operand."""
        producers = {name: step for step in self.steps for name in step.outputs}
        for second in self.steps:
            if second.name in seconds.split():
                first = producers.get(second.reads[0])
                if first and first.name in firsts.split():
                    yield first, second

    def add_constant(self, array: Array, like: str) -> str:
        """A new constant with the declared data type of the operand `like`."""
        name = like
        while name in self.descriptors:
            name += "'"
        self.values[name] = np.asarray(array)
        self.constants.add(name)
        self.descriptors[name] = Descriptor(self.descriptors[like].dtype, np.shape(array))
        return name

    def overwrite(self, operand: str, writer: Instruction) -> None:
        """Let a step write into an operand's buffer: whatever reads that later gets the step's result."""

        def renamed(value: Any) -> Any:
            if isinstance(value, list):
                return [renamed(name) for name in value]
            return writer.outputs[0] if value == operand else value

        for step in self.steps[self.steps.index(writer) + 1 :]:
            step.operands = {key: renamed(value) for key, value in step.operands.items()}
        self.outputs = {name: renamed(source) for name, source in self.outputs.items()}
