"""Running graphs and ONNX models in ONNX Runtime, and writing reproducer scripts for it."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import onnx

from ...core.data_types import EXTENSION_TYPES, TYPES, Array
from ...core.tensor import Tensor
from ...fixtures.case import Case
from ...formats.onnx.lowering.model import DEFAULT_OPSET, OPSETS, element_type
from ...formats.onnx.lowering.translate import translate
from ...graph.model import CaseGraph, Graph
from ...graph.program import Node
from ...support.errors import Unsupported
from .. import onnx_script
from ..interface import Built, Reproducer, Unavailable, benefits_from_threads, check_setting
from ..onnx_engine import Interface, Loaded, OnnxEngine, has_constant_output
from ..python_script import function_source, script
from .engine import onnxruntime, open_session, plugin_devices, register_plugin, run_packed, run_plain
from .providers import CPU, arithmetic_of, describe_adapter, load_plugin, parse_options

_LEVELS = {
    "none": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}
_PROBE = Graph({"x": Tensor("float32", (2,))}, {}, [Node("relu", {"input": "x"}, ("y",))], ["y"])
_EXTENSION_TENSORS = {f"tensor({onnx.TensorProto.DataType.Name(element_type(x)).lower()})" for x in EXTENSION_TYPES}

_NEEDS_CPU = re.compile("fallback to CPU EP has been explicitly disabled|Provider type for .* is not set")

_SCRIPT_START = """\
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

print("ONNX Runtime", onnxruntime.__version__, flush=True)"""

_SCRIPT_RUN = """\
session = open_session(model.SerializeToString(), {arguments})

def run(feeds):
    results = {call}(session, {{fed[name]: array for name, array in feeds.items()}}, list(wanted.values()))
    return dict(zip(wanted, results))"""


class OnnxRuntime(OnnxEngine):
    """A backend for ONNX Runtime, with the settings `provider`, `optimization`, `opset`, `plugin` and `options`."""

    extension_types = EXTENSION_TYPES
    # A missing kernel, or a data type that the operator's ONNX schema does not list.
    declines = (
        r": NOT_IMPLEMENTED :|Type Error: Type '\S+' of input parameter|has unsupported type"
        r"|ValidateOpsetForDomain|Unsupported model IR version|Batchwise recurrent operations"  # in a user's model
        r"|\(WebGPU\): .* is not implemented"
    )

    def __init__(
        self,
        provider: str = CPU,
        optimization: str = "all",
        opset: str = str(DEFAULT_OPSET),
        plugin: str = "",
        options: str = "",
    ) -> None:
        self._plugin = load_plugin(plugin, provider)
        self._provider = (
            provider if self._plugin else check_setting("provider", provider, onnxruntime.get_available_providers())
        )
        self._options = parse_options(options, provider)
        self._level = _LEVELS[check_setting("optimization", optimization, _LEVELS)]
        self.opset = int(check_setting("opset", opset, list(map(str, OPSETS))))
        self.arithmetic = arithmetic_of(provider, self._options)
        self._settings = {"provider": provider, "optimization": optimization, "opset": opset}
        self._settings |= {"options": options} if options else {}
        try:
            open_session(translate(_PROBE, self.opset).to_proto().SerializeToString(), *self._session_arguments(_PROBE))
        except Exception as error:
            if not _NEEDS_CPU.search(str(error)):  # every case would fail in the same way
                version = onnxruntime.__version__
                raise Unavailable(f"ONNX Runtime {version} cannot load opset {opset} on {provider}: {error}") from None

    def describe(self) -> Mapping[str, Any]:
        version = onnxruntime.__version__
        if not self._plugin:
            return {"name": "ONNX Runtime", "version": version, "settings": self._settings}
        device = next(device for device in plugin_devices() if device.ep_name == self._provider)
        version += f" with plug-in {device.ep_metadata.get('version', '')}".rstrip()
        settings = self._settings | {"adapter": describe_adapter(device, self._options)}
        return {"name": "ONNX Runtime", "version": version, "settings": settings}

    def load(self, model: onnx.ModelProto) -> Loaded:
        return _loaded(open_session(model.SerializeToString(), self._provider, self._level, 0, self._options))

    def build_onnx(self, model: bytes) -> Built:
        """Load a user's own model, with the CPU taking the nodes that the provider lacks, and return its function.

        Unlike the base class, this does not parse the model, which would copy all its weights three times.
        """
        # Before 1.24 the engine does not say where a node ran.
        is_told = self._provider != CPU and hasattr(onnxruntime.InferenceSession, "get_provider_graph_assignment_info")
        with self._declining():
            session = open_session(model, self._provider, self._level, 0, self._options, may_fall_back=is_told)
        is_bool = {value.name: value.type == "tensor(bool)" for value in session.get_inputs()}
        interface, fallback = Interface(is_bool, [value.name for value in session.get_outputs()]), None
        if is_told:
            on_cpu = (part for part in session.get_provider_graph_assignment_info() if part.ep_name != self._provider)
            fallback = [node.op_type for part in on_cpu for node in part.get_nodes()]
        return self._runner(interface, _loaded(session), fallback)

    def build(self, graph: CaseGraph) -> Built:
        """Translate the graph, open a session for it, and return a function that runs it.

        Unlike the base class, this leaves the outputs' types undeclared, which tests the engine's shape inference. It
        also makes fewer copies of a large model.
        """
        model = translate(graph, self.opset)
        if self._provider != CPU and self._level != _LEVELS["none"] and has_constant_output(graph):
            raise Unsupported(f"an output that depends on no input is folded on the CPU, not by {self._provider}")
        with self._declining():
            session = open_session(model.to_proto().SerializeToString(), *self._session_arguments(graph))
        call, feeds, outputs = _run_function(graph), model.feeds, model.outputs

        def run(inputs: Mapping[str, Array]) -> Mapping[str, Array]:
            with self._declining():
                results = call(session, {value: inputs[name] for name, value in feeds.items()}, list(outputs.values()))
            return dict(zip(outputs, results))

        return run

    def reproducer(self, cases: Sequence[Case]) -> Reproducer:
        """Return a Python script that runs the cases, with their ONNX models and data as files."""
        call = _run_function(*(case.graph for case in cases))

        def build(graph: CaseGraph) -> list[str]:
            model, arguments = translate(graph, self.opset), ", ".join(map(ascii, self._session_arguments(graph)))
            names = f"fed, wanted = {model.feeds!a}, {model.outputs!a}"
            run = _SCRIPT_RUN.format(arguments=arguments, call=call.__name__)
            return [*onnx_script.model_source(model.to_proto()), names, run]

        modules = ["ctypes"] if call is run_packed else []
        functions = function_source(plugin_devices, open_session, call)
        if self._plugin:
            modules.append("importlib")
            functions += f"\n{function_source(register_plugin)}\n\nregister_plugin({self._plugin!a})"
        imports = "\n".join(f"import {module}" for module in [*modules, "os"])
        preamble = [imports, onnx_script.IMPORTS, _SCRIPT_START, functions]
        written = script(cases, preamble, build)
        with contextlib.suppress(Unsupported):  # the engine runs a few models that onnx.checker refuses
            written = replace(written, files=super().reproducer(cases).files)
        return written

    def _session_arguments(self, graph: Graph) -> tuple[str, str, int, dict[str, str]]:
        """Return the provider, optimization level, thread count and provider's options for `open_session`."""
        return self._provider, self._level, 0 if benefits_from_threads(graph) else 1, self._options

    @contextlib.contextmanager
    def _declining(self) -> Iterator[None]:
        """Also decline a graph of which some node would have to run on the CPU instead of the chosen provider."""
        try:
            with super()._declining():
                yield
        except Exception as error:  # the engine's exceptions have no narrower base class
            if _NEEDS_CPU.search(str(error)):
                raise Unsupported(f"{self._provider} does not take every node of the graph") from None
            raise


def _loaded(session: Any) -> Loaded:
    """Return a function that runs the session of a model, and returns all its outputs."""
    io_types = {value.type for value in (*session.get_inputs(), *session.get_outputs())}
    call = run_plain if io_types.isdisjoint(_EXTENSION_TENSORS) else run_packed
    outputs = [value.name for value in session.get_outputs()]
    return lambda feeds: call(session, feeds, outputs)


def _run_function(*graphs: Graph) -> Callable[[Any, dict[str, Array], list[str]], list[Array]]:
    """Return `run_packed` if any of the graphs has an extension type, and otherwise `run_plain`."""
    is_packed = any(TYPES[tensor.data_type].is_packed for graph in graphs for tensor in graph.sources.values())
    return run_packed if is_packed or any(graph.extension_floats for graph in graphs) else run_plain
