"""Running a translated graph in ONNX Runtime."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import onnx

from ...core.data_types import TYPES, Array
from ...core.tensor import Tensor
from ...fixtures.case import Case
from ...formats.onnx.lowering.model import DEFAULT_OPSET, OPSETS, Model, element_type
from ...formats.onnx.lowering.translate import translate
from ...graph.model import CaseGraph, Graph
from ...graph.program import Node
from ...ops.traits import FOUR_BIT
from ...support.errors import Unsupported
from ..interface import Built, Reproducer, Unavailable, check_setting, deserves_threads
from ..onnx_engine import Loaded, OnnxEngine, has_constant_output
from ..script_parts import script
from .engine import onnxruntime, open_session, run_packed, run_plain
from .reproducer import build_source, preamble

_CPU = "CPUExecutionProvider"
_LEVELS = {
    "none": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}
_PROBE = Graph({"x": Tensor("float32", (2,))}, {}, [Node("relu", {"input": "x"}, ("y",))], ["y"])

_LEFT_TO_THE_CPU = "fallback to CPU EP has been explicitly disabled"


class OnnxRuntime(OnnxEngine):
    extension_types = FOUR_BIT
    # A missing kernel, or a data type that the operator's ONNX schema does not list.
    declines = (
        r": NOT_IMPLEMENTED :|Type Error: Type '\S+' of input parameter|has unsupported type"
        r"|ValidateOpsetForDomain|Unsupported model IR version|Batchwise recurrent operations"  # in a user's model
    )

    def __init__(self, provider: str = _CPU, optimization: str = "all", opset: str = str(DEFAULT_OPSET)) -> None:
        self._provider = check_setting("provider", provider, onnxruntime.get_available_providers())
        self._level = _LEVELS[check_setting("optimization", optimization, _LEVELS)]
        self.opset = int(check_setting("opset", opset, list(map(str, OPSETS))))
        self._settings = {"provider": provider, "optimization": optimization, "opset": opset}
        try:
            open_session(translate(_PROBE, self.opset).to_proto().SerializeToString(), *self._session_arguments(_PROBE))
        except Exception as error:
            if _LEFT_TO_THE_CPU not in str(error):  # it would be every case's
                version = onnxruntime.__version__
                raise Unavailable(f"ONNX Runtime {version} cannot load opset {opset} on {provider}: {error}") from None

    def describe(self) -> Mapping[str, Any]:
        return {"name": "ONNX Runtime", "version": onnxruntime.__version__, "settings": self._settings}

    def load(self, model: onnx.ModelProto) -> Loaded:
        session = open_session(model.SerializeToString(), self._provider, self._level, 0)
        ends = {value.type.tensor_type.elem_type for value in (*model.graph.input, *model.graph.output)}
        call = run_plain if ends.isdisjoint(map(element_type, FOUR_BIT)) else run_packed
        outputs = [value.name for value in model.graph.output]
        return lambda feeds: call(session, feeds, outputs)

    def build(self, graph: CaseGraph) -> Built:
        """Not from `to_onnx`: untyped outputs test the engine's shape inference, and large models are copied less."""
        model = translate(graph, self.opset)
        if self._provider != _CPU and self._level != _LEVELS["none"] and has_constant_output(graph):
            raise Unsupported(f"an output that depends on no input is folded on the CPU, not by {self._provider}")
        session, feeds, outputs = self._open(graph, model), model.feeds, model.outputs
        call = _caller(graph)

        def run(inputs: Mapping[str, Array]) -> Mapping[str, Array]:
            with self._declining():
                results = call(session, {value: inputs[name] for name, value in feeds.items()}, list(outputs.values()))
            return dict(zip(outputs, results))

        return run

    def reproducer(self, cases: Sequence[Case]) -> Reproducer:
        call = _caller(*(case.graph for case in cases))

        def build(graph: CaseGraph) -> list[str]:
            return build_source(translate(graph, self.opset), self._session_arguments(graph), call)

        written = script(cases, preamble(call), build)
        with contextlib.suppress(Unsupported):  # the engine takes a few models that the checker refuses
            written = replace(written, files=super().reproducer(cases).files)
        return written

    def _session_arguments(self, graph: Graph) -> tuple[str, str, int]:
        return self._provider, self._level, 0 if deserves_threads(graph) else 1

    def _open(self, graph: Graph, model: Model) -> Any:
        with self._declining():
            return open_session(model.to_proto().SerializeToString(), *self._session_arguments(graph))

    @contextlib.contextmanager
    def _declining(self) -> Iterator[None]:
        try:
            with super()._declining():
                yield
        except Exception as error:  # the engine's exceptions have no narrower base
            if _LEFT_TO_THE_CPU in str(error):
                raise Unsupported(f"{self._provider} does not take every node of the graph") from None
            raise


def _caller(*graphs: Graph) -> Callable[[Any, dict[str, Array], list[str]], list[Array]]:
    is_packed = any(TYPES[tensor.data_type].is_packed for graph in graphs for tensor in graph.sources.values())
    return run_packed if is_packed else run_plain
