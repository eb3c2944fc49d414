"""The base of backends for engines that read ONNX."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import onnx

from ..core.data_types import Array
from ..fixtures.case import Case
from ..formats.onnx.data_sets import case_files
from ..formats.onnx.exporting import to_onnx
from ..formats.onnx.lowering.model import DEFAULT_OPSET
from ..graph.model import CaseGraph, Graph
from ..support.errors import Unsupported
from .interface import Backend, Built, Reproducer

Loaded: TypeAlias = Callable[[dict[str, Array]], Sequence[Array]]


class OnnxEngine(Backend):
    """Define `load`. Graphs that ONNX cannot express, and invalid ones, are declined without it."""

    opset = DEFAULT_OPSET
    declines = ""  # a regular expression for the errors, as "Type: message", by which the engine says what it lacks

    def load(self, model: onnx.ModelProto) -> Loaded:
        """A function from the inputs, by name, to a list of the outputs. Both are in the model's order."""
        raise NotImplementedError(f"{type(self).__name__} does not define load")

    def to_model(self, graph: CaseGraph) -> onnx.ModelProto:
        return to_onnx(graph.pruned(), self.opset)

    def build(self, graph: CaseGraph) -> Built:
        return self._build_model(self.to_model(graph))

    def build_onnx(self, model: bytes) -> Built:
        """A user's own model, whose nodes reach the engine unchanged."""
        return self._build_model(onnx.load_model_from_string(model))

    def reproducer(self, cases: Sequence[Case]) -> Reproducer:
        *earlier, last = cases
        files = case_files(last, self.to_model(last.graph))
        for number, case in enumerate(earlier):
            with contextlib.suppress(Unsupported):  # the engine never saw it
                own = case_files(case, self.to_model(case.graph))
                files |= {f"run_first_{number}/{name}": data for name, data in own.items()}
        return Reproducer(files=files)

    def _build_model(self, model: onnx.ModelProto) -> Built:
        with self._declining():
            loaded = self.load(model)
        stored = {tensor.name for tensor in model.graph.initializer}  # older models list these as inputs too
        is_bool = {
            value.name: value.type.tensor_type.elem_type == onnx.TensorProto.BOOL
            for value in model.graph.input
            if value.name not in stored
        }
        outputs = [value.name for value in model.graph.output]

        def run(inputs: Mapping[str, Array]) -> dict[str, Array]:
            # A copy is contiguous, aligned and writable, which not every engine checks.
            feeds = {name: np.array(inputs[name], bool if is_bool[name] else None, order="C") for name in is_bool}
            with self._declining():
                results = [np.asarray(result) for result in loaded(feeds)]
            return {name: x.astype(np.uint8) if x.dtype == bool else x for name, x in zip(outputs, results)}

        return run

    @contextlib.contextmanager
    def _declining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.declines and re.search(self.declines, f"{type(error).__name__}: {error}"):
                raise Unsupported(str(error)) from None
            raise


def has_constant_output(graph: Graph) -> bool:
    """An engine folds such an output on the host, whatever the device."""
    varying = set(graph.needed_inputs)
    for node in graph.needed_nodes:
        if any(name in varying for _, name in node.operands()):
            varying.update(node.outputs)
    return not varying.issuperset(graph.outputs)
