"""Random graphs, and the findings that `fuzz` and `shrink` make of their failures."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from faulty import Float32Backend
from helpers import ROOT, baseline, case, python_command, tensor, validate, write_cases
from score_fuzzer import InProcess, accusations, hunt

from baseline.accuracy.expected import track
from baseline.backends import CaseGraph, Node, Unsupported
from baseline.failures.grouping import same_fault
from baseline.fixtures.case import encode_case
from baseline.fixtures.making import tracked_case
from baseline.fixtures.reading import read_cases
from baseline.fuzz.campaign import Campaign
from baseline.fuzz.graphs import random_case
from baseline.fuzz.patterns import _KINDS, _LAYERS, add_pattern_in_turn
from baseline.fuzz.support import Support
from baseline.generate.sketch import Sketch
from baseline.ops import OPERATORS

WITH_SCRIPTS = os.environ | {"PYTHONPATH": str(ROOT / "scripts/evaluation")}


def graphs(count, seed=0, operators=()):
    return [random_case(seed, index, frozenset(operators), Support()) for index in range(count)]


@pytest.mark.whole_suite
def test_graphs_use_every_operator_and_every_structure():
    made = [case.graph for case in graphs(1500)]
    assert {name for graph in made for name in graph.operator_names} == set(OPERATORS)
    assert {len(graph.nodes) for graph in made} == set(range(1, 13))
    reads = [[name for node in graph.nodes for _, name in node.operands()] for graph in made]
    assert sum(len(names) > len(set(names)) for names in reads) > 300
    assert sum(len(graph.outputs) > 1 for graph in made) > 300
    assert sum(bool(graph.constants) for graph in made) > 300


def test_a_seed_fixes_the_graphs_and_an_operator_can_be_asked_for():
    first, again, other = ([encode_case(case)["graph"] for case in graphs(20, seed)] for seed in (3, 3, 4))
    assert first == again != other
    for name in OPERATORS:
        assert all(case and name in case.graph.operator_names for case in graphs(3, operators=[name])), name


def test_a_graph_that_reuses_what_was_computed_gets_the_bounds_of_a_fresh_one():
    for run in (run for made in graphs(80, seed=2) for run in made.runs()):
        fresh = tracked_case(run.name, run.graph, track(run.graph), tags=run.tags)
        assert encode_case(run) == encode_case(fresh)


def test_each_form_of_quantized_product_has_its_turn_in_every_scheme():
    first, kinds = len(_KINDS) + _LAYERS.index(("gemm", "alpha")), len(_KINDS + _LAYERS)
    turns = range(first, 16 * kinds, kinds)
    sketches = [Sketch(str(turn), chained=True) for turn in turns]
    for sketch, turn in zip(sketches, turns):
        add_pattern_in_turn(sketch, 0, turn)
    assert [node["alpha"] for sketch in sketches for node in sketch.nodes if node.name == "gemm"] == [2.6] * 16
    assert sum("relu" in [node.name for node in sketch.nodes] for sketch in sketches) == 1


@pytest.mark.parametrize("count", [200, pytest.param(1500, marks=pytest.mark.whole_suite)])
def test_no_correct_backend_is_accused_and_most_elements_are_judged(count):
    accused, judged = accusations(count, seed=1)
    assert accused == []
    assert judged > 0.9


def bounds(x, *calls):
    names = ["x", *(f"t{i}" for i in range(len(calls)))]
    nodes = [Node(name, {"input": names[i], **arguments}, (names[i + 1],)) for i, (name, arguments) in enumerate(calls)]
    graph = CaseGraph({"x": x}, frozenset(), nodes, names[-1:])
    return tracked_case("", graph, track(graph)).expected[names[-1]]


def test_a_bound_across_a_discontinuity_leaves_only_that_element_unspecified():
    expected = bounds(np.float32([4, 5]), ("sqrt", {}), ("floor", {}))
    assert expected.bounds.tolist() == [np.inf, 0]


def test_an_explicit_cast_must_happen():
    expected = bounds(np.float32([1.0003]), ("cast", {"dataType": "float16"}), ("cast", {"dataType": "float32"}))
    assert (expected.values.tolist(), expected.bounds) == ([1.0], None)


def test_softsign_of_infinity_is_unspecified():
    assert bounds(np.float32([-np.inf, 0]), ("softsign", {})).bounds.tolist() == [np.inf, 0]


def test_any_tied_index_is_right():
    assert bounds(np.float32([3, 1, 3, 3]), ("argMax", {"axis": 0})).alternatives == ((0, 2), (0, 3))


@pytest.mark.parametrize(
    "fault",
    [
        "cast-pair-dropped",
        "quantize-pair-dropped",
        "padding-folded-into-max-pool",
        "padding-folded-into-average-pool",
        "transpose-pair-cancelled",
        "reshape-absorbs-transpose",
        "outer-clamp-wins",
        "activation-fused-into-shared-result",
        "folded-normalization-loses-epsilon",
        "common-subexpressions-ignore-options",
        "in-place-on-shared-operand",
        "in-place-on-output",
    ],
)
@pytest.mark.whole_suite
def test_a_fault_of_the_optimizer_is_found_and_shrunk(fault):
    _, failure = hunt(fault, 5000, seed=0)
    assert 2 <= len(failure.case.graph.nodes) <= 3


def off_by_one_in(operator):
    class Faulty(Float32Backend):
        def run(self, graph):
            outputs = dict(super().run(graph))
            for node in graph.nodes:
                if node.name == operator and node.outputs[0] in outputs:
                    right = np.asarray(outputs[node.outputs[0]])
                    outputs[node.outputs[0]] = np.asarray(right + 1).astype(right.dtype)
            return outputs

    return Faulty()


@pytest.mark.parametrize("operator", OPERATORS)
@pytest.mark.whole_suite
def test_a_fault_of_one_operator_is_one_tiny_finding(operator):
    campaign = Campaign(InProcess(off_by_one_in(operator)), operators=frozenset([operator]))
    for _ in campaign.run(40):
        if campaign.statuses["fail"] == 2:
            break
    (finding,) = campaign.investigator.findings
    graph = finding.trial.case.graph
    assert [node.name for node in graph.nodes] == [operator]
    assert max(np.prod(tensor.shape) for tensor in graph.tensors.values()) <= 16


def test_fuzzing_learns_what_a_backend_declines():
    def narrow(graph):
        if (
            any(t.data_type != "float32" or t.rank > 4 for t in graph.tensors.values())
            or "relu" in graph.operator_names
        ):
            raise Unsupported
        return graph.reference_outputs()

    campaign = Campaign(InProcess(narrow))
    list(campaign.run(100))
    assert campaign.statuses == {"pass": 95, "unsupported": 5}


@pytest.mark.whole_suite
def test_fuzz_writes_a_fixture_and_a_report(tmp_path):
    backend = "--backend", "faulty:Float32Backend", "--set", "fault=in-place-on-output"
    done = baseline("fuzz", *backend, "--out", tmp_path / "out", "--cases", 300, env=WITH_SCRIPTS)
    assert (done.returncode, "1 distinct finding" in done.stdout) == (1, True)
    fixture, report = sorted((tmp_path / "out").iterdir())
    assert (fixture.suffix, report.suffix) == (".json", ".md")
    assert "neg(" in report.read_text()
    assert baseline("check", tmp_path / "out").returncode == 0
    assert validate(tmp_path, fixture, *backend, env=WITH_SCRIPTS).statuses == ["fail"]


def test_fuzz_stops_at_its_time_and_finds_nothing_in_the_reference(tmp_path):
    done = baseline("fuzz", "--backend", "reference", "--out", tmp_path, "--time", 1)
    assert (done.returncode, list(tmp_path.iterdir())) == (0, [])
    assert "Output elements compared" in done.stdout


@pytest.mark.parametrize(("way", "status"), [("abort", "crash"), ("hang", "timeout")])
@pytest.mark.whole_suite
def test_a_crash_or_a_hang_shrinks(tmp_path, way, status):
    path = write_cases(tmp_path, case(given=[13, *range(11)], expected=[0] * 12))
    backend = "--command", python_command("tests/misbehaving.py", way), "--timeout", 2
    assert baseline("shrink", path, *backend, "--out", tmp_path / "out").returncode == 1
    (fixture,) = (tmp_path / "out").glob(f"neg-{status}-*.json")
    assert json.loads(fixture.read_text())["cases"][0]["graph"]["inputs"]["x"]["data"] == [13]


def test_shrink_does_not_blame_a_backend_for_a_wrong_fixture(tmp_path):
    done = baseline(
        "shrink", write_cases(tmp_path, case(expected=[0, 0])), "--backend", "reference", "--out", tmp_path / "out"
    )
    assert "the stored expectation is wrong" in done.stdout
    assert not list(tmp_path.glob("out/*"))


def test_shrink_writes_a_reproducer_that_shows_a_real_engine_s_fault(tmp_path):
    pytest.importorskip("onnxruntime")
    baseline("shrink", "--backend", "onnxruntime", "--op", "reduceSum", "--out", tmp_path)
    (script,) = tmp_path.glob("*.py")
    assert "baseline" not in script.read_text().replace("webnn-baseline", "")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)


DAMAGED_ENGINES = """
import pathlib
from baseline.backends import Backend

class Damaged(Backend):
    damaged = False

    def run(self, graph):
        outputs = {name: array + self.damaged for name, array in graph.reference_outputs().items()}
        self.damaged |= "abs" in graph.operator_names
        return outputs

class Once(Backend):
    def run(self, graph):
        first = not pathlib.Path("seen").exists()
        pathlib.Path("seen").touch()
        return {name: array + first for name, array in graph.reference_outputs().items()}

class Stale(Backend):
    def build(self, graph):
        return lambda inputs: graph.reference_outputs()
"""


def shrunk_on(tmp_path, backend, path):
    (tmp_path / "engine.py").write_text(DAMAGED_ENGINES)
    return baseline("shrink", path, "--backend", f"engine:{backend}", "--out", "out", cwd=tmp_path)


@pytest.mark.whole_suite
def test_a_failure_that_needs_an_earlier_case_is_written_with_it(tmp_path):
    cases = [case("before"), case("culprit", expected=[1, 2], operator="abs"), case("victim"), case("another")]
    done = shrunk_on(tmp_path, "Damaged", write_cases(tmp_path, *cases))
    assert "fails after abs" in done.stdout
    (fixture,) = (tmp_path / "out").glob("*.json")
    assert validate(tmp_path, fixture, "--backend", "engine:Damaged", cwd=tmp_path).statuses == ["pass", "fail"]


def test_no_report_is_written_for_what_does_not_happen_again(tmp_path):
    done = shrunk_on(tmp_path, "Once", write_cases(tmp_path, case()))
    assert (done.returncode, "never in a fresh worker" in done.stdout) == (1, True)
    assert not list(tmp_path.glob("out/*"))


def test_a_fault_of_a_later_run_shrinks(tmp_path):
    later = {"inputs": {"x": tensor(list(range(20, 30)))}, "expectedOutputs": {"y": tensor(list(range(-20, -30, -1)))}}
    path = write_cases(tmp_path, case(given=range(10), expected=range(0, -10, -1), laterRuns=[later]))
    shrunk_on(tmp_path, "Stale", path)
    (finding,) = read_cases((tmp_path / "out").glob("*.json"))
    assert (finding.graph.inputs["x"].size, len(finding.later_runs)) == (2, 1)


def test_a_wrong_build_time_shape_is_one_finding_whatever_reads_it():
    def run(graph):
        misshapen = {node.outputs[0] for node in graph.nodes if node.name == "slice" and node["strides"]}
        for node in graph.nodes:
            if misshapen.intersection(name for _, name in node.operands()) and node.name not in ("neg", "add"):
                raise ValueError(f"{node.name} dislikes its operand")
        return graph.reference_outputs()

    campaign = Campaign(InProcess(run), operators=frozenset(["slice"]))
    list(campaign.run(60))
    assert campaign.statuses["fail"] > 3
    assert [finding.trial.case.graph.operator_names for finding in campaign.investigator.findings] == [
        ["slice", "reshape"]
    ]


def test_reductions_before_one_consumer_are_one_finding():
    def failure(first, second):
        nodes = [Node(first, {"input": "x"}, ("t",)), Node(second, {"input": "t"}, ("y",))]
        graph = CaseGraph({"x": np.array(2, np.float32)}, frozenset(), nodes, ["y"])
        return InProcess(lambda _: {"y": np.float32(9)}).run(tracked_case("", graph, track(graph)))

    assert same_fault(failure("reduceSum", "neg"), failure("reduceMean", "neg"))
    assert not same_fault(failure("reduceSum", "neg"), failure("abs", "neg"))


def test_an_option_or_a_cast_that_could_not_be_dropped_tells_two_faults_apart():
    def failure(operator, second="neg", **arguments):
        nodes = [Node(operator, {"input": "x", **arguments}, ("t",)), Node(second, {"input": "t"}, ("y",))]
        graph = CaseGraph({"x": np.array(2, np.float32)}, frozenset(), nodes, ["y"])
        wrong = {"y": np.array(99, graph.tensors["y"].data_type)}
        return InProcess(lambda _: wrong).run(tracked_case("", graph, track(graph)))

    assert same_fault(failure("linear", alpha=2), failure("linear", "abs", alpha=3))
    assert not same_fault(failure("linear", alpha=2), failure("linear", beta=2))
    assert same_fault(failure("cast", dataType="int8"), failure("cast", dataType="int32"))
    assert not same_fault(failure("cast", dataType="float16"), failure("cast", dataType="int32"))
