"""The node of a graph, and the evaluation of a list of nodes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.data_types import Array
from ..core.definition import Output
from ..core.evaluate import evaluate
from ..core.tensor import Tensor
from ..ops import OPERATORS, Operator


@dataclass(frozen=True, slots=True)
class Node:
    """One call of an operator in a graph.

    `node["axis"]` returns an argument or option. If it was not given, that is the default in the spec's IDL, or None.

    Attributes:
        name: The operator's name in the spec, such as "reduceSum".
        arguments: The arguments and the options that were given, under the spec's names. An operand is given by its
            name, and the `inputs` of concat by a list of names.
        outputs: The names of the operands that the node computes.
    """

    name: str
    arguments: Mapping[str, Any]
    outputs: tuple[str, ...]

    @property
    def operator(self) -> Operator:
        """The operator's entry in the registry, with its parameters and limits."""
        return OPERATORS[self.name]

    def __getitem__(self, parameter: str) -> Any:
        """Return an argument or option, or its default in the spec's IDL, or None."""
        return self.arguments.get(parameter, self.operator.parameters[parameter].default)

    def operands(self) -> Iterator[tuple[str, str]]:
        """Yield the parameter name and the operand name of each operand that this node reads."""
        for parameter in self.operator.operands:
            value = self.arguments.get(parameter, ())
            for name in [value] if isinstance(value, str) else value:
                yield parameter, name

    def with_operands(self, replace: Callable[[str], Any]) -> dict[str, Any]:
        """Return the arguments, with each operand's name replaced by `replace(name)`."""
        arguments = dict(self.arguments)
        for parameter in self.operator.operands:
            if (value := arguments.get(parameter)) is not None:
                arguments[parameter] = replace(value) if isinstance(value, str) else [replace(name) for name in value]
        return arguments

    def renamed(self, rename: Callable[[str], str]) -> "Node":
        """Return a copy in which each input and output is named `rename(name)`."""
        return Node(self.name, self.with_operands(rename), tuple(map(rename, self.outputs)))

    def resolved(self, tensors: Mapping[str, Tensor]) -> dict[str, Any]:
        """Return every argument and option of a valid node, including the defaults that depend on shapes.

        `tensors` is the graph's `tensors`. In the result, each operand is its entry there.
        """
        return self.operator.resolve(self.with_operands(tensors.__getitem__))

    @property
    def primary_input(self) -> str:
        """The name of the operand that determines the call's data type and rank. It is usually the first."""
        return next(name for parameter, name in self.operands() if parameter == self.operator.primary_input)

    def define(self, tensors: Mapping[str, Tensor], out_of_bounds: str = "raise") -> list[Output]:
        """Validate the call on `tensors`, and return an unevaluated formula for each output.

        Each formula has a `data_type` and a `shape`. Raises TypeError if the spec refuses the call.
        """
        return self.operator.define(self.with_operands(tensors.__getitem__), out_of_bounds)


def check_out_of_bounds(choice: str) -> None:
    """Raise TypeError unless `choice` is a valid value of the option `out_of_bounds`."""
    if choice not in ("raise", "clamp"):
        raise TypeError(f'out_of_bounds must be "raise" or "clamp", not {choice!r}')


def evaluate_call(operator: Operator, arguments: Mapping[str, Any], out_of_bounds: str) -> list[Array]:
    """Return the outputs of an operator. An IndexError's message gets the operator's name and label."""
    outputs = operator.define(arguments, out_of_bounds)
    try:
        return [evaluate(output) for output in outputs]
    except IndexError as error:
        raise IndexError(f"{operator.title(arguments)}: {error}") from None


def needed_nodes(nodes: Sequence[Node], outputs: Iterable[str]) -> list[Node]:
    """Return the nodes that the outputs depend on, in their original order."""
    wanted, needed = set(outputs), []
    for node in reversed(nodes):
        if not wanted.isdisjoint(node.outputs):
            needed.append(node)
            wanted.update(name for _, name in node.operands())
    return needed[::-1]


def run(
    nodes: Sequence[Node], inputs: Mapping[str, Array], outputs: Sequence[str], out_of_bounds: str = "raise"
) -> dict[str, Array]:
    """Evaluate nodes in order and return the named outputs. Each operand is freed after its last use."""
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
