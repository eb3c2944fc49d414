"""A graph as a list of nodes that refer to operands by name: shape inference and execution."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.data_types import Array
from ..core.definition import Output
from ..core.evaluate import evaluate
from ..core.tensor import Tensor
from ..ops import OPERATORS, Operator

OUT_OF_BOUNDS = ("raise", "clamp")


@dataclass(frozen=True, slots=True)
class Node:
    """One call of an operator. `arguments` holds arguments and options alike, under the spec's names."""

    name: str
    arguments: Mapping[str, Any]  # an operand is its name; concat's `inputs` is a list of names
    outputs: tuple[str, ...]

    @property
    def operator(self) -> Operator:
        return OPERATORS[self.name]

    def __getitem__(self, parameter: str) -> Any:
        """An argument or option; if it was not given, the spec's default or None."""
        return self.arguments.get(parameter, self.operator.parameters[parameter].default)

    def operands(self) -> Iterator[tuple[str, str]]:
        """Each (parameter, operand name) that this node reads."""
        for parameter in self.operator.operands:
            value = self.arguments.get(parameter, ())
            for name in [value] if isinstance(value, str) else value:
                yield parameter, name

    def with_operands(self, replace: Callable[[str], Any]) -> dict[str, Any]:
        """The arguments, with `replace(name)` in place of each operand."""
        arguments = dict(self.arguments)
        for parameter in self.operator.operands:
            if (value := arguments.get(parameter)) is not None:
                arguments[parameter] = replace(value) if isinstance(value, str) else [replace(name) for name in value]
        return arguments

    def renamed(self, rename: Callable[[str], str]) -> "Node":
        return Node(self.name, self.with_operands(rename), tuple(map(rename, self.outputs)))

    def resolved(self, tensors: Mapping[str, Tensor]) -> dict[str, Any]:
        """Every parameter of a valid call, with the defaults that the spec's steps give. An operand is its `Tensor`."""
        return self.operator.resolve(self.with_operands(tensors.__getitem__))

    @property
    def primary_input(self) -> str:
        """The operand that carries the call's data type and rank."""
        return next(name for parameter, name in self.operands() if parameter == self.operator.primary_input)

    def define(self, tensors: Mapping[str, Tensor], out_of_bounds: str = "raise") -> list[Output]:
        return self.operator.define(self.with_operands(tensors.__getitem__), out_of_bounds)


def check_out_of_bounds(choice: str) -> None:
    if choice not in OUT_OF_BOUNDS:
        raise TypeError(f'out_of_bounds must be "raise" or "clamp", not {choice!r}')


def evaluate_call(operator: Operator, arguments: Mapping[str, Any], out_of_bounds: str) -> list[Array]:
    outputs = operator.define(arguments, out_of_bounds)
    try:
        return [evaluate(output) for output in outputs]
    except IndexError as error:
        raise IndexError(f"{operator.title(arguments)}: {error}") from None


def needed_nodes(nodes: Sequence[Node], outputs: Iterable[str]) -> list[Node]:
    """The nodes that the outputs depend on, in their original order."""
    wanted, needed = set(outputs), []
    for node in reversed(nodes):
        if not wanted.isdisjoint(node.outputs):
            needed.append(node)
            wanted.update(name for _, name in node.operands())
    return needed[::-1]


def run(
    nodes: Sequence[Node], inputs: Mapping[str, Array], outputs: Sequence[str], out_of_bounds: str = "raise"
) -> dict[str, Array]:
    """Evaluate in order, dropping each operand after its last use."""
    nodes = needed_nodes(nodes, outputs)
    last_use = {name: i for i, node in enumerate(nodes) for _, name in node.operands()}
    last_use.update(dict.fromkeys(outputs, len(nodes)))
    live = {name: Tensor.of(array) for name, array in inputs.items()}
    for i, node in enumerate(nodes):
        arguments = node.with_operands(live.__getitem__)
        live.update(zip(node.outputs, map(Tensor.of, evaluate_call(node.operator, arguments, out_of_bounds))))
        for name in {*node.outputs, *(name for _, name in node.operands())}:
            if last_use.get(name, i) == i:
                del live[name]
    return {name: live[name].data for name in outputs}
