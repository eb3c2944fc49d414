from dataclasses import replace

import pytest
import score_real_faults
from real_faults import FAULTS
from real_faults.bench import Bench
from real_faults.scoring import catches
from real_faults.tables import score_table
from real_faults.witness import ramp, witness_case

import baseline
from baseline.accuracy.allowance import Expected
from baseline.fixtures.case import Level
from baseline.fixtures.planned import Planned

NAMED = {fault.name: fault for fault in FAULTS}
ROWS, STALE = NAMED["sum-over-rows"], NAMED["second-run-repeats-first"]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def planned(*cases):
    return [Planned(case.name, case.graph.operator_names, lambda case=case: case) for case in cases]


def test_a_case_without_the_trigger_catches_nothing(bench):
    assert bench.catch(ROWS, witness_case("columns", lambda w: w.reduce_sum(w.feed(ramp(2, 2, 3)), axes=[2]))) is None


def test_a_case_that_also_fails_without_the_fault_catches_nothing(bench):
    case = ROWS.witness()
    assert bench.catch(ROWS, replace(case, expected={"y0": Expected(case.expected["y0"].values + 1)})) is None


def test_only_outputs_that_depend_on_the_trigger_are_reached():
    def script(w):
        x = w.feed(ramp(2, 3))
        return [w.neg(x), w.neg(w.reduce_sum(x, axes=[0]))]

    assert ROWS.reach(witness_case("two outputs", script).graph) == {"y1"}


def test_a_fault_of_state_needs_a_second_run(bench):
    assert bench.catch(STALE, STALE.witness().runs()[1]) is None


def test_a_difference_counts_at_once_and_the_search_goes_on_to_a_failure(bench):
    tight = ROWS.witness()
    advisory = replace(tight, name="advisory", level=Level.ADVISORY)
    suites = {"a": planned(advisory, advisory, tight, tight)}
    found = catches(bench, [ROWS, STALE], suites)
    assert found == {ROWS.name: [("a", "advisory", "differs"), ("a", ROWS.name, "fail")], STALE.name: []}
    assert "| all | 2 | 1 (50%) | 0 |" in score_table([ROWS, STALE], found, list(suites))


def test_a_later_suite_makes_cases_only_for_faults_that_are_still_missed(bench):
    advisory = replace(ROWS.witness(), level=Level.ADVISORY)
    unwanted = Planned("unwanted", ["reduceSum"], lambda: pytest.fail("it was made"))
    suites = {"a": planned(advisory), "b": [unwanted, *planned(STALE.witness())]}
    found = catches(bench, [ROWS, STALE], suites)
    assert "| all | 2 | 1 (50%) | 2 (100%) | 1 |" in score_table([ROWS, STALE], found, list(suites))


def test_a_fault_that_spares_the_first_run_needs_a_second(bench):
    fault = NAMED["normalization-changes-with-each-run"]
    assert bench.catch(fault, fault.witness().runs()[1]) is None


def test_the_command_scores_a_folder(tmp_path, capsys):
    baseline.write_cases(tmp_path / "cases.json", [ROWS.witness()])
    assert score_real_faults.main(["--suite", str(tmp_path), "--only", ROWS.name, "--only", STALE.name]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].split() == [STALE.name, "SURVIVED"]
    assert lines[1].split()[:2] == [ROWS.name, "fail"]
