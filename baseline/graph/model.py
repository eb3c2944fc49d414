"""The graph classes that the builder, fixtures, generators and backends share."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

from numpy.typing import ArrayLike

from ..core.data_types import EXTENSION_FLOATS, Array, data_type_of
from ..core.definition import Definition
from ..core.rules import require
from ..core.tensor import Tensor
from ..ops.registry import check_dimensions
from ..ops.signature import Limits
from ..support.errors import InputError
from .arrays import as_array
from .program import Node, check_out_of_bounds, needed_nodes, run


class Graph:
    """A list of operator calls over named operands, like the spec's MLGraph. It can be computed many times.

    Get one from `GraphBuilder.build` or `load_onnx`. It holds the data of its constants, but not of its inputs.

    Attributes:
        sources: The `data_type` and `shape` of each input and constant, by name.
        weights: The array of each constant, by name.
        constants: The names of the constants.
        nodes: The `Node`s, in an order in which they can be computed.
        outputs: The names of the operands that are outputs.
        aliases: For an output that was renamed because an input has its name, the name that `compute` returns it under.
    """

    def __init__(
        self,
        sources: Mapping[str, Tensor],
        weights: Mapping[str, Array],
        nodes: Sequence[Node],
        outputs: Sequence[str],
        aliases: Mapping[str, str] | None = None,
    ) -> None:
        self.sources = sources
        self.weights = weights
        self.constants = frozenset(weights)
        self.nodes, self.outputs = nodes, outputs
        self.aliases = aliases or {}

    def validate(self) -> None:
        """Raise TypeError if the spec refuses this graph."""
        _ = self._inferred

    @property
    def tensors(self) -> dict[str, Tensor]:
        """The `data_type` and `shape` of every operand, by name. Raises TypeError if the graph is invalid."""
        return self._inferred[0]

    @property
    def terms(self) -> int:
        """The number of values that are summed or compared in one run, as a measure of its work."""
        return self._inferred[1]

    @cached_property
    def _inferred(self) -> tuple[dict[str, Tensor], int]:
        """The results of shape inference, `tensors` and `terms`. Computing them validates the graph."""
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
        """The distinct operators of the graph, in order of first use."""
        return list(dict.fromkeys(node.name for node in self.nodes))

    @cached_property
    def needed_nodes(self) -> list[Node]:
        """The nodes that the outputs depend on."""
        return needed_nodes(self.nodes, self.outputs)

    @cached_property
    def needed_sources(self) -> list[str]:
        """The names of the inputs and constants that the outputs depend on."""
        read = {name for node in self.needed_nodes for _, name in node.operands()}
        return [name for name in self.sources if name in read]

    @property
    def needed_inputs(self) -> list[str]:
        """The names of the inputs that `compute` must be given."""
        return [name for name in self.needed_sources if name not in self.constants]

    def uses(self, node: Node) -> Iterator[tuple[str, Tensor, Limits]]:
        """Yield a tuple for each input and output of a node, to check it against the spec's limits.

        The tuple holds the operand's key in `op_support_limits()`, its data type and shape, and the limits.
        """
        limits = node.operator.limits
        for parameter, name in node.operands():
            yield parameter, self.tensors[name], limits[parameter]
        keys = [key for key in limits if key not in node.operator.parameters]
        for i, name in enumerate(node.outputs):
            key = keys[min(i, len(keys) - 1)]
            yield key, self.tensors[name], limits[key]

    @property
    def extension_floats(self) -> set[str]:
        """The float types beyond WebNN's that the graph holds or casts to. The graph need not be valid."""
        targets = (node.arguments.get("dataType") for node in self.nodes)
        named = [*(tensor.data_type for tensor in self.sources.values()), *targets]
        return {name for name in EXTENSION_FLOATS if name in named}

    def is_required(self) -> bool:
        """Return whether the spec requires every implementation to support the data types and ranks of this graph."""
        return all(
            tensor.data_type in limits.required_data_types and tensor.rank in limits.required_ranks
            for node in self.nodes
            for _, tensor, limits in self.uses(node)
        )

    def bind(self, inputs: Mapping[str, ArrayLike] | None = None, *, caller: str = "bind") -> "CaseGraph":
        """Return a `CaseGraph` that has this graph's needed nodes, and the data of one run.

        Args:
            inputs: The data of each input, as for `compute`.
            caller: The function name that error messages start with.

        Raises:
            TypeError: If an input is missing or unknown, or has another data type or shape than was declared.
        """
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
                f"{caller}: input {name!r} is {data_type_of(array)} {list(array.shape)}, "
                f"but was declared {declared.data_type} {list(declared.shape)}"
            )
        return array

    def compute(
        self, inputs: Mapping[str, ArrayLike] | None = None, *, out_of_bounds: Literal["raise", "clamp"] = "raise"
    ) -> dict[str, Array]:
        """Compute the graph with the reference. Each intermediate is rounded to its own data type.

        Args:
            inputs: The data of each input, by name. An array must have the declared data type, and a list is converted
                to it.
            out_of_bounds: "raise" to refuse an index that is out of range, or "clamp" to clamp it as a browser does.

        Returns:
            A new array for each output, by name.

        Raises:
            TypeError: If an input is missing or unknown, or has another data type or shape than was declared.
            IndexError: If an index is out of range and is not clamped.
        """
        check_out_of_bounds(out_of_bounds)
        self.validate()
        results = run(self.nodes, self.bind(inputs, caller="compute").inputs, self.outputs, out_of_bounds)
        return {self.aliases.get(name, name): array for name, array in results.items()}


class CaseGraph(Graph):
    """A `Graph` with the input data of one run. This is what a backend is asked to compute.

    It never holds expected values. It may be invalid, if the case tests that the backend refuses it.

    Args:
        inputs: The array of every input and constant, by name. It stays available as the attribute `inputs`.
        constants: The names in `inputs` that are constants.
        nodes: The `Node`s, in an order in which they can be computed.
        outputs: The names of the operands to return.
    """

    def __init__(
        self, inputs: Mapping[str, Array], constants: frozenset[str], nodes: Sequence[Node], outputs: Sequence[str]
    ) -> None:
        sources = {name: Tensor(data_type_of(array), array.shape) for name, array in inputs.items()}
        super().__init__(sources, {name: inputs[name] for name in inputs if name in constants}, nodes, outputs)
        self.inputs = inputs

    @property
    def runtime_inputs(self) -> dict[str, Array]:
        """The data of the inputs that are not constants, by name."""
        return {name: array for name, array in self.inputs.items() if name not in self.constants}

    def changed(self, **parts: Any) -> "CaseGraph":
        """Return a copy in which the constructor's arguments that are given as keywords are replaced."""
        own: dict[str, Any] = {name: getattr(self, name) for name in ("inputs", "constants", "nodes", "outputs")}
        return CaseGraph(**own | parts)

    def with_inputs(self, inputs: Mapping[str, Array]) -> "CaseGraph":
        """Return the same graph with new data for the named inputs. The other inputs keep their data."""
        if all(self.inputs.get(name) is array for name, array in inputs.items()):
            return self  # this keeps the cached shape inference
        return self.changed(inputs={**self.inputs, **inputs})

    def pruned(self) -> "CaseGraph":
        """Return a copy without the nodes, inputs and constants that no output depends on."""
        return self.changed(inputs={name: self.inputs[name] for name in self.needed_sources}, nodes=self.needed_nodes)

    def reference_outputs(self) -> dict[str, Array]:
        """Return the reference's outputs by name, with out-of-range indices clamped.

        Raises TypeError if the graph is invalid.
        """
        self.validate()
        return run(self.nodes, self.inputs, self.outputs, "clamp")
