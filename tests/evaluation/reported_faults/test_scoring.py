"""The rules for when a case detects a reported fault, and the search through the suites."""

from dataclasses import replace

import pytest
import score_reported_faults
from reported_faults import FAULTS
from reported_faults.detector import Detector
from reported_faults.reproducer import ramp, reproducer_case
from reported_faults.scoring import detections
from reported_faults.tables import score_table

import baseline
from baseline.accuracy.allowance import Expected
from baseline.fixtures.case import Level
from baseline.fixtures.planned import Planned
from baseline.generate.suite import planned_cases

BY_NAME = {fault.name: fault for fault in FAULTS}
ROW_SUM, STALE_RESULT = BY_NAME["sum-over-rows"], BY_NAME["second-run-repeats-first"]


@pytest.fixture
def detector(tmp_path):
    """A detector for emulated faults, which needs no release."""
    return Detector(tmp_path)


def planned(*cases):
    """Return the cases in the form that `detections` takes."""
    return [Planned(case.name, case.graph.operator_names, lambda case=case: case) for case in cases]


def test_a_case_without_the_trigger_detects_nothing(detector):
    assert (
        detector.detect(ROW_SUM, reproducer_case("columns", lambda g: g.reduce_sum(g.feed(ramp(2, 2, 3)), axes=[2])))
        is None
    )


def test_a_case_that_also_fails_without_the_fault_detects_nothing(detector):
    case = ROW_SUM.reproducer()
    assert detector.detect(ROW_SUM, replace(case, expected={"y0": Expected(case.expected["y0"].values + 1)})) is None


def test_only_outputs_that_depend_on_the_trigger_are_affected():
    def build_graph(g):
        x = g.feed(ramp(2, 3))
        return [g.neg(x), g.neg(g.reduce_sum(x, axes=[0]))]

    assert ROW_SUM.affected_outputs(reproducer_case("two outputs", build_graph).graph) == {"y1"}


def test_a_single_run_does_not_detect_a_stale_result(detector):
    assert detector.detect(STALE_RESULT, STALE_RESULT.reproducer().runs()[1]) is None


def test_the_search_records_the_first_differs_and_continues_until_a_fail(detector):
    required = ROW_SUM.reproducer()
    advisory = replace(required, name="advisory", level=Level.ADVISORY)
    suites = {"a": planned(advisory, advisory, required, required)}
    found = detections(detector, [ROW_SUM, STALE_RESULT], suites)
    assert found == {ROW_SUM.name: [("a", "advisory", "differs"), ("a", ROW_SUM.name, "fail")], STALE_RESULT.name: []}
    assert "| all | 2 | 1 (50%) | 0 |" in score_table([ROW_SUM, STALE_RESULT], found, list(suites))


def test_a_later_suite_generates_cases_only_for_survivors(detector):
    advisory = replace(ROW_SUM.reproducer(), level=Level.ADVISORY)
    unwanted = Planned("unwanted", ["reduceSum"], lambda: pytest.fail("the case was generated"))
    suites = {"a": planned(advisory), "b": [unwanted, *planned(STALE_RESULT.reproducer())]}
    found = detections(detector, [ROW_SUM, STALE_RESULT], suites)
    assert "| all | 2 | 1 (50%) | 2 (100%) | 1 |" in score_table([ROW_SUM, STALE_RESULT], found, list(suites))


def test_a_single_run_does_not_detect_a_fault_that_starts_in_the_second(detector):
    fault = BY_NAME["normalization-changes-with-each-run"]
    assert detector.detect(fault, fault.reproducer().runs()[1]) is None


def test_the_command_scores_a_folder(tmp_path, capsys):
    baseline.write_cases(tmp_path / "cases.json", [ROW_SUM.reproducer()])
    assert (
        score_reported_faults.main(["--suite", str(tmp_path), "--only", ROW_SUM.name, "--only", STALE_RESULT.name]) == 0
    )
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].split() == [STALE_RESULT.name, "SURVIVED"]
    assert lines[1].split()[:2] == [ROW_SUM.name, "fail"]


@pytest.mark.parametrize(
    ("fault", "name"),
    [
        ("long-line-loses-start", "conv2d float32 chain conv2d, nhwc, long-row"),
        ("scalar-one-rounds-result", "sub float32 chain sub:a=1"),
        ("arithmetic-fused-into-gather", "gather float32 chain gather:scalar mul, rank-5"),
        ("attention-from-batch-ten", "softmax float32 formula attention batch-of-12 keys=4 scale=query mask=bias"),
        ("pool-size-through-float32", "maxPool2d float32 formula longest-axis operator=maxPool2d axis=3"),
    ],
)
def test_the_graphs_suite_detects_the_faults_that_the_other_suites_miss(detector, fault, name):
    (found,) = (case for case in planned_cases("graphs", 0, name.split()[:1]) if case.name == name)
    assert detector.detect(BY_NAME[fault], found.make()) == "fail"
