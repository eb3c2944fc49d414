"""The backends `tfjs-webgl` and `tfjs-webgpu`, which run graphs with TensorFlow.js in a browser."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...core.data_types import Array
from ...fixtures.case import Case
from ...fixtures.graphs import encode_node
from ...formats.javascript import literal
from ...formats.lowering import descriptors_or_decline
from ...graph.model import CaseGraph
from ..browser.gpu_backend import GpuBackend
from ..interface import Built
from ..npm import ENGINES
from .reproducer import recording_request

# By default, the engine computes small tensors on the CPU, and refuses a software renderer for WebGL.
_ENGINE_FLAGS = {
    "webgl": {"WEBGL_CPU_FORWARD": False, "SOFTWARE_WEBGL_ENABLED": True},
    "webgpu": {"WEBGPU_CPU_FORWARD": False},
}

_DOWNLOAD = """\
const download = async (tensors, names) => {
  const outputs = [];
  for (const [i, tensor] of tensors.entries()) {
    const [dataType, values] = [tensor.dtype.replace("bool", "uint8"), await tensor.data()];
    const data = dataType === "float32" ? Float32Array.from(values) : values;
    outputs.push([names[i], {dataType, shape: tensor.shape, data}]);
  }
  return Object.fromEntries(outputs);
};"""


class _TfjsInBrowser(GpuBackend):
    engine = ENGINES["tfjs"]
    adapter = Path(__file__).with_name("page.mjs")
    _kind: str  # the engine's name for its backend

    def __init__(self, modules: str = "", executable: str = "", flags: str = "") -> None:
        parts = ("core", f"backend-{self._kind}")
        self.packages = [f"@tensorflow/tfjs-{part}" for part in parts]
        self._scripts = [f"@tensorflow/tfjs-{part}/dist/tf-{part}.es2017.js" for part in parts]
        self.start_arguments = [self._kind, self._scripts, _ENGINE_FLAGS[self._kind]]
        super().__init__(modules, executable, flags)

    def describe(self) -> Mapping[str, Any]:
        description = super().describe()
        return {**description, "settings": {"backend": self._kind, **description["settings"]}}

    def build(self, graph: CaseGraph) -> Built:
        """Return a function that runs the graph in the page, where its constants stay between runs."""
        descriptors_or_decline(graph)
        program = {"operators": [encode_node(node) for node in graph.nodes], "outputs": list(graph.outputs)}

        def run(inputs: Mapping[str, Array]) -> Mapping[str, Array]:
            is_new, self.in_page = self.in_page is not program, None
            arrays = {**graph.inputs, **inputs} if is_new else inputs
            tensors = [{"name": name, "constant": name in graph.constants, "tensor": x} for name, x in arrays.items()]
            outputs = self.run_in_page(program if is_new else None, tensors)
            self.in_page = program
            return dict(zip(graph.outputs, outputs))

        return run

    def setup_source(self) -> tuple[str, str]:
        head = "\n".join(f'<script src="node_modules/{script}"></script>' for script in self._scripts)
        flags = [f"tf.env().set({literal(flag)}, {literal(x)});" for flag, x in _ENGINE_FLAGS[self._kind].items()]
        start = f'if (!(await tf.setBackend("{self._kind}"))) throw new NotRun("{self._kind} did not start");'
        return head, "\n".join([*flags, start, _DOWNLOAD])

    def case_source(self, case: Case) -> Iterator[str]:
        """Run the case, and yield the calls that it made, so that the reproducer makes the same ones."""
        descriptors_or_decline(case.graph)
        yield f"const runs = [], names = {literal(list(case.graph.outputs))};"
        yield "const read = async (tensors) => runs.push(await download(tensors, names));"
        yield from self.host.call("record", json.dumps(recording_request(case)), ignore_gpu_errors=True)
        yield "return runs;"


class TfjsWebGL(_TfjsInBrowser):
    """TensorFlow.js with its WebGL backend."""

    _kind = "webgl"


class TfjsWebGPU(_TfjsInBrowser):
    """TensorFlow.js with its WebGPU backend."""

    _kind = "webgpu"
