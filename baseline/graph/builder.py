"""The spec's MLGraphBuilder, with Python names."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from ..core.data_types import DATA_TYPES, Array, data_type_of
from ..core.rules import RuleError
from ..core.tensor import Tensor
from ..ops import OPERATORS, Operator
from ..ops.registry import check_dimensions
from ..support.errors import brief
from .advice import with_advice
from .arrays import constant_array, data_type_name
from .methods import OperatorMethods
from .model import Graph
from .operand import Operand
from .program import Node, needed_nodes


class GraphBuilder(OperatorMethods):
    """Builds a graph from inputs, constants and operators, like the spec's MLGraphBuilder.

    Each operator is a method with the same name and options as the function in `baseline`. It takes and returns
    `Operand`s, and raises TypeError at once for a call that the spec refuses. The builder stays usable after `build`.
    """

    def __init__(self) -> None:
        self._tensors: dict[str, Tensor] = {}
        self._inputs: dict[str, Operand] = {}
        self._constants: dict[str, Array] = {}
        self._nodes: list[Node] = []

    def input(self, name: str, data_type: DTypeLike, shape: Sequence[int]) -> Operand:
        """Declare an input, whose data is passed to `Graph.compute` later.

        Args:
            name: A name that is not empty, and that no other input of this builder has.
            data_type: A WebNN data type, such as "float32" or `np.float32`.
            shape: The size of each axis. Sizes are positive, and `[]` is a scalar.

        Returns:
            The input's `Operand`.

        Raises:
            TypeError: If the name, data type or shape is not valid.
        """
        if not isinstance(name, str) or not name:
            raise TypeError(f"input: name must be a string that is not empty, not {brief(name)}")
        if name in self._inputs:
            raise TypeError(f"input: there is already an input named {name!r}")
        try:
            sizes = OPERATORS["reshape"].parameters["newShape"].convert(shape)
        except RuleError:
            raise TypeError(f"input {name!r}: shape must be a list of positive integers, not {brief(shape)}") from None
        operand = self._inputs[name] = self._source(f"input {name!r}", data_type, sizes)
        return operand

    def constant(self, value: ArrayLike, data_type: DTypeLike | None = None) -> Operand:
        """Declare a constant that holds a copy of `value`.

        Args:
            value: An array, a nested list or a number.
            data_type: The type to cast to. Casts to an integer type round to nearest even, and saturate. By default an
                array keeps its type, and a list or number is float32 if it has a float, uint8 if it has only booleans,
                and otherwise int32.

        Returns:
            The constant's `Operand`.

        Raises:
            TypeError: If the value is not a rectangular array of numbers, is empty, or has a type that WebNN lacks.
        """
        array = constant_array(value, None if data_type is None else _checked_data_type("constant", data_type))
        operand = self._source("constant", data_type_of(array), array.shape)
        self._constants[operand._key] = array
        return operand

    def build(self, outputs: Mapping[str, Operand]) -> Graph:
        """Return the `Graph` that computes some operands. Nodes that they do not depend on are left out.

        Args:
            outputs: The operands to compute, by the names that `Graph.compute` will give them.

        Raises:
            TypeError: If there are no outputs, or one is an input, a constant or an operand of another builder.
        """
        if not isinstance(outputs, Mapping) or not outputs:
            raise TypeError("build: outputs must be a dictionary of at least one named operand")
        sources = {*self._constants, *(operand._key for operand in self._inputs.values())}
        for name, operand in outputs.items():
            if not isinstance(name, str) or not name:
                raise TypeError(f"build: an output's name must be a string that is not empty, not {brief(name)}")
            if self._key_of("build", f"output {name!r}", operand) in sources:
                raise TypeError(f"build: output {name!r} is an input or a constant; pass it through identity()")
        return self._named({name: operand._key for name, operand in outputs.items()})

    def _named(self, outputs: Mapping[str, str]) -> Graph:
        """Return the graph with the user's names for inputs and outputs, and generated names for the rest."""
        names = {operand._key: name for name, operand in self._inputs.items()}
        taken = {*self._inputs, *outputs}

        def fresh(name: str) -> str:
            while name in taken:
                name += "_"
            taken.add(name)
            return name

        nodes = needed_nodes(self._nodes, outputs.values())
        results = {fresh(name) if name in self._inputs else name: name for name in outputs}
        for result, name in results.items():
            if (key := outputs[name]) in names:  # the operand is already an output under another name
                nodes.append(Node("identity", {"input": key}, (f"copy {result}",)))
                key = nodes[-1].outputs[0]
            names[key] = result
        names |= {
            key: fresh(f"{'c' if key in self._constants else 't'}{key}") for key in self._tensors if key not in names
        }
        read = {key for node in nodes for _, key in node.operands()}
        weights = {names[key]: array for key, array in self._constants.items() if key in read}
        sources = {name: self._tensors[operand._key] for name, operand in self._inputs.items()}
        sources |= {name: Tensor(data_type_of(array), array.shape) for name, array in weights.items()}
        aliases = {result: name for result, name in results.items() if result != name}
        return Graph(sources, weights, [node.renamed(names.__getitem__) for node in nodes], tuple(results), aliases)

    def _add(self, operator: Operator, arguments: dict[str, Any]) -> list[Operand]:
        """Validate a call of an operator, append its node, and return its outputs."""
        title = operator.title(arguments)
        for name, value in arguments.items():
            parameter = operator.parameters[name]
            if parameter.type == "MLOperand":
                arguments[name] = self._key_of(title, name, value)
            elif parameter.is_operand:
                if not isinstance(value, list | tuple):
                    raise TypeError(f"{title}: {name} must be a list of operands, not {brief(value)}")
                arguments[name] = [self._key_of(title, f"{name}[{i}]", item) for i, item in enumerate(value)]
        with_tensors = Node(operator.name, arguments, ()).with_operands(self._tensors.__getitem__)
        try:
            defined = operator.define(with_tensors)
        except RuleError as error:
            raise with_advice(error, operator, with_tensors) from None
        operands = [self._operand(output.data_type, output.shape) for output in defined]
        # Converted now, so that the caller may change its lists afterwards.
        frozen = {n: v if n in operator.operands else operator.parameters[n].convert(v) for n, v in arguments.items()}
        self._nodes.append(Node(operator.name, frozen, tuple(operand._key for operand in operands)))
        return operands

    def _source(self, title: str, data_type: DTypeLike, shape: tuple[int, ...]) -> Operand:
        name = _checked_data_type(title, data_type)
        check_dimensions(title, shape)
        return self._operand(name, shape)

    def _operand(self, data_type: str, shape: tuple[int, ...]) -> Operand:
        key = str(len(self._tensors))
        self._tensors[key] = Tensor(data_type, shape)
        return Operand(data_type, shape, self, key)

    def _key_of(self, title: str, name: str, value: object) -> str:
        """Return the internal name of an operand, or raise TypeError if `value` is not one of this builder's."""
        if not isinstance(value, Operand):
            raise TypeError(f"{title}: {name} must be an operand from input(), constant() or an operator")
        if value._builder is not self:
            raise TypeError(f"{title}: {name} belongs to another GraphBuilder")
        return value._key


def _checked_data_type(title: str, data_type: DTypeLike) -> str:
    """Return the name of a data type, or raise TypeError if a graph cannot hold it."""
    name = data_type_name(data_type)
    if not isinstance(name, str) or name not in DATA_TYPES:
        raise TypeError(f"{title}: the data type is {brief(name)}, but must be one of {', '.join(DATA_TYPES)}")
    return name
