"""The terminal, JSON and JUnit reports."""

import os
import re
import tempfile
from functools import partial
from xml.etree import ElementTree

import pytest
from helpers import HOSTILE, invoke

from baseline.report.run import Run
from baseline.support.errors import InputError


def test_names_stay_text_on_the_terminal_and_in_json(hostile_run):
    assert "[bold]&" in hostile_run.stdout
    assert not {"\x1b", "\x00"} & set(hostile_run.text)
    assert hostile_run.report["cases"][1]["name"] == HOSTILE


def test_junit_is_well_formed_and_counts_right(tmp_path, hostile_run):
    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["4", "2", "1", "0"]
    failing = suite.findall("testcase")[1]
    assert failing.get("name").startswith(HOSTILE[:50])
    assert "y[1]: expected 7, got -2" in failing.find("failure").get("message")


def test_reports_say_what_the_engine_was_measured_to_do(tmp_path, measured_run):
    assert measured_run.report["measured"] == {
        "behaviour": {"subnormal": {"activation": {"cases": 1, "differ": 0}, "arithmetic": {"cases": 2, "differ": 1}}},
        "worstErrors": {"neg": {"error": 3, "allowed": 4, "dataType": "float32", "case": "close"}},
    }
    assert "3, allowed 4 (float32)" in measured_run.stdout
    for text in (measured_run.stdout, invoke("report", tmp_path / "report.out").stdout):
        assert "flushing subnormals to zero arithmetic 1 of 2 activation" in " ".join(text.split())


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_temporary_folder_is_named(monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", partial(open, "/dev/full"))
    with pytest.raises(InputError, match=re.escape(f"{tempfile.gettempdir()}: No space left")), Run("mine") as run:
        run.add({"name": "a", "operators": [], "status": "pass", "message": ""})
