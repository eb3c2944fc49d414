"""The base class of backends whose engines read ONNX models."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import onnx

from ..core.data_types import Array
from ..fixtures.case import Case
from ..formats.onnx.data_sets import case_files, sequence_files
from ..formats.onnx.exporting import to_onnx
from ..formats.onnx.lowering.model import DEFAULT_OPSET
from ..graph.model import CaseGraph, Graph
from ..support.errors import Unsupported
from .interface import Backend, Built, Reproducer

# A loaded model: a function from inputs by name to a list of outputs.
Loaded: TypeAlias = Callable[[dict[str, Array]], Sequence[Array]]


class PlacedOutputs(dict[str, Array]):
    """The outputs of a run by name. `fallback` has the op type of each node that ran on the CPU, if that is known."""

    fallback: Sequence[str] | None = None


class Interface(NamedTuple):
    """The inputs and outputs of a model, in its order."""

    is_bool: Mapping[str, bool]  # for each input, by name
    outputs: Sequence[str]

    @classmethod
    def of(cls, model: onnx.ModelProto) -> "Interface":
        """Return the interface that a model declares."""
        stored = {tensor.name for tensor in model.graph.initializer}  # older models list these as inputs too
        inputs = (value for value in model.graph.input if value.name not in stored)
        is_bool = {value.name: value.type.tensor_type.elem_type == onnx.TensorProto.BOOL for value in inputs}
        return cls(is_bool, [value.name for value in model.graph.output])


class OnnxEngine(Backend):
    """A backend that translates each WebNN graph to an ONNX model. Subclasses define `load`.

    Invalid graphs, and graphs that the opset cannot express, are declined before `load` is called.

    Attributes:
        opset: The ONNX opset version of the translated models.
        declines: A regular expression for the errors that mean "not supported". It is searched for in "ErrorType:
            message". An error that matches declines the case, and any other fails it.
    """

    opset = DEFAULT_OPSET
    declines = ""

    def load(self, model: onnx.ModelProto) -> Loaded:
        """Load a model into the engine. It is called once for all the runs of a case.

        Args:
            model: A translated graph that has passed `onnx.checker`, or a user's own model or a part of one.

        Returns:
            A function from a dictionary of input arrays to a list of output arrays, both in the model's order.

        Raises:
            Unsupported: The engine lacks something that the model needs. An error that matches `declines` counts as
                this, and so does one from the returned function.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define load")

    def load_with_fallback(self, model: onnx.ModelProto) -> tuple[Loaded, Sequence[str] | None]:
        """Load a user's own model as users do: the CPU runs any node that the chosen device lacks.

        Define it if `load` declines such a model. The default calls `load`.

        Returns:
            What `load` returns, and the op type of each node that runs on the CPU in place of the device, or None if
            that is not known.
        """
        return self.load(model), None

    def to_model(self, graph: CaseGraph) -> onnx.ModelProto:
        """Return `graph` as an ONNX model, without the nodes that no output needs. May raise Unsupported."""
        return to_onnx(graph.pruned(), self.opset)

    def build(self, graph: CaseGraph) -> Built:
        """Translate the graph to ONNX, load it, and return a function that runs it."""
        model = self.to_model(graph)
        with self._declining():
            return self._runner(Interface.of(model), self.load(model))

    def build_onnx(self, model: bytes) -> Built:
        """Load a user's own serialized model, unchanged, and return a function from its inputs to its outputs."""
        parsed = onnx.load_model_from_string(model)
        with self._declining():
            return self._runner(Interface.of(parsed), *self.load_with_fallback(parsed))

    def reproducer(self, cases: Sequence[Case]) -> Reproducer:
        """Return the cases' models and data in the folder layout of ONNX's backend tests."""
        *earlier, last = cases
        tests = []
        for case in earlier:
            with contextlib.suppress(Unsupported):  # a case that cannot be translated never reached the engine
                tests.append(case_files(case, self.to_model(case.graph)))
        return Reproducer(files=sequence_files([*tests, case_files(last, self.to_model(last.graph))]))

    def _runner(self, interface: Interface, loaded: Loaded, fallback: Sequence[str] | None = None) -> Built:
        """Return a function that runs a loaded model. WebNN has no bool, so callers see bool as uint8."""
        is_bool, outputs = interface

        def run(inputs: Mapping[str, Array]) -> dict[str, Array]:
            # Copy each input, because some engines assume contiguous, aligned and writable memory.
            feeds = {name: np.array(inputs[name], bool if is_bool[name] else None, order="C") for name in is_bool}
            with self._declining():
                results = [np.asarray(result) for result in loaded(feeds)]
            placed = PlacedOutputs(zip(outputs, (x.astype(np.uint8) if x.dtype == bool else x for x in results)))
            placed.fallback = fallback
            return placed

        return run

    @contextlib.contextmanager
    def _declining(self) -> Iterator[None]:
        """Turn an error that matches `declines` into Unsupported."""
        try:
            yield
        except Exception as error:
            if self.declines and re.search(self.declines, f"{type(error).__name__}: {error}"):
                raise Unsupported(str(error)) from None
            raise


def has_constant_output(graph: Graph) -> bool:
    """Return whether some output depends on no runtime input. Engines compute that on the CPU, on any device."""
    varying = set(graph.needed_inputs)
    for node in graph.needed_nodes:
        if any(name in varying for _, name in node.operands()):
            varying.update(node.outputs)
    return not varying.issuperset(graph.outputs)
