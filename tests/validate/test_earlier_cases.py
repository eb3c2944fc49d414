"""A case is not blamed for what an earlier one did to the backend."""

import json
import shlex

import pytest
from helpers import case, scripted, validate, write_cases


def numbered(*numbers):
    return [case(f"c{number}", [number, 1], [-number, -1]) for number in numbers]


@pytest.mark.parametrize(("then", "status"), [("wrong", "fail"), ("abort", "crash"), ("hang", "timeout")])
def test_the_earlier_case_is_found_and_the_rerun_line_reproduces(tmp_path, then, status):
    files = write_cases(tmp_path, *numbered(1, 2, 3), name="b.json"), write_cases(tmp_path, *numbered(4, 5))
    backend = scripted("poison=2", "victim=4", f"then={then}")
    result = validate(tmp_path, *files, *backend, "--timeout", 1 if then == "hang" else 60).report["cases"][3]
    assert (result["status"], result["after"], result["finding"]) == (status, ["c2"], True)
    assert "In a fresh worker its status is pass. It goes wrong only after: c2" in result["message"]
    if then != "hang":
        assert validate(tmp_path, *shlex.split(result["rerun"])[2:]).statuses == ["pass", status]


def test_named_cases_run_in_the_order_given(tmp_path):
    arguments = write_cases(tmp_path, *numbered(1, 2)), *scripted("poison=2"), "--case", "c2", "--case", "c1"
    assert validate(tmp_path, *arguments).statuses == ["pass", "fail"]


def test_a_damaged_worker_is_replaced_and_also_once_the_failure_is_known(tmp_path):
    log, known = tmp_path / "log", tmp_path / "known.json"
    arguments = write_cases(tmp_path, *numbered(1, 2, 3, 4)), *scripted("poison=1", f"log={log}"), "--expect", known
    assert validate(tmp_path, *arguments, "--update-expect").statuses == ["pass", "fail", "pass", "pass"]
    assert json.loads(known.read_text())["formatVersion"] == 2
    log.unlink()
    assert validate(tmp_path, *arguments).returncode == 0
    assert log.read_text().count("start") == 2
    assert validate(tmp_path, *arguments, "--case", "c2").returncode == 0


def test_a_failure_that_does_not_come_back_still_counts(tmp_path):
    done = validate(tmp_path, write_cases(tmp_path, *numbered(1, 2)), *scripted("once=2", f"log={tmp_path / 'log'}"))
    assert (done.returncode, done.statuses, done.report["cases"][1]["after"]) == (1, ["pass", "crash"], [])
    assert "did not bring the failure back" in done.stdout


def test_many_failures_of_one_kind_cost_few_workers(tmp_path):
    log = tmp_path / "log"
    done = validate(tmp_path, write_cases(tmp_path, *numbered(*range(1, 41))), *scripted("wrong=all", f"log={log}"))
    assert done.statuses == ["fail"] * 40
    assert not any("after" in result for result in done.report["cases"])
    assert log.read_text().count("start") == 8  # two of them shrink and confirm the example
