"""Running a model one layer at a time, so that the caller can watch or change the values between layers."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Protocol

import numpy as np

from ...core.data_types import Array, data_type_of
from ...core.evaluate import evaluate_approximately
from ...core.tensor import Tensor
from ...formats.onnx.importing import ImportedModel, Layer
from ...graph.program import Node
from ..distance import Arrays
from ..wiring import Layers

_NARROW = ("float16", "bfloat16")


class Lookup(Protocol):
    """Arrays by name, such as a `Store`."""

    def __getitem__(self, name: str, /) -> Array: ...


def holds_floats(model: ImportedModel, name: str) -> bool:
    """Return whether a tensor is computed at run time, holds floats of 16 or 32 bits, and is not empty."""
    value = model.values[name]
    return value.data is None and (value.is_narrow or value.dtype == np.float32) and value.size > 0


def widened(array: Array) -> Array:
    """Return floats of 16 bits as float32, and any other array as it is."""
    return array.astype(np.float32) if data_type_of(array) in _NARROW else array


def _evaluate(node: Node, operands: Mapping[str, Tensor]) -> list[Array]:
    return [evaluate_approximately(output) for output in node.define(operands, "clamp")]


def _evaluate_widened(node: Node, operands: Mapping[str, Tensor]) -> list[Array]:
    if node.operator.traits.converts and node["dataType"] in _NARROW:
        node = replace(node, arguments={**node.arguments, "dataType": "float32"})
    return _evaluate(node, operands)


def run_layer(model: ImportedModel, layer: Layer, inputs: Arrays, *, widen: bool = False) -> dict[str, Array]:
    """Return a layer's outputs, or none if WebNN cannot express it. With `widen`, float32 replaces float16 throughout.

    Sums are plain float64 ones. That is quicker than the exact reference, and no layer's status rests on these values.
    """

    def operand(name: str) -> Array:
        array = inputs[name] if name in inputs else model.graph.weights[name]
        return widened(array) if widen else array

    return layer.compute(operand, _evaluate_widened if widen else _evaluate) if layer.nodes else {}


class Pass:
    """One pass over some layers. It holds the values that were set, each until its last reader has run."""

    def __init__(self, model: ImportedModel, layers: Layers, others: Lookup) -> None:
        """Prepare a pass over `layers`. A value that the pass has not set is looked up in `others`."""
        self._model, self._layers, self._others = model, layers, others
        self.values: dict[str, Array] = {}

    def __iter__(self) -> Iterator[Layer]:
        last_use = {name: layer for layer in self._layers for name in (*layer.outputs, *layer.inputs)}
        for layer in self._layers:
            yield layer
            for name in (*layer.outputs, *layer.inputs):
                if last_use[name] is layer:
                    self.values.pop(name, None)

    def __getitem__(self, name: str) -> Array:
        return self.values[name] if name in self.values else self._others[name]

    def inputs(self, layer: Layer) -> dict[str, Array]:
        """Return what a layer reads, other than constants."""
        return {name: self[name] for name in self._model.inputs_of([layer])}
