"""Writing a standalone Node.js script that shows a failure, for the bug tracker of TensorFlow.js."""

import contextlib
import json
import subprocess
import tempfile
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...core.json_numbers import encode_data
from ...fixtures.case import Case
from ...fixtures.graphs import encode_graph
from ...fixtures.tensors import encode_tensor
from ...support.errors import Unsupported
from ..interface import Reproducer
from ..npm import ENGINES

VERSION = ENGINES["tfjs"].version

_TRACE_TIMEOUT = 30  # seconds
_DECLINED = 3  # the exit status of trace.mjs for an unsupported graph

_SHOW = """
const list = (tensor) => Array.from(tensor.dataSync(), (value) => (Object.is(value, -0) ? "-0" : value)).join(", ");
const show = (got) => console.log(`expected ${expected.shift()}\\ngot      ${got.dtype} [${got.shape}]: ${list(got)}`);
const read = (tensors) => tensors.forEach(show);
"""
_READ_QUIETLY = "const read = (tensors) => tensors.forEach(list);\n"


def reproducer(cases: Sequence[Case], node: str, kind: str, modules: str) -> Reproducer:
    """Return a script that makes the cases' engine calls, and prints the last one's actual and expected outputs."""
    *earlier, last = cases
    if last.expected is None:
        raise Unsupported("TensorFlow.js is never given an invalid graph")
    expected = []
    for run in last.runs():
        for values in [(run.expected or {})[name].values for name in last.graph.outputs]:
            shape, data = ",".join(map(str, values.shape)), ", ".join(map(str, encode_data(values)))
            expected.append(f"{'bool' if values.dtype == 'uint8' else values.dtype} [{shape}]: {data}")
    argv = [node, str(Path(__file__).with_name("trace.mjs")), kind, modules]
    calls = ""
    for case in earlier:
        if case.expected is not None and (steps := _trace(case, argv)[0]):
            calls += f"try {{ // this must run first\n{textwrap.indent(_READ_QUIETLY + steps, '  ')}}} catch {{}}\n\n"
    steps, status = _trace(last, argv)
    if status == _DECLINED:
        raise Unsupported("TensorFlow.js declines the graph")
    calls += steps if status == 0 else f"{steps}// The graph is valid, but the last call does not succeed.\n"
    script = f"""// {json.dumps(last.name)}
// npm install @tensorflow/tfjs-core@{VERSION} @tensorflow/tfjs-backend-{kind}@{VERSION}, then run this with node.
import * as tf from "@tensorflow/tfjs-core";
import "@tensorflow/tfjs-backend-{kind}";

if (!(await tf.setBackend("{kind}"))) throw new Error("the {kind} backend did not start");
const expected = {json.dumps(expected, indent=2)};{_SHOW}
{calls}"""
    return Reproducer(".mjs", script)


def recording_request(case: Case) -> dict[str, Any]:
    """Return a case as `recordCalls` in recording.mjs takes it."""
    return {
        "graph": encode_graph(case.graph) | {"outputs": list(case.graph.outputs)},
        "laterInputs": [{name: encode_tensor(x) for name, x in run.inputs.items()} for run in case.later_runs],
    }


def _trace(case: Case, argv: Sequence[str]) -> tuple[str, int | None]:
    """Run a case under trace.mjs, and return the calls that it made and its exit status, which is None after a hang.

    Recording a real run ensures that the script makes the same calls as the adapter. Each case gets its own process, so
    that no other case affects it.
    """
    status, text, quiet = None, json.dumps(recording_request(case)).encode(), subprocess.DEVNULL
    with tempfile.TemporaryFile() as calls:
        with contextlib.suppress(subprocess.TimeoutExpired):  # after a hang, keep the calls up to the one that hung
            status = subprocess.run(argv, input=text, stdout=calls, stderr=quiet, timeout=_TRACE_TIMEOUT).returncode
        calls.seek(0)
        return calls.read().decode(), status
