"""The backend onnxruntime-web: settings, placement, reproducers, known results, and faults placed in a model."""

import json
import os
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, f16, f32, graph_of, invoke, validate

pytest.importorskip("onnx")

import onnx
from web_models import REPORTED, network

from baseline.backends import Unavailable
from baseline.backends.browser import WEBGPU_SWITCHES, find_browser
from baseline.backends.browser.launch import open_page
from baseline.backends.browser.server import Server
from baseline.backends.catalog import launch_backend
from baseline.backends.npm import ENGINES
from baseline.backends.onnx_runtime_web import OnnxRuntimeWeb
from baseline.backends.onnx_runtime_web.bundles import choose_bundle
from baseline.backends.protocol import ReplyKind
from baseline.backends.worker import Worker
from baseline.fixtures.making import make_case, with_later_runs
from baseline.support.errors import Unsupported

needs_engine = pytest.mark.skipif(
    not ({"BASELINE_BROWSER", "BASELINE_ONNXRUNTIME_WEB_DIR"} <= os.environ.keys() and find_spec("playwright")),
    reason="needs Playwright, BASELINE_BROWSER and BASELINE_ONNXRUNTIME_WEB_DIR",
)
OLD_RELEASE = Path(os.environ.get("BASELINE_RELEASES_DIR", "absent"), "onnxruntime-web-1.21.0")

# By the name of the file in testdata/known.
SETTINGS = {
    "onnxruntime-web": {},
    "onnxruntime-web-webgpu": {"provider": "webgpu"},
    "onnxruntime-web-jsep": {"provider": "webgpu", "implementation": "jsep"},
    "onnxruntime-web-webnn": {"provider": "webnn"},
}


def options(settings):
    return ["--backend", "onnxruntime-web", *(f"--set={key}={value}" for key, value in settings.items())]


def onnx_model(text):
    return [onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> g {text}').SerializeToString()]


@pytest.fixture(scope="module")
def webgpu():
    with Worker(launch_backend("onnxruntime-web", {"provider": "webgpu"})) as started:
        yield started


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"provider": "webgl"}, "not one of wasm, webgpu, webnn"),
        ({"implementation": "jsep"}, "implementation=jsep goes with provider=webgpu"),
        ({"provider": "webgpu", "device": "gpu"}, "device=gpu goes with provider=webnn"),
        ({"modules": "/no such"}, "Run: baseline install onnxruntime-web --dir '/no such'"),
    ],
)
def test_a_wrong_setting_is_explained(settings, message):
    with pytest.raises(Unavailable, match=message):
        OnnxRuntimeWeb(**settings)


def test_the_script_is_chosen_by_the_implementation_that_it_holds(tmp_path):
    (tmp_path / "dist").mkdir()
    (tmp_path / "dist/ort.all.min.js").write_text("wasm.jsepInit")
    (tmp_path / "dist/ort.webgpu.min.js").write_text("wasm.webgpuInit")
    assert choose_bundle(tmp_path, "1.2.3", "webgpu") == ("1.2.3", "ort.webgpu.min.js", "native")
    assert choose_bundle(tmp_path, "1.2.3", "webgpu", "jsep") == ("1.2.3", "ort.all.min.js", "jsep")
    (tmp_path / "dist/ort.webgpu.min.js").write_text("wasm.jsepInit")
    assert choose_bundle(tmp_path, "1.2.3", "webgpu").implementation == "jsep"
    with pytest.raises(Unavailable, match="has no script with the native webgpu provider"):
        choose_bundle(tmp_path, "1.2.3", "webgpu", "native")


@needs_engine
def test_only_what_runs_on_webgpu_is_credited(webgpu):
    assert webgpu.run(graph_of("relu", input=f32([-1, 2]))).outputs["y"].tolist() == [0, 2]
    assert webgpu.engine["settings"]["adapter"] == "google swiftshader (software)"
    for graph, reason in (
        (graph_of("softsign", input=f32([1])), "webgpu leaves Softsign to the CPU"),
        (graph_of("relu", constant=True, input=f32([1])), "folded on the CPU"),
        (graph_of("relu", input=f16([1])), "lacks shader-f16"),
    ):
        reply = webgpu.run(graph)
        assert reply.kind is ReplyKind.UNSUPPORTED and reason in reply.message


@needs_engine
@pytest.mark.parametrize(
    ("nodes", "fallback", "factor"),
    [
        ("y = Add(x, x)", (), 2),
        ("y = Sum(x, x)", ("Sum",), 2),
        ("a = Add(x, x) b = Sum(a, x) y = Neg(b)", ("Sum",), -3),
    ],
)
def test_a_users_model_runs_with_fallback_and_says_which_nodes_fell_back(webgpu, nodes, fallback, factor):
    runs = [{"x": f32([1, 2])}, {"x": f32([3, 4, 5])}]
    replies = webgpu.run_onnx_all(onnx_model(f"(float[n] x) => (float[n] y) {{ {nodes} }}"), runs, 3)
    assert [reply.fallback for reply in replies] == [fallback, fallback]
    assert [reply.outputs["y"].tolist() for reply in replies] == [(run["x"] * factor).tolist() for run in runs]


@needs_engine
def test_a_layer_that_is_folded_or_needs_float16_is_not_credited_to_webgpu(webgpu):
    folded = webgpu.run_onnx(onnx_model("(float[2] x) => (int64[1] y) { y = Shape(x) }"), {"x": f32([1, 2])}, 1)
    assert (folded.outputs["y"].tolist(), folded.fallback) == ([2], ("Shape",))
    half = webgpu.run_onnx(onnx_model("(float16[2] x) => (float16[2] y) { y = Neg(x) }"), {"x": f16([1, 2])}, 2)
    assert half.kind is ReplyKind.UNSUPPORTED, half.message


@needs_engine
@pytest.mark.whole_suite
def test_webnn_is_given_each_runs_sizes_and_is_not_credited_with_a_device_that_it_does_not_use():
    model = onnx_model("(float[n] x) => (float[n] y) { y = Neg(x) }")
    with closing(OnnxRuntimeWeb("webnn")) as backend:
        run = backend.build_onnx(*model)
        for x in f32([1, 2]), f32([3, 4, 5]):
            assert (run({"x": x})["y"].tolist(), run({"x": x}).fallback) == ((-x).tolist(), [])
    with closing(OnnxRuntimeWeb("webnn", device="npu")) as backend, pytest.raises(Unsupported, match="to the CPU"):
        backend.run(graph_of("neg", input=f32([1])))


def normalization(epsilon):
    return make_case("norm", graph_of("instanceNormalization", input=f32([[[[0, 2]]]]), epsilon=epsilon))


@needs_engine
@pytest.mark.whole_suite
def test_a_reproducer_needs_only_the_engine(webgpu, tmp_path):
    right = make_case("right", graph_of("add", a=f32([1, 2]), b=f32([3])))
    pages = [
        ([with_later_runs(right, make_case("again", graph_of("add", a=f32([5, 6]), b=f32([7]))))], "MATCHES", "12, 13"),
        ([make_case("wrong", graph_of("reduceLogSumExp", input=f32([100, 100])))], "DIFFERS", "Infinity"),
        ([make_case("cpu", graph_of("softsign", input=f32([1])))], "NOT RUN", "fallback"),
        (
            [make_case("shader", graph_of("pow", a=np.ones((2, 3, 4), "f"), b=np.ones((2, 1, 1, 1), "f")))],
            "DIFFERS",
            "Invalid ShaderModule",
        ),
        ([normalization(1e-5), normalization(3)], "DIFFERS", "-0.5, 0.5"),
    ]
    folders = {"case": tmp_path, "case/node_modules": ENGINES["onnxruntime-web"].modules()}
    with Server(folders) as server, open_page(find_browser(), switches=WEBGPU_SWITCHES) as page:
        for cases, verdict, detail in pages:
            made = webgpu.reproducer(cases)
            assert any(path.endswith("model.onnx") for path in made.files)
            (tmp_path / "case.html").write_text(made.text, "utf-8")
            page.goto(server.url + "case/case.html")
            page.wait_for_function("document.getElementById('verdict').textContent", timeout=120_000)
            assert detail in page.text_content("#details")
            assert page.text_content("#verdict") == verdict


@needs_engine
@pytest.mark.whole_suite
@pytest.mark.skipif(not OLD_RELEASE.is_dir(), reason=f"needs {OLD_RELEASE.name} in BASELINE_RELEASES_DIR")
@pytest.mark.parametrize("report", REPORTED)
def test_model_names_the_layer_of_a_reported_webgpu_fault_in_an_old_release(tmp_path, report):
    onnx.save(
        network(REPORTED[report]), path := tmp_path / "model.onnx", save_as_external_data=True, size_threshold=256
    )
    settings = {"provider": "webgpu", "modules": OLD_RELEASE}
    done = invoke("model", path, *options(settings), "--json", tmp_path / "report.json")
    result = json.loads((tmp_path / "report.json").read_text())
    assert done.returncode == 1 and result["whole"]["status"] != "pass", done.text
    assert [layer["name"] for layer in result["layers"] if layer["status"] != "pass"] == ["guilty"]
    assert {layer["ranOn"] for layer in result["layers"]} == {"device"}


@needs_engine
@pytest.mark.whole_suite
@pytest.mark.parametrize("name", SETTINGS)
def test_a_sample_of_the_core_suite_gives_the_known_results(tmp_path, name):
    """The files record the whole core suite for wasm, and `--partial --shard 1/8` of it for the other providers."""
    known, shard = ROOT / f"testdata/known/{name}.json", "1/256" if SETTINGS[name] else "1/128"
    done = validate(tmp_path, *options(SETTINGS[name]), "--partial", "--expect", known, "--shard", shard)
    assert done.returncode == 0, done.text[:5000]
    assert done.statuses.count("pass") > len(done.statuses) / 3


@pytest.mark.parametrize("name", SETTINGS)
def test_every_known_result_has_a_reason(name):
    entries = json.loads((ROOT / f"testdata/known/{name}.json").read_text())["expectations"]
    assert entries and all(entry["reason"] for entry in entries)
