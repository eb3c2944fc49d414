from pathlib import Path

import numpy as np
import pytest
from real_faults import FAULTS
from real_faults.bench import Bench
from real_faults.fault import Emulated
from real_faults.site import SOUND

from baseline.ops import OPERATORS

DOCUMENT = Path(__file__).parents[3] / "docs" / "results" / "real-faults.md"


def by_name(fault):
    return fault.name


def test_each_report_is_counted_once_and_names_real_operators():
    assert len({fault.name for fault in FAULTS}) == len({fault.report for fault in FAULTS}) == len(FAULTS)
    assert {name for fault in FAULTS for name in fault.operators} <= OPERATORS.keys()


def test_the_document_lists_each_report():
    text = DOCUMENT.read_text("utf-8")
    assert [fault.name for fault in FAULTS if f"{fault.report.replace('#', '/issues/')})" not in text] == []


@pytest.mark.parametrize("fault", FAULTS, ids=by_name)
def test_a_witness_has_the_trigger_and_the_sound_backend_agrees_with_it(fault):
    case = fault.witness()
    assert fault.reach(case.graph)
    for name, array in SOUND.run(case.graph).items():
        np.testing.assert_allclose(array, case.expected[name].values, rtol=1e-5)


@pytest.mark.parametrize("fault", [fault for fault in FAULTS if isinstance(fault.source, Emulated)], ids=by_name)
def test_a_witness_shows_its_emulated_fault(fault, tmp_path):
    assert Bench(tmp_path).catch(fault, fault.witness()) == "fail"
