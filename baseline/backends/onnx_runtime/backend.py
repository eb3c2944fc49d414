"""Running a translated graph in ONNX Runtime."""

import re
from collections.abc import Mapping
from typing import Any

import onnxruntime

from ...core.data_types import Array
from ...core.errors import Unsupported
from ...formats.onnx.lowering.translate import translate
from ...graph.model import CaseGraph
from ..interface import Backend, check_setting

DEFAULT_PROVIDER = "CPUExecutionProvider"
DEFAULT_OPTIMIZATION = "all"
OPTIMIZATION_LEVELS = {
    "none": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}

# A missing kernel, or a data type that the operator's ONNX schema does not list.
_ANNOUNCED_LIMIT = re.compile(r": NOT_IMPLEMENTED :|Type Error: Type '\S+' of input parameter|has unsupported type")


class OnnxRuntime(Backend):
    def __init__(self, provider: str = DEFAULT_PROVIDER, optimization: str = DEFAULT_OPTIMIZATION) -> None:
        self._provider = check_setting("provider", provider, onnxruntime.get_available_providers())
        self._optimization = check_setting("optimization", optimization, OPTIMIZATION_LEVELS)

    def describe(self) -> Mapping[str, Any]:
        settings = {"provider": self._provider, "optimization": self._optimization}
        return {"name": "ONNX Runtime", "version": onnxruntime.__version__, "settings": settings}

    def run(self, graph: CaseGraph) -> Mapping[str, Array]:
        model = translate(graph)
        try:
            results = self._session(model.serialize()).run(list(model.outputs.values()), model.feeds)
        except Exception as error:  # the engine's exceptions have no narrower base
            if _ANNOUNCED_LIMIT.search(str(error)):
                raise Unsupported(str(error)) from None
            raise
        return dict(zip(model.outputs, results))

    def _session(self, model: bytes) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # errors arrive as exceptions
        level = OPTIMIZATION_LEVELS[self._optimization]
        options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
        # With fallback, a provider's failure would be retried on the CPU and pass.
        return onnxruntime.InferenceSession(model, options, providers=[self._provider], enable_fallback=False)
