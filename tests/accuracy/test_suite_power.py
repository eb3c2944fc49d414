"""The suite catches seeded faults, and accuses no correct backend."""

import pytest
from faulty import FAULTS
from helpers import ROOT
from score_faults import catches, false_accusations, share, survivors

from baseline.fixtures.reading import core_suite, read_cases
from baseline.generate.suite import cases_of
from baseline.ops import OPERATORS


def test_the_core_suite_catches_the_seeded_faults_and_each_survivor_is_explained():
    caught = catches(read_cases([core_suite()]))
    assert len(FAULTS) >= 150
    assert share(caught) >= 0.98
    docs = (ROOT / "docs/suite.md").read_text()
    assert [fault.name for fault in survivors(caught) if fault.name not in docs] == []


def test_no_correct_backend_fails_the_core_suite():
    assert list(false_accusations(read_cases([core_suite()]))) == []


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_no_correct_backend_fails_a_part_of_the_full_suite(seed):
    cases = (case for name in list(OPERATORS)[seed::7] for case in cases_of(name, "full", seed))
    assert list(false_accusations(cases)) == []
