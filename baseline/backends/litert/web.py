"""The backend `litert-web`, which runs LiteRT models with LiteRT.js on a browser's WebGPU."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ...core.data_types import Array
from ...fixtures.case import Case
from ...formats.javascript import literal
from ...graph.model import CaseGraph
from ...support.errors import Unsupported
from ..browser.gpu_backend import GpuBackend
from ..browser.verdict_page import typed_array
from ..interface import Built
from ..npm import ENGINES
from .engine import serialize
from .limits import decline_if_limit
from .model import Model
from .translate import translate

_COMPILE_OPTIONS = {"accelerator": "webgpu", "gpuOptions": {"precision": "fp32"}}
_TENSOR_TYPES = ("float32", "int32", "uint8")  # all that a model's inputs and outputs can have in LiteRT.js
_LOGGED_ERROR = re.compile(r"(?:ERROR: |[EF]\d{4} [\d:. ]+\S+\] )(.*)")  # in LiteRT's form, or in Abseil's

_IMPORT_MAP = """\
<script type="importmap">{"imports": {
  "@litertjs/core": "./node_modules/@litertjs/core/dist/index.js",
  "@litertjs/wasm-utils": "./node_modules/@litertjs/wasm-utils/dist/index.js"
}}</script>"""

_SETUP = f"""\
const {{loadLiteRt, loadAndCompile, Tensor}} = await import("@litertjs/core");
await loadLiteRt("node_modules/@litertjs/core/wasm/", {{jspi: true}});
const compile = async (base64) => {{
  const flatbuffer = Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
  const model = await loadAndCompile(flatbuffer, {literal(_COMPILE_OPTIONS)});
  if (!model.isFullyAccelerated) throw new NotRun("part of the model would run on the CPU");
  return model;
}};
const download = async (tensors, names) => {{
  const outputs = [];
  for (const [i, tensor] of tensors.entries()) {{
    const {{dtype, layout}} = tensor.type;
    outputs.push([names[i], {{dataType: dtype, shape: layout.dimensions, data: await tensor.data()}}]);
  }}
  return Object.fromEntries(outputs);
}};"""


class LiteRTWeb(GpuBackend):
    """LiteRT.js with its WebGPU accelerator, in float32."""

    engine = ENGINES["litert-web"]
    packages = engine.packages
    adapter = Path(__file__).with_name("page.mjs")

    def build(self, graph: CaseGraph) -> Built:
        """Translate the graph, and return a function that runs it. The page compiles it during the first run."""
        model = _translate(graph)

        def run(inputs: Mapping[str, Array]) -> Mapping[str, Array]:
            flatbuffer, self.in_page = None if self.in_page is model else _flatbuffer(model), None
            try:
                outputs = self.host.call("run", flatbuffer, _COMPILE_OPTIONS, [inputs[name] for name in model.feeds])
            except Exception as error:
                self._explain(error, model)
                raise
            if not self.host.dispatches:
                raise Unsupported("LiteRT.js runs no shader for this model")
            self.in_page = model
            return dict(zip(model.outputs, outputs))

        return run

    def _explain(self, error: Exception, model: Model) -> None:
        """Raise a better error than the engine's, which is often only a place in its source, if its log has one."""
        name = type(error).__name__
        if name == "RuntimeError":  # WebAssembly trapped, so the heap may be corrupt
            self.host.needs_new_page = True
        if name in ("Error", "RuntimeError") and (logged := _logged_errors(self.host.console)):
            decline_if_limit(logged, model)
            raise type(error)(logged) from None

    def setup_source(self) -> tuple[str, str]:
        return _IMPORT_MAP, _SETUP

    def case_source(self, case: Case) -> Iterator[str]:
        model = _translate(case.graph)
        yield f"// LiteRT builtins: {', '.join(operation.builtin for operation in model.operations)}"
        yield f"const model = await compile({literal(base64.b64encode(_flatbuffer(model)).decode())});"
        yield "const runs = [];"
        for run in case.runs():
            arrays = (run.graph.inputs[name] for name in model.feeds)
            tensors = ", ".join(f"new Tensor({typed_array(x)}, {literal(x.shape)})" for x in arrays)
            yield f"runs.push(await download(await model.run([{tensors}]), {literal(list(model.outputs))}));"
        yield "model.delete();"
        yield "return runs;"


def _translate(graph: CaseGraph) -> Model:
    """Return the graph's model. Raise Unsupported if LiteRT.js cannot pass one of its inputs or outputs."""
    model = translate(graph)
    for index in (*model.feeds.values(), *model.outputs.values()):
        if (data_type := model.tensors[index]["type"]) not in _TENSOR_TYPES:
            raise Unsupported(f"LiteRT.js has no {data_type} inputs or outputs")
    return model


def _flatbuffer(model: Model) -> bytes:
    return serialize(model.tensors, model.operations, list(model.feeds.values()), list(model.outputs.values()))


def _logged_errors(console: Sequence[str]) -> str:
    """Return the errors among the lines that the engine printed, without their times and source locations."""
    return "\n".join(match[1] for line in console if (match := _LOGGED_ERROR.match(line)))
