"""Engines are sent symbolic dimensions, and a fault of the second run is traced to its layers."""

import shlex
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("onnxruntime")

from helpers import invoke
from model_onnx_backend import Editing, InProcessOnnx, Loading, StaleSoftmax
from model_search import blames
from real_models.small import model_of, noise, symbolic

from baseline.backends.onnx_runtime import OnnxRuntime
from baseline.fixtures.reading import read_cases
from baseline.model.search import Search
from baseline.model.second_run import second_runs
from baseline.model.store import Store
from baseline.model.tracing import trace_model

DIMS = {"batch": 1, "tokens": 6}


def encoder():
    body = """m = MatMul(x, w) size = Shape<end = 2>(m) shape = Concat<axis = 0>(size, heads) r = Reshape(m, shape)
        s = Softmax(r) y = Tanh(s)"""
    return symbolic(model_of(body, {"x": noise(1, 6, 8)}, {"w": noise(8, 8), "heads": [2, 4]}), x=["batch", "tokens"])


def search(model, backend, dims=DIMS):
    with Store() as store:
        return Search(*trace_model(model, dims), InProcessOnnx(backend), store).run()


class Recording(Loading):
    def __init__(self):
        super().__init__()
        self.loads = []

    def load(self, model):
        run, shapes = super().load(model), []
        declared = [size.dim_param or size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim]
        self.loads.append((" ".join(node.op_type for node in model.graph.node), declared, shapes))
        return lambda feeds: shapes.append(next(iter(feeds.values())).shape) or run(feeds)


def test_the_engine_gets_the_users_graph_with_its_symbolic_dimensions_and_two_sizes():
    diagnosis = search(encoder(), backend := Recording())
    assert (blames(diagnosis), diagnosis.whole.status) == ({}, "pass")
    whole, *parts = backend.loads
    assert whole == ("MatMul Shape Concat Reshape Softmax Tanh", ["batch", "tokens", 8], [(1, 6, 8), (2, 3, 8)])
    assert ("Softmax", ["batch", "tokens", 2, 4], [(1, 6, 2, 4)]) in parts


@pytest.mark.parametrize(
    ("first", "second"),
    [((1, 1, 16, 17), (2, 1, 8, 9)), ((1, 5, 0, 5), (2, 3, 0, 3)), ((3, 3, 7, 10), (2, 2, 4, 6))],
)
def test_a_decoders_total_length_stays_the_sum_of_the_others(first, second):
    inputs = {"x": noise(1, 1), "past": noise(1, 1), "mask": noise(1, 1)}
    model = model_of("all = Concat<axis = 1>(past, x) y = Mul(all, mask)", inputs)
    symbolic(model, x=["batch", "new"], past=["batch", "old"], mask=["batch", "total"])
    names = "batch", "new", "old", "total"
    run = next(second_runs(trace_model(model, dict(zip(names, first))), as_onnx=True))
    assert run.subgraph.model.dims == dict(zip(names, second))


def test_a_dimension_that_is_symbolic_in_name_only_keeps_its_size():
    model = symbolic(model_of("y = MatMul(x, w)", {"x": noise(1, 8)}, {"w": noise(8, 8)}), x=["batch", "width"])
    assert search(model, backend := Recording(), {"batch": 1, "width": 8}).whole.status == "pass"
    assert backend.loads[0][2] == [(1, 8), (2, 8)]


class KeepsItsFirstShape(Loading):
    """Its Reshape gives the first run's shape again, as a kernel with a stale cache does."""

    def load(self, model):
        run, shapes = super().load(model), []

        def stale(feeds):
            (result, *others) = run(feeds)
            shapes.append(result.shape)
            return [np.resize(result, shapes[0]), *others]

        return stale if any(node.op_type == "Reshape" for node in model.graph.node) else run


def test_a_stale_shape_is_traced_to_its_layer():
    diagnosis = search(encoder(), KeepsItsFirstShape())
    assert (blames(diagnosis), diagnosis.whole.status) == ({"r": "fail"}, "fail")
    assert diagnosis.blames[0].outcome.message.startswith("on a second run, with other sizes: r: expected")


class WrongInLaterBatches(Loading):
    def load(self, model):
        run = super().load(model)
        if all(node.op_type != "Tanh" for node in model.graph.node):
            return run
        return lambda feeds: [np.broadcast_to(y[:1], y.shape) for y in run(feeds)]


def test_a_layer_that_is_wrong_only_at_the_other_sizes_is_named():
    diagnosis = search(encoder(), WrongInLaterBatches())
    assert blames(diagnosis) == {"y": "fail"}
    assert "anew" not in diagnosis.blames[0].outcome.message


def test_a_fault_of_the_dynamic_path_is_found():
    class WrongIfDynamic(Editing):
        def load(self, model):
            is_dynamic = any(size.dim_param for size in model.graph.input[0].type.tensor_type.shape.dim)
            return (super() if is_dynamic else OnnxRuntime()).load(model)

    backend = WrongIfDynamic(lambda node: setattr(node, "op_type", "Erf") if node.op_type == "Tanh" else None)
    assert blames(search(encoder(), backend)) == {"y": "fail"}


def test_an_engine_that_takes_only_one_size_still_runs_twice():
    class OneSize(StaleSoftmax):
        def load(self, model):
            run = super().load(model)
            return lambda feeds: run(feeds) if next(iter(feeds.values())).shape[:2] == (1, 6) else 1 / 0

    assert blames(search(encoder(), OneSize())) == {"s": "fail"}


@pytest.mark.whole_suite
@pytest.mark.parametrize("backend", ["model_onnx_backend:StaleSoftmax", "model_backends:StaleSoftmax"])
def test_a_stale_second_run_gets_a_finding_that_shows_it_again(command, backend):
    done = command(encoder(), "--dim", "batch=1", "--dim", "tokens=6", "--out", "found", backend=backend)
    assert (done.returncode, done.blamed) == (1, {"s": "fail"}), done.text
    (finding,) = [Path("found", layer["finding"]) for layer in done.report["layers"] if "finding" in layer]
    if finding.suffix == ".json":
        assert [len(case.runs()) for case in read_cases([finding])] == [2]
    (rerun,) = [line.partition("rerun: baseline")[2] for line in done.stdout.splitlines() if "rerun:" in line]
    assert invoke(*shlex.split(rerun)).returncode == 1
