"""The backends tfjs-webgl, tfjs-webgpu and litert-web: where a graph runs, reproducers, and known results."""

import json
import mimetypes
import os
from importlib.util import find_spec

import numpy as np
import pytest
from helpers import ROOT, f32, graph_of, validate

pytest.importorskip("playwright")

from baseline.backends.browser import WEBGPU_SWITCHES, find_browser
from baseline.backends.browser.launch import open_page
from baseline.backends.catalog import launch_backend
from baseline.backends.npm import ENGINES
from baseline.backends.protocol import ReplyKind
from baseline.backends.worker import BackendDown, Worker
from baseline.fixtures.making import make_case, with_later_runs
from baseline.graph.model import CaseGraph
from baseline.graph.program import Node

ENGINE_OF = {"tfjs-webgl": ENGINES["tfjs"], "tfjs-webgpu": ENGINES["tfjs"], "litert-web": ENGINES["litert-web"]}
SUBTRACT = graph_of("sub", a=f32([[5, 7]]), b=f32([[1, 2]])).changed(constants=frozenset("b"))

# Counts shader launches in a reproducer, independently of the host's own count.
COUNT_LAUNCHES = """
globalThis.launches = 0;
const methods = [[GPUComputePassEncoder, "dispatchWorkgroups"], [WebGL2RenderingContext, "drawElements"]];
for (const [{prototype}, name] of methods) {
  const original = prototype[name];
  prototype[name] = function (...args) { launches++; return original.apply(this, args); };
}"""


def require_python_packages(backend):
    if backend == "litert-web" and not find_spec("ai_edge_litert"):
        pytest.skip("ai-edge-litert is not installed")


def require(backend):
    require_python_packages(backend)
    for variable in ("BASELINE_BROWSER", ENGINE_OF[backend].variable):
        if variable not in os.environ:
            pytest.skip(f"{variable} is not set")


@pytest.fixture(scope="module", params=ENGINE_OF)
def backend(request):
    require(request.param)
    return request.param


@pytest.fixture(scope="module")
def worker(backend):
    with Worker(launch_backend(backend)) as started:
        yield started


@pytest.fixture(scope="module")
def page():
    with open_page(find_browser(), switches=WEBGPU_SWITCHES) as opened:
        opened.add_init_script(COUNT_LAUNCHES)
        yield opened


def open_reproducer(page, backend, text):
    """Open a reproducer beside the engine's node_modules, and return its verdict and the addresses it asked for."""
    folder, asked = ENGINE_OF[backend].modules().parent, []

    def answer(route):
        asked.append(route.request.url)
        path = route.request.url.removeprefix("http://127.0.0.1/")
        body = text if path == "case.html" else (folder / path).read_bytes()
        route.fulfill(body=body, content_type=mimetypes.guess_type(path)[0])

    page.unroute_all()
    page.route("**/*", answer)
    page.goto("http://127.0.0.1/case.html")
    page.wait_for_function("document.getElementById('verdict').textContent", timeout=120_000)
    return page.text_content("#verdict"), asked


@pytest.mark.parametrize("name", ["tfjs-webgpu", "litert-web"])
def test_a_missing_engine_is_reported_with_the_command_that_installs_it(name, tmp_path):
    require_python_packages(name)
    launch, command = launch_backend(name, {"modules": str(tmp_path)}), f"baseline install {ENGINE_OF[name].name} --dir"
    with Worker(launch) as worker, pytest.raises(BackendDown, match=command):
        worker.start()


@pytest.mark.parametrize("name", ENGINE_OF)
def test_every_known_result_has_a_reason(name):
    known = json.loads((ROOT / f"testdata/known/{name}.json").read_text())
    assert known["expectations"] and all(entry["reason"] and entry["status"] for entry in known["expectations"])


@pytest.mark.whole_suite
def test_a_built_graph_runs_again_with_its_constants_and_the_adapter_is_named(worker):
    replies = worker.run_all(SUBTRACT, [{"a": f32([[9, 9]])}])
    assert [reply.outputs["y"].tolist() for reply in replies] == [[[4, 5]], [[8, 7]]]
    assert worker.engine["settings"]["adapter"].endswith(("(software)", "(hardware)"))
    assert worker.engine["arithmetic"] == "wgsl"


@pytest.mark.whole_suite
def test_a_graph_that_runs_partly_on_the_cpu_is_declined(worker, backend):
    if backend == "litert-web":  # XNNPACK takes the prelu, so the engine calls this model fully accelerated
        inputs = {"x": f32([[1, -2], [3, -4]]), "slope": f32([[2], [3]])}
        middle, reason = Node("prelu", {"input": "t", "slope": "slope"}, ("u",)), "leaves a builtin to the CPU: PRELU"
    else:
        inputs = {"x": np.ones((1, 1, 1, 1, 1, 2), np.float32)}
        middle, reason = Node("tile", {"input": "t", "repetitions": [1] * 5 + [2]}, ("u",)), "tf.tile on the CPU"
    nodes = [Node("abs", {"input": "x"}, ("t",)), middle, Node("exp", {"input": "u"}, ("y",))]
    reply = worker.run(CaseGraph(inputs, frozenset(inputs) - {"x"}, nodes, ["y"]))
    assert reply.kind is ReplyKind.UNSUPPORTED and reason in reply.message
    assert worker.run(SUBTRACT).outputs["y"].tolist() == [[4, 5]]


@pytest.mark.whole_suite
def test_a_declined_graph_with_an_invalid_shader_does_not_spoil_the_next(worker):
    # On tfjs-webgpu the transpose does not compile, and the cast is declined before its commands are submitted.
    nodes = [Node("transpose", {"input": "x"}, ("t",)), Node("cast", {"input": "t", "dataType": "int8"}, ("y",))]
    reply = worker.run(CaseGraph({"x": np.ones((1, 2, 3), np.int32)}, frozenset(), nodes, ["y"]))
    assert reply.kind is ReplyKind.UNSUPPORTED
    assert worker.run(SUBTRACT).outputs["y"].tolist() == [[4, 5]]


@pytest.mark.whole_suite
def test_a_reproducer_shows_a_fault_on_the_gpu_with_only_the_engine(worker, backend, page):
    faulty = {
        "tfjs-webgl": graph_of("reduceMax", input=f32([-1e30, -1e25])),
        "tfjs-webgpu": graph_of("sub", a=np.array([2**24 + 1], np.int32), b=np.array([0], np.int32)),
        "litert-web": graph_of("add", a=f32([[1, 2]]), b=f32([[10], [20]])).changed(constants=frozenset("b")),
    }[backend]
    declined = make_case("declined", graph_of("erf", input=np.ones(1, np.float16)), {"input": np.ones(1, np.float16)})
    right = with_later_runs(*(make_case("</script>", SUBTRACT, {"a": f32([[a, 0]])}) for a in (5, 9)))
    wrong = make_case("wrong", faulty, faulty.runtime_inputs)
    for cases, expected in (([declined, wrong, right], "MATCHES"), ([wrong], "DIFFERS")):
        verdict, asked = open_reproducer(page, backend, worker.reproducer(cases).text)
        assert verdict == expected, page.text_content("#details")
        assert page.evaluate("launches") > 0
        assert all(url.startswith("http://127.0.0.1/node_modules/") for url in asked[1:])
    assert "beyond the tolerance" in page.text_content("#details")


@pytest.mark.whole_suite
@pytest.mark.parametrize("name", ENGINE_OF)
def test_every_128th_core_case_gives_the_known_result(tmp_path, name):
    require(name)
    known = ROOT / f"testdata/known/{name}.json"
    done = validate(tmp_path, "--backend", name, "--expect", known, "--shard", "1/128")
    assert done.returncode == 0, done.text[:5000]
    assert len(done.statuses) == 136 and done.statuses.count("pass") > 40
