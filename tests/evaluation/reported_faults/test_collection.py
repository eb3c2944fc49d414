"""The collection of reported faults: their reports, their reproducers, and the page that lists them."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from reported_faults import FAULTS
from reported_faults.detector import Detector
from reported_faults.node_view import CORRECT_BACKEND
from reported_faults.registry import Emulated

from baseline.ops import OPERATORS

DOCUMENT = Path(__file__).parents[3] / "docs" / "results" / "real-faults.md"


def by_name(fault):
    """Return a fault's test ID."""
    return fault.name


def test_each_batch_has_its_documented_size():
    sizes = {"first": 10, "second": 46, "third": 27, "context": 5, "fourth": 20, "fifth": 20}
    assert Counter(fault.batch for fault in FAULTS) == sizes


@pytest.mark.parametrize(("batch", "count"), [("fourth", 11), ("fifth", 10)])
def test_a_blind_batch_runs_on_releases_and_at_least_half_needs_several_operators(batch, count):
    faults = [fault for fault in FAULTS if fault.batch == batch]
    assert not any(isinstance(fault.source, Emulated) for fault in faults)
    several = [fault for fault in faults if fault.build_graph.__module__.endswith("several_operators")]
    assert len(several) == count
    assert all(len(fault.reproducer().graph.nodes) > 1 for fault in several)


def test_each_report_is_counted_once_and_names_real_operators():
    assert len({fault.name for fault in FAULTS}) == len({fault.report for fault in FAULTS}) == len(FAULTS)
    assert {name for fault in FAULTS for name in fault.operators} <= OPERATORS.keys()


def test_the_document_lists_each_report_with_its_description():
    text = DOCUMENT.read_text("utf-8")
    for fault in FAULTS:
        assert f"{fault.report.replace('#', '/issues/')}) | {fault.description} |" in text


@pytest.mark.parametrize("fault", FAULTS, ids=by_name)
def test_a_reproducer_meets_the_trigger_and_passes_on_the_correct_backend(fault):
    case = fault.reproducer()
    assert fault.affected_outputs(case.graph)
    for name, array in CORRECT_BACKEND.run(case.graph).items():
        np.testing.assert_allclose(array, case.expected[name].values, rtol=1e-5)


@pytest.mark.parametrize("fault", [fault for fault in FAULTS if isinstance(fault.source, Emulated)], ids=by_name)
def test_a_reproducer_detects_its_emulated_fault(fault, tmp_path):
    assert Detector(tmp_path).detect(fault, fault.reproducer()) == "fail"
