"""The browser backend: finding and starting a browser, passing data, crashes, and reproducer pages."""

import os
import signal
import sys
import time
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import f32

from baseline.accuracy.allowance import Expected, Tolerance
from baseline.backends import Unavailable
from baseline.backends.browser import Browser, find_browser
from baseline.backends.browser.launch import open_page, webnn_flags
from baseline.backends.browser.reproducer import page_source
from baseline.backends.catalog import launch_backend
from baseline.backends.protocol import ReplyKind
from baseline.backends.worker import BackendDown, Worker
from baseline.core.data_types import SPEC_TYPES
from baseline.failures.verdict import judge
from baseline.fixtures.case import Case, LaterRun
from baseline.fixtures.reading import read_cases
from baseline.graph.model import CaseGraph
from baseline.graph.program import Node
from baseline.support.errors import Unsupported

needs_browser = pytest.mark.skipif(
    not (os.environ.get("BASELINE_BROWSER") and find_spec("playwright")), reason="needs Playwright and BASELINE_BROWSER"
)
needs_wpt = pytest.mark.skipif(not os.environ.get("BASELINE_WPT_DIR"), reason="BASELINE_WPT_DIR is not set")


def single(name, constants=(), **arguments):
    inputs = {key: value for key, value in arguments.items() if isinstance(value, np.ndarray)}
    return CaseGraph(inputs, frozenset(constants), [Node(name, arguments | {k: k for k in inputs}, ("y",))], ["y"])


def exact(graph, name="case"):
    return Case(name, graph, {key: Expected(values) for key, values in graph.reference_outputs().items()})


RELU = single("relu", input=f32([-1, 2]))
MISMATCHED = single("add", a=f32([1, 2]), b=f32([1, 2, 3]))


@pytest.fixture(scope="module")
def worker():
    with Worker(launch_backend("browser")) as started:
        yield started


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    (blank := tmp_path_factory.mktemp("page") / "blank.html").touch()
    with open_page(find_browser()) as opened:
        opened.goto(blank.as_uri())  # WebNN needs a secure context, which a file is
        yield opened


def test_the_browser_is_found_by_setting_then_variable_then_path(tmp_path, monkeypatch):
    for name in ("google-chrome", "from-environment", "from-setting"):
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("BASELINE_BROWSER", "from-environment")
    assert find_browser("from-setting") == str(tmp_path / "from-setting")
    assert find_browser() == str(tmp_path / "from-environment")
    monkeypatch.delenv("BASELINE_BROWSER")
    assert find_browser() == str(tmp_path / "google-chrome")
    with pytest.raises(Unavailable, match="executable=absent is not a program"):
        find_browser("absent")


def test_features_are_merged_into_one_flag():
    assert webnn_flags("--enable-features=A,B '--x=a b' --enable-features=C") == [
        "--enable-features=WebMachineLearningNeuralNetwork,A,B,C",
        "--x=a b",
    ]


@needs_browser
def test_a_browser_without_webnn_gives_a_clear_error():
    launch = launch_backend("browser", {"flags": "--disable-blink-features=MachineLearningNeuralNetwork"})
    with Worker(launch) as worker, pytest.raises(BackendDown, match="has no WebNN backend"):
        worker.start()


@needs_browser
def test_nothing_runs_on_a_device_that_the_browser_does_not_use(monkeypatch):
    with pytest.raises(Unavailable, match="says cpu"):
        Browser(device="npu").close()
        pytest.skip("this machine has an accelerator")
    monkeypatch.setattr(Browser, "_check_device", lambda _: None)
    with closing(Browser(device="npu")) as browser, pytest.raises(Unsupported, match=r"npu alone.*says cpu"):
        browser.run(RELU)


@needs_browser
def test_a_reproducer_runs_nothing_on_a_device_that_the_browser_does_not_use(page, tmp_path):
    (tmp_path / "case.html").write_text(page_source([exact(RELU)], "npu", ""), "utf-8")
    page.goto((tmp_path / "case.html").as_uri())
    page.wait_for_function("document.getElementById('verdict').textContent === 'NOT RUN'")


@needs_browser
@pytest.mark.parametrize("data_type", SPEC_TYPES)
@pytest.mark.parametrize("constants", [(), ("input",)])
def test_data_arrives_and_returns_unchanged(worker, data_type, constants):
    if data_type.startswith("float"):
        values = [np.finfo(data_type).max, -0.0, -np.inf, 0.1]
    else:
        values = [np.iinfo(data_type).min, np.iinfo(data_type).max, np.iinfo(data_type).max - 1, 1]
    x = np.array(values, data_type)
    y = worker.run(single("reshape", constants, input=x, newShape=[2, 2])).outputs["y"]
    assert (y.dtype, y.shape, y.tobytes()) == (x.dtype, (2, 2), x.tobytes())
    assert worker.engine["version"] and worker.engine["settings"]["device"] == "cpu"


@needs_browser
def test_large_broadcast_and_scalar_tensors_travel_together(worker):
    parts = {f"x{i}": np.arange(20_000, dtype=np.float32) + i for i in range(8)}
    parts |= {"filled": np.broadcast_to(f32(1.5), 30), "scalar": f32(7)}
    nodes = [Node("neg", {"input": name}, (f"-{name}",)) for name in parts]
    reply = worker.run(CaseGraph(parts, frozenset(["x1", "x6"]), nodes, [f"-{name}" for name in parts]))
    for name, x in parts.items():
        np.testing.assert_array_equal(reply.outputs[f"-{name}"], -x, strict=True)


@needs_browser
def test_a_large_tensor_arrives_and_returns_unchanged(worker):
    x = np.resize(np.arange(7, dtype=np.int32) - 3, 300_000)
    assert np.array_equal(worker.run(single("identity", input=x)).outputs["y"], x)


@needs_browser
@pytest.mark.parametrize(
    "graph",
    [
        single("pad", input=np.array([1], np.int64), beginningPadding=[1], endingPadding=[0], value=2**62 + 1),
        single("pad", input=np.array([1], np.int32), beginningPadding=[1], endingPadding=[0], value=2**62 + 1),
        single("clamp", input=f32([-5, 5]), minValue=-np.inf, maxValue=1.5),
        CaseGraph(
            {"__proto__": f32([1, 2]), "unused": f32(0)},
            frozenset(),
            [
                Node("split", {"input": "__proto__", "splits": 2}, ("a", "é😀")),
                Node("concat", {"inputs": ["é😀", "a", "a"], "axis": 0}, ("constructor",)),
            ],
            ["constructor", "é😀"],
        ),
    ],
    ids=["bigint", "no bigint for int32", "infinite option", "odd names and shared operands"],
)
def test_arguments_are_translated(worker, graph):
    verdict = judge(exact(graph), worker.run(graph))
    assert verdict.status == "pass", verdict.message


@needs_browser
def test_invalid_graphs_are_refused_and_unsupported_ones_declined(worker):
    reply = worker.run(MISMATCHED)
    assert reply.error_type == "TypeError" and "MLGraphBuilder" in reply.message
    assert "opSupportLimits().abs.input lacks int8" in worker.run(single("abs", input=np.ones(1, np.int8))).message
    assert "not 9" in worker.run(single("identity", input=np.ones([1] * 9, np.float32))).message
    for values in (np.ones(1, np.uint8), f32([1])):  # valid or not, a missing method must not count as a refusal
        assert worker.run(single("reduceAll", input=values)).kind is ReplyKind.UNSUPPORTED


@needs_browser
@needs_wpt
@pytest.mark.whole_suite
def test_wpt_cases_fail_only_by_the_browsers_known_faults(worker):
    verdicts = [
        (case, judge(case, worker.run(case.graph)))
        for case in list(read_cases([Path(os.environ["BASELINE_WPT_DIR"])]))[::7]
        if all(array.size < 10**6 for array in case.graph.inputs.values())
    ]
    # The CPU decides whether sqrt passes.
    passed = [verdict.status == "pass" for case, verdict in verdicts if case.graph.operator_names != ["sqrt"]]
    assert (sum(passed), len(passed)) == (281, 285)
    for case, verdict in verdicts:
        is_cpus_estimate = case.graph.operator_names == ["sqrt"] and verdict.cause == "imprecise"
        if verdict.status not in ("pass", "unsupported", "missing") and not is_cpus_estimate:
            assert "MLGraphBuilder" in verdict.message or "averagePool2d" in case.graph.operator_names, case.name


PADDED = {"windowDimensions": [2, 2], "padding": [1, 0, 1, 0]}
FAULTS = {
    "reduceLogSumExp": ({"input": f32([100, 100])}, "input", "88.376"),
    "softplus": ({"input": f32([100])}, "input", "88.376"),
    "triangular": ({"input": f32([[np.inf]]), "diagonal": 1}, "input, {diagonal: 1}", "NaN"),
    "averagePool2d": ({"input": np.full((1, 1, 2, 2), 4, np.float32), **PADDED}, f"input, {PADDED}", "1.000"),
    "gatherElements": (
        {"input": f32([1, 2]), "indices": np.zeros(2, np.int32)},
        "input, builder.input('indices', {dataType: 'int32', shape: [2]})",
        "NotSupportedError",
    ),
}


@needs_browser
@pytest.mark.parametrize("name", FAULTS)
def test_a_known_fault_shows_in_a_direct_call_and_through_the_adapter(worker, page, name):
    arguments, call, symptom = FAULTS[name]
    direct = f"""async ([shape, values]) => {{
        const context = await navigator.ml.createContext(), builder = new MLGraphBuilder(context);
        const input = builder.input("input", {{dataType: "float32", shape}}), y = builder.{name}({call});
        const graph = await builder.build({{y}}).catch((error) => error.name);
        if (typeof graph === "string") return graph;
        const x = await context.createTensor({{dataType: "float32", shape, writable: true}});
        const out = await context.createTensor({{dataType: "float32", shape: y.shape, readable: true}});
        context.writeTensor(x, new Float32Array(values));
        context.dispatch(graph, {{input: x}}, {{y: out}});
        return new Float32Array(await context.readTensor(out))[0].toFixed(3);
    }}"""
    assert page.evaluate(direct, [list(arguments["input"].shape), arguments["input"].ravel().tolist()]) == symptom
    graph = single(name, **arguments)
    reply = worker.run(graph)
    assert (reply.error_type or f"{reply.outputs['y'].flat[0]:.3f}").lower() == symptom.lower()
    assert judge(exact(graph), reply).status == "fail"


def browser_processes(before):
    return [child for child in psutil.Process().children(recursive=True) if child not in before]


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@needs_browser
@pytest.mark.parametrize("victim", ["--type=renderer", "baseline.backends.serve"])
@pytest.mark.whole_suite
def test_a_crash_costs_one_case_and_leaves_no_process_or_file(victim, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    before = psutil.Process().children(recursive=True)
    with Worker(launch_backend("browser"), timeout=20) as worker:
        assert worker.run(RELU).kind is ReplyKind.OUTPUTS
        started = browser_processes(before)
        assert os.listdir(tmp_path)
        for process in [process for process in started if victim in " ".join(process.cmdline())]:
            process.send_signal(signal.SIGKILL)
        assert worker.run(RELU).kind is ReplyKind.CRASH
        assert worker.run(RELU).outputs["y"].tolist() == [0, 2]
        started += browser_processes(before)
    wait_for(lambda: not os.listdir(tmp_path) and not any(map(is_alive, started)))


# The test browser is a headless shell, so this script binds the socket that full Chromium binds when it starts.
FULL_CHROMIUM = """#!{python}
import os, socket, sys, tempfile
folder = tempfile.mkdtemp(prefix="org.chromium.Chromium.", dir=os.environ["TMPDIR"])
socket.socket(socket.AF_UNIX).bind(folder + "/SingletonSocket")
print(os.environ["TMPDIR"], end="", file=open(__file__ + ".tmpdir", "w"), flush=True)
os.execv({browser!r}, [{browser!r}, *sys.argv[1:]])
"""


@needs_browser
@pytest.mark.skipif(sys.platform != "linux", reason="only on Linux is the socket under TMPDIR")
def test_a_long_tmpdir_works_and_holds_all_temporary_files_privately(tmp_path, monkeypatch):
    (folder := tmp_path / ("long" * 50)).mkdir()
    (tmp_path / "chromium").write_text(FULL_CHROMIUM.format(python=sys.executable, browser=find_browser()))
    (tmp_path / "chromium").chmod(0o755)
    monkeypatch.setenv("TMPDIR", str(folder))
    x = np.arange(1 << 18, dtype=np.float32)
    with Worker(launch_backend("browser", {"executable": str(tmp_path / "chromium")})) as worker:
        assert np.array_equal(worker.run(single("neg", input=x)).outputs["y"], -x)
        (scratch,) = folder.iterdir()
        assert scratch.stat().st_mode & 0o777 == 0o700 and list(scratch.glob("*/SingletonSocket"))
        link = Path((tmp_path / "chromium.tmpdir").read_text())
        assert link.parent.stat().st_mode & 0o777 == 0o700
    wait_for(lambda: not link.parent.exists())


HUGE = single("identity", input=f32([np.finfo("float32").max]))
OFF = f32([0, np.nextafter(f32(2), f32(3))])
TEXT = "</script><img src=x><!-- \u2028'\""


@needs_browser
@pytest.mark.parametrize(
    ("case", "verdict"),
    [
        (exact(RELU), "MATCHES"),
        (exact(single("softplus", input=f32([100]))), "DIFFERS"),
        (exact(single("identity", ["input"], input=np.array([2**63 - 1], np.int64))), "MATCHES"),
        (exact(single("neg", input=np.array([0.1, np.nan], np.float16))), "MATCHES"),
        (Case("one ULP", RELU, {"y": Expected(OFF)}), "DIFFERS"),
        (Case("tolerated", RELU, {"y": Expected(OFF)}, Tolerance("ULP", 1)), "MATCHES"),
        (Case("bounds", RELU, {"y": Expected(f32([np.nan, 2.5]), np.array([np.inf, 0.5]))}), "MATCHES"),
        (Case("beyond bounds", RELU, {"y": Expected(f32([0, 2.5]), np.array([np.inf, 0.4]))}), "DIFFERS"),
        (Case("shape", RELU, {"y": Expected(f32([[0, 2]]))}), "DIFFERS"),
        (Case("infinite", HUGE, {"y": Expected(f32([np.inf]))}, Tolerance("ULP", 9)), "DIFFERS"),
        (Case("may overflow", HUGE, {"y": Expected(f32([np.inf]), np.array([1e32]))}), "MATCHES"),
        (exact(single("reshape", input=np.array([-8, 7, -1], "int4"), newShape=[3, 1])), "MATCHES"),
        (replace(exact(RELU), later_runs=(LaterRun({"input": f32([3, 4])}, {"y": Expected(f32([3, 4]))}),)), "MATCHES"),
        (replace(exact(RELU), later_runs=(LaterRun({"input": f32([3, 4])}, exact(RELU).expected),)), "DIFFERS"),
        (Case("refused", MISMATCHED, None), "MATCHES"),
        (Case("accepted", RELU, None), "DIFFERS"),
        (exact(RELU.changed(nodes=[Node("relu", {"input": "input"}, (TEXT,))], outputs=[TEXT]), TEXT), "MATCHES"),
    ],
)
def test_a_reproducer_gives_its_verdict_from_a_file(page, tmp_path, case, verdict):
    path = tmp_path / "case.html"
    path.write_text(page_source([Case("earlier", MISMATCHED, None), exact(RELU), case], "cpu", ""), "utf-8")
    page.goto(path.as_uri())
    page.wait_for_function("document.getElementById('verdict').textContent")
    assert page.text_content("#verdict") == verdict, page.text_content("#details")
    assert page.text_content("h1") == case.name
    assert page.locator("img").count() == 0
