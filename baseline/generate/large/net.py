"""The large suite's builder. It only infers shapes: nothing is computed until the graph is whole."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...accuracy.allowance import Tolerance
from ...core.data_types import TYPES, Array, Shape
from ...core.tensor import Tensor
from ...graph.model import CaseGraph
from ...graph.program import Node
from .forms import Form
from .stream import Stream

NARROW_SUMS = "float16-accumulator"  # the reason why a case is advisory
_LONGEST_NARROW_SUM = 16  # dense terms; a float16 accumulator's bound on more would admit almost anything
_SMALLEST_FLOAT16 = 2.0**-14  # that no backend flushes


class Net:
    def __init__(self, seed: str, form: Form, layout: str = "") -> None:
        self.random, self.form, self.layout = Stream(seed), form, layout or "nchw"
        self.data_type = form.floats
        self.is_half = TYPES[self.data_type].bits == 16
        self.advisory = ""
        self.tolerance: Tolerance | None = None  # in place of bounds, for an advisory case
        self._tensors: dict[str, Tensor] = {}
        self._sources: dict[str, Array] = {}
        self._constants: set[str] = set()
        self._nodes: list[Node] = []

    def input(self, values: Array, data_type: str = "", hint: str = "x") -> str:
        name = hint if hint not in self._tensors else f"{hint}{len(self._tensors)}"
        array = np.asarray(values, TYPES[data_type or self.data_type].dtype, order="C")
        self._sources[name], self._tensors[name] = array, Tensor(data_type or self.data_type, array.shape)
        return name

    def constant(self, hint: str, values: Array, data_type: str = "") -> str:
        self._constants.add(name := self.input(values, data_type, hint))
        return name

    def scalar(self, value: float) -> str:
        return self.constant("scalar", np.array(value))

    def distinct(self, shape: Shape) -> Array:
        """As far as the data type has values enough."""
        values = self.random.distinct(shape)
        if self.is_half:
            values[np.abs(values) < _SMALLEST_FLOAT16] = _SMALLEST_FLOAT16
        return values

    def image(self, nchw: Array) -> Array:
        return nchw.transpose(["nchw".index(letter) for letter in self.layout])

    def image_shape(self, *nchw: int) -> Shape:
        return tuple(nchw["nchw".index(letter)] for letter in self.layout)

    def shape(self, name: str) -> Shape:
        return self._tensors[name].shape

    def call(self, operator: str, /, **arguments: Any) -> str:
        return self.call_all(operator, **arguments)[0]

    def call_all(self, operator: str, /, **arguments: Any) -> Sequence[str]:
        """An argument of None is left out."""
        given = {key: value for key, value in arguments.items() if value is not None}
        outputs = Node(operator, given, ()).define(self._tensors)
        names = tuple(f"y{len(self._tensors) + i}" for i in range(len(outputs)))
        self._tensors |= {name: Tensor(output.data_type, output.shape) for name, output in zip(names, outputs)}
        self._nodes.append(Node(operator, given, names))
        return names

    def sums_densely(self, terms: int) -> None:
        """Says that all terms of a sum count. In float16, only a wider accumulator can then be judged."""
        if self.is_half and terms > _LONGEST_NARROW_SUM:
            self.advisory = self.advisory or NARROW_SUMS

    def graph(self) -> CaseGraph:
        read = {name for node in self._nodes for _, name in node.operands()}
        outputs = [name for node in self._nodes for name in node.outputs if name not in read]
        return CaseGraph(self._sources, frozenset(self._constants), self._nodes, tuple(outputs))
