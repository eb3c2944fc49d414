"""ONNX Runtime's plug-in providers, with its native WebGPU provider on a software adapter as the tested case."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, f32, graph_of, validate

pytest.importorskip("onnx")
pytest.importorskip("onnxruntime_ep_webgpu")

import onnx
import onnxruntime_ep_webgpu as plugin

from baseline.backends.catalog import launch_backend
from baseline.backends.onnx_runtime.providers import WEBGPU, arithmetic_of, parse_options
from baseline.backends.protocol import ReplyKind
from baseline.backends.worker import BackendDown, Worker
from baseline.failures.verdict import judge
from baseline.fixtures.making import make_case

pytestmark = pytest.mark.skipif("BASELINE_VULKAN_DRIVER" not in os.environ, reason="BASELINE_VULKAN_DRIVER is not set")
KNOWN = ROOT / "testdata/known/onnxruntime-webgpu.json"


@pytest.fixture(scope="module", autouse=True)
def software_driver():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VK_DRIVER_FILES", os.environ["BASELINE_VULKAN_DRIVER"])
        yield


@pytest.fixture(scope="module")
def worker(software_driver):
    with Worker(launch_backend("onnxruntime", {"provider": WEBGPU})) as worker:
        yield worker


def test_the_adapter_and_the_arithmetic_are_reported(worker):
    reply = worker.run(graph_of("add", a=np.float16([1, 2]), b=np.float16([3, 4])))
    assert reply.outputs["y"].tolist() == [4, 6]
    assert (reply.arithmetic, worker.engine["settings"]["adapter"]) == ("wgsl", "llvmpipe (software)")


def test_a_graph_with_a_node_that_needs_the_cpu_is_declined(worker):
    reply = worker.run(graph_of("softsign", input=f32([1])))
    assert (reply.kind, reply.message) == (ReplyKind.UNSUPPORTED, f"{WEBGPU} does not take every node of the graph")


@pytest.mark.parametrize(
    ("last", "fallback", "result"), [("Add(a, x)", (), [-2, 6]), ("Sum(a, x, x)", ("Sum",), [-4, 9])]
)
def test_a_users_model_may_fall_back_and_says_where(worker, last, fallback, result):
    text = f'<ir_version: 10, opset_import: ["" : 21]> g (float[2] x) => (float[2] y) {{ a = Relu(x) y = {last} }}'
    reply = worker.run_onnx([onnx.parser.parse_model(text).SerializeToString()], {"x": f32([-2, 3])}, 2)
    assert (reply.fallback, reply.outputs["y"].tolist()) == (fallback, result)


def test_overflow_inside_a_kernel_fails_and_its_reproducer_shows_it(worker, tmp_path):
    case = make_case("large", graph_of("reduceLogSumExp", input=f32([100, 100])))
    assert judge(case, worker.run(case.graph)).status == "fail"
    (tmp_path / "case.py").write_text(script := worker.reproducer([case]).text)
    done = subprocess.run([sys.executable, tmp_path / "case.py"], capture_output=True, text=True)
    assert (done.returncode, "baseline" in script) == (1, False)
    assert "expected 100.693146, got inf" in done.stdout


def test_a_plug_in_can_be_given_by_the_path_of_its_library():
    settings = {"provider": WEBGPU, "plugin": plugin.get_library_path(), "options": "enableInt64:1"}
    with Worker(launch_backend("onnxruntime", settings)) as worker:
        assert worker.run(graph_of("cast", input=np.int64([-3]), dataType="int32")).outputs["y"] == -3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"plugin": plugin.__name__}, f"has no CPUExecutionProvider: choose its provider with --set provider={WEBGPU}"),
        ({"plugin": "absent.so"}, "plugin=absent.so is not a provider's package or shared library"),
        ({"options": "use_tf32"}, "must be KEY:VALUE pairs"),
    ],
)
def test_bad_settings_stop_the_run_with_the_cause(settings, message):
    with Worker(launch_backend("onnxruntime", settings)) as worker, pytest.raises(BackendDown, match=message):
        worker.start()


def test_a_machine_without_a_vulkan_driver_stops_the_run(monkeypatch, tmp_path):
    monkeypatch.setenv("VK_DRIVER_FILES", str(tmp_path / "absent.json"))
    launch = launch_backend("onnxruntime", {"provider": WEBGPU})
    with Worker(launch) as worker, pytest.raises(BackendDown, match="adapter"):
        worker.start()


@pytest.mark.parametrize(("options", "arithmetic"), [("", "tf32"), ("device_id:1, use_tf32:0", "")])
def test_the_cuda_provider_has_tf32_unless_it_is_switched_off(options, arithmetic):
    assert arithmetic_of("CUDAExecutionProvider", parse_options(options, "CUDAExecutionProvider")) == arithmetic


@pytest.mark.whole_suite
def test_a_sample_of_the_core_suite_gives_the_known_results(tmp_path):
    backend = "--backend", "onnxruntime", "--set", f"provider={WEBGPU}"
    done = validate(tmp_path, *backend, "--expect", KNOWN, "--partial", "--shard", "1/40")
    assert done.returncode == 0, done.text[:5000]
    assert done.report["summary"]["pass"] > 250
    assert all(entry["reason"] for entry in json.loads(KNOWN.read_text())["expectations"])
