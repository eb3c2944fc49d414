"""The core suite detects the seeded faults, and fails no correct backend."""

from itertools import islice

import numpy as np
import pytest
from faulty import FAULTS
from helpers import ROOT
from score_seeded_faults import detections, false_positives, survivors

from baseline.accuracy.compare import compare
from baseline.fixtures.reading import core_suite, read_cases
from baseline.generate.suite import cases_of
from baseline.ops import OPERATORS


@pytest.fixture(scope="module")
def core():
    """Return the cases of the committed core suite."""
    return list(read_cases([core_suite()]))


@pytest.mark.whole_suite
def test_the_core_suite_detects_the_seeded_faults_and_each_survivor_is_explained(core):
    caught = detections(core)
    assert len(FAULTS) == 597
    assert len(survivors(caught)) == 4
    docs = (ROOT / "docs/results/suites.md").read_text()
    assert [fault.name for fault in survivors(caught) if fault.name not in docs] == []


@pytest.mark.whole_suite
def test_no_correct_backend_fails_the_core_suite(core):
    assert list(false_positives(core)) == []


@pytest.mark.whole_suite
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_no_correct_backend_fails_a_part_of_the_full_suite(seed):
    cases = (case for name in list(OPERATORS)[seed::7] for case in cases_of(name, "full", seed))
    assert list(false_positives(islice(cases, seed, None, 3))) == []


def spoiled_outputs(case, spoil):
    """Corrupt each expected output with `spoil`, and yield whether the case rejects it. Unchanged ones are skipped."""
    for name, expected in (case.expected or {}).items():
        got = np.asarray(spoil(expected.values)).astype(expected.values.dtype)
        if ((got != expected.values) & (expected.values == expected.values)).any():
            yield compare(name, expected, got, case.tolerance) is not None


@pytest.mark.parametrize("spoil", [np.zeros_like, np.negative])
@pytest.mark.whole_suite
def test_every_core_case_can_fail(core, spoil):
    noticed = {case.name: list(spoiled_outputs(case, spoil)) for case in core}
    assert sum(map(bool, noticed.values())) == {np.zeros_like: 16_138, np.negative: 16_135}[spoil]
    assert [name for name, outputs in noticed.items() if outputs and not any(outputs)] == []


@pytest.mark.whole_suite
def test_a_backend_that_never_gives_an_infinity_fails_wherever_one_is_certain(core):
    failed = set()
    for case in core:
        for name, expected in (case.expected or {}).items():
            certain = np.isinf(expected.values) & (expected.bounds is None or expected.bounds < 1)
            if certain.any():
                largest = np.finfo(expected.values.dtype).max
                assert compare(name, expected, np.asarray(expected.values.clip(-largest, largest)), case.tolerance)
                failed.add(case.graph.nodes[-1].name)
    assert failed >= {"add", "div", "exp", "mul", "pow", "reciprocal", "log"}
