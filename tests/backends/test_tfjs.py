"""The TensorFlow.js backends: lowering, declining, crashes, reproducers and installation."""

import errno
import io
import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from click.testing import CliRunner
from helpers import f32, graph_of

from baseline.accuracy.allowance import Expected
from baseline.backends.catalog import launch_backend
from baseline.backends.protocol import ReplyKind
from baseline.backends.tfjs import NODE_PACKAGES as PACKAGES
from baseline.backends.tfjs import command, find_node, find_packages, relay
from baseline.backends.worker import BackendDown, Worker
from baseline.cli.install import install
from baseline.failures.verdict import judge
from baseline.fixtures.case import Case
from baseline.fixtures.making import make_case, with_later_runs
from baseline.fixtures.reading import read_cases
from baseline.graph.model import CaseGraph
from baseline.graph.program import Node
from baseline.support.errors import InputError


def i32(values):
    return np.array(values, np.int32)


def ramp(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype=np.float32).reshape(shape)


def verdict_of(worker, graph):
    return judge(
        Case("", graph, {name: Expected(y) for name, y in graph.reference_outputs().items()}), worker.run(graph)
    )


@pytest.fixture(scope="module")
def modules():
    try:
        find_node()
        return find_packages()
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module", params=["cpu", "wasm"])
def worker(request, modules):
    with Worker(launch_backend(f"tfjs-{request.param}")) as started:
        yield started


# For each of these graphs, the engine's operator of the same name would give another result than WebNN's.
LOWERED = {
    "negative and far indices": graph_of("gather", input=ramp(2, 3), indices=i32([-1, 9, -9]), axis=1),
    "one row of indices": graph_of("gatherND", input=ramp(2, 3), indices=i32([-1, 7])),
    "one row of updates": graph_of("scatterND", input=ramp(2, 3), indices=i32([-1, 0]), updates=f32(9)),
    "no axes": graph_of("reduceSumSquare", input=ramp(2, 2), axes=[]),
    "magnitudes beyond float32": graph_of("reduceL1", input=i32([-(2**24 + 1), 2])),
    "squares beyond float32": graph_of("reduceSumSquare", input=i32([4097, -2])),
    "scalar slice": graph_of("slice", input=f32(3), starts=[], sizes=[]),
    "strided slice": graph_of("slice", input=ramp(7), starts=[1], sizes=[5], strides=[2]),
    "ties in options": graph_of("pad", input=i32([7]), beginningPadding=[1], endingPadding=[0], value=2.5),
    "NaN bound": graph_of("clamp", input=f32([-np.inf, 3]), minValue=np.nan, maxValue=2),
    "overhanging window": graph_of(
        "maxPool2d", input=-ramp(1, 2, 5, 4), windowDimensions=[2, 2], strides=[2, 2], outputShapeRounding="ceil"
    ),
    "ties between pixels": graph_of("resample2d", input=ramp(4, 1, 6, 2), sizes=[3, 2], axes=[2, 0]),
    "groups": graph_of("conv2d", input=ramp(1, 4, 3, 3), filter=ramp(6, 2, 2, 2), groups=2, padding=[1, 0, 0, 2]),
    "depthwise": graph_of("conv2d", input=ramp(1, 2, 3, 3), filter=ramp(4, 1, 2, 2), groups=2, bias=ramp(4)),
    "transposed": graph_of(
        "convTranspose2d", input=ramp(1, 2, 2, 2), filter=ramp(2, 3, 3, 2), strides=[2, 3], outputPadding=[1, 2]
    ),
    "slope by row": graph_of("prelu", input=-ramp(2, 3), slope=ramp(2, 1)),
    "masked infinity": graph_of("triangular", input=f32([[np.inf, 2], [3, 4]]), diagonal=1),
    "any non-zero is true": graph_of("reduceAll", input=np.array([[2, 255], [0, 1]], np.uint8), axes=[1]),
    "special values": graph_of("identity", input=f32([np.nan, -np.inf, 1e-45])),
    "computed truth": CaseGraph(
        {"a": ramp(3), "b": f32(2)},
        frozenset({"b"}),
        [
            Node("lesser", {"a": "a", "b": "b"}, ("less",)),
            Node("cast", {"input": "less", "dataType": "float32"}, ("ones",)),
            Node("where", {"condition": "less", "trueValue": "ones", "falseValue": "b"}, ("y",)),
        ],
        ["less", "y"],
    ),
}


@pytest.mark.parametrize("name", LOWERED)
def test_lowered_graphs_give_the_reference_result(worker, name):
    verdict = verdict_of(worker, LOWERED[name])
    assert verdict.status == "pass", verdict.message


@pytest.mark.parametrize(
    ("graph", "reason"),
    [
        (graph_of("add", a=f32([1, 2]), b=f32([1, 2, 3])), "invalid graph"),
        (graph_of("relu", input=np.ones(1, np.float16)), "no data type float16"),
        (graph_of("cast", input=np.array([7], np.uint8), dataType="float32"), "no data type uint8"),
        (graph_of("div", a=i32([-7]), b=i32([2])), "floors"),
        (graph_of("gelu", input=f32([1])), "no kernel for gelu"),
        (
            graph_of("conv2d", input=ramp(1, 1, 5, 5), filter=ramp(1, 1, 2, 2), strides=[2, 2], dilations=[2, 2]),
            "Either",
        ),
    ],
)
def test_declines_say_why(worker, graph, reason):
    reply = worker.run(graph)
    assert reply.kind is ReplyKind.UNSUPPORTED and reason in reply.message


@pytest.mark.skipif(not os.environ.get("BASELINE_WPT_DIR"), reason="BASELINE_WPT_DIR is not set")
@pytest.mark.whole_suite
def test_wpt_cases_fail_only_where_the_engine_treats_int32_as_float(worker):
    passed = 0
    for case in read_cases([Path(os.environ["BASELINE_WPT_DIR"])]):
        if all(array.size < 10**6 and array.dtype != np.float16 for array in case.graph.inputs.values()):
            verdict = judge(case, worker.run(case.graph))
            passed += verdict.status == "pass"
            known = case.name.startswith(("abs int32", "neg int32", "clamp int32"))
            assert known or verdict.status in ("pass", "unsupported", "missing"), (case.name, verdict.message)
    assert passed == {"cpu": 998, "wasm": 996}[worker.engine["settings"]["backend"]]


def test_crop_and_resize_is_wrong_on_wasm_alone_with_or_without_the_adapter(worker, modules):
    box = [0, 0.25, 1, 0.75]
    graph = graph_of("cropAndResize", image=ramp(1, 3, 5, 1), boxes=f32([box]), boxIndices=i32([0]), cropSize=[2, 3])
    got = worker.run(graph).outputs["y"].tolist()
    kind = worker.engine["settings"]["backend"]
    script = f"""
        const tf = require("@tensorflow/tfjs-core");
        require("@tensorflow/tfjs-backend-{kind}");
        tf.setBackend("{kind}").then(() => {{
            const crop = tf.image.cropAndResize(tf.tensor({ramp(1, 3, 5, 1).tolist()}), [{box}], [0], [2, 3]);
            console.log(JSON.stringify(crop.arraySync()));
        }});"""
    direct = subprocess.run(["node", "-e", script], cwd=modules.parent, capture_output=True, check=True)
    assert json.loads(direct.stdout) == got
    assert (got == graph.reference_outputs()["y"].tolist()) == (kind == "cpu")


def test_a_limit_that_wasm_only_prints_is_a_decline(worker):
    verdict = verdict_of(worker, graph_of("add", a=ramp(1, 1, 1, 1, 1, 1, 2), b=f32(2)))
    assert verdict.status == {"cpu": "pass", "wasm": "missing"}[worker.engine["settings"]["backend"]]


def test_a_reproducer_makes_the_adapters_calls_with_nothing_but_the_engine(worker, modules, tmp_path):
    graph = LOWERED["groups"]
    case = Case("*/ \u2028 throw 1\n", graph, {"y": Expected(np.zeros_like(graph.reference_outputs()["y"]))})
    (tmp_path / "node_modules").symlink_to(modules)
    (tmp_path / "case.mjs").write_text(worker.reproducer([case]).text)
    printed = subprocess.run(["node", "case.mjs"], cwd=tmp_path, capture_output=True, check=True, text=True).stdout
    assert "expected float32 [1,6,3,4]: 0, 0," in printed
    assert ", ".join(f"{value:g}" for value in worker.run(graph).outputs["y"].flat) in printed


def test_a_reproducer_makes_the_calls_of_earlier_cases_and_later_runs(worker, modules, tmp_path):
    earlier = [make_case("earlier", graph_of(name, input=ramp(2)), {"input": ramp(2)}) for name in ("gelu", "neg")]
    graph = graph_of("sub", a=f32([5]), b=f32([1])).changed(constants=frozenset("b"))
    case = with_later_runs(*(make_case("twice", graph, {"a": f32([a])}) for a in (5, 9)))
    script = worker.reproducer([*earlier, case]).text
    assert script.index("tf.neg(") < script.index("tf.sub(") and script.count("tf.tensor([1], ") == 1
    (tmp_path / "node_modules").symlink_to(modules)
    (tmp_path / "case.mjs").write_text(script)
    printed = subprocess.run(["node", "case.mjs"], cwd=tmp_path, capture_output=True, check=True, text=True).stdout
    assert [line for line in printed.splitlines() if line.startswith("got")] == [
        "got      float32 [1]: 4",
        "got      float32 [1]: 8",
    ]
    assert worker.reproducer(earlier[:1]) is None
    long = graph_of("neg", input=ramp(20_000))
    assert len(worker.reproducer([make_case("longer than a pipe holds", long, long.inputs)]).text) > 1 << 17


def test_a_crash_of_node_costs_one_case(modules):
    graph = graph_of("relu", input=f32([-1, 2]))
    before = psutil.Process().children(recursive=True)
    with Worker(launch_backend("tfjs-cpu")) as worker:
        worker.start()
        (python,) = [child for child in psutil.Process().children() if child not in before and child.children()]
        python.children()[0].kill()
        reply = worker.run(graph)
        assert reply.kind is ReplyKind.CRASH and "SIGKILL" in reply.message
        assert verdict_of(worker, graph).status == "pass"


@pytest.mark.parametrize("code", [errno.EPIPE, errno.EINVAL], ids=["POSIX", "Windows"])
def test_closed_pipes_do_not_hide_the_exit_status_of_node(tmp_path, monkeypatch, code):
    class ClosedPipe(io.RawIOBase):
        def write(self, data):
            raise OSError(code, os.strerror(code))

    (tmp_path / "replies").write_text("{}\n")
    statuses = []
    with (tmp_path / "replies").open("rb") as replies:
        node = SimpleNamespace(stdin=ClosedPipe(), stdout=replies, wait=lambda: 7)
        streams = {"stdin": io.BytesIO(b'{"id": 1, "inputs": {}}\n'), "stdout": ClosedPipe()}
        monkeypatch.setattr(relay, "sys", SimpleNamespace(**{k: SimpleNamespace(buffer=v) for k, v in streams.items()}))
        monkeypatch.setattr("subprocess.Popen", lambda *arguments, **options: node)
        monkeypatch.setattr("os._exit", statuses.append)
        relay.relay("node", "cpu", "node_modules")
    assert statuses == [7]


def test_errors_say_what_is_missing_and_how_to_install_it(modules, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="baseline install tfjs --dir"):
        command("cpu", {"modules": str(tmp_path)})
    with pytest.raises(InputError, match="no setting 'threads'"):
        command("cpu", {"threads": "2"})
    for package in PACKAGES:
        (tmp_path / "node_modules" / package).mkdir(parents=True)
        (tmp_path / "node_modules" / package / "package.json").write_text("{}")
    launch = launch_backend("tfjs-cpu", {"modules": str(tmp_path)})
    with Worker(launch) as worker, pytest.raises(BackendDown, match="did not load"):
        worker.start()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"needs Node\.js"):
        command("cpu", {})


def test_install_asks_npm_for_pinned_packages_and_reports_its_failure(tmp_path, monkeypatch):
    for name in ("node", "npm"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$@" > "{tmp_path}/asked"\nexit "$NPM_STATUS"\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    arguments = ["tfjs", "--dir", str(tmp_path / "engine")]
    assert CliRunner().invoke(install, arguments, env={"NPM_STATUS": "0"}).exit_code == 0
    asked = (tmp_path / "asked").read_text().split()
    assert {str(tmp_path / "engine"), *(f"{package}@4.22.0" for package in PACKAGES)} <= set(asked)
    assert isinstance(CliRunner().invoke(install, arguments, env={"NPM_STATUS": "1"}).exception, InputError)
