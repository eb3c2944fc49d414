"""Suites that are made on demand."""

import json
import shlex
from functools import partial

import pytest
from helpers import case, invoke, scripted, validate

from baseline.fixtures.case import decode_case
from baseline.fixtures.planned import Planned


@pytest.fixture
def made(monkeypatch):
    names = []

    def make(name, first):
        names.append(name)
        return decode_case(case(name, [first, 1], [-first, -1]))

    def planned_cases(suite, seed, operators=None):
        for i, operator in enumerate(["neg", "abs"] * 3):
            yield Planned(f"{operator} {i}", [operator], partial(make, f"{operator} {i}", seed + i))

    monkeypatch.setattr("baseline.generate.suite.planned_cases", planned_cases)
    return names


def test_only_selected_cases_are_made_and_the_rerun_line_makes_the_same(tmp_path, made):
    done = validate(tmp_path, "--suite", "full", "--seed", 10, "--op", "neg", "--shard", "2/3", *scripted("wrong=12"))
    assert (made, done.statuses) == (["neg 2"] * 2, ["fail"])  # it is made again to be shrunk
    assert validate(tmp_path, *shlex.split(done.report["cases"][0]["rerun"])[2:]).statuses == ["fail"]
    assert made == ["neg 2"] * 3


def test_an_entry_for_another_suite_is_not_called_stale(tmp_path, made):
    known = tmp_path / "known.json"
    known.write_text(json.dumps({"formatVersion": 1, "expectations": [{"names": ["abs 1", "abs 99"]}]}))
    done = invoke("validate", *scripted(), "--case", "neg float32 rank-1", "--expect", known)
    assert (done.stdout.partition("match no case:")[2].split("\n"), made) == (["", "  'abs 99'", ""], [])


def test_a_suite_on_demand_gives_the_results_of_its_files(tmp_path):
    invoke("generate", "--out", tmp_path / "files", "--op", "isNaN", "--seed", 3)
    stored, on_demand = (
        validate(tmp_path, *source, "--backend", "reference").report["cases"]
        for source in ([tmp_path / "files"], ["--suite", "core", "--seed", 3, "--op", "isNaN"])
    )
    assert [result | {"file": "the core suite"} for result in stored] == on_demand
