"""A standalone Node script with the engine calls of one case, for TensorFlow.js's bug tracker."""

import contextlib
import json
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ...core.spelling import encode_data
from ...fixtures.case import Case
from ..protocol import encode_request
from .packages import VERSION, find_node, find_packages

SUFFIX = ".mjs"

_TRACE_TIMEOUT = 30  # seconds

_SHOW = """
const list = (tensor) => Array.from(tensor.dataSync(), (value) => (Object.is(value, -0) ? "-0" : value)).join(", ");
outputs.forEach((got, i) => {
  console.log(`expected ${expected[i]}`);
  console.log(`got      ${got.dtype} [${got.shape}]: ${list(got)}`);
});
"""


def reproducer(case: Case, settings: Mapping[str, str]) -> str:
    """`settings["kind"]` is "cpu" or "wasm"."""
    kind = settings["kind"]
    script = f"""// {json.dumps(case.name)}
// npm install @tensorflow/tfjs-core@{VERSION} @tensorflow/tfjs-backend-{kind}@{VERSION}, then run this with node.
import * as tf from "@tensorflow/tfjs-core";
import "@tensorflow/tfjs-backend-{kind}";

await tf.setBackend("{kind}");
{_trace(case, kind, settings.get("modules", ""))}"""
    if "\nconst outputs = " not in script:
        return script + "// The graph is valid, but the last call does not succeed.\n"
    expected = []
    for values in [case.expected[name].values for name in case.graph.outputs] if case.expected else []:
        shape, data = ",".join(map(str, values.shape)), ", ".join(map(str, encode_data(values)))
        expected.append(f"{'bool' if values.dtype == 'uint8' else values.dtype} [{shape}]: {data}")
    return f"{script}const expected = {json.dumps(expected, indent=2)};\n{_SHOW}"


def _trace(case: Case, kind: str, modules: str) -> str:
    """The calls are recorded from a real run, so they cannot differ from the adapter's."""
    argv = [find_node(), str(Path(__file__).with_name("trace.mjs")), kind, str(find_packages(modules))]
    graph = json.dumps(encode_request(0, case.graph)["graph"]).encode()
    with tempfile.TemporaryFile() as calls:
        with contextlib.suppress(subprocess.TimeoutExpired):  # the calls up to the one that hangs are what is wanted
            subprocess.run(argv, input=graph, stdout=calls, stderr=subprocess.DEVNULL, timeout=_TRACE_TIMEOUT)
        calls.seek(0)
        return calls.read().decode()
