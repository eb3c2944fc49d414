"""A standalone Node script with the engine calls of a case, for TensorFlow.js's bug tracker."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ...core.errors import Unsupported
from ...core.spelling import encode_data
from ...fixtures.case import Case
from ...fixtures.graphs import encode_graph
from ...fixtures.tensors import encode_tensor
from ..interface import Reproducer
from .packages import VERSION

_TRACE_TIMEOUT = 15  # seconds
_DECLINED = 3  # trace.mjs's exit status

_SHOW = """
const list = (tensor) => Array.from(tensor.dataSync(), (value) => (Object.is(value, -0) ? "-0" : value)).join(", ");
const read = (tensor) => `${tensor.dtype} [${tensor.shape}]: ${list(tensor)}`;
const show = (runs) => runs.flat().forEach((got, i) => console.log(`expected ${expected[i]}\\ngot      ${got}`));
"""


def reproducer(cases: Sequence[Case], node: str, kind: str, modules: str) -> Reproducer:
    *earlier, last = cases
    if last.expected is None:
        raise Unsupported("TensorFlow.js is never given an invalid graph")
    expected = []
    for run in last.runs():
        for values in [(run.expected or {})[name].values for name in last.graph.outputs]:
            shape, data = ",".join(map(str, values.shape)), ", ".join(map(str, encode_data(values)))
            expected.append(f"{'bool' if values.dtype == 'uint8' else values.dtype} [{shape}]: {data}")
    valid = [case for case in earlier if case.expected is not None]
    calls = _trace([*valid, last], [node, str(Path(__file__).with_name("trace.mjs")), kind, modules])
    if not calls.endswith("show(runs);\n"):
        calls += "// The graph is valid, but the last call does not succeed.\n"
    script = f"""// {json.dumps(last.name)}
// npm install @tensorflow/tfjs-core@{VERSION} @tensorflow/tfjs-backend-{kind}@{VERSION}, then run this with node.
import * as tf from "@tensorflow/tfjs-core";
import "@tensorflow/tfjs-backend-{kind}";

if (!(await tf.setBackend("{kind}"))) throw new Error("the {kind} backend did not start");
const expected = {json.dumps(expected, indent=2)};{_SHOW}
{calls}"""
    return Reproducer(".mjs", script)


def _trace(cases: Sequence[Case], argv: Sequence[str]) -> str:
    """The calls are recorded from a real run, so they cannot differ from the adapter's."""
    entries = [
        {
            "graph": encode_graph(case.graph) | {"outputs": list(case.graph.outputs)},
            "laterInputs": [{name: encode_tensor(x) for name, x in run.inputs.items()} for run in case.later_runs],
        }
        for case in cases
    ]
    with tempfile.TemporaryFile() as calls:
        try:
            request, quiet = json.dumps(entries).encode(), subprocess.DEVNULL
            done = subprocess.run(argv, input=request, stdout=calls, stderr=quiet, timeout=_TRACE_TIMEOUT)
            if done.returncode == _DECLINED:
                raise Unsupported("TensorFlow.js declines the graph")
        except subprocess.TimeoutExpired:
            pass  # the calls up to the one that hangs are what is wanted
        calls.seek(0)
        return calls.read().decode()
