"""Building reproducers: small cases that are each written to detect one reported fault."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from faulty.arrays import Array

from baseline.accuracy.allowance import Expected, Tolerance
from baseline.fixtures.case import Case
from baseline.fixtures.making import with_later_runs
from baseline.graph.builder import GraphBuilder
from baseline.graph.model import CaseGraph
from baseline.graph.operand import Operand

# A reproducer has its own tolerance, since it must detect its fault even where the suite's tolerance would allow it.
_ULPS = {"float32": 64, "float16": 4}


def ramp(*shape: int, start: int = 1) -> Array:
    """Return a float32 array of consecutive integers, beginning at `start`."""
    return np.arange(start, start + np.prod(shape, dtype=int), dtype=np.float32).reshape(shape)


class ReproducerBuilder(GraphBuilder):
    """A graph builder that also records the data of each input."""

    def __init__(self) -> None:
        super().__init__()
        self.first_inputs: dict[str, Array] = {}
        self.second_inputs: dict[str, Array] = {}

    def feed(self, values: Any, data_type: str = "float32", second_run: Any = None) -> Operand:
        """Add an input that holds `values`. With `second_run`, the built graph is run again on that data."""
        name = f"x{len(self.first_inputs)}"
        self.first_inputs[name] = np.asarray(values, data_type)
        if second_run is not None:
            self.second_inputs[name] = np.asarray(second_run, data_type)
        return self.input(name, data_type, self.first_inputs[name].shape)

    def dequantized(self, integers: Operand, scale: float = 1, zero_point: int = 0) -> Operand:
        """Add a `dequantizeLinear` node with one constant scale and zero point."""
        parameters = self._scale_and_zero_point(len(integers.shape), integers.data_type, scale, zero_point)
        return self.dequantize_linear(integers, *parameters)

    def quantized(self, floats: Operand, data_type: str, scale: float = 1, zero_point: int = 0) -> Operand:
        """Add a `quantizeLinear` node with one constant scale and zero point."""
        parameters = self._scale_and_zero_point(len(floats.shape), data_type, scale, zero_point)
        return self.quantize_linear(floats, *parameters)

    def _scale_and_zero_point(
        self, rank: int, data_type: str, scale: float, zero_point: int
    ) -> tuple[Operand, Operand]:
        shape = [1] * rank
        return self.constant(np.full(shape, scale, np.float32)), self.constant(np.full(shape, zero_point, data_type))


BuildGraph = Callable[[ReproducerBuilder], Operand | Sequence[Operand]]


def reproducer_case(name: str, build_graph: BuildGraph) -> Case:
    """Return a case for the graph that `build_graph` builds, with expected outputs from the reference."""
    builder = ReproducerBuilder()
    result = build_graph(builder)
    outputs = [result] if isinstance(result, Operand) else result
    graph = builder.build({f"y{i}": output for i, output in enumerate(outputs)})
    first = _case(name, graph.bind(builder.first_inputs))
    if not builder.second_inputs:
        return first
    return with_later_runs(first, _case(name, graph.bind(builder.first_inputs | builder.second_inputs)))


def _case(name: str, graph: CaseGraph) -> Case:
    """Return the case for one run of a reproducer."""
    outputs = graph.reference_outputs()
    ulps = min(_ULPS.get(array.dtype.name, 0) for array in outputs.values())
    return Case(name, graph, {name: Expected(array) for name, array in outputs.items()}, Tolerance("ULP", ulps))
