"""The base class OnnxEngine, mostly tested through examples/onnx_plugin.py."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, f32, graph_of, u8

pytest.importorskip("onnx")

import onnx
from onnx.reference import ReferenceEvaluator

from baseline.backends.catalog import launch_backend
from baseline.backends.onnx_engine import OnnxEngine
from baseline.backends.protocol import ReplyKind, call, call_all
from baseline.backends.wire import decode_reply
from baseline.backends.worker import Worker
from baseline.fixtures.case import Case
from baseline.fixtures.making import make_case
from baseline.support.errors import InputError

# Opset 9, with an initializer among the inputs, a bool at each end, and an operator that WebNN lacks.
USERS_MODEL = """<ir_version: 4, opset_import: ["": 9]>
g (float[300] x, bool[300] keep, float[1] w) => (float[300] y, bool[300] dropped) <float[1] w = {2}> {
    s = Sinh(x)
    y = Where(keep, s, w)
    dropped = Not(keep)
}"""


@pytest.fixture(scope="module")
def example():
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        with Worker(launch_backend("examples.onnx_plugin:Evaluator")) as worker:
            worker.start()
            patch.undo()
            yield worker


def test_the_example_is_short_and_computes(example):
    assert len((ROOT / "examples/onnx_plugin.py").read_text().splitlines()) < 25
    assert example.run(graph_of("greater", a=f32([1, 3]), b=f32([2]))).outputs["y"].tolist() == [0, 1]
    assert example.engine["name"] == "onnx.reference"


def test_graphs_that_onnx_cannot_express_are_declined(example):
    for graph in graph_of("relu", input=u8([1])), graph_of("pow", a=u8([1]), b=u8([1])):
        assert example.run(graph).kind is ReplyKind.UNSUPPORTED


def test_only_errors_that_match_declines_are_unsupported():
    class Failing(OnnxEngine):
        def load(self, model):
            raise KeyError("no kernel")

    engine, graph = Failing(), graph_of("relu", input=f32([1]))
    assert call(engine, graph).kind is ReplyKind.ERROR
    engine.declines = "ValueError"
    assert call(engine, graph).kind is ReplyKind.ERROR
    engine.declines = "KeyError: .*kernel"
    assert call(engine, graph).kind is ReplyKind.UNSUPPORTED


def test_a_model_is_loaded_once_for_all_runs():
    loaded = []

    class Counting(OnnxEngine):
        def load(self, model):
            loaded.append(model)
            return lambda feeds: ReferenceEvaluator(model).run(None, feeds)

    replies = call_all(Counting(), graph_of("neg", input=f32([1])), [{"input": f32([2])}])
    assert ([reply.outputs["y"][0] for reply in replies], len(loaded)) == ([-1, -2], 1)


@pytest.mark.parametrize("name", ["example", "onnxruntime", "openvino"])
def test_an_engine_runs_a_users_own_model(example, name):
    x, keep = np.linspace(-1, 1, 300, dtype="float32"), u8([1, 0] * 150)
    model = onnx.parser.parse_model(USERS_MODEL).SerializeToString()
    try:
        launch = None if name == "example" else launch_backend(name)
    except InputError as error:
        pytest.skip(str(error))
    with Worker(launch) as other:
        worker = other if launch else example
        assert worker.reads_onnx()
        outputs = worker.run_onnx([model], {"keep": keep, "x": x}, 600).outputs
        assert worker.run_onnx([model[:40]], {}, 0).kind is ReplyKind.ERROR
    np.testing.assert_allclose(outputs["y"], np.where(keep, np.sinh(x), 2), rtol=1e-5, strict=True)
    np.testing.assert_array_equal(outputs["dropped"], 1 - keep, strict=True)


# Besides a computed output, it returns one of its inputs and one of its initializers.
PASSES_THROUGH = """<ir_version: 8, opset_import: ["": 17]>
g (float[2] x) => (float[2] y, float[2] x, float[1] w) <float[1] w = {2}> { y = Mul(x, w) }"""


@pytest.mark.parametrize("name", ["examples.onnx_plugin:Evaluator", "onnxruntime", "openvino"])
def test_each_run_of_a_users_model_has_its_own_outputs(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    try:
        launch = launch_backend(name)
    except InputError as error:
        pytest.skip(str(error))
    model = onnx.parser.parse_model(PASSES_THROUGH).SerializeToString()
    with Worker(launch) as worker:
        replies = worker.run_onnx_all([model], [{"x": f32([1, 2])}, {"x": f32([3, 4])}], 5)
    assert [{name: y.tolist() for name, y in reply.outputs.items()} for reply in replies] == [
        {"y": [2, 4], "x": [1, 2], "w": [2]},
        {"y": [6, 8], "x": [3, 4], "w": [2]},
    ]


COUNTS_RUNS = """
import itertools
from baseline.backends.onnx_engine import OnnxEngine

class Engine(OnnxEngine):
    def load(self, model):
        runs = itertools.count(1)
        return lambda feeds: [feeds["x"] * next(runs)]
"""


def test_a_users_model_is_loaded_once_for_all_runs(tmp_path, monkeypatch):
    (tmp_path / "counting.py").write_text(COUNTS_RUNS)
    monkeypatch.chdir(tmp_path)
    model = onnx.parser.parse_model(PASSES_THROUGH).SerializeToString()
    with Worker(launch_backend("counting:Engine")) as worker:
        for _ in range(2):
            replies = worker.run_onnx_all([model], [{"x": f32([1, 1])}] * 3, 5)
            assert [reply.outputs["y"][0] for reply in replies] == [1, 2, 3]
        assert [reply.kind for reply in worker.run_onnx_all([model[:40]], [{}, {}], 0)] == [ReplyKind.ERROR]


def test_other_backends_are_not_sent_models():
    with Worker(launch_backend("reference")) as worker:
        assert not worker.reads_onnx()
        assert worker.run_onnx([b""], {}, 0).kind is ReplyKind.UNSUPPORTED


def test_a_reproducer_is_the_model_and_its_data(example):
    case = make_case("last", graph_of("neg", input=f32([1, 2])))
    invalid = Case("invalid", graph_of("relu", input=u8(1)), None)
    made = example.reproducer([invalid, replace(case, name="first"), case])
    assert made.text == "" and b'"first"' in made.files["run_first_0/data.json"]
    given, expected = (
        onnx.numpy_helper.to_array(onnx.load_tensor_from_string(made.files[f"run_last/test_data_set_0/{kind}_0.pb"]))
        for kind in ("input", "output")
    )
    (got,) = ReferenceEvaluator(made.files["run_last/model.onnx"]).run(None, {"input": given})
    assert got.tolist() == expected.tolist() == [-1, -2]


@pytest.mark.parametrize("files", [{"../x": ""}, {"/x": ""}, {"a\\b": ""}, {"C:x": ""}, {"a/./b": ""}, {"x": "?"}])
def test_a_reproducers_files_stay_in_their_folder(files):
    with pytest.raises(InputError):
        decode_reply(1, {"id": 1, "reproducer": {"files": files}}, success_key="reproducer")
