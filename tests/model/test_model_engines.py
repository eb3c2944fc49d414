"""Real engines and real models."""

import io
import os
import shlex

import numpy as np
import pytest

pytest.importorskip("onnxruntime")

from helpers import invoke
from real_models.light import light_model
from real_models.mutations import NO_BIAS, Mutation
from real_models.seeding import FaultyRuntime, ModelFault, draw_faults
from real_models.small import model_of, noise

from baseline.backends.wire import onnx_request, read_requests, requested_onnx
from baseline.formats.onnx.importing import import_model
from baseline.model.inputs import drawn_inputs
from baseline.model.search import Search
from baseline.model.store import Store


@pytest.mark.whole_suite
def test_faults_seeded_into_squeezenet_are_located():
    model = import_model(light_model("squeezenet"))
    (faults,) = draw_faults(model, 1, 10, "test")
    with Store() as store:
        diagnosis = Search(model, drawn_inputs(model, 0), FaultyRuntime(model, faults), store).run()
    assert {tuple(blame.layers) for blame in diagnosis.blames} == {fault.layers for fault in faults}
    assert {len(fault.layers) for fault in faults} == {1, 2}


def test_a_model_may_have_more_bytes_than_an_operand_has_elements(monkeypatch):
    monkeypatch.setattr("baseline.fixtures.tensors.MAX_TENSOR_ELEMENTS", 1000)
    model, stream = bytes(range(200)) * 1000, io.BytesIO()
    inputs = {name: noise(3, 101, dtype=name) for name in ("uint8", "float16", "int64", "float32")}
    onnx_request(1, [model[:7], model[7:]], inputs, binary=True).write(stream)
    stream.seek(0)
    ((request, _, tail),) = read_requests(stream)
    np.testing.assert_equal(requested_onnx(request, tail), (model, inputs))


@pytest.mark.skipif(not os.environ.get("BASELINE_MINILM"), reason="BASELINE_MINILM is not set")
@pytest.mark.whole_suite
def test_minilm_is_right_in_onnx_runtime(command):
    dims = "--dim", "batch_size=1", "--dim", "sequence_length=8"
    done = command(os.environ["BASELINE_MINILM"], *dims, "--strict", backend="onnxruntime")
    assert (done.returncode, done.blamed) == (0, {})
    assert min(layer["judged"] for layer in done.report["layers"]) > 0.9


def test_a_quantized_fusion_is_judged_though_another_product_is_listed_within_it():
    body = """q = QuantizeLinear(x, s) d = DequantizeLinear(q, s) a = Conv(d, w, b) c = Conv(d, w)
        y = QuantizeLinear(a, s) z = QuantizeLinear(c, s)"""
    constants = {"s": np.float32(0.1), "w": noise(4, 4, 1, 1), "b": np.float32([0.4] * 4)}
    model = import_model(model_of(body, {"x": noise(1, 4, 6, 6)}, constants, outputs="yz"))
    layers = {layer.name: layer for layer in model.layers}
    fault = ModelFault((layers["a"], layers["y"]), layers["a"], NO_BIAS)
    with Store() as store:
        (blame,) = Search(model, drawn_inputs(model, 0), FaultyRuntime(model, [fault]), store).run().blames
    assert (tuple(blame.layers), blame.outcome.status) == (fault.layers, "fail")


def test_a_fault_in_the_users_own_node_is_handed_over_as_onnx(command):
    """No WebNN graph is lowered to an LRN node."""
    x, weights = noise(1, 6, 4, 4), noise(6, 6, 1, 1)
    model = model_of("c = Conv(x, w) y = LRN<size = 3, alpha = 0.5>(c)", {"x": x}, {"w": weights})
    model.graph.node[1].doc_string = "a private path"
    done = command(model, "--out", "found", backend="model_onnx_backend:ForgetsAlpha")
    assert done.blamed == {"y": "fail"}
    (rerun,) = [line.partition("rerun: baseline")[2] for line in done.stdout.splitlines() if "rerun:" in line]
    again = invoke(*(arguments := shlex.split(rerun)))
    assert (again.returncode, "1 layer: 1 fail" in again.stdout) == (1, True)
    with open(arguments[1], "rb") as file:
        assert b"private" not in file.read()
    imported = import_model(model)
    own = imported.graph_of(imported.layers[:1], ["c"]).compute(drawn_inputs(imported, 0))["c"]
    assert not np.intersect1d(np.load(arguments[3])["c"], own).size


@pytest.mark.skipif(not os.environ.get("BASELINE_BROWSER"), reason="BASELINE_BROWSER is not set")
def test_chromiums_faults_are_found_within_a_model(command):
    body = """a = Conv(x, w) pool = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1], strides = [2, 2]>(a)
        b = Conv(pool, w) relu = Relu(b) clip = Clip(relu, low, high) c = Conv(clip, w)
        to = Transpose<perm = [0, 2, 3, 1]>(c) softmax = Softmax<axis = 1>(to)
        back = Transpose<perm = [0, 3, 1, 2]>(softmax) y = Conv(back, w)"""
    model = model_of(
        body, {"x": noise(1, 4, 8, 8)}, {"w": noise(4, 4, 1, 1), "low": np.float32(0.25), "high": np.float32(np.inf)}
    )
    done = command(model, backend="browser")
    groups = {" ".join(x.get("together", [x["name"]])) for x in done.report["layers"] if x["status"] != "pass"}
    assert (groups, set(done.blamed.values())) == ({"pool", "relu clip", "to softmax back"}, {"fail"})


@pytest.mark.parametrize(("backend", "status"), [("onnxruntime", 0), ("model_onnx_backend:RepeatsItsFirstRun", 1)])
def test_one_onnx_session_runs_twice(command, backend, status):
    inputs = {"x": noise(4, 8), "unread": noise(3) > 0}
    done = command(model_of("y = Tanh(x)", inputs, {"c": noise(5)}, outputs=["y", "x", "unread", "c"]), backend=backend)
    assert (done.returncode, "fail: on a second run" in done.stdout) == (status, bool(status)), done.text


@pytest.mark.parametrize(("rows", "index"), [(16, 575), (16, 100), (1, 575)])
def test_a_term_dropped_from_a_product_with_8_bit_activations_fails(rows, index):
    node = "y = com.microsoft.MatMulNBits<K = 576, N = 64, bits = 4, block_size = 32, accuracy_level = 4>(x, w, s)"
    constants = {"w": noise(64, 18, 16, dtype=np.uint8), "s": noise(64 * 18)}
    model = import_model(model_of(node, {"x": noise(rows, 576)}, constants))
    drops = Mutation("a term is dropped", lambda editor: editor.zero(0, (..., index)))
    for faults, status in (([], "pass"), ([ModelFault(tuple(model.layers), model.layers[0], drops)], "fail")):
        with Store() as store:
            (outcome,) = Search(model, drawn_inputs(model, 0), FaultyRuntime(model, faults), store).run().alone.values()
        assert (outcome.status, outcome.judged > 0.8) == (status, True)
