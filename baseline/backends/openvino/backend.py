"""Running ONNX models in OpenVINO, and writing reproducer scripts for it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import onnx

from ...core.data_types import EXTENSION_TYPES
from ...core.tensor import Tensor
from ...fixtures.case import Case
from ...formats.onnx.exporting import to_onnx
from ...graph.model import CaseGraph, Graph
from ...graph.program import Node
from ...support.errors import Unsupported
from .. import onnx_script
from ..interface import Built, Reproducer, Unavailable, check_setting
from ..onnx_engine import Loaded, OnnxEngine, has_constant_output
from ..python_script import function_source, script
from .engine import compile_model, import_openvino, infer

_ARITHMETICS = {"f32": "", "f16": "float16", "bf16": "bfloat16"}  # by the setting `precision`
_PROBE = Graph({"x": Tensor("float32", (64, 64))}, {}, [Node("matmul", {"a": "x", "b": "x"}, ("y",))], ["y"])

_SCRIPT_START = """\
openvino = import_openvino()
print("OpenVINO", openvino.__version__, flush=True)
core = openvino.Core()"""
_SCRIPT_RUN = """\
request = compile_model(core, model.SerializeToString(), {device!a}, {precision!a}).create_infer_request()

def run(feeds):
    results = infer(request, [feeds[value.name] for value in inputs])
    return {{value.name: result for value, result in zip(outputs, results)}}"""


class OpenVino(OnnxEngine):
    """A backend for OpenVINO, with the settings `device` and `precision`."""

    extension_types = EXTENSION_TYPES
    declines = "No conversion rule found"

    def __init__(self, device: str = "CPU", precision: str = "f32") -> None:
        self._openvino = import_openvino()
        self._core = self._openvino.Core()
        # The list lacks AUTO and HETERO, with which a report could not say which device ran.
        self._device = check_setting("device", device, self._core.available_devices)
        self._precision = check_setting("precision", precision, _ARITHMETICS)
        self.arithmetic = _ARITHMETICS[precision]
        try:
            used = self._compile(to_onnx(_PROBE)).get_property("INFERENCE_PRECISION_HINT").get_type_name()
        except RuntimeError as error:  # every case would fail in the same way
            raise Unavailable(f"OpenVINO cannot compile a matmul in {precision} on {device}: {error}") from None
        if used != precision:  # the engine treats the precision only as a hint
            raise Unavailable(f"this {device} has no precision={precision}: OpenVINO would use {used} in its place")

    def describe(self) -> Mapping[str, Any]:
        settings = {"device": self._device, "precision": self._precision}
        return {"name": "OpenVINO", "version": self._openvino.__version__.partition("-")[0], "settings": settings}

    def to_model(self, graph: CaseGraph) -> onnx.ModelProto:
        """Return the graph as a model in the usual opset for its data types, unless a subclass has chosen one."""
        return to_onnx(graph.pruned(), None if self.opset == OnnxEngine.opset else self.opset)

    def load(self, model: onnx.ModelProto) -> Loaded:
        request = self._compile(model).create_infer_request()
        return lambda feeds: infer(request, list(feeds.values()))

    def build(self, graph: CaseGraph) -> Built:
        """Compile the graph, but decline it if an output would be computed on the CPU instead of the device."""
        built = super().build(graph)
        if self._device != "CPU" and has_constant_output(graph):
            raise Unsupported(f"an output that depends on no input is folded on the CPU, not by the {self._device}")
        return built

    def reproducer(self, cases: Sequence[Case]) -> Reproducer:
        """Return a Python script that runs the cases, with their ONNX models and data as files."""

        def build(graph: CaseGraph) -> list[str]:
            run = _SCRIPT_RUN.format(device=self._device, precision=self._precision)
            return [*onnx_script.model_source(self.to_model(graph)), run]

        functions = function_source(import_openvino, compile_model, infer)
        written = script(cases, [onnx_script.IMPORTS, functions, _SCRIPT_START], build)
        return replace(written, files=super().reproducer(cases).files)

    def _compile(self, model: onnx.ModelProto) -> Any:
        return compile_model(self._core, model.SerializeToString(), self._device, self._precision)
