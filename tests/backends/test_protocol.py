"""The line protocol. A backend is sent only the optional features that its `engine` line lists."""

import json
import sys
import tomllib
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, f32, graph_of, python_command

from baseline.backends import Backend, Reproducer
from baseline.backends.catalog import OLDEST_VERSIONS, launch_backend, launch_command
from baseline.backends.protocol import ReplyKind, call_all
from baseline.backends.wire import onnx_request, requested_onnx
from baseline.backends.worker import BackendDown, Worker
from baseline.fixtures.making import make_case
from baseline.support.errors import InputError

NEG = graph_of("neg", input=f32([1, 2]))
FOUR_BIT = graph_of("reshape", input=np.array([1, -2, 3], "int4"), newShape=[3, 1])

RECORDER = """
import json, sys
print(json.dumps({"engine": {}, "accepts": sys.argv[2:]}), flush=True)
for line in sys.stdin.buffer:
    request = json.loads(line)
    tail = sys.stdin.buffer.read(request.get("safetensors", 0))
    with open(sys.argv[1], "a") as log:
        print(json.dumps(sorted(request)), file=log)
    given, *_ = (request.get("inputs") or request["graph"]["inputs"]).values()
    reply = json.dumps({"id": request["id"], "outputs": {"y": given}, "safetensors": len(tail)})
    sys.stdout.buffer.write(reply.encode() + b"\\n" + tail)
    sys.stdout.buffer.flush()
"""


@pytest.mark.parametrize(
    ("accepts", "requests"),
    [
        ([], [["graph", "id"], ["graph", "id"]]),
        (["runs"], [["graph", "id"], ["id", "inputs"]]),
        (["safetensors"], [["graph", "id", "safetensors"]] * 2),
        (["runs", "safetensors"], [["graph", "id", "safetensors"], ["id", "inputs", "safetensors"]]),
    ],
)
def test_a_program_gets_only_what_it_asks_for(tmp_path, accepts, requests):
    argv = (sys.executable, "-c", RECORDER, str(tmp_path / "log"), *accepts)
    first, second = f32(range(300)), f32(range(1, 301))
    with Worker(replace(launch_command("recorder"), argv=argv)) as worker:
        worker.run(NEG)
        replies = worker.run_all(graph_of("identity", input=first), [{"input": second}])
        assert worker.reproducer([make_case("case", NEG, NEG.inputs)]) is None
    assert [reply.outputs["y"].tolist() for reply in replies] == [first.tolist(), second.tolist()]
    assert [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()][1:] == requests


@pytest.mark.parametrize(
    ("accepts", "second"), [(["onnx", "runs"], ["id", "inputs", "onnx"]), (["onnx", "onnx-runs"], ["id", "inputs"])]
)
def test_an_onnx_model_is_sent_for_each_run_unless_the_program_accepts_onnx_runs(tmp_path, accepts, second):
    argv = (sys.executable, "-c", RECORDER, str(tmp_path / "log"), *accepts)
    with Worker(replace(launch_command("recorder"), argv=argv)) as worker:
        replies = worker.run_onnx_all([b"model"], [{"x": f32([1])}, {"x": f32([2])}], 1)
    assert [reply.outputs["y"].tolist() for reply in replies] == [[1], [2]]
    requests = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert requests[-2:] == [["id", "inputs", "onnx"], second]


def test_a_program_that_asks_gets_a_four_bit_graph_even_as_its_first(tmp_path):
    argv = (sys.executable, "-c", RECORDER, str(tmp_path / "log"), "int4")
    with Worker(replace(launch_command("recorder"), argv=argv)) as worker:
        assert worker.run(FOUR_BIT).outputs["y"].tolist() == [1, -2, 3]


@pytest.mark.parametrize(
    "launch", [launch_command(python_command("examples/backend.py")), launch_backend("examples.plugin:NumPyBackend")]
)
def test_an_extension_type_is_unsupported_unless_the_backend_lists_it(launch, monkeypatch):
    monkeypatch.chdir(ROOT)
    with Worker(launch) as worker:
        reply = worker.run(FOUR_BIT)
    assert (reply.kind, reply.message) == (ReplyKind.UNSUPPORTED, "the backend does not list the extension type int4")


class Accumulating(Backend):
    """A faulty backend that does not clear its output buffer between runs, and returns that same buffer."""

    def build(self, graph):
        total = np.zeros(2, "float32")
        return lambda inputs: {"y": np.subtract(total, inputs["input"], out=total)}


@pytest.mark.parametrize(
    ("backend", "second"), [(Accumulating(), [-11, -22]), (lambda graph: {"y": -graph.inputs["input"]}, [-10, -20])]
)
def test_a_graph_is_built_once(backend, second):
    replies = call_all(backend, NEG, [{"input": f32([10, 20])}])
    assert [reply.outputs["y"].tolist() for reply in replies] == [[-1, -2], second]


def test_run_defaults_to_build_and_defining_neither_is_an_error():
    assert Accumulating().run(NEG)["y"].tolist() == [-1, -2]
    assert "neither run nor build" in call_all(Backend(), NEG, [{}])[-1].message


PLUGIN = """
from baseline.backends import Backend, Reproducer

class Mine(Backend):
    def reproducer(self, cases):
        return Reproducer(cases[-1].name, " then ".join(str(case.expected["y"].values) for case in cases))
"""


def test_a_users_backend_supplies_its_reproducer(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(PLUGIN)
    monkeypatch.chdir(tmp_path)
    cases = [make_case(".cc", NEG, {"input": f32([x, x])}) for x in (1, 2)]
    with Worker(launch_backend("mine:Mine")) as worker:
        assert worker.reproducer(cases) == Reproducer(".cc", "[-1. -1.] then [-2. -2.]")
        with pytest.raises(InputError, match="a suffix is a dot"):
            worker.reproducer([replace(cases[0], name="/../x")])


def test_an_onnx_model_may_be_larger_than_any_operand(monkeypatch):
    monkeypatch.setattr("baseline.fixtures.tensors.MAX_TENSOR_ELEMENTS", 300)
    model = bytes(range(256)) * 2
    line, tail = onnx_request(1, [model[:7], model[7:]], {}, binary=True)
    assert requested_onnx(json.loads(line), b"".join(tail)) == (model, {})


def test_an_engine_that_is_too_old_says_so(tmp_path, monkeypatch):
    pytest.importorskip("onnx")
    (tmp_path / "onnxruntime.py").write_text("raise ImportError")  # as a build for NumPy 1 does
    (metadata := tmp_path / "onnxruntime_gpu-1.17.3.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: onnxruntime-gpu\nVersion: 1.17.3\n")
    (metadata / "top_level.txt").write_text("onnxruntime\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Worker(launch_backend("onnxruntime")) as worker, pytest.raises(BackendDown) as raised:
        worker.start()
    assert "onnxruntime-gpu 1.17.3 is too old: it needs 1.22 or later" in str(raised.value)


@pytest.mark.parametrize(
    ("name", "start"),
    [("litert", "backend litert"), ("pywebnn", "backend pywebnn, which has wheels only for Python 3.12,")],
)
def test_a_missing_engine_is_named_with_a_command_that_installs_it(monkeypatch, name, start):
    monkeypatch.setattr("baseline.backends.catalog.find_spec", lambda module: None)
    with pytest.raises(InputError) as raised:
        launch_backend(name)
    assert str(raised.value).startswith(f"{start} needs the {name} extra.")
    assert str(raised.value).endswith(f'pip install ".[{name}]"')


def test_the_oldest_versions_are_those_that_the_package_declares():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    declared = " ".join(requirement for extra in extras.values() for requirement in extra).replace("-", "_")
    for module, version in OLDEST_VERSIONS.items():
        assert f"{module}>={'.'.join(map(str, version))}" in declared
