"""The reference reproduces the expected values of WPT and of reported faults."""

import pytest
from helpers import baseline, validate

from baseline.accuracy.expected import track
from baseline.fixtures.reading import read_cases


def test_the_reference_passes_wpt(tmp_path, wpt_dir):
    assert validate(tmp_path, wpt_dir, "--backend", "reference").statuses == ["pass"] * 2010


def test_the_reference_passes_the_newer_wpt_cases(tmp_path, wpt_dir):
    assert validate(tmp_path, wpt_dir.parent / "wpt-later", "--backend", "reference").statuses == ["pass"] * 91


@pytest.mark.parametrize(("name", "count"), [("reported-faults.json", 22), ("real-faults.json", 12)])
def test_the_reference_has_none_of_the_reported_faults(tmp_path, wpt_dir, name, count):
    done = validate(tmp_path, wpt_dir.parent / name, "--backend", "reference")
    assert done.statuses == ["pass"] * count


def test_check_gives_the_right_values_where_wpt_is_wrong(wpt_dir):
    done = baseline("check", wpt_dir.parent / "wpt-wrong-values.json")
    assert (done.returncode, done.stdout.count("WRONG")) == (1, 3)
    assert "right value 90.67686" in done.stdout  # the square root of the stored 8222.293
    assert "right value -0.03595131" in done.stdout


def test_of_the_cases_outside_the_spec_the_four_bit_ones_pass(tmp_path, wpt_dir):
    done = validate(tmp_path, wpt_dir.parent / "wpt-outside-spec.json", "--backend", "reference")
    for result in done.report["cases"]:
        assert result["status"] == ("pass" if "int4" in result["name"] else "invalid")
        assert "int4" in result["name"] or "symmetric" in result["message"]
    assert done.statuses.count("pass") == 14


def test_our_budgets_equal_the_tolerances_of_wpt(wpt_dir):
    compared = 0
    for case in read_cases([wpt_dir]):
        if len(case.graph.nodes) > 1 or any(array.size > 10**6 for array in case.graph.inputs.values()):
            continue
        ours, node = track(case.graph).tolerance, case.graph.nodes[0]
        output = case.graph.tensors[node.outputs[0]]
        if output.data_type[0] != "f" or node.name == "cast":  # the spec makes these exact
            assert ours.value == 0
        else:
            assert ours == case.tolerance or (ours.value == 0 and case.tolerance.value > 32), case.name
            compared += 1
    assert compared == 1652
