"""Writing an HTML page that shows a failure with only onnxruntime-web installed."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import onnx

from ...core.data_types import Array, type_of
from ...fixtures.case import Case
from ...formats.javascript import Code, literal
from ..browser import verdict_page
from .bundles import Bundle

_HELPERS = """\
ort.env.wasm.numThreads = 1;
const create = async (base64) => {
  try {
    return await ort.InferenceSession.create(Uint8Array.from(atob(base64), (c) => c.charCodeAt(0)), options);
  } catch (error) {
    throw /fallback to CPU EP/.test(error.message) ? new NotRun(error.message) : error;
  }
};
const tensor = (type, data, shape) => {
  try {
    return new ort.Tensor(type, data, shape);
  } catch {
    return new ort.Tensor(type, new Uint16Array(data.buffer), shape); // old releases take float16 as bits
  }
};
const named = (results) => Object.fromEntries(
  Object.entries(results).map(([name, {type, dims, data}]) => [name, {dataType: type, shape: dims, data}])
);"""


def page_source(
    models: Sequence[tuple[Case, onnx.ModelProto]], bundle: Bundle, options: Mapping[str, Any], probe: bytes, flags: str
) -> str:
    """Return a page that runs each case's model in order, and shows whether the last gives its expected result.

    `options` are those of every session. As in the backend, a session of the trivial model `probe` stays open.
    """
    if options["executionProviders"][0]["name"] != "wasm":
        options = {**options, "extra": {"session": {"disable_cpu_ep_fallback": "1"}}}
    setup = [
        f"const options = {literal(options)};",
        *_HELPERS.splitlines(),
        f"globalThis.firstSession = await create({_base64(probe)}); // compiled shaders go with the last session",
    ]
    instructions = verdict_page.npm_instructions(["onnxruntime-web"], bundle.version, flags)
    head = f'<script src="node_modules/onnxruntime-web/dist/{bundle.script}"></script>'
    model_of = {id(case): model for case, model in models}
    cases = [case for case, _ in models]
    return verdict_page.page_source(cases, instructions, setup, lambda x: _statements(x, model_of[id(x)]), head)


def _statements(case: Case, model: onnx.ModelProto) -> Iterator[str]:
    yield f"// ONNX nodes: {', '.join(node.op_type for node in model.graph.node)}"
    yield f"const session = await create({_base64(model.SerializeToString())});"
    yield "const runs = [];"
    for run in case.runs():
        feeds = {value.name: _tensor(run.graph.inputs[value.name]) for value in model.graph.input}
        yield f"runs.push(named(await session.run({literal(feeds)})));"
    yield "await session.release();"
    yield "return runs;"


def _tensor(array: Array) -> Code:
    arguments = [type_of(array).name, verdict_page.typed_array(array), array.shape]
    return Code(f"tensor({', '.join(map(literal, arguments))})")


def _base64(content: bytes) -> str:
    return literal(base64.b64encode(content).decode())
