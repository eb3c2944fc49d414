"""The OpenVINO backend: precision, devices, telemetry, reproducers and known results."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from helpers import ROOT, f32, graph_of, validate

if not find_spec("openvino"):  # importing it here would send telemetry
    pytest.skip("openvino is not installed", allow_module_level=True)

from baseline.backends.interface import Unavailable
from baseline.backends.openvino import OpenVino
from baseline.backends.protocol import ReplyKind, call, call_all
from baseline.fixtures.making import make_case, with_later_runs

KNOWN = ROOT / "testdata/known/openvino.json"
FOUR_BIT = {"scale": f32([2]), "zeroPoint": np.array([-1], "int4")}


@pytest.fixture(scope="module")
def engine():
    return OpenVino()


@pytest.fixture
def watched(tmp_path):
    """Return a function that runs a program with a fake telemetry package, whose import exits with status 77."""
    (tmp_path / "openvino_telemetry.py").write_text("import os; os._exit(77)")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [tmp_path, ROOT]))}
    no_sockets = "import os, sys; sys.addaudithook(lambda event, _: event.startswith('socket.') and os._exit(78))\n"
    return lambda program: subprocess.run(
        [sys.executable, "-c", no_sockets + program], env=environment, capture_output=True, text=True
    )


def test_the_backend_never_loads_telemetry_or_opens_a_socket(watched):
    assert watched("import openvino").returncode == 77
    assert watched("from baseline.backends.openvino import OpenVino; OpenVino()").returncode == 0


def test_a_reproducer_gives_the_verdict_without_telemetry(engine, watched):
    graph = graph_of("dequantizeLinear", input=np.array([-8, 0, 7], "int4"), **FOUR_BIT)
    first, second = (make_case("case", graph, FOUR_BIT | {"input": np.array([x, 0, 7], "int4")}) for x in (-8, 3))
    earlier = make_case("earlier", graph_of("cast", True, input=f32([1]), dataType="int32"))
    for later, status in ((second, 0), (replace(second, expected=first.expected), 1)):
        made = engine.reproducer([earlier, with_later_runs(first, later)])
        done = watched(made.text)
        assert (done.returncode, done.stderr) == (status, "")
        assert "baseline" not in made.text and "run_last/test_data_set_1/input_0.pb" in made.files


def test_each_run_has_its_own_results(engine):
    replies = call_all(engine, graph_of("neg", input=f32([1, 2])), [{"input": f32([3, 4])}])
    assert [reply.outputs["y"].tolist() for reply in replies] == [[-1, -2], [-3, -4]]


def test_float32_stays_float32_on_any_cpu(engine):
    a = np.full((64, 64), 1 + 2**-20, "float32")
    assert (call(engine, graph_of("matmul", a=a, b=np.eye(64, dtype="float32"))).outputs["y"] == a).all()


@pytest.mark.parametrize(("precision", "kept", "lost"), [("f16", 2**-10, 2**-12), ("bf16", 2**-7, 2**-10)])
def test_a_precision_is_refused_unless_it_runs(precision, kept, lost):
    try:
        engine = OpenVino(precision=precision)
    except Unavailable as error:
        assert precision in str(error)
        return
    a = np.resize(f32([1 + kept, 1 + lost]), (64, 64))
    product = call(engine, graph_of("matmul", a=a, b=np.eye(64, dtype="float32"))).outputs["y"]
    assert product[0, :2].tolist() == [1 + kept, 1]


@pytest.mark.parametrize("device", ["AUTO", "HETERO:GPU,CPU", "GPU.9"])
def test_a_device_that_the_engine_does_not_list_is_refused(device):
    with pytest.raises(Unavailable, match="is not one of CPU"):
        OpenVino(device=device)


def test_a_constant_output_is_declined_on_devices_other_than_the_cpu(engine, monkeypatch):
    compile_on_cpu = OpenVino()._compile
    monkeypatch.setattr(engine, "_compile", compile_on_cpu)
    monkeypatch.setattr(engine, "_device", "GPU")
    assert call(engine, graph_of("neg", True, input=f32([1]))).kind is ReplyKind.UNSUPPORTED
    assert call(engine, graph_of("neg", input=f32([1]))).kind is ReplyKind.OUTPUTS


def known_run(engine, tmp_path, *selection):
    if f"openvino=={engine.describe()['version']}\n" not in (ROOT / ".ci/constraints.txt").read_text():
        pytest.skip("the recorded version of openvino is not installed")
    done = validate(tmp_path, "--backend", "openvino", "--strict", "--expect", KNOWN, *selection)
    assert done.returncode == 0 and "match no case" not in done.text, done.text[:5000]
    return done


def test_the_suite_finds_its_faults(engine, tmp_path):
    entries = json.loads(KNOWN.read_text())["expectations"]
    assert all(entry["reason"] and entry["status"] for entry in entries)
    names = [
        next(entry["names"][0] for entry in entries if words in entry["reason"] and entry["status"] == "fail")
        for words in ("HardSigmoid", "unit axis")
    ]
    assert known_run(engine, tmp_path, *(f"--case={name}" for name in names)).statuses == ["fail"] * 2


@pytest.mark.whole_suite
def test_an_eighth_of_the_core_suite_gives_the_known_results(engine, tmp_path, monkeypatch):
    """Only an eighth runs, because the whole suite takes OpenVINO ten minutes of CPU."""
    # Compiling is mostly allocation, and takes a third less time if glibc keeps what is freed.
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=60000:glibc.malloc.trim_threshold=500000000")
    assert known_run(engine, tmp_path, "--shard", "1/8").report["summary"]["pass"] > 1500
