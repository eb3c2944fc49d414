"""The float32 backend, its seeded faults, and the script that scores a suite with them."""

import ast
import os
from pathlib import Path

import faulty
import numpy as np
import pytest
import score_seeded_faults
from faulty import FAULTS, Float32Backend

from baseline.accuracy.allowance import Expected
from baseline.backends import CaseGraph, Node, Unavailable
from baseline.fixtures.case import Case, Level
from baseline.fixtures.reading import read_cases
from baseline.generate.large import designs
from baseline.ops import OPERATORS


def graph_of(nodes, constants=(), **inputs):
    """Return a graph with this input data, whose outputs are those of its last node."""
    return CaseGraph(inputs, frozenset(constants), nodes, nodes[-1].outputs)


def sum_graph(*values):
    """Return a graph that sums these float32 values."""
    return graph_of([Node("reduceSum", {"input": "x"}, ("y",))], x=np.float32(values))


def floor_case(name, value, result, level=Level.REQUIRED):
    """Return a case that expects `floor(value)` to be `result`."""
    graph = graph_of([Node("floor", {"input": "x"}, ("y",))], x=np.float32([value]))
    return Case(name, graph, {"y": Expected(np.float32([result]))}, level=level)


@pytest.mark.skipif(not os.environ.get("BASELINE_WPT_DIR"), reason="BASELINE_WPT_DIR is not set")
def test_correct_backends_pass_wpt():
    cases = read_cases([Path(os.environ["BASELINE_WPT_DIR"])])
    small = [case for case in cases if all(x.size < 10**6 for x in case.graph.inputs.values())]
    assert len(small) == 2008
    assert list(score_seeded_faults.false_positives(small, score_seeded_faults.WPT_CONFORMING_SETTINGS)) == []


@pytest.mark.parametrize(("order", "total"), [("forward", 2**24), ("backward", 2**24 + 4), ("pairwise", 2**24 + 2)])
def test_sums_round_in_the_chosen_order(order, total):
    assert Float32Backend(order).run(sum_graph(2**24, 1, 1, 1))["y"] == total


@pytest.mark.parametrize(("fuse", "casts", "result"), [("off", False, 0), ("on", False, 1), ("on", True, 0)])
def test_fusing_keeps_precision_except_through_a_cast(fuse, casts, result):
    middle = ("cast", {"input": "sum", "dataType": "float16"}) if casts else ("identity", {"input": "sum"})
    nodes = [
        Node("add", {"a": "big", "b": "one"}, ("sum",)),
        Node(*middle, ("kept",)),
        Node("sub", {"a": "kept", "b": "big"}, ("y",)),
    ]
    graph = graph_of(nodes, big=np.float16([2048]), one=np.float16([1]))
    assert Float32Backend(fuse=fuse).run(graph)["y"] == result


@pytest.mark.parametrize(("fuse", "result"), [("off", 2**24), ("on", 2**24 + 2)])
def test_fusing_merges_consecutive_constant_additions(fuse, result):
    nodes = [Node("add", {"a": "x", "b": "one"}, ("t",)), Node("add", {"a": "one", "b": "t"}, ("y",))]
    graph = graph_of(nodes, ["one"], x=np.float32([2**24]), one=np.float32([1]))
    assert Float32Backend(fuse=fuse).run(graph)["y"] == result


def test_folding_a_normalization_changes_only_rounding():
    shapes = {"x": (1, 2, 5, 4), "w": (2, 2, 2, 3), "b": (3,), "m": (3,), "v": (3,)}
    random = np.random.default_rng(0)
    nodes = [
        Node("conv2d", {"input": "x", "filter": "w", "bias": "b", "filterLayout": "hwio"}, ("t",)),
        Node("batchNormalization", {"input": "t", "mean": "m", "variance": "v", "epsilon": 0.5}, ("y",)),
    ]
    graph = graph_of(nodes, **{name: random.random(shape, np.float32) for name, shape in shapes.items()})
    plain, folded = (Float32Backend(fuse=fuse).run(graph)["y"] for fuse in ("off", "on"))
    assert (plain != folded).any()
    np.testing.assert_allclose(folded, plain, atol=1e-5)


def test_huge_output_is_refused_before_it_is_allocated():
    graph = graph_of([Node("expand", {"input": "x", "newShape": [2**16, 2**15]}, ("y",))], x=np.float32([1]))
    with pytest.raises(TypeError, match="element count"):
        Float32Backend().run(graph)


@pytest.mark.parametrize("setting", ["order", "fault", "fuse", "convolution", "accumulator", "peephole"])
def test_unknown_settings_are_refused(setting):
    with pytest.raises(Unavailable, match=f"{setting}=other"):
        Float32Backend(**{setting: "other"})


def test_faults_cover_every_operator():
    assert len(FAULTS) == 597
    assert sum(fault.needs_graph for fault in FAULTS.values()) == 24
    assert {name for fault in FAULTS.values() if fault.kernel for name in fault.operators} == set(OPERATORS)
    assert all(fault.description and "\n" not in fault.description for fault in FAULTS.values())


def test_backend_does_not_use_the_reference():
    allowed = ("baseline.backends", "baseline.backends.interface", "baseline.support.integers")
    for path in Path(faulty.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                assert not any(alias.name.startswith("baseline") for alias in node.names), path
            elif isinstance(node, ast.ImportFrom) and not node.level and node.module.startswith("baseline"):
                assert node.module in allowed, path
            elif isinstance(node, ast.Attribute):
                assert node.attr not in ("tensors", "compute", "define", "operator"), path


def test_only_a_required_case_that_passes_without_a_fault_detects_it():
    fault = FAULTS["floor-of-negative-whole"]
    useless = [
        floor_case("not triggered", -1.5, -2),
        floor_case("wrong value", -2, 7),
        floor_case("advisory", -2, -2, Level.ADVISORY),
    ]
    assert score_seeded_faults.survivors(score_seeded_faults.detections(useless, [fault])) == [fault]
    assert score_seeded_faults.detections([*useless, floor_case("integer", -2, -2)], [fault]) == {fault.name: "integer"}


@pytest.mark.parametrize("about", ["1x1, channels 293", "3x3, height 293", "strided, channels 293"])
@pytest.mark.parametrize("form", ["float32 nchw", "float16 nhwc"])
def test_a_backend_is_skipped_only_where_another_gives_the_same_bits(form, about):
    case = next(each for each in designs() if each.name == f"conv2d {form} large: {about}").case(0)
    backends, (output,) = score_seeded_faults.CORRECT_BACKENDS, case.graph.outputs
    results = {name: backend.run(case.graph)[output].tobytes() for name, backend in backends.items()}
    assert {results[name] for name in results if score_seeded_faults.settings_matter(name, case)} == set(
        results.values()
    )


def test_large_cases_are_selected_by_name(capsys):
    assert score_seeded_faults.main(["--large", "convTranspose2d float16 * strided, filterWidth *"]) == 0
    assert "0 false positives in 12 runs of 3 cases" in capsys.readouterr().out
    assert score_seeded_faults.main(["--large", "no such case"]) == 1


def test_a_case_that_demands_one_order_of_summation_is_a_false_positive_on_the_others():
    case = Case("strict", sum_graph(2**24, 1, 1, 1), {"y": Expected(np.array(2**24, np.float32))})
    assert [found.backend for found in score_seeded_faults.false_positives([case])] == [
        "order=backward",
        "order=pairwise",
    ]
