"""Runs of `validate` that several report tests read."""

import pytest
from helpers import HOSTILE, case, python_command, scripted, validate, write_cases


@pytest.fixture
def hostile_run(tmp_path):
    cases = case("fine"), case(HOSTILE, [1, 2, 3], [-1, 7, -3]), case("raises", [13, 1]), case("bad", operator=HOSTILE)
    backend = python_command("tests/misbehaving.py", "raises")
    reports = "--junit", tmp_path / "r.xml", "--html", tmp_path / "r.html"
    return validate(tmp_path, write_cases(tmp_path, *cases), "--command", backend, *reports)


@pytest.fixture
def measured_run(tmp_path):
    def probe(operator, reason, expected):
        return case(f"{operator} {reason}", expected=expected, operator=operator, level="advisory", tags=[reason])

    cases = [
        probe("neg", "subnormal", [-1, 0]),
        probe("abs", "subnormal", [-1, -2]),
        probe("relu", "subnormal", [-1, -2]),
    ]
    for name, ulps, allowed in (("close", 3, 4), ("larger", 5, 50)):
        cases.append(case(name, expected=[-1 - ulps * 2**-23, -2], tolerance={"metricType": "ULP", "value": allowed}))
    return validate(tmp_path, write_cases(tmp_path, *cases), *scripted(), "-v", "--html", tmp_path / "r.html")
