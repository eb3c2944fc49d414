"""The pywebnn backend. It needs Python 3.12, so its worker may use another interpreter than the tests."""

import json
import os
import shlex
import subprocess
import sys
from importlib.util import find_spec
from math import inf

import numpy as np
import pytest
from helpers import ROOT, f16, f32, graph_of, invoke, u8

from baseline.backends.catalog import launch_backend
from baseline.backends.protocol import ReplyKind
from baseline.backends.worker import BackendDown, Worker
from baseline.failures.verdict import judge
from baseline.fixtures.case import Case
from baseline.fixtures.making import make_case

PYTHON = os.environ.get("BASELINE_PYWEBNN_PYTHON") or (find_spec("webnn") and sys.executable)
if not PYTHON:
    pytest.skip("pywebnn is not installed, and BASELINE_PYWEBNN_PYTHON is not set", allow_module_level=True)

IMAGE = f32([[[[1, 2], [3, 4]]]])
FAULTS = {
    "argMax": graph_of("argMax", input=f16([0, 0.1]), axis=0, outputDataType="int32"),
    "pad": graph_of("pad", input=f32([1]), beginningPadding=[1], endingPadding=[0], value=-inf),
    "the default window": graph_of("maxPool2d", input=IMAGE),
}
RIGHT = {
    "an option that it requires": graph_of("triangular", input=IMAGE),
    "two lists that it takes as one": graph_of("pad", input=IMAGE[0, 0], beginningPadding=[1, 0], endingPadding=[2, 3]),
    "a renamed option": graph_of("conv2d", True, input=IMAGE, filter=IMAGE, padding=[1, 0, 2, 0], label="a"),
    "a default that it has no option for": graph_of(
        "maxPool2d", input=IMAGE, windowDimensions=[2, 1], outputShapeRounding="floor"
    ),
    "beyond its limits": graph_of("identity", input=np.array([2**63 - 1, -5])),
}


def python_option(*folders):
    """Return the --python of the interpreter that has pywebnn. It imports from `folders`, then from this checkout."""
    return shlex.join(["env", f"PYTHONPATH={os.pathsep.join(map(str, [*folders, ROOT]))}", PYTHON])


def launch(*folders):
    return launch_backend("pywebnn", python=python_option(*folders))


@pytest.fixture(scope="module")
def worker():
    with Worker(launch()) as started:
        yield started


def status(worker, case):
    return judge(case, worker.run(case.graph)).status


def reproduce(worker, case):
    text = worker.reproducer([case]).text
    assert text.index('os.environ["ORT_DISABLE_TELEMETRY"] = "1"') < text.index("import webnn")
    done = subprocess.run([PYTHON, "-I", "-c", text], capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done.returncode


@pytest.mark.parametrize("name", RIGHT)
def test_calls_are_translated(worker, name):
    assert status(worker, make_case(name, RIGHT[name])) == "pass"


@pytest.mark.parametrize("name", FAULTS)
def test_known_faults_of_pywebnn_fail(worker, name):
    assert status(worker, make_case(name, FAULTS[name])) == "fail"


def test_reproducers_give_the_verdict(worker):
    assert reproduce(worker, make_case("'\n", FAULTS["pad"])) == 1
    assert reproduce(worker, make_case("right", RIGHT["a renamed option"])) == 0


def test_only_the_builders_own_refusal_passes(worker):
    refused = Case("refused", graph_of("add", a=f32([1, 2]), b=f32([1, 2, 3])), None)
    accepted = Case("accepted", graph_of("add", a=f32([1]), b=u8([1])), None)
    assert [(status(worker, case), reproduce(worker, case)) for case in (refused, accepted)] == [
        ("pass", 0),
        ("fail", 1),
    ]
    for lacking in (
        graph_of("pow", a=f32([1, 2]), b=f32([1, 2, 3])),
        graph_of("maxPool2d", input=IMAGE, outputSizes=[9, 9]),
        graph_of("pad", input=f32([1]), beginningPadding=[1, 1], endingPadding=[]),
    ):
        assert worker.run(lacking).kind is ReplyKind.UNSUPPORTED


def test_an_error_declines_only_beyond_its_limits(worker):
    assert worker.run(graph_of("expand", input=f32(1), newShape=[])).kind is ReplyKind.ERROR
    assert worker.run(graph_of("expand", input=u8(1), newShape=[])).kind is ReplyKind.UNSUPPORTED


def test_telemetry_is_off_before_the_engine_is_imported(tmp_path, monkeypatch):
    (tmp_path / "webnn.py").write_text("import os; raise OSError('disabled=' + os.environ['ORT_DISABLE_TELEMETRY'])")
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    with Worker(launch(tmp_path)) as worker, pytest.raises(BackendDown, match="disabled=1"):
        worker.start()


@pytest.mark.parametrize("shards", [40, pytest.param(2, marks=pytest.mark.whole_suite)])
def test_a_sample_of_the_core_suite_gives_the_known_results(worker, tmp_path, shards):
    worker.start()
    pinned = (ROOT / ".ci/constraints.txt").read_text().splitlines()
    installed = f"pywebnn=={worker.engine['version']}", f"onnxruntime=={worker.engine['settings']['onnxruntime']}"
    if not set(installed) <= set(pinned):
        pytest.skip("the recorded versions of pywebnn and ONNX Runtime are not installed")
    known, report = ROOT / "testdata/known/pywebnn.json", tmp_path / "report.json"
    assert all(entry["reason"] and entry["status"] for entry in json.loads(known.read_text())["expectations"])
    options = "--backend", "pywebnn", "--strict", "--expect", known, "--shard", f"1/{shards}", "--json", report
    done = invoke("validate", *options, "--python", python_option(), "--jobs", 2 if shards == 2 else 1)
    assert done.returncode == 0 and "match no case" not in done.stdout, (done.stdout + done.stderr)[:5000]
    assert json.loads(report.read_text())["summary"]["pass"] > 10000 / shards
