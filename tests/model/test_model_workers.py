"""`baseline model` with several workers, and the work that it skips, must give the verdicts of one careful worker."""

import threading

import numpy as np
import pytest

pytest.importorskip("onnxruntime")

from model_backends import InProcess
from model_onnx_backend import InProcessOnnx, Loading
from model_search import blames, has, search, spoiling
from onnx import helper
from real_models.small import model_of, noise

from baseline.backends.onnx_runtime import OnnxRuntime
from baseline.model.search import Search
from baseline.model.store import Store
from baseline.model.tracing import trace_model


def blocks(dtype=np.float16, count=4):
    body = " ".join(f"m{i} = MatMul(t{i}, w{i}) r{i} = Relu(m{i}) t{i + 1} = Tanh(r{i})" for i in range(count))
    weights = {f"w{i}": np.roll(noise(512, 512, dtype=dtype), i) / 16 for i in range(count)}
    return model_of(body, {"t0": noise(4, 512, dtype=dtype)}, weights, outputs=[f"t{count}"])


def run(model, engines):
    with Store() as store:
        return Search(*trace_model(model), engines[0], store, more_engines=engines[1:]).run()


def dropping_a_term(when, index=-1):
    """Return a backend whose products lose one term in the graphs that `when` accepts."""

    def backend(graph):
        weights = {name: x.copy() for name, x in graph.inputs.items() if name.startswith("w") and when(graph)}
        for array in weights.values():
            array[index] = 0
        return graph.changed(inputs={**graph.inputs, **weights}).reference_outputs()

    return backend


@pytest.mark.parametrize(
    ("backend", "expected"),
    [
        (spoiling(lambda x: x + 1, has("relu")), ["r0", "r1"]),
        (dropping_a_term(has("matmul")), ["m0", "m1"]),
        (dropping_a_term(has("matmul", "relu")), ["m0 r0", "m1 r1"]),
    ],
)
def test_several_workers_give_the_report_of_one(backend, expected):
    one, three = (run(blocks(count=2), [InProcess(backend) for _ in range(count)]) for count in (1, 3))
    assert list(blames(three).items()) == [(layers, "fail") for layers in expected]
    assert three.report({}) == one.report({})


def test_each_worker_gets_the_same_requests_on_every_run():
    def requests():
        logs = [], []

        def logging(log):
            return InProcess(lambda graph: log.append(tuple(graph.outputs)) or graph.reference_outputs())

        run(blocks(), list(map(logging, logs)))
        return logs

    first = requests()
    assert all(len(log) > 5 for log in first)
    assert requests() == first


def test_an_exception_in_a_helper_ends_the_search():
    class Broken(InProcess):
        def run_all(self, *arguments):
            raise OSError("no pipe")

    with pytest.raises(OSError, match="no pipe"):
        run(blocks(count=1), [InProcess(lambda graph: graph.reference_outputs()), Broken(None)])


@pytest.mark.parametrize("is_zero", [False, True])
def test_a_float32_fusion_that_loses_a_term_is_found_even_if_the_term_is_zero(is_zero):
    x = noise(4, 512)
    x[:, 7] *= not is_zero
    model = model_of("m = MatMul(x, w) y = Relu(m)", {"x": x}, {"w": noise(512, 64)})
    assert blames(search(model, dropping_a_term(has("matmul", "relu"), 7), {"x": x})) == {"m y": "fail"}


def test_a_small_error_of_one_output_in_the_second_run_shows_beside_a_noisy_output():
    class Drifts(Loading):
        def load(self, model):
            run, count = super().load(model), iter(range(9))
            names = [output.name for output in model.graph.output]

            def drifting(feeds):
                factor = np.float32(1 + 1e-4 * next(count))
                return [y * factor if name == "y" else y for name, y in zip(names, run(feeds))]

            return drifting

    body = "y = Tanh(x) h = Cast<to=10>(x) s = Sin(h) z = Cast<to=1>(s)"
    diagnosis = run(model_of(body, {"x": noise(8, 8)}, outputs=("y", "z")), [InProcessOnnx(Drifts())])
    assert (blames(diagnosis), diagnosis.whole.status) == ({"y": "fail"}, "fail")


def test_attention_layers_share_bounds_only_if_their_attributes_and_constants_are_equal():
    def attention(name, source, heads=2, scale=0.25):
        return f"{name} = com.microsoft.MultiHeadAttention<num_heads={heads}, scale={scale}>({source}, k, v)"

    def wrong_in_b(model):
        for node in model.graph.node:
            if node.output[0] == "b":
                node.attribute[1].CopyFrom(helper.make_attribute("scale", 0.5))

    body = " ".join(
        [attention("a", "q"), attention("b", "a"), attention("c", "b", heads=4), attention("y", "c", 4, 1.0)]
    )
    model = model_of(body, dict(zip("qkv", noise(3, 1, 6, 32))))
    assert blames(run(model, [InProcessOnnx(OnnxRuntime())])) == {}
    assert blames(run(model, [InProcessOnnx(OnnxRuntime(), wrong_in_b)])) == {"b": "fail"}


def test_an_interrupted_search_reports_the_layers_that_do_not_wait_for_a_helper():
    released = threading.Event()

    def progress(items, description):
        yield from items
        if description == "each layer alone":
            raise KeyboardInterrupt

    engines = InProcess(spoiling(lambda x: x + 1, has("relu"))), InProcess(lambda graph: released.wait() and {})
    with Store() as store, pytest.raises(KeyboardInterrupt):
        (interrupted := Search(*trace_model(blocks(count=1)), engines[0], store, False, engines[1:])).run(progress)
    released.set()
    assert (blames(interrupted.diagnosis), interrupted.diagnosis.whole) == ({"r0": "fail"}, None)
    assert [layer.name for layer in interrupted.diagnosis.layers] == ["r0", "t1"]
