"""Running graphs and ONNX models in onnxruntime-web. page.mjs makes the calls."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ...core.data_types import Array
from ...core.tensor import Tensor
from ...fixtures.case import Case
from ...formats.onnx.exporting import to_onnx
from ...formats.onnx.lowering.model import DEFAULT_OPSET, OPSETS
from ...graph.model import CaseGraph, Graph
from ...graph.program import Node
from ...ops.traits import FOUR_BIT
from ...support.errors import Unsupported
from ..browser import UNOPTIMIZED_WASM, WEBGPU_SWITCHES, Host
from ..interface import Reproducer, Unavailable, check_setting
from ..npm import ENGINES
from ..onnx_engine import Loaded, OnnxEngine, has_constant_output
from .bundles import IMPLEMENTATIONS, PROVIDERS, choose_bundle
from .reproducer import page_source

_LEVELS = {"none": "disabled", "basic": "basic", "extended": "extended", "all": "all"}
_SWITCHES = {"wasm": [], "webgpu": [*WEBGPU_SWITCHES, UNOPTIMIZED_WASM], "webnn": [UNOPTIMIZED_WASM]}
_PROBE = Graph({"x": Tensor("float32", (2,))}, {}, [Node("neg", {"input": "x"}, ("y",))], ["y"])


class OnnxRuntimeWeb(OnnxEngine):
    """A backend for ONNX Runtime in a browser. docs/web-engines.md describes its settings."""

    extension_types = FOUR_BIT
    declines = (
        r"ERROR_CODE: 9,|Type Error: Type '\S+' of input parameter|has unsupported type"  # 9 is NOT_IMPLEMENTED
        r"|ValidateOpsetForDomain|Unsupported model IR version|Batchwise recurrent operations"
        r"|Provider type for \w+ node.* is not set|not yet (supported|implemented)|unsupported type: u?int4"
        r"|requires f16 but the device|'f16' type used without|extension 'f16' is not allowed"
    )

    def __init__(
        self,
        provider: str = "wasm",
        implementation: str = "",
        device: str = "",
        optimization: str = "all",
        opset: str = str(DEFAULT_OPSET),
        modules: str = "",
        executable: str = "",
        flags: str = "",
    ) -> None:
        self._provider = check_setting("provider", provider, PROVIDERS)
        self.opset = int(check_setting("opset", opset, list(map(str, OPSETS))))
        self.arithmetic = "wgsl" if provider == "webgpu" else self.arithmetic
        _check_provider_setting("implementation", implementation, IMPLEMENTATIONS, provider, "webgpu")
        _check_provider_setting("device", device, ("cpu", "gpu", "npu"), provider, "webnn")
        device = device or ("cpu" if provider == "webnn" else "")
        self._options = {
            "executionProviders": [{"name": provider} | ({"deviceType": device} if device else {})],
            "graphOptimizationLevel": _LEVELS[check_setting("optimization", optimization, _LEVELS)],
        }
        packages, version = ENGINES["onnxruntime-web"].installed(modules)
        self._bundle = choose_bundle(packages["onnxruntime-web"], version, provider, implementation)
        self._probe = to_onnx(_PROBE, OPSETS[0]).SerializeToString()
        start = [self._bundle.script, self._options, self._probe, [("x", np.ones(2, np.float32))]]
        self._host = Host(Path(__file__).with_name("page.mjs"), packages, executable, flags, _SWITCHES[provider], start)
        if provider != "wasm" and (self._host.started["fallback"] is None or not self._host.dispatches):
            self.close()
            raise Unavailable(f"onnxruntime-web {self._bundle.version} does not run even a Neg node on {provider}")
        chosen = {"provider": provider, "implementation": self._bundle.implementation, "device": device}
        self._settings = chosen | {"optimization": optimization, "opset": opset} | self._host.settings
        self._in_page: object = None  # the token of the session that the page holds

    def describe(self) -> Mapping[str, Any]:
        settings = self._settings | {"browser": self._host.browser} | self._host.describe_adapter()
        return {"name": "ONNX Runtime Web", "version": self._bundle.version, "settings": settings}

    def to_model(self, graph: CaseGraph) -> onnx.ModelProto:
        """Also decline a graph that the chosen provider cannot be credited with."""
        model = super().to_model(graph)
        is_folding = self._options["graphOptimizationLevel"] != _LEVELS["none"]
        if self._provider != "wasm" and is_folding and has_constant_output(graph):
            raise Unsupported(f"an output that depends on no input is folded on the CPU, not by {self._provider}")
        lacks_float16 = self._provider == "webgpu" and "shader-f16" not in self._host.started["features"]
        if lacks_float16 and any(x.data_type == "float16" for x in graph.pruned().tensors.values()):
            raise Unsupported("the WebGPU adapter lacks shader-f16")
        return model

    def load(self, model: onnx.ModelProto) -> Loaded:
        return self._load(model, refuse_fallback=True)[0]

    def load_with_fallback(self, model: onnx.ModelProto) -> tuple[Loaded, Sequence[str] | None]:
        loaded, fallback = self._load(model, refuse_fallback=False)
        return loaded, None if self._provider == "wasm" else fallback

    def reproducer(self, cases: Sequence[Case]) -> Reproducer:
        """Return an HTML page that runs the cases, with their ONNX models and data as files."""
        *earlier, last = cases
        models = []
        for case in earlier:
            with contextlib.suppress(Unsupported):  # a declined case never reached the engine
                models.append((case, self.to_model(case.graph)))
        models.append((last, self.to_model(last.graph)))
        text = page_source(models, self._bundle, self._options, self._probe, self._host.command_line)
        return replace(super().reproducer(cases), suffix=".html", text=text)

    def reset(self) -> None:
        self._in_page = None
        self._host.renew()

    def close(self) -> None:
        self._host.close()

    def _load(self, model: onnx.ModelProto, refuse_fallback: bool) -> tuple[Loaded, list[str]]:
        """Return a function that runs the model, and a list in which each run leaves the op types that fell back.

        The session is created by the first run, because WebNN needs the sizes of the inputs' symbolic dimensions.
        """
        fallback: list[str] = []
        token = object()

        def run(feeds: dict[str, Array]) -> list[Array]:
            sizes = _symbolic_sizes(model, feeds) if self._provider == "webnn" else {}
            load = None
            if self._in_page != (token, sizes):
                load = {"model": model.SerializeToString(), "sizes": sizes, "refuseFallback": refuse_fallback}
            self._in_page = None
            reply = self._run_in_page(load, list(feeds.items()))
            if load:  # the log places no node if the CPU has folded them all to constants
                fallback[:] = _op_types(model) if reply["fallback"] in ("all", None) else reply["fallback"]
            if "outputs" not in reply:
                raise Unsupported(f"{self._provider} leaves {', '.join(sorted(set(fallback)))} to the CPU")
            self._in_page = (token, sizes)
            outputs = dict(reply["outputs"])
            return [outputs[value.name] for value in model.graph.output]

        return run, fallback

    def _run_in_page(self, *arguments: Any) -> Any:
        """Call page.mjs. An error that is not a status code may leave the engine broken, so a fresh page follows."""
        try:
            return self._host.call("run", *arguments)
        except Exception as error:
            self._host.needs_new_page |= "ERROR_CODE" not in str(error)
            raise


def _check_provider_setting(name: str, value: str, choices: Sequence[str], provider: str, owner: str) -> None:
    """Raise Unavailable if a setting that only the provider `owner` has is given wrongly."""
    if value and check_setting(name, value, choices) and provider != owner:
        raise Unavailable(f"{name}={value} goes with provider={owner}")


def _symbolic_sizes(model: onnx.ModelProto, feeds: Mapping[str, Array]) -> dict[str, int]:
    """Return the size that each named dimension of the model's inputs has in `feeds`."""
    return {
        dimension.dim_param: size
        for value in model.graph.input
        if value.name in feeds
        for dimension, size in zip(value.type.tensor_type.shape.dim, feeds[value.name].shape)
        if dimension.dim_param
    }


def _op_types(model: onnx.ModelProto) -> list[str]:
    return [node.op_type for node in model.graph.node if node.op_type != "Constant"]
