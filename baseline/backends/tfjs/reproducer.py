"""A standalone Node script with the engine calls of a case, for TensorFlow.js's bug tracker."""

import contextlib
import json
import subprocess
import tempfile
import textwrap
from collections.abc import Sequence
from pathlib import Path

from ...core.spelling import encode_data
from ...fixtures.case import Case
from ...fixtures.graphs import encode_graph
from ...fixtures.tensors import encode_tensor
from ...support.errors import Unsupported
from ..interface import Reproducer
from .packages import VERSION

_TRACE_TIMEOUT = 30  # seconds
_DECLINED = 3  # trace.mjs's exit status

_SHOW = """
const list = (tensor) => Array.from(tensor.dataSync(), (value) => (Object.is(value, -0) ? "-0" : value)).join(", ");
const show = (got) => console.log(`expected ${expected.shift()}\\ngot      ${got.dtype} [${got.shape}]: ${list(got)}`);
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
    argv = [node, str(Path(__file__).with_name("trace.mjs")), kind, modules]
    calls = ""
    for case in earlier:
        if case.expected is not None and (steps := _trace(case, argv, is_judged=False)[0]):
            calls += f"try {{ // this must run first\n{textwrap.indent(steps, '  ')}}} catch {{}}\n\n"
    steps, status = _trace(last, argv, is_judged=True)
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


def _trace(case: Case, argv: Sequence[str], is_judged: bool) -> tuple[str, int | None]:
    """The calls and the exit status of a real run, so they cannot differ from the adapter's.

    Each case has a process of its own, where no other can spoil it.
    """
    request = {
        "graph": encode_graph(case.graph) | {"outputs": list(case.graph.outputs)},
        "laterInputs": [{name: encode_tensor(x) for name, x in run.inputs.items()} for run in case.later_runs],
        "isJudged": is_judged,
    }
    status, text, quiet = None, json.dumps(request).encode(), subprocess.DEVNULL
    with tempfile.TemporaryFile() as calls:
        with contextlib.suppress(subprocess.TimeoutExpired):  # the calls up to the one that hangs are what is wanted
            status = subprocess.run(argv, input=text, stdout=calls, stderr=quiet, timeout=_TRACE_TIMEOUT).returncode
        calls.seek(0)
        return calls.read().decode(), status
