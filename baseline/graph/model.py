"""The graph that the builder, fixtures, generators and backends all share."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

from numpy.typing import ArrayLike

from ..core.data_types import Array, data_type_of
from ..core.definition import Definition
from ..core.rules import require
from ..core.tensor import Tensor
from ..ops.registry import check_dimensions
from ..ops.signature import Limits
from ..support.errors import InputError
from .arrays import as_array
from .program import Node, check_out_of_bounds, needed_nodes, run


class Graph:
    """Operators over named operands. It holds no data but its constants', and can be computed any number of times."""

    def __init__(
        self,
        sources: Mapping[str, Tensor],
        weights: Mapping[str, Array],
        nodes: Sequence[Node],
        outputs: Sequence[str],
        aliases: Mapping[str, str] | None = None,
    ) -> None:
        self.sources = sources  # the data type and shape of each input and constant
        self.weights = weights  # the data of each constant
        self.constants = frozenset(weights)
        self.nodes, self.outputs = nodes, outputs
        self.aliases = aliases or {}  # what compute() calls an output, where an input already has that name

    def validate(self) -> None:
        """Raises TypeError if the spec refuses this graph."""
        _ = self._inferred

    @property
    def tensors(self) -> dict[str, Tensor]:
        """The data type and shape of every operand. Only a valid graph has them."""
        return self._inferred[0]

    @property
    def terms(self) -> int:
        """How many values are summed or compared, over all elements of all operands."""
        return self._inferred[1]

    @cached_property
    def _inferred(self) -> tuple[dict[str, Tensor], int]:
        tensors, terms = dict(self.sources), 0
        for name, tensor in tensors.items():
            check_dimensions(f"input {name!r}", tensor.shape)
            require(name or name in self.constants, "input.name", "an input's name must not be empty")
        for node in self.nodes:
            outputs = node.define(tensors)
            if len(node.outputs) > len(outputs):
                raise InputError(f"{node.name} has {len(outputs)} outputs, but {len(node.outputs)} are named")
            for name, output in zip(node.outputs, outputs):
                tensors[name] = Tensor(output.data_type, output.shape)
                max_present = output.max_present if isinstance(output, Definition) else None
                terms += math.prod(output.shape) * (max_present or output.terms)
        require(self.outputs, "build.outputs", "a graph must have an output")
        for name in self.outputs:
            require(name, "build.output-name", "an output's name must not be empty")
            require(name not in self.sources, "build.output-is-computed", f"output {name!r} is an input or a constant")
        return tensors, terms

    @property
    def operator_names(self) -> list[str]:
        return list(dict.fromkeys(node.name for node in self.nodes))

    @cached_property
    def needed_nodes(self) -> list[Node]:
        """Those that the outputs depend on."""
        return needed_nodes(self.nodes, self.outputs)

    @cached_property
    def needed_sources(self) -> list[str]:
        read = {name for node in self.needed_nodes for _, name in node.operands()}
        return [name for name in self.sources if name in read]

    @property
    def needed_inputs(self) -> list[str]:
        """What each run must be given."""
        return [name for name in self.needed_sources if name not in self.constants]

    def uses(self, node: Node) -> Iterator[tuple[str, Tensor, Limits]]:
        """Each operand and output of a node: its key in opSupportLimits(), its descriptor and the spec's limits."""
        limits = node.operator.limits
        for parameter, name in node.operands():
            yield parameter, self.tensors[name], limits[parameter]
        keys = [key for key in limits if key not in node.operator.parameters]
        for i, name in enumerate(node.outputs):
            key = keys[min(i, len(keys) - 1)]
            yield key, self.tensors[name], limits[key]

    def is_required(self) -> bool:
        """Whether every operand is within the data types and ranks that the spec requires."""
        return all(
            tensor.data_type in limits.required_data_types and tensor.rank in limits.required_ranks
            for node in self.nodes
            for _, tensor, limits in self.uses(node)
        )

    def bind(self, inputs: Mapping[str, ArrayLike] | None = None, *, caller: str = "bind") -> "CaseGraph":
        """What the outputs depend on, with the data of one run. Raises TypeError for inputs that do not fit."""
        inputs = {} if inputs is None else inputs
        if not isinstance(inputs, Mapping):
            raise TypeError(f"{caller}: inputs must be a dictionary of arrays by name, not {type(inputs).__name__}")
        for name in inputs:
            if name not in self.sources or name in self.constants:
                raise TypeError(f"{caller}: {name!r} is not an input; the inputs are {self.needed_inputs}")
        arrays = {
            name: self.weights[name] if name in self.constants else self._checked(caller, name, inputs)
            for name in self.needed_sources
        }
        return CaseGraph(arrays, self.constants, self.needed_nodes, self.outputs)

    def _checked(self, caller: str, name: str, inputs: Mapping[str, ArrayLike]) -> Array:
        if name not in inputs:
            raise TypeError(f"{caller}: input {name!r} is missing")
        declared = self.sources[name]
        array = as_array(name, inputs[name], [declared.data_type])
        if (data_type_of(array), array.shape) != (declared.data_type, declared.shape):
            raise TypeError(
                f"{caller}: input {name!r} is {array.dtype} {list(array.shape)}, "
                f"but was declared {declared.data_type} {list(declared.shape)}"
            )
        return array

    def compute(
        self, inputs: Mapping[str, ArrayLike] | None = None, *, out_of_bounds: Literal["raise", "clamp"] = "raise"
    ) -> dict[str, Array]:
        """The outputs by name. With out_of_bounds="clamp", indices are clamped as in a browser."""
        check_out_of_bounds(out_of_bounds)
        self.validate()
        results = run(self.nodes, self.bind(inputs, caller="compute").inputs, self.outputs, out_of_bounds)
        return {self.aliases.get(name, name): array for name, array in results.items()}


class CaseGraph(Graph):
    """A graph with the data of one run: what a backend is asked to compute. It never holds expected values."""

    def __init__(
        self, inputs: Mapping[str, Array], constants: frozenset[str], nodes: Sequence[Node], outputs: Sequence[str]
    ) -> None:
        sources = {name: Tensor(data_type_of(array), array.shape) for name, array in inputs.items()}
        super().__init__(sources, {name: inputs[name] for name in inputs if name in constants}, nodes, outputs)
        self.inputs = inputs  # the constants too

    def changed(self, **parts: Any) -> "CaseGraph":
        """A copy with some of the constructor's arguments replaced."""
        own: dict[str, Any] = {
            "inputs": self.inputs,
            "constants": self.constants,
            "nodes": self.nodes,
            "outputs": self.outputs,
        }
        return CaseGraph(**own | parts)

    def with_inputs(self, inputs: Mapping[str, Array]) -> "CaseGraph":
        """The same graph, with other data for these inputs."""
        if all(self.inputs.get(name) is array for name, array in inputs.items()):
            return self  # with what it has inferred
        return self.changed(inputs={**self.inputs, **inputs})

    def pruned(self) -> "CaseGraph":
        """Without what no output depends on."""
        return self.changed(inputs={name: self.inputs[name] for name in self.needed_sources}, nodes=self.needed_nodes)

    def reference_outputs(self) -> dict[str, Array]:
        """With indices clamped, as an implementation must."""
        self.validate()
        return run(self.nodes, self.inputs, self.outputs, "clamp")
