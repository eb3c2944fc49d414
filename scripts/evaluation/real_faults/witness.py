"""A small case that shows one fault."""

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

# Not the suite's allowances: a witness must show its fault even where those would admit it.
_ULPS = {"float32": 64, "float16": 4}


def ramp(*shape: int, start: int = 1) -> Array:
    """Distinct whole numbers."""
    return np.arange(start, start + np.prod(shape, dtype=int), dtype=np.float32).reshape(shape)


class Witness(GraphBuilder):
    """A builder whose inputs come with their data."""

    def __init__(self) -> None:
        super().__init__()
        self.first: dict[str, Array] = {}
        self.second: dict[str, Array] = {}

    def feed(self, values: Any, data_type: str = "float32", then: Any = None) -> Operand:
        """`then` is the data for a second run of the built graph."""
        name = f"x{len(self.first)}"
        self.first[name] = np.asarray(values, data_type)
        if then is not None:
            self.second[name] = np.asarray(then, data_type)
        return self.input(name, data_type, self.first[name].shape)

    def dequantized(self, whole: Operand, scale: float = 1, zero_point: int = 0) -> Operand:
        return self.dequantize_linear(whole, *self._steps(len(whole.shape), whole.data_type, scale, zero_point))

    def quantized(self, real: Operand, data_type: str, scale: float = 1, zero_point: int = 0) -> Operand:
        return self.quantize_linear(real, *self._steps(len(real.shape), data_type, scale, zero_point))

    def _steps(self, rank: int, data_type: str, scale: float, zero_point: int) -> tuple[Operand, Operand]:
        shape = [1] * rank
        return self.constant(np.full(shape, scale, np.float32)), self.constant(np.full(shape, zero_point, data_type))


Script = Callable[[Witness], Operand | Sequence[Operand]]


def witness_case(name: str, script: Script) -> Case:
    builder = Witness()
    made = script(builder)
    graph = builder.build({f"y{i}": output for i, output in enumerate([made] if isinstance(made, Operand) else made)})
    first = _case(name, graph.bind(builder.first))
    return with_later_runs(first, _case(name, graph.bind(builder.first | builder.second))) if builder.second else first


def _case(name: str, graph: CaseGraph) -> Case:
    outputs = graph.reference_outputs()
    ulps = min(_ULPS.get(array.dtype.name, 0) for array in outputs.values())
    return Case(name, graph, {name: Expected(array) for name, array in outputs.items()}, Tolerance("ULP", ulps))
