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
from .model import EIGHT_BIT_TYPES, Model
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
                outputs = self.run_in_page(flatbuffer, _COMPILE_OPTIONS, [inputs[name] for name in model.feeds])
            except Exception as error:
                # The engine's own error is often only a place in its source. Its log has the reason.
                if type(error).__name__ in ("Error", "RuntimeError") and (logged := _logged_errors(self.host.console)):
                    decline_if_limit(logged, model)
                    raise type(error)(logged) from None
                raise
            if not self.host.dispatches:
                raise Unsupported("LiteRT.js runs no shader for this model")
            self.in_page = model
            return dict(zip(model.outputs, outputs))

        return run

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
    """Return the graph's model. Raise Unsupported if LiteRT.js cannot take it, or would give it another meaning."""
    model = translate(graph)
    for index in (*model.feeds.values(), *model.outputs.values()):
        if (data_type := model.tensors[index]["type"]) not in _TENSOR_TYPES:
            raise Unsupported(f"LiteRT.js has no {data_type} inputs or outputs")
    # The engine would throw without a reason, which it logs only for the first such model.
    if any(operation.builtin == "UNSORTED_SEGMENT_MAX" for operation in model.operations):
        raise Unsupported("a scatter needs a tensor that is sized at run time, which LiteRT's GPU delegate lacks")
    # The translation marks all 8-bit tensors as quantized. The CPU's CAST ignores that, but the GPU's does not.
    for node in graph.needed_nodes:
        is_cast_to_8_bits = node.name == "cast" and node["dataType"] in EIGHT_BIT_TYPES
        if is_cast_to_8_bits and graph.tensors[node["input"]].data_type != node["dataType"]:
            raise Unsupported("LiteRT's GPU delegate rounds and saturates a cast to a quantized 8-bit tensor")
    return model


def _flatbuffer(model: Model) -> bytes:
    return serialize(model.tensors, model.operations, list(model.feeds.values()), list(model.outputs.values()))


def _logged_errors(console: Sequence[str]) -> str:
    """Return the errors among the lines that the engine printed, once each and without their times."""
    return "\n".join(dict.fromkeys(match[1].strip() for line in console if (match := _LOGGED_ERROR.match(line))))
