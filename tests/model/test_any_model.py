"""No node stops the search: control flow, data-dependent shapes, and nodes that the reference cannot express."""

import numpy as np
import pytest

pytest.importorskip("onnxruntime")

import onnx
from model_backends import InProcess, TanhIsSigmoid
from model_onnx_backend import Editing, InProcessOnnx
from model_search import blames
from onnx import helper
from real_models.small import model_of, noise

from baseline import InputError, load_onnx
from baseline.backends.onnx_runtime import OnnxRuntime
from baseline.model import second_opinion, tracing
from baseline.model.engine import run_unknown
from baseline.model.search import Search
from baseline.model.store import Store
from baseline.model.tracing import trace_model

X = noise(3, 8)


def search(model, inputs=None, backend=None, engine=None):
    engine = engine or InProcessOnnx(backend or OnnxRuntime())
    traced = trace_model(model, arrays=inputs, backend=lambda *run: run_unknown(engine, *run))
    with Store() as store:
        return Search(*traced, engine, store).run()


def statuses(diagnosis):
    return {layer.name: diagnosis.outcome(layer).status for layer in diagnosis.layers}


def replacing(old, new):
    return Editing(lambda node: setattr(node, "op_type", new) if node.op_type == old else None)


BRANCHES = """a = Neg(x) y = If(flag) <
    then_branch = t () => (float[3, 8] out) { inner = Tanh(a) out = Mul(inner, w) },
    else_branch = e () => (float[3, 8] out) { inner = Relu(a) out = Add(inner, w) }>"""


@pytest.mark.parametrize(("flag", "operators"), [(True, "Neg Tanh Mul"), (False, "Neg Relu Add")])
def test_the_nodes_of_the_branch_taken_are_layers(flag, operators):
    inputs = {"x": X, "flag": np.array(flag)}
    diagnosis = search(model_of(BRANCHES, inputs, {"w": noise(8)}), inputs, replacing("Tanh", "Sigmoid"))
    assert [layer.op_type for layer in diagnosis.layers] == operators.split()
    assert (blames(diagnosis), diagnosis.whole.status) == (({"inner": "fail"}, "differs") if flag else ({}, "pass"))
    assert diagnosis.model.control_flow == ["y"]


LOOP = """y, rows = Loop(trips, go, x) <body = b (int64 i, bool on, float[3, 8] h)
    => (bool more, float[3, 8] next, float[3, 8] row) { [step] row = Tanh(h)
    next = Add(row, h) more = Less(i, last) }>"""


@pytest.mark.parametrize(("trips", "iterations"), [(2, 2), (9, 3)])
def test_each_iteration_of_a_loop_is_checked(trips, iterations):
    inputs = {"x": X, "trips": np.array(trips)}
    model = model_of(LOOP, inputs, {"go": True, "last": 2}, outputs=["y", "rows"])
    right = search(model, inputs)
    assert (set(statuses(right).values()), right.whole.status) == ({"pass"}, "pass")
    assert blames(search(model, inputs, replacing("Tanh", "Sigmoid"))) == {
        f"step#{i}": "fail" for i in range(iterations)
    }


def test_a_long_loop_is_one_layer_with_a_second_opinion(monkeypatch):
    monkeypatch.setattr(tracing, "MAX_UNROLLED_NODES", 6)
    model = model_of(LOOP, {"x": X}, {"go": True, "last": 5, "trips": 9})
    assert statuses(search(model)) == {"y": "pass"}
    assert statuses(search(model, backend=replacing("Tanh", "Sigmoid"))) == {"y": "differs"}


DURATIONS = """e = Exp(x) d = Ceil(e) total = ReduceSum<keepdims = 0>(d) n = Cast<to = 7>(total)
    steps = Range(zero, n, one) f = Cast<to = 1>(steps) y = Tanh(f)"""


def test_a_shape_that_depends_on_data_is_followed_and_its_node_is_checked():
    model = model_of(DURATIONS, {"x": X}, {"zero": 0, "one": 1})
    diagnosis = search(model, {"x": X})
    assert (set(statuses(diagnosis).values()), diagnosis.whole.status) == ({"pass"}, "pass")
    assert diagnosis.model.values["y"].shape == (np.ceil(np.exp(X)).sum(),)
    with pytest.raises(InputError, match="Range 'steps'"):
        load_onnx(model)
    short = Editing(lambda node: node.input.__setitem__(0, "one") if node.op_type == "Range" else None)
    assert blames(search(model, {"x": X}, short)) == {"steps": "fail"}


def test_a_wrong_layer_that_changes_a_later_shape_is_the_only_one_blamed():
    diagnosis = search(model_of(DURATIONS, {"x": X}, {"zero": 0, "one": 1}), {"x": X}, replacing("Ceil", "Floor"))
    assert (blames(diagnosis), diagnosis.whole.status) == ({"d": "fail"}, "unchecked")


def detector(ending, threshold=0.5):
    body = f"c = Conv(x, w) s = Sigmoid(c) scores = Reshape(s, flat) {ending}"
    boxes = np.abs(noise(1, 16, 4))
    constants = {"w": noise(2, 2, 1, 1), "flat": [1, 2, 16], "k": [9], "boxes": boxes, "grid": noise(1, 3, 3, 2) / 2}
    constants |= {"iou": np.float32([0.1]), "least": np.float32([threshold])}
    return model_of(body, {"x": noise(1, 2, 4, 4)}, constants)


NMS = "end = NonMaxSuppression(boxes, scores, k, iou, least) y = GatherND(scores, end)"
ENDINGS = {
    "NonMaxSuppression": (NMS, {"center_point_box": 1}),
    "TopK": ("end, where = TopK(scores, k) y = GatherElements<axis = 2>(scores, where)", {"largest": 0}),
    "GridSample": ("end = GridSample(s, grid) y = Add(end, end) z = Neg(scores)", {"align_corners": 1}),
}


@pytest.mark.parametrize("operator", ENDINGS)
def test_a_second_opinion_passes_a_right_node_and_never_fails_a_wrong_one(operator):
    ending, wrong = ENDINGS[operator]
    right = search(detector(ending))
    assert (set(statuses(right).values()), right.whole.status) == ({"pass"}, "pass")
    assert [x.second_opinion for layer, x in right.alone.items() if layer.refusal] == ["ONNX's evaluator"]
    attributes = [helper.make_attribute(*item) for item in wrong.items()]
    backend = Editing(lambda node: node.attribute.extend(attributes) if node.op_type == operator else None)
    diagnosis = search(detector(ending), backend=backend)
    assert (blames(diagnosis), diagnosis.failing_statuses(strict=False)) == ({"end": "differs"}, set())


def test_a_detector_that_finds_nothing_is_checked():
    diagnosis = search(detector(NMS, threshold=2))
    assert (blames(diagnosis), statuses(diagnosis)["end"], diagnosis.whole.status) == ({}, "pass", "unchecked")


def test_onnx_runtime_is_no_second_opinion_on_itself():
    model = model_of("a = Tanh(x) y = com.microsoft.Inverse(a)", {"x": noise(4, 4)})
    assert statuses(search(model)) == {"a": "pass", "y": "unchecked"}
    other = InProcessOnnx(OnnxRuntime())
    other.engine = {"name": "Another engine"}
    assert statuses(search(model, engine=other)) == {"a": "pass", "y": "pass"}


@pytest.mark.parametrize("node", ["RandomNormalLike(a)", "Bernoulli(a)", "Dropout(a, half, yes)"])
def test_a_random_node_is_never_blamed_and_its_readers_are_checked(node):
    model = model_of(f"a = Sigmoid(x) r = {node} y = Tanh(r)", {"x": X}, {"half": np.float32(0.5), "yes": True})
    diagnosis = search(model, backend=replacing("Tanh", "Erf"))
    assert (statuses(diagnosis), diagnosis.whole.status) == ({"a": "pass", "r": "unchecked", "y": "fail"}, "unchecked")


def test_a_webnn_backend_gets_the_layers_around_one_that_webnn_lacks():
    model = model_of("a = Tanh(x) t = Atan(a) y = Tanh(t)", {"x": X})
    diagnosis = search(model, engine=InProcess(TanhIsSigmoid()))
    assert (statuses(diagnosis), diagnosis.whole.status) == ({"a": "fail", "t": "unchecked", "y": "fail"}, "unchecked")


@pytest.mark.parametrize(
    "middle",
    [
        "m = Cast<to = 11>(a) b = Cast<to = 1>(m)",
        "m = SplitToSequence(a) b = ConcatFromSequence<axis = 0>(m)",
        f"axes = Constant<value_ints = {list(range(15))}>() m = Unsqueeze(a, axes) b = Squeeze(m, axes)",
    ],
)
def test_values_that_cannot_be_sent_are_fed_on(middle):
    diagnosis = search(model_of(f"a = Neg(x) {middle} y = Tanh(b)", {"x": X}))
    assert statuses(diagnosis) == {"a": "pass", "m": "unchecked", "b": "unchecked", "y": "pass"}
    assert diagnosis.whole.status == "pass"


def custom(declared=False):
    model = model_of("a = Neg(x) c = own.Mystery(a) y = Tanh(c)", {"x": X}, outputs=["a", "y"])
    model.opset_import.append(helper.make_opsetid("own", 1))
    if declared:
        model.graph.value_info.append(helper.make_tensor_value_info("c", onnx.TensorProto.FLOAT, X.shape))
    return model


def test_an_operator_that_only_the_backend_has_is_unchecked():
    def implement(node):
        if node.domain == "own":
            node.domain, node.op_type = "", "Abs"

    diagnosis = search(custom(), backend=Editing(implement))
    assert statuses(diagnosis) == {"a": "pass", "c": "unchecked", "y": "pass"}


@pytest.mark.parametrize(("declared", "later"), [(True, "pass"), (False, "unchecked")])
def test_an_operator_that_nothing_has_stops_only_the_layers_whose_shapes_it_hides(declared, later):
    diagnosis = search(custom(declared))
    assert statuses(diagnosis) == {"a": "pass", "c": "unchecked", "y": later}
    assert diagnosis.failing_statuses(strict=True) == set()


def test_sizes_that_do_not_suit_a_node_are_an_input_error():
    with pytest.raises(InputError, match="node 'y' cannot run on these inputs"):
        trace_model(model_of("y = MatMul(x, w)", {"x": X}, {"w": noise(5, 5)}))


@pytest.mark.whole_suite
def test_a_second_opinion_that_hangs_is_given_up(monkeypatch):
    monkeypatch.setattr(second_opinion, "TIMEOUT", 1)
    endless = (
        "y = Loop(n, go, x) <body = b (int64 i, bool on, float[3, 8] h) => (bool on, float[3, 8] g) { g = Neg(h) }>"
    )
    monkeypatch.setattr(tracing, "MAX_UNROLLED_NODES", 2)
    (layer,) = trace_model(model_of(endless, {"x": X}, {"go": True, "n": 1 << 60})).model.layers
    assert (layer.outputs, "loops" in layer.refusal) == ((), True)


def test_the_command_reports_unchecked_layers_and_writes_a_finding_for_a_second_opinion(command):
    model = model_of("r = RandomUniformLike(x) a = Add(x, r) y = Atan(a)", {"x": X})
    done = command(model, "--out", "found", backend="model_onnx_backend:AtanIsTanh")
    assert (done.returncode, done.blamed) == (0, {"r": "unchecked", "y": "differs"}), done.text
    assert done.report["summary"]["unchecked"] == 1
    assert [node.op_type for node in onnx.load(f"found/{done.report['layers'][2]['finding']}").graph.node] == ["Atan"]
