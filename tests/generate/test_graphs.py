"""The graphs suite: its names, what its rules cover, and that its cases tell wrong engines from correct ones."""

import lzma
from collections import defaultdict
from functools import partial
from itertools import product

import numpy as np
import pytest
from faulty import FAULTS, Float32Backend
from helpers import ROOT, invoke, validate
from score_seeded_faults import false_positives, verdict

from baseline.accuracy.compare import compare
from baseline.generate.expressions import Builder
from baseline.generate.families import SETTINGS
from baseline.generate.graphs.near_misses import near_miss
from baseline.generate.graphs.rules import chains
from baseline.generate.graphs.steps import ACTING, IDLE, LEADING, STEPS, UNDOING
from baseline.generate.sketch import Sketch
from baseline.generate.suite import planned_cases

CLASSES = {settings.kind for settings in SETTINGS.values()} - {""}


@pytest.fixture(scope="module")
def listed():
    """The suite's cases by name, not yet made."""
    cases = list(planned_cases("graphs"))
    assert len({case.name for case in cases}) == len(cases)
    return {case.name: case for case in cases}


def run(*steps, shape=(2, 4, 3, 5)):
    """Return the values before and after some steps."""
    builder = Builder(Sketch("", chained=True))
    x = y = builder.input(*shape)
    for step in steps:
        y = step(y)
    return builder.sketch.values[x.name], builder.sketch.values[y.name]


def test_the_names_are_the_released_ones(listed):
    """Users' expectation files hold these names. Add to the list, and never remove from it."""
    released = lzma.decompress((ROOT / "tests/data/released-graph-names.txt.xz").read_bytes()).decode()
    assert sorted(listed) == released.splitlines()
    assert all(name.startswith(f"{case.operator_names[0]} ") for name, case in listed.items())


def test_a_seed_changes_the_data_and_not_the_graph(listed):
    name = "gemm float32 chain gemm:beta batchNormalization, equal-sizes, then-neg"
    (other,) = (case.make().graph for case in planned_cases("graphs", 1, ["gemm"]) if case.name == name)
    first, again = listed[name].make().graph, listed[name].make().graph
    assert first.nodes == other.nodes
    assert first.inputs["x"].tolist() == again.inputs["x"].tolist() != other.inputs["x"].tolist()


def test_each_class_has_one_leading_operator():
    assert sorted(step.kind for step in LEADING) == sorted(CLASSES)


@pytest.mark.parametrize("step", IDLE, ids=str)
def test_a_no_op_changes_nothing(step):
    np.testing.assert_array_equal(*run(step), strict=True)


def test_every_acting_setting_changes_the_values_or_the_shape():
    shapes = (2, 4, 3, 5), (1, 4, 3, 5)  # some settings act on the batch, and others on axes of size 1
    assert [str(step) for step in ACTING if all(np.array_equal(*run(step, shape=x)) for x in shapes)] == []


def test_the_undoing_settings_restore_the_input_or_only_its_shape():
    results = {str(first): run(first, second, shape=(4, 4, 4, 4)) for first, second in UNDOING}
    restoring = {name for name, (x, y) in results.items() if x.shape == y.shape and np.allclose(x, y, atol=1e-6)}
    assert {"transpose:before-inverse", "pad:before-slice", "reshape:before-unmerged", "mul:before-div"} <= restoring
    assert {"transpose:before-again", "slice:before-pad", "quantizeLinear:before-again"}.isdisjoint(restoring)
    assert all(x.shape == y.shape for x, y in results.values())


def test_every_pair_of_classes_is_there_in_each_wiring_layout_and_size():
    pairs = defaultdict(set)
    for chain in chains():
        for key in (chain.wiring, chain.layout, chain.sizes, chain.data_type):
            pairs[key].add(tuple(step.kind for step in chain.steps))
    wirings = ("", "then-neg", "middle-is-output", "middle-read-again", "input-read-again")
    sizes = ("equal-sizes", "one-image", "one-channel", "one-row", "one-column", "one-output")
    for key in (*wirings, *sizes, "nchw", "nhwc", "float16"):
        assert set(product(CLASSES, repeat=2)) <= pairs[key], key
    middles = ("convolution", "product", "normalization", "concatenation", "resampling")
    assert set(product(CLASSES, middles, CLASSES)) <= pairs["nchw"] & pairs["nhwc"]


def test_a_step_is_reshaped_to_a_rank_that_it_takes():
    assert run(STEPS["conv2d"], STEPS["gemm"], STEPS["maxPool2d"])[1].shape == (2, 6, 1, 1)


def readers(graph, name):
    """Return the operators of the nodes that read an operand, once for each time that they do."""
    return [node.name for node in graph.nodes for _, operand in node.operands() if operand == name]


def test_every_output_of_a_duplicate_node_is_read(listed):
    graph = listed["lstm float32 chain lstm, rank-3, twice-then-read"].make().graph
    first, second = (node for node in graph.nodes if node.name == "lstm")
    assert first.arguments == second.arguments
    assert [readers(graph, name) for name in (*first.outputs, *second.outputs)] == [["neg"]] * 3 + [["abs"]] * 3


def test_an_unread_output_of_a_node_is_no_graph_output(listed):
    graph = listed["split float32 chain split, only-last-output-read"].make().graph
    assert [readers(graph, name) for name in graph.nodes[0].outputs] == [[], ["neg"]]
    assert tuple(graph.outputs) == graph.nodes[-1].outputs


def test_a_chain_of_constants_meets_an_input_only_in_its_last_node(listed):
    graph = listed["concat float32 chain concat relu, of-constants"].make().graph
    assert [readers(graph, name) for name in graph.needed_inputs] == [["add"]]


def test_computed_weights_come_from_constants(listed):
    graph = listed["matmul float32 chain matmul, one-image, then-neg, transposed-weights"].make().graph
    assert graph.nodes[1]["b"] == graph.nodes[0].outputs[0]
    assert (graph.nodes[0]["input"] in graph.constants, list(graph.needed_inputs)) == (True, ["x"])


@pytest.mark.parametrize("wiring", ["first-weights-read-again", "first-weights-read-before"])
def test_only_one_reader_of_shared_weights_has_something_to_fold(listed, wiring):
    graph = listed[f"conv2d float32 chain conv2d batchNormalization, one-image, {wiring}"].make().graph
    first, second = (node for node in graph.nodes if node.name == "conv2d")
    assert first["filter"] == second["filter"]
    assert sorted(readers(graph, layer.outputs[0]) for layer in (first, second)) == [["batchNormalization"], ["sub"]]


def test_moving_an_axis_of_size_1_moves_no_data():
    steps = {step for chain in chains() for step in chain.steps if step.label.startswith("unit-axis")}
    results = [run(step, shape=(2, 1, 3, 5)) for step in steps]
    assert all(x.ravel().tolist() == y.ravel().tolist() for x, y in results)
    assert {(1, 2, 3, 5), (2, 3, 1, 5), (2, 3, 5, 1), (2, 3, 5), (2, 1, 3, 5, 1)} <= {y.shape for _, y in results}


def test_a_near_miss_differs_from_its_formula_in_one_node(listed):
    stem = "erf float32 formula gelu"
    exact = listed[stem].make().graph
    near = [case.make().graph for name, case in listed.items() if name.startswith(f"{stem}, ")]
    assert len(near) > 25
    for graph in near:
        assert sum(node not in graph.nodes for node in exact.nodes) <= 1
        assert (graph.nodes, graph.outputs, graph.constants) != (exact.nodes, exact.outputs, exact.constants)


def test_a_recomputed_operand_comes_from_the_input_where_that_fits(listed):
    """The case computes `-exp(x - max) / sum(exp(x))`, which OpenVINO 2026.5.1 wrongly fuses into a softmax."""
    case = listed["exp float32 formula softmax, reduceSum-1 input-is-recomputed"].make()
    x, (y,) = np.float64(case.graph.inputs["x"]), case.expected.values()
    quotient = np.exp(x - x.max(-1, keepdims=True)) / np.exp(x).sum(-1, keepdims=True)
    np.testing.assert_allclose(y.values, -quotient, rtol=1e-5)


def test_near_misses_combine_on_any_value_and_refuse_a_shape_that_they_do_not_suit():
    name = "softmax, reduceMax-1 axes-changed, reduceSum-1 axes-changed"
    x, y = run(partial(near_miss, name), shape=(2, 3, 5))
    np.testing.assert_allclose(y, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)
    with pytest.raises(TypeError, match="no near miss"):
        run(partial(near_miss, name), shape=(5,))


@pytest.mark.parametrize(("seed", "every"), [(0, 251), pytest.param(1, 23, marks=pytest.mark.whole_suite)])
def test_cases_accuse_no_correct_backend_and_refuse_wrong_outputs(seed, every):
    for planned in list(planned_cases("graphs", seed))[::every]:
        case = planned.make()
        assert set(case.graph.operator_names) <= set(planned.operator_names), case.name
        assert case.level != "advisory", case.name
        assert list(false_positives([case])) == []
        wrong = {name: -y.values if y.values.any() else y.values + 1 for name, y in case.expected.items()}
        assert any(compare(x, y, np.asarray(wrong[x]), case.tolerance) for x, y in case.expected.items()), case.name


@pytest.mark.parametrize(
    ("fault", "name"),
    [
        ("in-place-on-output", "matmul float32 chain matmul relu, one-image, middle-is-output"),
        ("activation-fused-into-shared-result", "conv2d float32 chain conv2d relu, one-image, middle-read-again"),
        ("in-place-on-output", "conv2d float32 chain conv2d add relu, one-image, last-input-is-output"),
        ("in-place-on-shared-operand", "add float32 chain add add, one-image, first-operand=earlier"),
        ("padding-folded-into-max-pool", "pad float32 chain pad maxPool2d"),
        ("folded-normalization-loses-epsilon", "conv2d float32 chain conv2d batchNormalization"),
        (
            "common-subexpressions-ignore-options",
            "elu float32 chain elu elu:other-alpha, equal-sizes, side-by-side-with-shared-weights",
        ),
    ],
)
def test_each_wiring_detects_the_fault_that_it_is_for(listed, fault, name):
    assert verdict(Float32Backend(fault=FAULTS[fault].name), listed[name].make()).status == "fail"


def test_generated_files_pass_the_check(tmp_path):
    assert invoke("generate", "--suite", "graphs", "--op", "erf", "--jobs", "1", "--out", tmp_path).returncode == 0
    assert invoke("check", tmp_path).returncode == 0


@pytest.mark.whole_suite
def test_a_part_of_the_suite_gives_the_known_results_on_onnx_runtime(tmp_path):
    if pytest.importorskip("onnxruntime").__version__ != "1.32.0":
        pytest.skip("the results were recorded with another version")
    known = ROOT / "testdata/known/graphs/onnxruntime.json"
    done = validate(tmp_path, "--backend", "onnxruntime", "--suite", "graphs", "--shard", "1/17", "--expect", known)
    assert done.returncode == 0, done.text[:5000]
    assert done.report["summary"]["pass"] > 2000
